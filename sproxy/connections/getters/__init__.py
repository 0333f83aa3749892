"""NAPALM's getters for any device: from its driver, or else from its platform's tables."""

from __future__ import annotations

import importlib.util
from typing import TYPE_CHECKING, Any, NamedTuple

from sproxy.core.errors import DeviceError

if TYPE_CHECKING:
    from sproxy.connections.link import Link


class Reading(NamedTuple):
    """What a getter gave, and the rows of the device's reply that could not be read."""

    data: Any
    unreadable: list[str]

    @property
    def remark(self) -> str:
        count = len(self.unreadable)
        return f"{count} row{'s' * (count != 1)} could not be read"


class NoGetter(DeviceError):
    """Neither a driver nor the platform's definition reads this."""


def read(link: Link, getter: str, **keywords: Any) -> Reading:
    """Run a getter, which is named as NAPALM's method is."""
    if not uses_tables(link):
        from sproxy.connections.getters.from_driver import from_driver

        try:
            return from_driver(link, getter, keywords)
        except NotImplementedError:
            if link.platform.getters.tables is None:
                raise
    from sproxy.connections.getters.from_tables import from_tables

    return from_tables(link, getter, keywords)


def uses_tables(link: Link) -> bool:
    """Whether the platform's tables stand in for a NAPALM driver."""
    if link.platform.getters.tables is None:
        return False
    if link.settings.proxytype == "netmiko":
        return not link.platform.cli_driver
    return lacks_driver(link)


def lacks_driver(link: Link) -> bool:
    """Whether `driver` names a community driver for a known platform, and it is not installed."""
    settings = link.settings
    is_community = settings.proxytype == "napalm" and settings.driver in link.platform.names.napalm
    return is_community and not is_installed(settings.driver)


def is_installed(driver: str) -> bool:
    """Whether a community driver is where NAPALM looks for one."""
    if not driver.isidentifier():
        return False
    find = importlib.util.find_spec
    is_custom = find("custom_napalm") and find(f"custom_napalm.{driver}")
    return bool(is_custom or find(f"napalm_{driver}"))
