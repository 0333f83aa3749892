"""Juniper Junos."""

from dataclasses import replace

from sproxy.platforms import set_like
from sproxy.platforms.definition import Changes, ConfigText, Driver, Names, Platform, Terminal

PLATFORM = Platform(
    "juniper_junos",
    names=Names(
        device_types="juniper(?!_screenos)", aliases=("juniper",), version_line="Junos: |JUNOS "
    ),
    drivers=(
        Driver(
            "junos", "netconf", backend="sproxy.changes.backends.junos:Junos", loads_safely=True
        ),
    ),
    terminal=Terminal(config_prompt="#$"),
    config=ConfigText(
        "show configuration | display set",
        startup="",
        syntax="set",
        braces=True,
        withheld="/* ACCESS-DENIED */",
    ),
    meaning=replace(set_like.MEANING, reserved_users=("root",)),
    changes=Changes(enter="configure exclusive", discard="rollback 0", needs_config=True),
)
