"""Convert what a user wrote to the type that a dataclass field is annotated with."""

from __future__ import annotations

import functools
import math
import types
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from sproxy.config.yamlio import scalar
from sproxy.core.errors import ConfigError, suggest

T = TypeVar("T")


@functools.cache
def annotations_of(cls: type) -> Mapping[str, Any]:
    """Give the evaluated annotation of each field."""
    return types.MappingProxyType(typing.get_type_hints(cls))


def read_section(
    kind: type[T], section: Any, where: str, locate: Callable[[str], Path] = Path
) -> T:
    """Fill a dataclass from a section of the config, by its annotations."""
    if not isinstance(section, Mapping):
        raise ConfigError(f"{where} must be a map of 'key: value' lines")
    known, values = typing.get_type_hints(kind), {}
    for key, value in section.items():
        if key not in known:
            hint = suggest(str(key), known) or f"; the keys are {', '.join(known)}"
            raise ConfigError(f"{where}: unknown key {key!r}{hint}")
        try:
            if value is None:
                raise ValueError("has no value; give it one, or remove it")
            values[key] = convert(value, known[key], locate)
        except ValueError as exc:
            raise ConfigError(f"{where}: {key} {exc}") from None
    return kind(**values)


def convert(value: Any, kind: Any, locate: Callable[[str], Path] = Path) -> Any:
    """Convert a value, or raise ValueError("must be ..."), which never quotes the value."""
    if kind is str and type(value) is str:
        return value
    if kind is str or kind is Path:
        if isinstance(value, bool) or not isinstance(value, str | int | float | Path):
            raise ValueError("must be text; put it in quotes")
        return str(value) if kind is str else locate(str(value))
    if kind is bool:
        value = scalar(value.lower()) if isinstance(value, str) else value
        if value not in (True, False):
            raise ValueError("must be true or false")
        return bool(value)
    if kind is int or kind is float:
        return _number(value, kind)
    origin, options = _parts(kind)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else convert(value, options[0], locate)
    if origin is Literal:
        if value not in options:
            raise ValueError(f"must be one of {', '.join(options)}")
    elif origin is tuple:
        if isinstance(value, str) and options[0] is str:
            value = value.replace(",", " ").split()
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(convert(item, options[0], locate) for item in items)
    elif origin in (dict, Mapping) and not isinstance(value, Mapping):
        raise ValueError("must be a map of 'key: value' lines")
    return value


@functools.cache
def _parts(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    return typing.get_origin(kind), typing.get_args(kind)


def _number(value: Any, kind: type) -> Any:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not 0 <= number < math.inf or (kind is int and not number.is_integer()):
        raise ValueError(f"must be a {'whole ' if kind is int else ''}number, and not negative")
    return int(number) if number.is_integer() else number
