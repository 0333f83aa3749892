"""Tell from a function's value whether it changed a device, or would have but for a dry run."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

#: In a dry run Salt leaves a state's `changes` empty, and puts its diff in the comment after this.
DIFF_HEADING = "Configuration diff:\n\n"
#: These return the session's text if they changed something, and else none.
_TRANSCRIBED = ("netmiko.send_config", "napalm.netmiko_config")


def state_results(value: Any) -> list[Mapping[str, Any]] | None:
    """The results of a state run in the order in which they ran, or None for any other value."""
    if not isinstance(value, Mapping) or not value:
        return None
    for state in value.values():
        if not (isinstance(state, Mapping) and type(state.get("__run_num__")) is int):
            return None
    return sorted(value.values(), key=lambda state: state["__run_num__"])


def state_changed(state: Mapping[str, Any]) -> bool:
    """Whether one state made a change, or has one pending."""
    return bool(state.get("changes")) or state.get("result") is None


def changed(value: Any, words: Collection[str] = ()) -> bool:
    """Whether a state run, a config envelope or a backup holds a change, or a pending one.

    `words` are those of the command line that may name the function.
    """
    if isinstance(value, str) and any(function in words for function in _TRANSCRIBED):
        return bool(value)
    if states := state_results(value):
        return any(map(state_changed, states))
    if not (isinstance(value, Mapping) and "result" in value):
        return False
    hidden = value["result"] is not False and value.get("already_configured") is False
    return hidden or bool(value.get("diff")) or value.get("changed") is True


def diffs(value: Any) -> list[str]:
    """The diffs in a state run or a config envelope. A custom state's change may have none."""
    if states := state_results(value):
        found = [_state_diff(state) for state in states]
    else:
        found = [value.get("diff")] if changed(value) else []
    return [diff for diff in found if diff and isinstance(diff, str)]


def _state_diff(state: Mapping[str, Any]) -> Any:
    changes = state.get("changes")
    if isinstance(changes, Mapping) and changes.get("diff"):
        return changes["diff"]
    return str(state.get("comment")).partition(DIFF_HEADING)[2]
