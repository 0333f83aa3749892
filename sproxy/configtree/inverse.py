"""The way back from a change, as far as it can be proven."""

from __future__ import annotations

from dataclasses import dataclass

from sproxy.configtree import remediation
from sproxy.configtree.diff import Diff, between
from sproxy.configtree.parser import Line
from sproxy.configtree.predict import Prediction
from sproxy.configtree.tree import Tree
from sproxy.platforms.definition import Meaning, Platform


@dataclass(frozen=True)
class Inverse:
    commands: list[Line]
    #: The part of the change that the commands leave in place.
    unproven: Diff


def inverse(before: Tree, after: Tree, platform: Platform) -> Inverse:
    """The commands that take `after` back to `before`."""
    if platform.meaning == Meaning():
        return Inverse([], between(before, after, platform))
    commands = remediation.commands(after, before, platform)
    played = Prediction(after, platform)
    played.type(commands)
    return Inverse(commands, between(before, played.tree, platform))
