"""Events on the bus of the config folder's server."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sproxy.core.errors import DeviceError
from sproxy.core.plain import plain
from sproxy.jobs.redaction import redact
from sproxy.plugins.function import trait

if TYPE_CHECKING:
    from sproxy.context import DeviceContext


@trait("offline")
def send(ctx: DeviceContext, tag: str, data: Any = None, **kwargs: Any) -> bool:
    """Publish an event from this device. Other keywords are added to its data.

    It needs a running `sproxyctl serve`. A dry run sends nothing, as a reactor could act on it.

        sproxy router1 event.send site/link/down '{interface: Gi0/1}'
    """
    if data is not None and not isinstance(data, dict):
        raise DeviceError("data must be a map, such as '{interface: Gi0/1}'")
    kwargs.pop("test", None)
    payload = redact(ctx.secrets, plain((data or {}) | kwargs))
    if ctx.test:
        ctx.notice("event.send sends nothing in a dry run")
    elif ctx.publish is not None:
        ctx.publish(tag, payload, ctx.name)
    else:
        from sproxy.ipc.wire import ask

        ask(ctx.config.folder, "publish", tag=tag, id=ctx.name, data=payload)
    return True
