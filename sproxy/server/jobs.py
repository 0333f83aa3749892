"""The jobs that run inside the server: a bounded queue, and the latest results."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from sproxy.core.effect import Effect
from sproxy.core.errors import SproxyError
from sproxy.core.results import Job, Result, Status
from sproxy.jobs.client import Client
from sproxy.jobs.events import Events
from sproxy.jobs.execution import describe, with_outcome
from sproxy.jobs.request import Delivery, Request, Target
from sproxy.jobs.run import Run, start
from sproxy.server.bus import Bus, JobEvents
from sproxy.server.options import ServerOptions

if TYPE_CHECKING:
    from sproxy.context import Context

log = logging.getLogger("sproxy")
#: Finished jobs stay readable until there are more than this many, this many results, or this many
#: bytes of values. The latest job always stays.
KEPT_JOBS = 500
KEPT_RESULTS = 20_000
KEPT_BYTES = 32_000_000


class Busy(SproxyError):
    """The queue is full, or the server is stopping."""


class ServerClient(Client):
    """A client whose jobs share the server's sessions and bus."""

    def __init__(self, folder: str, adopt: Callable[[Context], None]) -> None:
        super().__init__(folder or None, processes=1)
        self._adopt = adopt

    def context(self, **settings: Any) -> Context:
        ctx = super().context(**settings)
        self._adopt(ctx)
        return ctx


class ServerJob:
    """A job that is queued, running or finished. Any thread may read it."""

    def __init__(self, run: Run, user: str, is_allowed: Callable[[], bool] | None = None) -> None:
        self.jid, self.function, self.devices = run.jid, run.function, run.devices
        self.user, self.dry_run = user, run.test
        self.state = "queued"
        self.cancelled = False
        #: In the order in which the devices finished. It only ever grows.
        self.results: list[Result] = []
        #: The length of their values, as JSON.
        self.size = 0
        #: Called in the job's thread after each result, and at the end.
        self.watchers: set[Callable[[], object]] = set()
        self._run: Run | None = run
        self._is_allowed = is_allowed
        self._finished = threading.Event()

    @property
    def finished(self) -> bool:
        return self.state == "finished"

    def cancel(self) -> None:
        if run := self._run:
            self.cancelled = True
            run.cancel()

    def wait(self, timeout: float | None = None) -> Job | None:
        """Every device's result, or None if `timeout` seconds pass first."""
        if not self._finished.wait(timeout):
            return None
        results = {result.device: result for result in self.results}
        return Job(self.jid, (results[name] for name in self.devices))

    def execute(self) -> None:
        run, self.state = self._run, "running"
        assert run is not None
        try:
            with run:
                if self._is_allowed and not self._is_allowed():
                    log.warning("job %s is cancelled: %s may no longer run it", self.jid, self.user)
                    self.cancel()
                for result in run:
                    self.results.append(result)
                    self.size += len(result._seal.value) if result._seal else 0
                    self._tell()
        except Exception as exc:  # a runner broke; each device still gets a result
            cause = run.secrets.mask(f"the job broke off, outcome unknown: {describe(exc)}")
            log.error("job %s: %s", self.jid, cause)
            done = {result.device for result in self.results}
            missing = [name for name in self.devices if name not in done]
            self.results += [
                with_outcome(Result(name, Status.FAILED, error=cause, effect=Effect.UNKNOWN))
                for name in missing
            ]
        finally:
            self._run, self.state = None, "finished"
            self._finished.set()
            self._tell()

    def _tell(self) -> None:
        for watcher in list(self.watchers):
            watcher()


class Jobs:
    """Runs `max_jobs` at a time, in the order in which they came."""

    def __init__(self, bus: Bus, client: Callable[[], ServerClient]) -> None:
        self.options = ServerOptions()
        self._bus, self._client = bus, client
        self._lock = threading.Lock()
        self._jobs: dict[str, ServerJob] = {}
        self._queue: deque[ServerJob] = deque()
        self._kept: deque[ServerJob] = deque()
        self._kept_results = self._kept_bytes = self._threads = self._admitted = 0
        self._closed = False

    @property
    def busy(self) -> bool:
        return self._admitted > 0

    def get(self, jid: str) -> ServerJob | None:
        return self._jobs.get(jid)

    def all(self) -> list[ServerJob]:
        """Oldest first."""
        with self._lock:
            return list(self._jobs.values())

    def submit(
        self,
        target: Target,
        function: str | Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        tgt_type: str = "glob",
        user: str = "server",
        cause: Any = None,
        vet: Callable[[Context], Collection[str] | None] | None = None,
        is_allowed: Callable[[], bool] | None = None,
        delivery: Delivery | None = None,
        **settings: Any,
    ) -> ServerJob:
        """Queue a job. As with `Client.stream`, what is wrong with it is raised here.

        `vet` sees the context first. It may raise, or give the only devices that can be chosen.
        `is_allowed` is asked when the job's turn comes. If it says no, the job is cancelled.
        """
        self._admit()
        try:
            ctx = self._client().context(**settings)
            ctx.publish = partial(self._bus.publish, cause=cause)
            among = vet(ctx) if vet else None
            request = Request(target, function, args, kwargs, tgt_type, user=user, among=among)
            if delivery is not None:
                request = replace(request, delivery=replace(delivery, among=among))
            run = start(ctx, request, [Events(JobEvents(self._bus, cause), summary=True)])
        except BaseException:
            with self._lock:
                self._admitted -= 1
            raise
        with self._lock:
            while run.jid in self._jobs:  # two in one microsecond, and no job store to say so
                run.take_next_jid()
            job = self._jobs[run.jid] = ServerJob(run, user, is_allowed)
            if self._closed:
                job.cancel()
            self._queue.append(job)
            if self._threads < self.options.max_jobs:
                self._threads += 1
                threading.Thread(target=self._work, name="sproxy-job", daemon=True).start()
        return job

    def _admit(self) -> None:
        with self._lock:
            if self._closed:
                raise Busy("the server is stopping")
            if self._admitted >= self.options.max_jobs + self.options.max_queued_jobs:
                raise Busy(
                    f"{self._admitted} jobs are running or queued, which is the limit; "
                    "try again later, or raise server: max_queued_jobs"
                )
            self._admitted += 1

    def cancel(self, job: ServerJob) -> None:
        """A queued job ends at once, with every device skipped."""
        job.cancel()
        with self._lock:
            if job not in self._queue:
                return
            self._queue.remove(job)
        self._execute(job)

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._queue:
                    self._threads -= 1
                    return
                job = self._queue.popleft()
            self._execute(job)

    def _execute(self, job: ServerJob) -> None:
        job.execute()
        with self._lock:
            self._admitted -= 1
            self._kept.append(job)
            self._kept_results += len(job.results)
            self._kept_bytes += job.size
            while len(self._kept) > 1 and (
                len(self._kept) > KEPT_JOBS
                or self._kept_results > KEPT_RESULTS
                or self._kept_bytes > KEPT_BYTES
            ):
                oldest = self._kept.popleft()
                self._kept_results -= len(oldest.results)
                self._kept_bytes -= oldest.size
                del self._jobs[oldest.jid]

    def close(self) -> None:
        """Cancel everything, and wait for changes to clean up. The runner ends a silent one."""
        with self._lock:
            self._closed = True
        for job in self.all():
            job.cancel()
        while self.busy:
            time.sleep(0.01)
