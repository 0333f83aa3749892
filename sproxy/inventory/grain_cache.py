"""Device grains on disk: one private JSON file for each device, replaced atomically."""

from __future__ import annotations

import contextlib
import hashlib
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.core.files import write_atomic

if TYPE_CHECKING:
    from sproxy.context import Context

VERSION = 1


class GrainCache:
    """An entry holds only while the device's endpoint (address, port and driver) is the same."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._folder = ctx.config.cachedir / "grains"
        self._owner = str(ctx.config.folder)
        self.job_began = time.time()

    def _path(self, name: str) -> str:
        # Several config folders may share one cachedir, and a name may hold any character.
        return f"{self._folder}/{_digest([self._owner, name])}.json"

    def read(self, name: str, endpoint: list[Any]) -> dict[str, Any] | None:
        """Give the cached grains, or None if they are absent, stale or damaged."""
        config = self._ctx.config
        try:
            with open(self._path(name), "rb", buffering=0) as file:
                entry = json.loads(file.read())
            now = time.time()
            # Without the cache, what was read since this job began is still good.
            oldest = now - config.grains_cache_ttl if config.use_cached_grains else self.job_began
            current = entry["version"] == VERSION and entry["endpoint"] == _digest(endpoint)
            return dict(entry["grains"]) if current and oldest < entry["time"] <= now else None
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            return None

    def forget(self, name: str) -> None:
        with contextlib.suppress(OSError):
            Path(self._path(name)).unlink()

    def write(self, name: str, endpoint: list[Any], grains: Mapping[str, Any]) -> None:
        """Store the grains. A cache that cannot be written costs a notice, and nothing else."""
        if not self._ctx.config.cache_grains:
            return
        entry = {
            "version": VERSION,
            "name": name,
            "endpoint": _digest(endpoint),
            "time": time.time(),
            "grains": dict(grains),
        }
        try:
            data = json.dumps(entry, default=str).encode()
            write_atomic(Path(self._path(name)), data, durable=False)
        except OSError as exc:
            self._ctx.notice(f"cannot cache grains in {self._folder}: {exc.strerror}; set cachedir")


def _digest(parts: list[Any]) -> str:
    return hashlib.sha256(json.dumps([str(part) for part in parts]).encode()).hexdigest()[:32]
