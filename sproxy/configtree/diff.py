"""The difference between two configs, as operations on paths. It becomes text only to be shown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from operator import is_not
from typing import NamedTuple

from sproxy.configtree.alignment import aligned
from sproxy.configtree.grouping import comparable, joins
from sproxy.configtree.tree import GROUP, Tree, keeps_order, lists, members, shown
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
    if old is new:
        return
    before, after = list(old), list(new)
    if before == after[: len(before)] and not joins(after[len(before) :], platform):
        # A section that two trees share is not looked into.
        unshared = compress(before, map(is_not, old.values(), new.values()))
        rows = [(" ", key) for key in unshared] + [("+", key) for key in after[len(before) :]]
    elif path and keeps_order(path[-1], platform):
        rows = [row for row in edits(before, after) if row[0] != " " or row[1] in old]
    else:
        old, new = comparable((old, new), platform)
        rows = _unordered(old, new, platform)
    for sign, key in rows:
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


def _unordered(old: Tree, new: Tree, platform: Platform) -> list[tuple[str, str]]:
    gone, come = old.keys() - new.keys(), new.keys() - old.keys()
    repeats = platform.meaning.acl_lines and any(key.endswith("\0") for key in gone | come)
    if repeats or [key for key in old if key in new] != [key for key in new if key in old]:
        earlier = lists(old, platform)
        for name, keys in lists(new, platform).items():
            was, now = (members(each, name, platform) for each in (earlier.get(name, []), keys))
            if not platform.is_flat:
                gone.difference_update(was)
                come.difference_update(now)
            for sign, member in edits(list(was), list(now)):
                if sign == "-":
                    gone.update(was[member])
                elif sign == "+":
                    come.update(now[member])
    rows = [("-", key) for key in old if key in gone] if gone else []
    return rows + [
        ("+" if key in come else " ", key)
        for key, below in new.items()
        if key in come or (key in old and below is not old[key] and (below or old[key]))
    ]


def edits(before: list[str], after: list[str]) -> list[tuple[str, str]]:
    """The lines of both lists in order, each with "-", "+" or " "."""
    rows = []
    for old, new in aligned([shown(key) for key in before], [shown(key) for key in after]):
        if new is not None:
            rows.append(("+" if old is None else " ", after[new]))
        elif old is not None:
            rows.append(("-", before[old]))
    return rows
