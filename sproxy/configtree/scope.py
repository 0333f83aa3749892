"""Tells what typed lines may have changed from what somebody else changed meanwhile."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sproxy.configtree import diff, rules
from sproxy.configtree import tree as trees
from sproxy.configtree.abbreviations import sections, spelt
from sproxy.configtree.parser import Line
from sproxy.configtree.predict import Prediction
from sproxy.configtree.tree import Tree
from sproxy.platforms.definition import Platform, compiled

_TOPIC = re.compile(r"(?:(?:no|default|undo|set|delete|ip|ipv6) )*(\S*)")


class Scope:
    """The outermost lines and sections that some typed texts can have touched."""

    def __init__(self, before: Tree, typed: Sequence[Sequence[Line]], platform: Platform) -> None:
        prediction = Prediction(before, platform)
        for lines in typed:
            prediction.type(lines)
        self._before, self._platform = before, platform
        #: The diff that the lines were expected to make.
        self.expected = diff.between(before, prediction.tree, platform)
        texts = {spelt(trees.key_of(line), before, platform) for lines in typed for line in lines}
        # A line that a range rejects may have reached some of its members.
        texts.update([each for text in texts for each in sections(text, before, platform)])
        self._named = {*texts, *diff.changed(before, prediction.tree, platform)}
        self._named.update(diff.changed(prediction.tree, before, platform))
        self._named.update(filter(None, [rules.setting(key, platform) for key in self._named]))
        self._typed = {topic(text) for text in texts}
        self._topics = {
            affected
            for cause, affected in platform.meaning.side_effects.items()
            if any(map(compiled(cause).match, texts))
        }

    def note(self, observed: diff.Diff) -> None:
        """Where the device did not do as expected, it may have done anything on that topic."""
        missed = self.expected.without(observed).operations
        self._topics.update(filter(None, (topic(each.line) for each in missed)))

    def undone(self, now: Tree) -> Tree:
        """The config as it was, within the scope; and as it is now, beyond it."""
        before, platform = self._before, self._platform
        keys = {*diff.changed(now, before, platform), *diff.changed(before, now, platform)}
        theirs = {key for key in keys if not self._holds(key)}
        # A typed line may have taken the place of one on its topic, in a way that no rule knows.
        theirs -= {
            key
            for key in theirs
            if key not in now
            and topic(key) in self._typed
            and rules.replaced((), key, now, self._platform) not in theirs
        }
        # A list goes back whole or not at all, as its order is one thing.
        earlier, current = trees.lists(before, platform), trees.lists(now, platform)
        for name in earlier | current:
            if not theirs.issuperset(listed := [*earlier.get(name, ()), *current.get(name, ())]):
                theirs.difference_update(listed)
        ours = {key: below for key, below in self._before.items() if key not in theirs}
        return ours | {key: below for key, below in now.items() if key in theirs}

    def _holds(self, key: str) -> bool:
        named = not self._named.isdisjoint((key, rules.setting(key, self._platform)))
        return named or topic(key).startswith(tuple(self._topics))


def topic(text: str) -> str:
    """A line's first word of substance."""
    found = _TOPIC.match(trees.shown(text).strip().lower())
    return found[1] if found else ""
