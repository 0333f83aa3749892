"""What every beacon has: the common options, and a way to publish."""

from __future__ import annotations

import logging
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sproxy.server.bus import MAX_TAG, SERVER_ID
from sproxy.server.section import Section, option

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.server.beacons.state_runs import StateRuns
    from sproxy.server.process import Server

log = logging.getLogger("sproxy")
COMMON = ("interval", "timeout", "enabled", "beacon_module", "disable_during_state_run")
MIN_INTERVAL = 0.1
MAX_SECONDS = 366 * 86400
MAX_BACK_OFF = 300.0


class Beacon:
    """Making one checks its config and starts nothing."""

    #: Seconds between polls, unless the config says.
    interval = 60.0
    #: Whether `poll` ends by itself, as a job does, so that it needs no deadline from outside.
    bounded = False
    server: Server
    state_runs: StateRuns | None = None

    def __init__(self, ctx: Context, name: str, section: Section, given: dict[str, Section]):
        self.name, self.written = name, section.value
        self.interval = option(given, "interval", float, self.interval)
        self.timeout: float = option(given, "timeout", float, ctx.config.timeout)
        for key in ("interval", "timeout"):
            if key in given and not MIN_INTERVAL <= getattr(self, key) <= MAX_SECONDS:
                raise given[key].error(f"must be from {MIN_INTERVAL} to {MAX_SECONDS} seconds")
        self.pauses: bool = option(given, "disable_during_state_run", bool, False)
        #: What it has seen. It outlives an edit to the rest of the config.
        self.memory: dict[Any, Any] = {}
        #: Ends the wait for the next poll.
        self.wake = threading.Event()
        self.stopped = threading.Event()

    def poll(self) -> None:
        raise NotImplementedError

    def paused(self) -> bool:
        return self.state_runs is not None and self.state_runs.active()

    def close(self) -> None:
        """Called from another thread, perhaps during a poll."""
        self.stopped.set()
        self.wake.set()

    def back_off(self, failures: int) -> float:
        return float(max(self.interval, min(self.interval * 2 ** min(failures, 20), MAX_BACK_OFF)))

    def fire(self, suffix: str, data: Mapping[str, Any], id: str = SERVER_ID) -> None:
        self.server.bus.publish(f"salt/beacon/{id}/{self.name}/{suffix}"[:MAX_TAG], data, id)

    def complain(self, error: str, retry_in: float, id: str = SERVER_ID) -> None:
        """Not under `salt/beacon/`, where a reaction would take it for a finding."""
        error = self.server.mask(error)
        log.error("beacon %s: %s%s", self.name, f"{id}: " * (id != SERVER_ID), error)
        data = {"beacon": self.name, "error": error, "retry_in": retry_in}
        self.server.bus.publish(f"sproxy/beacon/{self.name}/error", data, id)
