"""Works out what a config would become if lines were typed into it, one after the other.

Where it cannot know, it predicts a change. A change that turns out to be none costs a push;
the opposite mistake would leave a device unconfigured and call that success.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from sproxy.configtree import rules
from sproxy.configtree import tree as trees
from sproxy.configtree.abbreviations import sections, spelt
from sproxy.configtree.parser import MAX_DEPTH, Line
from sproxy.configtree.text import EXIT
from sproxy.configtree.tree import GROUP, Tree
from sproxy.platforms.definition import Platform, compiled

_NUMBER = re.compile(r"(\d+)(?: |$)")
_VALUE = re.compile(r"(?!255\.|0\.)[\d.]+")
_NUMBERED_NAME = re.compile(r"^([a-z]{2})[a-z-]*(?=\d)")


class Prediction:
    """`tree` starts as a copy of the config, and follows each call of `type`."""

    def __init__(self, config: Tree, platform: Platform) -> None:
        self.tree, self._platform = trees.copy(config), platform
        self._before = config
        #: The negations that are in the tree only because their effect is not known.
        self._guesses: set[tuple[str, ...]] = set()
        #: The outermost sections that are open. A range or a list of VLANs opens several.
        self._roots: list[str] = []
        #: Whether the last line opened a section.
        self.entered = False
        self._added: set[tuple[str, ...]] = set()
        #: Each touched ACL's sequence numbers, by entry.
        self._numbers: dict[str, dict[str, int]] = {}
        acls = (below for key, below in config.items() if trees.is_access_list(key, platform))
        self._shows_numbers = platform.meaning.shows_numbers or any(
            _NUMBER.match(entry) for acl in acls for entry in acl
        )
        self._is_section = compiled(platform.meaning.sections).match
        self._is_subsection = compiled(platform.meaning.subsections).match
        self._is_global = compiled(platform.meaning.global_lines).match

    def type(self, lines: Sequence[Line]) -> None:
        # Each open section: its indentation, its key, and whether its lines are indented.
        path: list[tuple[int, str, bool]] = []
        for at, line in enumerate(lines):
            text = trees.key_of(line)
            if EXIT.fullmatch(text):
                del path[-1:]
                continue
            bare = spelt(
                text.removeprefix(self._platform.meaning.negation), self.tree, self._platform
            )
            while path and line.indent < path[-1][0] + path[-1][2]:
                path.pop()
            if self._is_outermost(bare) and not self._holds(path, bare):
                path.clear()
            if not path and trees.NOISE.match(text):
                continue
            if path and self._is_subsection(bare) and self._is_subsection(path[-1][1]):
                path.pop()
            keys = [key for _, key, _ in path]
            for root in self._roots[:-1] if path else ():
                self._apply([root, *keys[1:]], text)
            key, self.entered = self._apply(keys, text), False
            indented = at + 1 < len(lines) and lines[at + 1].indent > line.indent
            if key is None or len(path) >= MAX_DEPTH or (self._is_global(key) and not indented):
                continue
            opens = (not path and self._is_section(key)) or self._is_subsection(key)
            if indented or opens or self._section(keys).get(key):
                path.append((line.indent, key, indented))
                self.entered = True

    def _is_outermost(self, text: str) -> bool:
        return bool(self._is_global(text) or self._is_section(text))

    def _holds(self, path: list[tuple[int, str, bool]], text: str) -> bool:
        """Whether a line that could stand outermost belongs to the open section."""
        if not path:
            return False
        # An indented line is believed: if the device disagrees, a change is predicted.
        held = compiled(self._platform.meaning.held_lines)
        return path[-1][2] or held.match(f"{path[0][1]}\n{text}") is not None

    def _section(self, path: list[str]) -> Tree:
        section = self.tree
        for key in path:
            section = section.setdefault(key, {})
        return section

    def _apply(self, path: list[str], text: str) -> str | None:
        """Apply a line, and return its key if it is now in the config."""
        section, platform = self._section(path), self._platform
        if path and trees.is_access_list(path[-1], platform):
            self._entry(path[-1], section, text)
        elif text.startswith(platform.meaning.negation) and text not in section:
            target = spelt(
                text.removeprefix(platform.meaning.negation), section, platform, negated=True
            )
            for each in [target] if path else trees.vlan_sections(target, platform):
                self._remove(path, section, each)
        elif not path and (group := trees.group_of(text, platform)):
            self._entry(group, section.setdefault(group, {}), text)
        else:
            text = _with_vlans(
                spelt(text, section, platform), section, platform.meaning.trunk_vlans
            )
            if not path:
                self._roots = sections(text, section, platform)
            for key in [text] if path else self._roots:
                if key not in section and not self._add(path, section, key):
                    return None
            return key
        return None

    def _add(self, path: list[str], section: Tree, key: str) -> bool:
        was_off = section.pop(self._platform.meaning.negation + key, None) is not None
        if was_off and key != "shutdown" and (*path, key) not in self._guesses:
            return False  # it is on by default
        section.pop(rules.replaced(path, key, section, self._platform) or "", None)
        if key.startswith("ip address "):
            section.pop("no ip address", None)
        section[key] = {}
        self._added.add((*path, key))
        return True

    def _remove(self, path: list[str], section: Tree, target: str) -> None:
        platform = self._platform
        if platform.is_flat:
            target = f"set {target}"
        elif not path and (group := trees.group_of(f"{target} ", platform)):
            target = group  # naming one entry of a numbered ACL removes all of it
        elif found := compiled(platform.meaning.defining_lines).match(target):
            target = found[1]
        gone = [
            key for key in section if key == target or key.startswith((f"{target} ", f"{target}\n"))
        ]
        if compiled(platform.meaning.shared_lines).match(target):
            gone = [key for key in gone if key == target]
        if not gone and not platform.is_flat and rules.setting(target, platform):
            gone = list(filter(None, [rules.replaced(path, target, section, platform)]))
        for key in gone:
            del section[key]
            self._numbers.pop(key, None)
        # A line that was only typed may have been on by default, and is now off.
        if platform.is_flat or any((*path, key) not in self._added for key in gone):
            return
        target = trees.shown(target)
        # The device may file a line elsewhere in its section, and an unknown one may open any.
        scope = self.tree[path[0]] if path and not self._is_outermost(target) else self.tree
        # Many things but interfaces are shut down until the config says otherwise.
        unsure = target == "shutdown" and not (path and path[0].startswith("interface "))
        if unsure or not surely_absent(target, scope, platform):
            section[platform.meaning.negation + target] = {}
            self._guesses.add((*path, target))

    def _entry(self, acl: str, section: Tree, text: str) -> None:
        """Add an entry to an ACL or remove one, by its number or by its text."""
        numbers = self._numbers.get(acl)
        if numbers is None:
            numbers = self._numbers[acl] = {}
            for key in section:
                numbers[key] = _numbered(key, numbers)[0]
        removing = text.startswith(self._platform.meaning.negation)
        number, entry = _numbered(text.removeprefix(self._platform.meaning.negation), numbers)
        same = [
            key
            for key in section
            if (key.endswith(entry) and _numbered(key, {})[1] == entry)
            or (not entry and numbers[key] == number)
        ]
        if _NUMBER.match(text.removeprefix(self._platform.meaning.negation)):
            # A number names a place, and is not to be trusted where the config shows none.
            known = self._shows_numbers or not (removing or self._had(acl, section))
            same = [key for key in same if known and numbers[key] == number]
        if removing and same:
            del section[same[0]], numbers[same[0]]
            return
        if same and not removing and (not _is_remark(entry) or self._had(acl, section)):
            return
        key = text if removing else entry
        if self._shows_numbers and not (removing or acl.startswith(GROUP)):
            key = text if _is_remark(entry) else f"{number} {entry}"
        trees.append(section, key)
        last = max(numbers.values(), default=0)
        numbers[next(reversed(section))] = number
        if number < last:
            for key in sorted(section, key=numbers.__getitem__):
                section[key] = section.pop(key)

    def _had(self, acl: str, section: Tree) -> bool:
        """A remark repeats in a list that is being built, and not in one that was there."""
        before = list(self._before.get(acl, ()))
        return bool(before) and list(section)[: len(before)] == before


def _is_remark(entry: str) -> bool:
    return "remark" in entry.split()[:3]


def _numbered(text: str, numbers: dict[str, int]) -> tuple[int, str]:
    """An entry's sequence number, given or implied, and its text without one."""
    if found := _NUMBER.match(text):
        return int(found[1][:10]), text[found.end() :]
    return max(numbers.values(), default=0) + (0 if _is_remark(text) else 10), text


def _with_vlans(text: str, section: Tree, start: str) -> str:
    """Resolve a trunk's `add` or `remove` against the VLANs that it has."""
    if not text.startswith(f"{start} "):
        return text
    line = next((key for key in section if key.startswith(start)), "all")
    *verb, listed = text[len(start) :].split()
    have, given = trees.vlan_set(line.split()[-1]), trees.vlan_set(listed)
    if have is None or given is None or verb not in ([], ["add"], ["remove"]):
        return text
    vlans = given if not verb else have | given if verb == ["add"] else have - given
    if vlans == have and line != "all":
        return line
    spans = []
    for _, pairs in groupby(enumerate(sorted(vlans)), lambda pair: pair[1] - pair[0]):
        run = [str(vlan) for _, vlan in pairs]
        spans += run if len(run) < 3 else [f"{run[0]}-{run[-1]}"]
    return f"{start} {','.join(spans) or 'none'}"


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
