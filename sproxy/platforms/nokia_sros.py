"""Nokia SR OS."""

from sproxy.platforms.definition import Getters, Names, Platform

PLATFORM = Platform(
    "nokia_sros",
    Names(
        device_types="nokia_sros|alcatel_sros",
        napalm=("sros",),
        aliases=("sros",),
        version_line="TiMOS-[A-Z]-",
    ),
    getters=Getters(tables="sproxy.platforms.tables.nokia_sros"),
)
