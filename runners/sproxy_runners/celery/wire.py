"""Strict JSON that gives back exactly what went in. What JSON lacks is written as a tagged map."""

from __future__ import annotations

import json
import math
import re
from typing import Any

#: Raised whenever a message changes shape. It is part of every key, so formats never meet.
FORMAT = 2
_TAG = "\0"
_MAX_DEPTH = 120
#: JSON would join these two characters into one.
_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


def encode(data: Any) -> str:
    """Raises ValueError for anything but plain data."""
    return json.dumps(_tagged(data, 0), separators=(",", ":"), check_circular=False)


def decode(text: str | bytes) -> Any:
    """Raises ValueError for anything that `encode` cannot have written."""
    try:
        return json.loads(text, object_hook=_untagged)
    except (TypeError, KeyError, OverflowError, RecursionError) as error:
        raise ValueError(f"malformed message: {type(error).__name__}") from None


def _tagged(data: Any, depth: int) -> Any:
    if isinstance(data, str):
        if data.isascii() or not _PAIR.search(data):
            return data
        return {_TAG: "text", "of": [ord(character) for character in data]}
    if data is None or isinstance(data, int):
        return data if data is None or data.bit_length() < 64 else {_TAG: "int", "of": hex(data)}
    if isinstance(data, float):
        return data if math.isfinite(data) else {_TAG: "float", "of": str(data)}
    if depth > _MAX_DEPTH:
        raise ValueError(f"data nested more than {_MAX_DEPTH} deep")
    if isinstance(data, dict):
        if _TAG not in data and all(type(key) is str and key.isascii() for key in data):
            return {key: _tagged(item, depth + 1) for key, item in data.items()}
        pairs = [[_tagged(key, depth + 1), _tagged(item, depth + 1)] for key, item in data.items()]
        return {_TAG: "map", "of": pairs}
    if isinstance(data, (list, tuple)):
        items = [_tagged(item, depth + 1) for item in data]
        return items if isinstance(data, list) else {_TAG: "tuple", "of": items}
    raise ValueError(f"a {type(data).__name__}")


def _untagged(data: dict[str, Any]) -> Any:
    if _TAG not in data:
        return data
    match data[_TAG], data["of"]:
        case "map", pairs:
            return dict(pairs)
        case "tuple", items:
            return tuple(items)
        case "float", text:
            return float(text)
        case "int", text:
            return int(text, 16)
        case "text", codes:
            return "".join(map(chr, codes))
    raise ValueError("malformed message: unknown tag")
