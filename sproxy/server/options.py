"""The `server:` section of the config."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sproxy.config.schema import read_section
from sproxy.core.errors import ConfigError

if TYPE_CHECKING:
    from sproxy.config.keys import Config


@dataclass(frozen=True)
class ServerOptions:
    #: Seconds without work after which a server that `--warm` started ends.
    idle_exit: float = 600
    #: Seconds for which an unused session stays open.
    session_idle: float = 240
    max_sessions: int = 2000
    sessions_per_device: int = 3
    max_jobs: int = 16
    max_queued_jobs: int = 200


def place(config: Config, key: str) -> str:
    """The file, line and name of a top-level key, to begin an error with."""
    written = config._written.places.get(key)
    return f"{written}: {key}" if written else key


def server_options(config: Config) -> ServerOptions:
    where = place(config, "server")
    options = read_section(ServerOptions, config.server, where)
    for key in ("idle_exit", "sessions_per_device", "max_jobs"):
        if not getattr(options, key):
            raise ConfigError(f"{where}: {key} must be more than 0")
    return options
