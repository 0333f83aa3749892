"""netmiko's own channel, whether paramiko, telnet or serial, as a terminal for our shell."""

from __future__ import annotations

import copy
import time
from typing import TYPE_CHECKING, Any

import netmiko
import paramiko

from sproxy.connections.transport.stream import MAX_REPLY, ConnectionLost
from sproxy.core.errors import DeviceError
from sproxy.core.text import wire_decoder

if TYPE_CHECKING:
    from sproxy.connections.link import Link

#: These channels cannot be waited on. The pause between two looks doubles up to the longest.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.001, 0.02


class StockStream:
    """It behaves as a `Stream` does."""

    def __init__(self, link: Link, channel: Any, session_log: Any = None) -> None:
        self._link, self._writer, self._session_log = link, channel, session_log
        # netmiko drops the bytes that it cannot decode. As Latin-1, each one reaches us.
        self._reader = copy.copy(channel)
        self._reader.encoding = "latin-1"
        self._decode = wire_decoder(channel.encoding, link.latin1)
        self._received = 0
        self.open = True
        self.has_failed = False

    def write(self, text: str) -> None:
        self._link.check()
        self._received = 0
        if not self.open:
            raise self._lost()
        try:
            self._writer.write_channel(self._link.latin1.encode(text, self._writer.encoding))
        except (OSError, EOFError):
            raise self._lost() from None

    def read(self, wait: float | None = None) -> str | None:
        """What has arrived, or None if nothing does within `wait` seconds."""
        began, pause = time.monotonic(), _SHORTEST_PAUSE
        while not (data := self._arrived()):
            if wait is not None and time.monotonic() - began >= wait:
                return None
            self._link.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
        self._received += len(data)
        if self._received > MAX_REPLY:
            self.close()
            raise DeviceError(f"the reply is larger than {MAX_REPLY >> 20} MB")
        text = self._decode(data)
        self._link.record(text)
        if self._session_log and wait != 0:  # netmiko's reads never wait, and it logs them itself
            self._session_log.write(text.replace("\r\n", "\n"))
        return text

    def _arrived(self) -> bytes:
        self._link.check()
        if not self.open:
            raise self._lost()
        channel = self._reader.remote_conn
        # Asked before the read, so that the last bytes are not missed.
        ended = isinstance(channel, paramiko.Channel) and (channel.closed or channel.eof_received)
        try:
            data: bytes = self._reader.read_channel().encode("latin-1", "replace")
        except (OSError, EOFError, netmiko.ReadException):
            raise self._lost() from None
        if ended and not data:
            raise self._lost()
        return data

    def close(self) -> None:
        self.open = False
        self._writer.remote_conn.close()

    def _lost(self) -> ConnectionLost:
        self.has_failed = True
        self._link.check()
        return ConnectionLost(f"the device closed the connection while {self._link.phase}")
