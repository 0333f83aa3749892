"""The commands that read: each gives EOS's JSON model, or text where EOS has only that."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from itertools import pairwise
from typing import Any

from sproxy.lab import links, routing, unix
from sproxy.lab.eos.system import VERSION, Eos
from sproxy.lab.ios.grammar import Refusal
from sproxy.lab.ios.text import dotted_mac, lines
from sproxy.lab.model import Interface

Data = dict[str, Any]
Output = Data | str


class Canned(str):
    """JSON that a test has given, to be sent as it is."""


class Said(str):
    """The remark of a command that acts, which eAPI can give in either format."""


def as_text(output: Output) -> str:
    """Most data has no layout of its own here, and prints as an outline."""
    if isinstance(output, _Laid):
        return output.text
    return output if isinstance(output, str) else lines(_outline(output, ""))


def _outline(data: Any, indent: str) -> Iterator[str]:
    for key, value in data.items() if isinstance(data, dict) else enumerate(data, 1):
        label = re.sub("(?<=[a-z])(?=[A-Z])", " ", str(key))
        if isinstance(value, dict | list):
            yield f"{indent}{label}:"
            yield from _outline(value, indent + "  ")
        else:
            yield f"{indent}{label}: {value}"


def _version(eos: Eos) -> Data:
    facts = {
        "mfgName": "Arista",
        "modelName": "vEOS",
        "serialNumber": eos.device.serial,
        "systemMacAddress": unix.colon_mac(links.mac(eos.device)),
        "version": VERSION,
        "internalVersion": VERSION,
        "bootupTimestamp": eos.device.booted,
        "uptime": eos.uptime,
    }
    data = _Laid(facts)
    data.text = f"Arista vEOS\n{as_text(facts)}"
    return data


def _hostname(eos: Eos) -> Data:
    model = eos.device.model
    return {"hostname": model.hostname, "fqdn": f"{model.hostname}.{model.domain}".rstrip(".")}


def _interfaces(eos: Eos) -> Data:
    def describe(each: Interface) -> Data:
        up = links.is_up(eos.device, each)
        return {
            "name": each.name,
            "description": each.description,
            "lineProtocolStatus": "up" if up else "down",
            "interfaceStatus": "connected" if up else "notconnect" if each.enabled else "disabled",
            "hardware": "loopback" if each.loopback else "ethernet",
            "physicalAddress": unix.colon_mac(links.mac(eos.device, each)),
            "mtu": each.mtu,
            "bandwidth": 0 if each.port is None else 10**9,
            "lastStatusChangeTimestamp": eos.device.lab.booted,
            "interfaceCounters": {"inOctets": 64000 * up, "outOctets": 48000 * up},
        }

    return {"interfaces": {name: describe(it) for name, it in eos.device.model.interfaces.items()}}


def _ip_interfaces(eos: Eos) -> Data:
    def address(each: IPv4Interface) -> Data:
        return {"address": str(each.ip), "maskLen": each.network.prefixlen}

    found = {}
    for name, each in eos.device.model.interfaces.items():
        if each.address:
            others = [address(one) for one in each.secondary]
            addresses = {"primaryIp": address(each.address), "secondaryIpsOrderedList": others}
            found[name] = {"interfaceAddress": addresses}
    return {"interfaces": found}


def _arp(eos: Eos) -> Data:
    entries = [
        {
            "address": str(station.address),
            "age": age * 60,
            "hwAddress": dotted_mac(station.mac),
            "interface": interface.name,
        }
        for station, interface, age in links.arp(eos.device)
        if age is not None
    ]
    return {"ipV4Neighbors": entries}


def _lldp(eos: Eos) -> Data:
    neighbors = [
        {"port": near.name, "neighborDevice": other.model.hostname, "neighborPort": far.name}
        for near, other, far in links.lldp(eos.device)
    ]
    return {"lldpNeighbors": neighbors}


def _lldp_detail(eos: Eos, name: str = "") -> Data:
    found = {}
    for near, other, far in links.lldp(eos.device):
        port = {"interfaceId": f'"{far.name}"', "interfaceDescription": far.description}
        neighbor: Data = {
            "systemName": f"{other.model.hostname}.{other.model.domain}".rstrip("."),
            "systemDescription": other.system.description,
            "systemCapabilities": {"bridge": other.role == "switch", "router": True},
            "chassisIdType": "macAddress",
            "chassisId": dotted_mac(links.mac(other)),
            "neighborInterfaceInfo": port,
        }
        if other.advertised:
            neighbor["managementAddresses"] = [{"addressType": "ipv4", "address": other.advertised}]
        if name in ("", near.name):
            found[near.name] = {"lldpNeighborInfo": [neighbor]}
    return {"lldpNeighbors": found}


def _macs(eos: Eos) -> Data:
    entries = [
        {"vlanId": vlan, "macAddress": unix.colon_mac(mac), "interface": port.name}
        | {"entryType": "dynamic", "moves": 1, "lastMove": eos.device.lab.booted}
        for vlan, mac, port in links.mac_table(eos.device)
    ]
    return {"unicastTable": {"tableEntries": entries}}


def _vlans(eos: Eos) -> Data:
    model = eos.device.model
    ports = [each for each in model.interfaces.values() if each.switched and each.enabled]
    vlans = {
        str(vlan): {
            "name": name,
            "interfaces": {port.name: {} for port in ports if port.trunk or port.vlan == vlan},
        }
        for vlan, name in model.vlans.items()
    }
    return {"vlans": vlans}


def _vrfs(eos: Eos) -> Data:
    routed = list(_ip_interfaces(eos)["interfaces"])
    return {"vrfs": {"default": {"routeDistinguisher": "", "interfaces": routed}}}


def _peers(eos: Eos, address: str = "") -> list[Data]:
    device, found = eos.device, []
    for session in routing.sessions(device):
        neighbor, peer, local = session
        sent, received = routing.prefix_counts(device, session)
        assert device.model.bgp
        details = {
            "peerAddress": str(neighbor.address),
            "localAddress": str(local or "0.0.0.0"),
            "asn": str(neighbor.remote_as),
            "localAsn": str(device.model.bgp.asn),
            "routerId": str(peer.model.bgp.router_id if peer and peer.model.bgp else "0.0.0.0"),
            "description": neighbor.description,
            "state": "Established" if peer else "Active" if neighbor.enabled else "Idle",
            "idleReason": "" if neighbor.enabled else "Administratively shut down",
            "establishedTime": int(eos.uptime) if peer else -1,
            "prefixesSent": sent,
            "prefixesReceived": received,
            "v6PrefixesSent": 0,
            "v6PrefixesReceived": 0,
        }
        if address in ("", details["peerAddress"]):
            found.append(details)
    return found


class _Laid(dict[str, Any]):
    """Data with EOS's own text for it."""

    text = ""


_NEIGHBOR = """\
BGP neighbor is {peerAddress}, remote AS {asn}, external link
  BGP version 4, remote router ID {routerId}, VRF default
  Hold time is 180, keepalive interval is 60 seconds
  Configured hold time is 180, keepalive interval is 60 seconds
  BGP state is {state}, {up} for 9d03h
  Last state was OpenConfirm
  Last event was RecvKeepAlive
    IPv4 Unicast:  {prefixesSent:>9} {prefixesReceived:>9}
Local AS is {localAsn}
Local TCP address is {localAddress}, local port is 179
Remote TCP address is {peerAddress}, remote port is 179
Auto-Local-Addr is disabled

"""


def _bgp(eos: Eos, **fields: Any) -> Data:
    bgp = eos.device.model.bgp
    if bgp is None:
        return {"vrfs": {}}
    return {"vrfs": {"default": {"routerId": str(bgp.router_id), "asn": str(bgp.asn), **fields}}}


def _bgp_neighbors(eos: Eos, address: str = "") -> Data:
    peers = _peers(eos, address)
    data = _Laid(_bgp(eos, peerList=peers))
    for peer in peers:
        data.text += _NEIGHBOR.format(up="up" if peer["state"] == "Established" else "down", **peer)
    return data


def _bgp_summary(eos: Eos) -> Data:
    peers = {
        peer["peerAddress"]: {
            "asn": peer["asn"],
            "peerState": peer["state"],
            "prefixAccepted": peer["prefixesReceived"],
        }
        for peer in _peers(eos)
    }
    return _bgp(eos, peers=peers)


def _wanted(eos: Eos, words: list[str]) -> Callable[[IPv4Network], bool]:
    """Which prefixes a destination, and perhaps `longer-prefixes`, ask for."""
    if not words or not words[0][0].isdigit():
        return lambda _: True
    try:
        network = IPv4Network(words[0], strict=False)
    except ValueError:
        raise Refusal("% Invalid input") from None
    if "longer-prefixes" in words:
        return lambda prefix: prefix.subnet_of(network)
    best = routing.lookup(eos.device, network.network_address) if "/" not in words[0] else None
    return lambda prefix: prefix == (best.prefix if best else network)


def _routes(eos: Eos, text: str = "") -> Data:
    words, routes = text.removeprefix("vrf default").split(), {}
    wanted, protocols = _wanted(eos, words), {"bgp", "static", "connected"}.intersection(words)
    for route in routing.table(eos.device):
        if wanted(route.prefix) and (not protocols or route.protocol in protocols):
            via = {"interface": route.interface.name if route.interface else "Null0"}
            routes[str(route.prefix)] = {
                "routeType": "eBGP" if route.protocol == "bgp" else route.protocol,
                "preference": {"bgp": 200, "static": 1}.get(route.protocol, 0),
                "metric": 0,
                "vias": [via | ({"nexthopAddr": str(route.next_hop)} if route.next_hop else {})],
            }
    return {"vrfs": {"default": {"routes": routes}}}


def _bgp_table(eos: Eos, text: str = "") -> Data:
    wanted = _wanted(eos, text.split())
    entries: Data = {}
    for path in routing.bgp_paths(eos.device):
        if wanted(path.prefix):
            paths = entries.setdefault(str(path.prefix), {"bgpRoutePaths": []})["bgpRoutePaths"]
            hop, as_path = str(path.next_hop or "0.0.0.0"), " ".join(map(str, path.as_path))
            kind = "External" if as_path else "Local"
            paths.append(
                {"nextHop": hop, "localPreference": 100, "weight": 0}
                | {"asPathEntry": {"asPath": as_path, "asPathType": kind}}
                | {"routeType": {"active": not paths}, "peerEntry": {"peerAddr": hop}}
            )
    return _bgp(eos, bgpRouteEntries=entries)


def _users(eos: Eos) -> Data:
    users: Data = {}
    for (name, *words), _ in eos.running.find("username"):
        user = users.setdefault(name, {"username": name, "privLevel": 1, "secret": ""})
        after = dict(pairwise(words))
        if words[:1] in (["ssh-key"], ["sshkey"]):
            user["sshAuthorizedKey"] = " ".join(words[1:])
        else:
            user["privLevel"], user["role"] = int(after.get("privilege", 1)), after.get("role", "")
            user["secret"] = words[-1] if "secret" in after else ""
    return {"users": users}


def _sessions(eos: Eos) -> Data:
    data = _Laid(sessions={name: {"state": it.state} for name, it in eos.sessions.items()})
    rows = [
        ("Name", "State"),
        ("----", "-----"),
        *((n, it.state) for n, it in eos.sessions.items()),
    ]
    data.text = lines(f"  {name:<36} {state}" for name, state in rows)
    if timer := eos.timer:
        data["commitTimerSessionName"] = eos.timed_session
        data["commitTimerExpireTime"] = timer.since - eos.device.booted + timer.seconds
    return data


def _snmp(key: str, word: str) -> Callable[[Eos], Data]:
    return lambda eos: {key: eos.running.value(f"snmp-server {word}")}


def _ping(eos: Eos, target: str, options: str = "") -> str:
    address, count = unix.address_of(target), re.search(r"repeat (\d{1,4})\b", options)
    if address is None:
        return "connect: Name or service not known\n"
    return unix.ping(eos.device, address, int(count[1]) if count else 5)


def _traceroute(eos: Eos, *values: str) -> str:
    address = next(filter(None, map(unix.address_of, values)), IPv4Address(0))
    return unix.traceroute(eos.device, address)


_SENSOR = {"name": "Cpu", "currentTemperature": 38.0, "overheatThreshold": 95.0}
_TOP = """\
top - 12:00:00 up 9 days,  3:25,  1 user,  load average: 0.10, 0.10, 0.10
Tasks: 200 total,   1 running, 199 sleeping,   0 stopped,   0 zombie
%Cpu(s):  3.0 us,  1.0 sy,  0.0 ni, 96.0 id,  0.0 wa,  0.0 hi,  0.0 si,  0.0 st
KiB Mem :  4000000 total,  2500000 free,  1000000 used,   500000 buff/cache
"""

COMMANDS: tuple[tuple[str, Callable[..., Output]], ...] = (
    ("show version", _version),
    ("show hostname", _hostname),
    ("show interfaces", _interfaces),
    ("show interfaces transceiver", lambda _: {"interfaces": {}}),
    ("show ip interface [brief]", _ip_interfaces),
    ("show ipv6 interface", lambda _: {"interfaces": {}}),
    ("show [ip] arp", _arp),
    ("show [ip] arp vrf all", lambda eos: {"vrfs": {"default": _arp(eos)}}),
    ("show lldp neighbors", _lldp),
    ("show lldp neighbors [<word>] detail", _lldp_detail),
    ("show mac address-table", _macs),
    ("show vlan", _vlans),
    ("show vrf", _vrfs),
    ("show ip route [<text>]", _routes),
    ("show ip bgp summary [vrf all]", _bgp_summary),
    ("show ip bgp neighbors [<ip>] [vrf all]", _bgp_neighbors),
    ("show ip bgp [<text>]", _bgp_table),
    ("show ipv6 bgp summary [vrf all]", lambda eos: _bgp(eos, peers={})),
    ("show ipv6 bgp peers [vrf all]", lambda _: _Laid(vrfs={})),
    ("show ntp associations", lambda eos: unix.ntp_associations(eos.device)),
    ("show snmp v2-mib chassis", _snmp("chassisId", "chassis-id")),
    ("show snmp v2-mib location", _snmp("location", "location")),
    ("show snmp v2-mib contact", _snmp("contact", "contact")),
    ("show users accounts", _users),
    ("show configuration sessions [detail]", _sessions),
    ("show processes top once", lambda _: _TOP),
    (
        "show system environment cooling",
        lambda _: {"fanTraySlots": [{"label": "1", "status": "ok"}]},
    ),
    (
        "show system environment temperature",
        lambda _: (
            {"cardSlots": [], "powerSupplySlots": []}
            | {"tempSensors": [_SENSOR | {"criticalThreshold": 105.0}]}
        ),
    ),
    ("ping <word> [<text>]", _ping),
    ("traceroute <word> [<text>]", _traceroute),
    ("bash timeout <0-999999> traceroute <word> [<text>]", _traceroute),
)
