"""A device's unified diff without the lines around a change, which differ from device to device."""

from __future__ import annotations

import re

_HEADER = re.compile(r"^@@ .* @@$", re.M)


def without_context(diff: str) -> str:
    """The changed lines and the sections that hold them. A diff of another form stays as it is."""
    before, *hunks = _HEADER.split(diff)
    if before or not hunks:
        return diff
    kept: list[str] = []
    for hunk in hunks:
        lines = _changes(hunk.strip("\n").split("\n"))
        if lines is None:
            return diff
        kept += lines
    return "\n".join(kept)


def _changes(lines: list[str]) -> list[str] | None:
    """None if the lines do not show which section a change is in."""
    kept: set[int] = set()
    sections: list[tuple[int, int]] = []  # the indentation and the number of each open one
    for number, line in enumerate(lines):
        text = line[1:]
        if text.startswith("banner "):  # its text is not indented
            return None
        indent = len(text) - len(text.lstrip())
        while sections and sections[-1][0] >= indent:
            sections.pop()
        sections.append((indent, number))
        if line.startswith(("+", "-")):
            if sections[0][0] > 0:
                return None
            kept.update(each for _, each in sections)
    return [lines[number] for number in sorted(kept)]
