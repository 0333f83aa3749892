"""Flattening nested results into rows, for the table and csv outputters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sproxy.core.results import Result

#: With more fields than this, a row for each field reads better, and keeps the output linear.
MAX_FIELDS = 200


@dataclass(slots=True)
class Row:
    device: str | None
    #: The keys of the maps that lead to this entry, such as a VRF and an AS number.
    keys: tuple[Any, ...] = ()
    fields: dict[str, Any] = field(default_factory=dict)
    error: str = ""


def checks_in(value: Any) -> list[dict[str, Any]]:
    """The entries of a check's answer; none, for any other value."""
    checks = value.get("checks") if isinstance(value, dict) else None
    return checks if isinstance(checks, list) and all(map(_is_check, checks)) else []


def _is_check(item: object) -> bool:
    return isinstance(item, dict) and "name" in item and isinstance(item.get("result"), bool)


def _check_rows(result: Result, checks: list[dict[str, Any]]) -> list[Row]:
    """Each check has its own comment, so the device's error is not repeated on every row."""
    rows = [
        Row(result.device, fields=dict(check), error="" if check["result"] else "failed")
        for check in checks
    ]
    if not result.ok and not any(row.error for row in rows):
        rows.append(Row(result.device, error=f"{result.status}: {result.error}"))
    return rows


def result_rows(result: Result) -> list[Row]:
    """At least one row, so that no device goes missing."""
    value, remarks = result.value, {}
    if checks := checks_in(value):
        return _check_rows(result, checks)
    if isinstance(value, dict) and "out" in value and ("result" in value or len(value) == 1):
        remarks = {
            key: item for key, item in value.items() if item and key not in ("out", "result")
        }
        value = value["out"]
    rows = list(data_rows(value, result.device))
    if not result.ok:
        for row in rows:
            row.error = f"{result.status}: {result.error}"
    elif remarks:  # such as the lines that a getter could not read
        rows.append(Row(result.device, fields=_fields(remarks, "", {})))
    return rows


def data_rows(data: Any, device: str | None = None, keys: tuple[Any, ...] = ()) -> Iterator[Row]:
    """Descend through lists, and through maps that only hold entries, to the entries."""
    if data is None or (isinstance(data, (dict, list)) and not data):
        yield Row(device, keys)
    elif isinstance(data, list):
        for item in data:
            yield from data_rows(item, device, keys)
    elif not isinstance(data, dict):
        yield Row(device, keys, {"value": data})
    elif all(item is None or isinstance(item, (dict, list)) for item in data.values()):
        for key, item in data.items():
            yield from data_rows(item, device, (*keys, key))
    else:
        yield Row(device, keys, _fields(data, "", {}))


def _fields(entry: dict[Any, Any], prefix: str, fields: dict[str, Any]) -> dict[str, Any]:
    for key, value in entry.items():
        name = f"{prefix}{key}"
        if isinstance(value, dict):
            _fields(value, name + ".", fields)
            continue
        while name in fields:
            name += "_"
        fields[name] = ", ".join(map(str, value)) if isinstance(value, list) else value
    return fields


def grid(rows: list[Row]) -> tuple[list[str], list[list[Any]]]:
    """The header and the cells. The last column is `error`, if any row has one."""
    names = list(dict.fromkeys(name for row in rows for name in row.fields))
    if len(names) > MAX_FIELDS:
        names, rows = ["value"], [single for row in rows for single in _one_field_each(row)]
    depth = max(len(row.keys) for row in rows)
    named = rows[0].device is not None
    before = ["device"] if named else []
    before += ["key" if number == 1 else f"key{number}" for number in range(1, depth + 1)]
    after = ["error"] if any(row.error for row in rows) else []
    ours = {*before, "error"}
    header = [*before, *(f"out.{name}" if name in ours else name for name in names), *after]
    cells = []
    for row in rows:
        line: list[Any] = [row.device] if named else []
        line += row.keys
        line += [None] * (depth - len(row.keys))
        line += map(row.fields.get, names)
        if after:
            line.append(row.error)
        cells.append(line)
    return header, cells


def _one_field_each(row: Row) -> list[Row]:
    return [
        Row(row.device, (*row.keys, name), {"value": value}, row.error)
        for name, value in row.fields.items()
    ] or [row]
