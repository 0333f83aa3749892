"""Reads a reply with one of ntc-templates' templates, so that an odd row costs only itself."""

from __future__ import annotations

import functools
import io
import re
from importlib import resources
from typing import Any

import textfsm

from sproxy.core.errors import DeviceError
from sproxy.platforms.tables import Row, Table

_LOG_MESSAGE = re.compile(r"%+\w[\w-]*[-/]\d[-/]\w|^\d\d:\d\d:\d\d echo: ")
#: A rule that takes one of these takes any text, so it recognises nothing.
_ANY_TEXT = ("", "\1 \1", "\1 \1.", "Qq qq qq qq")


class _Parser(textfsm.TextFSM):  # type: ignore[misc]
    """Tells whether a line gave a value. Many templates pass over a row that they cannot read."""

    took_value = False

    def _AssignVar(self, matched: Any, value: str) -> None:
        self.took_value = True
        super()._AssignVar(matched, value)

    def feed(self, line: str) -> bool:
        """Parse one line. False if the template refuses it."""
        self.took_value = False
        try:
            self.ParseText(line + "\n", eof=False)
        except textfsm.TextFSMError:
            return False
        return True

    def rows(self, eof: bool = False) -> list[list[Any]]:
        found: list[list[Any]] = self.ParseText("", eof=eof)
        return found


class Parsed:
    """A reply's rows, and the lines that should have been rows."""

    def __init__(self, platform: str, table: Table, starts: str, reply: str) -> None:
        """`starts` finds a row's first line, where the table has no pattern of its own."""
        name = table.template or table.command.lstrip("/").replace(" ", "_")
        self._parser = _Parser(io.StringIO(_template(f"{platform}_{name}.textfsm")))
        self._table = table
        self._lines = [line for line in reply.splitlines() if not _LOG_MESSAGE.search(line)]
        self.names = [name.lower() for name in self._parser.header]
        self.rows: list[Row] = []
        self.unreadable: list[str] = []
        self._read(re.compile(table.starts or starts or "(?!)"))

    def _read(self, starts: re.Pattern[str]) -> None:
        parser, blocks = self._parser, self._table.blocks
        sources: dict[int, str] = {}
        in_lost_row = False
        for line in self._lines:
            is_first = bool(starts.match(line))
            if in_lost_row and not is_first:  # its values would go to the row before it
                continue
            before = len(parser.rows())
            accepted = parser.feed(line)
            is_lost = is_first and not (accepted and parser.took_value)
            in_lost_row = is_lost and blocks
            if is_lost or (not accepted and not blocks and line.strip()):
                self.unreadable.append(line.strip())
            if not blocks and len(parser.rows()) > before:
                sources[before] = line.strip()
        for number, values in enumerate(parser.rows(eof=True)):
            row = dict(zip(self.names, values, strict=True))
            self.rows.append(row | {"line": sources.get(number, "")})

    def is_empty_table(self) -> bool:
        """Whether a reply with no rows is blank, or has a heading that the template knows."""
        lines = [line.strip() for line in self._lines if re.search(r"\w", line)]
        said_empty = [line for line in lines if re.match(self._table.empty or "(?!)", line)]
        if set(self.unreadable) - set(said_empty):
            return False
        if said_empty or not lines:
            return True
        rules = [rule for rules in self._parser.states.values() for rule in rules]
        patterns = [re.compile(rule.regex) for rule in rules if rule.line_op != "Error"]
        specific = [each for each in patterns if not any(map(each.match, _ANY_TEXT))]
        worded = [line for line in self._lines if re.search(r"\w", line)]
        return any(each.match(line) for line in worded for each in specific)


@functools.cache
def _template(name: str) -> str:
    try:
        return (resources.files("ntc_templates") / "templates" / name).read_text("utf-8")
    except OSError:
        raise DeviceError(f"ntc-templates has no {name}; upgrade that package") from None
