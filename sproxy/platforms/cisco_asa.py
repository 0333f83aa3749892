"""Cisco ASA."""

from dataclasses import replace

from sproxy.platforms import ios_like
from sproxy.platforms.definition import ConfigText, Getters, Names, Platform, Terminal

PLATFORM = Platform(
    "cisco_asa",
    names=Names(
        device_types="cisco_asa",
        napalm=("asa",),
        aliases=("asa",),
        version_line="Cisco Adaptive Security Appliance",
    ),
    terminal=Terminal(has_section_filter=True),
    config=ConfigText(last_line=": end", open_startup="Cryptochecksum:", hidden=ios_like.HIDDEN),
    meaning=replace(
        ios_like.MEANING,
        acl_lines=True,
        numbered_lists="",
        # A banner has a line for each row of its text, and any `no banner` removes them all.
        settings=(
            ios_like.ADDRESS_WITH_MASK,
            ios_like.ACCOUNT,
            r"(access-group) \S+ ((?:in|out) interface \S+|global)$",
            r"(?:nameif|security-level)(?= |$)",
            ios_like.SETTINGS,
        ),
        ordered_lines=rf"{ios_like.MEANING.ordered_lines}|banner\ \S+",
        defining_lines=r"(neighbor \S+(?= remote-as)|banner \S+)",
    ),
    getters=Getters(tables="sproxy.platforms.tables.cisco_asa"),
)
