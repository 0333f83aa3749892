"""The outputter for state runs: a block for each state, with its diff in colour, and a summary."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sproxy.core.drift import DIFF_HEADING, state_changed, state_results
from sproxy.core.results import Result
from sproxy.output.nested import Nested
from sproxy.output.text import CYAN, GREEN, RED, RESET, YELLOW, clean_block, clean_line, diff_color

_LABEL = 12
_INDENT = " " * (_LABEL + 2)
_RULE = "-" * 12
State = Mapping[str, Any]


class Highstate(Nested):
    """Any value that is not a state run is printed as `nested` prints it."""

    def add(self, result: Result) -> str:
        states = state_results(result.value)
        if states is None:
            return super().add(result)
        tags = {id(state): str(tag) for tag, state in result.value.items()}
        name = clean_line(result.device)
        lines = [self._paint(GREEN if result.ok else RED, f"{name}:")]
        for state in states:
            lines += self._state(state, tags[id(state)])
        lines += ["", self._paint(CYAN, f"Summary for {name}"), *self._summary(states)]
        if any("outcome" in state for state in states) and result.status != "failed":
            lines.append(self._paint(RED, clean_line(f"Stopped: {result.status}: {result.error}")))
        return textwrap.indent("\n".join(lines) + "\n", self._margin)

    def _paint(self, color: str, text: str) -> str:
        return f"{color}{text}{RESET}" if self.style.color and color else text

    def _state(self, state: State, tag: str) -> list[str]:
        failed, changed = state.get("result") is False, state_changed(state)
        if not (failed or changed or self.style.state_verbose):
            return []
        word, color = "Clean", GREEN
        if failed:
            word, color = "Failed", RED
        elif changed:
            word, color = ("Differs", YELLOW) if state.get("result") is None else ("Changed", CYAN)
        function = f"{tag.partition('_|-')[0]}.{tag.rpartition('_|-')[2]}"
        mode = self.style.state_output
        full = {"terse": False, "mixed": failed, "changes": failed or changed}
        if full.get(mode.removesuffix("_id"), True):
            return self._block(state, function, color)
        name = state.get("__id__" if mode.endswith("_id") else "name")
        line = f"  Name: {name} - Function: {function} - Result: {word}"
        return [self._paint(color, clean_line(line))]

    def _block(self, state: State, function: str, color: str) -> list[str]:
        id_, carrier = state.get("__id__"), state.get("carried_by")
        comment, _, pending = str(state.get("comment", "")).partition(DIFF_HEADING)
        started = state.get("start_time")
        fields = {
            "ID": id_,
            "Function": function,
            "Name": None if state.get("name") == id_ else state.get("name"),
            "Result": str(state.get("result")),
            "Comment": comment.strip(),
            "Outcome": state.get("outcome"),
            "Carried by": carrier,
            "Started": started or None,
            "Duration": f"{state.get('duration')} ms" if started else None,
        }
        lines = [self._paint(color, "-" * 10)]
        for label, value in fields.items():
            if value is not None:
                first, *rest = clean_block(str(value)).split("\n")
                block = [f"{label:>{_LABEL}}: {first}", *(_INDENT + line for line in rest)]
                lines += [self._paint(color, line.rstrip()) for line in block]
        lines.append(self._paint(color, f"{'Changes':>{_LABEL}}:"))
        return lines + self._changes(state.get("changes") or {}, pending)

    def _changes(self, changes: Any, diff: str) -> list[str]:
        if isinstance(changes, Mapping) and isinstance(changes.get("diff"), str):
            changes = dict(changes)
            diff = changes.pop("diff")
        lines = []
        if changes:
            text = Nested(replace(self.style, indent=len(_INDENT))).document(changes)
            lines = text.removesuffix("\n").split("\n")
        if diff:
            lines.append(f"{_INDENT}{self._paint(CYAN, 'diff')}:")
            for line in clean_block(diff).strip("\n").split("\n"):
                lines.append(f"{_INDENT}    {self._paint(diff_color(line), line)}".rstrip())
        return lines

    def _summary(self, states: list[State]) -> list[str]:
        failed = sum(state.get("result") is False for state in states)
        counts = {
            "pending": sum(state.get("result") is None for state in states),
            "changed": sum(s.get("result") is True and state_changed(s) for s in states),
        }
        detail = ", ".join(f"{kind}={count}" for kind, count in counts.items() if count)
        durations = (state.get("duration") for state in states)
        seconds = sum(ms for ms in durations if isinstance(ms, int | float)) / 1000
        return [
            self._paint(CYAN, _RULE),
            self._paint(GREEN, f"Succeeded: {len(states) - failed}")
            + (f" ({detail})" if detail else ""),
            self._paint(RED if failed else CYAN, f"Failed:    {failed}"),
            self._paint(CYAN, _RULE),
            self._paint(CYAN, f"Total states run: {len(states):>5}"),
            self._paint(CYAN, f"Total run time: {seconds:>7.3f} s"),
        ]
