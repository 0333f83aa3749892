"""Decides which devices may start, and when to stop. Every runner follows one."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sproxy.core.data import lookup
from sproxy.core.errors import UsageError, first_few
from sproxy.core.results import Result, Status
from sproxy.inventory.grains import UnknownGrain

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.core.device import Device
    from sproxy.jobs.plan import Plan


def share(amount: str, total: int) -> int:
    """Read "10" or "25%". A share is rounded down."""
    return math.floor(float(amount[:-1]) * total / 100) if amount.endswith("%") else int(amount)


class Schedule:
    """Call `take` for devices to start, and `finish` with each result, while it is `busy`."""

    def __init__(self, ctx: Context, plan: Plan, capacity: int) -> None:
        config, total = ctx.config, len(plan.devices)
        batch = max(share(config.batch_size, total), 1) if config.batch_size else None
        limits = [limit for limit in (batch, config.concurrency) if limit]
        self.window = min(limits) if limits else capacity
        self._cautious = not batch
        self._plan = plan
        self._config = config
        self._waiting = deque(plan.devices)
        self._running: set[str] = set()
        self._resting: deque[float] = deque()  # when each freed slot may be used again
        self._next_start = 0.0
        self._stopped: str | None = None
        self._failures = 0
        self._failure_limit = self._limit(config.max_failures, total)
        self._canaries = {device.name for device in plan.devices[: config.canary or 0]}
        #: For `one_at_a_time_by`: each device's groups, and who has or has spoilt each group.
        self._groups = _groups(ctx, plan) if config.one_at_a_time_by else {}
        self._holders: dict[str, str] = {}
        self._spoilt: dict[str, str] = {}
        self._parked: dict[str, deque[Device]] = {}
        self._dropped: list[Result] = []
        if plan.survey:
            self._canaries, self._groups = set(), {}

    @staticmethod
    def _limit(amount: str | None, total: int) -> float:
        return math.inf if amount is None else max(share(amount, total), 1)

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running or self._dropped)

    @property
    def stopped(self) -> str | None:
        """Why failures let nothing more start, if they do."""
        return self._stopped

    def take(self, room: int | None = None) -> list[Device]:
        """The devices that may start now: at most `room` of them."""
        now = time.monotonic()
        while self._resting and self._resting[0] <= now:
            self._resting.popleft()
        free = self.window - len(self._running) - len(self._resting)
        if self._cautious and self._failure_limit != math.inf and not self._plan.survey:
            # Unless a batch size says otherwise, never risk more failures than are left.
            free = min(free, int(self._failure_limit) - self._failures - len(self._running))
        taken: list[Device] = []
        while self._waiting and len(taken) < min(free, free if room is None else room):
            if self._stopped or self._plan.cancelled or now < self._next_start:
                break
            if self._canaries and self._waiting[0].name not in self._canaries:
                break
            if self._groups and self._must_wait(self._waiting[0]):
                break
            device = self._waiting.popleft()
            if self._groups and not self._claim(device):
                continue
            taken.append(device)
            self._running.add(device.name)
            if self._config.login_rate:
                # Holding a device back here keeps the wait out of its deadline.
                self._next_start = max(self._next_start, now - 0.1) + 1 / self._config.login_rate
        return taken

    def _must_wait(self, device: Device) -> bool:
        """A device with no group could be anyone's partner, so it runs alone."""
        running = next(iter(self._running), None)
        return running is not None and not (self._groups[running] and self._groups[device.name])

    def _claim(self, device: Device) -> bool:
        """Take the device's groups. Failing that, park it behind their holder, or drop it."""
        groups = self._groups[device.name]
        for group in groups:
            if group in self._spoilt:
                by = f"{self._config.one_at_a_time_by} {group!r}"
                reason = f"not started: {self._spoilt[group]}, which shares the {by}, is not ok"
                self._dropped.append(Result(device.name, Status.SKIPPED, error=reason))
                self._canaries.discard(device.name)
                return False
            if group in self._holders:
                self._parked.setdefault(self._holders[group], deque()).append(device)
                return False
        self._holders.update(dict.fromkeys(groups, device.name))
        return True

    def finish(self, result: Result) -> None:
        name = result.device
        self._running.discard(name)
        if self._plan.survey:
            return
        if self._config.batch_wait:
            self._resting.append(time.monotonic() + self._config.batch_wait)
        for group in self._groups.get(name, ()):
            del self._holders[group]
            if not result.ok:  # its partner may now be the only one that works
                self._spoilt[group] = name
        self._waiting.extendleft(reversed(self._parked.pop(name, ())))
        if not result.ok:
            self._failures += 1
            self._stopped = self._stopped or self._reason_to_stop(name)
        self._canaries.discard(name)

    def _reason_to_stop(self, failed: str) -> str | None:
        if failed in self._canaries:
            return f"the canary {failed} is not ok"
        if self._config.failhard:
            return f"{failed} failed, and --failhard is set"
        if self._failures >= self._failure_limit:
            return f"the failures reached --max-failures {self._config.max_failures}"
        return None

    def skipped(self) -> Iterator[Result]:
        """A result for each device that is now known never to start."""
        while self._dropped:
            yield self._dropped.pop(0)
        reason = "the job was interrupted" if self._plan.cancelled else self._stopped
        while reason and self._waiting:
            name = self._waiting.popleft().name
            yield Result(name, Status.SKIPPED, error=f"not started: {reason}")


def _groups(ctx: Context, plan: Plan) -> dict[str, set[str]]:
    """The values of the grain for each device. A list puts a device in several groups."""
    grain = str(ctx.config.one_at_a_time_by)
    groups = {}
    for device in () if plan.survey else plan.devices:
        try:
            value = lookup(ctx.for_device(device).grains, grain)
        except UnknownGrain:
            value = None
        values = value if isinstance(value, list) else [value]
        groups[device.name] = {str(item).lower() for item in values if item not in (None, "")}
    if groups and not any(groups.values()):
        raise UsageError(f"--one-at-a-time-by: no targeted device has the grain {grain!r}")
    if alone := [name for name, found in groups.items() if not found]:
        ctx.notice(f"with no grain {grain!r}, each of these runs alone: {first_few(alone)}")
    return groups
