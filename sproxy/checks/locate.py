"""Joins many devices' ARP, MAC and LLDP tables, to find where a host is plugged in."""

from __future__ import annotations

import functools
import ipaddress
from collections.abc import Iterator, Mapping
from typing import Any

from sproxy.checks.verdict import attempt
from sproxy.connections import getters
from sproxy.context import DeviceContext
from sproxy.core.errors import UsageError
from sproxy.core.macs import as_mac
from sproxy.platforms import ports
from sproxy.plugins.function import read_only

#: One device's "arp", "mac" and "lldp" tables, and under "gaps" why any is missing or incomplete.
Tables = Mapping[str, Any]
Entry = dict[str, Any]
#: A phone or an access point is a bridge too, but its port is an edge port.
_EDGE_DEVICES = {"telephone", "wlan-access-point", "station"}


def address_in(text: str) -> str:
    """An IP or MAC address, spelled as the tables are compared."""
    if address := _as_ip(text) or as_mac(text):
        return address
    raise UsageError(f"{text!r} is not an IP or MAC address, such as 192.0.2.1 or 0000.5e00.5301")


def _as_ip(text: str) -> str:
    try:
        return str(ipaddress.ip_interface(text.strip()).ip)
    except ValueError:
        return ""


@read_only
def read_tables(ctx: DeviceContext, address: str) -> Tables:
    """Read one device's tables. Of its ARP table, only the entries for the address are kept."""
    is_ipv6 = ":" in _as_ip(address)
    wanted = {
        "arp": "get_ipv6_neighbors_table" if is_ipv6 else "get_arp_table",
        "mac": "get_mac_address_table",
        "lldp": "get_lldp_neighbors_detail",
    }
    found: dict[str, Any] = {"gaps": {}}
    for table, getter in wanted.items():
        reading, problem = attempt(ctx, functools.partial(getters.read, ctx.link, getter))
        found[table] = () if problem else reading.data
        if problem or reading.unreadable:
            found["gaps"][table] = problem or reading.remark
    found["arp"] = [
        {"ip": _as_ip(entry["ip"]), "mac": as_mac(entry["mac"]), "interface": entry["interface"]}
        for entry in found["arp"]
        if as_mac(entry["mac"]) and address in (_as_ip(entry["ip"]), as_mac(entry["mac"]))
    ]
    found["mac"] = [
        (as_mac(entry["mac"]), entry["interface"] or "", entry["vlan"]) for entry in found["mac"]
    ]
    found["lldp"] = dict(found["lldp"])
    return found


def locate(address: str, devices: Mapping[str, Tables]) -> list[Entry]:
    """A host for each MAC address that the address stands for, if any device knows it."""
    network = _Network(devices)
    macs = {entry["mac"] for tables in devices.values() for entry in tables["arp"]}
    hosts = [network.host(mac) for mac in sorted(macs if _as_ip(address) else {address})]
    return [host for host in hosts if host["ports"] or host["uplinks"] or host["gateways"]]


def _key(port: str) -> str:
    """Junos learns addresses on a port's unit 0, and neighbours on the port."""
    return ports.port_name(port).removesuffix(".0")


def _is_switch(neighbor: Entry) -> bool:
    does = set(neighbor.get("remote_system_enable_capab") or ())
    return "bridge" in does and not does & _EDGE_DEVICES


def _macs_of(neighbor: Entry) -> set[str]:
    return {as_mac(str(neighbor.get(key))) for key in ("remote_chassis_id", "remote_port")} - {""}


def _name_of(neighbor: Entry) -> str:
    return str(neighbor.get("remote_system_name") or neighbor.get("remote_chassis_id") or "")


class _Network:
    def __init__(self, devices: Mapping[str, Tables]) -> None:
        self._devices = devices
        self._names = {name.lower(): name for name in devices}
        #: The neighbours on each port of each device.
        self._neighbors: dict[tuple[str, str], list[Entry]] = {}
        #: The device that sees a port of another, for when only one end shows its neighbours.
        self._seen_from: dict[tuple[str, str], str] = {}
        #: The devices that tell their neighbours that they do not route.
        self._not_routing: set[str] = set()
        for device, tables in devices.items():
            for port, neighbors in tables["lldp"].items():
                for neighbor in neighbors:
                    self._add_link(device, port, neighbor)

    def _add_link(self, device: str, port: str, neighbor: Entry) -> None:
        for name in {port, neighbor.get("parent_interface") or port}:
            self._neighbors.setdefault((device, _key(name)), []).append(neighbor)
        if other := self._device_of(neighbor):
            self._seen_from[other, _key(str(neighbor.get("remote_port")))] = device
            does = neighbor.get("remote_system_enable_capab")
            if does and "router" not in does:
                self._not_routing.add(other)

    def _device_of(self, neighbor: Entry) -> str:
        name = _name_of(neighbor).lower()
        return self._names.get(name) or self._names.get(name.partition(".")[0], "")

    def host(self, mac: str) -> Entry:
        seen = list(self._sightings(mac))
        knowing = {each["device"] for each in seen}
        edges, uplinks = [], []
        for each in seen:
            toward = self._leads_to(each["device"], each["port"], mac, knowing)
            if not toward:
                edges.append(each)
            elif toward not in knowing:  # the trail ends here
                uplinks.append(each | {"toward": toward})
        # No table lists a port-channel's members, so one counts only if no plain port does.
        edges = [each for each in edges if not ports.is_bundle(each["port"])] or edges
        arp = [
            {"device": device, "interface": entry["interface"], "ip": entry["ip"]}
            for device, tables in self._devices.items()
            for entry in tables["arp"]
            if entry["mac"] == mac
        ]
        return {
            "mac": mac,
            "ips": sorted({entry["ip"] for entry in arp}),
            "ports": sorted(edges, key=lambda each: each["macs"]),
            "uplinks": [] if edges else uplinks,
            "gateways": [entry for entry in arp if entry["device"] not in self._not_routing] or arp,
        }

    def _sightings(self, mac: str) -> Iterator[Entry]:
        for device, tables in self._devices.items():
            rows = [(port, vlan) for known, port, vlan in tables["mac"] if known == mac]
            for port, vlan in dict.fromkeys(rows):
                if not ports.is_internal(port):
                    count = len({known for known, name, _ in tables["mac"] if name == port})
                    yield {"device": device, "port": port, "vlan": vlan, "macs": count}

    def _leads_to(self, device: str, port: str, mac: str, knowing: set[str]) -> str:
        """The switch at the far end of a port, or "" if there is no sign of one."""
        if ports.is_fabric(port):
            return "another switch"
        neighbors = self._neighbors.get((device, _key(port)), [])
        if not neighbors and ports.is_bundle(port):
            neighbors = self._behind_bundle(device, port)
        for neighbor in neighbors:
            if mac in _macs_of(neighbor):  # the neighbour is the host
                return ""
            other = self._device_of(neighbor)
            if other in knowing or _is_switch(neighbor):
                return other or _name_of(neighbor) or "another switch"
        far = self._seen_from.get((device, _key(port)), "")
        return far if far in knowing else ""

    def _behind_bundle(self, device: str, port: str) -> list[Entry]:
        """The neighbours that a port-channel leads to, as far as the MAC table shows it.

        A member learns no addresses of its own. So a neighbour on a port with none is behind the
        port-channel that has learned its address, or else behind the device's only port-channel.
        """
        tables = self._devices[device]
        learning = {_key(name) for name in {name for _, name, _ in tables["mac"]}}
        behind = {known for known, name, _ in tables["mac"] if name == port}
        is_only = sum(map(ports.is_bundle, learning)) == 1
        on_members = [
            neighbor
            for name, neighbors in tables["lldp"].items()
            for neighbor in neighbors
            if _key(name) not in learning
        ]
        # A port that spanning tree blocks learns nothing either, but a server has one address.
        is_uplink = is_only and len(behind) > 1
        return [each for each in on_members if is_uplink or _macs_of(each) & behind]
