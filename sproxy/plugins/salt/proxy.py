"""`__proxy__` and `napalm_device`. Both use the context's sessions, and so obey its guards."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from sproxy.inventory.grains import DEVICE_GRAINS
from sproxy.plugins.salt.dunders import Computed

if TYPE_CHECKING:
    from sproxy.context import DeviceContext


def functions(ctx: DeviceContext) -> dict[str, Callable[..., Any]]:
    napalm, netmiko, test = map(ctx.loader.built_in, ("napalm", "netmiko", "test"))

    def grains() -> dict[str, Any]:
        out = {key: ctx.grains.get(key) for key in DEVICE_GRAINS}
        out |= {"os_version": out["version"], "serial_number": out["serial"]}
        return {"out": out | {"interface_list": out["interfaces"]}, "result": True, "comment": ""}

    table: dict[str, Callable[..., Any]] = {
        "napalm.call": partial(napalm.call, ctx),
        "napalm.get_device": partial(napalm_device, ctx),
        "napalm.get_grains": grains,
        "napalm.grains": grains,
        "netmiko.call": partial(netmiko.call, ctx),
        "netmiko.conn": lambda: ctx.netmiko,
        "netmiko.connection": lambda connection_timeout=None: contextlib.nullcontext(ctx.netmiko),
        "netmiko.args": partial(_netmiko_arguments, ctx),
    }
    for kind in ("napalm", "netmiko", "dummy"):
        table[f"{kind}.ping"] = partial(test.ping, ctx)
        table[f"{kind}.alive"] = lambda opts=None: test.ping(ctx)
        table[f"{kind}.initialized"] = lambda: True  # sessions open on first use
    return table


def napalm_device(ctx: DeviceContext) -> Mapping[str, Any]:
    makers: dict[str, Callable[[], Any]] = {
        "DRIVER": lambda: ctx.napalm,
        "UP": lambda: ctx.napalm is not None,
        "DRIVER_NAME": lambda: ctx.settings.driver,
        "HOSTNAME": lambda: ctx.settings.host,
        "USERNAME": lambda: ctx.settings.username,
        "PASSWORD": lambda: ctx.settings.password,
        "TIMEOUT": lambda: ctx.settings.timeout or ctx.config.timeout,
        "OPTIONAL_ARGS": lambda: dict(ctx.settings.optional_args),
    }
    return Computed(ctx, makers)


def _netmiko_arguments(ctx: DeviceContext) -> dict[str, Any]:
    keys = ("device_type", "host", "port", "username", "password", "secret", "key_file")
    given = {key: value for key in keys if (value := getattr(ctx.settings, key))}
    return {**ctx.settings.optional_args, **given}
