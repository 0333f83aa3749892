"""Turn the platform names of other tools into a NAPALM driver or a netmiko device type."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sproxy.config.settings import canonical, check_keys
from sproxy.core.data import deep_merge
from sproxy.core.errors import ConfigError

if TYPE_CHECKING:
    from sproxy.context import Context

#: Spellings are compared in lower case, without punctuation.
_DRIVERS = {
    "eos": "eos aristaeos",
    "ios": "ios ciscoios iosxe ciscoiosxe ciscoxe",
    "iosxr": "iosxr ciscoiosxr ciscoxr",
    "iosxr_netconf": "iosxrnetconf",
    "junos": "junos juniperjunos juniper",
    "nxos": "nxos cisconxos",
    "nxos_ssh": "nxosssh cisconxosssh",
}
_DEVICE_TYPES = {
    "aruba_aoscx": "aoscx",
    "cisco_asa": "asa",
    "cisco_wlc": "aireos",
    "dell_os10": "os10 dellos10",
    "dell_os6": "os6",
    "dell_os9": "os9",
    "extreme_exos": "exos",
    "fortinet": "fortios fortinetfortios",
    "hp_comware": "comware",
    "huawei_vrp": "vrp ce",
    "linux": "",
    "mikrotik_routeros": "routeros",
    "nokia_srl": "srl srlinux nokiasrlinux",
    "nokia_sros": "sros",
    "paloalto_panos": "panos",
    "ruckus_fastiron": "icx",
    "vyos": "",
}
#: The drivers that use an HTTP API unless they are told otherwise.
_OVER_SSH: dict[str, dict[str, Any]] = {
    "eos": {"driver": "eos", "optional_args": {"transport": "ssh"}},
    "nxos": {"driver": "nxos_ssh"},
}


def _key(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


class Platforms:
    """The built-in platform names, with the config's `platform_map` on top."""

    def __init__(self, ctx: Context) -> None:
        self._built_in = {
            spelling: {field: value}
            for field, table in (("driver", _DRIVERS), ("device_type", _DEVICE_TYPES))
            for value, spellings in table.items()
            for spelling in (_key(value), *spellings.split())
        }
        self._mapped = {}
        for name, value in ctx.config.platform_map.items():
            where = f"platform_map: {name}"
            value = {"driver": value} if isinstance(value, str) else value
            if not isinstance(value, Mapping):
                raise ConfigError(f"{where} must be a NAPALM driver or a map of settings")
            check_keys(value, where)
            self._mapped[_key(str(name))] = canonical(value, where)

    def mapped(self, platform: str) -> dict[str, Any]:
        """Give what `platform_map` says of a platform, or {}."""
        return deep_merge(self._mapped.get(_key(platform)))

    def settings(self, platform: str, *, ssh: bool = False) -> dict[str, Any]:
        """Give a platform's settings, or {}. With `ssh`, an HTTP API is avoided."""
        # Ansible writes a platform as namespace.collection.name.
        for name in (platform, platform.rpartition(".")[2]):
            if found := self.mapped(name):
                return found
        found = self._built_in.get(_key(platform.rpartition(".")[2]), {})
        return deep_merge(_OVER_SSH.get(found.get("driver", ""), found) if ssh else found)
