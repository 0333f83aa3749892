"""Turn whatever a function returns into plain data."""

from __future__ import annotations

import dataclasses
from collections.abc import AsyncIterator, Awaitable, Iterable, Mapping
from enum import Enum
from typing import Any

from sproxy.core.errors import DeviceError

_SCALARS = frozenset((str, int, float, bool, type(None)))
_MAX_DEPTH = 100


def plain(value: Any, depth: int = 0) -> Any:
    """Copy a value as the data that JSON, YAML and a pipe between processes can all carry."""
    if type(value) in _SCALARS:
        return value
    if depth > _MAX_DEPTH:
        raise DeviceError(f"the returned value is nested more than {_MAX_DEPTH} deep")
    if type(value) is dict and _SCALARS.issuperset(map(type, (*value, *value.values()))):
        return value.copy()  # a row of a table
    if type(value) is dict or isinstance(value, Mapping):
        return {
            (key if type(key) in _SCALARS else str(key)): (
                item if type(item) in _SCALARS else plain(item, depth + 1)
            )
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
        return int(value) if isinstance(value, int) else float(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return plain(dataclasses.asdict(value), depth + 1)
    if isinstance(value, (Awaitable, AsyncIterator)):
        raise DeviceError(
            f"the returned {type(value).__name__} was never awaited, so it did not run"
        )
    return "".join(str(value))
