"""Huawei VRP."""

from dataclasses import replace

from sproxy.platforms import ios_like
from sproxy.platforms.definition import Changes, ConfigText, Getters, Names, Platform, Terminal

PLATFORM = Platform(
    "huawei_vrp",
    names=Names(
        device_types="huawei",
        napalm=("ce", "huawei_vrp"),
        aliases=("vrp", "ce"),
        version_command="display version",
        version_line="Huawei Versatile Routing Platform",
    ),
    terminal=Terminal(has_display=True),
    config=ConfigText(
        "display current-configuration", "display saved-configuration", last_line="return"
    ),
    meaning=replace(ios_like.MEANING, negation="undo ", hier_config="HUAWEI_VRP"),
    changes=Changes(up="quit"),
    getters=Getters(neighbors="display lldp neighbor", tables="sproxy.platforms.tables.huawei_vrp"),
)
