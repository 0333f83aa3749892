"""The config as templates, `config.get` and Salt-style code see it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from sproxy.config.settings import Aliased, napalm_options, proxytype_of
from sproxy.core.data import clone

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext

#: The keys whose values are the device's own, where there is a device.
PARTICULAR = ("id", "grains", "pillar", "proxy")


class Options(Mapping[str, Any]):
    """Each value is worked out when it is read, and changing it affects no other device."""

    def __init__(self, ctx: Context, device: DeviceContext | None = None) -> None:
        self._config, self._device = ctx.config, device
        self._values: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        if self._device and key in PARTICULAR:
            if key == "proxy":
                return _connection(self._device)
            return getattr(self._device, "name" if key == "id" else key)
        if key not in self._values:
            self._values[key] = self._shared(key)
        return self._values[key]

    def __contains__(self, key: object) -> bool:
        return key in self._config.raw or key in self._added()

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self._config.raw, *self._added()]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __str__(self) -> str:
        return str(dict(self))

    def _added(self) -> dict[str, str]:
        added = {"id": "master"}
        if file := self._config.file:
            added |= {"conf_file": str(file), "config_dir": str(self._config.folder)}
        return added

    def _shared(self, key: str) -> Any:
        config = self._config
        if key == "file_roots":
            return {config.saltenv: list(map(str, config.file_roots))}
        if key == "pillar_roots":
            return {env: list(map(str, roots)) for env, roots in config.pillar_envs.items()}
        return clone(config.raw[key]) if key in config.raw else self._added()[key]


def _connection(ctx: DeviceContext) -> dict[str, Any]:
    merged = ctx.inventory.profile(ctx).connection()
    if ctx.config.stand_ins is not None:  # modules log in with these by themselves
        entry = ctx.config.stand_ins.get(ctx.name)
        merged = entry if isinstance(entry, dict) else {}
    settings = Aliased(clone(merged), proxytype=proxytype_of(merged))
    if settings["proxytype"] == "napalm":
        settings["optional_args"] = napalm_options(settings)
    return settings
