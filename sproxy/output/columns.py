"""A result as records whose columns are named for what they hold."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from types import MappingProxyType
from typing import Any

from sproxy.output.rows import MAX_FIELDS, checks_in

Record = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    """What is known of a function's value. Each field is names, separated by spaces."""

    #: What the keys that lead to an entry are. A key named `_` says nothing, and is dropped.
    keys: str = ""
    #: The columns that `human` always shows. If there are none, it shows every column.
    main: str = ""
    #: The columns that it adds first, where there is room.
    extra: str = ""
    #: The column of an entry that is a single value.
    value: str = "value"


SHAPES: Mapping[str, Shape] = MappingProxyType(
    {
        "net.arp": Shape(main="interface ip mac"),
        "net.mac": Shape(main="vlan mac interface", extra="static"),
        "net.interfaces": Shape(
            "interface", "interface is_up is_enabled description", "speed mtu mac_address"
        ),
        "net.counters": Shape(
            "interface",
            "interface rx_errors tx_errors",
            "rx_discards tx_discards rx_octets tx_octets",
        ),
        "net.vlans": Shape("vlan", "vlan name interfaces"),
        "net.ipaddrs": Shape("interface family address"),
        "net.lldp": Shape("port", "port remote_system_name remote_port", "remote_port_description"),
        "net.facts": Shape(main="vendor model serial_number os_version", extra="uptime hostname"),
        "net.optics": Shape(
            "interface _ _",
            "interface index state.input_power.instant state.output_power.instant",
        ),
        "bgp.neighbors": Shape(
            "vrf _",
            "vrf remote_address remote_as connection_state",
            "accepted_prefix_count advertised_prefix_count",
        ),
        "route.show": Shape("prefix", "prefix protocol next_hop", "outgoing_interface preference"),
        "ntp.servers": Shape(value="server"),
        "ntp.peers": Shape(value="peer"),
        "ntp.stats": Shape(main="remote synchronized stratum offset"),
        "users.config": Shape("user", "user level"),
    }
)
_COMMANDS = ("net.cli",)


def unwrap(value: Any) -> tuple[Any, dict[str, Any]]:
    """A getter's data, and what else its envelope says, such as lines that could not be read."""
    if isinstance(value, dict) and "out" in value and ("result" in value or len(value) == 1):
        return value["out"], {k: v for k, v in value.items() if v and k not in ("out", "result")}
    return value, {}


def shape_of(function: str) -> Shape:
    return SHAPES.get(function, Shape("command") if function in _COMMANDS else Shape())


def records(device: str, data: Any, shape: Shape) -> list[Record]:
    """A record for each entry, led by its device. Where there is no entry there is no record."""
    found: list[Record] = []
    if shape.keys == "command" and isinstance(data, dict):
        data = {command: _lines(reply) for command, reply in data.items()}
    _descend(checks_in(data) or data, {"device": device}, 0, shape, found)
    return found


def _lines(reply: Any) -> Any:
    return [{"line": line} for line in reply.splitlines()] if isinstance(reply, str) else reply


def _descend(data: Any, lead: Record, depth: int, shape: Shape, found: list[Record]) -> None:
    if isinstance(data, list):
        for item in data:
            _descend(item, lead, depth, shape, found)
    elif not isinstance(data, dict):
        if data is not None:
            found.append({**lead, shape.value: data})
    elif all(item is None or isinstance(item, (dict, list)) for item in data.values()):
        names = shape.keys.split()
        name = names[depth] if depth < len(names) else f"key{depth + 1}" if depth else "key"
        for key, item in data.items():
            if name == "vlan" and str(key).isdecimal():  # some drivers give it as text
                key = int(key)
            deeper = lead if name == "_" else {**lead, name: key}
            if item:
                _descend(item, deeper, depth + 1, shape, found)
            elif depth + 1 >= len(names) and item != []:  # the key is all that there is to it
                found.append(dict(deeper))
    else:
        found.append(_flatten(data, "", dict(lead)))


def _flatten(entry: Mapping[Any, Any], prefix: str, record: Record) -> Record:
    for key, value in entry.items():
        name = f"{prefix}{key}"
        if isinstance(value, dict):
            _flatten(value, name + ".", record)
            continue
        while name in record:
            name = f"out.{name}"
        record[name] = value
    return record


def column_names(rows: Iterable[Record]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(rows)))


def joined(value: Any) -> Any:
    """A value for one cell."""
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def is_flat_list(data: Any) -> bool:
    """Whether data is plainly a table."""
    if not (isinstance(data, list) and data and all(isinstance(row, dict) for row in data)):
        return False
    if len(column_names(data)) > MAX_FIELDS:
        return False
    return all(row and not any(isinstance(v, dict) for v in row.values()) for row in data)
