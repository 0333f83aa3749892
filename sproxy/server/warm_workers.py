"""The server's side of warm runs: it keeps the worker processes, and relays to their clients.

A run needs its caller's folder, environment and standard streams, of which a process has one set.
So each worker serves one run at a time, and the server's own jobs never see a caller's variables.
"""

from __future__ import annotations

import contextlib
import select
import signal
import socket
import subprocess
import threading
import time
from dataclasses import asdict
from typing import TYPE_CHECKING

from sproxy.core.exit_codes import INTERRUPTED
from sproxy.ipc.address import ServerError
from sproxy.ipc.wire import Channel, Message
from sproxy.server.bus import Bus, JobEvents
from sproxy.server.launch import python_command
from sproxy.server.options import ServerOptions

if TYPE_CHECKING:
    from sproxy.server.process import Server

#: Seconds after which a worker that was only needed for overlapping runs ends.
_SPARE_SECONDS = 30.0


class _Worker:
    def __init__(self, caller: Message) -> None:
        self.kind = _kind(caller)
        self.busy = True
        #: Whether its run has got far enough to take signals, and those that wait for that.
        self.listening = False
        self._signals: list[int] = []
        self.sessions = 0
        self.last_used = time.monotonic()
        ours, theirs = socket.socketpair()
        self.channel = Channel(ours)
        with theirs:
            self.process = subprocess.Popen(
                python_command("sproxy.cli.warm.worker", caller["python"], caller["path"]),
                stdin=theirs.fileno(),
                cwd="/",
                env=caller["environ"],
                start_new_session=True,
            )

    def interrupt(self, insists: bool = False) -> None:
        """SIGHUP stops a run in good order, however often it comes. A SIGINT after it ends it."""
        self._signals.append(signal.SIGINT if insists else signal.SIGHUP)
        self.send_signals()

    def send_signals(self) -> None:
        while self.listening and self._signals:
            self.process.send_signal(self._signals.pop(0))

    def reset(self) -> None:
        self.busy = self.listening = False
        self._signals, self.last_used = [], time.monotonic()

    def end(self) -> None:
        self.channel.close()
        try:
            self.process.wait(3)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def _kind(caller: Message) -> tuple[object, ...]:
    """What a process cannot change once it has started."""
    fixed = {key: value for key, value in caller["environ"].items() if key.startswith("PYTHON")}
    return caller["python"], fixed


class Workers:
    def __init__(self, bus: Bus) -> None:
        self.options = ServerOptions()
        self._bus = bus
        self._workers: list[_Worker] = []
        self._lock = threading.RLock()
        self._closed = False

    @property
    def running(self) -> int:
        return sum(worker.busy for worker in list(self._workers))

    @property
    def busy(self) -> bool:
        return self.running > 0

    @property
    def sessions(self) -> int:
        """As of the end of each worker's last run."""
        return sum(worker.sessions for worker in list(self._workers))

    def serve(self, caller: Message, client: Channel) -> Message:
        client.send({"accepted": True})
        hung_up = select.poll()
        hung_up.register(client, select.POLLIN)
        while (worker := self._take(caller)) is None:
            if hung_up.poll(20):
                return {"code": INTERRUPTED, "say": "interrupted"}
        try:
            order = {"events": self._bus.has_listeners, "options": asdict(self.options)}
            with contextlib.suppress(ConnectionError):  # the relay will find it gone
                worker.channel.send(caller | order, client.files)
            client.close_files()
            outcome = self._relay(worker, client)
        except BaseException:
            self._drop(worker)
            raise
        if outcome is None:
            self._drop(worker)
            code = worker.process.returncode
            if code == INTERRUPTED:  # a second Ctrl-C
                return {"code": code}
            how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            how = "froze, and was stopped" if code == -signal.SIGVTALRM else how
            return {"lost": f"the server's worker {how}"}
        with self._lock:
            worker.sessions = outcome.pop("sessions")
            worker.reset()
        if self._closed and outcome["code"] == INTERRUPTED:
            outcome["say"] = "the server was stopped during the run"
        return outcome

    def _take(self, caller: Message) -> _Worker | None:
        """The oldest free worker, as it has the most sessions."""
        with self._lock:
            if self._closed:
                raise ServerError("the server is stopping, and nothing was run; try again")
            for worker in self._workers:
                fits = not worker.busy and worker.kind == _kind(caller)
                if fits and worker.process.poll() is None:
                    worker.busy = True
                    return worker
            if self.running >= self.options.max_jobs:
                return None
            self._workers.append(_Worker(caller))
            return self._workers[-1]

    def _relay(self, worker: _Worker, client: Channel) -> Message | None:
        """Give the worker's last message, or None if it dies."""
        announce = JobEvents(self._bus)
        waiting = select.poll()
        waiting.register(worker.channel, select.POLLIN)
        waiting.register(client, select.POLLIN)
        while True:
            held = [end.fileno() for end in (client, worker.channel) if end.has_message]
            ready = held or [file for file, _ in waiting.poll()]
            if client.fileno() in ready:
                asked = client.receive()
                if asked is None:
                    waiting.unregister(client)
                with self._lock:
                    worker.interrupt(insists=bool(asked and asked.get("insists")))
            if worker.channel.fileno() not in ready:
                continue
            message = worker.channel.receive()
            if message is None or "code" in message:
                return message
            if "tag" in message:
                announce(message["tag"], message["data"])
            else:
                with self._lock:
                    worker.listening = True
                    worker.send_signals()

    def _drop(self, worker: _Worker) -> None:
        with self._lock:
            if worker in self._workers:
                self._workers.remove(worker)
        worker.end()

    def trim(self) -> None:
        """End the workers that are dead or no longer needed."""
        with self._lock:
            now, ended = time.monotonic(), []
            latest = max(self._workers, key=lambda worker: worker.last_used, default=None)
            for worker in self._workers:
                patience = self.options.idle_exit if worker is latest else _SPARE_SECONDS
                unused = now - worker.last_used > patience
                if not worker.busy and (unused or worker.process.poll() is not None):
                    ended.append(worker)
            self._workers = [worker for worker in self._workers if worker not in ended]
        for worker in ended:
            worker.end()

    def interrupt(self) -> None:
        """Take no more runs, and stop those under way as Ctrl-C would."""
        with self._lock:
            self._closed = True
            for worker in self._workers:
                if worker.busy:
                    worker.interrupt()

    def close(self) -> None:
        """Wait for the runs to clean up. A worker ends one whose device is silent, or itself."""
        while self.busy:
            time.sleep(0.01)
        for worker in list(self._workers):
            self._drop(worker)


def handle(server: Server, request: Message, channel: Channel) -> Message:
    return server.workers.serve(request, channel)
