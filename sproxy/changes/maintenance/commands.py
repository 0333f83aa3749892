"""Sends a definition's commands in whichever way the device's driver talks to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from sproxy.changes.backends import backend_for
from sproxy.changes.backends.cli import Cli
from sproxy.core.errors import DeviceError, Refused
from sproxy.platforms.verdict import judge

if TYPE_CHECKING:
    from sproxy.context import DeviceContext


def run(ctx: DeviceContext, command: str, questions: Mapping[str, str] | None = None) -> str:
    """Give the reply, or raise `Rejected`. It is for the caller to note what the command did."""
    backend = backend_for(ctx)
    if isinstance(backend, Cli):
        with backend.console.answering(tuple((questions or {}).items())):
            return backend.console.run(command)
    driver = ctx.napalm.sproxy_target
    reply = str(through_api(ctx, lambda: driver.cli([command])[command]))
    judge([(command, reply)], ctx.platform)
    return reply


def through_api(ctx: DeviceContext, call: Callable[[], Any]) -> Any:
    """Raise what the device or the transport said, and not what a library made of it."""
    link = ctx.link
    link.exchanges, link.failure = [], None
    try:
        return call()
    except DeviceError:
        link.exchanges = []
        raise
    finally:
        link.check()
        if link.failure is not None:
            raise link.failure
        judge(link.exchanges, link.platform)


def unknown_here(ctx: DeviceContext, how: str, instead: str) -> Refused:
    name = ctx.platform.name
    why = f"the definition of {name} does not say" if name else "no platform definition says"
    return Refused(f"nothing was sent, as {why} how to {how}; {instead}")
