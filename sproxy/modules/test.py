"""Check that devices answer, and how arguments arrive."""

from __future__ import annotations

import time
from typing import Any

import sproxy
from sproxy.connections.getters import lacks_driver
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError
from sproxy.plugins.function import offline, read_only


@read_only
def ping(ctx: DeviceContext) -> bool:
    """Log in, and return true. A dummy device, or any with --no-connect, needs no login."""
    kind = ctx.settings.proxytype if ctx.can_connect else "dummy"
    if kind == "ssh":
        from sproxy.connections.transport.unix import log_in

        log_in(ctx.link)
    elif kind != "dummy":
        on_netmiko = kind == "netmiko" or lacks_driver(ctx.link)
        alive = ctx.netmiko.is_alive() if on_netmiko else ctx.napalm.is_alive()["is_alive"]
        if not alive:
            raise DeviceError("the session ended right after the login")
    return True


@offline
def echo(ctx: DeviceContext, text: str) -> str:
    """Return the text."""
    return text


@offline
def arg(ctx: DeviceContext, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """Return the arguments, as a function would get them."""
    return {"args": args, "kwargs": kwargs}


@offline
def sleep(ctx: DeviceContext, length: float) -> bool:
    """Wait for some seconds, and return true."""
    (ctx.link.sleep if ctx.can_connect else time.sleep)(length)
    return True


@offline
def version(ctx: DeviceContext) -> str:
    """Return sproxy's version."""
    return sproxy.__version__
