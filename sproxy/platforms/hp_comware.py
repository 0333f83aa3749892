"""HPE and H3C Comware."""

from dataclasses import replace

from sproxy.platforms import ios_like
from sproxy.platforms.definition import Changes, ConfigText, Getters, Names, Platform, Terminal

PLATFORM = Platform(
    "hp_comware",
    names=Names(
        device_types=".*(?:comware|h3c)",
        napalm=("h3c_comware", "hp_comware"),
        aliases=("comware",),
        version_command="display version",
        version_line="(?:HPE?|H3C) Comware (?:Platform )?Software",
    ),
    terminal=Terminal(has_display=True),
    config=ConfigText(
        "display current-configuration", "display saved-configuration", last_line="return"
    ),
    meaning=replace(ios_like.MEANING, negation="undo ", hier_config="HP_COMWARE5"),
    changes=Changes(up="quit"),
    getters=Getters(
        neighbors="display lldp neighbor-information verbose",
        tables="sproxy.platforms.tables.hp_comware",
    ),
)
