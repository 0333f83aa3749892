"""A config as a tree of lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from sproxy.configtree.parser import MAX_DEPTH, Line, in_braces, nested, scan, set_lines
from sproxy.configtree.syntaxes import own_syntax
from sproxy.configtree.text import EXIT
from sproxy.platforms.definition import Platform, compiled

#: Each line, with the lines beneath it. A repeated line gets a NUL for each earlier copy.
Tree: TypeAlias = "dict[str, Tree]"

#: Starts the key of a section that the config does not show: a numbered ACL, or a BGP list.
GROUP = "\x01"
#: Lines that are no settings.
NOISE = re.compile(r"(?:end|return)$|(?:frr )?version \d|: ")
_FREE_TEXT = re.compile(r"\b(?:desc[a-z]*|remark|location|contact|chassis-id) +")
_NEXT_WORD = re.compile(r' (?:"[^"]*"|\S+)')
_VLAN_LIST = re.compile(r"\d{1,4}(?:-\d{1,4})?(?:,\d{1,4}(?:-\d{1,4})?)*")


def shown(key: str) -> str:
    return key.strip("\0\x01")


def is_access_list(key: str, platform: Platform) -> bool:
    return key.startswith(GROUP) or bool(compiled(platform.meaning.access_lists).match(key))


def keeps_order(key: str, platform: Platform) -> bool:
    """Whether the order of the lines in this section matters."""
    ordered = compiled(platform.meaning.ordered_sections)
    return is_access_list(key, platform) or bool(ordered.match(key))


def key_of(line: Line) -> str:
    """A line as the config would show it, but for abbreviations."""
    if line.body is not None:
        return f"{line.text} ^C{line.body}^C" if line.is_banner else f"{line.text}\n{line.body}"
    free = _FREE_TEXT.search(line.text)
    if free is None:
        return " ".join(line.text.split())
    return f"{' '.join(line.text[: free.end()].split())} {line.text[free.end() :]}"


def vlan_set(text: str) -> set[int] | None:
    """The members of a list such as `10,20-22`, if `text` is one."""
    text = {"all": "1-4094"}.get(text, text)
    if not _VLAN_LIST.fullmatch(text):
        return set() if text == "none" else None
    spans = [part.split("-") for part in text.split(",")]
    return {vlan for span in spans for vlan in range(int(span[0]), int(span[-1]) + 1)}


def vlan_sections(key: str, platform: Platform) -> list[str]:
    """`vlan 10,20` is two sections, so that undoing one VLAN never removes its neighbours."""
    is_list = platform.meaning.vlan_lists and key.startswith("vlan ") and key[5].isdigit()
    members = vlan_set(key[5:].replace(" to ", "-")) if is_list else None
    return [f"vlan {vlan}" for vlan in sorted(members)] if members else [key]


def group_of(key: str, platform: Platform) -> str | None:
    found = compiled(platform.meaning.numbered_lists).match(key)
    return GROUP + found[0] if found else None


def lists(section: Tree, platform: Platform) -> dict[str, list[str]]:
    """The lines of a section whose order among themselves counts, by the list that they form."""
    found: dict[str, list[str]] = {}
    listed = compiled(platform.meaning.ordered_lines).match
    for key in section:
        if name := listed(key):
            found.setdefault(name[0], []).append(key)
    return found


def members(keys: Iterable[str], name: str, platform: Platform) -> dict[str, list[str]]:
    """The members of one of `lists`, each with its lines. Only in `set` lines are there several."""
    found: dict[str, list[str]] = {}
    for key in keys:
        found.setdefault(member_of(key, name) if platform.is_flat else key, []).append(key)
    return found


def member_of(key: str, name: str) -> str:
    word = _NEXT_WORD.match(key, len(name))
    return key[: word.end()] if word else key


def numbered_copies(lines: Iterable[str]) -> Tree:
    """A section that holds these lines, some of which may repeat."""
    section: Tree = {}
    copies: dict[str, int] = {}
    for line in lines:
        if line in section:
            copies[line] = copies.get(line, 0) + 1
        section[line + "\0" * copies.get(line, 0)] = {}
    return section


def append(section: Tree, key: str) -> Tree:
    while key in section:
        key += "\0"
    return section.setdefault(key, {})


def parse(text: str, platform: Platform) -> Tree:
    """Read a whole config, in which indentation is to be believed."""
    if syntax := own_syntax(platform):
        return syntax.parse(text, platform)
    if platform.config.braces and in_braces(text):
        lines = nested(text, platform)
        flat = set_lines(lines) if platform.is_flat else (" " * n + line.text for n, line in lines)
        text = "\n".join(flat)
    root: Tree = {}
    meaning, implied = platform.meaning, platform.config.implied
    more_vlans = f"{meaning.trunk_vlans} add "
    # The open section: its indentation, its lines, and whether a line may stand in it twice.
    above, section, repeats = -1, root, False
    outer: list[tuple[int, Tree, bool]] = []
    shared: list[tuple[list[str], Tree]] = []
    last_indent, last_key, below = len(text), "", root
    for number, indent, key, body in scan(text, platform):
        if body is not None or "  " in key or not key.isprintable():
            key = key_of(Line(number, indent, key, body))
        if indent > last_indent and len(outer) < MAX_DEPTH - 1:
            outer.append((above, section, repeats))
            if below is not section:
                section, repeats = below, is_access_list(last_key, platform)
            above = last_indent
        while indent <= above:
            above, section, repeats = outer.pop()
        last_indent, last_key = indent, key
        if (key[0] in "eEqQ" and EXIT.fullmatch(key)) or (not indent and NOISE.match(key)):
            below = section
            continue
        if implied and compiled(implied).match(key):
            continue
        if key.startswith(more_vlans):
            key = _joined_vlans(key, section, meaning.trunk_vlans)
        if section is not root:
            below = append(section, key) if repeats else section.setdefault(key, {})
        elif group := group_of(key, platform):
            below = append(root.setdefault(group, {}), key)
        elif key.startswith("vlan ") and (vlans := vlan_sections(key, platform)) != [key]:
            shared.append((vlans, below := {}))
        elif meaning.acl_lines and key.startswith("access-list "):
            below = append(root, key)
        else:
            below = root.setdefault(key, {})
    for vlans, below in shared:
        for vlan in vlans:
            root.setdefault(vlan, {}).update(copy(below))
    return root


def _joined_vlans(key: str, section: Tree, start: str) -> str:
    """A long list of a trunk's VLANs is shown on several lines, and is kept as one."""
    first = next((each for each in section if each.startswith(start)), None)
    if first is None:
        return key
    del section[first]
    return f"{first},{key.split()[-1]}"


def copy(tree: Tree) -> Tree:
    return {key: copy(below) for key, below in tree.items()}


def render(tree: Tree, depth: int = 0) -> Iterator[str]:
    for key, below in tree.items():
        if not key.startswith(GROUP):
            yield from (" " * depth + shown(key)).split("\n")
        yield from render(below, depth + (not key.startswith(GROUP)))
