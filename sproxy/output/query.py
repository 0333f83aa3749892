"""`--where`, `--columns` and `--sort`: a question about the rows of all devices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sproxy.core.errors import UsageError, suggest
from sproxy.core.results import Result
from sproxy.jobs.redaction import masked
from sproxy.output import Outputter
from sproxy.output.columns import Record, column_names, joined, records, shape_of, unwrap
from sproxy.output.order import natural

if TYPE_CHECKING:
    from jinja2 import Environment

MAX_EXPRESSION = 10_000
#: Every row gets every column, so with no limit the output could grow with the square of the data.
MAX_COLUMNS = 2_000
_DESCENDING = ":desc"


class Where:
    """A Jinja expression whose variables are a row's columns."""

    def __init__(self, text: str, sandbox: Environment) -> None:
        from jinja2 import TemplateError, nodes
        from jinja2.parser import Parser

        if len(text) > MAX_EXPRESSION:
            raise UsageError(f"--where takes at most {MAX_EXPRESSION:,} characters")
        try:
            self._evaluate = sandbox.compile_expression(text, undefined_to_none=False)
            tree = nodes.Output([Parser(sandbox, text, state="variable").parse_expression()])
        except (TemplateError, RecursionError, SyntaxError) as error:
            why = error.message if isinstance(error, TemplateError) else "it is nested too deeply"
            example = """--where 'not is_up and description == "uplink"'"""
            raise UsageError(f"--where: {why}; write an expression, as in {example}") from None
        self._names = list(dict.fromkeys(node.name for node in tree.find_all(nodes.Name)))
        self._built_in = {*sandbox.globals, "row"}

    def select(self, rows: list[Record], columns: list[str]) -> list[Record]:
        used = [name for name in self._names if name in columns or name not in self._built_in]
        _require("--where", used, columns)
        blank = dict.fromkeys(columns) if "row" in self._names and "row" not in used else None
        return [row for row in rows if self._matches(row, used, blank)]

    def _matches(self, row: Record, used: list[str], blank: Record | None) -> bool:
        variables = {name: row.get(name) for name in used}
        if blank:
            variables["row"] = blank | row
        try:
            return bool(self._evaluate(variables))
        except Exception as error:  # an expression may raise anything
            if isinstance(error, TypeError) and None in variables.values():
                return False  # a missing number is neither more nor less than another
            raise UsageError(f"--where fails on a row of {row['device']}: {error}") from None


@dataclass(frozen=True)
class Query:
    where: Where | None = None
    columns: Sequence[str] = ()
    sort: Sequence[str] = ()

    def answer(self, rows: list[Record]) -> tuple[list[str], list[Record]]:
        """The columns to show, and the rows that match, in order."""
        columns = column_names(rows)
        if not rows:
            return list(self.columns), []
        if len(columns) > MAX_COLUMNS and not self.columns:
            raise UsageError(
                f"the rows have over {MAX_COLUMNS:,} columns; name some with --columns"
            )
        _require("--columns", self.columns, columns)
        _require("--sort", [name.removesuffix(_DESCENDING) for name in self.sort], columns)
        if self.where:
            rows = self.where.select(rows, columns)
        for name in reversed(self.sort):
            rows = _sorted(rows, name.removesuffix(_DESCENDING), name.endswith(_DESCENDING))
        return list(dict.fromkeys(self.columns)) or columns, rows


def _require(flag: str, names: Sequence[str], columns: list[str]) -> None:
    for name in names:
        if name not in columns:
            hint = suggest(name, columns) or "."
            listed = ", ".join(columns)
            raise UsageError(f"{flag}: there is no column {name!r}{hint} The columns are {listed}")


def _sorted(rows: list[Record], name: str, descending: bool) -> list[Record]:
    """Rows with nothing in the column come last, in either direction."""
    cells = [joined(row.get(name)) for row in rows]
    distinct = dict.fromkeys(cell for cell in cells if cell not in (None, ""))
    rank = {cell: n for n, cell in enumerate(sorted(distinct, key=natural, reverse=descending))}
    ranks = [rank.get(cell, len(rank)) for cell in cells]
    return [rows[place] for place in sorted(range(len(rows)), key=ranks.__getitem__)]


@dataclass(frozen=True)
class Answer:
    """The rows that a query chose, and what no query may hide."""

    columns: list[str]
    rows: list[Record]
    #: How many rows there were to choose from, and whether the user named the columns.
    total: int
    named: bool
    results: list[Result]

    @property
    def failed(self) -> list[Result]:
        return [result for result in self.results if not result.ok]

    def as_data(self) -> list[Record]:
        rows = [{name: row.get(name) for name in self.columns} for row in self.rows]
        return rows + [
            {"device": result.device, "status": result.status.value, "error": result.error}
            for result in self.failed
        ]


class Selecting(Outputter):
    """Stands in front of another outputter, and gives it the answer to a query at the end."""

    collects = True

    def __init__(self, inner: Outputter, query: Query) -> None:
        super().__init__(inner.style)
        self._inner, self._query = inner, query
        self._results: list[Result] = []
        self._rows: list[Record] = []
        self.shows_failures = inner.shows_remarks
        #: For standard error: what the devices' envelopes said, and why there is no answer.
        self.remarks: list[str] = []
        self.error: UsageError | None = None

    def add(self, result: Result) -> str:
        if self._inner.hides_secrets:
            result = masked(result)
        self._results.append(result)
        data, remarks = unwrap(result.value)
        self._rows += records(result.device, data, shape_of(self.style.function))
        if result.ok and not self._inner.shows_remarks:
            self.remarks += [f"{result.device}: {k}: {joined(v)}" for k, v in remarks.items()]
        return ""

    def end(self) -> str:
        query = self._query
        try:
            columns, rows = query.answer(self._rows)
        except UsageError as error:
            self.error = error
            failed = [result for result in self._results if not result.ok]
            told = failed if self.shows_failures else []
            return "".join(map(self._inner.add, told)) + self._inner.end() if told else ""
        answer = Answer(columns, rows, len(self._rows), bool(query.columns), self._results)
        return self._inner.answer(answer)
