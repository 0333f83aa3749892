"""VyOS, and its relatives Vyatta and EdgeOS."""

from sproxy.platforms import set_like
from sproxy.platforms.definition import (
    Candidate,
    Changes,
    ConfigText,
    Getters,
    Names,
    Platform,
    Terminal,
)

PLATFORM = Platform(
    "vyos",
    names=Names(
        device_types="vyos|vyatta|brocade_vyos",
        napalm=("vyos",),
        version_line="Version: +VyOS ",
    ),
    terminal=Terminal(
        config_prompt="#$",
        exec_prefix="run ",
        escape="\x16",
        rejections=r"(?:Set|Delete|Commit) failed|Invalid value|Configuration path: .* not valid",
        above_prompt=r"\[edit[^\]]*\]",
    ),
    config=ConfigText(
        "show configuration commands",
        startup="",
        syntax="set",
        braces=True,
        # Its command line is a Unix shell.
        chained=r"""^(?:[^'"\\;&|`$<>]|\\.|'[^']*'|"(?:[^"\\`$]|\\.)*")*+.""",
    ),
    meaning=set_like.MEANING,
    changes=Changes(
        top="top",
        candidate=Candidate(
            "configure",
            discard=("exit discard",),
            leave=("exit",),
            diff="compare",
            not_diff="No changes between",
            comment=' comment "{comment}"',
            partial=True,
            saves_inside=True,
        ),
        no_timer="this platform's timer reverts a change by a reboot",
        save="save",
        # Up to 1.3 it ends with Done. From 1.4 it says nothing.
        saved=r"\A\s*\Z|(?m:^Done)",
        needs_config=True,
    ),
    getters=Getters(tables="sproxy.platforms.tables.vyos"),
    evidence=("recordings", "scripted"),
)
