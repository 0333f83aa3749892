"""The shape of every check's answer, and the wait for a network to converge."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import Any

from sproxy.context import DeviceContext
from sproxy.jobs.execution import ordinary_failure

Case = dict[str, Any]
Verdict = dict[str, Any]
#: Reads the device once, and gives what it saw.
Probe = Callable[[], Iterable[Case]]

_NAMED = 5
_LONGEST_SHOWN = 120
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 4.0
#: Seconds left before the deadline: to report, and for a change to be undone.
_RESERVE, _RESERVE_IN_CHANGE = 0.5, 10.0


def case(name: str, result: bool, wanted: Any, found: Any, comment: str = "") -> Case:
    if not result and not comment:
        comment = f"wanted {_short(wanted)}, found {_short(found)}"
    return {"name": name, "result": result, "wanted": wanted, "found": found, "comment": comment}


def _short(value: Any) -> str:
    # Cutting a text could leave half of a secret, which masking would then miss.
    text = "nothing" if value is None else "empty text" if value == "" else str(value)
    return text if len(text) <= _LONGEST_SHOWN and "\n" not in text else "(see the check)"


def attempt(ctx: DeviceContext, read: Callable[[], Any]) -> tuple[Any, str]:
    """What `read` gives, or why it failed. Losing the device is raised instead."""
    try:
        return read(), ""
    except Exception as exc:
        return {}, ordinary_failure(ctx, exc)


def cases_of(ctx: DeviceContext, name: str, probe: Probe) -> list[Case]:
    """Run a probe. One that fails, or finds nothing to check, gives a failed case."""
    cases, problem = attempt(ctx, lambda: list(probe()))
    if problem or not cases:
        return [case(name, False, "an answer", None, problem or "there is nothing to check")]
    return list(cases)


def verdict(ctx: DeviceContext, cases: list[Case]) -> Verdict:
    cases = ctx.secrets.mask_data(cases)
    failed = [f"{each['name']}: {each['comment']}" for each in cases if not each["result"]]
    count = f"{len(cases)} check{'s' * (len(cases) != 1)}"
    comment = f"{count} passed."
    if failed:
        more = [f"and {len(failed) - _NAMED} more"] * (len(failed) > _NAMED)
        comment = f"{len(failed)} of {count} failed: " + "; ".join(failed[:_NAMED] + more)
    return {"result": bool(cases) and not failed, "comment": comment, "checks": cases}


def converge(ctx: DeviceContext, wait: float, once: Callable[[], Verdict]) -> Verdict:
    """Repeat a check until it passes or `wait` is over. It answers before the device's deadline."""
    began, pause = time.monotonic(), _FIRST_PAUSE
    while True:
        started = time.monotonic()
        answer = once()
        if answer["result"] or not wait or not ctx.can_connect:
            return answer
        link, now = ctx.link.main or ctx.link, time.monotonic()
        reserve = (now - started) + (_RESERVE_IN_CHANGE if link.changing else _RESERVE)
        left, allowed = began + wait - now, link.deadline - reserve - now
        if min(left, allowed) <= 0 or link.stopping:
            why = "; the timeout allows no more, so raise -t" if allowed <= 0 < left else ""
            answer["comment"] += f" (after waiting {now - began:.0f} s{why})"
            return answer
        ctx.link.sleep(min(pause, left, allowed))
        pause = min(pause * 2, _LONGEST_PAUSE)
