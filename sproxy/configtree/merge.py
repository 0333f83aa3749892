"""Takes one change out of a config that has changed again since."""

from __future__ import annotations

from dataclasses import dataclass

from sproxy.configtree.diff import NO_DIFF, Diff, between
from sproxy.configtree.tree import Tree
from sproxy.platforms.definition import Platform


@dataclass(frozen=True)
class Merged:
    tree: Tree
    #: The later work that stands in the way. `tree` is of no use unless this is empty.
    overlaps: Diff


def without_change(now: Tree, before: Tree, after: Tree, platform: Platform) -> Merged:
    """`before` and `after` need hold only the outermost sections that the change altered."""
    tree, overlaps = dict(now), NO_DIFF
    for key in before | after:
        was, became, found = ({key: t[key]} if key in t else {} for t in (before, after, now))
        if between(was, found, platform):
            overlaps += between(became, found, platform)
        if was:
            tree.update(was)
        else:
            tree.pop(key, None)
    return Merged(tree, overlaps)
