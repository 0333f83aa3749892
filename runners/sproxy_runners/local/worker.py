"""The life of a forked worker: it runs the devices that its parent names."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import itertools
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sproxy.connections.transport.loop import SessionLoop
from sproxy_runners.local.pipe import Pipe
from sproxy_runners.local.threads import Threads

if TYPE_CHECKING:
    from sproxy.connections.transport.pace import Pace
    from sproxy.context import Context
    from sproxy.jobs.plan import Plan

HEARTBEAT = 0.2
#: The most seconds between two reports to the parent.
_REPORTS = 0.05
#: With more devices in flight than this, results are gathered for a moment and sent together.
_CROWD = 50
_LINGER = 0.04
#: For glibc's `mallopt`: M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD.
_MALLOC_OPTIONS = {-8: 1, -3: 512 * 1024, -1: 4 * 1024 * 1024}


class _ParentsGuard:
    """Passes login questions to the parent, so that one limit holds for all workers."""

    def __init__(self, send: Callable[..., None], limit: int) -> None:
        self._send, self._limit = send, limit
        self._tickets = itertools.count()
        self._waiting: dict[int, Callable[[bool], None]] = {}
        self._proven: set[bytes] = set()

    def proven(self, key: bytes) -> bool:
        return not self._limit or key in self._proven

    def ask(self, key: bytes, answer: Callable[[bool], None]) -> None:
        ticket = next(self._tickets)
        self._waiting[ticket] = answer
        self._send("ask", ticket, key)

    def tell(self, key: bytes, accepted: bool | None, frees_turn: bool) -> None:
        if accepted:
            self._proven.add(key)
        self._send("tell", key, accepted, frees_turn)

    def answer(self, ticket: int, allowed: bool, proven: bytes | None) -> None:
        if proven is not None:
            self._proven.add(proven)
        self._waiting.pop(ticket)(allowed)


def tune_process() -> None:
    """For a process that does nothing but run devices."""
    with contextlib.suppress(OSError, AttributeError):
        # The threads share one interpreter lock, so one that wakes gains nothing by preempting.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    with contextlib.suppress(AttributeError):  # only glibc needs this, or has it
        # Otherwise each thread keeps what it has freed: several copies of its largest reply.
        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
    sys.setswitchinterval(0.002)  # a module that computes must not starve the sessions
    gc.freeze()
    gc.set_threshold(20_000, 5, 10)


def serve(
    ctx: Context,
    plan: Plan,
    pipe: Pipe,
    siblings: int,
    pace: Pace,
    on_change: Callable[[str], object],
) -> None:
    """Return when the parent closes the pipe or dies, and every change has cleaned up."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)  # the parent decides what an interruption means
    os.dup2(2, 1)  # standard output holds results, whatever a module prints
    sys.stdout = sys.stderr
    tune_process()
    sending = threading.Lock()

    def send(*message: Any) -> None:
        with sending:
            pipe.send(*message)

    guard = _ParentsGuard(send, ctx.config.max_auth_failures)
    loop = SessionLoop(ctx, guard, siblings, pace)
    loop.owns_process = True
    threads = Threads(ctx, plan.call, loop, on_change)

    def report() -> None:
        while True:
            send("results", threads.results(_REPORTS), threads.strain)
            if threads.in_flight > _CROWD:
                time.sleep(_LINGER)

    threading.Thread(target=report, name="sproxy-results", daemon=True).start()
    while (messages := pipe.receive()) is not None:
        for kind, *details in messages:
            if kind == "start":
                threads.start([plan.devices[index] for index in details[0]])
            elif kind == "answer":
                guard.answer(*details)
            else:
                threads.cancel()
    threads.close()
