"""Format 1 stored no effect, so its results get one from their value and their error's words."""

from __future__ import annotations

import re

from sproxy.core.drift import state_results
from sproxy.core.effect import Effect
from sproxy.core.results import Result, Status

_CUT_OFF = re.compile(r"(interrupted|closed the connection) while")
_BEFORE_LOGIN = re.compile(
    r"while (connecting|logging in|starting tls|opening |waiting for the first prompt)"
)


def effect_of(result: Result) -> Effect:
    """For a job that was neither a dry run nor read-only."""
    value = result.value if isinstance(result.value, dict) else {}
    if not result.ok:
        if value.get("outcome") in tuple(Effect):
            return Effect(value["outcome"])
        if _is_unknown(result):
            return Effect.UNKNOWN
    if states := state_results(result.value):
        changed = any(state.get("changes") for state in states)
    else:
        changed = result.ok and not value.get("already_configured")
    return Effect.CHANGED if changed else Effect.UNCHANGED


def _is_unknown(result: Result) -> bool:
    error = (result.error or "").lower()
    if "outcome is unknown" in f"{error} {result.value}".lower():
        return True
    cut_off = result.status is Status.TIMEOUT or _CUT_OFF.search(error)
    return bool(cut_off) and not _BEFORE_LOGIN.search(error)
