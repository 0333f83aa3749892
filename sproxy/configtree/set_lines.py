"""Configs of `set` lines: what a typed statement does, and the statements between two configs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sproxy.configtree import rules
from sproxy.configtree.absence import path_is_absent
from sproxy.configtree.alignment import aligned
from sproxy.configtree.draft import Draft, Index, words
from sproxy.configtree.effects import Effect
from sproxy.configtree.parser import listed_values
from sproxy.configtree.tree import Tree, lists, member_of, members
from sproxy.platforms.definition import Platform, compiled

_INSERT = re.compile(r"insert (.+) (before|after) (?:\S+ )?(\"[^\"]*\"|\S+)")


class SetEditor:
    def __init__(self, draft: Draft, platform: Platform, goal: Tree) -> None:
        self._draft, self._platform, self._goal = draft, platform, goal
        self._list_name = compiled(platform.meaning.ordered_lines).match
        #: The order of the members, for each list that was edited.
        self._orders: dict[str, dict[str, None]] = {}

    def apply(self, text: str) -> Effect:
        meaning = self._platform.meaning
        if text.startswith("set "):
            return max([self._set(each) for each in listed_values(self._stored(text))])
        if text.startswith(meaning.negation):
            path = text.removeprefix(meaning.negation)
            if self._delete(self._stored(f"set {path}")):
                return Effect.REMOVED
            if path_is_absent(self._stored(f"set {path}"), self._draft.index(())):
                return Effect.ABSENT
        elif (found := _INSERT.fullmatch(text)) and (moved := self._insert(*found.groups())):
            return moved
        for mark, opposite in meaning.marks.items():
            if text.startswith((mark, opposite)):
                path = self._stored(f"set {text.partition(' ')[2]}")
                marked = self._same(mark + path.removeprefix("set "))
                if text.startswith(mark):
                    if not marked:
                        self._draft.add((), mark + path.removeprefix("set "))
                    return Effect.SAME if marked else Effect.SET
                if marked:
                    self._draft.remove((), marked)
                    return Effect.REMOVED
                if self._draft.index(()).under(path).keys:
                    return Effect.ABSENT
        self._draft.add((), text)
        return Effect.UNKNOWN

    def finish(self) -> None:
        """Put the lines of each edited list in the order of its members."""
        if not self._orders:
            return
        tree, found = dict(self._draft.tree), lists(self._draft.tree, self._platform)
        for name, order in self._orders.items():
            lines = members(found.get(name, []), name, self._platform)
            for member in order:
                for key in lines.get(member, ()):
                    tree[key] = tree.pop(key)
        self._draft.refill((), tree)
        self._orders = {}

    def _stored(self, text: str) -> str:
        if text not in self._draft.tree and text not in self._goal:
            for pattern, form in self._platform.meaning.stored_forms.items():
                text = compiled(pattern).sub(form, text)
        return text

    def _same(self, text: str) -> str | None:
        """The line that says the same, with or without quotes."""
        ending = self._draft.index(()).under(text).branches.get("")
        return next(iter(ending.keys), None) if ending else None

    def _set(self, text: str) -> Effect:
        draft = self._draft
        if text in draft.tree or (text not in self._goal and draft.index(()).under(text).keys):
            return Effect.SAME
        if name := self._list_name(text):
            self._order(name[0]).setdefault(member_of(text, name[0]))
        if old := rules.replaced((), text, draft.index(()), self._platform):
            draft.remove((), old)
        draft.add((), text)
        return Effect.SET if rules.setting(text, self._platform) else Effect.ADDED

    def _delete(self, text: str) -> bool:
        draft = self._draft
        starts = [text, *(mark + text[4:] for mark in self._platform.meaning.marks)]
        gone = [key for start in starts for key in draft.index(()).under(start).keys]
        for key in gone:
            name = self._list_name(key)
            order = self._order(name[0]) if name else {}
            draft.remove((), key)
            if name and not draft.index(()).under(member := member_of(key, name[0])).keys:
                order.pop(member, None)
        return bool(gone)

    def _insert(self, path: str, side: str, other: str) -> Effect | None:
        member = f"set {path}"
        name = self._list_name(member)
        if name is None or not self._platform.meaning.inserts:
            return None
        order, anchor = list(self._order(name[0])), f"{name[0]} {other}"
        if member == anchor or member not in order or anchor not in order:
            return None
        moved = [each for each in order if each != member]
        moved.insert(moved.index(anchor) + (side == "after"), member)
        self._orders[name[0]] = dict.fromkeys(moved)
        return Effect.SAME if moved == order else Effect.SET

    def _order(self, name: str) -> dict[str, None]:
        if name not in self._orders:
            keys = self._draft.index(()).under(name).keys
            self._orders[name] = dict.fromkeys(member_of(key, name) for key in keys)
        return self._orders[name]


def statements(now: Tree, wanted: Tree, platform: Platform) -> Iterator[tuple[str, list[str]]]:
    """Each statement, with the lines that it is for. They take effect together, on commit."""
    meaning, marks = platform.meaning, tuple(platform.meaning.marks)
    have, need = lists(now, platform), lists(wanted, platform)
    inserts: list[tuple[str, list[str]]] = []
    retyped: set[str] = set()
    for name, keys in need.items():
        if keys == have.get(name):
            continue
        target = members(keys, name, platform)
        present = members(have.get(name, []), name, platform)
        # A member that loses all its lines loses its place too, and a new member goes last.
        order = [member for member, lines in present.items() if any(k in wanted for k in lines)]
        stay = set(order)
        order += [member for member in target if member not in stay]
        if meaning.inserts:
            inserts += [
                (text, target[m]) for m, text in _inserts(name, order, list(target), platform)
            ]
        else:
            rest = iter(order)
            moving = False
            for member, lines in target.items():
                moving = moving or member not in rest
                retyped.update(key for key in lines if moving and key in now)
    missing = Index(key for key in wanted if key not in now)
    gone = [key for key in now if key not in wanted or key in retyped]
    kept = Index(wanted) if meaning.containers and gone else Index()
    removals: dict[str, list[str]] = {}
    for key in sorted(gone, key=lambda key: not key.startswith(marks)):
        if not rules.replaced((), key, missing, platform):
            command = rules.negated((), _container(key, kept, platform), platform)
            removals.setdefault(command, []).append(key)
    yield from removals.items()
    for key in wanted:
        if (key not in now or key in retyped) and not key.startswith(marks):
            yield key, [key]
    yield from inserts
    yield from ((key, [key]) for key in wanted if key not in now and key.startswith(marks))


def _container(key: str, kept: Index, platform: Platform) -> str:
    """The widest path of a line that can go whole, so that no empty container is left."""
    parts = words(key)
    if platform.meaning.containers and parts[0] == "set":
        for length in range(2, len(parts)):
            path = " ".join(parts[:length])
            if compiled(platform.meaning.containers).search(path) and not kept.under(path).keys:
                return path
    return key


def _inserts(
    name: str, order: list[str], target: list[str], platform: Platform
) -> Iterator[tuple[str, str]]:
    """Each member that is out of place, and the statement that moves it."""
    keyword = name.rpartition(" ")[2]
    keyword = f" {keyword}" if compiled(platform.meaning.insert_keywords).fullmatch(keyword) else ""
    placed = {new for old, new in aligned(order, target) if old is not None and new is not None}
    for at, member in enumerate(target):
        if at not in placed:
            side, other = ("after", target[at - 1]) if at else ("before", target[min(placed)])
            yield (
                member,
                f"insert {member.removeprefix('set ')} {side}{keyword}{other[len(name) :]}",
            )
