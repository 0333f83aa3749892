"""After a change that was cut short: tells its traces from what others have done since."""

from __future__ import annotations

from collections import defaultdict

from sproxy.changes.journal.entry import Record
from sproxy.configtree import diff, rules
from sproxy.configtree.diff import Operation
from sproxy.configtree.merge import emptied
from sproxy.configtree.scope import topic
from sproxy.configtree.tree import Tree, is_access_list, shown
from sproxy.platforms.definition import Platform
from sproxy.platforms.sanitize import sanitized


class Attribution:
    """The device may have taken any part of the change, and may spell its lines otherwise."""

    def __init__(self, record: Record, platform: Platform) -> None:
        self._platform, self._record = platform, record
        self._expected = set(diff.between(record.before, record.after, platform).operations)
        self._sent, self._removed = set(record.sent), set(record.removed)
        negation = platform.meaning.negation
        self._negated: dict[str, list[list[str]]] = defaultdict(list)
        self._added: dict[str, list[list[str]]] = defaultdict(list)
        for line in record.sent:
            self._added[topic(line)].append(line.lower().split())
            if line.startswith(negation):
                self._negated[topic(line)].append(line.removeprefix(negation).lower().split())
        self._settings = {rules.setting(line, platform) for line in record.sent} - {None}

    def as_changed(self, before: Tree, now: Tree, path: tuple[str, ...] = ()) -> Tree:
        """`before`, with only those differences of `now` that the change made."""
        if path and is_access_list(path[-1], self._platform) and self._only_ours(before, now, path):
            return now
        changed: Tree = {}
        for key, below in now.items():
            if key in before and not self._touches(path, key):
                changed[key] = before[key]
            elif key in before:
                changed[key] = self.as_changed(before[key], below, (*path, key))
            elif self._added_it(path, key):
                changed[key] = self.as_changed({}, below, (*path, key))
        kept = {k: v for k, v in before.items() if k not in now and not self._removed_it(path, k)}
        if not kept:
            return changed
        both = changed | kept
        return {key: both[key] for key in before if key in both} | both

    def _touches(self, path: tuple[str, ...], key: str) -> bool:
        """Whether the change entered a section that was already there."""
        if path or key in self._record.before or key in self._record.after:
            return True
        return shown(key) in self._sent

    def _only_ours(self, before: Tree, now: Tree, path: tuple[str, ...]) -> bool:
        """Whether a list has only entries that it had or was to get, under whatever numbers."""
        expected = self._record.after
        for key in path:
            expected = expected.get(key, {})
        known = {_unnumbered(entry) for entry in (*before, *expected)}
        return known.issuperset(map(_unnumbered, now))

    def _added_it(self, path: tuple[str, ...], key: str) -> bool:
        line = shown(key)
        if Operation(True, path, key) in self._expected or line in self._sent:
            return True
        if not path and key in self._record.after:
            return True
        if self._platform.is_flat and emptied({key: {}}, self._record.before, self._record.after):
            return True
        words = line.lower().split()
        respelt = (_fits(typed, words) for typed in self._added[topic(line)])
        return any(respelt) or self._is_hashed(line)

    def _is_hashed(self, line: str) -> bool:
        """Whether a line is a setting that was sent, with a secret in the device's own form."""
        return rules.setting(line, self._platform) in self._settings and sanitized(line) != line

    def _removed_it(self, path: tuple[str, ...], key: str) -> bool:
        line = shown(key)
        if Operation(False, path, key) in self._expected or line in self._removed:
            return True
        if line in self._sent or rules.setting(line, self._platform) in self._settings:
            return True
        if not path and key in self._record.before and key not in self._record.after:
            return True
        words = line.lower().split()
        return any(words[: len(typed)] == typed for typed in self._negated[topic(line)])


def _fits(typed: list[str], stored: list[str]) -> bool:
    """Whether a stored line has each typed word, in order. Keywords may have been abbreviated."""
    rest = iter(stored)
    return len(stored) - len(typed) <= 2 and all(
        any(word == each or (word.isalpha() and each.startswith(word)) for each in rest)
        for word in typed
    )


def _unnumbered(entry: str) -> str:
    number, _, rest = shown(entry).partition(" ")
    return rest if number.isdecimal() else shown(entry)
