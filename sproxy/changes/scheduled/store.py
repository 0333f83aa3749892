"""Scheduled commits on disk: one private file each, whose suffix is its state.

A state changes by a rename, which only one of two rivals can win. So a commit is started or
cancelled, never both, and never twice.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.changes.options import Owned
from sproxy.changes.scheduled.times import shown
from sproxy.core.errors import ConfigError
from sproxy.core.files import write_atomic

if TYPE_CHECKING:
    from sproxy.config.keys import Config

VERSION = 2
WAITING, STARTED = "waiting", "started"
ENDS = ("done", "failed", "unknown", "missed", "cancelled")
KEPT_DAYS = 30
#: Characters of a commit's text in a listing.
_SHOWN = 60
_ID = re.compile(r"[0-9a-f]{12}")
_TYPES: tuple[tuple[str, Any], ...] = (
    ("id", str), ("device", str), ("address", str), ("due", int | float), ("texts", list),
    ("replace", bool), ("save", bool | None), ("revert_in", str | None), ("verify", str | None),
    ("timeout", int | float), ("confined", bool), ("token", str),
)  # fmt: skip


@dataclass(frozen=True)
class Commit:
    id: str
    device: str
    #: Where the device was when this was scheduled. It is not sent anywhere else.
    address: str
    #: Seconds since 1970, UTC.
    due: float
    texts: list[str]
    replace: bool
    save: bool | None
    revert_in: str | None
    verify: str | None
    timeout: float
    #: Whether it came through the REST API, whose limits on files then hold for `verify`.
    confined: bool
    #: The name of the API token that scheduled it, if that is known.
    token: str = ""
    #: What each text owns. The strays are those that the device has when the commit is due.
    owned: list[Owned | None] = field(default_factory=list)

    @classmethod
    def of(cls, record: Any) -> Commit:
        """Raises ValueError for anything but a whole record."""
        if not isinstance(record, dict):
            raise ValueError("it is not a map")
        record = {"token": ""} | record
        for key, kind in _TYPES:
            if key not in record or not isinstance(record[key], kind):
                raise ValueError(f"its {key} is missing or malformed")
        if not _ID.fullmatch(record["id"]) or not all(type(t) is str for t in record["texts"]):
            raise ValueError("its id or text is malformed")
        if not 0 < record["due"] < 1e11:
            raise ValueError("its time is malformed")
        owned = _owned(record.get("owned", []))
        if len(owned) not in (0, len(record["texts"])):
            raise ValueError("its owned is malformed")
        return cls(**{key: record[key] for key, _ in _TYPES}, owned=owned)


def _owned(stored: Any) -> list[Owned | None]:
    import msgspec

    try:
        return msgspec.convert(stored, list[Owned | None])
    except msgspec.ValidationError:
        raise ValueError("its owned is malformed") from None


class Store:
    def __init__(self, config: Config) -> None:
        # Config folders may share a cachedir.
        owner = hashlib.sha256(os.fsencode(os.path.realpath(config.folder or ""))).hexdigest()
        self.folder = config.cachedir / "scheduled" / owner[:16]

    def path(self, id: str, state: str) -> Path:
        return self.folder / f"{id}.{state}"

    def add(self, commit: Commit) -> None:
        record = {"version": VERSION, **asdict(commit)}
        write_atomic(self.path(commit.id, WAITING), json.dumps(record, indent=1).encode())
        self._sync()

    def ids(self, state: str) -> list[str]:
        return sorted(p.stem for p in self.folder.glob(f"*.{state}") if _ID.fullmatch(p.stem))

    def state(self, id: str) -> str | None:
        states = (WAITING, STARTED, *ENDS) if _ID.fullmatch(id) else ()
        return next((state for state in states if self.path(id, state).exists()), None)

    def read(self, id: str, state: str) -> Commit:
        path = self.path(id, state)
        try:
            record = json.loads(path.read_bytes())
            if isinstance(record, dict) and record.get("version") == 1:
                # Format 1 wrote `true` whether or not the user had asked to save.
                record["save"] = None if record.get("save") is True else record.get("save", "")
            elif isinstance(record, dict) and record.get("version") != VERSION:
                raise ValueError(f"it has format {record.get('version')}, and not {VERSION}")
            if (commit := Commit.of(record)).id != id:
                raise ValueError("it has another commit's id")
        except (OSError, ValueError, RecursionError) as exc:
            raise ConfigError(f"{path}: cannot be used: {exc}; schedule the change again") from None
        return commit

    def pending(self) -> list[dict[str, str]]:
        """What a user is shown of each commit that waits, soonest first."""
        found = []
        for id in self.ids(WAITING):
            with contextlib.suppress(ConfigError):  # it has just begun, or can never be made
                commit = self.read(id, WAITING)
                text = "\n".join(commit.texts).strip()
                text = text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."
                found.append((commit.due, id, commit.device, text))
        return [
            {"commit_id": id, "device": device, "commit_at": shown(due), "text": text}
            for due, id, device, text in sorted(found)
        ]

    def move(self, id: str, old: str, new: str) -> bool:
        """Whether it was in the old state. The new one is on the disk when this returns."""
        try:
            os.rename(self.path(id, old), self.path(id, new))
        except FileNotFoundError:
            return False
        self._sync()
        return True

    def cancel(self, device: str, id: str | None, dry_run: bool) -> dict[str, str]:
        """Cancel one of a device's commits, or all. Gives the state that each was found in."""
        found = {}
        for each in self.ids(WAITING) if id is None else [id]:
            state = self.state(each)
            with contextlib.suppress(ConfigError):
                if state and self.read(each, state).device == device:
                    lost = state == WAITING and not (dry_run or self.move(each, state, "cancelled"))
                    found[each] = STARTED if lost else state
        return found

    def prune(self) -> None:
        for path in (self.path(id, state) for state in ENDS for id in self.ids(state)):
            with contextlib.suppress(OSError):
                if path.stat().st_ctime < time.time() - KEPT_DAYS * 86400:
                    path.unlink()

    def _sync(self) -> None:
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
