"""One commit on one device, as the journal keeps it."""

from __future__ import annotations

from collections.abc import Collection
from enum import Enum
from typing import Any, Protocol

import msgspec


class State(str, Enum):
    #: Written before the first line is sent, and kept if the change is cut short.
    UNFINISHED = "unfinished"
    #: Committed by an all-or-none job, which has yet to confirm and save it.
    HELD = "held"
    APPLIED = "applied"
    ROLLING_BACK = "rolling back"
    ROLLED_BACK = "rolled back"


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """What may be listed about a commit. It holds no config."""

    #: The commit's id.
    id: str
    jid: str
    device: str
    #: Two networks may each have a router1, and share a cachedir.
    address: str
    #: The config folder of the job, or "".
    folder: str = ""
    #: Seconds since 1970, UTC.
    time: float = 0.0
    state: State = State.UNFINISHED
    #: The user's `save`. None saves unless that would save somebody else's work.
    save: bool | None = None
    #: Whether the startup config is known to hold what this entry did, its rollback included.
    saved: bool = False
    #: The seconds of the device's timer, for as long as that may be running.
    timer: int = 0
    #: Whether it replaced the whole config, for which a file may have been copied to the device.
    replaces: bool = False
    #: The job that last worked on its rollback.
    rolled_back_by: str = ""
    #: The lists whose members its rollback retypes, each after the sections that hold it.
    moving: tuple[tuple[str, ...], ...] = ()

    @property
    def is_unfinished(self) -> bool:
        return self.state in (State.UNFINISHED, State.HELD, State.ROLLING_BACK)


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """What it takes to reverse a commit."""

    #: The outermost sections that the commit altered, as trees.
    before: dict[str, Any] = {}
    after: dict[str, Any] = {}
    #: Whether `after` was read from the device. Until then it is only expected.
    observed: bool = False
    #: The digests of the whole config.
    before_digest: str = ""
    after_digest: str = ""
    #: The whole config before the commit, kept only where the sections are not enough.
    config: str = ""
    #: Until `after` is observed: the lines that were to be sent, and those that were to go.
    sent: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    #: The lines that were sent, and that no config shows.
    hidden: tuple[str, ...] = ()
    #: The words of `before` that the device holds in Latin-1.
    latin1: tuple[str, ...] = ()
    #: In the copy that needs no key: whether the commit altered lines that were left out of it.
    incomplete: bool = False


class Records(msgspec.Struct, frozen=True):
    """A record to store: all of it, to be sealed, and the part that holds no secret."""

    whole: Record
    public: Record


class Journal(Protocol):
    """A fault of the store is raised as `JournalError`. Any thread may call any method."""

    def try_lock(self, device: str, address: str, owner: str) -> bool:
        """Take a device for `owner`, a word that no other caller uses, unless somebody has it."""

    def unlock(self, device: str, owner: str) -> None: ...

    def put(self, entry: Entry, records: Records | None = None) -> None:
        """Add or update an entry. An unfinished one has reached the disk when this returns."""

    def remove(self, entry: Entry) -> None: ...

    def entries(self, device: str, address: str) -> list[Entry]:
        """A device's entries, oldest first."""

    def of_job(self, jid: str) -> list[Entry]:
        """A job's entries, oldest first. Those of devices that are not targeted may be missing."""

    def record(self, entry: Entry) -> Record:
        """The whole record if the key opens it, or else its public part."""

    def latest(self, devices: Collection[str], folder: str) -> Entry | None:
        """The newest entry of any of these devices of a config folder."""
