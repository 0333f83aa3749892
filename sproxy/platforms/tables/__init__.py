"""How the rows of ntc-templates' tables become NAPALM's shapes, in one file for each platform.

A definition names its file in `Getters.tables`, so the file is imported only for a getter.
"""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sproxy.platforms.definition import Platform

#: A template's values by their names in lower case. A row of one line has that under "line".
Row = Mapping[str, Any]
#: The name of a template's value, or a function of the row.
Field = str | Callable[[Row], object]


@dataclass(frozen=True)
class Table:
    """A command, and which of its template's values gives each of NAPALM's fields."""

    command: str
    fields: Mapping[str, Field]
    #: The template's file name without its platform and suffix, if that is not the command.
    template: str = ""
    #: A pattern for the first line of each row.
    starts: str = ""
    #: Whether a row has many lines. One that the template does not know is then passed over.
    blocks: bool = False
    #: A pattern for a line that marks a reply with no rows, where the template knows none.
    empty: str = ""
    #: Tells the rows that are no entries, and are left out.
    skip: Callable[[Row], object] | None = None


@dataclass(frozen=True)
class Tables:
    """One platform's getters. Of several tables, the first gives the rows and the rest add."""

    vendor: str
    #: ntc-templates' name for the platform.
    templates: str
    arp: Table | None = None
    mac: Table | None = None
    #: If its command holds `{interface}`, it is run for each interface that is up.
    lldp: Table | None = None
    interfaces: tuple[Table, ...] = ()
    facts: tuple[Table, ...] = ()
    #: A pattern whose group finds the host name in the prompt, where no table has it.
    name_in_prompt: str = ""


def tables_of(platform: Platform) -> Tables | None:
    tables = platform.getters.tables
    if not isinstance(tables, str):
        return tables
    module, _, name = tables.partition(":")
    found: Tables = getattr(importlib.import_module(module), name or "TABLES")
    return found


def has(value: str, pattern: str) -> Callable[[Row], bool]:
    """True where the pattern is found in a value, in either case."""
    return lambda row: bool(re.search(pattern, row[value], re.IGNORECASE))


def lacks(value: str, pattern: str) -> Callable[[Row], bool]:
    return lambda row: not re.search(pattern, row[value], re.IGNORECASE)


def state(value: str, pattern: str) -> Callable[[Row], bool]:
    """As `has`, where a row without the value is unreadable, and is not taken to be down."""

    def read(row: Row) -> bool:
        if not row[value]:
            raise ValueError(f"the row has no {value}")
        return has(value, pattern)(row)

    return read


def part(value: str, pattern: str) -> Field:
    """The pattern's group in a value, or "" if it is not there."""
    return lambda row: found[1] if (found := re.search(pattern, row[value])) else ""


def first(value: str) -> Field:
    """The first item of a value that is a list."""
    return lambda row: row[value][0] if row[value] else ""


def minutes(value: str) -> Field:
    """An age that the device shows in minutes. A bare number would be taken as seconds."""
    return lambda row: f"{row[value]} minutes" if row[value].isdigit() else ""
