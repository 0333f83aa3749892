"""Runs each beacon in a thread of its own, with a deadline and a back-off."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING

from sproxy.context import build_context
from sproxy.jobs.execution import describe
from sproxy.server.beacons.base import MIN_INTERVAL, Beacon
from sproxy.server.beacons.reading import read_beacons
from sproxy.server.beacons.state_runs import StateRuns

if TYPE_CHECKING:
    from sproxy.config.keys import Config
    from sproxy.server.process import Server

#: Seconds that starting waits for the first look at the watched files, and stopping for threads.
_GRACE = 2.0


def component(server: Server, config: Config) -> Beacons | None:
    if server.on_demand or config.beacons is None:
        return None
    return Beacons(server, read_beacons(build_context(config)))


class Beacons:
    def __init__(self, server: Server, beacons: list[Beacon]) -> None:
        self._server, self.beacons = server, beacons
        self._threads: list[threading.Thread] = []
        self._state_runs: StateRuns | None = None
        earlier = [p for p in server.components.values() if isinstance(p, Beacons)]
        for old in earlier[0].beacons if earlier else ():
            for new in beacons:
                if (type(new), new.name, new.written) == (type(old), old.name, old.written):
                    new.memory = old.memory

    def start(self) -> None:
        if any(beacon.pauses for beacon in self.beacons):
            self._state_runs = StateRuns(self._server)
        firsts = []
        for beacon in self.beacons:
            beacon.server = self._server
            beacon.state_runs = self._state_runs if beacon.pauses else None
            polled = threading.Event()
            firsts += [] if beacon.bounded else [polled]
            thread = threading.Thread(
                target=_keep_polling, args=(beacon, polled), name="sproxy-beacon", daemon=True
            )
            self._threads.append(thread)
            thread.start()
        limit = time.monotonic() + _GRACE
        for polled in firsts:
            polled.wait(max(limit - time.monotonic(), 0))

    def stop(self) -> None:
        for beacon in self.beacons:
            beacon.close()
        if self._state_runs:
            self._state_runs.close()
        limit = time.monotonic() + _GRACE
        for thread in self._threads:
            thread.join(max(limit - time.monotonic(), 0))


def _keep_polling(beacon: Beacon, polled: threading.Event) -> None:
    failures = 0
    while not beacon.stopped.is_set():
        beacon.wake.clear()
        began = time.monotonic()
        error = None if beacon.paused() else _poll(beacon)
        polled.set()
        if beacon.stopped.is_set():
            return
        failures = failures + 1 if error else 0
        if error:
            beacon.complain(error, beacon.back_off(failures))
            beacon.stopped.wait(beacon.back_off(failures))
        elif not beacon.stopped.wait(MIN_INTERVAL):
            beacon.wake.wait(max(began + beacon.interval - time.monotonic(), 0))


def _poll(beacon: Beacon) -> str | None:
    """Why it failed, if it did. A thread cannot be killed, so a late one is only reported."""
    late = f"no answer in {beacon.timeout:g} s; it is not polled again until it returns"
    alarm = threading.Timer(beacon.timeout, beacon.complain, (late, beacon.interval))
    alarm.daemon = True
    if not beacon.bounded:
        alarm.start()
    try:
        beacon.poll()
    except BaseException as exc:  # asyncio's CancelledError, say, must not end the thread
        return describe(exc)
    finally:
        alarm.cancel()
    return None
