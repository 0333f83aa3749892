"""Nokia SR Linux."""

from sproxy.platforms.definition import Names, Platform

PLATFORM = Platform(
    "nokia_srl", Names(device_types="nokia_srl", aliases=("srl", "srlinux", "nokia_srlinux"))
)
