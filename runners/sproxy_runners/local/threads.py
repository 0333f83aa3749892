"""Runs devices in threads of this process, and holds each to its deadline."""

from __future__ import annotations

import contextlib
import functools
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from sproxy.connections.clock import SHORTEST_SILENCE
from sproxy.connections.link import Link
from sproxy.connections.transport.loop import SessionLoop
from sproxy.core.effect import Effect
from sproxy.core.errors import DeviceError, TimedOut
from sproxy.core.plain import plain
from sproxy.jobs.execution import from_error, run_call
from sproxy_runners.local.watch import TICK, Load, Reports, peak_megabytes
from sproxy_runners.local.window import SLOW, Strain

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.core.device import Device
    from sproxy.core.results import Result
    from sproxy.plugins.function import Call

#: Seconds for logging out, once a device's result is known.
_GOODBYE = 2.0
#: Seconds that a stopped thread gets to notice, before an exception is thrown into it.
_NOTICE = 0.2
#: Seconds that a bare command gets to end after Ctrl-C.
_WIND_UP = 3.0
#: The least seconds that a function gets to return its own account of a change that is over.
_RETURN = 1.0


class _Abandoned(BaseException):
    """Thrown into a thread that still runs after its device was given up."""


@dataclass(eq=False)
class _Task:
    device: Device
    link: Link
    began: float = field(default_factory=time.monotonic)
    thread: threading.Thread | None = None
    result: Result | None = None
    stopped: float = 0.0
    #: Whether its sessions have been cut once, to let it clean up on new ones.
    was_cut: bool = False
    #: Whether it has been given a moment to return, with nothing at stake on the device.
    was_woken: bool = False


class Threads:
    """The threads are daemons, so that no stuck module or driver can keep the process alive."""

    def __init__(
        self,
        ctx: Context,
        call: Call,
        loop: SessionLoop | None = None,
        on_change: Callable[[str], object] = lambda name: None,
    ) -> None:
        self._ctx, self._call, self._on_change = ctx, call, on_change
        self._loop = loop or (
            SessionLoop(ctx) if ctx.pool is None else ctx.pool.loop_for(ctx, call)
        )
        self._todo: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        # Not SimpleQueue, which waits for ever if a signal handler outlasts its timeout.
        self._done: queue.Queue[Result] = queue.Queue()
        self._lock = threading.Lock()
        self._active: set[_Task] = set()
        self._stragglers: set[_Task] = set()
        self._threads: list[threading.Thread] = []
        self._idle = 0
        self.strain = Strain()
        self._last_was_quick = False
        self._closed = threading.Event()
        self._watchdog = threading.Thread(target=self._watch, name="sproxy-deadlines", daemon=True)
        self._watchdog.start()

    def start(self, devices: list[Device]) -> None:
        config = self._ctx.config
        for device in devices:
            link = self._loop.link(device.name, config.timeout, config.test or self._call.test)
            link.has_time_limit = config.names_timeout
            link.on_change = functools.partial(self._on_change, device.name)
            task = _Task(device, link)
            with self._lock:
                self._active.add(task)
                spare, self._idle = self._idle > 0, max(self._idle - 1, 0)
            self._todo.put(task)
            if not spare:
                self._add_thread()

    @property
    def in_flight(self) -> int:
        return len(self._active)

    def strains(self) -> list[Strain]:
        return [self.strain]

    def _add_thread(self) -> None:
        thread = threading.Thread(target=self._work, name="sproxy-device", daemon=True)
        with contextlib.suppress(RuntimeError):  # out of threads: the task waits for a free one
            thread.start()
            self._threads.append(thread)

    def results(self, wait: float) -> list[Result]:
        found = []
        with contextlib.suppress(queue.Empty):
            found.append(self._done.get(timeout=wait))
            while not self._done.empty():
                found.append(self._done.get())
        return found

    def cancel(self) -> None:
        for task in self._tasks():
            link, error = task.link, DeviceError(f"interrupted while {task.link.phase}")
            if link.stopping is not None:
                if isinstance(link.stopping, TimedOut) and link.activity:
                    link.stopping = error  # a change waits for its timer after a timeout only
                continue
            link.stop(error)  # first, so that a change cannot begin after the look that follows
            if link.in_change and link.changing:
                link.wind_up(_clean_up_silence(link))
            elif link.changing:
                link.deadline = min(link.deadline, time.monotonic() + _WIND_UP)
                link.has_time_limit = True  # so that no reply moves that deadline
            else:
                self._end(task, error)

    def close(self) -> None:
        self.cancel()
        while self._tasks():  # changes that are cleaning up
            time.sleep(0.01)
        for _ in self._threads:
            self._todo.put(None)
        limit = time.monotonic() + 2 * _NOTICE
        for thread in self._threads:
            thread.join(max(limit - time.monotonic(), 0))
        self._closed.set()
        self._watchdog.join()
        self._loop.close()

    def _tasks(self) -> list[_Task]:
        with self._lock:
            return list(self._active)

    def _work(self) -> None:
        with contextlib.suppress(_Abandoned):
            while (task := self._todo.get()) is not None:
                task.thread = threading.current_thread()
                self._run(task)
                with self._lock:
                    if task.stopped:  # an exception may be on its way to this thread
                        self._stragglers.discard(task)
                        return
                    self._idle += 1
                    self._active.remove(task)  # from here on, nothing can stop it
                assert task.result is not None
                self._last_was_quick = time.monotonic() - task.link.access.ssh_since < SLOW
                self._done.put(replace(task.result, duration=time.monotonic() - task.began))

    def _run(self, task: _Task) -> None:
        link = task.link
        try:
            link.check()
            task.result = run_call(self._ctx.for_device(task.device, link), self._call)
            link.wind_up(_GOODBYE)
        except _Abandoned:
            raise
        except BaseException as exc:
            task.result = from_error(self._ctx, link.name, exc, link=link)
        finally:
            with contextlib.suppress(Exception):  # the result stands, however the goodbye went
                link.close()

    def _stop(self, task: _Task, error: DeviceError) -> None:
        with self._lock:
            if task not in self._active:
                return
            task.stopped = time.monotonic()
            self._stragglers.add(task)
            self._active.remove(task)
            if task.link.partial and not task.result:
                with contextlib.suppress(Exception):  # the watchdog must outlive any fault
                    error.value = plain(task.link.partial(error))
            result = task.result or from_error(
                self._ctx, task.link.name, error, self._call, task.link, stopped=True
            )
        task.link.interrupt(error)
        self._done.put(replace(result, duration=task.stopped - task.began))

    def _expire(self, task: _Task, step: float | None) -> None:
        """The deadline has passed, or else the limit of a step that was given `step` seconds."""
        link = task.link
        error = link.stopping or _timed_out(link, step)
        still_answers = time.monotonic() - link.progressed < link.timeout
        is_first = link.stopping is None
        link.stop(error)
        if is_first and step is None and link.in_change and link.changing and still_answers:
            link.wind_up(_clean_up_silence(link), since=link.progressed)
        else:
            self._end(task, error)

    def _end(self, task: _Task, error: DeviceError) -> None:
        """Cut the sessions. A change may then clean up on new ones, and is given up only after."""
        link = task.link
        link.step = None
        if link.changing and not task.was_cut:
            task.was_cut = True
            link.wind_up(_clean_up_silence(link))
            link.interrupt(error, final=False)
        elif link.was_in_change and not (link.changing or task.was_woken):
            task.was_woken = True
            link.wind_up(min(max(link.timeout, _RETURN), _WIND_UP))
            link.interrupt(error, final=False)
        elif link.changing:
            given_up = type(error)(f"{error}. The outcome is unknown: {link.changing}")
            given_up.effect = Effect.UNKNOWN
            self._stop(task, given_up)
        else:
            self._stop(task, error)

    def _watch(self) -> None:
        load, reports = Load(), Reports()
        while not self._closed.wait(TICK):
            tasks = self._tasks()
            now = time.monotonic()  # before the look, so that no suspension goes unexcused
            busy, suspended = load.look()
            since = now - SLOW if self._last_was_quick else now
            logged_in = sum(task.link.access.ssh_since < since for task in tasks)
            self.strain = Strain(logged_in, load.share, peak_megabytes())
            for task in tasks:
                task.link.excuse(busy, suspended)
                if now >= task.link.deadline:
                    self._expire(task, None)
                elif (step := task.link.step) and now >= step[1]:
                    self._expire(task, step[0])
                elif (error := task.link.stopping) and _has_cleaned_up(task):
                    self._end(task, error)
            reports.tell(task.link for task in tasks)
            with self._lock:
                late = {task for task in self._stragglers if now > task.stopped + _NOTICE}
                self._stragglers -= late
                for task in late:
                    _throw_into(task.thread)


def _has_cleaned_up(task: _Task) -> bool:
    """Whether a change that was told to stop is over, and its function has yet to return."""
    link = task.link
    is_over = link.was_in_change and not (link.in_change or link.changing)
    return is_over and not (task.result or task.was_woken)


def _clean_up_silence(link: Link) -> float:
    return max(link.timeout, SHORTEST_SILENCE)


def _timed_out(link: Link, step: float | None) -> TimedOut:
    waited = f"{step or link.timeout:g} s"
    if step is None and link.silence_limit is not None:
        waited += " without a reply"
    return TimedOut(f"timed out after {waited} while {link.phase}; -t allows longer")


def _throw_into(thread: threading.Thread | None) -> None:
    """End a thread that spins. One that is blocked ends as soon as it wakes."""
    import ctypes

    if thread is not None and thread.is_alive() and thread.ident is not None:
        throw = ctypes.pythonapi.PyThreadState_SetAsyncExc
        throw(ctypes.c_ulong(thread.ident), ctypes.py_object(_Abandoned))
