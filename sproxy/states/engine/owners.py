"""States that would undo each other's work, as one owns lines that another owns or adds."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

from sproxy.configtree.diff import between
from sproxy.configtree.owning.patterns import Pattern, inside, read
from sproxy.configtree.owning.remedy import played
from sproxy.configtree.owning.texts import lines_of
from sproxy.configtree.tree import Tree, shown
from sproxy.core.errors import ConfigError, Refused

if TYPE_CHECKING:
    from sproxy.platforms.definition import Platform
    from sproxy.states.engine.model import Problems, Step


def check_owners(steps: list[Step], platform: Platform, problems: Problems) -> None:
    owners: dict[Step, list[Pattern]] = {}
    for step in steps:
        if step.candidate and step.candidate.owned:
            patterns = [read(text, platform) for text in step.candidate.owned.patterns]
            with problems.noted(step.where):
                _refuse_overlap(patterns, owners)
            owners[step] = patterns
    problems.check()
    for step in steps:
        with problems.noted(step.where):
            kept = step.candidate.keeps if step.candidate else ()
            _refuse_overlap([read(text, platform) for text in kept], owners)
            _refuse_additions(step, owners, platform)


def _refuse_overlap(patterns: list[Pattern], owners: dict[Step, list[Pattern]]) -> None:
    for other, theirs in owners.items():
        for one, two in ((one, two) for one in patterns for two in theirs):
            if one.overlaps(two):
                raise ConfigError(
                    f"owns {one.text!r}, and {other.where} owns {two.text!r}, which has the same "
                    "lines; give those lines to one state"
                )


def _refuse_additions(step: Step, owners: dict[Step, list[Pattern]], platform: Platform) -> None:
    """Each run would add such a line and remove it, unless its owner has it too."""

    def said(state: Step) -> Tree:
        with contextlib.suppress(Refused):  # the state reports that by itself
            text = state.candidate.text if state.candidate else ""
            return played({}, lines_of(text, platform), platform)
        return {}

    ours = said(step)
    for other, patterns in owners.items() if ours else ():
        if other is step or not (part := inside(ours, patterns)):
            continue
        for added, _, line in between(said(other), part, platform).operations:
            if added and not line.startswith(platform.meaning.negation):
                raise ConfigError(
                    f"adds {shown(line)!r} to what {other.where} owns, which would remove it; "
                    "move the line to that state"
                )
