"""The `netbox` external pillar: a device's record, with its site and, if asked, its interfaces."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sproxy.config.schema import read_section
from sproxy.core.errors import ConfigError
from sproxy.inventory.netbox.server import Server
from sproxy.inventory.pillar import NOBODY

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext

#: For each type of node: its list, its interfaces' list, and the field that refers to it.
_NODES = {
    "device": ("dcim/devices", "dcim/interfaces", "device"),
    "virtual-machine": (
        "virtualization/virtual-machines",
        "virtualization/interfaces",
        "virtual_machine",
    ),
}


@dataclass(frozen=True)
class Options:
    """The keys under the entry `netbox` of `ext_pillar`."""

    api_url: str = ""
    api_token: str | None = field(default=None, repr=False)
    devices: bool = True
    virtual_machines: bool = False
    interfaces: bool = False
    interface_ips: bool = False
    connected_devices: bool = False
    site_details: bool = True
    site_prefixes: bool = True
    proxy_return: bool = True
    proxy_username: str | None = None
    destination_pillar_key: str = "netbox"
    api_query_result_limit: int | None = None


class NetBoxPillar:
    def __init__(self, ctx: Context, written: Any, where: str) -> None:
        self._options = options = read_section(Options, written, where)
        if not options.api_url:
            raise ConfigError(f"{where} needs api_url, such as https://netbox.example.com/api")
        self._server = Server(
            ctx, options.api_url, options.api_token, options.api_query_result_limit
        )

    def fetch(self, ctx: DeviceContext) -> dict[str, Any]:
        options = self._options
        if ctx.name in ("*", NOBODY):  # a roster is reading the pillar, and has no devices yet
            return {}
        wanted = {"device": options.devices, "virtual-machine": options.virtual_machines}
        nodes = [
            record | {"node_type": kind}
            for kind in filter(wanted.get, wanted)
            for record in self._server.records(_NODES[kind][0], {"name": ctx.name})
        ]
        if len(nodes) > 1:
            raise ConfigError(f"NetBox has {len(nodes)} records named {ctx.name}; rename them")
        if not nodes:
            why = f"NetBox has no record named {ctx.name}, so it adds nothing to that pillar"
            ctx.inventory.missing.note("netbox", why, ctx.name)
            return {}
        node = nodes[0]
        if options.interfaces or options.interface_ips or options.connected_devices:
            node["interfaces"] = self._interfaces(node)
        if options.connected_devices:
            node["connected_devices"] = self._neighbours(node["interfaces"])
        if node.get("site"):
            node["site"] = self._site(node["site"])
        layer = node
        for key in reversed(options.destination_pillar_key.split(":")):
            layer = {key: layer}
        return dict(layer | self._proxy(node))

    def _one(self, kind: str, number: int) -> Any:
        found = self._server.records(kind, {"id": number})
        if len(found) != 1:
            raise ConfigError(f"NetBox does not show {kind}/{number}; may the token view it?")
        return found[0]

    def _interfaces(self, node: dict[str, Any]) -> list[Any]:
        _, kind, owner = _NODES[node["node_type"]]
        query = {f"{owner}_id": node["id"]}
        interfaces = {
            record["id"]: _without(record, owner) for record in self._server.records(kind, query)
        }
        if self._options.interface_ips:
            for interface in interfaces.values():
                interface["ip_addresses"] = []
            for address in self._server.records("ipam/ip-addresses", query):
                if holder := interfaces.get(address.get("assigned_object_id")):
                    assignment = [key for key in address if key.startswith("assigned_object")]
                    holder["ip_addresses"].append(_without(address, *assignment))
        return list(interfaces.values())

    def _neighbours(self, interfaces: list[Any]) -> dict[int, Any]:
        ends = (end for each in interfaces for end in each.get("connected_endpoints") or ())
        numbers = [end["device"]["id"] for end in ends if "device" in end]
        return {number: self._one("dcim/devices", number) for number in numbers}

    def _site(self, site: Any) -> Any:
        if self._options.site_details:
            site = self._one("dcim/sites", site["id"])
        if self._options.site_prefixes:
            prefixes = self._server.records("ipam/prefixes", {"site_id": site["id"]})
            site["prefixes"] = [_without(prefix, "site", "scope") for prefix in prefixes]
        return site

    def _proxy(self, node: dict[str, Any]) -> dict[str, Any]:
        """Only older releases of NetBox keep a NAPALM driver in a platform's record."""
        if not (self._options.proxy_return and node.get("platform") and node.get("primary_ip")):
            return {}
        driver = self._one("dcim/platforms", node["platform"]["id"]).get("napalm_driver")
        host = node["primary_ip"]["address"].partition("/")[0]
        proxy = {"host": host, "driver": driver, "proxytype": "napalm"}
        if self._options.proxy_username:
            proxy["username"] = self._options.proxy_username
        return {"proxy": proxy} if driver else {}


def _without(record: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}
