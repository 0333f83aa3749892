"""Compares the steps that were reviewed with those that a device would get now."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sproxy.core.data import line_diff

if TYPE_CHECKING:
    from sproxy.core.results import Result
    from sproxy.core.terms import Step

#: Stands for the digest of a text that is worked out from the device, and is empty once it is done.
DERIVED = "derived"


def steps_of(result: Result) -> list[Step]:
    return list(result._steps)


def differences(reviewed: Sequence[Step], now: Sequence[Step]) -> str:
    """How the two differ, or "". A step that the device already has makes no difference."""
    wanted = [step for step in now if step["digest"]]
    digests = {step["digest"] for step in wanted}
    settled = {source for step in now if not step["digest"] for source in step["sources"]}
    pending, some_are_done = [], False
    for step in reviewed:
        is_done = step["digest"] not in digests and (
            settled.issuperset(step["sources"])
            # A call has no diff. One that an earlier step set off, by `onchanges`, goes with it.
            or (some_are_done and not step["diff"])
        )
        some_are_done |= is_done
        if not is_done:
            pending.append(step)
    if [step["digest"] for step in pending] == [step["digest"] for step in wanted]:
        return ""
    commands = line_diff(_commands(pending), _commands(wanted), 2)
    if commands:
        return commands
    diffs = "\n".join(step["diff"] for step in wanted)
    return f"The same lines would now make this change:\n{diffs}"


def _commands(steps: Sequence[Step]) -> list[str]:
    return [command for step in steps for command in step["commands"]]


def digest(commands: Sequence[str], diff: Sequence[str], replace: bool = False) -> str:
    """Only a diff's changed lines count, as an unrelated edit may alter the lines around them.

    No edit is unrelated to a replacement, and only the lines around say where it removes a line.
    """
    changed = [row for row in diff if replace or row.startswith(("+", "-"))]
    return source_digest(json.dumps([list(commands), changed]))


def source_digest(text: str) -> str:
    """Line ends do not count, as a checkout on another machine may have others."""
    lines = "\n".join(row.rstrip() for row in text.strip().splitlines())
    return hashlib.sha256(lines.encode(errors="replace")).hexdigest()
