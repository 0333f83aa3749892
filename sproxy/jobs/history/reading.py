"""Lists, reads and follows recorded jobs."""

from __future__ import annotations

import contextlib
import itertools
import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

from sproxy.core.effect import Effect
from sproxy.core.errors import UsageError
from sproxy.core.results import Result, Status
from sproxy.jobs.history import database, format_1
from sproxy.jobs.history.database import SPAN, HistoryError

if TYPE_CHECKING:
    from sproxy.config.keys import Config

#: The error of a device for which an interrupted job has no result.
UNFINISHED = "the job was interrupted before this device had a result"
_COLUMNS = "id, jid, folder, started, ended, status, counts, pid, lock_fd, request"
_PAGE = 100
_POLL = 0.1


class NoSuchJob(UsageError):
    """No recorded job has this ID."""


@dataclass(frozen=True)
class Record:
    """What is known of a job, apart from its devices and their results."""

    jid: str
    #: "running", "ok", "failed" or "interrupted".
    status: str
    #: ISO 8601, in UTC.
    started: str
    duration: float
    user: str
    target: str | list[str]
    tgt_type: str
    function: str
    args: list[Any]
    kwargs: dict[str, Any]
    test: bool
    read_only: bool
    total: int
    #: The devices of each status, and the "unfinished" ones that have no result.
    counts: dict[str, int]
    folder: str | None
    host: str
    pid: int
    comment: str = ""

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


class History:
    """It holds nothing open between calls, so threads may share it and the process may fork."""

    def __init__(self, config: Config) -> None:
        self.path = database.path_of(config.cachedir)
        self._folder = json.dumps(config.folder, default=str)

    def jobs(self, *, here: bool = False) -> Iterator[Record]:
        """Newest first, read as they are asked for. With `here`, only this config folder's."""
        before = SPAN
        query = f"SELECT {_COLUMNS} FROM jobs WHERE id < ? AND (? OR folder = ?) ORDER BY id DESC"
        while True:
            with self._open() as db:
                found = db.execute(query, (before, not here, self._folder)) if db else ()
                rows = list(itertools.islice(found, _PAGE))
                records = [self._record(db, row) for row in rows if db]
            yield from records
            if len(rows) < _PAGE:
                return
            before = rows[-1][0]

    def job(self, jid: str) -> Record:
        """`last` stands for this config folder's newest job."""
        if jid == "last" and (record := next(self.jobs(here=True), None)):
            return record
        with self._find(jid, _COLUMNS) as (db, row):
            return self._record(db, row)

    def devices(self, jid: str) -> list[str]:
        """The targeted names, in roster order."""
        with self._find(jid, "devices") as (_, row):
            return list(json.loads(row[0]))

    def results(self, jid: str, start: int = 0) -> list[Result]:
        """The results so far, in their order of arrival, without the first `start`."""
        with self._find(jid, "id, devices, request") as (db, (job, devices, request)):
            newer = "effect, fallback" if database.version(db) > 1 else "NULL, NULL"
            rows = db.execute(
                f"SELECT device, status, value, error, duration, {newer} FROM results"
                " WHERE id BETWEEN ? AND ? ORDER BY id",
                (job * SPAN + start, (job + 1) * SPAN - 1),
            ).fetchall()
            if not rows:
                return []
            names, asked = json.loads(devices), json.loads(request)
            harmless = asked["test"] or asked["read_only"]
            return [_result(names[place], harmless, *row) for place, *row in rows]

    def follow(self, jid: str, stop: Callable[[], bool] = lambda: False) -> Iterator[Result]:
        """Each result as it is recorded, until the job is over or `stop()` is true.

        Once the job is over, each device that it left without a result gets a failed one.
        """
        seen: set[str] = set()
        while True:
            over = self.job(jid).status != "running"
            for result in self.results(jid, len(seen)):
                seen.add(result.device)
                yield result
            if over:
                break
            if stop():
                return
            time.sleep(_POLL)
        record = self.job(jid)
        error, effect = UNFINISHED, Effect.UNCHANGED
        if not (record.test or record.read_only):
            error, effect = f"{UNFINISHED}; the outcome is unknown", Effect.UNKNOWN
        for name in self.devices(jid):
            if name not in seen:
                yield Result(name, Status.FAILED, error=error, effect=effect)

    def _record(self, db: sqlite3.Connection, row: Any) -> Record:
        job, jid, folder, started, ended, status, counts, pid, lock_fd, request = row
        if status == "running" and not database.is_running(self.path, jid, pid, lock_fd):
            # It may have ended in good order since its row was read.
            again = db.execute("SELECT ended, status, counts FROM jobs WHERE id = ?", (job,))
            ended, status, counts = again.fetchone() or (ended, status, counts)
            status = "interrupted" if status == "running" else status
        if counts is None:
            tally = db.execute(
                "SELECT status, count(*), max(ended) FROM results"
                " WHERE id BETWEEN ? AND ? GROUP BY status",
                (job * SPAN, (job + 1) * SPAN - 1),
            ).fetchall()
            found = {name: number for name, number, _ in tally}
            last = max((moment for _, _, moment in tally), default=started)
            ended = time.time() if status == "running" else last
        else:
            found = json.loads(counts)
        asked = json.loads(request)
        tallied = {kind.value: found.get(kind.value, 0) for kind in Status}
        return Record(
            jid=jid,
            status=status,
            started=datetime.fromtimestamp(started, timezone.utc).isoformat(timespec="seconds"),
            duration=round(max(ended - started, 0.0), 3),
            counts=tallied | {"unfinished": asked["total"] - sum(tallied.values())},
            folder=json.loads(folder),
            pid=pid,
            **asked,
        )

    @contextlib.contextmanager
    def _find(self, jid: str, columns: str) -> Iterator[tuple[sqlite3.Connection, Any]]:
        with self._open() as db:
            query = f"SELECT {columns} FROM jobs WHERE jid = ?"
            row = db.execute(query, (jid,)).fetchone() if db and jid.isascii() else None
            if db is None or row is None:
                raise NoSuchJob(f"there is no job {jid!r}; `sproxyctl jobs list` shows them")
            yield db, row

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection | None]:
        """Gives None if no job has been recorded yet."""
        try:
            if not self.path.exists():
                yield None
                return
            with contextlib.closing(database.connect(self.path)) as db:
                yield db if database.version(db) else None
        except (sqlite3.Error, OSError, HistoryError, ValueError, LookupError, TypeError) as error:
            raise HistoryError(f"cannot read {self.path}: {database.explain(error)}") from None


def _result(name: str, harmless: bool, *row: Any) -> Result:
    status, value, error, duration, effect, fallback = row
    result = Result(name, Status(status), json.loads(value), json.loads(error or "null"), duration)
    if effect is not None:
        return replace(result, effect=Effect(effect), fallback=json.loads(fallback or "null"))
    return result if harmless else replace(result, effect=format_1.effect_of(result))
