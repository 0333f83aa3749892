"""Access lists, and lines whose values add up."""

from __future__ import annotations

import re

from sproxy.lab.ios.grammar import Refusal
from sproxy.lab.tree import Key, Node

_STEP = 10
#: The number of a remark that waits for the next entry.
_LAST = 2**31
_ADDITIVE = re.compile(
    r"(ip name-server(?: vrf \S+)?|match (?:ip address(?: prefix-list)?|as-path|tag)) (.+)"
)


class AccessList:
    """Entries print without their sequence numbers, in the order of them.

    A named list is a section. A numbered one is the lines of `section` that start with `start`.
    """

    def __init__(self, section: Node, start: Key = (), rank: tuple[int, ...] = ()) -> None:
        self._section, self._start, self._rank = section, start, rank

    def add(self, words: list[str]) -> None:
        number, key = self._parsed(words)
        children, line = self._section.children, " ".join(key)
        if key[-1].startswith("remark "):
            while key in children:
                key = (*key, "")
            self._section.put(key, line, (*self._rank, _LAST, False))
        elif key not in children:
            nodes = self._nodes()
            taken = {node.rank[-2] for node in nodes if node.rank[-1]}
            if number in taken:
                raise Refusal("% Duplicate sequence number")
            number = number or max(taken, default=0) + _STEP
            for remark in (node for node in nodes if node.rank[-2] == _LAST):
                remark.rank = (*self._rank, number, False)
            self._section.put(key, line, (*self._rank, number, True))

    def remove(self, words: list[str]) -> None:
        number, key = self._parsed(words)
        for node in sorted(self._nodes(), key=lambda each: each.rank):
            if node.rank[-2:] == (number, True) or (not number and node.line == " ".join(key)):
                children = self._section.children
                del children[next(each for each in children if children[each] is node)]
                return

    def resequence(self, number: int, step: int) -> None:
        nodes = sorted(self._nodes(), key=lambda each: each.rank)
        children = self._section.children
        keys = {id(node): key for key, node in children.items()}
        for node in nodes:
            children[keys[id(node)]] = children.pop(keys[id(node)])
            if node.rank[-2] != _LAST:
                node.rank = (*self._rank, number, node.rank[-1])
                number += step if node.rank[-1] else 0

    def _nodes(self) -> list[Node]:
        children, start = self._section.children, self._start
        return [node for key, node in children.items() if key[: len(start)] == start]

    def _parsed(self, words: list[str]) -> tuple[int | None, Key]:
        number = int(words[0]) if words[0].isdecimal() else None
        text = " ".join(" ".join(words if number is None else words[1:]).split())
        return number, (*self._start, text)


def change_values(section: Node, words: list[str], rank: tuple[int, ...], adding: bool) -> bool:
    """Add values to their line, or take them off it. False for a line of another kind."""
    found = _ADDITIVE.fullmatch(" ".join(words))
    if found is None:
        return False
    key, given = (found[1],), found[2].split()
    node = section.children.get(key)
    held = node.line[len(found[1]) :].split() if node else []
    values = dict.fromkeys(held + given if adding else (v for v in held if v not in given))
    if values:
        section.put(key, " ".join([found[1], *values]), rank)
    else:
        section.children.pop(key, None)
    return True
