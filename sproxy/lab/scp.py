"""The device's end of the SCP protocol, for one file at a time."""

from __future__ import annotations

import asyncio
import re
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from asyncssh import SSHServerChannel

    from sproxy.lab.device import LabDevice

MAX_FILE = 32 << 20
_MAX_HEADER = 4096


class FileStore(Protocol):
    def scp_allowed(self) -> bool: ...
    def read_file(self, path: str) -> bytes | None: ...
    def write_file(self, path: str, data: bytes) -> bool: ...


class ScpTransfer:
    """Serves `scp -t PATH` (to the device) or `scp -f PATH` (from it)."""

    def __init__(
        self, channel: SSHServerChannel[bytes], device: LabDevice, shell: FileStore, command: str
    ) -> None:
        self._channel, self._device, self._shell = channel, device, shell
        *options, path = command.split()
        self._path = path.strip("'\"")
        self._buffer = bytearray()
        self._busy_until = 0.0
        self._incoming: tuple[str, int] | None = None
        self._outgoing: list[bytes] | None = None
        if not shell.scp_allowed():
            self._fail("Administratively disabled.")
        elif "-f" not in options:
            channel.write(b"\0")
        elif (data := shell.read_file(self._path)) is None:
            self._fail(f"{self._path}: No such file or directory")
        else:
            name = re.split("[:/]", self._path)[-1]
            self._outgoing = [f"C0644 {len(data)} {name}\n".encode(), data + b"\0"]

    def feed(self, data: bytes) -> None:
        if self._outgoing is None:
            self._buffer += data
            if self._incoming and self._device.faults.slow_copy:
                transport = self._channel.get_extra_info("connection")._transport
                transport.pause_reading()
                loop, delay = asyncio.get_running_loop(), self._device.faults.slow_copy / 2**20
                self._busy_until = max(self._busy_until, loop.time()) + delay * len(data)
                loop.call_at(self._busy_until, self._resume, transport, self._busy_until)
            while not self._channel.is_closing() and self._receive():
                pass
            return
        for _ in data:  # each acknowledgement asks for the next part
            if not self._outgoing:
                self._channel.exit(0)
                return
            self._channel.write(self._outgoing.pop(0))

    def _resume(self, transport: asyncio.Transport, due: float) -> None:
        if due == self._busy_until:
            transport.resume_reading()

    def _receive(self) -> bool:
        """Take one header or one file from the buffer, if it is all there."""
        if self._incoming:
            path, size = self._incoming
            faults = self._device.faults
            if (faults.drop_on_copy or faults.hang_on_copy) and len(self._buffer) > size // 2:
                self._shell.write_file(path, bytes(self._buffer[: size // 2]))
                self._channel.pause_reading()
                if faults.drop_on_copy:
                    self._device.disconnect()
                return False
            if len(self._buffer) <= size:
                return False
            if faults.corrupt_copy:
                self._buffer[0] ^= 1
            stored = self._shell.write_file(path, bytes(self._buffer[:size]))
            self._buffer, self._incoming = self._buffer[size + 1 :], None
            if not stored:
                return self._fail(f"{path}: cannot be written")
        else:
            line, newline, rest = self._buffer.partition(b"\n")
            if not newline:
                return len(line) > _MAX_HEADER and self._fail("protocol error")
            self._buffer = rest
            header = re.fullmatch(r"C\d+ (\d{1,12}) (.+)", line.decode(errors="replace"))
            if header and int(header[1]) <= MAX_FILE:
                path = self._path + header[2] if self._path.endswith((":", "/")) else self._path
                self._incoming = (path, int(header[1]))
            elif not line.startswith(b"T"):  # a file's times are accepted and dropped
                return self._fail(f"only plain files of up to {MAX_FILE} bytes are accepted")
        self._channel.write(b"\0")
        return True

    def _fail(self, message: str) -> bool:
        self._channel.write(f"\x01{message}\n".encode())
        self._channel.exit(1)
        return False
