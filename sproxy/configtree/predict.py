"""Works out what a config would become if lines were typed into it, one after the other.

Where it cannot know, it predicts a change. A change that turns out to be none costs a push;
the opposite mistake would leave a device unconfigured and call that success.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby

from sproxy.configtree import rules
from sproxy.configtree import tree as trees
from sproxy.configtree.abbreviations import sections, spelt
from sproxy.configtree.absence import surely_absent
from sproxy.configtree.text import EXIT, MAX_DEPTH, Line
from sproxy.configtree.tree import ALLOWED_VLANS, GROUP, Tree
from sproxy.platforms.dialects import Dialect

_SECTION = re.compile(
    r"(?:interface|router|line|route-map|class-map|policy-map|key chain|vrf definition|ip vrf(?! f)"
    r"|(?:ip|ipv6|mac) access-list|ip dhcp pool|aaa group server|tacacs server|radius server) "
    r"|(?:vlan [\d,-]+|ip sla \d+|archive|control-plane|vrf context \S+)$"
)
#: Lines that no section takes, so that they end one even in text with no indentation.
_GLOBAL = re.compile(
    r"(?:hostname|banner|username|enable|aaa|access-list|snmp-server|clock|service|vtp|alias|boot"
    r"|errdisable|feature|tacacs-server|radius-server|ntp (?!disable|broadcast|multicast)\S+"
    r"|logging (?!event|synchronous)\S+|(?:lldp|cdp) run|spanning-tree (?:mode|extend)"
    r"|(?:ip|ipv6) (?:route|routing|prefix-list|domain\S*|name-server|host|http|ssh|scp|sla"
    r"|community-list|as-path|default-gateway|unicast-routing))(?: |$)"
)
#: On NX-OS and FRRouting, a VRF takes lines that are otherwise global.
_IN_VRF = re.compile(r"vrf (?:context )?\S+\n(?:ip|ipv6) (?:route|domain|name-server|host)")
_ONE_SERVER = re.compile(r"(?:ip )?name-server .*[.:]")
_NUMBER = re.compile(r"(\d+)(?: |$)")


class Prediction:
    """`tree` starts as a copy of the config, and follows each call of `type`."""

    def __init__(self, config: Tree, dialect: Dialect) -> None:
        self.tree, self._dialect = trees.copy(config), dialect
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
        self._shows_numbers = dialect.name in ("eos", "nxos") or any(
            _NUMBER.match(entry) for key in config if trees.is_ordered(key) for entry in config[key]
        )

    def type(self, lines: Sequence[Line]) -> None:
        # Each open section: its indentation, its key, and whether its lines are indented.
        path: list[tuple[int, str, bool]] = []
        for at, line in enumerate(lines):
            text = trees.key_of(line)
            if EXIT.fullmatch(text):
                del path[-1:]
                continue
            bare = spelt(text.removeprefix(self._dialect.negation), self.tree, self._dialect)
            while path and line.indent < path[-1][0] + path[-1][2]:
                path.pop()
            if _is_outermost(bare) and not self._holds(path, bare):
                path.clear()
            if not path and trees.NOISE.match(text):
                continue
            if bare.startswith("address-family ") and path and path[-1][1].startswith(bare[:15]):
                path.pop()
            keys = [key for _, key, _ in path]
            for root in self._roots[:-1] if path else ():
                self._apply([root, *keys[1:]], text)
            key, self.entered = self._apply(keys, text), False
            indented = at + 1 < len(lines) and lines[at + 1].indent > line.indent
            if key is None or len(path) >= MAX_DEPTH or (_GLOBAL.match(key) and not indented):
                continue
            opens = (not path and _SECTION.match(key)) or key.startswith("address-family ")
            if indented or opens or self._section(keys).get(key):
                path.append((line.indent, key, indented))
                self.entered = True

    def _holds(self, path: list[tuple[int, str, bool]], text: str) -> bool:
        """Whether a line that could stand outermost belongs to the open section."""
        if not path:
            return False
        # An indented line is believed: if the device disagrees, a change is predicted.
        return path[-1][2] or _IN_VRF.match(f"{path[0][1]}\n{text}") is not None

    def _section(self, path: list[str]) -> Tree:
        section = self.tree
        for key in path:
            section = section.setdefault(key, {})
        return section

    def _apply(self, path: list[str], text: str) -> str | None:
        """Apply a line, and return its key if it is now in the config."""
        section, dialect = self._section(path), self._dialect
        if path and trees.is_ordered(path[-1]):
            self._entry(path[-1], section, text)
        elif text.startswith(dialect.negation) and text not in section:
            target = spelt(text.removeprefix(dialect.negation), section, dialect, negated=True)
            for each in [target] if path else trees.vlan_sections(target):
                self._remove(path, section, each)
        elif not path and (group := trees.group_of(text, dialect)):
            self._entry(group, section.setdefault(group, {}), text)
        else:
            text = _with_vlans(spelt(text, section, dialect), section)
            if not path:
                self._roots = sections(text, section, dialect)
            for key in [text] if path else self._roots:
                if key not in section and not self._add(path, section, key):
                    return None
            return key
        return None

    def _add(self, path: list[str], section: Tree, key: str) -> bool:
        was_off = section.pop(self._dialect.negation + key, None) is not None
        if was_off and key != "shutdown" and (*path, key) not in self._guesses:
            return False  # it is on by default
        section.pop(rules.replaced(path, key, section, self._dialect) or "", None)
        if key.startswith("ip address "):
            section.pop("no ip address", None)
        section[key] = {}
        self._added.add((*path, key))
        return True

    def _remove(self, path: list[str], section: Tree, target: str) -> None:
        dialect = self._dialect
        if dialect.flat:
            target = f"set {target}"
        elif not path and (group := trees.group_of(f"{target} ", dialect)):
            target = group  # naming one entry of a numbered ACL removes all of it
        elif found := re.match(r"(neighbor \S+) remote-as", target):
            target = found[1]
        gone = [
            key for key in section if key == target or key.startswith((f"{target} ", f"{target}\n"))
        ]
        if _ONE_SERVER.match(target):  # a line may hold several, and the others stay
            gone = [key for key in gone if key == target]
        if not gone and not dialect.flat and rules.setting(target, dialect):
            gone = list(filter(None, [rules.replaced(path, target, section, dialect)]))
        for key in gone:
            del section[key]
            self._numbers.pop(key, None)
        # A line that was only typed may have been on by default, and is now off.
        if dialect.flat or any((*path, key) not in self._added for key in gone):
            return
        target = trees.shown(target)
        # The device may file a line elsewhere in its section, and an unknown one may open any.
        scope = self.tree[path[0]] if path and not _is_outermost(target) else self.tree
        # Many things but interfaces are shut down until the config says otherwise.
        unsure = target == "shutdown" and not (path and path[0].startswith("interface "))
        if unsure or not surely_absent(target, scope, dialect):
            section[dialect.negation + target] = {}
            self._guesses.add((*path, target))

    def _entry(self, acl: str, section: Tree, text: str) -> None:
        """Add an entry to an ACL or remove one, by its number or by its text."""
        numbers = self._numbers.get(acl)
        if numbers is None:
            numbers = self._numbers[acl] = {}
            for key in section:
                numbers[key] = _numbered(key, numbers)[0]
        removing = text.startswith(self._dialect.negation)
        number, entry = _numbered(text.removeprefix(self._dialect.negation), numbers)
        same = [
            key
            for key in section
            if (key.endswith(entry) and _numbered(key, {})[1] == entry)
            or (not entry and numbers[key] == number)
        ]
        if _NUMBER.match(text.removeprefix(self._dialect.negation)):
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


def _is_outermost(text: str) -> bool:
    return bool(_GLOBAL.match(text) or _SECTION.match(text))


def _is_remark(entry: str) -> bool:
    return "remark" in entry.split()[:3]


def _numbered(text: str, numbers: dict[str, int]) -> tuple[int, str]:
    """An entry's sequence number, given or implied, and its text without one."""
    if found := _NUMBER.match(text):
        return int(found[1][:10]), text[found.end() :]
    return max(numbers.values(), default=0) + (0 if _is_remark(text) else 10), text


def _with_vlans(text: str, section: Tree) -> str:
    """Resolve a trunk's `add` or `remove` against the VLANs that it has."""
    if not text.startswith(f"{ALLOWED_VLANS} "):
        return text
    line = next((key for key in section if key.startswith(ALLOWED_VLANS)), "all")
    *verb, listed = text[len(ALLOWED_VLANS) :].split()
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
    return f"{ALLOWED_VLANS} {','.join(spans) or 'none'}"
