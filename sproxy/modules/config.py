"""Look a setting up wherever it may stand."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sproxy.config.options import Options
from sproxy.context import DeviceContext
from sproxy.core.data import MISSING, deep_merge, lookup
from sproxy.core.errors import UsageError
from sproxy.plugins.function import masked, read_only


@read_only
@masked
def get(
    ctx: DeviceContext,
    key: str,
    default: Any = "",
    delimiter: str = ":",
    merge: str | None = None,
    omit_opts: bool = False,
    omit_pillar: bool = False,
    omit_master: bool = False,
    omit_grains: bool = False,
) -> Any:
    """Return the first value for a key in the config, the grains or the pillar.

    With merge=recurse, a map is merged over those that the later places hold. omit_master has no
    effect: the pillar holds no copy of the config.
    """
    if merge not in (None, "recurse"):
        raise UsageError(f"config.get: merge must be recurse, not {merge!r}")
    maps = []
    for source, omitted in (("opts", omit_opts), ("grains", omit_grains), ("pillar", omit_pillar)):
        if omitted:
            continue
        data = Options(ctx, ctx) if source == "opts" else getattr(ctx, source)
        found = lookup(data, key, MISSING, delimiter)
        if found is MISSING or (source == "opts" and found in (None, {})):
            continue
        if merge and isinstance(found, Mapping):
            maps.append(found)
        elif not maps:
            return ctx.secrets.resolve(found)
    return ctx.secrets.resolve(deep_merge(*reversed(maps))) if maps else default


@read_only
@masked
def option(ctx: DeviceContext, key: str, default: Any = "") -> Any:
    """Return the first value for a top-level key in the config, the grains or the pillar."""
    return get(ctx, key, default, delimiter="\0")
