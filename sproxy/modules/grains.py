"""Facts about a device. Reading one that only the device knows logs in, unless it is cached."""

from __future__ import annotations

from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.data import MISSING, deep_merge, lookup
from sproxy.plugins.function import masked, read_only


@read_only
@masked
def get(ctx: DeviceContext, key: str, default: Any = "", delimiter: str = ":") -> Any:
    """Return one grain, such as `model` or `location:site`."""
    return lookup(ctx.grains, key, default, delimiter)


@read_only
@masked
def item(ctx: DeviceContext, *keys: str, default: Any = "", delimiter: str = ":") -> dict[str, Any]:
    """Return the named grains."""
    return {key: lookup(ctx.grains, key, default, delimiter) for key in keys}


@read_only
@masked
def items(ctx: DeviceContext) -> dict[str, Any]:
    """Return all grains."""
    return dict(ctx.grains)


@read_only
def ls(ctx: DeviceContext) -> list[str]:
    """List the grains' names."""
    return sorted(ctx.grains, key=str)


@read_only
def has_value(ctx: DeviceContext, key: str) -> bool:
    """Tell whether a grain is set and not empty."""
    return bool(lookup(ctx.grains, key, None))


@read_only
def equals(ctx: DeviceContext, key: str, value: str) -> bool:
    """Tell whether a grain, as text, is this value."""
    found = lookup(ctx.grains, key, MISSING)
    return found is not MISSING and str(found) == value


@read_only
@masked
def filter_by(
    ctx: DeviceContext,
    lookup_dict: dict[Any, Any],
    grain: str = "os_family",
    merge: dict[Any, Any] | None = None,
    default: str = "default",
    base: str | None = None,
) -> Any:
    """Pick the entry of lookup_dict whose key, a glob, matches a grain.

    It is merged over the entry named by `base`, and under `merge`.
    """
    from fnmatch import fnmatchcase

    found = lookup(ctx.grains, grain, [])
    values = found if isinstance(found, list) else [found]
    keys = (
        key
        for value in map(str, values)
        for key, entry in lookup_dict.items()
        if entry is not None and (value == str(key) or fnmatchcase(value, str(key)))
    )
    layers = [lookup_dict.get(base), lookup_dict.get(next(keys, default)), merge or None]
    layers = [layer for layer in layers if layer is not None]
    if layers and all(isinstance(layer, dict) for layer in layers):
        return deep_merge(*filter(None, layers))
    return layers[-1] if layers else None
