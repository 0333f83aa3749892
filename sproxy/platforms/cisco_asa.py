"""Cisco ASA."""

from dataclasses import replace

from sproxy.platforms import ios_like
from sproxy.platforms.definition import ConfigText, Names, Platform, Terminal

PLATFORM = Platform(
    "cisco_asa",
    names=Names(
        device_types="cisco_asa", aliases=("asa",), version_line="Cisco Adaptive Security Appliance"
    ),
    terminal=Terminal(has_section_filter=True),
    config=ConfigText(last_line=": end", open_startup="Cryptochecksum:", hidden=ios_like.HIDDEN),
    meaning=replace(ios_like.MEANING, acl_lines=True, numbered_lists=""),
)
