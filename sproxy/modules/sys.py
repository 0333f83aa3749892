"""What can be called, and how."""

from __future__ import annotations

from typing import Any

from sproxy.context import DeviceContext
from sproxy.plugins.function import Function, offline


def _matching(ctx: DeviceContext, names: tuple[str, ...]) -> dict[str, Function]:
    found = [ctx.loader.matching(name) for name in names or ("",)]
    merged = {name: function for functions in found for name, function in functions.items()}
    return {name: merged[name] for name in sorted(merged)}


@offline
def doc(ctx: DeviceContext, *names: str) -> dict[str, str]:
    """Return the documentation of functions, modules or globs of names; or of everything."""
    return {name: function.doc for name, function in _matching(ctx, names).items()}


@offline
def list_functions(ctx: DeviceContext, *names: str) -> list[str]:
    """List all functions, or those of some modules."""
    return list(_matching(ctx, names))


@offline
def list_modules(ctx: DeviceContext, *names: str) -> list[str]:
    """List the modules."""
    return sorted({name.partition(".")[0] for name in _matching(ctx, names)})


@offline
def argspec(ctx: DeviceContext, *names: str) -> dict[str, dict[str, Any]]:
    """Return the arguments and defaults of functions."""
    specs = {}
    for name, function in _matching(ctx, names).items():
        every = function.signature.parameters.values()
        named = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        specs[name] = {
            "args": [p.name for p in named] or None,
            "defaults": [p.default for p in named if p.default is not p.empty] or None,
            "varargs": any(p.kind is p.VAR_POSITIONAL for p in every) or None,
            "kwargs": any(p.kind is p.VAR_KEYWORD for p in every) or None,
        }
    return specs
