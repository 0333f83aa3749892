"""Tells what typed lines may have changed from what somebody else changed meanwhile."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sproxy.configtree import rules
from sproxy.configtree import tree as trees
from sproxy.configtree.abbreviations import sections, spelt
from sproxy.configtree.predict import Prediction
from sproxy.configtree.text import Line
from sproxy.configtree.tree import Tree
from sproxy.platforms.dialects import Dialect

#: Lines that also change others, and the topic of those. "" is any topic.
_SIDE_EFFECTS = (
    (re.compile(r"(?i)channel-g|interface po"), "interface"),
    (re.compile(r"switchport access "), "vlan"),
    (re.compile(r"(?:no )?username |snmp-server host "), "snmp-server"),
    (re.compile(r"(?:no )?snmp-server user "), "username"),
    (
        re.compile(
            r"(?:no|default|undo) (?:int|router |vrf [cdi]|ip vrf|vlan |ip routing|ipv6 unicast"
            r"|access-list |tacacs|radius|policy-map|class-map)"
            r"|(?:no )?(?:feature|aaa new|service password)"
        ),
        "",
    ),
)
_TOPIC = re.compile(r"(?:(?:no|default|undo|set|delete|ip|ipv6) )*(\S*)")


class Reach:
    """The outermost lines and sections that some typed texts can have touched."""

    def __init__(self, before: Tree, typed: Sequence[Sequence[Line]], dialect: Dialect) -> None:
        prediction = Prediction(before, dialect)
        for lines in typed:
            prediction.type(lines)
        self._before, self._dialect = before, dialect
        #: The diff that the lines were expected to make.
        self.expected = trees.diff(before, prediction.tree)
        texts = {spelt(trees.key_of(line), before, dialect) for lines in typed for line in lines}
        # A line that a range rejects may have reached some of its members.
        texts.update([each for text in texts for each in sections(text, before, dialect)])
        self._named = {*texts, *trees.changed(before, prediction.tree)}
        self._named.update(trees.changed(prediction.tree, before))
        self._named.update(filter(None, [rules.setting(key, dialect) for key in self._named]))
        self._typed = {topic(text) for text in texts}
        self._topics = {each for cause, each in _SIDE_EFFECTS if any(map(cause.match, texts))}

    def note(self, observed: str) -> None:
        """Where the device did not do as expected, it may have done anything on that topic."""
        missed = set(self.expected.splitlines()) - set(observed.splitlines())
        self._topics.update(filter(None, (topic(row[1:]) for row in missed if row[0] in "+-")))

    def undone(self, now: Tree) -> Tree:
        """The config as it was, within reach; and as it is now, beyond it."""
        keys = {*trees.changed(now, self._before), *trees.changed(self._before, now)}
        theirs = {key for key in keys if not self._holds(key)}
        # A typed line may have taken the place of one on its topic, in a way that no rule knows.
        theirs -= {
            key
            for key in theirs
            if key not in now
            and topic(key) in self._typed
            and rules.replaced((), key, now, self._dialect) not in theirs
        }
        # A list goes back whole or not at all, as its order is one thing.
        earlier, current = trees.lists(self._before), trees.lists(now)
        for name in earlier | current:
            if not theirs.issuperset(listed := [*earlier.get(name, ()), *current.get(name, ())]):
                theirs.difference_update(listed)
        ours = {key: below for key, below in self._before.items() if key not in theirs}
        return ours | {key: below for key, below in now.items() if key in theirs}

    def _holds(self, key: str) -> bool:
        named = not self._named.isdisjoint((key, rules.setting(key, self._dialect)))
        return named or topic(key).startswith(tuple(self._topics))


def topic(text: str) -> str:
    """A line's first word of substance."""
    found = _TOPIC.match(trees.shown(text).strip().lower())
    return found[1] if found else ""
