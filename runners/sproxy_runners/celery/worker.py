"""A worker: Celery brings it chunks, and each runs on the local runner's threads."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sproxy.config.secrets import Secrets
from sproxy.core.errors import SproxyError
from sproxy.jobs.client import Client
from sproxy.jobs.execution import describe
from sproxy_runners.celery import spec
from sproxy_runners.celery.broker import (
    BEAT,
    FAULTS,
    TASK,
    Broker,
    celery_queue,
    transport_options,
    url_of,
)
from sproxy_runners.celery.cipher import decrypt
from sproxy_runners.celery.device_locks import DeviceLocks
from sproxy_runners.celery.journal_client import JournalClient
from sproxy_runners.celery.options import broker_address, read_options
from sproxy_runners.celery.wire import decode
from sproxy_runners.celery.worker_job import WorkerJob

if TYPE_CHECKING:
    from sproxy.context import Context

log = logging.getLogger("sproxy")
#: Seconds for which results are kept beyond `broker_timeout`, and on the way out.
_KEEP, _LAST_CALL = 30, 10


class Worker:
    """`confine` puts the REST API's limits on the context of a job that came through it."""

    def __init__(
        self,
        ctx: Context,
        queues: list[str],
        capacity: int,
        confine: Callable[[Context], object],
    ) -> None:
        self._ctx, self._queues, self._capacity, self._confine = ctx, queues, capacity, confine
        self._options = read_options(ctx)
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.broker = Broker(broker_address(ctx, self._options), f"{self.name}/")
        self._id = self.broker.me
        self._locks = DeviceLocks(self.broker)
        #: Set from a signal handler: take no more work, and leave when all is reported.
        self.stopping = False
        self._jobs: dict[str, WorkerJob] = {}
        self._room = threading.Event()
        self._ready = threading.Event()
        self._troubled = False

    def mask(self, text: str) -> str:
        for ctx in (self._ctx, *(worker_job.ctx for worker_job in list(self._jobs.values()))):
            text = ctx.secrets.hide(text)
        return text

    def run(self, ready: Callable[[], None]) -> None:
        self.broker.require()
        consumer = threading.Thread(target=self._consume, name="sproxy-celery", daemon=True)
        consumer.start()
        while not self._ready.wait(0.05) and consumer.is_alive() and not self.stopping:
            pass
        self._beat()
        if self._ready.is_set():
            ready()
        while not self.stopping and consumer.is_alive():
            self._listen()
        failed, self.stopping = not self.stopping, True
        self._drain()
        if failed:
            raise SproxyError("Celery has stopped; `-l debug` shows why")

    def _drain(self) -> None:
        from celery.worker import state

        state.should_stop = 0
        while self._load():
            self._listen()
        limit = time.monotonic() + _LAST_CALL
        while any(s.owes for s in list(self._jobs.values())) and time.monotonic() < limit:
            self._listen()
        with contextlib.suppress(*FAULTS):
            self.broker.retire(self._id)

    def _consume(self) -> None:
        from celery import Celery

        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]  # they would beat the config, and name another broker

        def take(text: str) -> None:
            self._take(text)

        app = Celery("sproxy", fixups=[])
        app.conf.update(
            broker_url=url_of(self.broker.address),
            broker_use_ssl=self.broker.address.tls,
            broker_transport_options=transport_options(),
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            accept_content=["json"],
            task_ignore_result=True,
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=0,  # the solo pool fetches only between tasks anyway
        )
        app.task(name=TASK, shared=False)(take)
        controller = functools.partial(
            app.WorkController,
            hostname=f"sproxy@{self.name}",
            pool_cls="solo",
            concurrency=1,
            queues=[celery_queue(queue) for queue in self._queues],
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            ready_callback=lambda _: self._ready.set(),
        )
        controller().start()
        while self._ready.is_set() and not self.stopping:
            log.warning("Celery stopped, as it does at a malformed message; starting it again")
            time.sleep(BEAT)
            controller().start()

    def _take(self, text: str) -> None:
        """The Celery task. It waits for room, which leaves further chunks to other workers."""
        with contextlib.suppress(*FAULTS):  # the caller offers it again
            try:
                job, encrypted = decode(text)
                if self.stopping or not (key := self._chunk_key(job)):
                    return
                chunk = decrypt(key, encrypted)
                number, prints = int(chunk["number"]), dict(chunk["devices"])
            except (ValueError, TypeError, KeyError):
                log.warning("a task that is not a chunk of sproxy's is ignored")
                return
            worker_job = self._jobs.get(job) or self._begin(job, number, list(prints))
            if worker_job is None:
                return
            if objections := worker_job.objections(prints):
                self._say(job, "refused", number, objections)
            elif self._wait_for_room(job, len(prints)):
                worker_job.claim(number, list(prints))

    def _chunk_key(self, job: str) -> str | None:
        """None if the job has ended. A job takes a beat or two to see a worker that is new."""
        limit = time.monotonic() + 4 * BEAT
        while not (key := self.broker.job_part(job, "chunk_key")):
            if time.monotonic() > limit or not self.broker.has_job(job):
                return None
            time.sleep(BEAT / 5)
        return str(key)

    def _begin(self, job: str, number: int, names: list[str]) -> WorkerJob | None:
        if not (described := self.broker.job_part(job, "spec")):
            return None
        secrets = self._ctx.secrets
        try:
            client = Client(self._ctx.config.folder)
            secrets = Secrets(client.config)
            ctx, call = spec.accept(described, client, self._confine)
            secrets = ctx.secrets
            secrets.add(self.broker.address.password)
            say = functools.partial(self._say, job)
            journal = JournalClient(say, self._locks, self._options.broker_timeout)
            worker_job = WorkerJob(ctx, call, journal, say, self._room.set)
        except (Exception, SystemExit) as error:
            reason = self.mask(secrets.hide(describe(error)))
            log.warning("job %s is refused: %s", job[:20], reason)
            self._say(job, "refused", number, dict.fromkeys(names, reason))
            return None
        log.info("job %s: %s", job[:20], call.function.name)
        self._jobs[job] = worker_job
        return worker_job

    def _load(self) -> int:
        return sum(
            worker_job.load for worker_job in list(self._jobs.values()) if not worker_job.over
        )

    def _wait_for_room(self, job: str, wanted: int) -> bool:
        while not self.stopping:
            self._room.clear()
            if not (load := self._load()) or load + wanted <= self._capacity:
                return True
            if not self._room.wait(BEAT) and not self.broker.has_job(job):
                break
        return False

    def _say(self, job: str, kind: str, *details: Any) -> bool:
        """Send any plain data, encrypted. It arrives at `Dispatch._hear`."""
        try:
            self.broker.send(job, kind, *details)
        except FAULTS:  # the caller asks again for what it misses
            return False
        return True

    def _listen(self) -> None:
        """Hear callers for one beat."""
        due = time.monotonic() + BEAT
        try:
            while time.monotonic() < due:
                for message in self.broker.receive():
                    self._hear(message)
        except FAULTS:
            time.sleep(BEAT)
        self._beat()

    def _hear(self, message: Any) -> None:
        about: Any
        match message:
            case ["go" | "no" | "done" as kind, str(job), str() as about]:
                pass
            case ["cancel" | "end" as kind, str(job), about]:
                pass
            case ["answer" as kind, str(job), [int(), str() | None, _] as about]:
                pass
            case ["owed" as kind, str(job), dict() as about]:
                pass
            case _:
                return
        if worker_job := self._jobs.get(job):
            worker_job.hear(kind, about)
        elif kind == "owed":
            for token in about:
                self._say(job, "forgot", token)

    def _beat(self) -> None:
        worker_jobs = dict(self._jobs)
        try:
            self.broker.announce(self._id, [] if self.stopping else self._queues, self._capacity)
            self._locks.beat()
            for job, worker_job in worker_jobs.items():
                worker_job.note_caller(is_there=self.broker.has_job(job))
            if self._troubled:
                log.warning("the broker is back")
            self._troubled = False
        except FAULTS as error:
            if not self._troubled:
                log.warning("%s; trying again", self.broker.explain(error))
            self._troubled = True
        for job, worker_job in worker_jobs.items():
            worker_job.expire_claims()
            silence = time.monotonic() - worker_job.heard
            if worker_job.over:
                del self._jobs[job]
            elif silence > self._options.broker_timeout + _KEEP and not worker_job.load:
                worker_job.end()
