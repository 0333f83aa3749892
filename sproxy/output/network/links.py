"""The devices and links in `net.lldp`'s results. A link that both ends report is one link."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from sproxy.core.results import Result
from sproxy.output.columns import SHAPES, records, unwrap
from sproxy.output.order import natural
from sproxy.output.text import clean_line

FUNCTION = "net.lldp"
_PORT = re.compile(r"([a-z-]*)\s*(.*)", re.DOTALL)
_PORT_NAME = re.compile(r"[A-Za-z-]+ ?[0-9]+([/.][0-9:]+)*")
_MAX_NAME = 200


@dataclass(frozen=True)
class Link:
    device: str
    port: str
    neighbor: str
    remote_port: str
    #: Junos gives a number as its port's ID, and the port's name here.
    remote_description: str = ""


@dataclass(frozen=True)
class Network:
    #: Every node, in order, with its status; or "" for a neighbour that was not targeted.
    nodes: dict[str, str]
    links: list[Link]


def network(results: Iterable[Result]) -> Network:
    statuses, seen = {}, []
    for result in results:
        device = clean_line(result.device)
        statuses[device] = result.status.value
        for row in records(device, unwrap(result.value)[0], SHAPES[FUNCTION]):
            port = _text(row.get("port"))
            name = _text(row.get("remote_system_name") or row.get("remote_chassis_id"))
            remote = _text(row.get("remote_port")), _text(row.get("remote_port_description"))
            seen.append(Link(device, port, name or f"unnamed on {device} {port}", *remote))
    links = _once(_with_roster_names(list(dict.fromkeys(seen)), statuses))
    names = sorted(statuses.keys() | {link.neighbor for link in links}, key=_by_name)
    links.sort(key=lambda link: (natural(link.device), natural(link.port)))
    return Network({name: statuses.get(name, "") for name in names}, links)


def _by_name(name: str) -> tuple[object, ...]:
    return natural(name), name


def _text(value: object) -> str:
    return "" if value is None else clean_line(str(value).strip()[:_MAX_NAME])


def _with_roster_names(links: list[Link], devices: Iterable[str]) -> list[Link]:
    """A neighbour gives its host name, which may differ from the roster's in case or domain."""
    whole = {name.lower(): name for name in devices}
    by_host = defaultdict(list)
    for name in whole.values():
        by_host[_host(name)].append(name)
    given = defaultdict(set)
    for link in links:
        if link.neighbor.lower() not in whole:
            given[_host(link.neighbor)].add(link.neighbor.lower())

    def known(name: str) -> str:
        if name.lower() in whole:
            return whole[name.lower()]
        matches = by_host.get(_host(name), [])
        # sw1.lon and sw1.par are two devices, and neither is known to be sw1.
        domains = [each for each in given[_host(name)] if "." in each]
        if len(matches) == 1 and len(domains) <= 1 and not ("." in name and "." in matches[0]):
            return matches[0]
        return name

    return [replace(link, neighbor=known(link.neighbor)) for link in links]


def _host(name: str) -> str:
    return name if name.replace(".", "").isdecimal() else name.lower().partition(".")[0]


def _once(links: list[Link]) -> list[Link]:
    between = defaultdict(list)
    for link in links:
        between[frozenset((link.device, link.neighbor))].append(link)
    return [link for reports in between.values() for link in _merged(reports)]


def _merged(reports: list[Link]) -> list[Link]:
    """Join the two reports of each link between a pair of devices."""
    reports = sorted(reports, key=lambda link: _by_name(link.device))
    merged: list[Link] = []
    single: list[Link] = []
    for link in reports:
        if other := next((each for each in single if _is_other_end(each, link)), None):
            single.remove(other)
            merged.append(replace(other, remote_port=link.port))
        else:
            single.append(link)
    is_pair = len(single) == 2 and single[0].device != single[1].device
    if is_pair and not any(_PORT_NAME.fullmatch(link.remote_port) for link in single):
        # Each end has one report left, with only a number or an address for the other's port.
        return [*merged, replace(single[0], remote_port=single[1].port)]
    return merged + single


def _is_other_end(one: Link, other: Link) -> bool:
    return one.neighbor == other.device and (_points_at(one, other) or _points_at(other, one))


def _points_at(link: Link, other: Link) -> bool:
    return _same_port(link.remote_port, other.port) or link.remote_description == other.port


def _same_port(one: str, other: str) -> bool:
    """Gi0/1 is GigabitEthernet0/1, and ge-0/0/1.0 is on ge-0/0/1."""
    (kind, number), (other_kind, other_number) = (
        _PORT.findall(port.lower().removesuffix(".0"))[0] for port in (one, other)
    )
    if number != other_number or bool(kind) != bool(other_kind):
        return False
    return bool(kind.startswith(other_kind) or other_kind.startswith(kind))
