"""A config as a tree of lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TypeAlias

from sproxy.configtree.parser import Line, in_braces, nested, set_lines
from sproxy.configtree.text import EXIT
from sproxy.platforms.definition import Platform, compiled

#: Each line, with the lines beneath it. A repeated line gets a NUL for each earlier copy.
Tree: TypeAlias = "dict[str, Tree]"

#: Starts the key of a section that the config does not show: a numbered ACL, or a BGP list.
GROUP = "\x01"
#: Lines that are no settings.
NOISE = re.compile(r"(?:end|return)$|(?:frr )?version \d|: ")
_FREE_TEXT = re.compile(r"\b(?:desc[a-z]*|remark|location|contact|chassis-id) +")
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
    members = vlan_set(key[5:]) if is_list else None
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


def append(section: Tree, key: str) -> Tree:
    while key in section:
        key += "\0"
    return section.setdefault(key, {})


def parse(text: str, platform: Platform) -> Tree:
    """Read a whole config, in which indentation is to be believed."""
    if platform.is_flat and in_braces(text):
        text = "\n".join(set_lines(nested(text, platform)))
    root: Tree = {}
    meaning = platform.meaning
    more_vlans = f"{meaning.trunk_vlans} add "
    # Each open section, and whether a line may stand in it twice.
    path: list[tuple[Tree, bool]] = []
    shared: list[tuple[list[str], Tree]] = []
    for depth, line in nested(text, platform):
        key = key_of(line)
        del path[depth:]
        section, repeats = path[-1] if path else (root, False)
        if (not line.indent and NOISE.match(key)) or EXIT.fullmatch(key):
            path.append((section, repeats))
            continue
        outermost = section is root
        if outermost and (group := group_of(key, platform)):
            section, repeats = root.setdefault(group, {}), True
        if key.startswith(more_vlans):
            key = _joined_vlans(key, section, meaning.trunk_vlans)
        if outermost and (vlans := vlan_sections(key, platform)) != [key]:
            shared.append((vlans, below := {}))
        elif repeats or (meaning.acl_lines and key.startswith("access-list ")):
            below = append(section, key)
        else:
            below = section.setdefault(key, {})
        path.append((below, is_access_list(key, platform)))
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
