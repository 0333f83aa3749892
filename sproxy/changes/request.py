"""What a user asks of a change, checked before the device is touched."""

from __future__ import annotations

import math
import re
import secrets
import shlex
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sproxy.config.arguments import parse_words
from sproxy.configtree.text import Refused

if TYPE_CHECKING:
    from sproxy.context import DeviceContext
    from sproxy.plugins.function import Call

_DURATION = re.compile(r"(?:(\d{1,6})h)?(?:(\d{1,6})m)?(?:(\d{1,6})s)?")


@dataclass
class Change:
    texts: tuple[str, ...]
    replace: bool = False
    save: bool = True
    #: Seconds until the device takes the change back by itself, or 0.
    timer: int = 0
    #: Whether the change is left for a later `confirm_commit`.
    provisional: bool = False
    verify: Call | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(6))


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


def default_timer(ctx: DeviceContext) -> int:
    """The timer of a verified change: the first whole minute that outlasts the job."""
    return min(math.ceil(ctx.link.timeout / 60), 120) * 60


def scheduler() -> Any:
    """The module that hands a commit to the server. It builds on this one, so it loads late."""
    from sproxy.changes.scheduled import asking

    return asking


def schedule(
    ctx: DeviceContext, commit_in: object = None, commit_at: object = None, revert_at: object = None
) -> None:
    """Refuse the options that need something to act later, if nothing would."""
    if revert_at is not None:
        raise Refused("revert_at is refused, as only the device's timer is sure; use revert_in")
    if commit_in is not None or commit_at is not None:
        scheduler().vet(ctx, commit_in, commit_at)


def check_of(ctx: DeviceContext, verify: str) -> Call:
    """Read `verify`: a function and its arguments, as on the command line."""
    try:
        name, *words = shlex.split(verify)
    except ValueError:
        raise Refused(f"verify must be a function and its arguments, not {verify!r}") from None
    return ctx.loader.function(name).bind(*parse_words(words))
