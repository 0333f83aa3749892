"""The default runner: a thread for each device in flight, in this process or in forked ones."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from sproxy.core.errors import UsageError
from sproxy.jobs.rollout import Schedule
from sproxy_runners.local.window import Strain, Window

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.core.device import Device
    from sproxy.core.results import Result
    from sproxy.jobs.plan import Plan

#: Devices in flight in one process, unless `concurrency` or `batch_size` says otherwise.
CONCURRENCY = 100
#: What a read may grow to in one process, while its devices are slow to answer.
MOST_CONCURRENCY = 500
#: With fewer devices than this for it, another process costs more than it saves.
DEVICES_PER_PROCESS = 250
#: The same for a job that may change devices, which parses whole configs; and its most processes.
CHANGES_PER_PROCESS = 12
MOST_FOR_CHANGES = 4
_TICK = 0.05


class Workers(Protocol):
    def start(self, devices: list[Device]) -> None: ...
    def results(self, wait: float) -> list[Result]: ...
    def strains(self) -> list[Strain]: ...
    def cancel(self) -> None: ...
    def close(self) -> None: ...


def run(ctx: Context, plan: Plan) -> Iterator[Result]:
    count, changes = len(plan.devices), may_change(plan)
    by_count = count // DEVICES_PER_PROCESS
    by_work = min(count // CHANGES_PER_PROCESS, MOST_FOR_CHANGES) if changes else 0
    processes = _processes(ctx, count, max(by_count, by_work))
    # Processes that are added for heavy work share the devices in flight, and add none.
    schedule = Schedule(ctx, plan, CONCURRENCY * (_processes(ctx, count, by_count) or 1))
    # A change never runs wider by itself: the window is how many devices a bad one hits at once.
    is_fixed = changes or ctx.config.concurrency or ctx.config.batch_size or ctx.config.batch_wait
    most = schedule.window if is_fixed else MOST_CONCURRENCY * (processes or 1)
    window = Window(schedule.window, min(most, descriptor_room(changes) * (processes or 1)))

    def results() -> Iterator[Result]:
        workers: Workers
        if processes:
            from sproxy_runners.local.forks import Forks

            workers = Forks(ctx, plan, min(processes, window.size))
        else:
            from sproxy_runners.local.threads import Threads

            workers = Threads(ctx, plan.call)
        yield from follow(schedule, plan, workers, window)

    return results()


def follow(schedule: Schedule, plan: Plan, workers: Workers, window: Window) -> Iterator[Result]:
    """Feed the workers as the schedule allows, until every device has a result."""
    noted: list[Strain] = []
    try:
        while schedule.busy:
            if (strains := workers.strains()) != noted:
                noted = strains
                window.note_strain(strains)
            schedule.window = window.size
            if plan.cancelled:
                workers.cancel()
            yield from schedule.skipped()
            workers.start(schedule.take())
            for result in workers.results(_TICK if schedule.busy else 0):
                schedule.finish(result)
                window.note_result(result)
                yield result
    finally:
        workers.close()


def may_change(plan: Plan) -> bool:
    """Whether the job may make or preview changes."""
    return not plan.call.function.trait("read_only")


def _processes(ctx: Context, devices: int, worthwhile: int) -> int:
    """How many workers to fork. With none, the work stays in this process."""
    wanted = ctx.config.processes
    # Forking copies one thread only, so that locks held by any other would never open.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    if wanted is None or (wanted <= 1 and not can_fork):
        return 0
    if not can_fork:
        raise UsageError("`processes` needs Linux and a caller with no other threads; leave it out")
    if wanted:
        return min(wanted, devices)
    if ctx.config.login_rate:
        return 1
    return max(min(_cores(), worthwhile), 1)


def _cores() -> int:
    cores = len(os.sched_getaffinity(0))
    try:
        with open("/sys/fs/cgroup/cpu.max") as file:  # a container's share
            quota, period = map(int, file.read().split())
    except (OSError, ValueError):
        return cores
    return min(cores, max(quota // period, 1))


def descriptor_room(changes: bool = True) -> int:
    """How many devices fit under `ulimit -n`.

    One on a stock library takes three descriptors, and a change two more for its locks.
    """
    if sys.platform == "win32":
        return 150
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return max((limit - 32) // (5 if changes else 3), 1) if limit > 0 else sys.maxsize
