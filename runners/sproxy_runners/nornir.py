"""Runs a job through a Nornir runner plugin, which decides the order and how many go at once.

Nornir has no deadlines, and its threads cannot be stopped. So each of them only hands its host
to the schedule and waits, while the work runs under a deadline as it does in the local runner.
"""

from __future__ import annotations

import os
import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from nornir.core import Nornir, task
from nornir.core.inventory import Groups, Host, Hosts, Inventory

from sproxy.core.errors import ConfigError, UsageError, suggest
from sproxy.core.results import Result, Status, printed
from sproxy.hosts.nornir.hosts import parent_groups
from sproxy.hosts.nornir.plugins import nornir_plugin
from sproxy.jobs.execution import describe
from sproxy.jobs.rollout import Schedule
from sproxy_runners.local import CONCURRENCY, descriptor_room, may_change
from sproxy_runners.local.threads import Threads

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.core.device import Device
    from sproxy.jobs.plan import Plan

_TICK = 0.01
_KEYS = ("plugin", "options")


class _OfferedSchedule(Schedule):
    """Starts only devices that the plugin has reached, in whatever order it reaches them."""

    def __init__(self, ctx: Context, plan: Plan) -> None:
        super().__init__(ctx, plan, CONCURRENCY)
        self.window = min(self.window, descriptor_room(may_change(plan)))
        self.unreached = {device.name: device for device in self._waiting}
        self._waiting.clear()

    def offer(self, name: str) -> None:
        if name in self.unreached:
            self._waiting.append(self.unreached.pop(name))

    def skipped(self) -> Iterator[Result]:
        if self._stopped or self._plan.cancelled:
            for name in list(self.unreached):
                self.offer(name)
        return super().skipped()


class _Dispatch:
    """The plugin, at work in a thread of its own."""

    def __init__(self, ctx: Context, plan: Plan, plugin: Any) -> None:
        self.reached: queue.SimpleQueue[str] = queue.SimpleQueue()
        self.answers: dict[str, Future[Result]] = {device.name: Future() for device in plan.devices}
        self.verdict = "left it out"
        self._pid = os.getpid()
        groups = Groups()
        hosts = Hosts({device.name: _host(ctx, device, groups) for device in plan.devices})
        nornir = Nornir(Inventory(hosts=hosts, groups=groups), runner=plugin)
        self.thread = threading.Thread(
            target=self._run, args=(nornir, plan.call.function.name), name="nornir", daemon=True
        )

    def _run(self, nornir: Nornir, name: str) -> None:
        try:
            nornir.run(self._task, name=name)
        except Exception as exc:
            self.verdict = f"failed: {describe(exc)}"

    def _task(self, current: task.Task) -> task.Result:
        """A plugin that tries a host again gets the same answer: no device is run twice."""
        if os.getpid() != self._pid:
            raise UsageError("sproxy needs a Nornir runner plugin that uses threads")
        self.reached.put(current.host.name)
        result = self.answers[current.host.name].result()
        return task.Result(current.host, result=printed(result), failed=not result.ok)


def run(ctx: Context, plan: Plan) -> Iterator[Result]:
    if (ctx.config.processes or 0) > 1:
        raise UsageError("the nornir runner works in one process; leave out `processes`")
    schedule = _OfferedSchedule(ctx, plan)
    name, plugin = _plugin(ctx, schedule.window)
    return _results(ctx, plan, schedule, _Dispatch(ctx, plan, plugin), name)


def _results(
    ctx: Context, plan: Plan, schedule: _OfferedSchedule, dispatch: _Dispatch, plugin: str
) -> Iterator[Result]:
    workers = Threads(ctx, plan.call)
    try:
        dispatch.thread.start()
        patience = ctx.config.timeout
        while schedule.busy or schedule.unreached:
            if plan.cancelled:
                workers.cancel()
            ended = not dispatch.thread.is_alive()
            while not dispatch.reached.empty():
                schedule.offer(dispatch.reached.get())
            done = list(schedule.skipped())
            workers.start(schedule.take())
            began, idle = time.monotonic(), not schedule.busy
            for result in workers.results(_TICK):
                schedule.finish(result)
                done.append(result)
            waited = min(time.monotonic() - began, 1.0)  # any more is a suspension
            patience = patience - waited if idle else ctx.config.timeout
            if ended or patience < 0:
                why = dispatch.verdict if ended else f"stood still for {ctx.config.timeout:g} s"
                error = ctx.secrets.mask(f"not started: Nornir's runner {plugin!r} {why}")
                done += (Result(name, Status.SKIPPED, error=error) for name in schedule.unreached)
                schedule.unreached.clear()
            for result in done:
                dispatch.answers[result.device].set_result(result)
            yield from done
    finally:
        for name, answer in dispatch.answers.items():
            if not answer.done():
                answer.set_result(Result(name, Status.SKIPPED, error="the job was interrupted"))
        workers.close()
        dispatch.thread.join(1)


def _plugin(ctx: Context, window: int) -> tuple[str, Any]:
    written = ctx.config.nornir_runner
    for key in written.keys() - set(_KEYS):
        hint = suggest(str(key), _KEYS) or "; it takes 'plugin' and 'options'"
        raise ConfigError(f"nornir_runner: unknown key {key!r}{hint}")
    name = str(written.get("plugin") or "threaded")
    kind = nornir_plugin("runners", name)
    try:
        defaults = {"num_workers": window} if name == "threaded" else {}
        return name, kind(**defaults | (written.get("options") or {}))
    except Exception as exc:
        raise ConfigError(f"nornir_runner: {name} refuses its options: {exc}") from None


def _host(ctx: Context, device: Device, groups: Groups) -> Host:
    """What a plugin may sort hosts by. It gets no address or password, as it opens nothing."""
    parents = parent_groups(ctx.for_device(device), groups)
    return Host(device.name, groups=parents, data=dict(device.grains))
