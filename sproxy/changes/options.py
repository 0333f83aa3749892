"""What a user asks of a change, checked before the device is touched."""

from __future__ import annotations

import math
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sproxy.configtree.syntaxes import own_syntax
from sproxy.core.errors import Refused
from sproxy.jobs.checking import check_call

if TYPE_CHECKING:
    from sproxy.connections.terminal.questions import Answers
    from sproxy.context import DeviceContext
    from sproxy.plugins.function import Call

MAX_PATTERNS = 1000

#: What a timer allows for typing one line, on a slow link.
_SECONDS_FOR_A_LINE = 0.25
_DURATION = re.compile(r"(?:(\d{1,6})h)?(?:(\d{1,6})m)?(?:(\d{1,6})s)?")


@dataclass(frozen=True)
class ChangeOptions:
    """The arguments that every function which changes config takes, as the user gave them."""

    test: bool = False
    commit: bool = True
    replace: bool = False
    save: bool | None = None
    revert_in: str | None = None
    verify: str | None = None
    commit_in: str | None = None
    commit_at: str | None = None
    revert_at: str | None = None
    #: Patterns for the questions that the lines may cause, each with its reply.
    answers: Mapping[str, object] | None = field(default=None, repr=False, kw_only=True, hash=False)

    @property
    def is_scheduled(self) -> bool:
        return (self.commit_in, self.commit_at) != (None, None) and self.revert_at is None

    def saving(self, ctx: DeviceContext) -> bool | None:
        """`save`, or the job's setting where none was given."""
        return ctx.config.save if self.save is None else self.save


def in_seconds(revert_in: str | None) -> str | None:
    """States share a commit only if their options are equal, so a time has one spelling."""
    return None if revert_in is None else f"{seconds(revert_in)}s"


@dataclass(frozen=True)
class Owned:
    """The part of the config that is to end exactly as a text says."""

    patterns: tuple[str, ...]
    allow_empty: bool = False


def owned_of(ctx: DeviceContext, owns: object, allow_empty: bool = False) -> Owned | None:
    """Check a user's `owns` and `allow_empty`."""
    if owns is None:
        if allow_empty:
            raise Refused("allow_empty needs owns, which names the lines that may all go")
        return None
    from sproxy.configtree.owning.patterns import read
    from sproxy.platforms.definition import Meaning

    patterns: list[Any] = list(owns) if isinstance(owns, list | tuple) else [owns]
    if not 0 < len(patterns) <= MAX_PATTERNS or not all(isinstance(p, str) for p in patterns):
        raise Refused(
            f"owns must be a pattern, such as 'logging host', or a list of 1 to {MAX_PATTERNS}"
        )
    if ctx.platform.meaning == Meaning() or own_syntax(ctx.platform):
        raise Refused(
            "owns is refused, as sproxy does not know how this platform's lines are removed; "
            "put the commands that remove them in the text"
        )
    for pattern in patterns:
        read(pattern, ctx.platform)
    return Owned(tuple(patterns), allow_empty)


@dataclass(frozen=True)
class Intent:
    """Texts to apply as one commit, and the terms of that commit."""

    texts: tuple[str, ...] = field(default=(), repr=False)
    replace: bool = False
    #: None saves, unless that would save somebody else's work.
    save: bool | None = None
    #: Seconds until the device takes the change back by itself, or 0.
    timer: int = 0
    #: Whether the change is left for a later `confirm_commit`.
    provisional: bool = False
    verify: Call | None = None
    #: Whether it is part of an all-or-none job, which confirms and saves it in a later phase.
    held: bool = False
    #: The positions of the texts that were worked out from the device's own config.
    derived: tuple[int, ...] = ()
    #: What each text owns. Before a plan is made, such texts become ones that merge.
    owned: tuple[Owned | None, ...] = ()
    #: What the texts then came from: each as the user wrote it, with what it owned.
    sources: tuple[str, ...] = field(default=(), repr=False)
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    answers: Answers = field(default=(), repr=False, kw_only=True)


def intent_of(ctx: DeviceContext, texts: Sequence[str], options: ChangeOptions) -> Intent:
    """Check the options, and refuse any that cannot work."""
    from sproxy.changes.vetting import vet

    texts = [vet(ctx, text) for text in texts]
    if options.revert_at is not None:
        raise Refused("revert_at is refused, as only the device's timer is sure; use revert_in")
    timer = 0 if options.revert_in is None else seconds(options.revert_in)
    check = None if options.verify is None else check_call(ctx, options.verify)
    if not options.commit and (timer or check):
        raise Refused("revert_in and verify need a commit; give them to net.commit")
    if ctx.terms.atomic and (timer or check):
        raise Refused("an all-or-none job has its own timer; drop revert_in, and use --verify")
    if options.replace:
        from sproxy.configtree.text import check_replacement

        check_replacement("\n".join(texts))
    provisional = bool(timer) and check is None
    answers = checked_answers(ctx, options.answers)
    save = options.saving(ctx)
    return Intent(tuple(texts), options.replace, save, timer, provisional, check, answers=answers)


def checked_answers(ctx: DeviceContext, given: Mapping[str, object] | None) -> Answers:
    """A user's `answers`. From now on, the replies are masked as secrets."""
    from sproxy.connections.terminal.questions import answers_of

    answers = answers_of(ctx.secrets.resolve(given))
    ctx.secrets.add_from({"answers": dict(answers)})
    return answers


def seconds(value: object) -> int:
    """Read `revert_in`. A bare number is minutes."""
    text = str(value).replace(" ", "")
    found = _DURATION.fullmatch(f"{text}m" if text.isdecimal() else text)
    hours, minutes, rest = (int(part or 0) for part in found.groups()) if found else (0, 0, 0)
    if total := hours * 3600 + minutes * 60 + rest:
        return total
    raise Refused(f"revert_in must be a time such as 5m, 90s or 1h30m, not {value!r}")


def duration(total: int) -> str:
    return f"{total} s" if total % 60 else f"{total // 60} min"


def check_minutes(total: int, most: int) -> None:
    if total % 60 or total > most * 60:
        raise Refused(
            f"this device's timer takes whole minutes, from 1 to {most}; change revert_in"
        )


def default_timer(ctx: DeviceContext, typed_lines: int) -> int:
    """The timer of a verified change: whole minutes that outlast its typing and the timeout."""
    typing = 0 if ctx.link.has_time_limit else typed_lines * _SECONDS_FOR_A_LINE
    return min(math.ceil((ctx.link.timeout + int(typing)) / 60), 120) * 60
