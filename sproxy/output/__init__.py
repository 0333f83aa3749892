"""Outputters: each turns results into text, and knows nothing of where the text goes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import UsageError, suggest_or_list
from sproxy.core.results import Result, printed

if TYPE_CHECKING:
    from sproxy.output.query import Answer

#: Name -> `module:Class` in this package. Only the chosen one is imported.
OUTPUTTERS: Mapping[str, str] = MappingProxyType(
    {
        "human": "human:Human",
        "nested": "nested:Nested",
        "highstate": "highstate:Highstate",
        "json": "as_json:Json",
        "jsonl": "as_json:JsonLines",
        "yaml": "as_yaml:Yaml",
        "table": "tables:Table",
        "csv": "tables:Csv",
        "junit": "junit:Junit",
        "markdown": "markdown:Markdown",
        "html": "html:Html",
        "dot": "network.graphs:Dot",
        "mermaid": "network.graphs:Mermaid",
        "txt": "plain:Txt",
        "raw": "plain:Raw",
        "pprint": "plain:Pretty",
        "quiet": "plain:Quiet",
    }
)


@dataclass(frozen=True)
class Style:
    """What the user and the destination ask of an outputter."""

    color: bool = False
    #: `--out-indent`; negative means one line, and None the outputter's own default.
    indent: int | None = None
    #: The destination is not UTF-8, so formats that have escapes must use them.
    ascii_only: bool = False
    jid: str = ""
    #: For reports: what ran, whether as a dry run, and whether a change counts as a failure.
    function: str = ""
    test: bool = False
    fail_on_change: bool = False
    #: How much `highstate` shows: the config keys of these names.
    state_output: str = "full"
    state_verbose: bool = True
    #: The terminal's columns, or 0 where there is no limit.
    width: int = 0


class Outputter:
    """Call `add` for each result and then `end`; or `document` once, for any other data."""

    #: Whether the text makes failures plain. If not, they are also told on standard error.
    shows_failures = True
    #: Whether it prints nothing before `end`, and so may as well be given results in order.
    collects = False
    #: Whether that order is by name, as in Salt's outputter, rather than the roster's.
    sorts = False
    #: Whether `--where`, `--columns` and `--sort` can be used with it.
    takes_rows = True
    #: Whether its `answer` also tells of failures and of what the envelopes say.
    shows_remarks = False
    #: Whether it masks secrets even under `--show-secrets`.
    hides_secrets = False

    def __init__(self, style: Style) -> None:
        self.style = style

    @classmethod
    def vet(cls, function: str) -> None:
        """Refuse, before a job starts, a function whose results it could not show."""

    def document(self, data: Any) -> str:
        """The whole text for plain data."""
        raise NotImplementedError

    def add(self, result: Result) -> str:
        """The text that can be printed now that this result has arrived."""
        return self.document({result.device: printed(result)})

    def end(self) -> str:
        """The text that completes the output."""
        return ""

    def answer(self, answer: Answer) -> str:
        """The whole text for the rows that a query chose, in place of `add` and `end`."""
        return self.document(answer.as_data())


def usual_outputter(function: str, on_terminal: bool) -> str:
    """The name of the outputter for a job, where the user has chosen none."""
    if on_terminal:
        return "human"
    return "highstate" if function.startswith("state.") else "nested"


def outputter(name: str) -> type[Outputter]:
    """Find an outputter by the name that users give it."""
    if name not in OUTPUTTERS:
        hint = suggest_or_list(name, OUTPUTTERS)
        raise UsageError(f"there is no outputter {name!r}{hint}")
    module, _, attribute = OUTPUTTERS[name].partition(":")
    found: type[Outputter] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return found


def sorted_keys(mapping: Mapping[Any, Any]) -> list[Any]:
    """The keys in order, even if they are of mixed types."""
    try:
        return sorted(mapping)
    except TypeError:
        return sorted(mapping, key=str)
