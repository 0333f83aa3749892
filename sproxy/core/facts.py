"""The grains that come from a device's facts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

#: Each grain, and NAPALM's name for it.
FACTS = {
    "vendor": "vendor",
    "model": "model",
    "version": "os_version",
    "serial": "serial_number",
    "hostname": "hostname",
    "uptime": "uptime",
    "interfaces": "interface_list",
}


def from_facts(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {grain: facts[key] for grain, key in FACTS.items() if key in facts}
