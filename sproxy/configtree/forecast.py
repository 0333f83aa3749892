"""What typing some texts would do to a config, and the commands that do it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sproxy.configtree import tree as trees
from sproxy.configtree.diff import Diff, between
from sproxy.configtree.parser import Line
from sproxy.configtree.predict import Prediction
from sproxy.configtree.tree import Tree
from sproxy.platforms.definition import Platform


@dataclass(frozen=True)
class Forecast:
    #: It may share sections with the config that it came from, so neither is to be edited.
    after: Tree
    diff: Diff
    #: What each piece changes.
    shares: tuple[Diff, ...]
    #: What to type for each piece.
    commands: tuple[tuple[Line, ...], ...]


def forecast(before: Tree, pieces: Sequence[Sequence[Line]], platform: Platform) -> Forecast:
    prediction, earlier, shares = Prediction(before, platform), before, []
    for lines in pieces:
        prediction.type(lines)
        shares.append(between(earlier, prediction.tree, platform))
        earlier = trees.copy(prediction.tree)
    diff = between(before, earlier, platform)
    return Forecast(earlier, diff, tuple(shares), tuple(map(tuple, pieces)))
