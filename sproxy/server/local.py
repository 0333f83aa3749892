"""The server's end of the local socket."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import socket
import threading
import time
from collections.abc import Mapping
from pkgutil import resolve_name
from types import MappingProxyType
from typing import TYPE_CHECKING

from sproxy import __version__
from sproxy.changes.scheduled.store import Store
from sproxy.ipc.address import ServerError, is_same_user
from sproxy.ipc.wire import Channel, Message
from sproxy.jobs.execution import describe
from sproxy.server.bus import SERVER_ID

if TYPE_CHECKING:
    from sproxy.server.process import Server


#: Each request's handler, `(server, request, channel) -> reply | None`. It runs in a thread of its
#: own, may send more on the channel, and refuses by raising a SproxyError.
HANDLERS: Mapping[str, str] = MappingProxyType(
    {
        "status": "sproxy.server.local:status",
        "stop": "sproxy.server.local:stop",
        "publish": "sproxy.server.local:publish",
        "events": "sproxy.server.local:events",
        "schedule": "sproxy.server.commits:schedule",
        "unschedule": "sproxy.server.commits:unschedule",
        "warm": "sproxy.server.warm_workers:handle",
    }
)
#: These work between any two versions, so their messages can only ever gain keys.
_TIMELESS = ("status", "stop")
_REQUEST_SECONDS = 30


class AlreadyRunning(ServerError):
    """Another process holds this config folder's lock."""


class Listener:
    """Holds the lock that makes a server the only one, and so may replace a stale socket."""

    def __init__(self, server: Server) -> None:
        self._server, address = server, server.address
        self.last_used = time.monotonic()
        self._threads: set[threading.Thread] = set()
        self._guard = threading.Lock()
        self._accepting = True
        address.check(create=True)
        self._lock = os.open(address.lock, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise AlreadyRunning(
                f"a server is already running for {address}; `sproxyctl serve --stop` ends it"
            ) from None
        with contextlib.suppress(FileNotFoundError):
            os.unlink(address.socket)
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(address.socket)
        os.chmod(address.socket, 0o600)
        self._socket.listen(socket.SOMAXCONN)

    def start(self) -> None:
        threading.Thread(target=self._accept, name="sproxy-socket", daemon=True).start()

    def close_if_idle(self, seconds: float) -> bool:
        """A client that comes too late is hung up on before anything ran, and starts a server."""
        with self._guard:
            if not self._threads and time.monotonic() - self.last_used >= seconds:
                self._accepting = False
        return not self._accepting

    def stop_accepting(self) -> None:
        self._accepting = False
        with contextlib.suppress(OSError):
            os.unlink(self._server.address.socket)
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def __enter__(self) -> Listener:
        return self

    def __exit__(self, *exc: object) -> None:
        limit = time.monotonic() + 1
        for thread in list(self._threads):  # their last replies
            thread.join(max(limit - time.monotonic(), 0))
        self._socket.close()
        os.close(self._lock)

    def _accept(self) -> None:
        while self._accepting:
            try:
                connection, _ = self._socket.accept()
            except OSError:  # stopping, or out of descriptors
                time.sleep(0.05)
                continue
            thread = threading.Thread(target=self._serve, args=(connection,), daemon=True)
            with self._guard:
                if self._accepting:
                    self._threads.add(thread)
                    thread.start()
                else:
                    connection.close()

    def _serve(self, connection: socket.socket) -> None:
        with Channel(connection) as channel, contextlib.suppress(OSError):
            try:
                reply = self._dispatch(channel)
            except ConnectionError:
                reply = None
            except Exception as exc:
                reply = {"error": describe(exc)}
            if reply is not None:
                channel.send(reply)
        with self._guard:
            self._threads.discard(threading.current_thread())

    def _dispatch(self, channel: Channel) -> Message | None:
        if not is_same_user(channel.socket):
            raise ServerError("this server belongs to another user")
        channel.socket.settimeout(_REQUEST_SECONDS)
        request = channel.receive()
        if request is None:
            return None
        channel.socket.settimeout(None)
        op, address = str(request.get("op")), self._server.address
        if request.get("folder") != address.folder:
            raise ServerError(f"{address.socket} is the socket of the server for {address}")
        if request.get("version") != __version__ and op not in _TIMELESS:
            raise ServerError(
                f"this is sproxy {request.get('version')}, but the running server is sproxy "
                f"{__version__}; end it with `sproxyctl serve --stop`, and try again"
            )
        if op not in HANDLERS:
            raise ServerError(f"the server knows no request {op!r}")
        try:
            reply: Message | None = resolve_name(HANDLERS[op])(self._server, request, channel)
        finally:
            if op != "status":
                self.last_used = time.monotonic()
        return reply


def status(server: Server, request: Message, channel: Channel) -> Message:
    reply: Message = {
        "pid": os.getpid(),
        "version": __version__,
        "on_demand": server.on_demand,
        "jobs": sum(not job.finished for job in server.jobs.all()) + server.workers.running,
        "sessions": len(server.pool) + server.workers.sessions,
    }
    if request.get("commits") and server.config:
        reply["commits"] = Store(server.config).pending()
    return reply


def stop(server: Server, request: Message, channel: Channel) -> Message:
    if request.get("when_idle"):
        server.retiring = True
    else:
        server.stop()
    return {"pid": os.getpid()}


def publish(server: Server, request: Message, channel: Channel) -> Message:
    source = str(request.get("id") or SERVER_ID)
    event = server.bus.publish(request.get("tag", ""), request.get("data", {}), source)
    return {"event": event.envelope()}


def events(server: Server, request: Message, channel: Channel) -> None:
    with server.bus.subscribe(str(request.get("pattern") or "*")) as subscription:
        channel.send({"following": True})
        told, hung_up = 0, select.poll()
        hung_up.register(channel, select.POLLIN)
        while (event := subscription.get(1)) or not (subscription.closed or hung_up.poll(0)):
            if event:
                channel.send({"event": event.envelope()})
            if lost := subscription.lost - told:
                told += lost
                channel.send({"lost": lost})
