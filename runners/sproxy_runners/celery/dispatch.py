"""The caller's side of a job: which worker may start what, and what became of it.

A chunk on a queue is only an offer. A worker claims it, and starts it only if the caller says
`go`, which it does once. That record is in the caller's memory, so nothing that the broker
repeats, loses or restores can start a chunk twice, and nothing starts without a living caller.
"""

from __future__ import annotations

import itertools
import math
import shlex
import time
from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sproxy.changes.journal import how_to_settle
from sproxy.core.effect import Effect
from sproxy.core.results import Result, Status
from sproxy.jobs.execution import with_outcome
from sproxy.jobs.redaction import Seal
from sproxy_runners.celery.broker import BEAT, CLAIM_WAIT, GRACE
from sproxy_runners.celery.fingerprints import of_device

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.core.device import Device
    from sproxy_runners.celery.broker_client import BrokerClient, View
    from sproxy_runners.celery.options import Options

CHUNK = 25
#: How many workers may die holding one device: it could be the device that kills them.
_TRIES = 3
#: Seconds until a chunk that left its queue unclaimed is offered again. It doubles each time.
_OFFER_AGAIN = 2.0
_ASK_EVERY = 1.0
#: Seconds that a worker gets to stop a read.
_WIND_UP = 5.0


@dataclass(eq=False)
class _Chunk:
    number: int
    queue: _Queue
    #: Those with no result yet.
    devices: dict[str, Device]
    since: float = 0.0
    offers: int = 0
    worker: str = ""


@dataclass(eq=False)
class _Queue:
    name: str
    #: On the job's clock: when it last had a worker, and when it last made progress.
    served: float
    moved: float
    waiting: deque[Device] = field(default_factory=deque)
    #: Devices that are offered or running.
    out: int = 0


def name_of(worker: str) -> str:
    return worker.rpartition("/")[0]


class Dispatch:
    def __init__(self, ctx: Context, options: Options, client: BrokerClient, read_only: bool):
        self._ctx, self._options, self._client = ctx, options, client
        self._read_only = read_only
        self._queues: dict[str, _Queue] = {}
        self._numbers = itertools.count()
        #: Offered chunks by number, and granted ones by the token of the claim that won.
        self._offered: dict[int, _Chunk] = {}
        self._granted: dict[str, _Chunk] = {}
        self._claims: dict[str, tuple[str, int]] = {}
        #: When each worker that took part was last seen, on the job's clock.
        self._seen: dict[str, float] = {}
        self._deaths: dict[str, int] = {}
        self._moved_from: dict[str, str] = {}
        self._results: list[Result] = []
        #: It stands still while the broker is away or nobody reads the job: no worker is to blame.
        self._clock = 0.0
        self._asked = self._viewed = time.monotonic()
        self._cancelled: float | None = None
        self._broken = False

    @property
    def unstarted(self) -> bool:
        return bool(self._offered or any(queue.waiting for queue in self._queues.values()))

    @property
    def running(self) -> bool:
        return bool(self._granted)

    def add(self, device: Device, queue: str) -> None:
        if queue not in self._queues:
            self._queues[queue] = _Queue(queue, self._clock, self._clock)
        self._queues[queue].waiting.append(device)

    def withdraw(self, reason: str) -> None:
        """Let nothing more start."""
        for queue in self._queues.values():
            self._give_up(queue, Status.SKIPPED, reason)

    def cancel(self) -> None:
        self.withdraw("the job was interrupted")
        if self._cancelled is None:
            self._cancelled, self._asked = time.monotonic(), -math.inf

    def step(self, wait: float) -> list[Result]:
        """Answer the claims, offer what fits, and wait for news."""
        self._answer_claims()
        view = self._client.view
        self._broken |= self._client.outage > self._options.broker_timeout
        if view and not self._broken:
            self._clock += min(max(view.when - self._viewed, 0), 2 * BEAT)
            self._viewed = view.when
            self._watch_workers(view)
            for queue in self._queues.values():
                self._feed(queue, view)
            self._offer_again(view)
        self._ask()
        for message in self._client.messages(0 if self._results else wait):
            self._hear(message)
        # A change is waited for as long as its worker lives, as that bounds its clean-up.
        patience = _WIND_UP if self._read_only else math.inf
        if self._broken or (self._cancelled and self._client.outage > 1):
            self._abandon(self._client.fault)
        elif self._cancelled and time.monotonic() - self._cancelled > patience:
            self._abandon("the job was interrupted, and its worker has not answered")
        found, self._results = self._results, []
        return found

    def _answer_claims(self) -> None:
        claims, self._claims = self._claims, {}
        for token, (worker, number) in claims.items():
            chunk = self._offered.pop(number, None)
            if chunk:
                chunk.worker, chunk.since = worker, time.monotonic()
                self._granted[token] = chunk
                self._client.journal.allow(worker, chunk.devices)
            self._client.tell(worker, "go" if chunk else "no", token)

    def _hear(self, message: Any) -> None:
        match message:
            case ["claim", str(worker), str(token), int(number)] if token not in self._granted:
                self._claims[token] = (worker, number)
                self._seen[worker] = self._clock
            case ["dropped", str(), str(token)]:  # it is certain that it did not start
                self._claims.pop(token, None)
                if chunk := self._granted.pop(token, None):
                    self._take_back(chunk)
            case ["forgot", str(worker), str(token)] if token in self._granted:
                self._lose(token, f"the worker {name_of(worker)} no longer knows of this device")
            case ["refused", str(worker), int(number), dict(reasons)] if number in self._offered:
                chunk = self._offered.pop(number)
                for name in [name for name in chunk.devices if name in reasons]:
                    error = f"not started by the worker {name_of(worker)}: {reasons[name]}"
                    self._settle(chunk, Result(name, Status.FAILED, error=error))
                self._take_back(chunk)
            case ["results", str(worker), list(rows), list(notices)]:
                for row in rows:
                    self._result(worker, row)
                for text in notices:
                    self._ctx.notice(str(text))

    def _result(self, worker: str, row: Any) -> None:
        match row:
            case [
                str(token),
                str(name),
                status,
                value,
                str() | None as error,
                float(took),
                [str(masked), bool(differs), str() | None as masked_error, list(typed)],
                effect,
                str() | None as fallback,
                list(steps),
                str() | None as asked,
            ]:
                chunk = self._granted.get(token)
                if (
                    chunk
                    and name in chunk.devices
                    and status in tuple(Status)
                    and effect in tuple(Effect)
                ):
                    seal = Seal(masked, differs, masked_error, tuple(typed))
                    result = Result(
                        name,
                        Status(status),
                        value,
                        error,
                        took,
                        Effect(effect),
                        fallback=fallback,
                        _steps=tuple(steps),
                        _seal=seal,
                        _asked=asked,
                    )
                    self._settle(chunk, result)
                    self._client.journal.finished(worker, name)
                    if not chunk.devices:
                        del self._granted[token]
                        self._client.tell(worker, "done", token)

    def _settle(self, chunk: _Chunk, result: Result) -> None:
        del chunk.devices[result.device]
        chunk.queue.out -= 1
        chunk.queue.moved = self._clock
        self._results.append(result)

    def _take_back(self, chunk: _Chunk) -> None:
        chunk.queue.out -= len(chunk.devices)
        chunk.queue.waiting.extendleft(reversed(chunk.devices.values()))

    def _lose(self, token: str, cause: str, again: bool = True) -> None:
        chunk = self._granted.pop(token)
        chunk.queue.moved = self._clock
        for name in list(chunk.devices):
            self._client.journal.lost(chunk.worker, name)
            deaths = self._deaths[name] = self._deaths.get(name, 0) + 1
            if self._read_only and again and deaths < _TRIES:
                self._moved_from[name] = cause
                continue
            outcome = "" if self._read_only else "; the outcome is unknown, and it is not run again"
            if self._client.journal.has_noted(name):
                outcome += f"; {how_to_settle(self._ctx.jid)}"
            effect = Effect.UNCHANGED if self._read_only else Effect.UNKNOWN
            took = time.monotonic() - chunk.since
            result = Result(name, Status.FAILED, None, cause + outcome, took, effect)
            self._settle(chunk, result if self._read_only else with_outcome(result))
        self._take_back(chunk)

    def _give_up(self, queue: _Queue, status: Status, reason: str) -> None:
        for chunk in [chunk for chunk in self._offered.values() if chunk.queue is queue]:
            self._take_back(self._offered.pop(chunk.number))
        while queue.waiting:
            name = queue.waiting.popleft().name
            if cause := self._moved_from.get(name):
                self._results.append(Result(name, Status.FAILED, error=f"{cause}, and {reason}"))
            else:
                self._results.append(Result(name, status, error=f"not started: {reason}"))

    def _abandon(self, cause: str) -> None:
        for token in list(self._granted):
            self._lose(token, cause, again=False)
        for queue in self._queues.values():
            self._give_up(queue, Status.FAILED, cause)

    def _watch_workers(self, view: View) -> None:
        for worker in self._seen.keys() & view.workers.keys():
            self._seen[worker] = self._clock
        for token, chunk in list(self._granted.items()):
            missing = self._clock - self._seen[chunk.worker]
            if missing > GRACE and time.monotonic() - chunk.since > CLAIM_WAIT:
                self._lose(token, f"the worker {name_of(chunk.worker)} was lost with this device")

    def _feed(self, queue: _Queue, view: View) -> None:
        sizes = [w["capacity"] for w in view.workers.values() if queue.name in w["queues"]]
        if sizes:
            queue.served = self._clock
        if not (queue.waiting or queue.out):
            queue.moved = self._clock
        elif self._clock - queue.served > GRACE:
            hint = f"start one with `sproxyctl worker --queue {shlex.quote(queue.name)}`"
            self._give_up(queue, Status.FAILED, f"the queue {queue.name!r} has no worker; {hint}")
        elif self._clock - queue.moved > (limit := self._options.queue_timeout) and not any(
            chunk.queue is queue for chunk in self._granted.values()
        ):
            reason = f"no worker of the queue {queue.name!r} took it within {limit:g} s"
            self._give_up(queue, Status.FAILED, f"{reason}; add one, or raise queue_timeout")
        if not sizes or self._client.outage:
            return
        size = min(CHUNK, math.ceil(min(sizes) / 4), math.ceil(len(queue.waiting) / len(sizes)))
        # One spare chunk for each worker, so that none waits for the broker.
        while queue.waiting and queue.out < sum(sizes) + size * len(sizes):
            devices = [queue.waiting.popleft() for _ in range(min(size, len(queue.waiting)))]
            chunk = _Chunk(next(self._numbers), queue, {device.name: device for device in devices})
            queue.out += len(devices)
            self._offered[chunk.number] = chunk
            self._offer(chunk)

    def _offer(self, chunk: _Chunk) -> None:
        chunk.since, chunk.offers = time.monotonic(), chunk.offers + 1
        devices = {name: of_device(device) for name, device in chunk.devices.items()}
        message = {"number": chunk.number, "devices": devices}
        self._client.offer(chunk.queue.name, message)

    def _offer_again(self, view: View) -> None:
        for chunk in self._offered.values():
            patience = _OFFER_AGAIN * 2 ** min(chunk.offers - 1, 3)
            if chunk.queue.name in view.empty and view.when - chunk.since > patience:
                self._offer(chunk)

    def _ask(self) -> None:
        """Name what is still owed, so that a worker repeats what the broker lost."""
        now = time.monotonic()
        if now - self._asked < _ASK_EVERY:
            return
        self._asked = now
        owed: dict[str, dict[str, list[str]]] = {}
        for token, chunk in self._granted.items():
            owed.setdefault(chunk.worker, {})[token] = list(chunk.devices)
        for worker, names in owed.items():
            if self._cancelled:
                self._client.tell(worker, "cancel")
            self._client.tell(worker, "owed", names)

    def close(self) -> None:
        for worker in self._seen:
            self._client.tell(worker, "end")
        self._client.close()
