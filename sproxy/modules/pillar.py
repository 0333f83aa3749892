"""A device's data from the pillar. Secrets are masked in the output, unless --show-secrets."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.data import deep_merge, joined, lookup
from sproxy.core.errors import DeviceError
from sproxy.plugins.function import masked, read_only


@read_only
@masked
def get(
    ctx: DeviceContext, key: str, default: Any = "", merge: bool = False, delimiter: str = ":"
) -> Any:
    """Return one value, such as `ntp:servers`. With merge, it is merged over `default`."""
    found = lookup(ctx.pillar, key, default, delimiter)
    if merge and isinstance(default, Mapping) and isinstance(found, Mapping):
        return deep_merge(default, found, lists=bool(ctx.config.raw.get("pillar_merge_lists")))
    if merge and isinstance(default, list) and isinstance(found, list):
        return joined(default, found)
    return found


@read_only
@masked
def item(ctx: DeviceContext, *keys: str, default: Any = "", delimiter: str = ":") -> dict[str, Any]:
    """Return the named values."""
    return {key: lookup(ctx.pillar, key, default, delimiter) for key in keys}


@read_only
@masked
def items(ctx: DeviceContext, *keys: str) -> dict[str, Any]:
    """Return the whole pillar, or the named values."""
    return item(ctx, *keys) if keys else dict(ctx.pillar)


@read_only
@masked
def raw(ctx: DeviceContext, key: str | None = None) -> Any:
    """Return the whole pillar, or one top-level value."""
    return dict(ctx.pillar) if key is None else ctx.pillar.get(key, {})


@read_only
def ls(ctx: DeviceContext) -> list[str]:
    """List the top-level keys."""
    return list(ctx.pillar)


@read_only
@masked
def keys(ctx: DeviceContext, key: str, delimiter: str = ":") -> list[str]:
    """List the keys under one key."""
    found = lookup(ctx.pillar, key, None, delimiter)
    if not isinstance(found, Mapping):
        raise DeviceError(f"the pillar has no map at {key!r}")
    return list(found)
