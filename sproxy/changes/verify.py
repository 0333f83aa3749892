"""Runs a change's check on a login of its own, while the one that can undo it stays open."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sproxy.changes.backends.base import Backend, silence_limit
from sproxy.core.errors import Refused
from sproxy.jobs.execution import describe, ordinary_failure, run_call
from sproxy.plugins.function import Call, Function

if TYPE_CHECKING:
    from sproxy.context import DeviceContext


def baseline(ctx: DeviceContext, check: Call) -> object:
    """Note what is up, before a change's first line is sent. None if the check keeps no such note.

    A function's `baseline` trait takes the function's own arguments and reads the device. It
    returns a function of a context, which runs the check and also fails for what has been lost.
    """
    note = check.function.trait("baseline", None)
    if note is None:
        return None
    phase, ctx.link.phase = ctx.link.phase, f"noting what is up, for {check.function.name}"
    try:
        noted = note(ctx, *check.args, **check.kwargs)
    except Exception as exc:
        cause = ordinary_failure(ctx, exc)
        raise Refused(f"the check {check.function.name} cannot run: {cause}") from None
    ctx.link.phase = phase
    return noted


def verify(backend: Backend, check: Call, baseline: object = None) -> None:
    """Raise `Refused` unless the check passes. `baseline` is what that function gave."""
    ctx, name = backend.ctx, check.function.name
    if callable(baseline):
        check = Call(Function(name, baseline))
    ctx.link.phase = f"verifying the change with {name}"
    with ctx.link.beside(dry_run=True) as link:
        fresh = ctx.for_device(ctx.device, link)
        try:
            with silence_limit(link):
                type(backend)(fresh).open()
        except Exception as exc:
            ctx.link.check()
            raise Refused(f"a new login failed after the change: {describe(exc)}") from None
        result = run_call(fresh, check)
    ctx.link.check()
    if cause := result.error or _negative(result.value):
        raise Refused(f"the check {name} failed after the change: {cause}")
    if ctx.link.stopping is not None:
        raise Refused("the change was not confirmed")


def _negative(value: Any) -> str:
    if isinstance(value, Mapping) and "out" in value:
        value = value["out"]
    if value is False:
        return "it returned false"
    ping = value.get("success") if isinstance(value, Mapping) else None
    if isinstance(ping, Mapping) and ping.get("packet_loss", -1) == ping.get("probes_sent"):
        return "no ping was answered"
    return ""
