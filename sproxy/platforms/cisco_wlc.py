"""Cisco AireOS."""

from sproxy.platforms.definition import Names, Platform

PLATFORM = Platform("cisco_wlc", Names(device_types="cisco_wlc", aliases=("aireos",)))
