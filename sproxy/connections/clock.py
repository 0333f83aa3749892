"""How much time a device's work has left. The runner's watchdog acts on it."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from sproxy.core.errors import DeviceError

#: Our own work excuses a wait for the next reply, for up to this many times the silence limit.
MOST_EXCUSED = 10
#: The least silence that ends a clean-up, however short the timeout.
SHORTEST_SILENCE = 3.0


class Clock:
    """A deadline is fixed, except in a change or its clean-up, where progress moves it."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.began = time.monotonic()
        self.deadline = self.began + timeout
        #: Whether the user gave the timeout, so that no progress extends it.
        self.has_time_limit = True
        #: The interruption that a change is being given time to clean up after.
        self.stopping: DeviceError | None = None
        #: How many replies have come in changes, and when there last was progress.
        self.replies = 0
        self.progressed = self.began
        #: The seconds and the deadline of a step that has a limit of its own.
        self.step: tuple[float, float] | None = None
        #: Once the work is winding up: the seconds without progress that end it.
        self._winding_up: float | None = None
        self._changes = self._series = 0

    @property
    def silence_limit(self) -> float | None:
        """The seconds without progress that end the work, or None if its deadline is fixed."""
        if self._winding_up is not None:
            return self._winding_up
        if self.has_time_limit or not (self._changes or self._series):
            return None
        return self.timeout

    def note_progress(self) -> None:
        self.progressed = time.monotonic()
        if (limit := self.silence_limit) is not None:
            self.deadline = max(self.deadline, self.progressed + limit)

    def note_reply(self) -> None:
        """The device has answered in full. Output that never ends in an answer is no reply."""
        if self._changes:
            self.replies += 1
            self.note_progress()

    @contextlib.contextmanager
    def series(self) -> Iterator[None]:
        """Around steps of which any may be a change. Call `note_progress` as each begins."""
        self._series += 1
        try:
            self.note_progress()
            yield
        finally:
            self.note_progress()
            self._series -= 1

    @contextlib.contextmanager
    def _counting_replies(self) -> Iterator[None]:
        self._changes += 1
        try:
            self.note_progress()
            yield
        finally:
            self.note_progress()
            self._changes -= 1

    @contextlib.contextmanager
    def allowing(self, seconds: float, despite_limit: bool = False) -> Iterator[None]:
        """Around a step that is known to take up to this long, with no sign of progress.

        Its time is not counted, unless the user gave the timeout.
        """
        if self._winding_up is not None or (self.has_time_limit and not despite_limit):
            yield
            return
        began = time.monotonic()
        self.deadline += seconds
        try:
            yield
        finally:
            if self._winding_up is None:
                self.deadline -= max(seconds - (time.monotonic() - began), 0.0)
                self.note_progress()

    def wind_up(self, silence: float, since: float | None = None) -> None:
        """From now on, only this much silence ends the work, whatever the timeout."""
        self._winding_up = silence
        self.progressed = since or time.monotonic()
        self.deadline = self.progressed + silence

    def excuse(self, busy: float, suspended: float) -> None:
        """Give back seconds that were not the device's: we were at work, or not running at all."""
        if suspended:
            self.deadline += suspended
            self.progressed += suspended
            if step := self.step:
                self.step = (step[0], step[1] + suspended)
        limit = self.silence_limit
        if limit is not None and self.deadline < self.progressed + limit * MOST_EXCUSED:
            # Time that progress has just given is not given twice.
            self.deadline += min(busy, time.monotonic() - self.progressed)

    @contextlib.contextmanager
    def within(self, seconds: float | None) -> Iterator[None]:
        """Hold one step to a limit of its own, if it has one that ends before the deadline."""
        outer = self.step
        if seconds and (ends := time.monotonic() + seconds) < self.deadline:
            self.step = (seconds, ends)
        try:
            yield
        finally:
            self.step = outer
