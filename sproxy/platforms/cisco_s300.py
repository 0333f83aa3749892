"""Cisco's switches for small businesses."""

from sproxy.platforms import ios_like
from sproxy.platforms.definition import ConfigText, Names, Platform, Terminal

PLATFORM = Platform(
    "cisco_s300",
    names=Names(device_types=r"cisco_s\d00"),
    terminal=Terminal(has_section_filter=True),
    config=ConfigText(hidden=ios_like.HIDDEN),
    meaning=ios_like.MEANING,
)
