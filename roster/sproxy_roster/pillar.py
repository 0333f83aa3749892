"""Devices from a list in the pillar."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sproxy.core.data import MISSING, lookup
from sproxy.core.device import Device
from sproxy.core.errors import ConfigError, suggest
from sproxy.inventory.devices import make_device
from sproxy_roster._options import read_options, side_context

if TYPE_CHECKING:
    from sproxy.context import Context


@dataclass(frozen=True)
class Options:
    """The keys under `roster_pillar:`."""

    minion_id: str = "*"
    pillar_key: str = "devices"
    saltenv: str | None = None
    pillarenv: str | None = None


def devices(ctx: Context) -> Iterator[Device]:
    options = read_options(Options, ctx.config.roster_pillar, "roster_pillar")
    side = side_context(ctx, saltenv=options.saltenv, pillarenv=options.pillarenv)
    pillar = side.for_device(Device(options.minion_id)).pillar
    key, where = options.pillar_key, f"the pillar of {options.minion_id!r}"
    listed = pillar[key] if key in pillar else lookup(pillar, key, MISSING)
    if listed is MISSING:
        hint = suggest(key, map(str, pillar)) or "; check top.sls and roster_pillar"
        raise ConfigError(f"{where} has no key {key!r}{hint}")
    if isinstance(listed, Mapping):
        for name, entry in listed.items():
            yield make_device(str(name), entry, f"{where}: {key}")
        return
    if not isinstance(listed, list):
        raise ConfigError(f"{where}: {key} must be a list of devices, each with a 'name'")
    for number, item in enumerate(listed, 1):
        place = f"{where}: item {number} of {key}"
        entry = dict(item) if isinstance(item, Mapping) else {"name": item}
        name = entry.pop("id", entry.pop("name", None))
        if isinstance(name, bool) or not isinstance(name, str | int | float):
            raise ConfigError(f"{place} needs a 'name' or an 'id' that is text")
        yield make_device(str(name), entry, place)
