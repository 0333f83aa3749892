"""Reach a NAPALM driver, and the libraries beneath it, directly."""

from __future__ import annotations

from typing import Any

from sproxy.checks.compliance import compliance_report
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, suggest
from sproxy.modules._envelope import enveloped, getter
from sproxy.modules._napalm_config import (
    config_diff_text,
    config_diff_tree,
    config_filter_lines,
    config_find_lines,
    config_lines_w_child,
    config_lines_wo_child,
    config_merge_diff,
    config_merge_text,
    config_merge_tree,
    config_tree,
)
from sproxy.modules._napalm_scp import scp_get, scp_put
from sproxy.modules._napalm_vendors import junos_cli, junos_rpc, pyeapi_run_commands

__all__ = [
    "compliance_report",
    "config_diff_text",
    "config_diff_tree",
    "config_filter_lines",
    "config_find_lines",
    "config_lines_w_child",
    "config_lines_wo_child",
    "config_merge_diff",
    "config_merge_text",
    "config_merge_tree",
    "config_tree",
    "junos_cli",
    "junos_rpc",
    "pyeapi_run_commands",
    "scp_get",
    "scp_put",
]


def _method(ctx: DeviceContext, name: str) -> Any:
    driver = ctx.napalm
    known = [name for name in dir(driver.__class__) if not name.startswith("_")]
    if name not in known:
        raise DeviceError(f"the driver has no method {name!r}{suggest(name, known)}")
    return getattr(driver, name)


@enveloped
def call(ctx: DeviceContext, method: str, *args: Any, **kwargs: Any) -> Any:
    """Call any public method of the driver.

    sproxy switch1 napalm.call get_vlans
    """
    kwargs.pop("test", None)
    return _method(ctx, method)(*args, **kwargs)


@getter
def alive(ctx: DeviceContext) -> Any:
    """Log in, and return the driver's view of the session."""
    return ctx.napalm.is_alive()


@getter
def get(ctx: DeviceContext, *getters: str) -> Any:
    """Run several getters on one login. The `get_` prefix is optional.

    sproxy '*' napalm.get facts interfaces_ip arp_table
    """
    if not getters:
        raise DeviceError("name at least one getter, such as facts")
    methods = {name: _method(ctx, "get_" + name.removeprefix("get_")) for name in getters}
    return {name: method() for name, method in methods.items()}


def netmiko_commands(ctx: DeviceContext, *commands: str, **kwargs: Any) -> list[Any]:
    """Run commands through netmiko, and list their outputs. Keywords go to `send_command`."""
    return [ctx.call("netmiko.send_command", command, **kwargs) for command in commands]


def netmiko_config(ctx: DeviceContext, *config_commands: str, **kwargs: Any) -> Any:
    """Type config lines through netmiko. Keywords are those of `netmiko.send_config`.

    sproxy router1 napalm.netmiko_config 'ntp server 192.0.2.1'
    """
    if config_commands and "config_commands" in kwargs:
        raise DeviceError("give the lines either as arguments or in config_commands")
    if config_commands:
        kwargs["config_commands"] = list(config_commands)
    return ctx.invoke(ctx.loader.function("netmiko.send_config").bind((), kwargs))
