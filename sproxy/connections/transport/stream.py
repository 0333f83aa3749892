"""An SSH channel, as blocking reads and writes for a device's thread."""

from __future__ import annotations

import queue
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import DeviceError
from sproxy.core.queues import take
from sproxy.core.text import wire_decoder

if TYPE_CHECKING:
    from sproxy.connections.link import Link

#: A device that sends more than this without being asked again is not answering a command.
MAX_REPLY = 512 * 2**20


class ConnectionLost(DeviceError):
    """The session ended while a reply was due."""


class Stream:
    """The event loop calls the session methods; the device's thread calls the rest."""

    #: Whether what is read goes to the transcript as it is.
    recorded = True

    def __init__(self, link: Link, encoding: str = "utf-8") -> None:
        self._link = link
        self._encoding = encoding
        self._decode = wire_decoder(encoding, link.latin1)
        self._inbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._channel: Any = None
        self._received = 0
        self.open = True
        #: Whether a read or a write has found it closed.
        self.has_failed = False

    def connection_made(self, channel: Any) -> None:
        self._channel = channel

    def session_started(self) -> None:
        pass

    def data_received(self, data: bytes, datatype: object) -> None:
        self._received += len(data)
        if self._received > MAX_REPLY:
            self._link.interrupt(DeviceError(f"the reply is larger than {MAX_REPLY >> 20} MB"))
            self._channel.abort()
        else:
            self._inbox.put(data)

    def eof_received(self) -> bool:
        self.connection_lost(None)
        return False

    def connection_lost(self, exc: Exception | None) -> None:
        self.open = False
        self._inbox.put(None)

    def _ignore(self, *args: object) -> None:
        pass

    pause_writing = resume_writing = xon_xoff_requested = _ignore
    exit_status_received = exit_signal_received = _ignore

    @property
    def is_quiet(self) -> bool:
        """Whether it is open, with nothing unread."""
        return self.open and self._inbox.empty()

    def write(self, text: str) -> None:
        self._link.check()
        if not self.open:
            raise self._lost()
        self._received = 0
        self._link.loop.soon(self._send, self._link.latin1.encode(text, self._encoding))

    def _send(self, data: bytes) -> None:
        if self.open and not self._channel.is_closing():
            self._channel.write(data)

    def read(self, wait: float | None = None) -> str | None:
        """What has arrived, or None if nothing does within `wait` seconds."""
        chunks = []
        with self._link.waking(self._inbox):
            try:
                chunks.append(take(self._inbox, wait if self.open else 0))
                while not self._inbox.empty():
                    chunks.append(self._inbox.get())
            except queue.Empty:
                pass
        data = b"".join(filter(None, chunks))
        if not data:
            self._link.check()
            if not self.open and self._inbox.empty():
                raise self._lost()
            return "" if chunks else None
        text = self._decode(data)
        if self.recorded:
            self._link.record(text)
        return text

    def close(self) -> None:
        if self.open:
            self.open = False
            self._link.loop.soon(self._channel.close)

    def _lost(self) -> ConnectionLost:
        self.has_failed = True
        return ConnectionLost(f"the device closed the connection while {self._link.phase}")
