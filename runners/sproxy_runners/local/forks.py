"""Spreads devices over forked workers, and outlives any that dies or freezes."""

from __future__ import annotations

import contextlib
import functools
import mmap
import os
import selectors
import signal
import socket
import time
import traceback
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sproxy.connections.clock import MOST_EXCUSED, SHORTEST_SILENCE
from sproxy.connections.transport.logins import LoginGuard
from sproxy.connections.transport.pace import Pace
from sproxy.core.effect import Effect
from sproxy.core.errors import SproxyError
from sproxy.core.results import Result, Status
from sproxy.jobs.execution import with_outcome
from sproxy_runners.local.pipe import Pipe
from sproxy_runners.local.window import Strain
from sproxy_runners.local.worker import HEARTBEAT, serve

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.core.device import Device
    from sproxy.jobs.plan import Plan

#: CPU seconds without a heartbeat after which a worker with an overdue device counts as frozen.
#: Only code that never lets go of the interpreter, such as a runaway regex, does that.
_FROZEN = 1.5
#: A longer pause between two looks at the workers was our own, and is not held against them.
_LONGEST_LOOK = 0.5


@dataclass(eq=False)
class _Worker:
    pid: int
    pipe: Pipe
    #: The seconds for which it has been able to send a heartbeat, and has not.
    unheard: float = 0.0
    #: The CPU seconds that it had used when its heartbeat was first missed.
    cpu: float | None = None
    #: When each device in flight was handed over.
    running: dict[str, float] = field(default_factory=dict)
    #: The login turns that it holds, to give back if it dies.
    turns: Counter[bytes] = field(default_factory=Counter)
    strain: Strain = field(default_factory=Strain)
    alive: bool = True


class Forks:
    def __init__(self, ctx: Context, plan: Plan, size: int) -> None:
        self._ctx, self._plan, self._size = ctx, plan, size
        self._index = {device.name: index for index, device in enumerate(plan.devices)}
        self._guard = LoginGuard(ctx.config.max_auth_failures)
        self._pace = Pace()
        self._workers: list[_Worker] = []
        self._selector = selectors.DefaultSelector()
        self._cancelled = False
        self._looked = time.monotonic()
        #: A byte for each device, which its worker sets before a change. A message could be late.
        self._changes = mmap.mmap(-1, len(plan.devices))
        plan.kill = self._kill
        if size > 1:
            self._preload()

    def _preload(self) -> None:
        """Import the first device's libraries once, and not once in each worker."""
        from sproxy.connections.drivers.napalm import preload

        with contextlib.suppress(SproxyError):
            settings = self._ctx.for_device(self._plan.devices[0]).settings
            offline = self._ctx.config.no_connect or self._plan.call.function.trait("offline")
            if settings.proxytype != "dummy" and not offline:
                preload(settings.driver)

    def start(self, devices: list[Device]) -> None:
        while devices and len(self._workers) < self._size:
            self._fork()
        shares: dict[_Worker, list[int]] = {}
        for device in devices:
            worker = min(self._workers, key=lambda worker: len(worker.running))
            worker.running[device.name] = time.monotonic()
            shares.setdefault(worker, []).append(self._index[device.name])
        for worker, indexes in shares.items():
            worker.pipe.send("start", indexes)

    def _fork(self) -> None:
        ours, theirs = socket.socketpair()
        pid = os.fork()
        if pid == 0:
            code = 1
            try:
                for sock in (ours, *(worker.pipe.socket for worker in self._workers)):
                    sock.close()
                serve(
                    self._ctx, self._plan, Pipe(theirs), self._size, self._pace, self._note_change
                )
                code = 0
            except BaseException:
                os.write(2, self._ctx.secrets.mask(traceback.format_exc()).encode())
            finally:
                os._exit(code)
        theirs.close()
        ours.setblocking(False)
        self._workers.append(_Worker(pid, Pipe(ours)))
        self._selector.register(ours, selectors.EVENT_READ, self._workers[-1])

    def _note_change(self, name: str) -> None:
        self._changes[self._index[name]] = 1

    def _has_begun_change(self, name: str) -> bool:
        return bool(self._changes[self._index[name]])

    def _kill(self) -> None:
        for worker in self._workers:
            with contextlib.suppress(OSError):
                os.kill(worker.pid, signal.SIGKILL)

    def results(self, wait: float) -> list[Result]:
        found: list[Result] = []
        for key, _ in self._selector.select(wait):
            worker = key.data
            worker.unheard, worker.cpu = 0.0, None
            messages = worker.pipe.receive()
            if messages is None:
                found += self._bury(worker, frozen=False)
            for kind, *details in messages or ():
                found += self._handle(worker, kind, details)
        now = time.monotonic()
        passed, self._looked = min(now - self._looked, _LONGEST_LOOK), now
        for worker in list(self._workers):
            worker.pipe.flush()
            if worker.running and self._is_frozen(worker, passed):
                found += self._bury(worker, frozen=True)
        return found

    def strains(self) -> list[Strain]:
        return [worker.strain for worker in self._workers]

    def _is_frozen(self, worker: _Worker, passed: float) -> bool:
        """A worker that is suspended or waits for a CPU is not. One in a change gets far longer."""
        if worker.unheard + passed < 2 * HEARTBEAT:
            worker.unheard += passed
            return False
        is_suspended, cpu = _state(worker.pid)
        if is_suspended:
            return False
        worker.unheard += passed
        if worker.cpu is None:
            worker.cpu = cpu
        timeout = self._ctx.config.timeout
        if worker.unheard > MOST_EXCUSED * max(timeout, SHORTEST_SILENCE):
            return True
        if cpu - worker.cpu < _FROZEN or any(map(self._has_begun_change, worker.running)):
            return False
        return self._cancelled or time.monotonic() - min(worker.running.values()) > timeout

    def _handle(self, worker: _Worker, kind: str, details: list[Any]) -> list[Result]:
        if kind == "results":
            results: list[Result] = details[0]
            worker.strain = details[1]
            for result in results:
                del worker.running[result.device]
            return results
        if kind == "ask":
            self._guard.ask(details[1], functools.partial(self._answer, worker, *details))
        else:
            worker.turns[details[0]] -= details[2]
            self._guard.tell(*details)
        return []

    def _answer(self, worker: _Worker, ticket: int, key: bytes, allowed: bool) -> None:
        if worker.alive:
            worker.turns[key] += allowed
            worker.pipe.send("answer", ticket, allowed, key if self._guard.proven(key) else None)
        elif allowed:
            self._guard.tell(key, None, True)

    def _bury(self, worker: _Worker, frozen: bool) -> list[Result]:
        self._workers.remove(worker)
        self._selector.unregister(worker.pipe.socket)
        worker.pipe.socket.close()
        worker.alive = False
        code = _reap(worker.pid, 0 if frozen else 0.5)
        for key in list(worker.turns.elements()):
            self._guard.tell(key, None, True)
        fate = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        fate = "froze, and was stopped" if frozen else fate
        harmless = self._plan.call.function.trait("read_only") or self._plan.call.test
        effect = Effect.UNCHANGED if harmless or self._ctx.config.test else Effect.UNKNOWN
        outcome = "; the outcome is unknown" if effect is Effect.UNKNOWN else ""
        now, timeout = time.monotonic(), self._ctx.config.timeout
        results = [
            Result(
                name,
                Status.TIMEOUT if frozen and now - began > timeout else Status.FAILED,
                error=f"the worker process that held this device {fate}{outcome}",
                duration=now - began,
                effect=effect,
            )
            for name, began in worker.running.items()
        ]
        if effect is Effect.UNCHANGED:
            return results
        is_change = self._plan.call.function.trait("notes_effects")
        return [
            with_outcome(result) if is_change or self._has_begun_change(result.device) else result
            for result in results
        ]

    def cancel(self) -> None:
        if not self._cancelled:
            self._cancelled = True
            for worker in self._workers:
                worker.pipe.send("cancel")

    def close(self) -> None:
        self.cancel()
        while any(worker.running for worker in self._workers):
            self.results(0.05)
        self._plan.kill = None
        self._selector.close()
        for worker in self._workers:
            worker.pipe.socket.close()
        for worker in self._workers:
            _reap(worker.pid, 1.0)


def _state(pid: int) -> tuple[bool, float]:
    """Whether a process is suspended, and the CPU seconds that it has used."""
    try:
        with open(f"/proc/{pid}/stat") as file:
            fields = file.read().rpartition(")")[2].split()
    except OSError:
        return False, 0.0
    return fields[0] in "Tt", (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _reap(pid: int, patience: float) -> int:
    """Wait for a child, kill it if it takes too long, and return its exit code."""
    limit = time.monotonic() + patience
    try:
        while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
            if time.monotonic() >= limit:
                os.kill(pid, signal.SIGKILL)
                ended = os.waitpid(pid, 0)
                break
            time.sleep(0.002)
    except ChildProcessError:  # the host program reaps its children itself
        return 0
    return os.waitstatus_to_exitcode(ended[1])
