"""What the junit, markdown and html outputters say of each device, and which devices are alike."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sproxy.core import drift
from sproxy.core.results import Result, Status
from sproxy.jobs.redaction import masked
from sproxy.output import Outputter, Style
from sproxy.output.nested import Nested
from sproxy.output.rows import checks_in
from sproxy.output.tables import Table
from sproxy.output.text import clean_block, clean_line

#: Characters of one value, diff or error that a report shows.
MAX_TEXT = 200_000
#: Every verdict, in the order in which a report shows them.
VERDICTS = ("failed", "unreachable", "auth_failed", "timeout", "skipped", "changed", "ok")
_ADDRESS = re.compile(
    r"\b\d{1,3}(\.\d{1,3}){3}(:\d+)?\b"
    r"|(?<!\w)\[?[0-9a-f]{0,4}(:[0-9a-f]{0,4}){1,7}:[0-9a-f]{1,5}\b(\]:\d+)?"
    r"|(?<=<device>:)\d+|(?<=\bport )\d+"
)


@dataclass(frozen=True)
class Case:
    """One state or check."""

    name: str
    #: "failed", "changed" or "ok".
    verdict: str
    text: str
    diff: str = ""
    seconds: float = 0.0


@dataclass(frozen=True)
class Finding:
    """One device. Its texts hold no secret and no control character but tabs and newlines."""

    device: str
    verdict: str
    error: str
    diff: str
    #: Whether `--fail-on-change` would count it.
    drifted: bool
    cases: list[Case]
    #: The value as text, unless the cases or the diff say it all.
    value: str
    seconds: float

    @property
    def faults(self) -> str:
        """The states and checks that failed, and changes that have no diff to show."""
        told = (
            c for c in self.cases if c.verdict != "ok" and not (c.verdict == "changed" and c.diff)
        )
        return "\n".join(map(case_text, told))


@dataclass(frozen=True)
class Group:
    """Devices with the same error and the same diff; or, if they are ok, the same value."""

    members: list[Finding]
    #: The error, with `<device>` and `<address>` where the members' own differ.
    error: str

    @property
    def first(self) -> Finding:
        return self.members[0]


class Reporter(Outputter):
    """An outputter that writes one document at the end. It never shows a secret."""

    collects = True
    shows_failures = False
    hides_secrets = True

    def __init__(self, style: Style) -> None:
        super().__init__(style)
        self.findings: list[Finding] = []

    def add(self, result: Result) -> str:
        self.findings.append(finding(masked(result), self.style.function))
        return ""

    @property
    def title(self) -> str:
        return clean_line(self.style.function) or "sproxy"

    def label(self, verdict: str) -> str:
        if verdict == "changed" and self.style.test:
            return "would change"
        return verdict.replace("_", " ")

    def counts(self) -> dict[str, int]:
        found = Counter(finding.verdict for finding in self.findings)
        return {verdict: found[verdict] for verdict in VERDICTS if found[verdict]}


def finding(result: Result, function: str) -> Finding:
    value = result.value
    cases = _states(value) or _checks(value)
    diffs = drift.diffs(value)
    if not diffs and isinstance(value, dict) and isinstance(value.get("diff"), str):
        diffs = [value["diff"]]
    diff = tidy("\n".join(text.strip("\n") for text in diffs))
    drifted = drift.changed(value, [function])
    verdict = "changed" if result.ok and (drifted or diff) else result.status.value
    error = "" if result.ok else tidy(result.error or result.status.value)
    text = "" if cases or (value is None and not result.ok) else as_text(_rest(value, result.error))
    return Finding(
        clean_line(result.device), verdict, error, diff, drifted, cases, text, result.duration
    )


def _rest(value: Any, error: str | None) -> Any:
    """An envelope without what the report shows anyway."""
    if not (isinstance(value, dict) and value.keys() & {"result", "already_configured", "diff"}):
        return value
    rest = {
        key: item
        for key, item in value.items()
        if not (
            (key in ("result", "already_configured") and isinstance(item, bool))
            or (key in ("diff", "diff_kind") and isinstance(item, str))
            or (key == "comment" and item in (error, "Configuration discarded."))
            or item in ("", None)
            or (error and item == {})
        )
    }
    if rest.keys() in ({"out"}, {"comment"}):
        return next(iter(rest.values()))
    return rest or ""


def as_text(value: Any) -> str:
    if value in ([], {}):
        return str(value)
    is_table = isinstance(value, list) and all(
        isinstance(row, dict) and row and not any(isinstance(v, (dict, list)) for v in row.values())
        for row in value
    )
    return tidy((Table if is_table else Nested)(Style()).document(value))


def tidy(text: str) -> str:
    text = clean_block(text).rstrip().lstrip("\n")
    if len(text) > MAX_TEXT:
        return f"{text[:MAX_TEXT]}\n[{len(text) - MAX_TEXT:,} more characters are left out]"
    return text


def _states(value: Any) -> list[Case]:
    cases = []
    for state in drift.state_results(value) or ():
        verdict = "changed" if drift.state_changed(state) else "ok"
        diff = tidy("\n".join(drift.diffs({"": state})))
        text = str(state.get("comment") or "").partition(drift.DIFF_HEADING)[0].strip()
        if state.get("changes") and not diff:
            text += "\n" + as_text(state["changes"])
        milliseconds = state.get("duration")
        cases.append(
            Case(
                clean_line(str(state.get("__id__", state.get("name")))),
                "failed" if state.get("result") is False else verdict,
                tidy(text),
                diff,
                milliseconds / 1000 if isinstance(milliseconds, (int, float)) else 0.0,
            )
        )
    return cases


def _checks(value: Any) -> list[Case]:
    cases = []
    for check in checks_in(value):
        lines = [str(check.get("comment") or "")]
        told = lines[0] == f"wanted {_side(check.get('wanted'))}, found {_side(check.get('found'))}"
        compared = () if check["result"] or told else ("wanted", "found")
        lines += [f"{key + ':':<7} {_side(check[key])}" for key in compared if key in check]
        verdict = "ok" if check["result"] else "failed"
        cases.append(Case(clean_line(str(check["name"])), verdict, tidy("\n".join(lines))))
    return cases


def _side(value: object) -> object:
    return "nothing" if value is None else value


def case_text(case: Case) -> str:
    return f"{case.verdict}: {case.name}" + "".join(f"\n    {s}" for s in case.text.splitlines())


def grouped(findings: Iterable[Finding]) -> list[Group]:
    """Failures first, then changes; and within each verdict, the largest group first."""
    alike: dict[tuple[Any, ...], list[Finding]] = {}
    for found in findings:
        fine = found.verdict == "ok"
        cases = tuple((c.name, c.text, c.diff) for c in found.cases if fine or c.verdict != "ok")
        error = general(found.error, found.device, found.verdict)
        key = (found.verdict, error, found.diff, cases, fine and found.value)
        alike.setdefault(key, []).append(found)
    groups = []
    for (_, common, *_), members in alike.items():
        identical = all(member.error == members[0].error for member in members)
        groups.append(Group(members, members[0].error if identical else common))
    return sorted(groups, key=lambda g: (VERDICTS.index(g.first.verdict), -len(g.members)))


def general(error: str, device: str, verdict: str) -> str:
    """An error without the parts that only say which device it was."""
    if device and device in error:
        error = re.sub(rf"(?<![\w.-]){re.escape(device)}(?![\w-])", "<device>", error)
    if verdict in (Status.UNREACHABLE, Status.AUTH_FAILED, Status.TIMEOUT):
        error = _ADDRESS.sub(lambda match: "<port>" if match[0].isdigit() else "<address>", error)
    return error


def plural(count: int, noun: str = "device") -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
