"""What a snapshot holds. Each section maps an item to its state, with no counter, age or uptime."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any

from sproxy.checks.probes import bgp_sessions, state
from sproxy.connections import getters
from sproxy.connections.drivers.textfsm import structure
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, Rejected
from sproxy.platforms.definition import Platform

Section = dict[str, str]
#: A VRF, a prefix and one of its next hops.
Route = tuple[str, str, str]


def _table(ctx: DeviceContext, getter: str) -> Any:
    reading = getters.read(ctx.link, getter)
    if reading.unreadable:
        first = reading.unreadable[0]
        ctx.notice(f"{ctx.name}: {getter}: {reading.remark}, such as {first!r}; it is left out")
    return reading.data


def interfaces(ctx: DeviceContext) -> Section:
    return {name: state(port) for name, port in _table(ctx, "get_interfaces").items()}


def addresses(ctx: DeviceContext) -> Section:
    return {
        f"{name} {address}/{details['prefix_length']}": "present"
        for name, families in _table(ctx, "get_interfaces_ip").items()
        for family in families.values()
        for address, details in family.items()
    }


def bgp(ctx: DeviceContext) -> Section:
    return {name: state(peer) for name, peer in bgp_sessions(ctx).items()}


def lldp(ctx: DeviceContext) -> Section:
    return {
        f"{port} to {each['hostname']}:{each['port']}": "present"
        for port, seen in _table(ctx, "get_lldp_neighbors").items()
        for each in seen
    }


def arp(ctx: DeviceContext) -> Section:
    entries = _table(ctx, "get_arp_table")
    return {f"{entry['interface']} {entry['ip']}": entry["mac"] for entry in entries}


def routes(ctx: DeviceContext) -> Section:
    return route_table(_listed_routes(ctx) if ctx.platform.getters.routes else _napalm_routes(ctx))


def route_table(found: Iterable[Route]) -> Section:
    hops: dict[str, set[str]] = {}
    for vrf, prefix, hop in found:
        name = prefix if vrf in ("", "default", "inet.0", "inet6.0") else f"{vrf}/{prefix}"
        hops.setdefault(name, set()).add(hop)
    return {name: ", ".join(sorted(each)) for name, each in hops.items()}


def _hop(protocol: str, *via: Any) -> str:
    return " ".join([protocol, "via", *(str(part) for part in via if part)]).removesuffix(" via")


def _listed_routes(ctx: DeviceContext) -> Iterator[Route]:
    *preferred, plain = ctx.platform.getters.routes
    for command in preferred:
        try:
            return _routes_for(ctx, command)
        except Rejected:
            continue
    return _routes_for(ctx, plain)


def _routes_for(ctx: DeviceContext, command: str) -> Iterator[Route]:
    read_json = ctx.platform.getters.routes_from_json
    if read_json is None:
        return parse_routes(ctx.platform, ctx.napalm.cli([command])[command])
    found = read_json(ctx.napalm.cli([command], encoding="json")[command])
    return ((vrf, prefix, _hop(protocol, *via)) for vrf, prefix, protocol, *via in found)


def parse_routes(platform: Platform, reply: str) -> Iterator[Route]:
    for row in structure(platform, "", "show ip route", reply, {"use_textfsm": True}):
        address = row.get("nexthop_ip") or row.get("next_hop")
        port = row.get("nexthop_if") or row.get("interface")
        prefix = f"{row['network']}/{row.get('prefix_length') or row.get('mask')}"
        yield row.get("vrf", ""), prefix, _hop(row["protocol"], address, port)


def _napalm_routes(ctx: DeviceContext) -> Iterator[Route]:
    table = getters.read(ctx.link, "get_route_to", destination="").data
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
