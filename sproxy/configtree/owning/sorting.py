"""Sorts the lines of a text into those that are owned, and those that are typed as they are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sproxy.configtree import grouping
from sproxy.configtree.abbreviations import sections, spelt
from sproxy.configtree.draft import Index, Path, section_at
from sproxy.configtree.effects import Effect, Typed
from sproxy.configtree.owning.patterns import Pattern
from sproxy.configtree.parser import Line
from sproxy.configtree.predict import Prediction
from sproxy.configtree.text import EXIT
from sproxy.configtree.tree import Tree, is_access_list, key_of
from sproxy.platforms.definition import Platform

#: The number of a line that only marks the end of a section, and is never typed.
_MARK = 0


def with_sections_marked(lines: Sequence[Line], config: Tree, platform: Platform) -> list[Line]:
    """Make plain where each line belongs, which sometimes only the whole config can tell."""
    if platform.is_flat:
        return list(lines)
    marked: list[Line] = []
    for at, row in enumerate(Prediction(config, platform).type(lines)):
        if at - 1 in row.leaves and not EXIT.fullmatch(row.line.text):
            marked.append(Line(_MARK, marked[-1].indent, platform.changes.up))
        marked.append(replace(row.line, indent=len(row.path)))
    return marked


class SortedText:
    def __init__(
        self,
        typed: list[Typed],
        config: Tree,
        said: Tree,
        patterns: Sequence[Pattern],
        platform: Platform,
    ) -> None:
        self._typed, self._config, self._patterns = typed, config, patterns
        self._platform, self._negation = platform, platform.meaning.negation
        #: The owned part, as the text has it.
        self.said = said
        self._index = Index(said)

    def keep_neighbours(self, removed: Mapping[int, list[tuple[Path, str, Tree]]]) -> None:
        """Lines that the config has side by side do not displace each other, whatever the rules."""
        meant: dict[Path, int] = {}
        for at, row in enumerate(self._typed):
            if row.key.startswith(self._negation) or not self._is_in_config(row):
                meant.update({(*path, key): at for path, key, _ in removed.get(at, ())})
        for at, row in enumerate(self._typed):
            path = (*row.path, row.key)
            is_gone = any(meant.get(path[:depth], -1) > at for depth in range(1, len(path) + 1))
            is_plain = not (row.access_list or row.key.startswith(self._negation))
            if is_plain and not is_gone and self._is_in_config(row) and self._covers(path):
                self._say(path)

    def _is_in_config(self, row: Typed) -> bool:
        return row.key in section_at(self._config, row.path)

    def _say(self, path: Path) -> None:
        section = self.said
        for key in path:
            section = section.setdefault(key, {})

    def outside(self) -> tuple[list[Typed], list[Line]]:
        """The lines to type before the owned part is edited, and those to type after."""
        typed, kept, last = self._typed, set[int](), []
        openers = {at for row in typed for at in row.openers}
        for at, row in enumerate(typed):
            if self._platform.is_flat and row.key.startswith("insert "):
                last.append(replace(row.line, indent=0))
            elif row.line.number == _MARK:
                continue
            elif EXIT.fullmatch(row.line.text):
                if not kept.isdisjoint(row.leaves) or (not row.leaves and at - 1 in kept):
                    kept.add(at)
            elif not self._is_owned(row) and (at not in openers or self._cuts_a_span(row)):
                kept.update((at, *row.openers))
        rows = []
        filled = {opener for at in kept for opener in (*typed[at].openers, *typed[at].leaves)}
        for at in sorted(kept):
            row = typed[at]
            rows.append(row._replace(line=replace(row.line, indent=len(row.path))))
            if at in openers and at not in filled:  # or it would take the next line for its own
                up = Line(row.line.number, len(row.path), self._platform.changes.up)
                rows.append(row._replace(line=up, key=up.text))
        return rows, last

    def _cuts_a_span(self, row: Typed) -> bool:
        return bool(grouping.span(row.key, self._platform))

    def _covers(self, path: Path) -> bool:
        return any(each.covers(path) for each in self._patterns)

    def _is_owned(self, row: Typed) -> bool:
        if self._platform.is_flat:
            return self._covers((f"set {row.key.partition(' ')[2]}",))
        if row.access_list and not row.key.startswith(self._negation):
            return self._covers((row.access_list,))
        paths = [(root, *(*row.path, row.key)[1:]) for root in self._roots(row)]
        if all(map(self._covers, paths)):
            if row.effect is Effect.ABSENT:
                self._keep_negation(paths)
            # A line that only takes back a negation leaves no line in the config.
            is_shown = row.key in section_at(self.said, row.path)
            return (
                is_shown or row.effect is not Effect.REMOVED or row.key.startswith(self._negation)
            )
        for verb in (self._negation, "default "):
            if row.key.startswith(verb):
                return self._clears(row, verb)
        return False

    def _roots(self, row: Typed) -> list[str]:
        """The outermost lines that a row is for. A range stands for several."""
        head = self._typed[row.openers[0]] if row.openers else row
        text = spelt(key_of(head.line), self._config, self._platform)
        if grouping.span(text, self._platform):
            spans = grouping.spans(self._config, self._platform)
            return grouping.parts(text, spans, self._platform)
        found = sections(text, self._config, self._platform)
        return found if len(found) > 1 else [head.key]

    def _keep_negation(self, paths: list[Path]) -> None:
        """One that removes nothing counts if the config shows it, or if its section is new.

        A new interface may be shut down, although no config has shown that.
        """
        for *above, key in paths:
            is_new = above and above[0] not in self._config and above[0] in self.said
            is_shown = key in section_at(self._config, tuple(above))
            if is_shown or (is_new and not is_access_list(above[-1], self._platform)):
                self._say((*above, key))

    def _clears(self, row: Typed, verb: str) -> bool:
        """Whether a line only clears what is owned, as before a list that is typed anew."""
        target = spelt(row.key.removeprefix(verb), self._config, self._platform, negated=True)
        path = (*row.path, target)
        if self._covers(path):
            is_retyped = not row.path and bool(self._index.under(target).keys)
            return is_retyped or (verb != self._negation and not row.path)
        if verb != self._negation and any(each.leads_along(path) for each in self._patterns):
            raise row.line.refused("would reset owned lines unseen; own that whole section instead")
        return False
