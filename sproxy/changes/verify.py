"""Runs a change's check on a login of its own, while the one that can undo it stays open."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sproxy.changes.backends.base import Backend, silence_limit
from sproxy.core.errors import Refused
from sproxy.jobs.execution import describe, run_call

if TYPE_CHECKING:
    from sproxy.plugins.function import Call


def verify(backend: Backend, check: Call) -> None:
    ctx, name = backend.ctx, check.function.name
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
