"""The journal on this machine: one SQLite database in `cachedir`."""

from __future__ import annotations

import contextlib
import sqlite3
import threading
import weakref
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from sproxy.changes.journal import path_of, sealing
from sproxy.changes.journal.entry import Entry, Record, Records, State
from sproxy.changes.journal.locks import Loan, Locks, UnknownHolder
from sproxy.core.errors import Refused
from sproxy.jobs.history import database

#: How many finished commits are kept for each device.
KEPT = 200
#: Seconds to wait for other processes that are writing.
_BUSY_SECONDS = 30.0
_SCHEMA = (
    """CREATE TABLE entries (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    jid TEXT NOT NULL,
    device TEXT NOT NULL,
    address TEXT NOT NULL,
    unfinished INTEGER NOT NULL,
    entry BLOB NOT NULL  -- JSON: an Entry
)""",
    """CREATE TABLE records (
    id TEXT PRIMARY KEY REFERENCES entries (id) ON DELETE CASCADE,
    public BLOB NOT NULL,  -- JSON in zlib: the Record without what may be secret
    sealed BLOB            -- JSON in zlib in AES-GCM: the whole Record
)""",
    "CREATE INDEX entries_by_job ON entries (jid)",
    "CREATE INDEX entries_by_device ON entries (device, address)",
    "CREATE INDEX entries_unfinished ON entries (unfinished) WHERE unfinished",
)
#: The statements that make each format. Format 1 was a file for each device, and had no tables.
_STEPS = ((), _SCHEMA)


class JournalError(Refused):
    """The journal cannot be read or written."""


class Store:
    """It opens the database on first use, and must not be carried across a fork after that."""

    def __init__(self, cachedir: Path) -> None:
        self.path = path_of(cachedir)
        self._locks = Locks(cachedir)
        self._turn = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._key: bytes | None = None

    def try_lock(self, device: str, address: str, owner: str, loan: Loan | None = None) -> bool:
        with self._explained():
            return self._locks.try_lock(address, owner, loan)

    def unlock(self, device: str, owner: str, keep_loan: bool = False) -> None:
        self._locks.unlock(owner, keep_loan)

    def put(self, entry: Entry, records: Records | None = None) -> None:
        stored = None if records is None else self._packed(entry, records)
        with self._writing(durable=entry.is_unfinished) as db:
            db.execute(
                "INSERT INTO entries (id, jid, device, address, unfinished, entry)"
                " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id)"
                " DO UPDATE SET unfinished = excluded.unfinished, entry = excluded.entry",
                (
                    *(entry.id, entry.jid, entry.device, entry.address),
                    *(entry.is_unfinished, msgspec.json.encode(entry)),
                ),
            )
            if stored is not None:
                db.execute("REPLACE INTO records VALUES (?, ?, ?)", (entry.id, *stored))
            if entry.state is State.APPLIED:
                db.execute(
                    "DELETE FROM entries WHERE NOT unfinished AND jid != ? AND sequence IN"
                    " (SELECT sequence FROM entries WHERE device = ? AND address = ?"
                    "  ORDER BY sequence DESC LIMIT -1 OFFSET ?)",
                    (entry.jid, entry.device, entry.address, KEPT),
                )

    def remove(self, entry: Entry) -> None:
        with self._writing(durable=False) as db:
            db.execute("DELETE FROM entries WHERE id = ?", (entry.id,))

    def entries(self, device: str, address: str) -> list[Entry]:
        return self._select("device = ? AND address = ?", device, address)

    def find(self, commit_id: str) -> Entry | None:
        return next(iter(self._select("id = ?", commit_id)), None)

    def of_job(self, jid: str) -> list[Entry]:
        return self._select("jid = ?", jid)

    def latest(self, devices: Collection[str] | None, folder: str) -> Entry | None:
        """With `devices` as None, of any device."""
        if not self._exists():
            return None
        with self._using() as db:
            rows = db.execute("SELECT device, entry FROM entries ORDER BY sequence DESC")
            with contextlib.closing(rows):
                for device, text in rows:
                    if devices is None or device in devices:
                        entry = msgspec.json.decode(text, type=Entry)
                        if entry.folder == folder:
                            return entry
        return None

    def record(self, entry: Entry) -> Record:
        with self._using() as db:
            query = "SELECT public, sealed FROM records WHERE id = ?"
            public, sealed = db.execute(query, (entry.id,)).fetchone()
            key = self._key or sealing.load_key(create=False)
            whole = sealing.unseal(key, sealed, entry.id) if key and sealed else None
            return msgspec.json.decode(whole or zlib.decompress(public), type=Record)

    def close(self) -> None:
        with self._turn:
            if self._db is not None:
                self._db.close()
                self._db = None

    def _packed(self, entry: Entry, records: Records) -> tuple[bytes, bytes | None]:
        public = zlib.compress(msgspec.json.encode(records.public), 1)
        self._key = self._key or sealing.load_key(create=True)
        if self._key:
            return public, sealing.seal(self._key, msgspec.json.encode(records.whole), entry.id)
        if records.public.incomplete:
            raise JournalError(
                f"the change involves a secret, and the journal has no key to seal it with, as "
                f"{sealing.key_path()} cannot be used; set SPROXY_KEY"
            )
        return public, None

    def _select(self, condition: str, *values: str) -> list[Entry]:
        if not self._exists():
            return []
        with self._using() as db:
            rows = db.execute(
                f"SELECT entry FROM entries WHERE {condition} ORDER BY sequence", values
            )
            return [msgspec.json.decode(text, type=Entry) for (text,) in rows.fetchall()]

    def _exists(self) -> bool:
        with self._explained():
            return self._db is not None or self.path.exists()

    @contextlib.contextmanager
    def _writing(self, durable: bool) -> Iterator[sqlite3.Connection]:
        """A write that a power cut may lose leaves the entry unfinished, which is safe."""
        with self._using() as db:
            db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            db.execute("BEGIN IMMEDIATE")
            with db:
                yield db

    @contextlib.contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        with self._turn, self._explained():
            if self._db is None:
                self._db = database.create(self.path, _STEPS, _BUSY_SECONDS)
                self._db.execute("PRAGMA foreign_keys = ON")
                weakref.finalize(self, self._db.close)
            yield self._db

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnknownHolder as exc:
            raise JournalError(str(exc)) from None
        except (
            OSError,
            sqlite3.Error,
            database.HistoryError,
            msgspec.DecodeError,
            zlib.error,
        ) as exc:
            cause = database.explain(exc, "journal")
            raise JournalError(f"the journal {self.path} cannot be used: {cause}") from None
