"""What a person must be told of one device's change, states, checks or failure."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sproxy.core import drift
from sproxy.core.effect import Effect
from sproxy.core.results import Result
from sproxy.output import Style
from sproxy.output.findings import Finding, as_text, tidy
from sproxy.output.rows import checks_in

#: Salt's stock comments. The label says the same, and nothing is concluded from them.
_STOCK = ("Configuration discarded.", "Already configured.", "Configuration changed!")
#: Keys that the label or the diff stands for. A user's function may hold other data in them.
_TOLD = {"result": bool, "already_configured": bool, "changed": bool, "diff": str, "diff_kind": str}
#: Keys that only scripts need.
_DETAILS = {
    "snapshot.save": ("items",),
    "snapshot.diff": ("since", "differences"),
    "net.backup": ("changed_by",),
    "net.file_copy": ("md5",),
}
_OFTEN_IN_COMMENT = ("commit_id", "commit", "path")
_OUTCOMES = {
    Effect.UNCHANGED: "the device is as it was",
    Effect.UNDONE: "the change was taken back",
    Effect.REVERTED: "the device's timer took the change back",
    Effect.CHANGED: "the device took a change or a command",
    Effect.LEFT: "part of the change is still on the device",
    Effect.UNKNOWN: "the device may have changed; look at it before you try again",
}
_WAITED = re.compile(r"\((after waiting [^()]*)\)$")


@dataclass(frozen=True)
class Point:
    """One thing to say. Devices that have the same point share it in the output."""

    text: str = ""
    #: The state that a diff belongs to, or what a diff after a failure means.
    title: str = ""
    diff: str = ""


def is_change(value: Any) -> bool:
    """Whether a value is a state run, or the envelope of a change or a backup."""
    if drift.state_results(value):
        return True
    if not (isinstance(value, dict) and "result" in value):
        return False
    settles = "out" in value and value["out"] is None
    return settles or not value.keys().isdisjoint(("already_configured", "diff", "changed"))


def label(result: Result, found: Finding, style: Style) -> str:
    """The word for a device in a heading and in the closing count."""
    value = result.value
    if not result.ok:
        return result.status.value.replace("_", " ")
    if checks_in(value):
        return "passed"
    if not is_change(value):
        return "ok"
    if result.effect is not Effect.UNCHANGED:
        return str(result.effect)
    if found.verdict != "changed":
        return "unchanged"
    if states := drift.state_results(value):
        done = any(state.get("result") and drift.state_changed(state) for state in states)
        return "changed" if done and not style.test else "would change"
    if style.test:
        return "would change"
    if "commit_at" in value:
        return "scheduled"
    return "not committed" if "already_configured" in value else "changed"


def points(result: Result, found: Finding, function: str) -> list[Point]:
    value = result.value
    if states := drift.state_results(value):
        told = list(_of_states(result, found, states))
    elif checks_in(value):
        told = list(_of_checks(found))
        told += remarks(value, ("comment", "checks", *_DETAILS.get(function, ())))
    elif not result.ok:
        told = [_failure(result, found), *_beside_error(result, _DETAILS.get(function, ()))]
    else:
        told = [Point(diff=found.diff)] if found.diff else []
        told += remarks(value, _DETAILS.get(function, ()))
    return list(dict.fromkeys(told))


def remarks(envelope: Mapping[str, Any], but: tuple[str, ...] = ()) -> list[Point]:
    """Each line of the comment, and each key that nothing else shows."""
    found: list[Point] = []
    for key, item in envelope.items():
        if _TOLD.get(key) is type(item) or key in but or item in (None, "", [], {}):
            continue
        if key in _OFTEN_IN_COMMENT and str(item) in str(envelope.get("comment")):
            continue
        if key == "comment":
            found += map(Point, _notes(as_text(item)).splitlines())
        elif "\n" in (text := as_text(item)):
            found.append(Point(tidy(f"{key}:\n") + "\n  " + text.replace("\n", "\n  ")))
        else:
            found.append(Point(tidy(f"{key}: {text}")))
    return found


def _notes(comment: str) -> str:
    return "\n".join(line for line in comment.split("\n") if line.strip() and line not in _STOCK)


def outcome_line(effect: Effect) -> str:
    return f"outcome: {effect} ({_OUTCOMES[effect]})"


def _failure(result: Result, found: Finding) -> Point:
    text = found.error
    has_outcome = isinstance(result.value, dict) and "outcome" in result.value
    if has_outcome or result.effect is not Effect.UNCHANGED:
        text += "\n" + outcome_line(result.effect)
    titles = {Effect.LEFT: "left on the device", Effect.UNKNOWN: "may be on the device"}
    return Point(text, titles.get(result.effect, "diff") if found.diff else "", found.diff)


def _beside_error(result: Result, details: tuple[str, ...]) -> list[Point]:
    value = result.value
    if not isinstance(value, dict):
        return [] if value is None else [Point(as_text(value))]
    told = ["comment"] if str(value.get("comment")) in str(result.error) else []
    told += ["outcome"] if value.get("outcome") == result.effect else []
    told += ["status"] if value.get("status") == result.status else []
    return remarks(value, (*told, *details))


def _of_states(result: Result, found: Finding, states: list[Mapping[str, Any]]) -> Iterator[Point]:
    failed: dict[str, list[str]] = {}  # states that share a commit share its error
    for state, case in zip(states, found.cases, strict=True):
        if case.verdict == "failed":
            own = state.get("outcome", result.effect)
            text = case.text if own == result.effect else tidy(f"{case.text}\n(its outcome: {own})")
            failed.setdefault(text, []).append(case.name)
    if not result.ok:
        lines = [f"{', '.join(names)}: {text}" for text, names in failed.items()]
        if result.status != "failed" or not lines:
            lines.append(found.error)
        yield Point("\n".join([*lines, outcome_line(result.effect)]))
    notes = []
    for state, case in zip(states, found.cases, strict=True):
        if state.get("warnings"):
            notes.append(tidy(f"{case.name}: {as_text(state['warnings'])}"))
        if case.verdict == "failed" and case.diff:
            where = "left" if state.get("outcome") == "left" else "may be"
            yield Point(title=f"{case.name} ({where} on the device)", diff=case.diff)
        elif case.verdict == "changed":
            title = case.name
            if not result.ok or result.effect is not Effect.UNCHANGED:
                # The heading does not speak for this state.
                if state.get("result") is None:
                    title += " (not applied)"
                elif not result.ok:
                    title += " (applied)"
            if case.diff:
                yield Point(title=title, diff=case.diff)
                notes += _notes(case.text).splitlines()
            else:
                yield Point(f"{title}: {_notes(case.text)}")
    yield from map(Point, notes)


def _of_checks(found: Finding) -> Iterator[Point]:
    for case in found.cases:
        if case.verdict == "failed" or case.text:
            passed = " (passed)" if case.verdict == "ok" else ""
            yield Point(f"{case.name}{passed}: " + case.text.replace("\n", "\n  "))
    if found.error and not any(case.verdict == "failed" for case in found.cases):
        yield Point(found.error)
    elif waited := _WAITED.search(found.error):
        yield Point(waited[1])
