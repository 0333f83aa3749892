"""When states ran, in the server or in a warm run, for `disable_during_state_run`."""

from __future__ import annotations

import threading
from collections import deque
from datetime import datetime, timezone
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sproxy.server.bus import Event, Subscription
    from sproxy.server.process import Server


def _drain(subscription: Subscription) -> dict[str, float]:
    """The time of each state job's event, by jid."""

    def moment(event: Event) -> float:
        return datetime.fromisoformat(event.stamp).replace(tzinfo=timezone.utc).timestamp()

    return {
        event.data["jid"]: moment(event)
        for event in iter(partial(subscription.get, 0), None)
        if event.job and event.job[0].startswith("state.")
    }


class StateRuns:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._starts = server.bus.subscribe("proxy/runner/*/new")
        self._ends = server.bus.subscribe("proxy/runner/*/summary")
        self._open: dict[str, float] = {}
        self._past: deque[tuple[float, float]] = deque(maxlen=1000)
        self._lock = threading.Lock()

    def active(self) -> bool:
        with self._lock:
            before = set(self._open)
            idle = not (self._server.jobs.busy or self._server.workers.busy)
            ends = _drain(self._ends)  # first, so that no end is seen before its start
            self._open |= _drain(self._starts)
            self._past += [(self._open.pop(jid), ends[jid]) for jid in ends.keys() & self._open]
            for jid in before if idle else ():  # a run that was killed announces no end
                self._open.pop(jid, None)
            return bool(self._open)

    def covers(self, moment: float) -> bool:
        self.active()
        with self._lock:
            during = any(start <= moment <= end for start, end in self._past)
            return during or any(start <= moment for start in self._open.values())

    def close(self) -> None:
        self._starts.close()
        self._ends.close()
