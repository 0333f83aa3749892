"""Finds a platform's definition by any of its names, and imports as few others as it can."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import ConfigError
from sproxy.platforms.definition import UNDEFINED, Platform, compiled

if TYPE_CHECKING:
    from sproxy.config.settings import Settings

#: Functions that import a definition's module, by the name of its file or entry point.
Importers = Mapping[str, Callable[[], Any]]


def spelling(name: str) -> str:
    """A name without its case and punctuation."""
    return re.sub("[^a-z0-9]", "", name.lower())


class Platforms:
    """One job's definitions. Each of `sources` gives some, and an earlier one beats a later."""

    def __init__(self, sources: Callable[[], Iterable[Importers]]) -> None:
        self._sources = sources
        self._importers: list[Importers] | None = None
        self._loaded: dict[tuple[int, str], Platform] = {}
        self._found: dict[tuple[str, str], Platform] = {}
        self._lock = threading.RLock()

    def of(self, settings: Settings) -> Platform:
        """The platform of a device, which is `UNDEFINED` if no definition covers it."""
        found = UNDEFINED
        if settings.proxytype == "napalm":
            found = self.by_driver(settings.driver)
        if found is UNDEFINED and settings.device_type:
            found = self.by_device_type(settings.device_type)
        if command := settings.extra.get("config_command"):
            return replace(found, config=replace(found.config, running=str(command)))
        return found

    def by_driver(self, name: str) -> Platform:
        def fits(platform: Platform) -> bool:
            return name in platform.names.napalm or any(d.name == name for d in platform.drivers)

        return self._find("driver", name, fits)

    def by_device_type(self, name: str) -> Platform:
        def fits(platform: Platform) -> bool:
            return name == platform.name or bool(compiled(platform.names.device_types).match(name))

        return self._find("device_type", name, fits)

    def by_alias(self, name: str) -> Platform:
        wanted = spelling(name)
        return self._find("alias", name, lambda each: wanted in spellings(each))

    def by_any_name(self, name: str) -> Platform:
        for find in (self.by_alias, self.by_driver, self.by_device_type):
            if (found := find(name)) is not UNDEFINED:
                return found
        return UNDEFINED

    def netmiko_name(self, driver: str) -> str:
        """netmiko's name for the platform of a NAPALM driver, or ""."""
        return self.by_driver(driver).name

    def settings_for(self, name: str, *, ssh: bool = False) -> dict[str, Any]:
        """The settings that an inventory's name for a platform stands for, or {}.

        With `ssh`, an HTTP API is avoided.
        """
        wanted = spelling(name)
        platform = self.by_alias(name)
        if platform is UNDEFINED:
            return {}
        if not platform.drivers:
            return {"device_type": platform.name}
        named = (d for d in platform.drivers if wanted in map(spelling, (d.name, *d.aliases)))
        driver = next(named, platform.drivers[0])
        if ssh and driver.offers_ssh:
            return {"driver": driver.name, "optional_args": {"transport": "ssh"}}
        if ssh and driver.transport == "https":
            return {"driver": platform.cli_driver or driver.name}
        return {"driver": driver.name}

    def all(self) -> list[Platform]:
        """Every definition. This imports them all."""
        found: dict[str, Platform] = {}
        for platform in self._likeliest_first(""):
            found.setdefault(platform.name, platform)
        return list(found.values())

    def _find(self, kind: str, name: str, fits: Callable[[Platform], bool]) -> Platform:
        with self._lock:
            if (kind, name) not in self._found:
                self._found[kind, name] = next(filter(fits, self._likeliest_first(name)), UNDEFINED)
            return self._found[kind, name]

    def _likeliest_first(self, name: str) -> Iterator[Platform]:
        """Within each source, a file whose name is more like `name` is tried first."""
        if self._importers is None:
            self._importers = list(self._sources())
        words = re.findall("[a-z0-9]+", name.lower())
        for rank, importers in enumerate(self._importers):
            for file in sorted(importers, key=lambda file: -_likeness(words, file)):
                if (rank, file) not in self._loaded:
                    self._loaded[rank, file] = _definition(file, importers[file]())
                yield self._loaded[rank, file]


def _likeness(words: list[str], file: str) -> int:
    """A shared word counts most. Then `ros` is like `routeros`, and `fortios` like `fortinet`."""
    parts = file.split("_")
    shared = sum(word in parts for word in words)
    similar = sum(word in part or word[:4] == part[:4] for word in words for part in parts)
    return 10 * shared + similar


def _definition(file: str, module: Any) -> Platform:
    found = module if isinstance(module, Platform) else getattr(module, "PLATFORM", None)
    if not isinstance(found, Platform) or not found.name:
        where = getattr(module, "__file__", None) or f"the platform {file!r}"
        raise ConfigError(f"{where} must set PLATFORM = sproxy.platforms.Platform(NAME, ...)")
    return found


def spellings(platform: Platform) -> set[str]:
    names = [platform.name, *platform.names.aliases]
    for driver in platform.drivers:
        names += [driver.name, *driver.aliases]
    return set(map(spelling, names))
