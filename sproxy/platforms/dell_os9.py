"""Dell OS9."""

from sproxy.platforms.definition import Getters, Names, Platform

PLATFORM = Platform(
    "dell_os9",
    Names(
        device_types="dell_(?:os9|dnos9|force10)",
        napalm=("ftos",),
        aliases=("os9",),
        version_line="Dell (?:EMC )?Real Time Operating System",
    ),
    getters=Getters(tables="sproxy.platforms.tables.dell_os9"),
)
