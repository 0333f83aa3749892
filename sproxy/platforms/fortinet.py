"""Fortinet FortiOS."""

from sproxy.platforms.definition import Names, Platform

PLATFORM = Platform(
    "fortinet", Names(device_types="fortinet", aliases=("fortios", "fortinet_fortios"))
)
