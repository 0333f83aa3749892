"""Merge, copy and look into plain nested data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sproxy.core.errors import UsageError

#: Stands for "no such key", where None is a real value.
MISSING: Any = object()


def clone(value: Any) -> Any:
    """Copy every map and list in a value. Much faster than `copy.deepcopy`."""
    if isinstance(value, dict):
        return {key: item if type(item) is str else clone(item) for key, item in value.items()}
    if isinstance(value, list):
        return [item if type(item) is str else clone(item) for item in value]
    return value


def deep_merge(*layers: Mapping[Any, Any] | None, lists: bool = False) -> dict[Any, Any]:
    """Merge maps key by key into a copy, later ones winning. Lists are joined only with `lists`."""
    merged: dict[Any, Any] = {}
    for layer in layers:
        if layer:
            merge_into(merged, layer, lists)
    return merged


def merge_into(target: Any, layer: Mapping[Any, Any], lists: bool = False) -> Any:
    """Merge a copy of `layer` into `target`, and give `target`."""
    for key, value in layer.items():
        if type(value) is str:
            target[key] = value
        elif isinstance(value, dict) and isinstance(target.get(key), dict):
            merge_into(target[key], value, lists)
        elif lists and isinstance(value, list) and isinstance(target.get(key), list):
            target[key] = joined(target[key], clone(value))
        else:
            target[key] = clone(value)
    return target


def joined(first: list[Any], second: list[Any]) -> list[Any]:
    """The first list, and then what only the second has."""
    return first + [item for item in second if item not in first]


def child(data: Any, key: str) -> Any:
    """Take one step of a path, or give MISSING.

    A number is an index into a list; any other key looks in the maps that the list holds.
    """
    numeric = key.removeprefix("-").isdecimal() and len(key) < 100
    if isinstance(data, Mapping):
        found = data.get(key, MISSING)
        return data.get(int(key), MISSING) if found is MISSING and numeric else found
    if isinstance(data, list | tuple):
        for item in data:
            if isinstance(item, Mapping) and (found := child(item, key)) is not MISSING:
                return found
        if numeric and -len(data) <= int(key) < len(data):
            return data[int(key)]
    return MISSING


def lookup(data: Any, path: str, default: Any = None, delimiter: str = ":") -> Any:
    """Follow a path such as "bgp:peers:0" into nested data."""
    if not delimiter:
        raise UsageError("the delimiter cannot be empty")
    for key in str(path).split(delimiter):
        data = child(data, key)
        if data is MISSING:
            return default
    return data


def merged_key(layers: Iterable[Mapping[Any, Any]], key: Any, *, copy: bool = True) -> Any:
    """Give what `deep_merge(*layers)[key]` would, or MISSING, without merging the other keys.

    Without `copy`, the result may be part of a layer, and so must not be changed.
    """
    values = [layer[key] for layer in layers if key in layer]
    if len(values) > 1:
        return deep_merge(*({key: value} for value in values))[key]
    if values:
        return clone(values[0]) if copy else values[0]
    return MISSING


def line_diff(old: Sequence[str], new: Sequence[str], context: int) -> str:
    """A unified diff, without its two lines of file names."""
    import difflib

    return "\n".join(list(difflib.unified_diff(old, new, n=context, lineterm=""))[2:])
