"""The local socket's protocol: one JSON object a line, with open files beside it.

A request is `{"op", "version", "folder", ...}`. A reply with `error` is a refusal.
"""

from __future__ import annotations

import json
import os
import socket
from collections.abc import Sequence
from typing import Any

from sproxy import __version__
from sproxy.ipc.address import Address, ServerError, is_same_user

Message = dict[str, Any]
MAX_MESSAGE = 1 << 30
_MAX_FILES = 3


class NoServer(ServerError):
    """Nothing listens for this config folder."""


class Channel:
    """One end of a connection."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        #: The descriptors that have arrived. They are closed with the channel.
        self.files: list[int] = []
        self._buffer = bytearray()

    def fileno(self) -> int:
        return self.socket.fileno()

    @property
    def has_message(self) -> bool:
        """Whether a whole message is here already, which `select` would not see."""
        return b"\n" in self._buffer

    def send(self, message: Message, files: Sequence[int] = ()) -> None:
        data = json.dumps(message, separators=(",", ":")).encode() + b"\n"
        if files:
            data = data[socket.send_fds(self.socket, [data], files) :]
        if data:
            self.socket.sendall(data)

    def receive(self) -> Message | None:
        """The next message, or None once the other end has gone."""
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if searched > MAX_MESSAGE:
                raise ServerError(f"a message is larger than {MAX_MESSAGE >> 20} MB")
            try:
                data, files, _, _ = socket.recv_fds(self.socket, 1 << 16, _MAX_FILES)
            except ConnectionError:
                return None
            for file in files:
                os.set_inheritable(file, False)
            self.files += files
            if not data:
                return None
            self._buffer += data
        line = self._buffer[:end]
        del self._buffer[: end + 1]
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict):
            raise ServerError("a message on the server's socket is not a JSON object")
        return message

    def close_files(self) -> None:
        while self.files:
            os.close(self.files.pop())

    def close(self) -> None:
        self.close_files()
        self.socket.close()

    def __enter__(self) -> Channel:
        return self

    def __exit__(self, *exc: object) -> None:
        self.close()


def call(
    address: Address,
    op: str,
    fields: Message | None = None,
    files: Sequence[int] = (),
    timeout: float = 30,
) -> tuple[Channel, Message]:
    """Send a request, and give the open channel with the first reply."""
    address.check()
    channel = Channel(socket.socket(socket.AF_UNIX))
    absent = f"no server is running for {address}; start one with `sproxyctl serve`"
    try:
        channel.socket.settimeout(timeout)
        channel.socket.connect(address.socket)
        if not is_same_user(channel.socket):
            raise ServerError(f"{address.socket} is served by another user; remove it")
        header = {"op": op, "version": __version__, "folder": address.folder}
        channel.send({**(fields or {}), **header}, files)
        reply = channel.receive()
        if reply is None:
            raise NoServer(absent)
        if "error" in reply:
            raise ServerError(str(reply["error"]))
        channel.socket.settimeout(None)
    except BaseException as exc:
        channel.close()
        if isinstance(exc, (FileNotFoundError, ConnectionError)):
            raise NoServer(absent) from None
        if isinstance(exc, OSError):
            cause = exc.strerror or f"no answer in {timeout:g} s"
            raise ServerError(f"cannot reach the server at {address.socket}: {cause}") from None
        raise
    return channel, reply


def ask(folder: str | os.PathLike[str] | None, op: str, /, **fields: Any) -> Message:
    """Send a request to a config folder's server, and give its one reply."""
    channel, reply = call(Address(folder), op, fields)
    channel.close()
    return reply
