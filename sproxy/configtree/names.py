"""Things that one line defines and others use by name, such as access lists and route maps."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from sproxy.configtree.diff import Operation
from sproxy.configtree.draft import Path
from sproxy.configtree.tree import Tree, shown
from sproxy.platforms.definition import Platform, compiled

#: A kind's position in `Meaning.named`, and a name.
Name = tuple[int, str]

_WORD = re.compile(r"""[^\s,()'"]+""")
_FREE_TEXT = re.compile(r"(?:^| )(?:description|remark) |banner ")


def defined(key: str, platform: Platform) -> Name | None:
    """What an outermost line defines."""
    text = shown(key)
    for kind, named in enumerate(platform.meaning.named):
        if found := compiled(named.defined_by).match(text):
            return kind, found[found.lastindex or 0]
    return None


def all_defined(keys: Iterable[str], platform: Platform) -> set[Name]:
    return {name for key in keys if (name := defined(key, platform))}


def rank(key: str, platform: Platform) -> int | None:
    """Where a definition stands among those that come before other lines."""
    name = defined(key, platform)
    return name[0] if name and platform.meaning.named[name[0]].comes_first else None


def used(line: str, platform: Platform) -> set[Name]:
    """What a line may use. Any word after a telling keyword counts."""
    text = _FREE_TEXT.split(shown(line))[0]
    return {
        (kind, word)
        for kind, named in enumerate(platform.meaning.named)
        if (found := compiled(named.used_by).search(text))
        for word in _WORD.findall(text, found.end())
    }


def users(tree: Tree, names: set[Name], platform: Platform) -> Iterator[Operation]:
    """The lines of a config that use any of these names."""
    words = {word for _, word in names}

    def within(section: Tree, path: Path) -> Iterator[Operation]:
        for key, below in section.items():
            mentions = not words.isdisjoint(_WORD.findall(key))
            if mentions and not names.isdisjoint(used(key, platform)):
                yield Operation(True, path, key)
            if below:
                yield from within(below, (*path, key))

    return within(tree, ()) if names else iter(())
