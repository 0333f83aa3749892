"""What a check expects: its arguments, laid over the pillar's `checks:`."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, UsageError, suggest
from sproxy.plugins.function import Function

CHECKS = ("bgp", "interfaces", "lldp", "ntp", "version", "config", "compliance")


def planned(ctx: DeviceContext) -> Mapping[str, Any]:
    """The pillar's `checks:`, with its keys checked, as a typo would switch a check off."""
    section = ctx.pillar.get("checks") or {}
    if not isinstance(section, Mapping):
        raise DeviceError("the pillar's checks must be a map, such as 'checks: {bgp: true}'")
    for key in section:
        if key not in (*CHECKS, "wait") and (hint := suggest(str(key).lower(), (*CHECKS, "wait"))):
            raise DeviceError(f"the pillar's checks has no key {key!r}{hint}")
    return section


def expectations(
    ctx: DeviceContext, name: str, build: Callable[..., Any], given: Mapping[str, Any]
) -> tuple[dict[str, Any], float]:
    """The keywords for `build`, and the seconds to wait. What was not given is None or ()."""
    parameters = [key for key in inspect.signature(build).parameters if not key.startswith("_")][1:]
    known, written = [*parameters, "wait"], planned(ctx).get(name)
    if written is None or isinstance(written, bool):
        written = {}
    elif not isinstance(written, Mapping) or (name == "lldp" and not written.keys() & known):
        written = {parameters[0]: written}
    for key in written.keys() - known:
        hint = suggest(str(key), known) or f"; it has {', '.join(known)}"
        raise DeviceError(f"the pillar's checks:{name} has no key {key!r}{hint}")
    merged: dict[str, Any] = {}
    for layer in (written, given):
        merged |= {key: value for key, value in layer.items() if value not in (None, ())}
    wait = seconds_to_wait(ctx, merged.pop("wait", None))
    try:
        call = Function(f"checks:{name}", build).bind((), merged)
    except UsageError as error:
        raise DeviceError(f"the pillar's {error}") from None
    return dict(call.kwargs), wait


def seconds_to_wait(ctx: DeviceContext, given: Any) -> float:
    wait = planned(ctx).get("wait") or 0 if given is None else given
    if type(wait) not in (int, float) or not wait >= 0:
        raise DeviceError(f"wait must be a number of seconds, such as 30, not {wait!r}")
    return float(wait)


def texts(value: Any, what: str) -> list[str]:
    """One text or a list of them, as a list."""
    items = [] if value is None else value if isinstance(value, list | tuple) else [value]
    for item in items:
        if isinstance(item, bool) or not isinstance(item, str | int | float) or item == "":
            raise DeviceError(f"{what} must be text or a list of texts, not {item!r}")
    return [str(item).strip() for item in items]


def names(value: Any, what: str) -> list[str]:
    """As `texts`, where commas separate names too."""
    return [name for text in texts(value, what) for name in re.split(r"\s*,\s*", text) if name]
