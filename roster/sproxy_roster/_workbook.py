"""The sheets of an .xlsx workbook, as the rows of text that saving them as CSV would give."""

from __future__ import annotations

import datetime
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sproxy.core.errors import ConfigError

MAX_UNPACKED_MB = 200
MAX_ROWS = 200_000
MAX_COLUMNS = 500
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["'][A-Z]+(\d+):[A-Z]+(\d+)["']""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_DIGITS = re.compile(r"(0+)(?:\.(0+))?(%?)")


class Guessed(str):
    """The text of a date, a formatted number or an error: maybe not what was typed there."""


class Workbook:
    def __init__(self, data: bytes, path: Path) -> None:
        self._data, self._path = data, path
        with self._reading():
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                size = sum(member.file_size for member in archive.infolist())
            if size > MAX_UNPACKED_MB << 20:
                raise ConfigError(
                    f"{path}: unpacks to more than {MAX_UNPACKED_MB} MB; "
                    "save the sheet of devices in a file of its own"
                )
            self._book = self._open(values=True)
        sheets = self._book.worksheets
        self.names: list[str] = [sheet.title for sheet in sheets]
        self.visible = [sheet.title for sheet in sheets if sheet.sheet_state == "visible"]

    def _open(self, values: bool) -> Any:
        try:
            import openpyxl
        except ImportError:
            raise ConfigError(
                f"{self._path}: is a workbook; to read it, run `pip install openpyxl`, "
                "or save the sheet as 'CSV UTF-8'"
            ) from None
        file = io.BytesIO(self._data)
        return openpyxl.load_workbook(file, read_only=True, data_only=values, keep_links=False)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="openpyxl")  # of styles and the like
                yield
        except ConfigError:
            raise
        except Exception as exc:  # openpyxl lets through whatever its parsers raise
            raise ConfigError(
                f"{self._path}: is a workbook that cannot be read ({type(exc).__name__}); "
                "save it as .xlsx or as 'CSV UTF-8'"
            ) from None

    def head(self, name: str, count: int) -> list[list[str]]:
        with self._reading():
            rows = itertools.islice(self._cells(self._book, name), count)
            return [[_text(cell) for cell in row] for row in rows]

    def rows(self, name: str, header: int) -> list[tuple[int, list[str]]]:
        """The header's row and those below it that hold anything, each with its number."""
        place = f"{self._path}[{name}]"
        with self._reading():
            with self._book[name]._get_source() as file:
                source = file.read()
            rows = []
            for number, row in enumerate(self._cells(self._book, name), 1):
                if number >= header and any(cell.value is not None for cell in row):
                    rows.append((number, [_text(cell) for cell in row]))
            if _FORMULA.search(source):
                self._check_formulas(name, header, place)
        for first, last in (map(int, span) for span in _MERGED.findall(source)):
            if header < first < last:
                raise ConfigError(
                    f"{place}:{first}: cells are merged down to row {last}, and only the first "
                    "row holds their value; unmerge them, and fill in each row"
                )
        return rows

    def _cells(self, book: Any, name: str) -> Iterator[tuple[Any, ...]]:
        sheet = book[name]
        sheet.reset_dimensions()  # some programs state them wrongly
        for number, row in enumerate(sheet.iter_rows(), 1):
            if len(row) > MAX_COLUMNS or number > MAX_ROWS:
                beyond = row[MAX_COLUMNS:] if number <= MAX_ROWS else row
                if any(cell.value is not None for cell in beyond) or number > 1 << 20:
                    raise ConfigError(
                        f"{self._path}[{name}]:{number}: a sheet may have {MAX_ROWS:,} rows "
                        f"and {MAX_COLUMNS} columns; split it"
                    )
            yield row[:MAX_COLUMNS]

    def _check_formulas(self, name: str, header: int, place: str) -> None:
        """A workbook that a script wrote has formulas without results. They would read as empty."""
        written = self._cells(self._open(values=False), name)
        pairs = zip(written, self._cells(self._book, name), strict=True)
        for formulas, values in itertools.islice(pairs, header - 1, None):
            for formula, value in zip(formulas, values, strict=True):
                if formula.data_type == "f" and value.value is None and value.data_type == "n":
                    raise ConfigError(
                        f"{place}:{formula.row}: the formula in {formula.coordinate} has no "
                        "saved result; open the workbook in a spreadsheet program, and save it"
                    )


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format or "General")
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return Guessed(str(value).removesuffix(" 00:00:00"))
    return Guessed(value) if cell.data_type == "e" else str(value)


def _number(value: float, layout: str) -> str:
    """A number as its cell shows it: version 15.10 is stored as 15.1, and site 007 as 7."""
    if digits := _DIGITS.fullmatch(layout):
        whole, decimals, percent = digits[1], digits[2] or "", digits[3]
        width = len(whole) + len(decimals) + bool(decimals)
        return f"{value * (100 if percent else 1):0{width}.{len(decimals)}f}{percent}"
    text = str(int(value)) if value == int(value) and abs(value) < 1e15 else f"{value:.15g}"
    return text if layout in ("General", "@") and abs(value) < 1e15 else Guessed(text)
