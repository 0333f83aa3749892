"""The routing table."""

from __future__ import annotations

from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError
from sproxy.modules._envelope import getter, given


@getter
def show(ctx: DeviceContext, destination: str, protocol: str | None = None) -> Any:
    """Return the routes to a destination, or only those that one protocol learned.

    sproxy router1 route.show 192.0.2.0/24 bgp
    """
    try:
        routes = ctx.napalm.get_route_to(destination, **given(protocol=protocol))
    except UnboundLocalError:  # how the ios and nxos_ssh drivers answer for IPv6
        if ":" not in destination:
            raise
        raise NotImplementedError("it reads only IPv4 routes") from None
    if isinstance(routes, str):  # and this is how they complain
        raise DeviceError(
            f"{destination!r} is neither an address nor a prefix with no host bits set, "
            "such as 192.0.2.0/24"
        )
    return routes
