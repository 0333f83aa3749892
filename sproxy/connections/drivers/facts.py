"""The grains that only a device knows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sproxy.connections import getters
from sproxy.connections.drivers.napalm import driver_name
from sproxy.connections.drivers.textfsm import Unparsed
from sproxy.core.errors import DeviceError, Rejected
from sproxy.core.facts import from_facts

if TYPE_CHECKING:
    from sproxy.connections.link import Link


def device_grains(link: Link) -> dict[str, Any]:
    """Read the device's facts. One with neither a NAPALM driver nor a table for them has none."""
    grains = {}
    if not getters.uses_tables(link):
        try:
            grains["os"] = driver_name(link)
        except DeviceError:
            return {}
    try:
        facts = getters.read(link, "get_facts").data
    except getters.NoGetter:
        return {}
    except (Rejected, Unparsed) as exc:
        if "os" in grains:
            raise
        # A table may not fit every model, and the device's other functions need no facts.
        link.loop.ctx.notice(f"{link.name} has no device grains: {exc}")
        return {}
    return grains | from_facts(facts)
