"""The way back from a change, as far as it can be proven."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sproxy.configtree import grouping, names, remediation
from sproxy.configtree.access_lists import is_remark, numbered
from sproxy.configtree.diff import NO_DIFF, Diff, between
from sproxy.configtree.draft import Path, section_at
from sproxy.configtree.effects import Effect
from sproxy.configtree.parser import Line
from sproxy.configtree.predict import Prediction
from sproxy.configtree.remediation import Step
from sproxy.configtree.tree import GROUP, Tree, is_access_list, keeps_order, lists, shown
from sproxy.platforms.definition import Meaning, Platform, compiled

#: Each round of the proof drops some steps, which may make others fail.
_ROUNDS = 8


@dataclass(frozen=True)
class Inverse:
    commands: list[Line]
    #: The part of the change that the commands leave in place.
    unproven: Diff


def inverse(before: Tree, after: Tree, platform: Platform, moving: Iterable[Path] = ()) -> Inverse:
    """The commands that take `after` back to `before`, and remove nothing else on the way.

    The members of the lists in `moving` may be removed and typed again, one at a time.
    """
    change = between(before, after, platform)
    if not change:
        return Inverse([], NO_DIFF)
    if platform.meaning == Meaning():
        return Inverse([], change)
    touched = _touched(before, after, change, platform)
    for place in moving:
        path, name = place[:-1], place[-1]
        section = grouping.singly(section_at(after, path), platform)
        touched.update((path, key) for key in lists(section, platform).get(name, ()))
    plan = remediation.steps(after, before, platform)
    for _ in range(_ROUNDS):
        rows = remediation.typed(plan, platform)
        lines = [line for line, _ in rows]
        played = Prediction(after, platform, goal=before)
        failed = set()
        for at, typed in enumerate(played.type(lines)):
            lost = (each for removal in played.removed.get(at, ()) for each in _lines(*removal))
            is_shown = typed.key in section_at(before, typed.path)
            if (
                not touched.issuperset(lost)
                or (typed.effect is Effect.UNKNOWN and not is_shown)
                or compiled(platform.meaning.never_typed).match(typed.line.text)
            ):
                failed.add(rows[at][1])
        left = between(before, played.tree, platform)
        failed = failed or set(_fallen_short(plan, left, before, played.tree, platform))
        if not failed:
            stray = left.without(change)
            if not stray or _only_lists(stray, platform):
                return Inverse(lines, left)
            if not (failed := set(_disordering(plan, stray, platform))):
                break
        plan = [step for at, step in enumerate(plan) if at not in failed]
    return Inverse([], change)


def _touched(before: Tree, after: Tree, change: Diff, platform: Platform) -> set[tuple[Path, str]]:
    """The lines that an undo may remove."""
    touched = {(path, shown(line)) for added, path, line in change.operations if added}
    moved = {(path, line) for added, path, line in change.operations if not added} & touched
    if not moved:
        return touched
    # Where lines have changed places, either of two may be the one that was moved.
    back = between(after, before, platform).operations
    touched.update((path, shown(line)) for added, path, line in back if not added)
    # A list that has no numbers is put in order by sending its members to the end, one at a time.
    # That is allowed only if the change itself gave it another order.
    for path in {path for path, _ in moved}:
        section = section_at(after, path)
        if path and is_access_list(path[-1], platform):
            continue
        is_list = path and keeps_order(path[-1], platform)
        for keys in [list(section)] if is_list else lists(section, platform).values():
            if any((path, key) in moved for key in keys):
                touched.update(line for key in keys for line in _lines(path, key, section[key]))
    return touched


def _lines(path: Path, key: str, below: Tree) -> Iterator[tuple[Path, str]]:
    if not key.startswith(GROUP):
        yield path, shown(key)
    for child, further in below.items():
        yield from _lines((*path, key), child, further)


def _disordering(plan: list[Step], stray: Diff, platform: Platform) -> Iterator[int]:
    """The steps of each list that would end in a wrong order. The others are still worth taking."""
    name_of = compiled(platform.meaning.ordered_lines).match

    def place(path: Path, line: str) -> tuple[Path, str]:
        if path and keeps_order(path[-1], platform):
            return path, ""
        name = name_of(line)
        return path, name[0] if name else line

    wrong = {place(each.path, each.line) for each in stray.operations}
    for at, step in enumerate(plan):
        if any(place(step.path, key) in wrong for key in step.keys):
            yield at


def _only_lists(diff: Diff, platform: Platform) -> bool:
    return all(each.path and is_access_list(each.path[-1], platform) for each in diff.operations)


def _fallen_short(
    plan: list[Step], left: Diff, before: Tree, reached: Tree, platform: Platform
) -> Iterator[int]:
    """The steps that miss their goal, or that remove what a line which is left still uses."""
    wrong: set[Path] = set()
    needed: set[names.Name] = set()
    rules_differ: dict[Path, bool] = {}
    for added, path, line in left.operations:
        if path and is_access_list(path[-1], platform):
            # The rules are worth putting back, even if their numbers or remarks cannot be.
            if path not in rules_differ:
                old, new = (_rules(section_at(tree, path)) for tree in (before, reached))
                rules_differ[path] = old != new
            if not rules_differ[path]:
                continue
        wrong.update((*path, line)[:depth] for depth in range(1, len(path) + 2))
        if added:
            needed |= names.used(line, platform)
    for at, step in enumerate(plan if left else ()):
        removed = () if step.path else (key for key in step.keys if key not in before)
        if any((*step.path, key) in wrong for key in step.keys) or (
            needed and not needed.isdisjoint(names.all_defined(removed, platform))
        ):
            yield at


def _rules(acl: Tree) -> list[str]:
    texts = (numbered(shown(key))[1] for key in acl)
    return [text for text in texts if not is_remark(text)]
