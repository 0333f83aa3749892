"""FRRouting, where the account's shell is vtysh.

It has no `version_line`: NAPALM's `ios` driver works on it too, and would then be refused.
"""

from dataclasses import replace

from sproxy.platforms import cisco_ios, ios_like
from sproxy.platforms.definition import Changes, ConfigText, Names, Platform, Terminal

PLATFORM = Platform(
    "frr",
    names=Names(netmiko="cisco_ios", device_types="frr$", aliases=("FRRouting",)),
    terminal=Terminal(
        setup=("terminal length 0",),
        rejections=r"% ?Configuration failed|Can't (?:open|backup) ",
        exec_prefix="do ",
        escape="\x16",
    ),
    config=ConfigText(
        last_line="end",
        open_startup="frr version ",
        stored_otherwise=r"(?:no )?ip(?:v6)? forwarding$",  # as the kernel has it
    ),
    meaning=replace(
        cisco_ios.PLATFORM.meaning,
        additive_lines=(),
        defaults={},
        numbered_lists=ios_like.MEANING.numbered_lists.replace(r"access-list \d+|", ""),
        numbered_sections={},
        resequence={},
        spans="",
    ),
    changes=Changes(
        enter="configure terminal",
        leave="end",
        save="write memory",
        saved=r"onfiguration saved to ",
        needs_config=True,
    ),
    evidence=("real software",),
)
