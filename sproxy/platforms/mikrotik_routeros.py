"""MikroTik RouterOS."""

from sproxy.platforms.definition import Names, Platform

PLATFORM = Platform(
    "mikrotik_routeros", Names(device_types="mikrotik_routeros", aliases=("routeros",))
)
