"""Cisco ASA."""

from dataclasses import replace

from sproxy.platforms import ios_like
from sproxy.platforms.definition import Changes, ConfigText, Getters, Names, Platform, Terminal

PLATFORM = Platform(
    "cisco_asa",
    names=Names(
        device_types="cisco_asa",
        napalm=("asa",),
        aliases=("asa",),
        version_line="Cisco Adaptive Security Appliance",
    ),
    terminal=Terminal(
        exec_prefix="",
        has_section_filter=True,
        escape="\x16",
        rejections=r".*not allowed, it is being used",
    ),
    config=ConfigText(
        # `show running-config` masks keys, but is all that a security context has.
        "more system:running-config",
        running_otherwise="show running-config",
        mask="*****",
        last_line=": end",
        open_startup="Cryptochecksum:",
        stored_otherwise=r"(?:ASA|NGFW) Version ",
        hidden=ios_like.HIDDEN,
        commands=("changeto",),
    ),
    meaning=replace(
        ios_like.MEANING,
        acl_lines=True,
        numbered_lists="",
        # A banner has a line for each row of its text, and any `no banner` removes them all.
        settings=(
            ios_like.ADDRESS_WITH_MASK,
            ios_like.ACCOUNT,
            r"(access-group) \S+ ((?:in|out) interface \S+|global)$",
            r"(mtu \S+) \d+$",
            r"(?:nameif|security-level)(?= |$)",
            ios_like.SETTINGS,
        ),
        ordered_lines=rf"{ios_like.MEANING.ordered_lines}|banner\ \S+",
        defining_lines=r"(neighbor \S+(?= remote-as)|banner \S+)",
    ),
    changes=Changes(
        enter="configure terminal",
        leave="end",
        save="write memory",
        saved=r"\[OK\]",
        questions={r"Removing an enrolled trustpoint": "yes"},
        needs_config=True,
    ),
    getters=Getters(tables="sproxy.platforms.tables.cisco_asa"),
    evidence=("recordings", "scripted"),
)
