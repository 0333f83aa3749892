"""What the watchdog learns about this process, and what it tells of long changes."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from sproxy.core.errors import first_few

if TYPE_CHECKING:
    from sproxy.connections.link import Link

log = logging.getLogger("sproxy")
#: Seconds between the watchdog's looks.
TICK = 0.05
#: A look that is later than this, for other reasons than our own work, follows a suspension.
_SUSPENDED = 1.0
#: More CPU seconds than the watchdog uses for one look.
_IDLE = 0.001
#: Seconds between reports on clean-ups, and on other changes.
_CLEAN_UP_REPORTS, _CHANGE_REPORTS = 2.0, 10.0
_FIRST_ACTIVITY_REPORT = 1.0


class Load:
    """Tells how much of the time between two looks was not spent waiting for devices."""

    def __init__(self) -> None:
        self._time, self._cpu = time.monotonic(), time.process_time()
        #: The share of a core that the process used between the last two looks.
        self.share = 0.0

    def look(self) -> tuple[float, float]:
        """The seconds for which the process was busy, and those for which it was suspended."""
        now, cpu = time.monotonic(), time.process_time()
        passed, used = now - self._time, cpu - self._cpu
        self._time, self._cpu = now, cpu
        late = max(passed - TICK, 0.0)
        self.share = used / max(passed, TICK)
        if late - used > _SUSPENDED:
            return passed - (late - used), late - used
        # The watchdog had to wait for the interpreter or for a CPU, so other threads do too.
        if late >= sys.getswitchinterval() and used > _IDLE:
            return passed, 0.0
        return min(used, passed), 0.0


def peak_megabytes() -> float:
    """The most memory that this process has held, or 0 if the system does not say."""
    if sys.platform == "win32":
        return 0.0
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


#: Marks a record that is shown at the default level, as warnings are, but is no warning.
_PROGRESS = {"progress": True}


class Reports:
    """Says now and then that changes are still going on, so that nobody takes them for hung."""

    def __init__(self) -> None:
        self._quiet_since = self._activities_told = time.monotonic()
        self._activity_pause = _FIRST_ACTIVITY_REPORT

    def tell(self, links: Iterable[Link]) -> None:
        now = time.monotonic()
        links = list(links)
        self._tell_activities(links, now)
        changing = [
            link for link in links if link.changing and link.in_change and not link.activity
        ]
        cleaning = any(link.stopping or link.undoing for link in changing)
        if not changing:
            self._quiet_since = now
        elif now - self._quiet_since > (_CLEAN_UP_REPORTS if cleaning else _CHANGE_REPORTS):
            self._quiet_since = now
            log.warning(
                "still %s %s: %s replies so far",
                "cleaning up" if cleaning else "at work on",
                first_few(sorted(link.name for link in changing)),
                f"{sum(link.replies for link in changing):,}",
                extra=_PROGRESS,
            )

    def _tell_activities(self, links: list[Link], now: float) -> None:
        """One line for all devices, such as "r1: image.bin 40%, r2: restarting"."""
        active = sorted(f"{link.name}: {link.activity}" for link in links if link.activity)
        if not active:
            self._activities_told = now
        elif now - self._activities_told > self._activity_pause:
            self._activities_told = now
            self._activity_pause = min(2 * self._activity_pause, _CHANGE_REPORTS)
            log.warning("%s", first_few(active), extra=_PROGRESS)
