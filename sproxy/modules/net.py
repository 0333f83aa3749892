"""Read a network device, and change its config."""

from __future__ import annotations

import contextlib
import ipaddress
from typing import Any

from sproxy.changes.options import checked_answers
from sproxy.checks.backup import backup
from sproxy.connections import getters
from sproxy.connections.drivers.textfsm import structure
from sproxy.connections.terminal.shell import one_line
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, Refused
from sproxy.core.macs import as_mac
from sproxy.modules._envelope import enveloped, getter, given, noted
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
from sproxy.modules._net_cli import commands_for
from sproxy.modules._net_maintenance import file_copy, reload, restore
from sproxy.modules._net_text import blockreplace, replace_pattern, save_config
from sproxy.platforms.ports import port_name
from sproxy.platforms.verdict import judge
from sproxy.plugins.function import read_only, trait

__all__ = [
    "backup",
    "blockreplace",
    "cancel_commit",
    "commit",
    "compare_config",
    "confirm_commit",
    "discard_config",
    "file_copy",
    "load_config",
    "load_template",
    "reload",
    "replace_pattern",
    "restore",
    "rollback",
    "save_config",
]
#: Words that begin a longer command.
_VERBS = ("sh", "show", "display", "ping", "traceroute", "clear", "copy", "delete", "reload",
          "request", "write")  # fmt: skip


def _check_filters(interface: str, mac: str = "", ip: str = "") -> None:
    """A filter that nothing could match would pass for an empty table."""
    if interface and _is_address(interface):
        raise DeviceError(f"{interface!r} is an address, and was given as the interface")
    if mac and not as_mac(mac):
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
    return not wanted or name == wanted or port_name(name) == port_name(wanted)


@getter
def arp(
    ctx: DeviceContext, interface: str = "", ipaddr: str = "", macaddr: str = "", vrf: str = ""
) -> Any:
    """List the ARP table, or the entries of one interface, address, MAC address or VRF.

    Rows that cannot be read are listed under `unreadable`.

        sproxy 'router*' net.arp interface=Vlan20
    """
    _check_filters(interface, macaddr, ipaddr)
    table = getters.read(ctx.link, "get_arp_table", **given(vrf=vrf))
    entries = [
        entry
        for entry in table.data
        if _is_port(entry["interface"], interface)
        and ipaddr in ("", entry["ip"])
        and (not macaddr or as_mac(str(entry["mac"])) == as_mac(macaddr))
    ]
    return noted(table, entries)


@trait("keywords_are_text")
@enveloped
def cli(
    ctx: DeviceContext,
    /,
    *commands: str,
    textfsm_parse: bool = False,
    textfsm_template: str | None = None,
    cli_kwargs: dict[str, Any] | None = None,
    answers: dict[str, Any] | None = None,
    **by_platform: str | list[str],
) -> Any:
    """Run commands, and return each one's output. It stops at one that the device rejects.

    A keyword that names a platform gives its commands, in place of the plain ones.
    With textfsm_parse, each output becomes a table, by ntc-templates or by textfsm_template.
    A question from the device is declined, unless answers has a pattern for it, with a reply.

        sproxy router1 net.cli 'show version' 'show clock'
        sproxy '*' net.cli ios='show ip route' junos='show route'
    """
    if by_platform:
        commands = tuple(commands_for(ctx, commands, by_platform))
    if not any(command.strip() for command in commands):
        raise DeviceError("give at least one command, such as 'show version'")
    if commands[0] in _VERBS and len(commands) > 1 and " " not in "".join(commands):
        # Word by word, `reload in 10` would begin with `reload`.
        raise DeviceError(f"put the whole command in quotes: net.cli '{commands[0]} ...'")
    outputs = {}
    for command in [one_line(command) for command in commands]:
        if answers is not None:
            session = ctx.netmiko.sproxy_target
            with session.answering(checked_answers(ctx, answers)):
                output = ctx.netmiko.send_command(command)
            if session.shell is not None and session.shell.answered:  # a no may follow the answer
                judge([(command, output.rpartition(session.shell.answered)[2])], ctx.platform)
        elif ctx.settings.proxytype == "netmiko" or getters.lacks_driver(ctx.link):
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


def _typed(ctx: DeviceContext, source: str | None) -> dict[str, str]:
    """The configs of a device with no NAPALM driver, by the commands of its definition."""
    from sproxy.changes.backends import read_config

    configs = dict.fromkeys(("running", "startup", "candidate"), "")
    if source in (None, "all", "running"):
        configs["running"] = read_config(ctx)
    if source == "startup":
        configs["startup"] = read_config(ctx, "startup")
    elif source in (None, "all") and ctx.platform.config.startup:
        with contextlib.suppress(Refused):  # a device that was never saved has none
            configs["startup"] = read_config(ctx, "startup")
    return configs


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
    is_typed = getters.lacks_driver(ctx.link) or (
        ctx.settings.proxytype == "netmiko"
        and (
            not ctx.platform.cli_driver or ctx.settings.device_type.endswith(("_telnet", "_serial"))
        )
    )

    def read() -> str:
        options = given(retrieve=source, sanitized=sanitized or None)
        configs.update(_typed(ctx, source) if is_typed else ctx.napalm.get_config(**options))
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
    if ctx.settings.proxytype == "napalm" and not getters.lacks_driver(ctx.link):
        alive = bool(ctx.napalm.is_alive()["is_alive"])
        return {"out": True} if alive else {"out": False, "result": False}
    return {"out": ctx.call("test.ping")}


@getter
def counters(ctx: DeviceContext, interface: str = "") -> Any:
    """Return the counts of packets, octets, errors and discards, for each interface or for one.

    A count that the platform does not keep is -1.
    """
    _check_filters(interface)
    table = getters.read(ctx.link, "get_interfaces_counters")
    chosen = {name: counts for name, counts in table.data.items() if _is_port(name, interface)}
    if interface and not chosen:
        raise DeviceError(f"the device shows no counters for {interface!r}")
    return noted(table, chosen)


@getter
def environment(ctx: DeviceContext) -> Any:
    """Return the state of fans, power, temperature, CPU and memory."""
    return ctx.napalm.get_environment()


@getter
def facts(ctx: DeviceContext) -> Any:
    """Return the vendor, model, version, serial number, uptime and interface names."""
    found = getters.read(ctx.link, "get_facts")
    ctx.inventory.profile(ctx).refresh(found.data)
    return noted(found)


@getter
def interfaces(ctx: DeviceContext) -> Any:
    """Return each interface's state, description, speed and MAC address."""
    return noted(getters.read(ctx.link, "get_interfaces"))


@getter
def ipaddrs(ctx: DeviceContext) -> Any:
    """Return the addresses configured on each interface."""
    return ctx.napalm.get_interfaces_ip()


@getter
def lldp(ctx: DeviceContext, interface: str = "") -> Any:
    """Return the LLDP neighbours, by interface. One with no neighbour gives null."""
    _check_filters(interface)
    table = getters.read(ctx.link, "get_lldp_neighbors_detail")
    if not interface:
        return noted(table)
    matching = (seen for name, seen in table.data.items() if _is_port(name, interface))
    return noted(table, {interface: next(matching, None)})


@getter
def mac(ctx: DeviceContext, address: str = "", interface: str = "", vlan: int = 0) -> Any:
    """List the MAC address table, or the entries of one address, interface or VLAN."""
    _check_filters(interface, address)
    table = getters.read(ctx.link, "get_mac_address_table")
    entries = [
        entry
        for entry in table.data
        if (not address or as_mac(str(entry["mac"])) == as_mac(address))
        and _is_port(entry["interface"], interface)
        and vlan in (0, entry["vlan"])
    ]
    return noted(table, entries)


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


@getter
def vlans(ctx: DeviceContext) -> Any:
    """Return each VLAN's name and interfaces, by its number."""
    table = getters.read(ctx.link, "get_vlans")
    # Some drivers give the numbers as text, and some do not.
    return noted(table, {str(number): vlan for number, vlan in table.data.items()})
