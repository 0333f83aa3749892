"""Copies files to and from a device by SCP, a piece at a time."""

from __future__ import annotations

import contextlib
import fnmatch
import os
import re
import secrets
from collections.abc import Coroutine, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

from sproxy.connections import readonly
from sproxy.core.errors import Refused
from sproxy.core.files import private_opener
from sproxy.core.text import decode_wire
from sproxy.platforms.maintenance import is_plain_path

if TYPE_CHECKING:
    from sproxy.connections.link import Link

T = TypeVar("T")

#: How deep folders may be nested in one copy.
MAX_DEPTH = 32
_PIECE = 128 * 1024
_LONGEST_LINE = 4096
#: The bytes that may still be on their way after the last write, and the slowest pace for them.
_IN_FLIGHT, _SLOWEST = 2 << 20, 10_000
_ENTRY = re.compile(r"([CD])[0-7]{3,4} (\d{1,15}) (.+)")
_TIMES = re.compile(r"T(\d{1,10}) \d+ (\d{1,10}) \d+")


class ScpFailed(Refused):
    """The copy failed. It had a login of its own, so the device's other sessions still work."""


def check_path(path: str, wildcards: bool = False) -> None:
    """On many devices a shell reads the path."""
    if not is_plain_path(path, also="*" if wildcards else ""):
        raise Refused(
            f"{path!r} cannot be a path on a device; use letters, digits and . _ - / : + = , @"
        )


def last_part(path: str) -> str:
    return re.split("[:/]", path)[-1]


@contextlib.contextmanager
def sending(
    link: Link, path: str, recursive: bool = False, times: bool = False
) -> Iterator[Sender]:
    """Open a copy to `path` on the device."""
    check_path(path)
    if link.dry_run:
        raise readonly.refuse(f"a copy to {path}")
    with _channel(link, "-t", path, recursive, times) as channel:
        channel.expect_consent()
        yield Sender(channel, times)


def fetch(
    link: Link, path: str, target: Path, recursive: bool = False, times: bool = False
) -> list[Path]:
    """Copy `path` from the device to `target`, or into it if it is a folder. Give the files."""
    check_path(path, wildcards=True)
    with link.series(), _channel(link, "-f", path, recursive, times) as channel:
        receiver = _Receiver(channel, last_part(path.rstrip("/")), target, recursive, times)
        return receiver.run()


@contextlib.contextmanager
def _channel(link: Link, way: str, path: str, recursive: bool, times: bool) -> Iterator[_Channel]:
    link.load_ssh()
    from sproxy.connections.transport import ssh

    async def start(login: Any) -> Any:
        command = " ".join(["scp", *["-r"] * recursive, *["-p"] * times, way, path])
        return await (await login()).open_session(command, encoding=None)

    # IOS allows one channel on a connection, so the copy has a login of its own.
    with link.beside() as own:
        link.phase = f"copying {path}"
        channel = _Channel(link, own)
        channel.writer, channel.reader, _ = channel.wait(start(ssh.login(own)))
        try:
            yield channel
        finally:
            link.activity = ""
        channel.finish()


class _Channel:
    """Blocking reads and writes. Each that ends is progress."""

    reader: Any
    writer: Any

    def __init__(self, link: Link, own: Link) -> None:
        self.link, self._own = link, own

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        import asyncssh

        try:
            value = self._own.wait(work)
        except (asyncssh.Error, OSError) as exc:
            raise ScpFailed(f"the SCP session ended: {exc}") from None
        self.link.note_progress()
        return value

    def read(self, most: int) -> bytes:
        data: bytes = self.wait(self.reader.read(most))
        return data

    def read_line(self) -> str:
        async def read() -> bytes:
            line = b""
            while len(line) < _LONGEST_LINE:
                if (byte := await self.reader.read(1)) in (b"", b"\n"):
                    break
                line += byte
            return line

        return decode_wire(self.wait(read()))

    def write(self, data: bytes) -> None:
        async def write() -> None:
            self.writer.write(data)
            await self.writer.drain()

        try:
            self.wait(write())
        except ScpFailed:
            self.expect_consent()  # the device may have said why it stopped
            raise

    def expect_consent(self) -> None:
        if (first := self.read(1)) != b"\0":
            said = (decode_wire(first) + self.read_line()).strip("\x01\x02 \r")
            raise ScpFailed(f"the device said {said!r}" if said else "the device ended the session")

    def report(self, name: str, done: int, size: int) -> None:
        self.link.activity = f"{name} {100 * done // size}%"

    def finish(self) -> None:
        async def close() -> None:
            with contextlib.suppress(OSError):
                self.writer.close()

        self.wait(close())


class Sender:
    def __init__(self, channel: _Channel, times: bool) -> None:
        self._channel, self._times = channel, times
        #: Whether the device has agreed to take anything, so that it may have been changed.
        self.begun = False

    def send(
        self, name: str, file: BinaryIO, size: int, mode: int = 0o644, shown: str = ""
    ) -> None:
        """`shown` is what to call the file in reports of progress, if not `name`."""
        channel, done = self._channel, 0
        self._announce(f"C{mode:04o} {size} {name}")
        while done < size:
            if not (piece := file.read(min(_PIECE, size - done))):
                raise ScpFailed("the file became shorter while it was being copied")
            channel.write(piece)
            done += len(piece)
            channel.report(shown or name, done, size)
        channel.write(b"\0")
        with channel.link.allowing(min(size, _IN_FLIGHT) / _SLOWEST):
            channel.expect_consent()

    def send_path(self, path: Path) -> None:
        """Send a file, or a folder with all that is in it."""
        status = path.stat()
        if self._times:
            self._channel.write(f"T{int(status.st_mtime)} 0 {int(status.st_atime)} 0\n".encode())
            self._channel.expect_consent()
        if not path.is_dir():
            with open(path, "rb") as file:
                self.send(path.name, file, status.st_size, status.st_mode & 0o777)
            return
        self._announce(f"D{status.st_mode & 0o777:04o} 0 {path.name}")
        for child in sorted(path.iterdir()):
            self.send_path(child)
        self._announce("E")

    def _announce(self, line: str) -> None:
        self._channel.write(f"{line}\n".encode())
        self._channel.expect_consent()
        self.begun = True


def files_in(path: Path, depth: int = 0) -> Iterator[Path]:
    """The files that `Sender.send_path` would send. What it could not send is refused."""
    if not path.name.isprintable():
        raise Refused(f"{str(path)!r} has a name that SCP cannot carry")
    if depth > MAX_DEPTH:
        raise Refused(f"{path} is more than {MAX_DEPTH} folders deep; is a link going in a circle?")
    if path.is_dir():
        for child in sorted(path.iterdir()):
            yield from files_in(child, depth + 1)
    elif path.is_file():
        yield path
    else:
        raise Refused(f"{path} is neither a file nor a folder")


@dataclass
class _Receiver:
    """The device chooses the names that it sends, so none is trusted."""

    channel: _Channel
    #: The last part of the path that was asked for, which may have wildcards.
    asked: str
    target: Path
    recursive: bool
    times: bool

    def run(self) -> list[Path]:
        channel, into = self.channel, self.target.is_dir()
        folders: list[tuple[Path, tuple[int, int] | None]] = []
        files: list[Path] = []
        stamps, count = None, 0
        channel.write(b"\0")
        while line := channel.read_line():
            if found := _TIMES.fullmatch(line):
                stamps = (int(found[2]), int(found[1])) if self.times else None
            elif line == "E" and folders:
                folder, its_stamps = folders.pop()
                if its_stamps:
                    os.utime(folder, its_stamps)
            elif found := _ENTRY.fullmatch(line):
                count += not folders
                if folders:
                    path = _inside(folders[-1][0], found[3])
                else:
                    path = self._outermost(found[3], into, count)
                if found[1] == "C":
                    self._receive(path, int(found[2]), stamps)
                    files.append(path)
                elif self.recursive and len(folders) < MAX_DEPTH:
                    path.mkdir(0o700, exist_ok=True)
                    folders.append((path, stamps))
                else:
                    raise ScpFailed("the device sent a folder that was not asked for, or too deep")
                stamps = None
            else:
                said = line.strip("\x01\x02 \r")
                raise ScpFailed(f"the device said {said!r}")
            channel.write(b"\0")
            if count and not folders and "*" not in self.asked:
                break
        if folders or not count:
            raise ScpFailed("the device ended the session")
        return files

    def _outermost(self, name: str, into: bool, count: int) -> Path:
        is_wild = "*" in self.asked
        if is_wild and not fnmatch.fnmatchcase(name, self.asked):
            raise ScpFailed(f"the device sent {name!r}, which was not asked for")
        if not into:
            if count > 1:
                raise ScpFailed(f"several files match, and {self.target} is not a folder")
            return self.target
        return _inside(self.target, name if is_wild or not self.asked else self.asked)

    def _receive(self, path: Path, size: int, stamps: tuple[int, int] | None) -> None:
        """The file appears whole or not at all."""
        import shutil

        channel, done = self.channel, 0
        if size > shutil.disk_usage(path.parent).free:
            raise ScpFailed(f"{path.name} has {size:,} bytes, and {path.parent} has no room for it")
        temporary = path.with_name(f".{secrets.token_hex(8)}.tmp")
        try:
            with open(temporary, "xb", opener=private_opener) as file:
                channel.write(b"\0")
                while done < size:
                    if not (piece := channel.read(min(_PIECE, size - done))):
                        raise ScpFailed(f"the device ended the session in the midst of {path.name}")
                    done += file.write(piece)
                    channel.report(path.name, done, size)
                channel.expect_consent()
            if stamps:
                os.utime(temporary, stamps)
            os.replace(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)


def _inside(folder: Path, name: str) -> Path:
    if name in (".", "..") or "/" in name or "\\" in name or not name.isprintable():
        raise ScpFailed(f"the device sent the name {name!r}, which would not stay in {folder}")
    if (folder / name).is_symlink():
        raise ScpFailed(f"{folder / name} is a link, which a copy does not follow")
    return folder / name
