"""The `beacons:` section of the config. Reading it needs no server."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from sproxy.core.errors import ConfigError
from sproxy.server.beacons.base import COMMON, Beacon
from sproxy.server.beacons.conditions import Conditions
from sproxy.server.beacons.custom import Custom
from sproxy.server.beacons.devices import TARGET
from sproxy.server.beacons.drift import Drift
from sproxy.server.beacons.files import Files
from sproxy.server.section import Section, option

if TYPE_CHECKING:
    from sproxy.context import Context

_BUILT_IN: Mapping[str, type[Beacon]] = {"inotify": Files, "napalm": Conditions, "drift": Drift}


def _sections(ctx: Context) -> dict[str, Section]:
    named = Section.of(ctx.config, "beacons").entries("inotify: [{files: [templates]}]")
    on = option(named, "enabled", bool, True)
    return {name: section for name, section in named.items() if on and name != "enabled"}


def _beacon(ctx: Context, name: str, section: Section) -> Beacon | None:
    if not re.fullmatch(r"[\w.-]+", name):
        raise section.error("a beacon's name has only letters, digits, dots and dashes")
    given: dict[str, Section] = {}
    for key, entry in section.pairs("interval: 60"):
        if key in given and key in (*COMMON, *TARGET):
            raise entry.error("is given twice; remove one")
        given[key] = entry
    if not option(given, "enabled", bool, True):
        return None
    module, own = option(given, "beacon_module", str, name), ctx.loader.names("beacons")
    if module not in own and module not in _BUILT_IN:
        with section.blamed():
            ctx.loader.module(module, "beacons")  # a file that does not load has its own cause
        raise given.get("beacon_module", section).unknown(module, [*_BUILT_IN, *own])
    return (Custom if module in own else _BUILT_IN[module])(ctx, name, section, given)


def read_beacons(ctx: Context) -> list[Beacon]:
    found = (_beacon(ctx, name, section) for name, section in _sections(ctx).items())
    return [beacon for beacon in found if beacon]


def check(ctx: Context) -> Iterator[str]:
    for name, section in _sections(ctx).items():
        try:
            _beacon(ctx, name, section)
        except ConfigError as exc:
            yield str(exc)
