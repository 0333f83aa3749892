"""One worker's part in one job. Its context, sessions' loop and login guard serve every chunk."""

from __future__ import annotations

import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sproxy.jobs.redaction import seal
from sproxy_runners.celery.broker import BEAT, CLAIM_WAIT, GRACE
from sproxy_runners.celery.fingerprints import of_device
from sproxy_runners.local.threads import Threads

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.core.device import Device
    from sproxy.core.results import Result
    from sproxy.plugins.function import Call
    from sproxy_runners.celery.journal_client import JournalClient

#: Seconds for which results gather into one message, and until one is sent again on request.
_GATHER, _REPEAT = 0.02, 3.0
#: How often the broker may refuse one result, before word of that goes in its place.
_REFUSALS = 2


@dataclass
class _Claim:
    devices: list[Device]
    made: float = field(default_factory=time.monotonic)


@dataclass
class _Kept:
    row: list[Any]
    sent: float = field(default_factory=time.monotonic)
    refusals: int = 0


class WorkerJob:
    """`say(kind, *details)` sends to the caller, and `freed()` tells the worker of new room."""

    def __init__(
        self,
        ctx: Context,
        call: Call,
        journal: JournalClient,
        say: Callable[..., bool],
        freed: Callable[[], None],
    ) -> None:
        ctx.journal = self._journal = journal
        #: The beats in a row at which a working broker has not known of the job.
        self._absences = 0
        self.ctx, self._say, self._freed = ctx, say, freed
        self._devices = ctx.inventory.devices
        self._notices = len(ctx.notices)  # the caller has had the roster's own
        #: When the caller was last known to be there.
        self.heard = time.monotonic()
        self._lock = threading.Lock()
        self._claims: dict[str, _Claim] = {}
        self._dropped: set[str] = set()
        #: The token of each running device.
        self._running: dict[str, str] = {}
        #: By token, until the caller has them all; and those that it has last asked for.
        self._kept: dict[str, dict[str, _Kept]] = {}
        self._missed: list[_Kept] = []
        self._ended = False
        self._threads = Threads(ctx, call)
        self._reporter = threading.Thread(target=self._report, name="sproxy-results", daemon=True)
        self._reporter.start()

    @property
    def load(self) -> int:
        with self._lock:
            return len(self._running) + sum(len(c.devices) for c in self._claims.values())

    @property
    def owes(self) -> bool:
        return bool(self._kept)

    @property
    def over(self) -> bool:
        return not self._reporter.is_alive()

    def objections(self, prints: dict[str, str]) -> dict[str, str]:
        found = {}
        for name, digest in prints.items():
            self.ctx.inventory.admit([name])
            if name not in self._devices:
                found[name] = "its roster lacks this device; bring it in step with the caller's"
            elif of_device(self._devices[name]) != digest:
                found[name] = "its roster entry differs from the caller's; bring them in step"
        return found

    def claim(self, number: int, names: list[str]) -> None:
        token = uuid.uuid4().hex
        with self._lock:
            if self._ended:
                return
            self._claims[token] = _Claim([self._devices[name] for name in names])
        self._say("claim", token, number)

    def note_caller(self, is_there: bool) -> None:
        """A broker that has just restarted does not know of a caller that is there."""
        self._absences = 0 if is_there else self._absences + 1
        self._journal.caller_has_gone = self._ended or self._absences * BEAT > GRACE
        if is_there:
            self.heard = time.monotonic()

    def hear(self, kind: str, about: Any) -> None:
        self.heard = time.monotonic()
        if kind == "go":
            self._start(about)
        elif kind == "answer":
            self._journal.hear(*about)
        elif kind == "owed":
            self._repeat(about)
        elif kind == "cancel":
            self._threads.cancel()
        elif kind == "end":
            self.end()
        else:
            with self._lock:
                (self._claims if kind == "no" else self._kept).pop(about, None)
            self._freed()

    def _start(self, token: str) -> None:
        self.expire_claims()
        with self._lock:
            claim = self._claims.pop(token, None)
            if claim is None:
                return
            self._kept[token] = {}
            # A read can come back here after this worker was thought lost. One run serves both.
            fresh = [device for device in claim.devices if device.name not in self._running]
            self._running.update((device.name, token) for device in claim.devices)
            self._threads.start(fresh)

    def expire_claims(self) -> None:
        now = time.monotonic()
        with self._lock:
            late = [token for token, c in self._claims.items() if now - c.made > CLAIM_WAIT]
            for token in late:
                del self._claims[token]
            self._dropped.update(late)
        for token in late:
            self._say("dropped", token)
            self._freed()

    def _repeat(self, owed: dict[str, list[str]]) -> None:
        missed, fates = [], []
        with self._lock:
            for token, names in owed.items():
                if (kept := self._kept.get(token)) is not None:
                    missed += [kept[name] for name in kept.keys() & names]
                elif token not in self._claims:
                    fates.append(("dropped" if token in self._dropped else "forgot", token))
        self._missed = missed
        for fate in fates:
            self._say(*fate)

    def _send_again(self, kept: _Kept) -> None:
        """Alone, as one result that is too large for the broker must hold up no other."""
        if time.monotonic() - kept.sent < _REPEAT:
            return
        row = kept.row
        if kept.refusals >= _REFUSALS:
            error = f"it ended as {row[2]}, but the broker refuses its result; it may be too large"
            row = [
                *row[:2],
                "failed",
                None,
                error,
                row[5],
                ["null", False, None, row[6][3]],
                *row[7:9],
                [],
                None,
            ]
        kept.refusals += not self._say("results", [row], [])
        kept.sent = time.monotonic()

    def _row(self, result: Result) -> list[Any]:
        """The result, with its masked form: only this process knows the secrets in it."""
        value, differs, error, typed = result._seal or seal(self.ctx.secrets, result)
        return [
            result.device,
            result.status.value,
            result.value,
            result.error,
            float(result.duration),
            [value, differs, error, list(typed)],
            result.effect.value,
            result.fallback,
            list(result._steps),
            result._asked,
        ]

    def _report(self) -> None:
        while not self._ended or self._running:
            if missed := self._missed:
                self._send_again(missed.pop())
            if not (results := self._threads.results(0 if missed else 0.2)):
                continue
            for result in results:
                self._journal.release(result.device)
            rows = [self._row(result) for result in results]
            with self._lock:
                for row in rows:
                    row.insert(0, self._running.pop(row[0]))
                    self._kept.get(row[0], {})[row[1]] = _Kept(row)
            self._freed()
            notices = self.ctx.notices[self._notices :]
            self._notices += len(notices)
            self._say("results", rows, notices)
            time.sleep(_GATHER)
        self._threads.close()

    def end(self) -> None:
        with self._lock:
            self._ended = self._journal.caller_has_gone = True
            self._claims.clear()
            self._kept.clear()
        self._threads.cancel()
        self._freed()
