"""Outputters: each turns results into text, and knows nothing of where the text goes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from types import MappingProxyType
from typing import Any

from sproxy.core.errors import UsageError, suggest_or_list
from sproxy.core.results import Result, printed

#: Name -> `module:Class` in this package. Only the chosen one is imported.
OUTPUTTERS: Mapping[str, str] = MappingProxyType(
    {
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


class Outputter:
    """Call `add` for each result and then `end`; or `document` once, for any other data."""

    #: Whether the text makes failures plain. If not, they are also told on standard error.
    shows_failures = True
    #: Whether it prints nothing before `end`, and so may as well be given results in order.
    collects = False
    #: Whether that order is by name, as in Salt's outputter, rather than the roster's.
    sorts = False

    def __init__(self, style: Style) -> None:
        self.style = style

    def document(self, data: Any) -> str:
        """The whole text for plain data."""
        raise NotImplementedError

    def add(self, result: Result) -> str:
        """The text that can be printed now that this result has arrived."""
        return self.document({result.device: printed(result)})

    def end(self) -> str:
        """The text that completes the output."""
        return ""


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
