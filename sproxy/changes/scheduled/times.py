"""Reads `commit_in` and `commit_at`."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from sproxy.changes.options import seconds
from sproxy.core.errors import Refused

MAX_DAYS = 366
_CLOCK = re.compile(r"(\d\d?)(?::(\d\d))?(?::(\d\d))? *([ap]m)?", re.IGNORECASE)


def due_time(commit_in: object, commit_at: object, now: float) -> float:
    if commit_in is not None and commit_at is not None:
        raise Refused("give commit_in or commit_at, not both")
    if commit_in is None:
        due = _moment(str(commit_at).strip(), now)
    else:
        try:
            due = now + seconds(commit_in)
        except Refused as exc:
            raise Refused(str(exc).replace("revert_in", "commit_in", 1)) from None
    if due <= now:
        raise Refused(f"commit_at is in the past: {shown(due)}")
    if due > now + MAX_DAYS * 86400:
        raise Refused(f"a commit can be scheduled at most {MAX_DAYS} days ahead")
    return due


def _moment(text: str, now: float) -> float:
    """A time of day is its next occurrence. With no offset, a time is this machine's."""
    try:
        if (clock := _CLOCK.fullmatch(text)) and (clock[2] or clock[4]):
            hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
            if clock[4]:
                hour = range(1, 13).index(hour) + 1
                hour = hour % 12 + 12 * (clock[4].lower() == "pm")
            today = datetime.fromtimestamp(now).replace(
                hour=hour, minute=minute, second=second, microsecond=0
            )
            return (today if today.timestamp() > now else today + timedelta(days=1)).timestamp()
        if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d", text):
            return datetime.fromisoformat(re.sub("Z$", "+00:00", text)).timestamp()
    except (ValueError, OverflowError):
        pass
    raise Refused(
        f"commit_at must be a time such as 02:30, 1am or 2030-01-31T02:30+01:00, not {text!r}"
    )


def shown(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")
