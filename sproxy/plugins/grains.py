"""A device's grains from the functions in `_grains`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from sproxy.core.data import MISSING, deep_merge
from sproxy.core.errors import DeviceError
from sproxy.inventory.grains import DEVICE_GRAINS, UnknownGrain
from sproxy.plugins.importer import explain
from sproxy.plugins.provider import serves
from sproxy.plugins.salt.dunders import grain_arguments

if TYPE_CHECKING:
    from sproxy.context import DeviceContext


class _Incomplete(dict[str, Any]):
    """Grains without those that take a login. An absent one is unknown, rather than unset."""

    ctx: DeviceContext

    def get(self, key: str, default: Any = None, /) -> Any:
        if key in self or default is not MISSING or key in DEVICE_GRAINS:
            return super().get(key, default)
        profile = self.ctx.inventory.profile(self.ctx)
        profile.learned()  # makes an early pass over the pillar run again, with a connection
        return profile.unknown(key)


def collect(ctx: DeviceContext, report: Callable[[str], object] | None = None) -> dict[str, Any]:
    """Merge what each function returns. One that fails is reported, and the others still count."""
    grains: dict[str, Any] = {}
    incomplete = False
    warn = report or ctx.notice
    report = report or partial(ctx.inventory.missing.note, "_grains", device=ctx.name)
    for problem in ctx.loader.problems("grains"):
        report(f"some grains are missing: {problem}")
    for name, function in ctx.loader.functions("grains").items():
        refused, found, error = ctx.refused_logins, None, None
        try:
            if serves(function, ctx):
                found = function.func(ctx, **grain_arguments(ctx, function, grains))
        except (Exception, SystemExit) as exc:
            if isinstance(exc, DeviceError) and exc.status != "failed":
                raise
            error = exc
        if ctx.refused_logins > refused or isinstance(error, UnknownGrain):
            incomplete = True
        elif error:
            report(f"the grains of {name} are missing: {explain(error, name)}")
        elif isinstance(found, Mapping):
            grains = deep_merge(grains, found)
            ctx.secrets.add_from(grains)
        elif found is not None:
            warn(f"{name} gives no grains: it returns a {type(found).__name__}, not a map")
    if incomplete:
        grains = _Incomplete(grains)
        grains.ctx = ctx
    return grains
