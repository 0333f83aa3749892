"""Writes one job to the store. No fault in here stops or stalls the job."""

from __future__ import annotations

import contextlib
import getpass
import os
import sqlite3
import threading
import time
import weakref
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.jobs.history import database
from sproxy.jobs.history.database import SPAN
from sproxy.jobs.observer import Observer
from sproxy.jobs.redaction import redact_given, seal, to_json

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.core.results import Result
    from sproxy.jobs.plan import Plan
    from sproxy.jobs.request import Request
    from sproxy.jobs.run import Run

#: Characters of JSON. A longer value is replaced with a note.
MAX_VALUE = 32_000_000
#: How long one result waits for another writer. After that it is kept, and written with the next.
_RESULT_WAIT_MS = 250
#: Seconds that one job spends on removing old ones.
_PRUNING = 0.05
#: The same, when the store is too large.
_MAKING_ROOM = 2.0
_FAULTS = (sqlite3.Error, OSError, ImportError, ValueError, database.HistoryError)


class Recording(Observer):
    """Making one records the job's start, and changes `plan.jid` if another job has that ID."""

    def __init__(self, ctx: Context, plan: Plan, names: list[str], request: Request) -> None:
        self._ctx, self._plan = ctx, plan
        self._asked = {
            "target": request.target,
            "tgt_type": request.tgt_type,
            "args": request.args,
            "kwargs": request.kwargs or {},
        }
        if request.delivery.comment:
            self._asked["comment"] = request.delivery.comment
        self._user = request.user or local_user()
        self._path = database.path_of(ctx.config.cachedir)
        self._folder = to_json(ctx.config.folder)
        self._places = {name: place for place, name in enumerate(names)}
        self._counts: Counter[str] = Counter()
        self._pending: list[tuple[Any, ...]] = []
        self._typed: set[str] = set()
        self._stale = self._blocked = self._cut_short = False
        self._mutex = threading.Lock()
        self._pid = os.getpid()
        self._held = contextlib.ExitStack()
        self._release = weakref.finalize(self, _release, self._held, self._pid)
        try:
            self._db = self._held.enter_context(contextlib.closing(database.create(self._path)))
            self._id = self._begin(names)
            self._wait(_RESULT_WAIT_MS)
        except _FAULTS as error:
            self._give_up(error)

    @property
    def active(self) -> bool:
        """Whether results are being recorded. A forked child must leave the connection alone."""
        return self._release.alive and os.getpid() == self._pid

    def _begin(self, names: list[str]) -> int:
        plan, now, days = self._plan, time.time(), self._ctx.config.job_history_days
        while True:
            with contextlib.ExitStack() as attempt:
                try:
                    fd = database.hold_lock(self._path, plan.jid)
                    attempt.callback(_unlock, fd, database.lock_path(self._path, plan.jid))
                    row = (plan.jid, self._folder, now, now + days * 86400 if days else None)
                    cursor = self._db.execute(
                        "INSERT INTO jobs (jid, folder, started, expires, pid, lock_fd, request,"
                        " devices, status) VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'running')",
                        (*row, self._pid, fd, self._request(), to_json(names)),
                    )
                except (FileExistsError, sqlite3.IntegrityError) as error:
                    if isinstance(error, sqlite3.Error) and "jobs.jid" not in str(error):
                        raise
                    plan.jid = f"{int(plan.jid) + 1:020}"
                else:
                    self._held.push(attempt.pop_all())
                    return cursor.lastrowid or 0

    def _request(self) -> str:
        call, config = self._plan.call, self._ctx.config
        asked = {key: redact_given(self._ctx.secrets, item) for key, item in self._asked.items()}
        return to_json(
            {
                "user": self._user,
                "host": os.uname().nodename,
                "function": call.function.name,
                "test": bool(call.test or config.test),
                "read_only": bool(call.function.trait("read_only")),
                "total": len(self._places),
                **asked,
            }
        )

    def on_result(self, result: Result) -> None:
        """Once this returns, the result outlives the process, unless the store is locked."""
        with self._mutex:
            if not self.active:
                return
            value, _, error, typed = result._seal or seal(self._ctx.secrets, result)
            if len(value) > MAX_VALUE:
                value = to_json(f"(left out: longer than {MAX_VALUE:,} characters)")
            for secret in set(typed) - self._typed:
                self._typed.add(secret)
                self._ctx.secrets.add(secret)
                self._stale = True
            error, status = error or result.error, result.status.value
            self._cut_short |= self._plan.cancelled and not result.ok
            key, place = self._id * SPAN + self._counts.total(), self._places[result.device]
            self._counts[status] += 1
            row = (
                key,
                place,
                status,
                time.time(),
                result.duration,
                error and to_json(error),
                value,
            )
            fallback = result.fallback and to_json(result.fallback)
            self._pending.append((*row, result.effect.value, fallback))
            try:
                self._flush()
            except _FAULTS as fault:
                if not database.is_busy(fault):
                    self._give_up(fault)
                elif not self._blocked:
                    self._blocked = True
                    self._wait(0)

    def _flush(self) -> None:
        if self._stale:  # an argument has turned out to hold a secret, so wipe the first copy
            update = "UPDATE jobs SET request = ? WHERE id = ?"
            self._db.execute("PRAGMA secure_delete = ON")
            self._db.execute(update, (self._request(), self._id))
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            self._stale = False
        while self._pending:
            self._db.execute(
                "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", self._pending[0]
            )
            del self._pending[0]
        if self._blocked:
            self._blocked = False
            self._wait(_RESULT_WAIT_MS)

    def _wait(self, milliseconds: float) -> None:
        self._db.execute(f"PRAGMA busy_timeout = {milliseconds:.0f}")

    def on_end(self, run: Run) -> None:
        """Record the end. A job that never started leaves no trace."""
        with self._mutex:
            if not self.active:
                return
            try:
                self._blocked = False
                self._wait(database.PATIENCE * 1000)
                self._end() if run.started else self._remove(self._id)
            except _FAULTS as error:
                self._give_up(error)
                return
            with contextlib.suppress(*_FAULTS):  # the next job tries again
                self._wait(0)
                self._prune()
                self._make_room()
            self._release()

    def _end(self) -> None:
        self._flush()
        status = "ok" if self._counts["ok"] == len(self._places) else "failed"
        if self._cut_short or self._counts.total() < len(self._places):
            status = "interrupted"
        self._db.execute(
            "UPDATE jobs SET ended = ?, status = ?, counts = ? WHERE id = ?",
            (time.time(), status, to_json(self._counts), self._id),
        )

    def _prune(self) -> None:
        """This folder's jobs go by today's setting, and others' by their own at the time."""
        now, days = time.time(), self._ctx.config.job_history_days
        columns = "SELECT id, jid, pid, lock_fd FROM jobs WHERE"
        old = self._db.execute(
            f"{columns} folder = :ours AND started < :cutoff UNION ALL "
            f"{columns} expires < :now AND folder != :ours LIMIT 500",
            {"ours": self._folder, "cutoff": now - days * 86400 if days else 0, "now": now},
        ).fetchall()
        for job, jid, pid, lock_fd in old:
            if not database.is_running(self._path, jid, pid, lock_fd):
                self._remove(job)
                database.lock_path(self._path, jid).unlink(missing_ok=True)
            if time.time() - now > _PRUNING:
                break

    def _make_room(self) -> None:
        """Remove jobs until the store is within its size: the oldest first, and changes last."""
        limit = self._ctx.config.job_history_mb * 1e6
        if not limit or database.size(self._db) <= limit:
            return
        self._wait(_RESULT_WAIT_MS)
        others = self._db.execute(
            "SELECT id, jid, pid, lock_fd FROM jobs WHERE id != ? ORDER BY NOT"
            " (json_extract(request, '$.read_only') OR json_extract(request, '$.test')), id",
            (self._id,),
        ).fetchall()
        began = time.monotonic()
        for job, jid, pid, lock_fd in others:
            if database.size(self._db) <= limit or time.monotonic() - began > _MAKING_ROOM:
                break
            if not database.is_running(self._path, jid, pid, lock_fd):
                self._remove(job)
                database.lock_path(self._path, jid).unlink(missing_ok=True)

    def _remove(self, job: int) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.execute("DELETE FROM jobs WHERE id = ?", (job,))
            span = (job * SPAN, (job + 1) * SPAN - 1)
            self._db.execute("DELETE FROM results WHERE id BETWEEN ? AND ?", span)

    def _give_up(self, error: Exception) -> None:
        self._release()
        what = "the rest of this job" if self._counts else "this job"
        self._ctx.notice(f"{what} is not recorded in {self._path}: {database.explain(error)}")


def _unlock(fd: int, path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
    os.close(fd)


def _release(held: contextlib.ExitStack, pid: int) -> None:
    if os.getpid() == pid:
        with contextlib.suppress(*_FAULTS):
            held.close()
        return
    # A forked child is exiting. If it freed the connection, SQLite could delete the parent's log.
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(held))


def local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"
