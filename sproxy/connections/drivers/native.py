"""The vendors' own clients beneath NAPALM's drivers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sproxy.core.errors import DeviceError

if TYPE_CHECKING:
    from sproxy.connections.link import Link


def junos_device(link: Link) -> Any:
    return _client(link, "junos")


def eapi_node(link: Link) -> Any:
    return _client(link, "eos")


def _client(link: Link, driver: str) -> Any:
    if link.settings.proxytype != "napalm" or link.settings.driver != driver:
        raise DeviceError(f"this function is for devices with `driver: {driver}`")
    return link.napalm().sproxy_target.device
