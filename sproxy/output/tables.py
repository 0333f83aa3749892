"""A row for each entry, across devices: aligned for people, or as CSV."""

from __future__ import annotations

import csv
import io
import unicodedata
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from sproxy.core.results import Result
from sproxy.output import Outputter, Style
from sproxy.output.columns import joined
from sproxy.output.rows import Row, data_rows, grid, result_rows
from sproxy.output.text import CYAN, RED, RESET, clean_block, clean_line

if TYPE_CHECKING:
    from sproxy.output.query import Answer

#: A longer cell pushes its own row out of line, and does not widen every other row.
MAX_WIDTH = 120
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


class _Rows(Outputter):
    shows_failures = False
    collects = True

    def __init__(self, style: Style) -> None:
        super().__init__(style)
        self._rows: list[Row] = []

    def document(self, data: Any) -> str:
        return self._render(*grid(list(data_rows(data))))

    def add(self, result: Result) -> str:
        self._rows += result_rows(result)
        return ""

    def end(self) -> str:
        return self._render(*grid(self._rows)) if self._rows else ""

    def answer(self, answer: Answer) -> str:
        columns, failed = answer.columns, answer.failed
        if failed and "device" not in columns:
            columns = ["device", *columns]
        header = ["out.error" if name == "error" else name for name in columns]
        cells = [[joined(row.get(name)) for name in columns] for row in answer.rows]
        if failed:
            header.append("error")
            cells = [[*line, ""] for line in cells]
            for result in failed:
                line = [result.device if name == "device" else None for name in columns]
                cells.append([*line, f"{result.status}: {result.error}"])
        return self._render(header, cells) if header else ""

    def _render(self, header: list[str], cells: list[list[Any]]) -> str:
        raise NotImplementedError


class Csv(_Rows):
    def _render(self, header: list[str], cells: list[list[Any]]) -> str:
        out = io.StringIO()
        csv.writer(out, lineterminator="\n").writerows(
            [_inert(cell) if isinstance(cell, str) else cell for cell in row]
            for row in (header, *cells)
        )
        return out.getvalue()


def _inert(text: str) -> str:
    """A leading apostrophe makes a spreadsheet show the text instead of running it."""
    text = clean_block(text)
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text


class Table(_Rows):
    def _render(self, header: list[str], cells: list[list[Any]]) -> str:
        if not header:
            return ""
        has_errors = header[-1] == "error"
        errors = [row.pop() if has_errors else "" for row in cells]
        titles = [clean_line(title) for title in header[: len(header) - has_errors]]
        blocks = [_lines(row) for row in cells]
        columns = zip(titles, *(line for block in blocks for line in block), strict=True)
        widths = [min(max(map(text_width, set(column))), MAX_WIDTH) for column in columns]
        head, bad, reset = (CYAN, RED, RESET) if self.style.color else ("", "", "")
        out = [head + align(titles, widths) + reset, "  ".join("-" * width for width in widths)]
        for block, error in zip(blocks, errors, strict=True):
            lines = [align(line, widths) for line in block]
            if error:
                # It follows the last filled cell: in a column of its own it would be off screen.
                error = clean_line(" ".join(error.split()))
                lines[0] = f"{bad}{lines[0]:{widths[0]}}  {error}{reset}"
            out += lines
        return "\n".join(out) + "\n"


def _lines(row: list[Any]) -> list[Any]:
    """The screen lines of a row: several, if a cell has several."""
    texts = ["" if cell is None else str(cell) for cell in row]
    if "".join(texts).isprintable():
        return [texts]
    split = (clean_block(text).expandtabs().rstrip("\n").split("\n") for text in texts)
    return list(zip_longest(*split, fillvalue=""))


def align(line: list[str], widths: list[int]) -> str:
    aligned = "  ".join(map(str.ljust, line, widths))
    if not aligned.isascii():
        pairs = zip(line, widths, strict=True)
        aligned = "  ".join(text + " " * (width - text_width(text)) for text, width in pairs)
    return aligned.rstrip()


def text_width(text: str) -> int:
    """The number of terminal columns that the text takes."""
    if text.isascii() or len(text) > 2 * MAX_WIDTH:
        return len(text)
    spacing = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)
