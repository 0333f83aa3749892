"""The commands that take one config to another, in a safe order."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sproxy.configtree import grouping, names, rules
from sproxy.configtree.diff import differs
from sproxy.configtree.draft import Index, Path
from sproxy.configtree.editor import switched_off_by
from sproxy.configtree.list_edits import Commands, by_line, in_place
from sproxy.configtree.parser import Line
from sproxy.configtree.set_lines import statements
from sproxy.configtree.syntaxes import own_syntax
from sproxy.configtree.tree import GROUP, Tree, is_access_list, keeps_order, lists, shown
from sproxy.platforms.definition import Additive, Platform, compiled

_BANNER = re.compile(r"(banner \S+) \^C(.*)\^C", re.DOTALL)

#: The order of the work in one section.
_ENABLE, _DEFINE, _REMOVE, _RESET, _FOUND, _EDIT, _RETIRE, _UNDEFINE, _UNFOUND = range(9)


class Step(NamedTuple):
    """Commands that belong together, to be typed in the section at `path`."""

    path: Path
    #: The lines of that section which they are for.
    keys: tuple[str, ...]
    commands: Commands


def commands(now: Tree, wanted: Tree, platform: Platform, *, again: bool = False) -> list[Line]:
    """`again` is for what a first attempt has left: it tries the other way to say each thing."""
    return [line for line, _ in typed(steps(now, wanted, platform, again=again), platform)]


def steps(now: Tree, wanted: Tree, platform: Platform, *, again: bool = False) -> list[Step]:
    if syntax := own_syntax(platform):
        return syntax.steps(now, wanted, platform)
    if platform.is_flat:
        found = statements(now, wanted, platform)
        return [Step((), tuple(keys), [(0, text)]) for text, keys in found]
    return _Section(now, wanted, (), platform, again).steps()


def typed(plan: Iterable[Step], platform: Platform) -> list[tuple[Line, int]]:
    """The lines to type, each under its sections, and with the position of its step."""
    rows: list[tuple[int, str, int]] = []
    if own_syntax(platform):
        rows = [(*row, at) for at, step in enumerate(plan) for row in step.commands]
        return [(Line(n, depth, text), at) for n, (depth, text, at) in enumerate(rows, 1)]
    entered: Path = ()
    for at, step in enumerate(plan):
        for depth, key in enumerate(step.path):
            if step.path[: depth + 1] != entered[: depth + 1]:
                rows.append((depth, shown(key), at))
        entered = step.path
        rows += [(len(step.path) + depth, text, at) for depth, text in step.commands]
    lines: list[tuple[Line, int]] = []
    meaning = platform.meaning
    for row, (depth, text, at) in enumerate(rows, 1):
        banner = _BANNER.fullmatch(text)
        parts = banner.groups() if banner else text.split("\n", 1)
        lines.append((Line(len(lines) + 1, depth, *parts), at))
        # An empty section would take the next line for its own.
        opens = compiled(meaning.subsections if depth else meaning.sections).match(text)
        if opens and row < len(rows) and rows[row][0] == depth:
            lines.append((Line(len(lines) + 1, depth, platform.changes.up), at))
    return lines


class _Section:
    """Plans the edits of one section."""

    def __init__(
        self, now: Tree, wanted: Tree, path: Path, platform: Platform, again: bool
    ) -> None:
        self._now, self._wanted = grouping.comparable((now, wanted), platform)
        self._path, self._platform, self._again = path, platform, again
        self._meaning = platform.meaning
        self._planned: list[tuple[tuple[int, int], list[Step]]] = []

    def steps(self) -> list[Step]:
        if self._meaning.acl_lines and not self._path:
            self._line_lists()
        now, wanted, platform = self._now, self._wanted, self._platform
        missing = Index(key for key in wanted if key not in now)
        claimed = {
            claim: key for key in missing.keys for claim in rules.claims(shown(key), platform)
        }
        switched = {off for key in missing.keys for off in switched_off_by(key, platform)}
        # What has to go just before a new line can come.
        cleared: dict[str, list[str]] = {}
        rivals: list[str] = []
        leaving = [key for key in now if key not in wanted and key not in switched]
        victims = self._victims(leaving, missing)
        for key in reversed(leaving):
            if any(pattern.match(key) for pattern in victims):
                continue
            taken = [
                claimed[each] for each in rules.claims(shown(key), platform) if each in claimed
            ]
            for other in taken:
                cleared.setdefault(other, []).append(key)
            if taken:
                rivals.append(key)
            else:
                self._remove(key, missing)
        moved, waiting = self._moved(), set(rivals)
        for key, below in wanted.items():
            is_reset = any(pattern.match(key) for pattern in victims)
            if key not in now or key in moved or is_reset:
                first = [each for each in cleared.get(key, ()) if each in waiting]
                waiting.difference_update(first)
                if key in now and not is_reset:  # one at a time, so that a group is never empty
                    first.append(key)
                self._add(key, first)
            elif below is not now[key] and (below or now[key]):
                self._edit(key)
        self._planned.sort(key=lambda each: each[0])
        return list(self._joined(step for _, found in self._planned for step in found))

    def _joined(self, plan: Iterable[Step]) -> Iterator[Step]:
        """Steps that each add or remove one number of the same list become ranges."""

        def list_of(step: Step) -> tuple[Additive, str] | None:
            if step.path != self._path or len(step.commands) != 1:
                return None
            found = grouping.numbered_value(step.keys[0], self._platform)
            start, _, number = step.commands[0][1].rpartition(" ")
            return (found[0], start) if found and number == str(found[2]) else None

        for listed, run in itertools.groupby(plan, list_of):
            if listed is None:
                yield from run
                continue
            keys = {int(step.keys[0].rpartition(" ")[2]): step.keys[0] for step in run}
            for values, numbers in grouping.in_ranges(keys, listed[0]):
                covered = tuple(keys[number] for number in numbers)
                yield Step(self._path, covered, [(0, f"{listed[1]} {values}")])

    def _victims(self, leaving: list[str], missing: Index) -> list[re.Pattern[str]]:
        """Patterns for the lines that go as a side effect of the other commands."""
        if not (self._path and self._meaning.resets):
            return []
        found = (
            rules.reset_by(text, self._platform)
            for text in (*map(self._negated, leaving), *missing.keys)
        )
        return [pattern for pattern in found if pattern is not None]

    def _plan(self, phase: int, key: str, found: list[Step]) -> None:
        rank = None if self._path else names.rank(key, self._platform)
        if rank is None or phase in (_ENABLE, _FOUND):
            self._planned.append(((phase, 0), found))
        elif phase == _EDIT:
            self._planned.append(((_DEFINE, rank), found))
        else:
            self._planned.append(((_UNDEFINE, -rank), found))

    def _negated(self, key: str) -> str:
        return rules.negated(self._path, key, self._platform, briefly=self._again)

    def _remove(self, key: str, missing: Index) -> None:
        path, platform, below = self._path, self._platform, self._now[key]
        if not (self._again or below) and rules.replaced(path, key, missing, platform):
            return
        if not path and compiled(self._meaning.emptied_sections).match(key):
            self._plan(_REMOVE, key, _Section(below, {}, (key,), platform, self._again).steps())
            return
        command, phase = self._negated(key), _REMOVE
        if command in missing.keys:
            return
        route_start = compiled(self._meaning.route_start).match
        if route := route_start(key):
            # With another distance or name it is the same route, and `no` would remove it.
            same = map(route_start, missing.under(route[0]).keys)
            if not self._again and any(each and each[0] == route[0] for each in same):
                return
            phase = _RETIRE  # the session may depend on either route
        elif grouping.values(key, platform):
            phase = _RETIRE  # a match with no value left would match everything
        elif compiled(self._meaning.foundations).match(key):
            # One that a new line of its kind succeeds goes just before that comes.
            succeeded = missing.under(" ".join(key.split()[:2])).keys
            phase = _RESET if succeeded and path else _UNFOUND
        elif path and rules.reset_by(command, platform):
            phase = _RESET
        found = [Step(path, (key,), [(0, command)])]
        may_stay = self._again or compiled(self._meaning.fixed_sections).match(key)
        if may_stay and below and not key.startswith(GROUP):
            found[:0] = _Section(below, {}, (*path, key), platform, self._again).steps()
        self._plan(phase, key, found)

    def _add(self, key: str, first: list[str]) -> None:
        rows = [(0, rules.negated(self._path, each, self._platform)) for each in first]
        rows += _whole(key, self._wanted[key], 0)
        for pattern, form in self._meaning.overwrites.items():
            if compiled(pattern).match(key) and rules.replaced((), key, self._now, self._platform):
                rows = [(0, compiled(pattern).sub(form, key))]
        phase = _EDIT
        if self._path and rules.reset_by(key, self._platform):
            phase = _RESET
        elif compiled(self._meaning.foundations).match(key):
            phase = _FOUND if self._path else _ENABLE
        self._plan(phase, key, [Step(self._path, (key, *first), rows)])

    def _edit(self, key: str) -> None:
        now, wanted, path, platform = self._now[key], self._wanted[key], self._path, self._platform
        if not differs(key, now, wanted, platform):
            return
        if not is_access_list(key, platform):
            self._plan(
                _EDIT, key, _Section(now, wanted, (*path, key), platform, self._again).steps()
            )
            return
        rows = in_place(key, now, wanted, platform)
        if not rows:
            rows = [(0, self._meaning.negation + shown(key)), *_whole(key, wanted, 0)]
        self._plan(_EDIT, key, [Step(path, (key,), rows)])

    def _moved(self) -> set[str]:
        """What has to be added again, as a new line goes last. The default class stays last."""
        in_order = self._path and keeps_order(self._path[-1], self._platform)
        orders = [list(self._wanted)] if in_order else lists(self._wanted, self._platform).values()
        places = {key: at for at, key in enumerate(self._now)}
        moved: set[str] = set()
        for order in orders:
            keys = [key for key in order if key != "class class-default"]
            for at, (earlier, key) in enumerate(itertools.pairwise([None, *keys])):
                if key not in places or (earlier is not None and places[key] < places[earlier]):
                    moved.update(keys[at:])
                    break
        return moved

    def _line_lists(self) -> None:
        have, need = (
            {
                n: keys
                for n, keys in lists(tree, self._platform).items()
                if n.startswith("access-list ")
            }
            for tree in (self._now, self._wanted)
        )
        for name in have | need:
            old, new = have.get(name, []), need.get(name, [])
            if old != new:
                step = Step((), (*old, *new), by_line(name, old, new, self._platform))
                self._plan(_EDIT if new else _REMOVE, name, [step])
        listed = {key for side in (have, need) for keys in side.values() for key in keys}
        self._now, self._wanted = (
            {key: below for key, below in tree.items() if key not in listed}
            for tree in (self._now, self._wanted)
        )


def _whole(key: str, below: Tree, depth: int) -> Iterator[tuple[int, str]]:
    if not key.startswith(GROUP):
        yield depth, shown(key)
    for child, further in below.items():
        yield from _whole(child, further, depth + (not key.startswith(GROUP)))
