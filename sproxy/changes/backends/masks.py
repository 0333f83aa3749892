"""Configs in which the device shows a mask in place of some secrets."""

from __future__ import annotations

import re
from collections.abc import Iterable

from sproxy.configtree.tree import Tree


def _pattern(line: str, mask: str) -> re.Pattern[str]:
    return re.compile(".+".join(map(re.escape, line.strip().split(mask))))


def filled_from(masked: Tree, known: Tree, mask: str) -> Tree:
    """`masked`, with each masked line taken to be the line of `known` that it could be."""
    found: Tree = {}
    for line, below in masked.items():
        if mask in line:
            fitting = filter(_pattern(line, mask).fullmatch, known)
            line = next((each for each in fitting if each not in found), line)
        found[line] = filled_from(below, known.get(line, {}), mask)
    return found


def behind_masks(typed: Iterable[str], config: str, mask: str) -> list[str]:
    """The typed lines that may have changed a secret, with no change in what the config shows."""
    patterns = [_pattern(row, mask) for row in set(config.splitlines()) if mask in row]
    return [text for text in typed if any(pattern.fullmatch(text) for pattern in patterns)]
