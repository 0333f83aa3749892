"""Runs a NAPALM getter so that an odd row costs only itself, and nonsense is no empty table.

NAPALM's command-line drivers give up at a row that they cannot read, or fill it from the row
before. The reply is then played to the driver again in halves, to find those rows.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from sproxy.connections.drivers.arp import arp_table
from sproxy.connections.drivers.cli_driver import CliDriver
from sproxy.connections.drivers.textfsm import Unparsed
from sproxy.connections.getters import Reading
from sproxy.core.errors import DeviceError
from sproxy.core.macs import MAC, as_mac
from sproxy.platforms.ports import port_name
from sproxy.platforms.verdict import judge, refusal

if TYPE_CHECKING:
    from sproxy.connections.link import Link


class _Layout(NamedTuple):
    #: A pattern for the first line of a row.
    starts: str
    #: A pattern that is found in a reply that has no rows.
    empty: str
    #: Whether the getter's data has every row of a reply. A parser may pass over one in silence.
    is_whole: Callable[[str, Any], bool] = lambda reply, data: True


def _has_every_mac(reply: str, table: list[dict[str, Any]]) -> bool:
    return {as_mac(mac) for mac in re.findall(MAC, reply)} <= {entry["mac"] for entry in table}


def _has_every_port(reply: str, ports: Mapping[str, Any]) -> bool:
    names = re.findall(r"(?m)^(\S*\d) is ", reply)
    return {*map(port_name, names)} <= {*map(port_name, ports)}


_MACS = _Layout(f".*?(?:{MAC})", r"(?i)mac address|mac entries", _has_every_mac)
_LLDP = _Layout(r"-{10,}|Chassis id:", r"Total entries displayed: *0|LLDP is not enabled|No neigh")
_LAYOUTS = {
    "get_mac_address_table": _MACS,
    "get_interfaces": _Layout(r"\S*\d is ", "(?!)", _has_every_port),
    "get_interfaces_counters": _Layout(r"\S*\d is ", "(?!)"),
    "get_lldp_neighbors": _LLDP,
    "get_lldp_neighbors_detail": _LLDP,
    "get_vlans": _Layout(r"\d+ ", r"VLAN +Name|No Virtual LANs|TABLE_vlan"),
}
_NOISE = re.compile(r"\s*|Load for five secs.*|Time source is .*|No time source.*")
#: With more odd rows than this, the reply is in a format that the driver does not know.
_MOST_UNREADABLE = 1000


def from_driver(link: Link, getter: str, keywords: Mapping[str, Any]) -> Reading:
    if getter == "get_arp_table":
        return Reading(*arp_table(link, **keywords))
    driver = link.napalm()
    layout = _LAYOUTS.get(getter) if type(driver) is CliDriver else None
    if layout is None:
        return Reading(getattr(driver, getter)(**keywords), [])
    try:
        data = getattr(driver, getter)(**keywords)
    except (DeviceError, NotImplementedError):
        raise
    except Exception:  # the parsers raise all kinds
        link.check()
        if _first_answer(link) is None:
            raise
        data = None
    command, reply = _first_answer(link) or ("", "")
    if data is not None and layout.is_whole(reply, data):
        is_blank = all(map(_NOISE.fullmatch, reply.splitlines()))
        if data or is_blank or re.search(layout.empty, reply):
            return Reading(data, [])
    replay = _Replay(link, driver.sproxy_target, command)
    reading = _salvage(lambda text: replay.run(getter, keywords, text), reply, layout)
    if reading is None:
        raise Unparsed(f"NAPALM cannot read the reply to {command!r}", reply)
    return reading


def _first_answer(link: Link) -> tuple[str, str] | None:
    """The getter's first command that the device accepted, with its reply."""
    accepted = (each for each in link.exchanges if refusal(*each, link.platform) is None)
    return next(accepted, None)


class _Replay:
    """Stands in for a driver's session. It asks the device only what was not asked before."""

    def __init__(self, link: Link, driver: Any, command: str) -> None:
        self._link, self._session, self._command = link, driver.device, command
        self._replies = dict(link.exchanges)
        self._driver = copy.copy(driver)
        self._driver.is_alive = lambda: {"is_alive": False}  # or its `__del__` would log out
        self._driver.device = self

    def send_command(self, command: str, **options: Any) -> str:
        if command not in self._replies:
            self._replies[command] = self._session.send_command(command, **options)
            judge([*self._replies.items()], self._link.platform, self._link.driver)
        return self._replies[command]

    def run(self, getter: str, keywords: Mapping[str, Any], reply: str) -> Any:
        """What the getter makes of this reply, or None if it fails."""
        self._link.check()
        self._replies[self._command] = reply
        try:
            return getattr(self._driver, getter)(**keywords)
        except DeviceError:
            raise
        except Exception:  # the parsers raise all kinds
            return None


def _salvage(parse: Callable[[str], Any], reply: str, layout: _Layout) -> Reading | None:
    heading: list[str] = []
    rows: list[list[str]] = []
    for line in reply.splitlines():
        if re.match(layout.starts, line):
            rows.append([])
        (rows[-1] if rows else heading).append(line)
    unreadable: list[str] = []

    def parsed(some: list[list[str]]) -> Any:
        text = "\n".join([*heading, *(line for row in some for line in row)])
        data = parse(text)
        return data if data is not None and layout.is_whole(text, data) else None

    def readable(some: list[list[str]]) -> list[list[str]]:
        if len(unreadable) > _MOST_UNREADABLE or not some or parsed(some) is not None:
            return some
        if len(some) > 1:
            return readable(some[: len(some) // 2]) + readable(some[len(some) // 2 :])
        first, *rest = some[0]
        if layout is _MACS and rest and parsed([[first]]):
            unreadable.extend(line.strip() for line in rest if line.strip())
            return [[first]]  # the row is sound, and what follows it is not
        unreadable.append(next((line.strip() for line in some[0] if line.strip("- ")), first))
        return []

    data = parsed(readable(rows))
    return Reading(data, unreadable) if data else None
