"""The caller's journal, as its workers use it. A thread answers, even if nobody reads the job."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from sproxy.changes.journal.entry import Entry, Records
from sproxy.changes.journal.locks import Loan
from sproxy.changes.journal.store import Store
from sproxy.core.errors import Refused
from sproxy.jobs.execution import describe

if TYPE_CHECKING:
    from sproxy.context import Context

#: An error, or else a value.
Answer = tuple[str | None, Any]


@dataclass
class _Grant:
    """One worker's leave to work on one device."""

    device: str
    #: As the worker first gave it: the caller may lack the secrets to work out the settings.
    address: str = ""
    is_locked: bool = False
    #: The latest call that counted. The broker may repeat any, or bring back an old one.
    number: int = -1
    answer: Answer = (None, None)


class JournalServer:
    """It serves a device only to a worker that this job let start it, and until its result."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._folder = ctx, str(ctx.config.folder or "")
        self._store = Store(ctx.config.cachedir)
        self._grants: dict[tuple[str, str], _Grant] = {}
        self._workers: set[str] = set()
        self._noted: set[str] = set()
        self._work: queue.Queue[Callable[[], object] | None] = queue.Queue()
        self._thread = threading.Thread(target=self._serve, name="sproxy-journal", daemon=True)
        self._thread.start()

    def allow(self, worker: str, devices: Iterable[str]) -> None:
        self._workers.add(worker)
        for device in devices:
            self._grants.setdefault((worker, device), _Grant(device))

    def hear(self, worker: str, details: list[Any], reply: Callable[[list[Any]], None]) -> None:
        match details:
            case [int(number), str() | None as device, list(call)]:
                self._work.put(lambda: reply([number, *self._answer(worker, number, device, call)]))

    def finished(self, worker: str, device: str) -> None:
        """The worker has sent the device's result."""
        self._work.put(lambda: self._unlock(self._grants.pop((worker, device), None)))

    def lost(self, worker: str, device: str) -> None:
        """The worker may still be at work, and what it reports later is still noted."""
        self._work.put(lambda: self._unlock(self._grants.get((worker, device)), keep_loan=True))

    def has_noted(self, device: str) -> bool:
        """Whether this job has begun a commit on a device."""
        return device in self._noted

    def close(self) -> None:
        self._work.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while work := self._work.get():
            work()
        for grant in list(self._grants.values()):
            self._unlock(grant, keep_loan=True)
        self._store.close()

    def _answer(self, worker: str, number: int, device: str | None, call: list[Any]) -> Answer:
        if device is None and worker in self._workers:
            return _tried(lambda: self._about_the_job(call))
        grant = self._grants.get((worker, device or ""))
        if grant is None:
            return "the caller has not given this device to this worker", None
        if number < grant.number:
            return "a later call has overtaken this one", None
        if number == grant.number:
            return grant.answer
        answer = _tried(lambda: self._about_a_device(grant, call))
        if call[:1] not in (["entries"], ["record"]):  # these are large, and safe to repeat
            grant.number, grant.answer = number, answer
        return answer

    @cached_property
    def _targets(self) -> frozenset[str]:
        return frozenset(self._ctx.targets)

    def _about_the_job(self, call: list[Any]) -> object:
        match call:
            case ["of_job", str(jid)]:
                return [entry for entry in self._store.of_job(jid) if entry.device in self._targets]
            case ["latest"]:
                return self._store.latest(self._targets, self._folder)
        raise Refused("the caller does not know this call")

    def _about_a_device(self, grant: _Grant, call: list[Any]) -> object:
        match call:
            case ["lock", str(address)]:
                _check_address(grant, address)
                loan = Loan("celery", self._folder)
                if not grant.is_locked:
                    grant.is_locked = self._store.try_lock(
                        grant.device, address, _owner(grant), loan
                    )
                return grant.is_locked
            case ["unlock"]:
                self._unlock(grant)
            case ["entries", str(address)]:
                _check_address(grant, address)
                return self._store.entries(grant.device, address)
            case ["record", str(commit_id)] if entry := self._stored(grant, commit_id):
                return self._store.record(entry)
            case ["remove", str(commit_id)]:
                if entry := self._stored(grant, commit_id):
                    self._check_is_ours(entry)
                    self._store.remove(entry)
            case ["put", entry, records]:
                whole = None if records is None else msgspec.convert(records, Records)
                self._put(grant, msgspec.convert(entry, Entry), whole)
            case _:
                raise Refused("the caller does not know this call, or this commit")
        return None

    def _put(self, grant: _Grant, entry: Entry, records: Records | None) -> None:
        if (entry.device, entry.address) != (grant.device, grant.address):
            raise Refused(f"the caller takes no record of {entry.device} here")
        stored = self._stored(grant, entry.id)
        if stored is None or records is not None:
            self._check_is_ours(stored or entry)
        if stored is None and records is None:
            raise Refused("the caller does not know this commit")
        # The worker has a folder and a clock of its own.
        first = stored or replace(entry, folder=self._folder, time=time.time())
        self._store.put(
            replace(entry, jid=first.jid, folder=first.folder, time=first.time), records
        )
        if stored is None:
            self._noted.add(grant.device)

    def _stored(self, grant: _Grant, commit_id: str) -> Entry | None:
        entry = self._store.find(commit_id)
        if entry and (entry.device, entry.address) != (grant.device, grant.address):
            raise Refused(f"commit {commit_id} is not one of {grant.device}")
        return entry

    def _check_is_ours(self, entry: Entry) -> None:
        if entry.jid != self._ctx.jid:
            raise Refused(f"commit {entry.id} is not one of this job")

    def _unlock(self, grant: _Grant | None, keep_loan: bool = False) -> None:
        if grant is not None and grant.is_locked:
            grant.is_locked = False
            self._store.unlock(grant.device, _owner(grant), keep_loan)


def _owner(grant: _Grant) -> str:
    return str(id(grant))


def _check_address(grant: _Grant, address: str) -> None:
    grant.address = grant.address or address
    if address != grant.address:
        raise Refused(f"{grant.device} is at {grant.address}, and not at {address}")


def _tried(work: Callable[[], object]) -> Answer:
    try:
        return None, msgspec.to_builtins(work())
    except Exception as error:  # were the thread to end, every change would be refused
        return f"on the caller, {describe(error)}", None
