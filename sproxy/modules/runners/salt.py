"""The built-in `salt` module of runner functions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sproxy.core.device import Device
from sproxy.core.errors import DeviceError, UsageError
from sproxy.plugins.tables import Table, anywhere

if TYPE_CHECKING:
    from sproxy.context import Context


def cmd(ctx: Context, fun: str, *args: Any, **kwargs: Any) -> Any:
    """Run a module's function here, on no device. Its grains and pillar are those of `master`.

    sproxyctl run salt.cmd site.rack
    """
    module = fun.partition(".")[0]
    own = fun in anywhere(ctx) or module in ctx.loader.files.claims("modules")
    if not own and "salt.cmd" in ctx.host_functions:
        return ctx.host_functions["salt.cmd"](fun, *args, **kwargs)
    kwargs.pop("with_pillar", None)  # the pillar is compiled whenever it is read
    local = ctx.for_device(Device("master", {"proxytype": "dummy"}))
    try:
        return Table(local, "modules")[fun](*args, **kwargs)
    except DeviceError:
        if local.refused_logins:
            raise UsageError(f"{fun} needs a device, and salt.cmd has none") from None
        raise
