"""Turn the platform names of other tools into a NAPALM driver or a netmiko device type."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sproxy.config.settings import canonical, check_keys
from sproxy.core.data import deep_merge
from sproxy.core.errors import ConfigError
from sproxy.platforms.registry import spelling

if TYPE_CHECKING:
    from sproxy.context import Context

_RELEASE = re.compile(r"\s+v?[0-9][\w.()-]*$")


class Platforms:
    """The definitions' names, with the config's `platform_map` on top."""

    def __init__(self, ctx: Context) -> None:
        self._known = ctx.platforms
        self._mapped = {}
        for name, value in ctx.config.platform_map.items():
            where = f"platform_map: {name}"
            value = {"driver": value} if isinstance(value, str) else value
            if not isinstance(value, Mapping):
                raise ConfigError(f"{where} must be a NAPALM driver or a map of settings")
            check_keys(value, where)
            self._mapped[spelling(str(name))] = canonical(value, where)

    def mapped(self, platform: str) -> dict[str, Any]:
        """Give what `platform_map` says of a platform, or {}."""
        return deep_merge(self._mapped.get(spelling(platform)))

    def settings(self, platform: str, *, ssh: bool = False) -> dict[str, Any]:
        """Give a platform's settings, or {}. With `ssh`, an HTTP API is avoided."""
        if not self.mapped(platform):
            platform = _RELEASE.sub("", platform)  # as in `Junos 21.4`
        # Ansible writes a platform as namespace.collection.name.
        for name in (platform, platform.rpartition(".")[2]):
            if found := self.mapped(name):
                return found
        return self._known.settings_for(platform.rpartition(".")[2], ssh=ssh)
