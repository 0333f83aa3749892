"""What the beacons that log in share: a target, and a back-off for each device."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sproxy.core.results import Result
from sproxy.jobs.request import Request
from sproxy.jobs.run import Run, start
from sproxy.server.beacons.base import Beacon
from sproxy.server.section import Section, option

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext

TARGET = ("tgt", "tgt_type")


class DeviceBeacon(Beacon):
    bounded = True

    def __init__(self, ctx: Context, name: str, section: Section, given: dict[str, Section]):
        super().__init__(ctx, name, section, given)
        self.tgt_type: str = option(given, "tgt_type", str, "glob")
        self.target: str | list[str] = "*"
        if (target := given.get("tgt")) is not None:
            listed = isinstance(target.value, list)
            self.target = list(target.read(tuple[str, ...])) if listed else target.read(str)
        with (target or section).blamed():
            ctx.inventory.matcher(self.target, self.tgt_type)
        #: For each device that is failing: how often, and when to try it again.
        self._failing: dict[str, tuple[int, float]] = {}
        self._run: Run | None = None

    def ask(self, probe: Callable[[DeviceContext], Any]) -> Iterator[Result]:
        """Each answer as it comes, in a dry run. A device that fails gives an error event only."""
        client, now = self.server.client(), time.monotonic()
        ctx = client.context(job_history=False, test=True, timeout=self.timeout, runner="local")
        # The config's limits on a job must not hide the devices behind one that fails.
        ctx.config = replace(
            ctx.config, failhard=False, max_failures=None, canary=None, one_at_a_time_by=None
        )
        resting = {name for name, (_, until) in self._failing.items() if until > now}
        among = None
        if resting:
            among = {d.name for d in ctx.inventory.select(self.target, self.tgt_type)} - resting
            if not among:
                return
        request = Request(self.target, probe, tgt_type=self.tgt_type, among=among, polling=True)
        with start(ctx, request) as run:
            self._run = run
            for result in run:
                if self.stopped.is_set():
                    run.cancel()
                elif result.ok:
                    self._failing.pop(result.device, None)
                    yield result
                else:
                    count = self._failing.get(result.device, (0, 0))[0] + 1
                    wait = self.back_off(count)
                    self._failing[result.device] = (count, time.monotonic() + wait)
                    self.complain(f"{result.status}: {result.error}", wait, result.device)

    def close(self) -> None:
        super().close()
        if self._run:
            self._run.cancel()
