"""Reads the diffs that devices write. This is the one place where a diff's text is parsed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sproxy.configtree.diff import Diff, Operation, surplus
from sproxy.core.data import line_diff


@dataclass(frozen=True, eq=False)
class _Row:
    text: str
    #: The rows that enclose it, outermost first. A closing brace lies inside what it closes.
    parents: tuple[_Row, ...]

    @property
    def operation(self) -> Operation:
        path = tuple(parent.text.strip("+- ") for parent in self.parents)
        return Operation(self.text[0] == "+", path, self.text[1:].strip())


def read(text: str) -> Diff:
    return Diff(tuple(row.operation for row in _changed_rows(text)), text)


def of_texts(old: str, new: str, context: int = 3) -> Diff:
    """Compare two configs line by line, where their syntax is not known."""
    return read(line_diff(old.splitlines(), new.splitlines(), context))


def shares(diffs: Sequence[str]) -> tuple[Diff, ...]:
    """From the device's diff after each of several texts, what each text changed."""
    rounds = [[], *(list(_changed_rows(text)) for text in diffs)]
    return tuple(read(_share(before, after)) for before, after in pairwise(rounds))


def _share(before: list[_Row], after: list[_Row]) -> str:
    old, new = [row.operation for row in before], [row.operation for row in after]
    # A line that has left the diff was undone by this text.
    signed = [(before[at], "-" if old[at].added else "+") for at in surplus(old, new)]
    signed += [(after[at], after[at].text[0]) for at in surplus(new, old)]
    lines: dict[_Row, str] = {}
    for row, sign in signed:
        for parent in row.parents:
            changed = parent.text.startswith(("+", "-"))
            lines.setdefault(parent, f" {parent.text[1:]}" if changed else parent.text)
        lines[row] = sign + row.text[1:]
    return "\n".join(lines.values())


def _changed_rows(diff: str) -> Iterator[_Row]:
    stack: list[tuple[int, _Row]] = []
    for text in diff.splitlines():
        body = text[1:] if text.startswith(("+", "-", " ", "!")) else text
        if not body.strip():
            continue
        if text.startswith(("@@", "+++ ", "--- ")):
            stack = []
            continue
        depth = -1 if text.startswith("[edit") else len(body) - len(body.lstrip())
        if body.strip() == "}":
            depth += 1
        while stack and stack[-1][0] >= depth:
            stack.pop()
        row = _Row(text, tuple(parent for _, parent in stack))
        stack.append((depth, row))
        if text.startswith(("+", "-")):
            yield row
