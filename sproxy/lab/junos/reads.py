"""The RPCs and commands that read. Each gives its reply as nested data, for `xml`."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping
from ipaddress import IPv4Address, IPv4Network
from types import MappingProxyType
from typing import Any
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

from sproxy.lab import links, routing, unix
from sproxy.lab.junos import config, files
from sproxy.lab.junos.config import Rejected
from sproxy.lab.junos.system import VERSION, Junos
from sproxy.lab.model import Interface
from sproxy.lab.tree import Node

Data = dict[str, Any]


def xml(data: Any) -> str:
    """A key is a tag and its attributes. A list repeats the tag, and None leaves it out."""
    if not isinstance(data, dict):
        return escape(str(data))
    return "".join(
        f"<{tag}>{xml(item)}</{tag.split()[0]}>"
        for tag, value in data.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    )


def _seconds(tag: str, seconds: float) -> Data:
    return {f'{tag} junos:seconds="{int(seconds)}"': int(seconds)}


def _unit(interface: Interface) -> str:
    return interface.name if "." in interface.name else f"{interface.name}.0"


def _software(junos: Junos, _: Element) -> Data:
    facts = {"host-name": junos.device.model.hostname, "product-model": "vmx"}
    return {"software-information": facts | {"junos-version": VERSION}}


def _uptime(junos: Junos, _: Element) -> Data:
    now, booted = _seconds("date-time", time.time()), _seconds("time-length", junos.uptime)
    return {"system-uptime-information": {"current-time": now, "system-booted-time": booted}}


def _revision(junos: Junos, _: Element) -> Data:
    last = junos.history[0]
    comment = junos.timer and f"commit confirmed, rollback in {junos.timer.seconds // 60}mins"
    details = {"revision": f"re0-{int(last.time)}-{last.number}", "comment": comment}
    details["log"] = junos.log or None
    return {"commit-revision-information": details | _seconds("date-time", last.time)}


def _interfaces(junos: Junos, request: Element) -> Data:
    def describe(each: Interface) -> Data:
        up = links.is_up(junos.device, each)
        families = [
            {"address-family-name": name, "interface-address": [{"ifa-local": a} for a in found]}
            for name, found in (("inet", each.addresses), ("inet6", each.ipv6))
            if found
        ]
        unit = {"name": _unit(each), "address-family": families}
        return {
            "name": each.name.partition(".")[0],
            "admin-status": "up" if each.enabled else "down",
            "oper-status": "up" if up else "down",
            "description": each.description or None,
            "mtu": each.mtu,
            "speed": None if each.port is None else "1000mbps",
            "current-physical-address": unix.colon_mac(links.mac(junos.device, each)),
            **_seconds("interface-flapped", junos.uptime),
            "traffic-statistics": {"input-bytes": 64000 * up, "output-bytes": 48000 * up},
            "logical-interface": unit if families or each.switched else None,
        }

    inside = request.find("routing-instance") is not None
    found = [] if inside else [describe(each) for each in junos.device.model.interfaces.values()]
    return {"interface-information": {"physical-interface": found}}


def _arp(junos: Junos, _: Element) -> Data:
    entries = [
        {"mac-address": unix.colon_mac(station.mac), "ip-address": station.address}
        | {"interface-name": _unit(interface), "time-to-expire": 1200 - age}
        for station, interface, age in links.arp(junos.device)
        if age is not None
    ]
    return {"arp-table-information": {"arp-table-entry": entries}}


def _lldp(junos: Junos, request: Element) -> Data:
    name = request.findtext("interface-device") or request.findtext("interface-name")
    neighbors = [
        {
            "lldp-local-interface": near.name,
            "lldp-local-parent-interface-name": "-",
            "lldp-remote-chassis-id": unix.colon_mac(links.mac(other)),
            "lldp-remote-port-id": far.name,
            "lldp-remote-port-description": far.description if name else None,
            "lldp-remote-system-name": f"{other.model.hostname}.{other.model.domain}".rstrip("."),
            "lldp-system-description": {"lldp-remote-system-description": other.system.description},
            "lldp-remote-management-address": other.advertised
            if name and other.advertised
            else None,
            "lldp-remote-system-capabilities-supported": "Bridge Router",
            "lldp-remote-system-capabilities-enabled": "Bridge " * (other.role == "switch")
            + "Router",
        }
        for near, other, far in links.lldp(junos.device)
        if name in (None, near.name)
    ]
    return {"lldp-neighbors-information": {"lldp-neighbor-information": neighbors}}


def _macs(junos: Junos, _: Element) -> Data:
    entries = [
        {"l2ng-l2-mac-address": unix.colon_mac(mac), "l2ng-l2-vlan-id": vlan}
        | {"l2ng-l2-mac-logical-interface": _unit(port)}
        for vlan, mac, port in links.mac_table(junos.device)
    ]
    return {"l2ng-l2ald-rtb-macdb": {"l2ng-l2ald-mac-entry-vlan": entries}}


def _vlans(junos: Junos, _: Element) -> Data:
    ports = [each for each in junos.device.model.interfaces.values() if each.switched]
    groups = [
        {
            "l2ng-l2rtb-vlan-name": name,
            "l2ng-l2rtb-vlan-tag": vlan,
            "l2ng-l2rtb-vlan-member": [
                {"l2ng-l2rtb-vlan-member-interface": _unit(port)}
                for port in ports
                if port.trunk or port.vlan == vlan
            ],
        }
        for vlan, name in junos.device.model.vlans.items()
    ]
    return {"l2ng-l2ald-vlan-instance-information": {"l2ng-l2ald-vlan-instance-group": groups}}


def _bgp(junos: Junos, request: Element) -> Data:
    device, bgp, peers = junos.device, junos.device.model.bgp, []
    for session in routing.sessions(device):
        neighbor, peer, local = session
        if not bgp or (request.findtext("neighbor-address") or "") not in (
            "",
            str(neighbor.address),
        ):
            continue
        sent, received = routing.prefix_counts(device, session)
        rib = {"name": "inet.0", "send-state": "in sync", "advertised-prefix-count": sent}
        rib |= {f"{kind}-prefix-count": received for kind in ("active", "received", "accepted")}
        peers.append(
            {
                "peer-address": neighbor.address,
                "peer-as": neighbor.remote_as,
                "local-address": local or "unspecified",
                "local-as": bgp.asn,
                "description": neighbor.description or None,
                "peer-fwd-rti": "master",
                "peer-state": "Established" if peer else "Active" if neighbor.enabled else "Idle",
                "bgp-option-information": {
                    "holdtime": 90,
                    "bgp-options-extended": None if neighbor.enabled else "Shutdown",
                },
                "peer-id": peer.model.bgp.router_id if peer and peer.model.bgp else None,
                "local-id": bgp.router_id,
                "peer-4byte-as-capability-advertised": neighbor.remote_as,
                "bgp-rib": rib if peer else None,
                **_seconds("elapsed-time", junos.uptime),
            }
        )
    return {"bgp-information": {"bgp-peer": peers}}


def _routes(junos: Junos, request: Element) -> Data:
    device, destination = junos.device, request.findtext("destination") or "0.0.0.0/0"
    try:
        network = IPv4Network(destination, strict=False)
    except ValueError:
        raise Rejected("invalid value", destination) from None
    routes = [route for route in routing.table(device) if route.prefix.subnet_of(network)]
    if not routes and (best := routing.lookup(device, network.network_address)):
        routes = [best] if network.subnet_of(best.prefix) else []
    found = []
    for route in routes:
        name, preference = {"bgp": ("BGP", 170), "static": ("Static", 5)}.get(
            route.protocol, ("Direct", 0)
        )
        via = _unit(route.interface) if route.interface else "discard"
        entry = {"current-active": "", "last-active": "", "protocol-name": name}
        entry |= {"preference": str(preference), **_seconds("age", junos.uptime)}
        hop: Data = {"nh": {"selected-next-hop": "", "to": route.next_hop, "via": via}}
        if route.as_path and device.model.bgp:
            hop |= {"as-path": f"AS path: {' '.join(map(str, route.as_path))} I"}
            hop |= {"local-as": device.model.bgp.asn, "peer-as": route.as_path[0]}
            hop |= {"local-preference": 100, "peer-id": route.next_hop}
        prefix = route.prefix
        where = {"rt-destination": prefix.network_address, "rt-prefix-length": prefix.prefixlen}
        found.append(where | {"rt-entry": entry | hop})
    return {"route-information": {"route-table": {"table-name": "inet.0", "rt": found}}}


def _fixed(tag: str, content: Data) -> Callable[[Junos, Element], Data]:
    return lambda *_: {tag: content}


_SENSORS = [
    {"name": "CPU", "class": "Temp", "status": "OK", 'temperature junos:celsius="38"': "38 C"},
    {"name": "Fan 1", "class": "Fans", "status": "OK"},
    {"name": "PEM 0", "class": "Power", "status": "OK"},
]
_ENGINE = {"slot": 0, "cpu-idle": 96, "memory-dram-size": 4096, "memory-buffer-utilization": 25}
_LIMITS = {"name": "CPU", "yellow-alarm": 95, "red-alarm": 105}

RPCS: Mapping[str, Callable[[Junos, Element], Data]] = MappingProxyType(
    {
        "get-software-information": _software,
        "get-system-uptime-information": _uptime,
        "get-commit-revision-information": _revision,
        "get-chassis-inventory": lambda junos, _: {
            "chassis-inventory": {"chassis": {"serial-number": junos.device.serial}}
        },
        "get-interface-information": _interfaces,
        "get-arp-table-information": _arp,
        "get-lldp-neighbors-information": _lldp,
        "get-lldp-interface-neighbors": _lldp,
        "get-ethernet-switching-table-information": _macs,
        "get-vlan-information": _vlans,
        "get-bgp-neighbor-information": _bgp,
        "get-bgp-summary-information": _bgp,
        "get-route-information": _routes,
        "get-instance-information": _fixed(
            "instance-information", {"instance-core": {"instance-name": "master"}}
        ),
        "get-environment-information": _fixed(
            "environment-information", {"environment-item": _SENSORS}
        ),
        "get-route-engine-information": _fixed(
            "route-engine-information", {"route-engine": _ENGINE}
        ),
        "get-temperature-threshold-information": _fixed(
            "temperature-threshold-information", {"temperature-threshold": _LIMITS}
        ),
        "get-interface-optics-diagnostics-information": _fixed("interface-information", {}),
        "get-ipv6-nd-information": _fixed("ipv6-nd-information", {}),
        "get-probe-results": _fixed("probe-results", {}),
    }
)

_SHOW = (
    ("show version", "get-software-information"),
    ("show system uptime", "get-system-uptime-information"),
    ("show system commit", "get-commit-revision-information"),
    ("show chassis hardware", "get-chassis-inventory"),
    ("show interfaces", "get-interface-information"),
    ("show arp", "get-arp-table-information"),
    ("show lldp neighbors", "get-lldp-neighbors-information"),
    ("show vlans", "get-vlan-information"),
    ("show bgp", "get-bgp-neighbor-information"),
    ("show route", "get-route-information"),
)


def _outline(data: Data, indent: str = "") -> str:
    text = ""
    for tag, value in data.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                text += f"{indent}{tag}\n{_outline(item, indent + '  ')}"
            elif item is not None:
                text += f"{indent}{tag.split()[0]}: {item}\n"
    return text


def _probe(junos: Junos, verb: str, target: IPv4Address, count: int, as_text: bool) -> Data:
    device = junos.device
    if as_text:
        ping = verb == "ping"
        return {
            "output": unix.ping(device, target, count) if ping else unix.traceroute(device, target)
        }
    hops, reached = routing.trace(device, target)
    if verb == "traceroute":
        found = [
            {"ttl-value": n, "probe-result": {"probe-index": 1, "ip-address": hop, "rtt": n * 1000}}
            for n, hop in enumerate(hops, 1)
        ]
        return {"traceroute-results": {"hop": found}}
    rtt = len(hops) * 1000
    summary = {"probes-sent": count, "packet-loss": 0 if reached else 100, "rtt-stddev": 0}
    summary |= {f"rtt-{kind}": rtt for kind in ("minimum", "maximum", "average")}
    results = [{"ip-address": target, "rtt": rtt}] * (count * reached)
    return {"ping-results": {"probe-result": results, "probe-results-summary": summary}}


def command(junos: Junos, line: str, as_text: bool) -> Data:
    """A line of the CLI. As over real NETCONF, only `display` is heeded after a pipe."""
    line, _, pipes = (" ".join(part.split()) for part in line.partition("|"))
    verb, target, *_ = [*line.split(), "", ""]
    if "display xml rpc" in pipes:
        return {"output": "xml rpc equivalent of this command is not available."}
    if verb in ("ping", "traceroute"):
        count, address = re.search(r"count (\d{1,4})\b", line), unix.address_of(target)
        if address is None:
            raise Rejected(f"cannot resolve {target}: Host name lookup failure")
        return _probe(junos, verb, address, int(count[1]) if count else 5, as_text)
    if (reply := files.command(junos, line)) is not None:
        return {"output": f"\n{reply}"}
    if line == "show system commit" and as_text:
        user = junos.device.lab.username
        stamps = (
            time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(each.time)) for each in junos.history
        )
        rows = (
            f"{number:<3} {stamp} UTC by {user} via cli\n" for number, stamp in enumerate(stamps)
        )
        return {"output": "\n" + "".join(rows)}
    if line.startswith("show ntp associations"):
        return {"output": "\n" + unix.ntp_associations(junos.device)}
    if line.startswith("show configuration"):
        path = line.split()[2:]
        node = config.at(junos.running, *path) or Node()
        text = config.as_text(node)
        if "display set" in pipes:
            text = config.as_set(node, " ".join(["set", *path]))
        return {"configuration-information": {"configuration-output": f"\n{text}"}}
    for start, name in _SHOW:
        if f"{line} ".startswith(f"{start} "):
            data = RPCS[name](junos, Element(name))
            return {"output": "\n" + _outline(*data.values())} if as_text else data
    raise Rejected("syntax error, expecting <command>", target if verb == "show" else verb)
