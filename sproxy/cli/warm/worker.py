"""A resident process that becomes each caller in turn, and runs the ordinary command as it."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import select
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sproxy.cli import main as command
from sproxy.cli import process
from sproxy.cli.options import Request
from sproxy.connections.pool import Pool
from sproxy.core import exit_codes
from sproxy.ipc.wire import Channel, Message
from sproxy.server.options import ServerOptions

if TYPE_CHECKING:
    from sproxy.connections.transport.loop import SessionLoop
    from sproxy.context import Context
    from sproxy.jobs.events import Publish
    from sproxy.plugins.function import Call

#: Runs between full garbage collections.
_FULL_COLLECTION = 50
#: CPU seconds, beyond the job's timeout, for which one thread may hold the interpreter.
_FROZEN = 5.0
#: What stands in for that timeout outside a job.
_PATIENCE = 60


@dataclass
class Resident:
    """What a command gains by running here."""

    pool: Pool
    #: Where the job's events go, if anybody follows them.
    publish: Publish | None


class _WatchedPool(Pool):
    """Code that never lets go of the interpreter, such as a runaway regex, stops the deadlines too.

    So the kernel holds an alarm, which ends the process unless a thread keeps putting it off.
    It counts CPU time, so a process that is suspended or short of CPU does not set it off.
    """

    timeout: float = _PATIENCE

    def loop_for(self, ctx: Context, call: Call) -> SessionLoop:
        self.timeout = ctx.config.timeout
        self.put_off_alarm()
        return super().loop_for(ctx, call)

    def put_off_alarm(self) -> None:
        signal.setitimer(signal.ITIMER_VIRTUAL, min(self.timeout + _FROZEN, 1e6))


class _Worker:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._pool = _WatchedPool()
        self._home = [os.dup(number) for number in range(3)]
        self._running = False

    def serve(self) -> None:
        threading.Thread(target=self._outlive_nobody, daemon=True).start()
        runs = 0
        while (caller := self._channel.receive()) is not None:
            options = ServerOptions(**caller["options"])
            self._pool.limit(
                options.max_sessions, options.sessions_per_device, options.session_idle
            )
            code = exit_codes.NOT_OK
            with self._as_caller(caller), _on_one_core():
                code = command.perform(lambda caller=caller: self._request(caller))  # type: ignore[misc]
            self._pool.timeout = _PATIENCE
            self._pool.put_off_alarm()
            self._send({"code": code, "sessions": len(self._pool)})
            del caller
            runs += 1
            gc.collect(1 if runs % _FULL_COLLECTION else 2)  # now, while nobody waits
        self._pool.close()

    def _request(self, caller: Message) -> Request:
        self._send({"listening": True})  # the command's signal handlers are in place
        resident = Resident(self._pool, self._publish if caller["events"] else None)
        return Request(**caller["request"] | {"resident": resident})

    def _publish(self, tag: str, data: dict[str, Any]) -> None:
        self._send({"tag": tag, "data": data})

    def _send(self, message: Message) -> None:
        with contextlib.suppress(OSError):  # the server has gone, which `serve` will notice
            self._channel.send(message)

    @contextlib.contextmanager
    def _as_caller(self, caller: Message) -> Iterator[None]:
        for number, file in enumerate(self._channel.files):
            os.dup2(file, number)
        self._channel.close_files()
        os.chdir(caller["cwd"])
        os.umask(caller["umask"])
        if os.environ != caller["environ"]:
            os.environ.clear()
            os.environ.update(caller["environ"])
            time.tzset()
            tempfile.tempdir = None
        sys.path[:] = caller["path"]
        importlib.invalidate_caches()
        text = {"encoding": caller["encoding"], "closefd": False}
        with (
            open(0, **text) as sys.stdin,
            open(1, "w", **text) as sys.stdout,
            contextlib.suppress(OSError),
            open(2, "w", 1, errors="backslashreplace", **text) as sys.stderr,
        ):
            self._running = True
            yield
        self._running = False
        sys.stdin, sys.stdout, sys.stderr = sys.__stdin__, sys.__stdout__, sys.__stderr__
        # The reader of the caller's pipe waits until every copy of it is closed.
        for number, file in enumerate(self._home):
            os.dup2(file, number)
        os.chdir("/")

    def _outlive_nobody(self) -> None:
        """If the server dies in mid-run, stop as on Ctrl-C, so that a change can clean up."""
        hung_up = select.poll()
        hung_up.register(self._channel, select.POLLHUP)
        self._pool.put_off_alarm()
        while not hung_up.poll(1000):
            self._pool.put_off_alarm()
        while self._running:  # the clean-up takes as long as the devices answer
            os.kill(os.getpid(), signal.SIGHUP)
            self._pool.put_off_alarm()
            time.sleep(1)
        signal.alarm(_PATIENCE)


@contextlib.contextmanager
def _on_one_core() -> Iterator[None]:
    """Keep a run's threads on the core that it woke on. They take turns in any case, and
    handing the interpreter from core to core costs a tenth of a run's time."""
    try:
        everywhere = os.sched_getaffinity(0)
        with open("/proc/thread-self/stat") as stat:
            here = {int(stat.read().rpartition(")")[2].split()[36])}
    except (OSError, AttributeError):
        yield
        return

    def move(cores: set[int]) -> None:
        for thread in threading.enumerate():
            with contextlib.suppress(OSError):  # it has just ended
                os.sched_setaffinity(thread.native_id or 0, cores)

    move(here)
    try:
        yield
    finally:
        move(everywhere)


def main() -> None:
    channel = Channel(socket.socket(fileno=os.dup(0)))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)  # one that comes just after its run has ended
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
    with contextlib.suppress(OSError, AttributeError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # as a forked worker does
    sys.setswitchinterval(0.002)
    gc.set_threshold(20_000, 5, 10)
    _Worker(channel).serve()
    process.leave(exit_codes.OK)
