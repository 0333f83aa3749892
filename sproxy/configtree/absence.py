"""Whether a config surely lacks what a negation names, however that is spelt."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator

from sproxy.configtree.draft import Index, unquoted, words
from sproxy.configtree.tree import Tree
from sproxy.platforms.definition import Platform, compiled

_VALUE = re.compile(r"(?!255\.|0\.)[\d.]+")
_NUMBERED_NAME = re.compile(r"^([a-z]{2})[a-z-]*(?=\d)")


def path_is_absent(path: str, lines: Index) -> bool:
    """For `set` lines: False if the first word that no line has may be another's short form."""
    for word in map(unquoted, words(path)):
        branches = lines.branches
        if word not in branches or not branches[word].keys:
            present = (other for other, below in branches.items() if other and below.keys)
            return not any(_may_be(word, other) for other in present)
        lines = branches[word]
    return False


def _may_be(typed: str, shown: str) -> bool:
    if typed.isdecimal() and shown.count(".") == 3:  # an area may be typed as one number
        return len(typed) > 10 or _address(shown) == str(ipaddress.IPv4Address(int(typed) % 2**32))
    typed, shown = _address(typed.lower()), _address(shown.lower())
    if typed[-1:].isdecimal():  # a number is never short for a longer one, but a prefix may be
        start = typed.partition("/")[0]
        return typed == shown or typed.startswith(f"{shown}.") or shown.startswith(f"{start}.")
    return shown.startswith(typed)


def surely_absent(target: str, scope: Tree, platform: Platform) -> bool:
    """False if the thing may be on unseen, or if a line in `scope` may be it, spelt otherwise."""
    found = compiled(platform.meaning.off_unless_shown).match(target)
    if found is None:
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
