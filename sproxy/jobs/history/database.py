"""The store's files: one SQLite database, and a lock for each job that is running."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import time
from pathlib import Path

from sproxy.core.errors import SproxyError
from sproxy.core.files import make_private_folder

Steps = tuple[tuple[str, ...], ...]

FORMAT = 2
#: Seconds to wait for another process that is writing.
PATIENCE = 2.0
#: A result's id is its job's id times this, plus its place in the order of arrival. That keeps
#: a job's results together with no index, so that recording one writes one page.
SPAN = 1 << 32
_FORMAT_1 = (
    """CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    jid TEXT NOT NULL UNIQUE,
    folder TEXT NOT NULL,   -- the config folder, as JSON
    started REAL NOT NULL,  -- times are seconds since 1970, UTC
    expires REAL,
    ended REAL,
    status TEXT NOT NULL,   -- running, ok, failed or interrupted
    counts TEXT,            -- JSON: results of each status, once the job has ended
    pid INTEGER NOT NULL,
    lock_fd INTEGER NOT NULL,
    request TEXT NOT NULL,  -- JSON: who asked for what
    devices TEXT NOT NULL   -- JSON: the names, in roster order
)""",
    "CREATE INDEX jobs_by_folder ON jobs (folder, started)",
    "CREATE INDEX jobs_by_expiry ON jobs (expires)",
    """CREATE TABLE results (
    id INTEGER PRIMARY KEY,   -- jobs.id * 2^32 + order of arrival
    device INTEGER NOT NULL,  -- an index into jobs.devices
    status TEXT NOT NULL,
    ended REAL NOT NULL,
    duration REAL NOT NULL,
    error TEXT,               -- JSON
    value TEXT NOT NULL       -- JSON
)""",
)
#: The statements that make each format from the one before. A new store goes through them all.
_STEPS = (
    _FORMAT_1,
    (
        "ALTER TABLE results ADD COLUMN effect TEXT",  # NULL in the rows that format 1 wrote
        "ALTER TABLE results ADD COLUMN fallback TEXT",  # JSON
    ),
)


class HistoryError(SproxyError):
    """The store cannot be used."""


def path_of(cachedir: Path) -> Path:
    return cachedir / "jobs" / "jobs.sqlite"


def connect(path: Path, known: int = FORMAT, patience: float = PATIENCE) -> sqlite3.Connection:
    """Open a store that exists. One of a later format is refused before anything is written."""
    db = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode=rw",
        timeout=patience,
        isolation_level=None,
        check_same_thread=False,
        uri=True,
    )
    try:
        # Surviving the death of a process takes no fsync, and a busy disk must not hold up a job.
        db.execute("PRAGMA synchronous = OFF")
        if (found := version(db)) > known:
            raise HistoryError(
                f"it has format {found}, and this sproxy knows only {known}; "
                "upgrade sproxy, or set another cachedir"
            )
    except BaseException:
        db.close()
        raise
    return db


def version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def size(db: sqlite3.Connection) -> int:
    """The bytes in use. The file does not shrink, but what is removed makes room in it."""
    pages, free, each = (
        int(db.execute(f"PRAGMA {name}").fetchone()[0])
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * each


def create(path: Path, steps: Steps = _STEPS, patience: float = PATIENCE) -> sqlite3.Connection:
    """Open the store for writing, and make it if it is absent or migrate it if it is older."""
    if not path.exists():
        make_private_folder(path.parent)
        _create_private(path)
    db = connect(path, len(steps), patience)
    try:
        db.execute("PRAGMA secure_delete = FAST")
        limit = time.monotonic() + patience
        while version(db) < len(steps):
            try:
                _lay_out(db, steps)
            except sqlite3.OperationalError as error:
                db.rollback()
                # A change of journal does not wait for a lock, as other statements do.
                if not is_busy(error) or time.monotonic() > limit:
                    raise
                time.sleep(0.005)
    except BaseException:
        db.close()
        raise
    return db


def _create_private(path: Path) -> None:
    """Closing a file drops this process's locks on it, so it gets its name only once closed."""
    draft = path.with_name(f"{os.urandom(8).hex()}.tmp")
    os.close(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    with contextlib.suppress(OSError):  # another run was first, or there are no hard links here
        os.link(draft, path)
    draft.unlink() if path.exists() else draft.rename(path)


def _lay_out(db: sqlite3.Connection, steps: Steps) -> None:
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("BEGIN IMMEDIATE")
    for number in range(version(db), len(steps)):
        for statement in steps[number]:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {number + 1}")
    db.execute("COMMIT")


def is_busy(error: Exception) -> bool:
    return isinstance(error, sqlite3.OperationalError) and "locked" in str(error)


def explain(error: Exception, what: str = "history") -> str:
    """The cause, and what to try."""
    if isinstance(error, HistoryError):
        return str(error)
    if is_busy(error):
        return "another program keeps it locked"
    cause = (error.strerror if isinstance(error, OSError) else None) or str(error)
    if isinstance(error, (OSError, sqlite3.OperationalError)) and "no such" not in str(error):
        return f"{cause}; check the folder's owner and free space, or set another cachedir"
    return f"it is damaged ({cause}); move that folder away to start a new {what}"


def lock_path(path: Path, jid: str) -> Path:
    return path.with_name(f"{jid}.lock")


def hold_lock(path: Path, jid: str) -> int:
    """Mark a job as running for as long as this process lives, or until the descriptor is closed.

    The kernel frees the lock however the process ends, forked workers do not inherit it, and it
    means the same in every container that sees the file. A process ID does none of that.
    """
    import fcntl

    fd = os.open(lock_path(path, jid), os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        fcntl.lockf(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(fd)
        lock_path(path, jid).unlink()
        raise
    return fd


def is_running(path: Path, jid: str, pid: int, lock_fd: int) -> bool:
    import fcntl

    lock = lock_path(path, jid)
    with contextlib.suppress(OSError):
        # A process cannot test its own lock, and would lose it by trying.
        if pid == os.getpid() and os.path.samestat(os.fstat(lock_fd), lock.stat()):
            return True
    try:
        with open(lock, "rb") as file:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except (BlockingIOError, PermissionError):
        return True
    return False
