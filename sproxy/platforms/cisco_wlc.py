"""Cisco AireOS."""

from sproxy.platforms.definition import Changes, Names, Platform

PLATFORM = Platform(
    "cisco_wlc",
    Names(device_types="cisco_wlc", aliases=("aireos",)),
    changes=Changes(offers={"preview": "computed, with `config_command`"}),
)
