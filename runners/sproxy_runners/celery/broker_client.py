"""The caller's line to the broker. Threads do the waiting, so that Ctrl-C is always heard."""

from __future__ import annotations

import contextlib
import functools
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sproxy_runners.celery.broker import BEAT, FAULTS, Broker
from sproxy_runners.celery.cipher import encrypt, new_key
from sproxy_runners.celery.journal_server import JournalServer
from sproxy_runners.celery.wire import encode


@dataclass(frozen=True)
class View:
    """The broker as it was last seen."""

    workers: dict[str, dict[str, Any]]
    #: The job's queues that hold no message.
    empty: set[str]
    when: float = field(default_factory=time.monotonic)


class BrokerClient:
    """Nothing is sent twice, and anything may be lost: `Dispatch` makes up for that."""

    def __init__(
        self, broker: Broker, spec: dict[str, Any], queues: list[str], journal: JournalServer
    ) -> None:
        self._broker, self._spec, self._queues = broker, spec, queues
        self.journal = journal
        #: Any worker of a queue may take a chunk, so they all get the key to the chunks.
        self._chunk_key = new_key()
        self.view: View | None = None
        self.fault = broker.explain(TimeoutError("no answer"))
        self._failing_since: float | None = None
        # Not SimpleQueue, which waits for ever if a pause or a signal outlasts its timeout.
        self._inbox: queue.Queue[Any] = queue.Queue()
        self._outbox: queue.Queue[Callable[[], object] | None] = queue.Queue()
        self._closed = threading.Event()
        self._threads = [
            threading.Thread(target=work, name="sproxy-broker", daemon=True)
            for work in (self._write, self._read)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def outage(self) -> float:
        """Seconds since the broker last did all that it was asked."""
        since = self._failing_since
        return 0.0 if since is None else time.monotonic() - since

    def offer(self, name: str, chunk: dict[str, Any]) -> None:
        text = encode([self._broker.me, encrypt(self._chunk_key, chunk)])
        self._outbox.put(lambda: self._broker.offer(name, text))

    def tell(self, worker: str, kind: str, about: Any = None) -> None:
        """Send any plain data, encrypted. It arrives at `Worker._hear`."""
        self._outbox.put(lambda: self._broker.send(worker, kind, about))

    def messages(self, wait: float) -> list[Any]:
        found = []
        with contextlib.suppress(queue.Empty):
            found.append(self._inbox.get(timeout=wait))
            while not self._inbox.empty():
                found.append(self._inbox.get())
        return [message for message in found if message is not None]

    def _look(self) -> None:
        workers = self._broker.workers()
        ours = [name for name, about in workers.items() if set(about["queues"]) & set(self._queues)]
        self._broker.keep_job(ours, {"spec": self._spec, "chunk_key": self._chunk_key})
        self.view = View(workers, self._broker.empty(self._queues))
        self._inbox.put(None)

    def _write(self) -> None:
        due = 0.0
        while True:
            work: Callable[[], object] | None = self._look
            if (wait := due - time.monotonic()) > 0:
                try:
                    work = self._outbox.get(timeout=wait)
                except queue.Empty:
                    continue
            else:
                due = time.monotonic() + BEAT
            if work is None:
                break
            began = time.monotonic()
            try:
                work()
                self._failing_since = None
            except Exception as error:  # were this thread to end, the job would hang
                self.fault = self._broker.explain(error)
                self._failing_since = self._failing_since or began
                if self._closed.is_set():
                    break
                while not self._outbox.empty():  # stale by the time that the broker is back
                    if self._outbox.get() is None:
                        return self._broker.close()
            if work == self._look:
                due = time.monotonic() + BEAT
        with contextlib.suppress(*FAULTS):
            self._broker.wake()
            self._threads[1].join(0.5)
            self._broker.end_job(self._broker.me)
        return self._broker.close()

    def _read(self) -> None:
        while not self._closed.is_set():
            try:
                for message in self._broker.receive():
                    kind, sender, *details = message
                    if kind == "journal":
                        reply = functools.partial(self.tell, sender, "answer")
                        self.journal.hear(sender, details, reply)
                    else:
                        self._inbox.put(message)
            except Exception:  # closing a client under a blocked call raises all sorts
                self._closed.wait(BEAT)

    def close(self) -> None:
        self._closed.set()
        self._outbox.put(None)
        self._threads[0].join(2)
        self.journal.close()
