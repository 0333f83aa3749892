"""Salt's envelope around a NAPALM getter's data."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec

from sproxy.connections.getters import Reading
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError
from sproxy.jobs.execution import ordinary_failure
from sproxy.plugins.function import read_only

P = ParamSpec("P")
Envelope = dict[str, Any]


class Noted:
    """Data with a remark for the envelope's comment, and any further keys."""

    def __init__(self, out: Any, comment: str, **more: Any) -> None:
        self.envelope = {"out": out, "result": True, "comment": comment, **more}


def noted(reading: Reading, chosen: Any = None) -> Noted:
    """A getter's data, or the `chosen` part of it, with the rows that could not be read."""
    out = reading.data if chosen is None else chosen
    if reading.unreadable:
        return Noted(out, reading.remark, unreadable=reading.unreadable)
    return Noted(out, "")


def enveloped(
    func: Callable[Concatenate[DeviceContext, P], Any],
) -> Callable[Concatenate[DeviceContext, P], Envelope]:
    """Wrap a function's data, or its failure. A device that was not reached has no envelope."""

    @functools.wraps(func)
    def wrapper(ctx: DeviceContext, /, *args: P.args, **kwargs: P.kwargs) -> Envelope:
        try:
            out = func(ctx, *args, **kwargs)
        except Exception as exc:
            failed = {"out": {}, "result": False, "comment": ordinary_failure(ctx, exc)}
            if isinstance(exc, DeviceError) and isinstance(exc.value, dict) and "raw" in exc.value:
                failed["raw"] = exc.value["raw"]
            return failed
        return (out if isinstance(out, Noted) else Noted(out, "")).envelope

    return wrapper


def getter(
    func: Callable[Concatenate[DeviceContext, P], Any],
) -> Callable[Concatenate[DeviceContext, P], Envelope]:
    return read_only(enveloped(func))


def given(**keywords: Any) -> dict[str, Any]:
    """Leave out what was not given, so that the driver's own defaults apply."""
    return {key: value for key, value in keywords.items() if value not in (None, "")}
