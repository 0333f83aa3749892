"""Reads lines in which a quoted value may run over several rows."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sproxy.configtree.parser import Line
from sproxy.platforms.definition import Platform, compiled

NOT_CONFIG = "is a command, not configuration; remove it, or run it with net.cli"
QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"', re.DOTALL)
_QUOTE_OR_ESCAPE = re.compile(r'\\.|"')
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029]")


def rows(text: str) -> list[str]:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def whole_lines(text: str, platform: Platform) -> Iterator[Line]:
    """Each line but the comments, without its indentation."""
    comments = tuple(platform.config.comments)
    held: list[str] = []
    first, is_open = 0, False
    for number, row in enumerate(rows(text), 1):
        if not held:
            first, row = number, row.lstrip()
            if not row or row.startswith(comments):
                continue
        held.append(row)
        if '"' in row and _QUOTE_OR_ESCAPE.findall(row).count('"') % 2:
            is_open = not is_open
        if not is_open:
            yield Line(first, 0, "\n".join(held).rstrip())
            held = []
    if held:
        raise Line(first, 0, held[0]).refused("opens a quote that is never closed")


def check_one_command(line: Line, platform: Platform) -> None:
    if found := _CONTROL.search(line.text):
        raise line.refused(f"holds the control character {found[0]!r}")
    if compiled(platform.config.chained).search(QUOTED.sub('""', line.text)):
        raise line.refused(NOT_CONFIG)
