"""Turn whatever a function returns into plain data."""

from __future__ import annotations

import dataclasses
from collections.abc import AsyncIterator, Awaitable, Iterable, Mapping
from enum import Enum
from typing import Any

from sproxy.core.errors import DeviceError

_SCALARS = frozenset((str, int, float, bool, type(None)))
#: Those that every format can write, whatever their value.
_HARMLESS = _SCALARS - {int}
_TEXT = frozenset((str,))
_MAX_DEPTH = 100
#: Python writes no number of more than 4,300 digits, and many parsers read none.
_MAX_BITS = 14_000


def plain(value: Any, depth: int = 0) -> Any:
    """Copy a value as the data that JSON, YAML and a pipe between processes can all carry."""
    if type(value) in _HARMLESS:
        return value
    if type(value) is int:
        if value.bit_length() > _MAX_BITS:
            raise DeviceError("the returned value holds a number of over 4,000 digits; return text")
        return value
    if depth > _MAX_DEPTH:
        raise DeviceError(f"the returned value is nested more than {_MAX_DEPTH} deep")
    if type(value) is dict or isinstance(value, Mapping):
        if not _TEXT.issuperset(map(type, value)):
            value = _with_distinct_keys(value)
        if type(value) is dict and _HARMLESS.issuperset(map(type, value.values())):
            return value.copy()  # a row of a table
        return {
            key: item if type(item) in _HARMLESS else plain(item, depth + 1)
            for key, item in value.items()
        }
    if type(value) is list:
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, Enum):
        return plain(value.value, depth + 1)
    if isinstance(value, (bytes, bytearray)):
        return value.decode(errors="replace")
    if isinstance(value, (set, frozenset)):
        value = sorted(value, key=str)
    if isinstance(value, (list, tuple)) or (isinstance(value, Iterable) and iter(value) is value):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, (int, float)):
        return plain(int(value)) if isinstance(value, int) else float(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return plain(dataclasses.asdict(value), depth + 1)
    if isinstance(value, (Awaitable, AsyncIterator)):
        raise DeviceError(
            f"the returned {type(value).__name__} was never awaited, so it did not run"
        )
    return "".join(str(value))


def _with_distinct_keys(mapping: Mapping[Any, Any]) -> dict[Any, Any]:
    """JSON's keys are all text, so 1 beside "1" becomes "1 (int)"."""
    taken = {key for key in mapping if type(key) is str}
    distinct = {}
    for key, item in mapping.items():
        if type(key) is not str:
            kind = type(key).__name__
            key = plain(key) if type(key) in _SCALARS else str(key)
            text = {"NoneType": "null", "bool": str(key).lower()}.get(kind, str(key))
            while text in taken:
                key = text = f"{text} ({kind})"
            taken.add(text)
        distinct[key] = item
    return distinct
