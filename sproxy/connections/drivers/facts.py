"""The grains that only a device knows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sproxy.connections.drivers.napalm import driver_name
from sproxy.core.errors import DeviceError

if TYPE_CHECKING:
    from sproxy.connections.link import Link

_FROM_FACTS = {
    "vendor": "vendor",
    "model": "model",
    "version": "os_version",
    "serial": "serial_number",
    "hostname": "hostname",
    "uptime": "uptime",
    "interfaces": "interface_list",
}


def device_grains(link: Link) -> dict[str, Any]:
    """Read NAPALM's facts. A device with no NAPALM driver has none."""
    try:
        driver = driver_name(link)
    except DeviceError:
        return {}
    facts = link.napalm().get_facts()
    return {"os": driver} | {
        grain: facts[key] for grain, key in _FROM_FACTS.items() if key in facts
    }
