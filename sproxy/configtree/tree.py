"""A config as a tree of lines, and the difference between two."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from sproxy.configtree.text import EXIT, MAX_DEPTH, Line, split
from sproxy.platforms.dialects import Dialect

#: Each line, with the lines beneath it. A repeated line gets a NUL for each earlier copy.
Tree: TypeAlias = "dict[str, Tree]"

#: Starts the key of a section that the config does not show: a numbered ACL, or a BGP list.
GROUP = "\x01"
_ORDERED = re.compile(r"(?:ip|ipv4|ipv6|mac) access-list |\x01")
_NUMBERED_ACL = re.compile(
    r"(?:access-list \d+|ip as-path access-list \S+"
    r"|ip (?:ext)?community-list (?:standard |expanded |(?!standard |expanded ))\S+)"
    r"(?= (?!seq ))"
)
#: Sections that are no lists of entries, and in which the order matters all the same.
IN_ORDER = re.compile(r"policy-map |aaa group server ")
#: Lines that are tried in the order in which they were added. The match names their list.
_LISTED = re.compile(
    r"""(?:access-list\ \S+(?!\ seq\ )|boot\ system|nat(?=\ \()|aaa-server\ \S+(?=\ .*host\ )
      | (?:tacacs|radius)(?:-server\ host|\ server)|dns\ server|ip\ domain[ -]list
      | (?:ip\ |domain\ )?name-server(?:\ vrf\ \S+)?
      | set\ .*?\b(?:(?:filter|policy-statement)\ \S+\ term|to-zone\ \S+\ policy|import|export
                    |(?:name|tacplus|radius)-server|authentication-order)
    )(?=\ )""",
    re.VERBOSE,
)
#: Lines that are no settings.
NOISE = re.compile(r"(?:end|return)$|(?:frr )?version \d|: ")
_FREE_TEXT = re.compile(r"\b(?:desc[a-z]*|remark|location|contact|chassis-id) +")
ALLOWED_VLANS = "switchport trunk allowed vlan"
_VLAN_LIST = re.compile(r"\d{1,4}(?:-\d{1,4})?(?:,\d{1,4}(?:-\d{1,4})?)*")


def shown(key: str) -> str:
    return key.strip("\0\x01")


def is_ordered(key: str) -> bool:
    return _ORDERED.match(key) is not None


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


def vlan_sections(key: str) -> list[str]:
    """`vlan 10,20` is two sections, so that undoing one VLAN never removes its neighbours."""
    members = vlan_set(key[5:]) if key.startswith("vlan ") and key[5].isdigit() else None
    return [f"vlan {vlan}" for vlan in sorted(members)] if members else [key]


def group_of(key: str, dialect: Dialect) -> str | None:
    found = _NUMBERED_ACL.match(key)
    return GROUP + found[0] if found and not dialect.acl_lines else None


def lists(section: Tree) -> dict[str, list[str]]:
    """The lines of a section whose order among themselves counts, by the list that they form."""
    found: dict[str, list[str]] = {}
    for key in section:
        if name := _LISTED.match(key):
            found.setdefault(name[0], []).append(key)
    return found


def append(section: Tree, key: str) -> Tree:
    while key in section:
        key += "\0"
    return section.setdefault(key, {})


def parse(text: str, dialect: Dialect) -> Tree:
    """Read a whole config, in which indentation is to be believed."""
    root: Tree = {}
    path: list[tuple[int, str, Tree]] = []
    shared: list[tuple[list[str], Tree]] = []
    for line in split(text, dialect):
        key = key_of(line)
        if (not line.indent and NOISE.match(key)) or EXIT.fullmatch(key):
            continue
        while path and (path[-1][0] >= line.indent or len(path) >= MAX_DEPTH):
            path.pop()
        _, parent, section = path[-1] if path else (0, "", root)
        if not path and (group := group_of(key, dialect)):
            parent, section = group, root.setdefault(group, {})
        if key.startswith(f"{ALLOWED_VLANS} add ") and (
            first := next((k for k in section if k.startswith(ALLOWED_VLANS)), None)
        ):
            del section[first]
            key = f"{first},{key.split()[-1]}"
        repeats = is_ordered(parent) or (dialect.acl_lines and key.startswith("access-list "))
        if not path and (vlans := vlan_sections(key)) != [key]:
            shared.append((vlans, below := {}))
        else:
            below = append(section, key) if repeats else section.setdefault(key, {})
        path.append((line.indent, key, below))
    for vlans, below in shared:
        for vlan in vlans:
            root.setdefault(vlan, {}).update(copy(below))
    return root


def copy(tree: Tree) -> Tree:
    return {key: copy(below) for key, below in tree.items()}


def render(tree: Tree, depth: int = 0) -> Iterator[str]:
    for key, below in tree.items():
        if not key.startswith(GROUP):
            yield from (" " * depth + shown(key)).split("\n")
        yield from render(below, depth + (not key.startswith(GROUP)))


def diff(old: Tree, new: Tree) -> str:
    """The removed and added lines, each under the sections that hold it."""
    return "\n".join(_diff(old, new, "", 0))


def differs(key: str, old: Tree, new: Tree) -> bool:
    """Whether two versions of the section `key` differ, in order too where that matters."""
    return next(_diff(old, new, key, 0), None) is not None


def changed(tree: Tree, other: Tree) -> Tree:
    """What `other` lacks or has otherwise. A list that differs counts whole, to keep its order."""
    theirs = lists(other)
    listed = {k for name, keys in lists(tree).items() if keys != theirs.get(name) for k in keys}
    return {
        key: below
        for key, below in tree.items()
        if key in listed or key not in other or differs(key, below, other[key])
    }


def _diff(old: Tree, new: Tree, parent: str, depth: int) -> Iterator[str]:
    for sign, key in _aligned(old, new, is_ordered(parent) or bool(IN_ORDER.match(parent))):
        if sign != " ":
            section = {key: (old if sign == "-" else new)[key]}
            yield from (sign + row for row in render(section, depth))
        elif old[key] or new[key]:
            hidden = key.startswith(GROUP)
            rows = list(_diff(old[key], new[key], key, depth + (not hidden)))
            if rows and not hidden:
                yield " " * (depth + 1) + shown(key)
            yield from rows


def _aligned(old: Tree, new: Tree, ordered: bool) -> Iterable[tuple[str, str]]:
    before, after = list(old), list(new)
    if before == after:
        return [(" ", key) for key in after]
    if ordered:
        return edits(before, after)
    kept, earlier = old.keys() & new.keys(), lists(old)
    for name, keys in lists(new).items():
        kept -= {key for sign, key in edits(earlier.get(name, []), keys) if sign != " "}
    removed = [("-", key) for key in before if key not in kept]
    return removed + [(" " if key in kept else "+", key) for key in after]


def edits(before: list[str], after: list[str]) -> list[tuple[str, str]]:
    """The lines of both lists in order, each with "-", "+" or " "."""
    pairs = []
    for tag, a, b, c, d in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
        pairs += [(" " if tag == "equal" else "-", key) for key in before[a:b]]
        pairs += [("+", key) for key in after[c:d] if tag != "equal"]
    return pairs
