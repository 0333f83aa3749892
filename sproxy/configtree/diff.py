"""The difference between two configs, as operations on paths. It becomes text only to be shown."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sproxy.configtree.tree import GROUP, Tree, keeps_order, lists, shown
from sproxy.platforms.definition import Platform


class Operation(NamedTuple):
    """One line that is added or removed."""

    added: bool
    #: The sections that hold the line, outermost first.
    path: tuple[str, ...]
    line: str


@dataclass(frozen=True)
class Diff:
    operations: tuple[Operation, ...] = ()
    #: The diff as the device, or a comparison of two texts, wrote it. It is shown unaltered.
    written: str | None = None

    def __bool__(self) -> bool:
        return bool(self.operations or self.written)

    def __add__(self, other: Diff) -> Diff:
        if not (self and other):
            return self or other
        if self.written is None and other.written is None:
            return Diff(self.operations + other.operations)
        return Diff(self.operations + other.operations, f"{self}\n{other}")

    def __str__(self) -> str:
        return "\n".join(_rows(self.operations)) if self.written is None else self.written

    @property
    def added(self) -> list[str]:
        return [shown(each.line) for each in self.operations if each.added]

    def without(self, known: Diff) -> Diff:
        """The operations that `known` does not have."""
        return Diff(tuple(self.operations[at] for at in surplus(self.operations, known.operations)))


NO_DIFF = Diff()


def surplus(operations: Sequence[Operation], others: Sequence[Operation]) -> Iterator[int]:
    """The positions of the operations that `others` lacks.

    How often a line occurs says how many of its copies are new, and the paths say which.
    """
    extra = Counter((each.added, each.line) for each in operations)
    extra.subtract((each.added, each.line) for each in others)
    known = Counter(others)
    for at, each in enumerate(operations):
        if known[each]:
            known[each] -= 1
        elif extra[each.added, each.line] > 0:
            extra[each.added, each.line] -= 1
            yield at


def _rows(operations: Iterable[Operation]) -> Iterator[str]:
    """The removed and added lines, each under the sections that hold it."""
    open_path: tuple[str, ...] = ()
    for added, path, line in operations:
        path = tuple(key for key in path if not key.startswith(GROUP))
        for depth, key in enumerate(path):
            if path[: depth + 1] != open_path[: depth + 1]:
                yield " " * (depth + 1) + shown(key)
        sign = "+" if added else "-"
        yield from (sign + row for row in (" " * len(path) + shown(line)).split("\n"))
        open_path = (*path, line)


def between(old: Tree, new: Tree, platform: Platform) -> Diff:
    return Diff(tuple(_compare(old, new, (), platform)))


def differs(key: str, old: Tree, new: Tree, platform: Platform) -> bool:
    """Whether two versions of the section `key` differ, in order too where that matters."""
    return next(_compare(old, new, (key,), platform), None) is not None


def changed(tree: Tree, other: Tree, platform: Platform) -> Tree:
    """What `other` lacks or has otherwise. A list that differs counts whole, to keep its order."""
    theirs = lists(other, platform)
    listed = {
        key
        for name, keys in lists(tree, platform).items()
        if keys != theirs.get(name)
        for key in keys
    }
    return {
        key: below
        for key, below in tree.items()
        if key in listed or key not in other or differs(key, below, other[key], platform)
    }


def _compare(
    old: Tree, new: Tree, path: tuple[str, ...], platform: Platform
) -> Iterator[Operation]:
    ordered = bool(path) and keeps_order(path[-1], platform)
    for sign, key in _aligned(old, new, ordered, platform):
        if sign != " ":
            added = sign == "+"
            yield from _whole(added, path, key, (new if added else old)[key])
        elif old[key] or new[key]:
            yield from _compare(old[key], new[key], (*path, key), platform)


def _whole(added: bool, path: tuple[str, ...], key: str, below: Tree) -> Iterator[Operation]:
    if not key.startswith(GROUP):
        yield Operation(added, path, key)
    for child, further in below.items():
        yield from _whole(added, (*path, key), child, further)


def _aligned(old: Tree, new: Tree, ordered: bool, platform: Platform) -> Iterable[tuple[str, str]]:
    before, after = list(old), list(new)
    if before == after:
        return [(" ", key) for key in after]
    if ordered:
        return edits(before, after)
    kept, earlier = old.keys() & new.keys(), lists(old, platform)
    for name, keys in lists(new, platform).items():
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
