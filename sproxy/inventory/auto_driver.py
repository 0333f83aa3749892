"""`driver: auto`: the cache of recognised platforms, and when a job may rely on it."""

from __future__ import annotations

import contextlib
import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import Refused
from sproxy.core.files import write_atomic

if TYPE_CHECKING:
    from sproxy.config.keys import Config
    from sproxy.config.settings import Settings
    from sproxy.context import DeviceContext

VERSION = 1


@dataclass(frozen=True)
class Sighting:
    """The platform that last answered for a device."""

    platform: str
    time: float
    #: Whether a job has failed on the strength of it, so that the next login must ask again.
    doubted: bool = False
    #: The platform that had answered before, if this sighting found it replaced.
    previous: str = ""

    def is_current(self, config: Config) -> bool:
        return config.use_cached_grains and 0 <= time.time() - self.time < config.grains_cache_ttl


class CacheEntry:
    """One device's file in the cache. It holds only while the address and port are the same."""

    def __init__(self, config: Config, name: str, connection: Mapping[str, Any]) -> None:
        self._config, self._name = config, name
        self._endpoint = [str(connection.get("host") or name), str(connection.get("port") or "")]
        # Several config folders may share one cachedir, and a name may hold any character.
        digest = hashlib.sha256(json.dumps([str(config.folder), name]).encode()).hexdigest()
        self._path = Path(config.cachedir, "platforms", f"{digest[:32]}.json")

    def read(self) -> Sighting | None:
        """None if the file is absent, damaged, or of another version or address."""
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
            entry = json.loads(self._path.read_bytes())
            if entry["version"] == VERSION and entry["endpoint"] == self._endpoint:
                name, seen = str(entry["platform"]), float(entry["time"])
                return Sighting(name, seen, bool(entry["doubted"]), str(entry["previous"]))
        return None

    def current(self) -> str | None:
        """The platform's name, unless the entry is too old to use."""
        seen = self.read()
        return seen.platform if seen and seen.is_current(self._config) else None

    def write(self, seen: Sighting) -> None:
        if self._config.cache_grains:
            entry = {"version": VERSION, "name": self._name, "endpoint": self._endpoint}
            write_atomic(self._path, json.dumps(entry | vars(seen)).encode(), durable=False)


def settle(ctx: DeviceContext, settings: Settings, entry: CacheEntry) -> Settings:
    """Replace `driver: auto`. It stays only if nothing is cached and no login is allowed."""
    from sproxy.connections.recognition import settled

    if ctx.own_link is None or not ctx.can_connect:
        name = entry.current()
        return settled(settings, ctx.platforms, name) if name and _exists(ctx, name) else settings
    access = ctx.own_link.access
    if access.replaced:
        raise Refused(access.replaced)
    access.platform = access.platform or _cached(ctx, entry) or _ask(ctx, settings, entry)
    return settled(settings, ctx.platforms, access.platform)


def _exists(ctx: DeviceContext, name: str) -> bool:
    return bool(ctx.platforms.by_alias(name).name)


def _only_reads(ctx: DeviceContext) -> bool:
    from sproxy.connections.reuse import only_reads

    assert ctx.own_link is not None
    call = ctx.own_link.access.call
    return ctx.config.test or (call is not None and (call.test or only_reads(call)))


def _cached(ctx: DeviceContext, entry: CacheEntry) -> str | None:
    """Only a job that changes nothing takes the cache's word."""
    seen = entry.read()
    if not seen or seen.doubted or not seen.is_current(ctx.config) or not _only_reads(ctx):
        return None
    if not _exists(ctx, seen.platform):
        return None
    assert ctx.own_link is not None
    ctx.own_link.access.on_failure = lambda: _store(ctx, entry, replace(seen, doubted=True))
    return seen.platform


def _ask(ctx: DeviceContext, settings: Settings, entry: CacheEntry) -> str:
    from sproxy.connections.recognition import recognise

    link, before = ctx.own_link, entry.read()
    assert link is not None
    link.configure(settings)
    name = recognise(link).name
    was = before.platform if before else name
    _store(ctx, entry, Sighting(name, time.time(), previous="" if was == name else was))
    if was != name:
        ctx.inventory.grain_cache.forget(ctx.name)
    elif before and before.previous and before.time > ctx.inventory.grain_cache.job_began:
        was = before.previous  # this job's targeting has found it out, or a job beside it
    else:
        return name
    change = f"was {was} when it was last seen, and is now {name}"
    if _only_reads(ctx):
        ctx.notice(f"{ctx.name} {change}")
        return name
    # The target, the pillar and the text of the change may all have been meant for the old one.
    link.access.replaced = (
        f"nothing was sent, as the device {change}; if the job suits {name}, run it again"
    )
    raise Refused(link.access.replaced)


def _store(ctx: DeviceContext, entry: CacheEntry, seen: Sighting) -> None:
    try:
        entry.write(seen)
    except OSError as exc:
        ctx.notice(f"cannot cache platforms in {ctx.config.cachedir}: {exc.strerror}; set cachedir")
