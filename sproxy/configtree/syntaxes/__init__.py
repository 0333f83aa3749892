"""The config syntaxes that are neither indented lines nor `set` lines. Each is one module."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from sproxy.configtree.draft import Draft
    from sproxy.configtree.effects import Typed
    from sproxy.configtree.parser import Line
    from sproxy.configtree.remediation import Step
    from sproxy.configtree.tree import Tree
    from sproxy.platforms.definition import Platform


class Syntax(Protocol):
    def parse(self, text: str, platform: Platform) -> Tree:
        """Read a whole config."""

    def statements(self, text: str, platform: Platform) -> list[Line]:
        """The lines to type for a user's text. Anything that is not config is refused."""

    def play(
        self, draft: Draft, lines: Sequence[Line], platform: Platform, goal: Tree
    ) -> Iterator[Typed]:
        """Apply each line to the draft, and tell what it did."""

    def needed(self, typed: Sequence[Typed]) -> list[Line]:
        """The lines that have to be typed."""

    def steps(self, now: Tree, wanted: Tree, platform: Platform) -> list[Step]:
        """The commands from one config to another. Each step starts and ends at the top."""


def own_syntax(platform: Platform) -> Syntax | None:
    name = platform.config.syntax
    if name in ("indented", "set"):
        return None
    return cast("Syntax", importlib.import_module(f"{__name__}.{name}"))
