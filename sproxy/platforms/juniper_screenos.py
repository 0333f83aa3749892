"""Juniper ScreenOS."""

from sproxy.platforms.definition import ConfigText, Names, Platform

PLATFORM = Platform(
    "juniper_screenos", Names(device_types="juniper_screenos"), config=ConfigText("get config")
)
