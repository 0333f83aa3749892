"""Read a network device, and change its config."""

from __future__ import annotations

import ipaddress
import re
from typing import Any

from sproxy.checks.backup import backup
from sproxy.connections.drivers.arp import arp_table
from sproxy.connections.drivers.textfsm import structure
from sproxy.connections.terminal.shell import one_line
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError
from sproxy.modules._envelope import Noted, enveloped, getter, given
from sproxy.modules._net_changes import (
    cancel_commit,
    commit,
    compare_config,
    confirm_commit,
    discard_config,
    load_config,
    load_template,
    rollback,
)
from sproxy.modules._net_text import blockreplace, replace_pattern, save_config
from sproxy.platforms.verdict import judge
from sproxy.plugins.function import read_only

__all__ = [
    "backup",
    "blockreplace",
    "cancel_commit",
    "commit",
    "compare_config",
    "confirm_commit",
    "discard_config",
    "load_config",
    "load_template",
    "replace_pattern",
    "rollback",
    "save_config",
]
#: Words that begin a longer command.
_VERBS = ("sh", "show", "display", "ping", "traceroute", "clear", "copy", "delete", "reload",
          "request", "write")  # fmt: skip


def _digits(mac: object) -> str:
    return re.sub(r"[.:-]", "", str(mac)).lower()


def _check_filters(interface: str, mac: str = "", ip: str = "") -> None:
    """A filter that nothing could match would pass for an empty table."""
    if interface and _is_address(interface):
        raise DeviceError(f"{interface!r} is an address, and was given as the interface")
    if mac and not re.fullmatch(r"[0-9a-f]{12}", _digits(mac)):
        raise DeviceError(f"{mac!r} is not a whole MAC address, such as 0000.5e00.5301")
    if ip and not _is_address(ip):
        raise DeviceError(f"ipaddr takes one address, such as 192.0.2.1, not {ip!r}")


def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def _is_port(name: str, wanted: str) -> bool:
    """Whether two names, either of them perhaps abbreviated, are one interface's."""
    if not wanted or name == wanted:
        return True
    from sproxy.checks.probes import port_name

    return port_name(name) == port_name(wanted)


@getter
def arp(
    ctx: DeviceContext, interface: str = "", ipaddr: str = "", macaddr: str = "", vrf: str = ""
) -> Any:
    """List the ARP table, or the entries of one interface, address, MAC address or VRF.

    Rows that cannot be read are listed under `unreadable`.

        sproxy 'router*' net.arp interface=Vlan20
    """
    _check_filters(interface, macaddr, ipaddr)
    entries, unreadable = arp_table(ctx.link, vrf)
    entries = [
        entry
        for entry in entries
        if _is_port(entry["interface"], interface)
        and ipaddr in ("", entry["ip"])
        and (not macaddr or _digits(entry["mac"]) == _digits(macaddr))
    ]
    if unreadable:
        return Noted(entries, f"{len(unreadable)} rows could not be read", unreadable=unreadable)
    return entries


@enveloped
def cli(
    ctx: DeviceContext,
    *commands: str,
    textfsm_parse: bool = False,
    textfsm_template: str | None = None,
    cli_kwargs: dict[str, Any] | None = None,
) -> Any:
    """Run commands, and return each one's output. It stops at one that the device rejects.

    With textfsm_parse, each output becomes a table, by ntc-templates or by textfsm_template.

        sproxy router1 net.cli 'show version' 'show clock'
    """
    if not any(command.strip() for command in commands):
        raise DeviceError("give at least one command, such as 'show version'")
    if commands[0] in _VERBS and len(commands) > 1 and " " not in "".join(commands):
        # Word by word, `reload in 10` would begin with `reload`.
        raise DeviceError(f"put the whole command in quotes: net.cli '{commands[0]} ...'")
    outputs = {}
    for command in [one_line(command) for command in commands]:
        if ctx.settings.proxytype == "netmiko":
            output = ctx.netmiko.send_command(command)
        else:
            output = next(iter(ctx.napalm.cli([command], **cli_kwargs or {}).values()))
        if isinstance(output, str):
            judge([(command, output)], ctx.platform)
            if textfsm_parse or textfsm_template:
                output = _parse(ctx, command, output, textfsm_template)
        outputs[command] = output
    return outputs


def _parse(ctx: DeviceContext, command: str, output: str, template: str | None) -> Any:
    path = template and str(ctx.templates.find(template))
    options = {"use_textfsm": True, "textfsm_template": path}
    return structure(ctx.platform, ctx.settings.device_type, command, output, options)


@getter
def config(ctx: DeviceContext, source: str | None = None, sanitized: bool = False) -> Any:
    """Return the running, startup and candidate configs, or fill in only `source`.

    With sanitized=true, passwords, keys and communities are removed.
    """
    from sproxy.connections.whole_config import whole_config
    from sproxy.platforms import sanitize

    if source not in (None, "all", "running", "startup", "candidate"):
        raise DeviceError(f"source must be running, startup or candidate, not {source!r}")
    configs: dict[str, Any] = {}

    def read() -> str:
        options = given(retrieve=source, sanitized=sanitized or None)
        configs.update(ctx.napalm.get_config(**options))
        return str(configs.get("running"))

    if source in ("startup", "candidate") or not ctx.platform.name:
        read()
    else:
        whole_config(ctx.link, read)
    if sanitized:
        return {
            kind: text and sanitize.sanitized(text, ctx.platform) for kind, text in configs.items()
        }
    return configs


@read_only
def connected(ctx: DeviceContext) -> dict[str, bool]:
    """Log in, and tell whether the session is up."""
    if ctx.settings.proxytype == "napalm":
        alive = bool(ctx.napalm.is_alive()["is_alive"])
        return {"out": True} if alive else {"out": False, "result": False}
    return {"out": ctx.call("test.ping")}


@getter
def environment(ctx: DeviceContext) -> Any:
    """Return the state of fans, power, temperature, CPU and memory."""
    return ctx.napalm.get_environment()


@getter
def facts(ctx: DeviceContext) -> Any:
    """Return the vendor, model, version, serial number, uptime and interface names."""
    found = ctx.napalm.get_facts()
    ctx.inventory.profile(ctx).refresh(found)
    return found


@getter
def interfaces(ctx: DeviceContext) -> Any:
    """Return each interface's state, description, speed and MAC address."""
    return ctx.napalm.get_interfaces()


@getter
def ipaddrs(ctx: DeviceContext) -> Any:
    """Return the addresses configured on each interface."""
    return ctx.napalm.get_interfaces_ip()


@getter
def lldp(ctx: DeviceContext, interface: str = "") -> Any:
    """Return the LLDP neighbours, by interface. One with no neighbour gives null."""
    _check_filters(interface)
    found = ctx.napalm.get_lldp_neighbors_detail()
    if not interface:
        return found
    return {interface: next((found[name] for name in found if _is_port(name, interface)), None)}


@getter
def mac(ctx: DeviceContext, address: str = "", interface: str = "", vlan: int = 0) -> Any:
    """List the MAC address table, or the entries of one address, interface or VLAN."""
    _check_filters(interface, address)
    return [
        entry
        for entry in ctx.napalm.get_mac_address_table()
        if (not address or _digits(entry["mac"]) == _digits(address))
        and _is_port(entry["interface"], interface)
        and vlan in (0, entry["vlan"])
    ]


@getter
def optics(ctx: DeviceContext) -> Any:
    """Return the power levels of each transceiver."""
    return ctx.napalm.get_optics()


def _probed(out: Any) -> Any:
    if isinstance(out, dict) and "success" not in out:
        raise DeviceError(f"the device could not send it: {out.get('error') or 'no result'}")
    return out


@getter
def ping(
    ctx: DeviceContext,
    destination: str,
    source: str | None = None,
    ttl: int | None = None,
    timeout: int | None = None,
    size: int | None = None,
    count: int | None = None,
    vrf: str | None = None,
) -> Any:
    """Ping from the device. Lost packets are data, under `packet_loss`, and not a failure.

    sproxy router1 net.ping 192.0.2.1 count=3
    """
    options = given(source=source, ttl=ttl, timeout=timeout, size=size, count=count, vrf=vrf)
    return _probed(ctx.napalm.ping(destination, **options))


@getter
def traceroute(
    ctx: DeviceContext,
    destination: str,
    source: str | None = None,
    ttl: int | None = None,
    timeout: int | None = None,
    vrf: str | None = None,
) -> Any:
    """Trace the route from the device to a destination."""
    options = given(source=source, ttl=ttl, timeout=timeout, vrf=vrf)
    return _probed(ctx.napalm.traceroute(destination, **options))
