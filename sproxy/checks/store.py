"""Snapshots on disk: FOLDER/NAME/DEVICE.json, private, and replaced atomically."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, suggest
from sproxy.core.files import safe_name, write_atomic

VERSION = 1
#: A full Internet table takes about a tenth of this.
MAX_BYTES = 1 << 30


@dataclass(frozen=True)
class Snapshot:
    name: str
    device: str
    #: In UTC, as ISO 8601.
    time: str
    sections: dict[str, dict[str, str]]
    #: Why each of the other sections could not be read.
    unread: dict[str, str]


def folder_at(directory: str) -> Path:
    """The folder that a user names for snapshots or backups."""
    if not directory.strip() or "://" in directory or "\0" in directory:
        raise DeviceError(f"{directory!r} is not a folder's path, such as ./saved")
    return Path(os.path.abspath(os.path.expanduser(directory)))


def claim(ctx: DeviceContext, path: Path) -> str:
    """The name of the job's first device that asked to write `path`, in whichever process."""
    owner: str = ctx.link.loop.once(("saved", path), lambda: ctx.name)
    if owner != ctx.name or not ctx.jid:
        return owner
    note = ctx.config.cachedir / "claims" / hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
    try:
        for folder in (ctx.config.cachedir, note.parent):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        with open(note, "a+", encoding="utf-8") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            jid, _, name = file.read().partition(" ")
            if jid == ctx.jid:
                return name
            file.truncate(0)
            file.write(f"{ctx.jid} {ctx.name}")
    except OSError:  # with a read-only cachedir, only this process's devices are known
        pass
    return owner


class Store:
    """One device's snapshots."""

    def __init__(self, ctx: DeviceContext, directory: str | None = None) -> None:
        self._device = ctx.name
        if directory is not None:
            self.folder = folder_at(directory)
        else:  # several config folders may share a cachedir, and each may have a router1
            owner = hashlib.sha256(os.fsencode(ctx.config.folder or "")).hexdigest()[:16]
            self.folder = ctx.config.cachedir / "snapshots" / owner

    def path(self, name: str) -> Path:
        if not name.strip() or not name.isprintable():
            raise DeviceError(f"{name!r} cannot name a snapshot; try a word, such as 'before'")
        return self.folder / safe_name(name) / f"{safe_name(self._device)}.json"

    def write(self, snapshot: Snapshot) -> None:
        path = self.path(snapshot.name)
        text = json.dumps({"version": VERSION, **vars(snapshot)}, indent=1, sort_keys=True)
        try:
            write_atomic(path, f"{text}\n".encode())
        except OSError as error:
            raise DeviceError(f"cannot write {path}: {error.strerror}") from None

    def read(self, name: str) -> Snapshot:
        path = self.path(name)
        if not os.path.lexists(path):
            known = [each.name for each in self.all()]
            hint = suggest(name, known) or "; snapshot.save makes one"
            raise DeviceError(f"{self._device} has no snapshot {name!r} in {self.folder}{hint}")
        return _load(path)

    def all(self) -> list[Snapshot]:
        """Those that can be read, oldest first."""
        found = []
        for path in self.folder.glob(f"*/{safe_name(self._device)}.json"):
            with contextlib.suppress(DeviceError):
                found.append(_load(path))
        return sorted(found, key=lambda each: (each.time, each.name))

    def delete(self, name: str) -> None:
        path = self.path(name)
        try:
            path.unlink()
        except OSError as error:
            raise DeviceError(f"cannot delete {path}: {error.strerror}") from None
        with contextlib.suppress(OSError):  # other devices still have theirs in it
            path.parent.rmdir()


def _load(path: Path) -> Snapshot:
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise DeviceError(f"{path} is not a file of at most {MAX_BYTES >> 20} MB")
        stored = json.loads(path.read_bytes())
        if stored["version"] != VERSION:
            raise DeviceError(
                f"{path} has format {stored['version']!r}, and this sproxy reads {VERSION}; "
                "upgrade sproxy, or save the snapshot again"
            )
        snapshot = Snapshot(*(stored[key] for key in Snapshot.__annotations__))
        tables = [*snapshot.sections.values(), snapshot.unread]
        texts = [snapshot.name, snapshot.time, *(v for table in tables for v in table.values())]
        if not snapshot.sections or not all(isinstance(text, str) for text in texts):
            raise ValueError
    except OSError as error:
        raise DeviceError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise DeviceError(f"{path} is damaged; save the snapshot again") from None
    return snapshot
