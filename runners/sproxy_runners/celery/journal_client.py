"""A worker's journal: every call goes to the caller, and is answered by `JournalServer`."""

from __future__ import annotations

import itertools
import queue
import time
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

import msgspec

from sproxy.changes.journal.entry import Entry, Record, Records, State
from sproxy.changes.journal.store import JournalError

if TYPE_CHECKING:
    from sproxy_runners.celery.device_locks import DeviceLocks

#: Seconds until a call is sent again. It doubles up to the second figure.
_FIRST_REPEAT, _LONGEST_REPEAT = 1.0, 4.0
_TICK = 0.1


class JournalClient:
    """`say(kind, *details)` sends to the caller, which has `patience` seconds for each answer."""

    def __init__(self, say: Callable[..., bool], locks: DeviceLocks, patience: float) -> None:
        self._say, self._locks, self._patience = say, locks, patience
        #: While this is set, nobody waits for an answer.
        self.caller_has_gone = False
        self._numbers = itertools.count()
        self._waiting: dict[int, queue.Queue[tuple[str | None, Any]]] = {}
        #: The address and the owner of each locked device.
        self._held: dict[str, tuple[str, str]] = {}

    def hear(self, number: int, error: str | None, value: Any) -> None:
        if inbox := self._waiting.get(number):
            inbox.put((error, value))

    def try_lock(self, device: str, address: str, owner: str) -> bool:
        """The broker's lock keeps other workers out, and the caller's its own machine's jobs."""
        if not self._locks.try_lock(address, owner):
            return False
        self._held[device] = address, owner
        is_ours = False
        try:
            is_ours = bool(self._ask("lock", device, address))
        finally:
            if not is_ours:
                self.unlock(device, owner)
        return is_ours

    def unlock(self, device: str, owner: str) -> None:
        self._tell("unlock", device)  # if this is lost, the device's result does as well
        self.release(device)

    def release(self, device: str) -> None:
        """Free a device whose work has ended, even if its thread is stuck."""
        if held := self._held.pop(device, None):
            self._locks.unlock(*held)

    def put(self, entry: Entry, records: Records | None = None) -> None:
        try:
            self._ask("put", entry.device, *msgspec.to_builtins([entry, records]))
        except JournalError:
            if entry.state is State.UNFINISHED and records is not None:
                # Nothing will be sent, and a caller that was only suspended may yet note it.
                self._tell("remove", entry.device, entry.id)
            raise

    def remove(self, entry: Entry) -> None:
        self._ask("remove", entry.device, entry.id)

    def entries(self, device: str, address: str) -> list[Entry]:
        return msgspec.convert(self._ask("entries", device, address), list[Entry])

    def of_job(self, jid: str) -> list[Entry]:
        return msgspec.convert(self._ask("of_job", None, jid), list[Entry])

    def record(self, entry: Entry) -> Record:
        return msgspec.convert(self._ask("record", entry.device, entry.id), Record)

    def latest(self, devices: Collection[str], folder: str) -> Entry | None:
        """The caller fills in the job's targets, and its own config folder."""
        found = self._ask("latest", None)
        return None if found is None else msgspec.convert(found, Entry)

    def _tell(self, method: str, device: str, *arguments: Any) -> None:
        self._say("journal", next(self._numbers), device, [method, *arguments])

    def _ask(self, method: str, device: str | None, *arguments: Any) -> Any:
        number = next(self._numbers)
        inbox = self._waiting[number] = queue.Queue()
        # Ticks are counted, so that the time for which this worker is suspended is not.
        ticks, due, pause = 0, 0.0, _FIRST_REPEAT
        try:
            while ticks * _TICK < self._patience:
                if time.monotonic() >= due:
                    self._say("journal", number, device, [method, *arguments])
                    due, pause = time.monotonic() + pause, min(2 * pause, _LONGEST_REPEAT)
                try:
                    error, value = inbox.get(timeout=_TICK)
                except queue.Empty:
                    if self.caller_has_gone:
                        break
                    ticks += 1
                    continue
                if error is not None:
                    raise JournalError(error)
                return value
        finally:
            del self._waiting[number]
        raise JournalError("the journal cannot be used, as the caller that keeps it is silent")
