"""Chooses how many devices a read has in flight, when the user has not said."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sproxy.core.results import Result, Status

#: A device counts as slow if its work goes on for more seconds than this after its login.
SLOW = 0.25
#: A process that is at work for more of its time than this gains nothing from more devices.
BUSY = 0.8
#: A process that has needed more memory than this is reading large replies.
MOST_MEGABYTES = 400
#: What is left of the growth after a look that finds us busy, and after each sign of overload.
_AFTER_BUSY, _AFTER_OVERLOAD = 0.98, 0.75


class Strain(NamedTuple):
    """How one process is coping."""

    #: Its devices in flight that have logged in over sproxy's own SSH. While devices finish
    #: quickly, only the slow ones count, as a wider window would just cost threads.
    logged_in: int = 0
    #: The share of a core that it has used in the last moments.
    busy: float = 0.0
    megabytes: float = 0.0


class Window:
    """Grows only by devices that have logged in, so no more than `least` log in at one time."""

    def __init__(self, least: int, most: int) -> None:
        self._least = min(least, most)
        self._growth = 0.0
        self._most_growth = float(most - self._least)

    @property
    def size(self) -> int:
        return self._least + int(min(self._growth, self._most_growth))

    def note_strain(self, processes: Sequence[Strain]) -> None:
        if not processes:
            return
        logged_in = sum(process.logged_in for process in processes)
        if any(process.megabytes > MOST_MEGABYTES for process in processes):
            self._most_growth = 0
        elif all(process.busy > BUSY for process in processes):
            self._growth = min(self._growth * _AFTER_BUSY, logged_in)
        else:
            self._growth = min(logged_in, self._most_growth)

    def note_result(self, result: Result) -> None:
        """A refused login or a timeout may be our doing, so the window stays smaller for good."""
        if result.status in (Status.AUTH_FAILED, Status.TIMEOUT) or result.fallback:
            self._most_growth *= _AFTER_OVERLOAD
