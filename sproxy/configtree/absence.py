"""Whether a `no` line that matches nothing in a config is sure to change nothing."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator

from sproxy.configtree.tree import Tree
from sproxy.platforms.dialects import Dialect

#: Things that are off unless the config shows them. Anything else may be on by default.
_OFF_UNLESS_SHOWN = re.compile(
    r"(?:shutdown|description|banner|username|interface(?! range)|router \S+|route-map|access-list"
    r"|vlan(?= \d+$)|name|network|neighbor \S+(?: (?:shutdown|description|password)|$)"
    r"|ntp (?:server|peer)|logging host|snmp-server (?:community|location|contact|chassis-id|host)"
    r"|(?:ip|ipv6) (?:access-list(?: standard| extended)?|prefix-list|route|helper-address"
    r"|name-server))(?: vrf \S+)?(?: |$)"
)
_VALUE = re.compile(r"(?!255\.|0\.)[\d.]+")
_NUMBERED_NAME = re.compile(r"^([a-z]{2})[a-z-]*(?=\d)")


def surely_absent(target: str, scope: Tree, dialect: Dialect) -> bool:
    """False if the thing may be on unseen, or if a line in `scope` may be it, spelt otherwise."""
    found = _OFF_UNLESS_SHOWN.match(target)
    if found is None or (target == "shutdown" and dialect.name not in ("ios", "eos")):
        return False
    if target.startswith("vlan ") and not any(re.match(r"vlan \d", key) for key in scope):
        return False  # under VTP, the config shows no VLAN
    keywords = [word for word in _words(found[0]) if word != "host"]
    values = _words(target[found.end() :])
    needed = {*keywords, *values[:1], *filter(_VALUE.fullmatch, values)}
    if target.startswith(("description", "name", "snmp-server location", "snmp-server contact")):
        needed = set(keywords)
    start = target.partition(" ")[0]
    if "access-list" in keywords:  # IOS shows a numbered list in either form, whichever was typed
        start, needed = "", {"access-list", *values[:1]}
    elif {"route", "network"} & {*keywords}:  # a default distance is hidden, and area 0 respelt
        needed = {word for word in needed if not word.isdecimal()}
    elif start == "interface" and re.search(r",|\d ?- ?\d", target):
        return False
    alike = [key for key in _keys(scope) if key.startswith(start)]
    for number in filter(_VALUE.fullmatch, needed):
        alike = [key for key in alike if number in key]
    return not any(needed <= set(_words(key)) for key in alike)


def _words(text: str) -> list[str]:
    """Words, without what differs between spellings: case, masks and long interface names."""
    return [_address(_NUMBERED_NAME.sub(r"\1", word)) for word in text.lower().split()]


def _address(word: str) -> str:
    try:
        return str(ipaddress.ip_address(word.partition("/")[0])) if {*word} & {*".:"} else word
    except ValueError:
        return word


def _keys(tree: Tree) -> Iterator[str]:
    for key, below in tree.items():
        yield key
        if below:
            yield from _keys(below)
