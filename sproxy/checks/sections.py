"""What a snapshot holds. Each section maps an item to its state, with no counter, age or uptime."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any

from sproxy.checks.configs import platform
from sproxy.checks.probes import bgp_sessions, state
from sproxy.connections.drivers.textfsm import structure
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, Rejected

Section = dict[str, str]
#: A VRF, a prefix and one of its next hops.
Route = tuple[str, str, str]

#: The first command that the device accepts is used, and read by the `show ip route` template.
_ROUTE_COMMANDS = MappingProxyType(
    {
        "cisco_ios": ("show ip route vrf *", "show ip route"),
        "cisco_xe": ("show ip route vrf *", "show ip route"),
        "cisco_nxos": ("show ip route vrf all", "show ip route"),
        "cisco_xr": ("show route",),
    }
)


def interfaces(ctx: DeviceContext) -> Section:
    return {name: state(port) for name, port in ctx.napalm.get_interfaces().items()}


def addresses(ctx: DeviceContext) -> Section:
    return {
        f"{name} {address}/{details['prefix_length']}": "present"
        for name, families in ctx.napalm.get_interfaces_ip().items()
        for family in families.values()
        for address, details in family.items()
    }


def bgp(ctx: DeviceContext) -> Section:
    return {name: state(peer) for name, peer in bgp_sessions(ctx).items()}


def lldp(ctx: DeviceContext) -> Section:
    return {
        f"{port} to {each['hostname']}:{each['port']}": "present"
        for port, seen in ctx.napalm.get_lldp_neighbors().items()
        for each in seen
    }


def arp(ctx: DeviceContext) -> Section:
    entries = ctx.call("net.arp")["out"]
    return {f"{entry['interface']} {entry['ip']}": entry["mac"] for entry in entries}


def routes(ctx: DeviceContext) -> Section:
    kind = platform(ctx)
    if kind in _ROUTE_COMMANDS:
        found = _cisco_routes(ctx, kind)
    else:
        found = _eos_routes(ctx) if kind == "arista_eos" else _napalm_routes(ctx)
    return route_table(found)


def route_table(found: Iterable[Route]) -> Section:
    hops: dict[str, set[str]] = {}
    for vrf, prefix, hop in found:
        name = prefix if vrf in ("", "default", "inet.0", "inet6.0") else f"{vrf}/{prefix}"
        hops.setdefault(name, set()).add(hop)
    return {name: ", ".join(sorted(each)) for name, each in hops.items()}


def _hop(protocol: str, *via: Any) -> str:
    return " ".join([protocol, "via", *(str(part) for part in via if part)]).removesuffix(" via")


def _cisco_routes(ctx: DeviceContext, kind: str) -> Iterator[Route]:
    *preferred, plain = _ROUTE_COMMANDS[kind]
    for command in preferred:
        try:
            return parse_routes(kind, ctx.napalm.cli([command])[command])
        except Rejected:
            continue
    return parse_routes(kind, ctx.napalm.cli([plain])[plain])


def parse_routes(kind: str, reply: str) -> Iterator[Route]:
    for row in structure(kind, "show ip route", reply, {"use_textfsm": True}):
        address = row.get("nexthop_ip") or row.get("next_hop")
        port = row.get("nexthop_if") or row.get("interface")
        prefix = f"{row['network']}/{row.get('prefix_length') or row.get('mask')}"
        yield row.get("vrf", ""), prefix, _hop(row["protocol"], address, port)


def _eos_routes(ctx: DeviceContext) -> Iterator[Route]:
    command = "show ip route vrf all"
    for vrf, table in ctx.napalm.cli([command], encoding="json")[command]["vrfs"].items():
        for prefix, route in table["routes"].items():
            for via in route.get("vias") or [{}]:
                address = via.get("nexthopAddr") or via.get("vtepAddr")
                yield vrf, prefix, _hop(route["routeType"], address, via.get("interface"))


def _napalm_routes(ctx: DeviceContext) -> Iterator[Route]:
    table = ctx.napalm.get_route_to("")
    if not isinstance(table, dict) or not table:
        raise DeviceError(f"NAPALM's {ctx.settings.driver} driver cannot list all routes")
    for prefix, paths in table.items():
        for path in paths:
            if path.get("current_active", True):
                hop = _hop(path["protocol"], path.get("next_hop"), path.get("outgoing_interface"))
                yield path.get("routing_table") or "", prefix, hop


READERS: Mapping[str, Callable[[DeviceContext], Section]] = MappingProxyType(
    {read.__name__: read for read in (interfaces, addresses, bgp, lldp, routes, arp)}
)
#: ARP entries age out by themselves, so they are saved only on request.
USUAL = ("interfaces", "addresses", "bgp", "lldp", "routes")


def differences(before: Section, after: Section) -> dict[str, dict[str, Any]]:
    """Sort the items that differ. One that is down or disabled counts as not being there."""
    found: dict[str, dict[str, Any]] = {"gained": {}, "lost": {}, "changed": {}}
    for item in {**before, **after}:
        old, new = before.get(item), after.get(item)
        had, has = (value not in (None, "down", "disabled") for value in (old, new))
        if old != new and (had or has):
            kind = "changed" if had and has else "lost" if had else "gained"
            found[kind][item] = {"before": old, "after": new}
    return {kind: items for kind, items in found.items() if items}
