"""Runs a change's check on a login of its own, while the one that can undo it stays open."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sproxy.changes.backends.base import Backend, silence_limit
from sproxy.core.errors import Refused
from sproxy.core.terms import Terms
from sproxy.jobs.checking import negative
from sproxy.jobs.execution import describe, ordinary_failure, run_call
from sproxy.plugins.function import Call

if TYPE_CHECKING:
    from sproxy.context import DeviceContext


def baseline(ctx: DeviceContext, check: Call) -> object:
    """Note what is up, before a change's first line is sent. None if the check keeps no such note.

    A function's `baseline` trait takes the function's own arguments and reads the device. It
    returns plain data, which the function later finds in `ctx.terms.was_up`.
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
    ctx.link.phase = f"verifying the change with {name}"
    with ctx.link.beside(dry_run=True) as link:
        fresh = ctx.for_device(ctx.device, link)
        fresh.terms = Terms(was_up={ctx.name: baseline})
        try:
            with silence_limit(link):
                type(backend)(fresh).open()
        except Exception as exc:
            ctx.link.check()
            raise Refused(f"a new login failed after the change: {describe(exc)}") from None
        result = run_call(fresh, check)
    ctx.link.check()
    if cause := result.error or negative(result.value):
        raise Refused(f"the check {name} failed after the change: {cause}")
    if ctx.link.stopping is not None:
        raise Refused("the change was not confirmed")
