"""Reads an ARP table with NAPALM's parser, without letting one odd row cost the whole table."""

from __future__ import annotations

import copy
import re
from typing import TYPE_CHECKING, Any

from sproxy.connections.drivers.textfsm import Unparsed
from sproxy.core.errors import DeviceError

if TYPE_CHECKING:
    from sproxy.connections.link import Link

_HEADER = re.compile(r"(?:Protocol\s+)?Address\s+Age\b.*")
_UNRESOLVED = re.compile(r"\bincomplete\b", re.IGNORECASE)
_NOISE = re.compile(r"\s*|Load for five secs.*|Time source is .*|No time source.*")


def arp_table(link: Link, vrf: str = "") -> tuple[list[dict[str, Any]], list[str]]:
    """The entries, and the rows that could not be read."""
    driver = link.napalm()
    keywords = {"vrf": vrf} if vrf else {}
    if type(driver.sproxy_target).__name__ not in ("IOSDriver", "NXOSSSHDriver"):
        table = driver.get_arp_table(**keywords)
        # NAPALM reads all of EOS's VRFs, and picks none if the name is wrong.
        unsure = vrf and not table and link.settings.driver == "eos"
        if unsure and not driver.get_network_instances(vrf):
            raise DeviceError(f"the device has no VRF {vrf!r}")
        return table, []
    try:
        entries = driver.get_arp_table(**keywords)
    except ValueError:
        entries = None
    command, reply = link.exchanges[-1]
    lines = [line for line in reply.split("\n") if not _NOISE.fullmatch(line)]
    header = next((at for at, line in enumerate(lines) if _HEADER.match(line)), None)
    if header is None:
        if not lines or re.search(r"Total number of entries: 0\b", reply):
            return [], []
        if len(lines) == 1 and lines[0].startswith("%"):
            raise DeviceError(f"the device answered {command!r} with: {lines[0]}")
        raise Unparsed(f"the reply to {command!r} is not an ARP table", reply)
    rows = lines[header + 1 :]
    if isinstance(entries, list) and len(entries) == len(rows):
        return entries, []
    reader = copy.copy(driver.sproxy_target)
    reader.is_alive = lambda: {"is_alive": False}  # or its `__del__` would end the session
    entries, unreadable = [], []
    for row in rows:
        if entry := _read_row(reader, lines[header], row):
            entries.append(entry)
        elif not _UNRESOLVED.search(row):
            unreadable.append(row)
    if unreadable and not entries:
        raise Unparsed(f"no row of the reply to {command!r} could be read", reply)
    return entries, unreadable


def _read_row(reader: Any, header: str, row: str) -> dict[str, Any] | None:
    """Parse one row, if need be without the flags that follow its interface."""
    words = row.split()
    width = 6 if header.startswith("Protocol") else 4
    reader._send_command = lambda command: f"{header}\n{' '.join(words[:width])}"
    try:
        entry: dict[str, Any] = reader.get_arp_table()[0]
    except Exception:  # netaddr's errors are no ValueError
        return None
    return entry
