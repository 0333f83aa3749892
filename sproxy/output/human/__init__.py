"""The outputter for a person at a terminal: tables, plain text, and each diff or error once."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sproxy.core.effect import Effect
from sproxy.core.results import Result
from sproxy.output import Outputter, Style
from sproxy.output.columns import (
    SHAPES,
    Record,
    Shape,
    column_names,
    is_flat_list,
    records,
    shape_of,
    unwrap,
)
from sproxy.output.findings import finding, plural
from sproxy.output.human.digest import Digest
from sproxy.output.human.fitting import fit
from sproxy.output.human.points import Point, is_change, label, outcome_line, points, remarks
from sproxy.output.nested import Nested
from sproxy.output.order import natural
from sproxy.output.rows import checks_in
from sproxy.output.text import CYAN, YELLOW, clean_block, clean_line

if TYPE_CHECKING:
    from sproxy.output.query import Answer

#: These give a map of texts, each of which is printed as it is.
_TEXTS = ("net.cli", "net.config")
#: With more columns than this left out, they are counted and not named.
_MAX_NAMED = 8


class Human(Outputter):
    """Text is printed as it arrives. Tables and all that is grouped wait for the end."""

    shows_remarks = True

    def __init__(self, style: Style) -> None:
        super().__init__(style)
        self._digest = Digest(style)
        self._rows: dict[str, list[Record]] = {}
        self._checks = 0
        self._has_printed = self._has_changes = self._has_effects = False

    def document(self, data: Any) -> str:
        return Nested(self.style).document(data)

    def add(self, result: Result) -> str:
        self._has_effects |= result.effect is not Effect.UNCHANGED
        if not result.ok or _is_verdict(result.value):
            self._add_verdict(result)
            return ""
        device, function = clean_line(result.device), self.style.function
        data, said = unwrap(result.value)
        told = remarks(said)
        if result.effect in (Effect.LEFT, Effect.UNKNOWN):  # the function went on after a failure
            told.append(Point(outcome_line(result.effect)))
        text = ""
        if function in SHAPES or is_flat_list(data) or _is_parsed(data, function):
            rows = self._rows[result.device] = records(result.device, data, shape_of(function))
            told += [] if rows else [Point("no entries")]
        else:
            text = self._text(device, data)
            self._has_printed = True
        self._digest.add(device, "ok", told)
        return text

    def _add_verdict(self, result: Result) -> None:
        found = finding(result, self.style.function)
        self._checks += len(checks_in(result.value))
        self._has_changes |= is_change(result.value)
        told = points(result, found, self.style.function)
        self._digest.add(found.device, label(result, found, self.style), told)

    def _text(self, device: str, data: Any) -> str:
        paint = self._digest.paint
        is_texts = isinstance(data, dict) and all(isinstance(v, str) for v in data.values())
        if is_texts and data and self.style.function in _TEXTS:
            is_command = self.style.function == "net.cli"
            parts = {key: text for key, text in data.items() if text or is_command} or data
            return "".join(
                paint(CYAN, clean_line(f"{device}: {key}")) + "\n" + _whole_lines(text)
                for key, text in parts.items()
            )
        if isinstance(data, (dict, list)) and data:
            return Nested(self.style).document({device: data})
        text = _whole_lines(str(data)) or "\n"
        return paint(CYAN, f"{device}:") + ("\n" if text.count("\n") > 1 else " ") + text

    def end(self) -> str:
        rows = [row for name in sorted(self._rows, key=natural) for row in self._rows[name]]
        table = self._table(rows, column_names(rows), shape_of(self.style.function))
        detail = plural(self._checks, "check") if self._checks else ""
        return self._finish(table, plural(len(rows), "row") if self._rows else detail)

    def answer(self, answer: Answer) -> str:
        for result in answer.results:
            if result.ok:
                self._digest.add(clean_line(result.device), "ok", remarks(unwrap(result.value)[1]))
            else:
                self._add_verdict(result)
        shape = None if answer.named else shape_of(self.style.function)
        detail = plural(answer.total, "row")
        if len(answer.rows) < answer.total:
            detail = f"{len(answer.rows):,} of {detail}"
        return self._finish(self._table(answer.rows, answer.columns, shape), detail, counted=True)

    def _table(self, rows: list[Record], columns: list[str], shape: Shape | None) -> str:
        if not rows:
            return ""
        lines, left_out = fit(rows, columns, shape, self.style.width)
        lines[0] = self._digest.paint(CYAN, lines[0])
        if left_out:
            named = ", ".join(left_out)
            if len(left_out) > _MAX_NAMED:
                named = f"{', '.join(left_out[:3])} and {len(left_out) - 3} more"
            lines += ["", *self._digest.wrap(clean_line(f"More with --columns: {named}"))]
        return "\n".join(lines)

    def _finish(self, table: str, detail: str, counted: bool = False) -> str:
        digest = self._digest
        parts = [table, *digest.blocks()]
        is_lone_answer = digest.counts == {"ok": 1} and (self._has_printed or any(parts))
        if digest.counts and (counted or not is_lone_answer):
            closing = digest.summary() + (f" ({detail})" if detail else "")
            if self.style.test and self._has_changes and not self._has_effects:
                closing = digest.paint(YELLOW, "Preview, nothing was changed: ") + closing
            parts.append(closing)
        text = "\n\n".join(filter(None, parts))
        return ("\n" if self._has_printed else "") + text + "\n" if text else ""


def _is_verdict(value: Any) -> bool:
    """Whether a value tells how something went, and is not data that was asked for."""
    if is_change(value) or checks_in(value):
        return True
    return isinstance(value, dict) and "out" not in value and {"result", "comment"} <= value.keys()


def _is_parsed(data: Any, function: str) -> bool:
    """Whether it is the reply to one command, which TextFSM has made into rows."""
    is_one = function == "net.cli" and isinstance(data, dict) and len(data) == 1
    return is_one and all(map(is_flat_list, data.values()))


def _whole_lines(text: str) -> str:
    text = clean_block(text).strip("\n")
    return text + "\n" if text else ""
