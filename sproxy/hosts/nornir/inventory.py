"""A Nornir inventory plugin: any sproxy roster and target, for existing Nornir scripts."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nornir.core.inventory import Inventory


class SproxyInventory:
    """Other keywords are sproxy's config keys. Nornir imports this file for every script."""

    def __init__(
        self,
        config_dir: str | None = None,
        target: str | list[str] = "*",
        tgt_type: str = "glob",
        delimiter: str = ":",
        **settings: Any,
    ) -> None:
        self._config_dir, self._settings = config_dir, settings
        self._target = (target, tgt_type, delimiter)

    def load(self) -> Inventory:
        from nornir.core.inventory import Defaults, Groups, Host, Hosts, Inventory

        from sproxy.core.errors import ConfigError
        from sproxy.hosts.nornir.hosts import host_arguments, host_data
        from sproxy.jobs.client import Client
        from sproxy.jobs.selection import select

        ctx = Client(self._config_dir, **self._settings).context()
        chosen = select(ctx, *self._target)
        for result in chosen.unknown:
            raise ConfigError(f"{result.device}: {result.error}")
        hosts, groups, defaults = Hosts(), Groups(), Defaults()
        for device in chosen.devices:
            if device.problem:
                raise ConfigError(f"{device.name}: {device.problem}; fix it, or narrow the target")
            one = ctx.for_device(device)
            if one.settings.jump_host and not one.settings.ssh_config_file:
                raise ConfigError(
                    f"{device.name}: Nornir's connections cannot follow `jump_host`; "
                    "describe the route in an `ssh_config_file` too"
                )
            data = copy.deepcopy(dict(host_data(one)))
            hosts[device.name] = Host(**host_arguments(one, groups), data=data, defaults=defaults)
        return Inventory(hosts=hosts, groups=groups, defaults=defaults)
