"""One device's part of the journal, and its lock."""

from __future__ import annotations

import contextlib
import secrets
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sproxy.changes.journal import how_to_settle
from sproxy.changes.journal.entry import Entry, Journal, Record, Records, State
from sproxy.changes.journal.records import with_public_copy
from sproxy.changes.journal.store import JournalError, Store
from sproxy.core.errors import Refused

if TYPE_CHECKING:
    from sproxy.changes.options import Intent
    from sproxy.context import DeviceContext

#: Seconds between attempts to take a lock that somebody else holds.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5


def address_of(ctx: DeviceContext) -> str:
    """Where a device is. Sites behind different jump hosts may use the same addresses."""
    hops = (*ctx.settings.jump_host, ctx.settings)
    return " ".join(f"{hop.host}:{hop.port or 22}" for hop in hops)


class DeviceJournal:
    def __init__(self, ctx: DeviceContext) -> None:
        self._ctx, self._link = ctx, ctx.link
        cachedir = ctx.config.cachedir
        self.store: Journal = ctx.journal or ctx.link.loop.once("journal", lambda: Store(cachedir))
        self.address = address_of(ctx)
        self.folder = str(ctx.config.folder or "")

    @property
    def is_locked(self) -> bool:
        return "lock" in self._link.memory

    def lock(self) -> None:
        """Wait for the device, and keep it until this job's work on it ends."""
        if self.is_locked:
            return
        link, owner, pause = self._link, secrets.token_hex(8), _FIRST_PAUSE
        phase = link.phase
        while not self.store.try_lock(self._ctx.name, self.address, owner):
            link.phase = "waiting for another job that is changing this device"
            link.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
        link.phase = phase
        if not link.dry_run:  # these were read while others could change the device
            link.memory.pop("configs", None)
        link.memory["lock"] = owner
        link.at_end.callback(self.unlock)

    def unlock(self) -> None:
        if owner := self._link.memory.pop("lock", None):
            self.store.unlock(self._ctx.name, owner)

    def entries(self) -> list[Entry]:
        return self.store.entries(self._ctx.name, self.address)

    def unfinished(self, but_for: str = "") -> str:
        """Tell of an unfinished change, if there is one and it is not the job `but_for`'s."""
        for entry in self.entries():
            if entry.is_unfinished and entry.jid != but_for:
                what = "the rollback" if entry.state is State.ROLLING_BACK else "a change"
                return f"{what} of job {entry.jid} is unfinished here; {how_to_settle(entry.jid)}"
        return ""

    def refuse_if_unfinished(self, but_for: str = "") -> None:
        if why := self.unfinished(but_for):
            raise Refused(f"nothing was sent, as {why}")

    def begin(self, intent: Intent, records: Records) -> Entry:
        """Note a commit on the disk, before anything of it is sent."""
        entry = Entry(
            id=intent.id,
            jid=self._ctx.jid,
            device=self._ctx.name,
            address=self.address,
            folder=self.folder,
            time=time.time(),
            save=intent.save,
            timer=intent.timer,
            replaces=intent.replace,
        )
        self.store.put(entry, records)
        return entry

    def adopt(self, entry: Entry, record: Record) -> None:
        """Take over a record of format 1."""
        self.store.put(replace(entry, time=time.time()), with_public_copy(self._ctx, record))

    def finish(self, entry: Entry, state: State, records: Records | None = None) -> None:
        """The device has been changed, and a fault of the journal must not hide that."""
        try:
            self.store.put(replace(entry, state=state, saved=False), records)
        except JournalError as exc:
            self._ctx.notice(f"{exc}; it may list job {entry.jid} as unfinished")

    def forget(self, entry: Entry) -> None:
        """For a commit of which nothing is left on the device."""
        try:
            self.store.remove(entry)
        except JournalError as exc:
            self._ctx.notice(f"{exc}; it may list job {entry.jid} as unfinished")

    def note_undone(self, entry: Entry) -> None:
        """For a commit that was interrupted, and of which nothing is left.

        Its user may never see that, as when the terminal has closed. If it were forgotten, their
        `net.rollback` would take back the change before it.
        """
        undone = replace(entry, timer=0, rolled_back_by=entry.jid)
        self.finish(undone, State.ROLLED_BACK, Records(Record(), Record()))

    def note_saved(self) -> None:
        """The running config was saved, with all that earlier commits had left unsaved."""
        with contextlib.suppress(JournalError):
            self.mark(replace(entry, saved=True) for entry in self.entries() if not entry.saved)

    def mark(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.store.put(entry)
