"""What a job as a whole asks of each device's changes. It is plain data, so that it can travel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict


class Step(TypedDict):
    """One commit that a dry run foresaw on a device. Every secret in it is masked."""

    commands: list[str]
    diff: str
    #: Whether the commands are a whole config, which replaces the device's.
    replace: bool
    #: The digest of the commands and of the lines that they change. It is "" if none changes.
    digest: str
    #: The digests of the texts that it came from.
    sources: list[str]
    #: Whether the device has a timer that would revert it.
    timer: bool
    #: The added and removed lines, each after its sign.
    lines: list[str]
    #: Why it would be refused, or "".
    obstacle: str


@dataclass(frozen=True)
class Terms:
    #: For the job history, and for the commit on platforms that have comments.
    comment: str = ""
    #: Whether this dry run notes each device's steps in its result.
    planning: bool = False
    #: Each device's steps, where no others may be committed.
    reviewed: Mapping[str, Sequence[Step]] | None = None
    #: Whether the changes are all or none. Each device's then make one commit, which is not saved.
    atomic: bool = False
    #: The seconds for which such a commit runs under the device's timer.
    timer: int = 0
    #: Whether a check is only to note what is up; and what it noted on each device before.
    noting: bool = False
    was_up: Mapping[str, Any] = field(default_factory=dict)
    #: The job's function, if the caller has a last step for its results, such as a git commit.
    finishing: str = ""
