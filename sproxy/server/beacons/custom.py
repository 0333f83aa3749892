"""A user's beacon in `_beacons/`: `beacon(config)`, and perhaps `validate(config)`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from sproxy.core.data import clone
from sproxy.core.errors import ConfigError
from sproxy.core.plain import plain
from sproxy.jobs.execution import describe
from sproxy.jobs.redaction import redact
from sproxy.plugins.function import Function
from sproxy.plugins.provider import takes_context
from sproxy.server.beacons.base import COMMON
from sproxy.server.beacons.devices import TARGET, DeviceBeacon
from sproxy.server.section import Section, option

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext

MAX_EVENTS = 1000


class Custom(DeviceBeacon):
    """It runs in the server, or once for each device if it is given a target."""

    interval = 1.0

    def __init__(self, ctx: Context, name: str, section: Section, given: dict[str, Section]):
        self.bounded = "tgt" in given
        self.interval = DeviceBeacon.interval if self.bounded else self.interval
        super().__init__(ctx, name, section, given)
        self.module: str = option(given, "beacon_module", str, name)
        pairs = section.pairs("interval: 60")
        self._own = [(key, part.value) for key, part in pairs if key not in (*COMMON, *TARGET)]
        with section.blamed():
            self._load(ctx)

    def _load(self, ctx: Context) -> Function:
        function = ctx.loader.hook(self.module, "beacon", "beacons")
        if function is None:
            raise ConfigError(f"{self.module} must define beacon(config)")
        function.bind([None], {})
        if validate := ctx.loader.hook(self.module, "validate", "beacons"):
            try:
                verdict = validate.func(ctx, self._config(validate))
            except (Exception, SystemExit) as exc:
                raise ConfigError(ctx.secrets.mask(f"validate failed: {describe(exc)}")) from None
            valid, *why = verdict if isinstance(verdict, tuple | list) and verdict else [verdict]
            if valid is not None and not valid:
                raise ConfigError(ctx.secrets.mask(str(why[0])) if why else "validate refused it")
        return function

    def _config(self, function: Function) -> Any:
        """Salt's beacons expect a list of one-key maps, however the config was written."""
        if takes_context(function.func):
            return clone(dict(self._own))
        return [{key: clone(value)} for key, value in self._own]

    def poll(self) -> None:
        # The module stays loaded, with its globals, until a file in _beacons is edited.
        fresh = self.server.client().context()
        paths = fresh.loader.folders.extensions("beacons").values()
        version = [(path, os.stat(path).st_mtime_ns) for path in paths]
        if self.memory.get("version") != version:
            self.memory.update(function=self._load(fresh), ctx=fresh, version=version, kept={})
        ctx, function = self.memory["ctx"], self.memory["function"]
        if not self.bounded:
            for suffix, data in self._call(function, ctx):
                self.fire(suffix, data)
            return

        def probe(device: DeviceContext) -> list[tuple[str, dict[str, Any]]]:
            scratch = ctx.loader.files.scope(device).scratch
            scratch.update(self.memory["kept"].get(device.name, {}))
            events = self._call(function, device)
            self.memory["kept"][device.name] = dict(scratch)
            return events

        for result in self.ask(probe):
            for suffix, data in result.value:
                self.fire(suffix, data, result.device)

    def _call(self, function: Function, ctx: Context) -> list[tuple[str, dict[str, Any]]]:
        value = function.func(ctx, self._config(function)) or []
        if not isinstance(value, list | tuple | Iterator):
            raise ConfigError(f"{function.name} must return a list of maps, one for each event")
        events = []
        for item in value:
            if not isinstance(item, Mapping):
                raise ConfigError(f"{function.name} must return a list of maps, one for each event")
            data = redact(ctx.secrets, plain(item))
            events.append((str(data.pop("tag", None) or ""), data))
            if len(events) > MAX_EVENTS:
                raise ConfigError(f"{function.name} gave more than {MAX_EVENTS} events at once")
        return events
