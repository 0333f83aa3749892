"""NAPALM's fields, and how a device's text becomes each. A ValueError marks a row as unreadable."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Mapping
from typing import Any

from sproxy.core.macs import as_mac

#: Each field of a row, with what converts it. A field that a platform lacks is converted from "".
Shape = Mapping[str, Callable[[Any], Any]]

_SECONDS = {"y": 365 * 86400, "w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_MEGABITS = {"k": 0.001, "m": 1.0, "g": 1000.0, "": 1.0}
#: What a word for an LLDP capability holds, its letter, and NAPALM's name for it.
_CAPABILITIES = (
    ("other", "o", "other"),
    ("repeater", "p", "repeater"),
    ("bridge", "b", "bridge"),
    ("wlan", "w", "wlan-access-point"),
    ("router", "r", "router"),
    ("phone", "t", "telephone"),
    ("docsis", "c", "docsis-cable-device"),
    ("station", "s", "station"),
)


def _text(value: str | list[str]) -> str:
    text = (" ".join(value) if isinstance(value, list) else value).strip()
    return "" if text in ("-", "--", "[not advertised]") else text


def _name(value: str) -> str:
    if not (name := _text(value)):
        raise ValueError("the row has no name")
    return name


def _mac(value: str) -> str:
    if not (address := as_mac(value)):
        raise ValueError("not a MAC address")
    return address


def _mac_or_text(value: str) -> str:
    return as_mac(value) or _text(value)


def _ip(value: str) -> str:
    return str(ipaddress.ip_address(value))


def _whole(value: str) -> int:
    return int(value) if value.isdigit() else 0


def _speed(value: str) -> float:
    found = re.match(r"(\d+(?:\.\d+)?) ?([kmg]?)", value.lower())
    return float(found[1]) * _MEGABITS[found[2]] if found else 0.0


def _seconds(value: str) -> float:
    """Read `15`, `0h 2m 16s`, `2 days, 2:38:49` and the like. It is -1 if there is no time."""
    if value.isdigit():
        return float(value)
    units = re.findall(r"(\d+) *([ywdhms])", value.lower())
    total = sum(int(count) * _SECONDS[unit] for count, unit in units)
    if clock := re.search(r"(\d+):(\d\d)(?::(\d\d))?", value):
        total += int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3] or 0)
    return float(total) if units or clock else -1.0


def _capabilities(value: str) -> list[str]:
    text = value.lower()
    letters = re.split(r"[\s,]+", text)
    return [name for word, letter, name in _CAPABILITIES if word in text or letter in letters]


ARP: Shape = {"interface": _text, "mac": _mac, "ip": _ip, "age": _seconds}
MAC: Shape = {
    "mac": _mac,
    "interface": _text,
    "vlan": _whole,
    "static": bool,
    "active": lambda _: True,
    "moves": lambda _: -1,
    "last_move": _seconds,
}
LLDP: Shape = {
    "interface": _name,
    "parent_interface": _text,
    "remote_chassis_id": _mac_or_text,
    "remote_port": _mac_or_text,
    "remote_port_description": _text,
    "remote_system_name": _text,
    "remote_system_description": _text,
    "remote_system_capab": _capabilities,
    "remote_system_enable_capab": _capabilities,
}
INTERFACE: Shape = {
    "interface": _name,
    "is_up": bool,
    "is_enabled": lambda value: value is not False,
    "description": _text,
    "last_flapped": _seconds,
    "speed": _speed,
    "mtu": _whole,
    "mac_address": as_mac,
}
FACTS: Shape = {
    "hostname": _text,
    "fqdn": _text,
    "model": _text,
    "os_version": _name,
    "serial_number": _text,
    "uptime": _seconds,
}
