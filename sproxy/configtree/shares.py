"""Divide a device's diff among the texts that were loaded one after another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class _Row:
    text: str
    #: The lines that enclose it, outermost first. A closing brace lies inside what it closes.
    parents: tuple[_Row, ...]

    @property
    def change(self) -> str:
        return self.text[0] + self.text[1:].strip()

    @property
    def place(self) -> tuple[str, ...]:
        return (*(parent.text.strip("+- ") for parent in self.parents), self.change)


def shares_of(diffs: Sequence[str]) -> list[str]:
    """From the diff after each text, the lines that each text changed, under their parents."""
    rounds = [[], *(list(_changed_rows(diff)) for diff in diffs)]
    return [_share(rounds[at], rounds[at + 1]) for at in range(len(diffs))]


def beyond(known: str, diff: str) -> str:
    """The lines of a diff that another does not have, under their parents."""
    rows = _only_in(list(_changed_rows(diff)), list(_changed_rows(known)))
    return _shown([(row, row.text[0]) for row in rows])


def _share(before: list[_Row], after: list[_Row]) -> str:
    # A line that has left the diff was undone by this text.
    undone = [(row, "-" if row.text[0] == "+" else "+") for row in _only_in(before, after)]
    return _shown([*undone, *((row, row.text[0]) for row in _only_in(after, before))])


def _shown(rows: list[tuple[_Row, str]]) -> str:
    lines: dict[_Row, str] = {}
    for row, sign in rows:
        for parent in row.parents:
            changed = parent.text.startswith(("+", "-"))
            lines.setdefault(parent, f" {parent.text[1:]}" if changed else parent.text)
        lines[row] = sign + row.text[1:]
    return "\n".join(lines.values())


def _only_in(rows: list[_Row], others: list[_Row]) -> Iterator[_Row]:
    """The count of a line says how many are new, and its place says which."""
    surplus = Counter(row.change for row in rows) - Counter(row.change for row in others)
    known = Counter(row.place for row in others)
    for row in rows:
        if known[row.place]:
            known[row.place] -= 1
        elif surplus[row.change]:
            surplus[row.change] -= 1
            yield row


def _changed_rows(diff: str) -> Iterator[_Row]:
    stack: list[tuple[int, _Row]] = []
    for text in diff.splitlines():
        body = text[1:] if text.startswith(("+", "-", " ", "!")) else text
        if text.startswith(("@@", "+++ ", "--- ")) or not body.strip():
            stack = stack if not body.strip() else []
            continue
        depth = -1 if text.startswith("[edit") else len(body) - len(body.lstrip())
        depth += body.strip() == "}"
        while stack and stack[-1][0] >= depth:
            stack.pop()
        row = _Row(text, tuple(parent for _, parent in stack))
        stack.append((depth, row))
        if text.startswith(("+", "-")):
            yield row
