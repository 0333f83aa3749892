"""Copies a file to a device under a temporary name, and gives it its own once it is verified."""

from __future__ import annotations

import contextlib
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sproxy.changes import steps
from sproxy.changes.journal.device import DeviceJournal
from sproxy.changes.maintenance.storage import Storage
from sproxy.changes.result import ChangeResult
from sproxy.connections import scp
from sproxy.core.effect import Effect
from sproxy.core.errors import DeviceError, Refused, Rejected

if TYPE_CHECKING:
    from sproxy.connections.link import Link
    from sproxy.context import DeviceContext

#: The slowest disk that is waited for, on this machine.
_BYTES_READ_PER_SECOND = 1_000_000


@dataclass(frozen=True)
class Source:
    path: Path
    size: int
    md5: str


def read_source(link: Link, path: Path) -> Source:
    """A job's devices share one reading of the file."""

    def read() -> Source:
        digest, size = hashlib.md5(usedforsecurity=False), 0
        with open(path, "rb") as file:
            while piece := file.read(1 << 20):
                digest.update(piece)
                size += len(piece)
        return Source(path, size, digest.hexdigest())

    try:
        status = path.stat()
        link.phase = f"reading {path}"
        with link.allowing(status.st_size / _BYTES_READ_PER_SECOND):
            return link.loop.once(("md5", path, status.st_mtime_ns, status.st_size), read)
    except OSError as exc:
        raise DeviceError(f"cannot read {path}: {exc.strerror}") from None


class FileCopy:
    """Making one looks at the device, and refuses what must not be sent. `run` then sends it."""

    def __init__(self, ctx: DeviceContext, file: Path, destination: str, overwrite: bool) -> None:
        self._ctx, self._link, self._storage = ctx, ctx.link, Storage(ctx)
        self.source = source = read_source(ctx.link, file)
        self.path = self._storage.path_of(destination, file.name)
        self._folder = self.path.removesuffix(scp.last_part(self.path))
        # A later copy of the same file finds what a killed one has left under this name.
        self._partial = f"{self._folder}sproxy-{source.md5[:12]}.part"
        if not ctx.test:
            DeviceJournal(ctx).lock()
        self._old = self._checksum(self.path)
        self.is_needed = self._old != source.md5
        if self.is_needed and self._old is not None and not overwrite:
            raise Refused(
                f"nothing was copied, as {self.path} is another file, with the MD5 {self._old}; "
                "choose another name, or add overwrite=true"
            )
        #: Whether the device's old file may be gone, so that the copy is all that it has.
        self._replacing = False

    def run(self) -> ChangeResult:
        ctx, link, size = self._ctx, self._link, f"{self.source.size:,} bytes"
        if not self.is_needed:
            return ChangeResult(notes=(f"{self.path} is already there.",))
        steps.keep_to_plan(ctx, f"net.file_copy {self.path}", self.source.md5)
        if ctx.test:
            self._check_room()
            how = "to" if self._old is None else "over"
            return ChangeResult(notes=(f"Would copy {size} {how} {self.path}.",))
        with link.change(f"a part of the file may be left as {self._partial}"):
            if self._checksum(self._partial) is not None:
                self._storage.delete(self._partial)
            self._check_room()
            try:
                self._send()
                self._put_in_place()
                done = f"Copied {size} to {self.path}, and verified the checksum."
                result = ChangeResult(Effect.CHANGED, notes=(done,))
            except Exception as exc:
                result = self._failed(link.stopping or link.error or exc)
            link.note_effect(result.effect)
        return result

    def _checksum(self, path: str) -> str | None:
        return self._storage.checksum(path, self.source.size)

    def _check_room(self) -> None:
        free, size = self._storage.free(self._folder), self.source.size
        if free < size:
            both = "" if self._old is None else " beside the old one, until it is verified"
            raise Refused(
                f"nothing was copied, as {self._folder} has {free:,} bytes free, and the file "
                f"needs {size:,}{both}; delete some files there"
            )

    def _send(self) -> None:
        source, storage, sender = self.source, self._storage, None
        try:
            with (
                open(source.path, "rb") as file,
                scp.sending(self._link, storage.scp_name(self._partial)) as sender,
            ):
                sender.send(scp.last_part(self._partial), file, source.size, shown=source.path.name)
        except scp.ScpFailed as exc:
            needs = storage.commands.needs if sender is None else ""
            advice = f"; for SCP, it needs {needs}" if needs else ""
            raise Refused(f"cannot copy to {self.path}: {exc}{advice}") from None
        self._link.activity = f"verifying {source.path.name}"
        try:
            found = self._checksum(self._partial)
        finally:
            self._link.activity = ""
        if found != source.md5:
            raise Refused(f"the copy did not arrive intact: its MD5 is {found}, not {source.md5}")

    def _put_in_place(self) -> None:
        if self._link.stopping is not None:
            raise self._link.stopping
        self._replacing = True
        self._link.changing = f"the verified copy is either {self.path} or {self._partial}"
        if self._old is not None:
            self._storage.delete(self.path)
        self._storage.rename(self._partial, self.path)
        # Devices have many ways to say no, and a second checksum of an image would take minutes.
        if self._checksum(self._partial) is not None:
            raise Refused(f"the device did not rename {self._partial}")

    def _failed(self, error: Exception) -> ChangeResult:
        effect, note = Effect.UNKNOWN, f"The outcome is unknown: {self._link.changing}."
        with contextlib.suppress(DeviceError):
            self._link.revive()  # what ended the copy may have ended the other sessions too
            effect, note = self._clean_up()
        return ChangeResult(effect, error=error, begun=True, notes=(note,))

    def _clean_up(self) -> tuple[Effect, str]:
        if self._replacing and (now := self._checksum(self.path)) != self._old:
            if now == self.source.md5:
                return Effect.CHANGED, f"{self.path} is in place all the same."
            return Effect.LEFT, f"{self.path} is gone; rename the verified copy {self._partial}."
        if self._checksum(self._partial) is None:
            return Effect.UNCHANGED, "Nothing was left on the device."
        with contextlib.suppress(Refused, Rejected):
            self._storage.delete(self._partial)
        if self._checksum(self._partial) is None:
            return Effect.UNDONE, "The partial copy was deleted."
        return Effect.LEFT, f"{self._partial} is left on the device; delete it."
