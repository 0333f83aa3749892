"""Plain sockets for libraries that do their own I/O.

A socket from here goes through the device's jump hosts, and is shut at its deadline, which
frees a library that is blocked on it. No local port is opened for others to find.
"""

from __future__ import annotations

import asyncio
import socket
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sproxy.connections.transport import ssh

if TYPE_CHECKING:
    from sproxy.connections.link import Link
    from sproxy.connections.transport.endpoint import Endpoint


def open_socket(
    link: Link, endpoint: Endpoint, port: int | None = None, login: bool = True
) -> socket.socket:
    """A blocking socket to the endpoint, or to another port of its host.

    Pass `login=False` to reconnect after a login. `login_rate` and retries then do not apply.
    """
    target = replace(endpoint, port=port or endpoint.port)
    opening = ssh.with_retries(link, lambda: _open(link, target)) if login else _open(link, target)
    ours = link.wait(opening)
    link.phase = f"talking to {target}"
    return ours


async def _open(link: Link, endpoint: Endpoint) -> socket.socket:
    tunnel = await ssh.bastion(link, endpoint.via) if endpoint.via else None
    near, far = _Relay(), _Relay()
    near.peer, far.peer = far, near
    ours, theirs = socket.socketpair()
    try:
        await asyncio.get_running_loop().create_connection(lambda: near, sock=theirs)
        await ssh.transport(link, endpoint, tunnel, lambda: far)
    except BaseException:
        ours.close()
        near.close()
        raise

    def cut() -> None:
        near.transport.abort()
        far.close()

    link.on_cut(lambda: link.loop.soon(cut))
    return ours


class _Relay(asyncio.Protocol):
    """Passes bytes to its peer. It serves as a TCP protocol and as an SSH tunnel's session."""

    peer: _Relay
    transport: Any = None

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def session_started(self) -> None:
        pass

    def data_received(self, data: bytes, datatype: object = None) -> None:
        if not self.peer.transport.is_closing():
            self.peer.transport.write(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.peer.close()

    def eof_received(self) -> bool:
        self.peer.close()
        return False

    def pause_writing(self) -> None:
        self.peer.transport.pause_reading()

    def resume_writing(self) -> None:
        self.peer.transport.resume_reading()

    def close(self) -> None:
        if self.transport is not None:
            self.transport.close()
