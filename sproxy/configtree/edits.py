"""Edits to a config's text, by pattern or between markers."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sproxy.core.errors import UsageError

Flags = int | str | Sequence[int | str]


def compiled(pattern: str, flags: Flags) -> re.Pattern[str]:
    """`flags` is a number, or the names that `re` has for them."""
    value = 0
    for flag in flags if isinstance(flags, (list, tuple)) else [flags]:
        name = str(int(flag) if isinstance(flag, int) else flag).upper()
        known = int(name) if name.isdecimal() else re.RegexFlag.__members__.get(name)
        if known is None or known & re.DEBUG:  # which prints to the standard output
            raise UsageError(f"{flag!r} is not a flag; use names such as IGNORECASE and MULTILINE")
        value |= known
    try:
        return re.compile(pattern, value)
    except (re.error, ValueError, OverflowError) as exc:
        raise UsageError(f"{pattern!r} is not a regular expression: {exc}") from None


def replace_pattern(
    text: str,
    pattern: str,
    repl: str,
    count: int = 0,
    flags: Flags = re.MULTILINE,
    append_if_not_found: bool = False,
    prepend_if_not_found: bool = False,
    not_found_content: str | None = None,
    backslash_literal: bool = False,
) -> str:
    _one_end(append_if_not_found, prepend_if_not_found)
    if count < 0:
        raise UsageError("count must be a number of matches, or 0 for all")
    template = repl.replace("\\", "\\\\") if backslash_literal else repl
    try:
        edited, found = compiled(pattern, flags).subn(template, text, count=count)
    except (re.error, IndexError) as exc:
        raise UsageError(f"repl cannot be used with this pattern: {exc}") from None
    content = repl if not_found_content is None else not_found_content
    if (
        found
        or not (append_if_not_found or prepend_if_not_found)
        or f"\n{content}\n" in f"\n{text}\n"
    ):
        return edited
    return _added(text, content, prepend_if_not_found)


def blockreplace(
    text: str,
    marker_start: str,
    marker_end: str,
    content: str = "",
    append_if_not_found: bool = False,
    prepend_if_not_found: bool = False,
) -> str:
    """Replace the lines between the first that holds one marker and the next with the other."""
    _one_end(append_if_not_found, prepend_if_not_found)
    if not (marker_start and marker_end):
        raise UsageError("marker_start and marker_end must not be empty")
    rows, block = text.split("\n"), content.splitlines()
    start = next((at for at, row in enumerate(rows) if marker_start in row), None)
    if start is None:
        if not (append_if_not_found or prepend_if_not_found):
            raise UsageError(f"the config has no line with marker_start, {marker_start!r}")
        return _added(text, "\n".join([marker_start, *block, marker_end]), prepend_if_not_found)
    end = next((at for at in range(start + 1, len(rows)) if marker_end in rows[at]), None)
    if end is None:
        raise UsageError(f"the config has no line with marker_end, {marker_end!r}, after the start")
    return "\n".join([*rows[: start + 1], *block, *rows[end:]])


def _one_end(append: bool, prepend: bool) -> None:
    if append and prepend:
        raise UsageError("choose one of append_if_not_found and prepend_if_not_found")


def _added(text: str, content: str, first: bool) -> str:
    if first:
        return f"{content}\n{text}"
    body = text.rstrip()
    if body.endswith("\nend"):  # a device reads no further
        return f"{body.removesuffix('end')}{content}\nend\n"
    return f"{body}\n{content}\n"
