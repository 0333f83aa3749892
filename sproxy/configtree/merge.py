"""Takes one change out of a config that has changed again since."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sproxy.configtree import grouping, names, rules
from sproxy.configtree.access_lists import is_remark, numbered
from sproxy.configtree.diff import NO_DIFF, Diff, Operation, between, changed, differs, edits
from sproxy.configtree.draft import Index, Path, section_at
from sproxy.configtree.tree import Tree, is_access_list, keeps_order, lists, members, shown
from sproxy.platforms.definition import Platform, compiled


@dataclass(frozen=True)
class Merged:
    tree: Tree
    #: The later work that stands in the way. `tree` is of no use unless this is empty.
    overlaps: Diff
    #: The lists of servers whose members are to be moved, each after the sections that hold it.
    moving: frozenset[Path] = frozenset()
    #: The servers that come back at the end of their list, and not in their place.
    displaced: Diff = NO_DIFF
    #: Lines that `tree` has again, which later work or a rollback that was cut short has removed.
    missing: Diff = NO_DIFF


def excerpts(before: Tree, after: Tree, platform: Platform) -> tuple[Tree, Tree]:
    """What `without_change` needs of two whole configs.

    That is the outermost sections that differ, and those that already used a name which the
    change defines. Without the latter, such a use would be taken for later work.
    """
    old, new = changed(before, after, platform), changed(after, before, platform)
    fresh = names.all_defined(new, platform) - names.all_defined(before, platform)
    using = {(*each.path, each.line)[0] for each in names.users(before, fresh, platform)}
    keys = using | old.keys() | new.keys()
    return (
        {key: below for key, below in before.items() if key in keys},
        {key: below for key, below in after.items() if key in keys},
    )


def without_change(
    now: Tree, before: Tree, after: Tree, platform: Platform, moving: Iterable[Path] = ()
) -> Merged:
    """`before` and `after` need hold only the outermost sections that the change altered.

    `moving` has the lists that a rollback has begun to put in order, and that may lack a member.
    """
    revert = _Revert(platform, moving)
    tree = revert.section(now, before, after, ())
    gone = names.all_defined(now.keys() - tree.keys(), platform)
    if gone:
        gone -= names.all_defined(tree, platform)
    for user in names.users(tree, gone, platform):
        if user.line not in section_at(before, user.path):
            revert.overlaps.append(user)
    overlaps = Diff(tuple(dict.fromkeys(revert.overlaps)))
    displaced, missing = Diff(tuple(revert.displaced)), Diff(tuple(revert.missing))
    return Merged(tree, overlaps, frozenset(revert.moving), displaced, missing)


def emptied(now: Tree, before: Tree, after: Tree) -> list[str]:
    """The `set` lines that are all that is left of a container which the change made.

    A device may keep a container when the last line in it is deleted.
    """
    others = [key for key in now if key not in before and key not in after]
    if not others:
        return []
    old, new = Index(before), Index(after)
    return [key for key in others if new.under(key).keys and not old.under(key).keys]


class _Revert:
    def __init__(self, platform: Platform, moving: Iterable[Path]) -> None:
        self._platform = platform
        self._is_movable = compiled(platform.meaning.movable_lists).match
        self._is_for_logins = compiled(platform.meaning.login_lists).match
        self.overlaps: list[Operation] = []
        self.moving = set(moving)
        self.displaced: list[Operation] = []
        self.missing: list[Operation] = []

    def section(self, now: Tree, before: Tree, after: Tree, path: Path) -> Tree:
        platform = self._platform
        is_as_left = path and not differs(path[-1], after, now, platform)
        if is_as_left and not any(map(self._lists_servers, (path[-1], *lists(before, platform)))):
            return before
        now, before, after = grouping.comparable((now, before, after), platform)
        tree = dict(now)
        for key, below in after.items():
            if key not in before and key in now:
                del tree[key]
                self._later(below, now[key], (*path, key))
        if platform.is_flat:
            for key in emptied(now, before, after):
                del tree[key]
            now = {key: below for key, below in now.items() if key in tree or key in after}
        # The lines that are neither from before the change nor from it.
        later = Index(key for key in now if key not in before and key not in after)
        rivals = self._rivals(later, path) if before.keys() != after.keys() else {}
        for key, below in before.items():
            if key not in after:
                self._conflicts(key, later, rivals, path)
                if key in now:  # an earlier rollback may have got part of the way
                    self._later(below, now[key], (*path, key))
                tree[key] = below
            elif differs(key, below, after[key], platform):
                if key in now:
                    tree[key] = self.section(now[key], below, after[key], (*path, key))
                else:
                    self.overlaps.append(Operation(False, path, key))
        for key in self._retyped(before, after, path):
            if key not in now and not rules.replaced(path, key, later, platform):
                tree[key] = before[key]
                self.missing.append(Operation(False, path, key))
        for key in after:
            if key not in before:
                self._dependants(key, before, later, path)
        if path and keeps_order(path[-1], platform):
            order = self._list_order(path[-1], list(now), list(before), list(after), tree, path)
            return {key: tree[key] for key in order}
        return self._with_lists_in_order(tree, now, before, after, path)

    def _retyped(self, before: Tree, after: Tree, path: Path) -> set[str]:
        """The lines of both that a rollback removes and types again. One cut off may lack them."""
        platform = self._platform
        if platform.is_flat:  # its lines take effect together
            return set()
        if path and keeps_order(path[-1], platform):
            orders = [(list(before), list(after))]
        else:
            new = lists(after, platform)
            orders = [(keys, new.get(name, [])) for name, keys in lists(before, platform).items()]
        found = {key for was, became in orders for sign, key in edits(became, was) if sign != " "}
        for name, keys in lists(before, platform).items() if self.moving else ():
            if (*path, name) in self.moving:
                found.update(keys)
        if path and not is_access_list(path[-1], platform):
            undoing = [rules.negated(path, key, platform) for key in after if key not in before]
            for command in (*undoing, *(key for key in before if key not in after)):
                if victims := rules.reset_by(command, platform):
                    found.update(filter(victims.match, before))
        return found & before.keys() & after.keys()

    def _later(self, known: Tree, found: Tree, path: Path) -> None:
        """Note what a section has gained. What it has lost is as good as taken back."""
        for added, inner, line in between(
            {path[-1]: known}, {path[-1]: found}, self._platform
        ).operations:
            if added:
                self.overlaps.append(Operation(True, (*path[:-1], *inner), line))

    def _rivals(self, later: Index, path: Path) -> dict[object, str]:
        return {claim: key for key in later.keys for claim in self._claims(key, path)}

    def _claims(self, key: str, path: Path) -> Iterator[object]:
        """What no two lines of a section can share."""
        negation = self._platform.meaning.negation
        if path and is_access_list(path[-1], self._platform):
            number, text = numbered(shown(key))
            if not is_remark(text):
                yield text
            shares = self._platform.meaning.remarks_share_numbers and is_remark(text)
            if number is not None and not shares:
                yield number
        else:
            yield key.removeprefix(negation)
            yield from rules.claims(shown(key), self._platform)

    def _conflicts(self, key: str, later: Index, rivals: dict[object, str], path: Path) -> None:
        """Note the later lines that a line which comes back would displace."""
        found = [rivals.get(claim) for claim in self._claims(key, path)]
        if not (path and is_access_list(path[-1], self._platform)):
            found.append(rules.replaced(path, key, later, self._platform))
        self.overlaps += [Operation(True, path, line) for line in found if line is not None]

    def _dependants(self, key: str, before: Tree, later: Index, path: Path) -> None:
        """Note the later lines that have taken over a line which goes, or would go with it."""
        platform = self._platform
        if path and is_access_list(path[-1], platform):
            return
        found = list(filter(None, [rules.replaced(path, key, later, platform)]))
        defining = compiled(platform.meaning.defining_lines).match(key)
        if defining and later.under(defining[1]).keys and not Index(before).under(defining[1]).keys:
            found += later.under(defining[1]).keys
        self.overlaps += [Operation(True, path, line) for line in found]

    def _with_lists_in_order(
        self, tree: Tree, now: Tree, before: Tree, after: Tree, path: Path
    ) -> Tree:
        platform = self._platform
        old, new = lists(before, platform), lists(after, platform)
        edited = [name for name in old | new if old.get(name) != new.get(name)]
        current, merged = (lists(each, platform) if edited else {} for each in (now, tree))
        for name in edited:
            sides = (list(members(x.get(name, []), name, platform)) for x in (current, old, new))
            lines = members(merged.get(name, []), name, platform)
            found, was, became = sides
            kept = dict.fromkeys(lines, tree)
            for member in self._list_order(name, found, was, became, kept, path):
                for key in lines[member]:
                    tree[key] = tree.pop(key)
        return tree

    def _lists_servers(self, name: str) -> bool:
        return bool(self._is_movable(name) or self._is_for_logins(name))

    def _list_order(
        self, name: str, now: list[str], before: list[str], after: list[str], kept: Tree, path: Path
    ) -> list[str]:
        """A server that is typed goes last. It gets its place only if those after it are retyped.

        That is not done to servers that logins need, or to a list that has changed since: if the
        rollback were cut short, no record would have the member that is missing.
        """
        order = self._order(now, before, after, kept, path)
        if (*path, name) in self.moving:
            return list(dict.fromkeys([*(key for key in before if key in kept), *order]))
        if not self._lists_servers(name):
            return order
        as_typed = list(dict.fromkeys([*(key for key in now if key in kept), *order]))
        was_reordered = [k for k in before if k in after] != [k for k in after if k in before]
        if was_reordered or as_typed == order:
            return order
        if self._is_movable(name) and now == after:
            self.moving.add((*path, name))
            return order
        self.displaced += [Operation(True, path, key) for key in before if key not in after]
        return as_typed

    def _order(
        self, now: list[str], before: list[str], after: list[str], kept: Tree, path: Path
    ) -> list[str]:
        """The keys of `kept` in order: as they are now, with those that return in their places."""
        if path and is_access_list(path[-1], self._platform):
            numbers = {key: numbered(key) for key in kept}
            if any(number is not None for number, _ in numbers.values()):
                return self._by_number(numbers, now, before, after, path)
        stayed = {key for sign, key in edits(after, before) if sign == " "}
        returning = {key for key in before if key not in stayed and key in kept}
        standing = [key for key in now if key in kept and key not in returning]
        # Each run of returning lines goes after the line that it used to follow.
        runs: dict[str | None, list[str]] = {}
        previous, present = None, set(standing)
        for key in before:
            if key in returning:
                runs.setdefault(previous, []).append(key)
            elif key in present:
                previous = key
        order = runs.get(None, []) + [
            each for key in standing for each in (key, *runs.get(key, ()))
        ]
        return list(dict.fromkeys([*order, *kept]))

    def _by_number(
        self,
        numbers: dict[str, tuple[int | None, str]],
        now: list[str],
        before: list[str],
        after: list[str],
        path: Path,
    ) -> list[str]:
        # If the list was renumbered since, an old number no longer says where an entry belongs.
        known = {*before, *after}
        texts = {numbered(key)[1] for key in known - set(now)}
        for key in now:
            text = numbered(key)[1]
            if key not in known and text in texts and not is_remark(text):
                self.overlaps.append(Operation(True, path, key))

        def place(key: str) -> tuple[float, bool]:
            number, text = numbers[key]
            last = float("inf") if is_remark(text) else -1
            return last if number is None else number, not is_remark(text)

        return sorted(numbers, key=place)
