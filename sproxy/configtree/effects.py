"""What the predictor makes of one typed line."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from sproxy.configtree.draft import Path
from sproxy.configtree.parser import Line


class Effect(IntEnum):
    """In the order of how much else the line may have changed."""

    #: The config has the line already.
    SAME = 0
    #: A negation of something that is surely not there.
    ABSENT = 1
    #: It changes one known thing, and nothing else.
    SET = 2
    #: A new line, which may take the place of a similar one in a way that no rule knows.
    ADDED = 3
    REMOVED = 4
    UNKNOWN = 5


class Typed(NamedTuple):
    line: Line
    effect: Effect
    #: The sections that take the line, and the positions of the lines that opened them.
    path: Path
    openers: tuple[int, ...]
    #: The positions of the lines whose sections this one leaves, other than by its indentation.
    leaves: tuple[int, ...] = ()
    #: The line as the config would show it.
    key: str = ""
    #: The outermost access list that the line opens, edits or removes.
    access_list: str | None = None
