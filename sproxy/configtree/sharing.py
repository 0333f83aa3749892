"""Keeps several readings of one large config in little more memory than one."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, NoReturn

from sproxy.configtree.tree import Tree, parse

if TYPE_CHECKING:
    from sproxy.platforms.definition import Platform


class _Nothing(dict[str, "Tree"]):
    """What stands beneath nearly every line. All of them share one, so it must stay empty."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("a config that was read cannot be altered")

    __setitem__ = setdefault = update = _refuse


_NOTHING = _Nothing()
#: Threads gain no time by parsing at once, and each would hold a whole unshared tree.
_parsing = threading.Lock()


def parse_shared(text: str, platform: Platform, earlier: Tree) -> Tree:
    """A tree that nobody may alter, as it has the very sections of `earlier` that are the same."""
    with _parsing:
        return _shared(parse(text, platform), earlier)


def _shared(section: Tree, earlier: Tree) -> Tree:
    for key, below in section.items():
        section[key] = _shared(below, earlier.get(key, _NOTHING)) if below else _NOTHING
    if not earlier:
        return section
    if list(section) == list(earlier) and all(earlier[key] is section[key] for key in section):
        return earlier
    known = {key: key for key in earlier}
    return {known.get(key, key): below for key, below in section.items()}
