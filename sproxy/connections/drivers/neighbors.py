"""The management addresses of LLDP neighbours, which NAPALM's getters leave out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sproxy.connections.drivers.textfsm import structure
from sproxy.core.errors import DeviceError

if TYPE_CHECKING:
    from sproxy.connections.link import Link


@dataclass(frozen=True)
class Neighbor:
    """What a neighbour says of itself. None of it can be trusted."""

    name: str
    addresses: tuple[str, ...]
    capabilities: str

    @property
    def is_end_host(self) -> bool:
        """Whether it is a phone, an access point or a server. The first two say `bridge` too."""
        words = set(re.findall("[a-z]+", self.capabilities.lower()))
        if not words or words & {"r", "router"}:
            return False
        is_edge = words & {"t", "telephone", "w", "wlan", "wlanaccesspoint"}
        return bool(is_edge) or not words & {"b", "bridge"}


def neighbors(link: Link) -> list[Neighbor]:
    if link.settings.driver == "eos":
        return list(_from_eos(link.napalm()))
    if link.settings.driver == "junos":
        return list(_from_junos(link.napalm()))
    command = link.platform.getters.neighbors
    if not command:
        raise DeviceError(f"sproxy cannot read neighbours' addresses on {link.platform.name}")
    reply = link.netmiko().send_command(command)
    rows = structure(link.platform, "", command, reply, {"use_textfsm": True})
    return [_from_row(row) for row in rows]


def _from_row(row: dict[str, Any]) -> Neighbor:
    written = [row.get(key) or "" for key in ("mgmt_address", "management_ip", "management_ipv6")]
    return Neighbor(
        str(row.get("neighbor_name") or row.get("neighbor") or ""),
        tuple(re.findall(r"[^\s,'\[\]]+", " ".join(map(str, written)))),
        str(row.get("capabilities") or ""),
    )


def _from_eos(driver: Any) -> Iterator[Neighbor]:
    command = "show lldp neighbors detail"
    for port in driver.cli([command], encoding="json")[command]["lldpNeighbors"].values():
        for entry in port.get("lldpNeighborInfo", ()):
            abilities = entry.get("systemCapabilities", {})
            yield Neighbor(
                str(entry.get("systemName", "")),
                tuple(str(each.get("address")) for each in entry.get("managementAddresses", ())),
                " ".join(name for name, is_on in abilities.items() if is_on),
            )


def _from_junos(driver: Any) -> Iterator[Neighbor]:
    """Only the reply for one interface has the addresses."""
    for port in driver.get_lldp_neighbors():
        rpc = driver.sproxy_target.device.rpc
        reply = rpc.get_lldp_interface_neighbors(interface_device=port)
        for entry in reply.iter("lldp-neighbor-information"):
            addresses = entry.iter("lldp-remote-management-address")
            yield Neighbor(
                (entry.findtext("lldp-remote-system-name") or "").strip(),
                tuple((each.text or "").strip() for each in addresses),
                entry.findtext("lldp-remote-system-capabilities-enabled") or "",
            )
