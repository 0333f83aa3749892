"""The lab's thread, and a listening port for each device."""

from __future__ import annotations

import asyncio
import socket
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from sproxy.core.errors import UsageError
from sproxy.lab.ssh import SshService

if TYPE_CHECKING:
    from sproxy.lab.device import LabDevice
    from sproxy.lab.lab import Lab

T = TypeVar("T")

SPARE_DESCRIPTORS = 64
BACKLOG = 512
ACCEPT_PAUSE = 0.05


def raise_descriptor_limit(devices: int) -> None:
    """Make room for a port and both ends of a session on each device, or as near as allowed."""
    try:
        import resource
    except ImportError:  # Windows has no such limit
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 3 * devices + 512
    limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if limit < devices + SPARE_DESCRIPTORS:
        raise UsageError(
            f"a lab of {devices:,} devices needs a port for each, but this process may open only "
            f"{limit:,} files; start fewer, or start the lab where `ulimit -Hn` is higher"
        )
    if soft != resource.RLIM_INFINITY and soft < limit:
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))


class _Silence(asyncio.Protocol):
    """Holds a connection open and says nothing."""

    def __init__(self, device: LabDevice) -> None:
        self._device = device

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._close = transport.close
        self._device.hang_ups.add(self._close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._device.hang_ups.discard(self._close)


class Server:
    """Serves a lab from its creation until `stop`."""

    def __init__(self, lab: Lab) -> None:
        raise_descriptor_limit(len(lab))
        self._lab = lab
        self._ssh = SshService()
        self._loop = asyncio.SelectorEventLoop()
        self._sockets: dict[LabDevice, socket.socket] = {}
        self._listening: set[LabDevice] = set()
        self._arrivals: set[asyncio.Task[object]] = set()
        try:
            for device in lab:
                self._bind(device, lab.port or 0)
                if lab.port is not None:
                    lab.port = device.port
                self.update_port(device)
        except OSError as error:
            self._close_ports()
            self._loop.close()
            raise UsageError(f"the lab cannot listen on {device.host}: {error.strerror}") from None
        self._thread = threading.Thread(target=self._loop.run_forever, name="lab", daemon=True)
        self._thread.start()

    def call(self, function: Callable[[], T]) -> T:
        if threading.current_thread() is self._thread:
            return function()

        async def run() -> T:
            return function()

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result()

    def stop(self) -> None:
        asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def update_port(self, device: LabDevice) -> None:
        """Listen or refuse, as the device's state demands. A refusing port stays reserved."""
        wanted = not (device.faults.refuse or device.cut_off or device.booting)
        if device not in self._sockets or wanted == (device in self._listening):
            return
        sock = self._sockets[device]
        if wanted:
            sock.listen(BACKLOG)
            self._listening.add(device)
            self._watch(device)
        else:
            self._listening.remove(device)
            self._loop.remove_reader(sock.fileno())
            sock.close()
            self._bind(device, device.port)

    def _bind(self, device: LabDevice, port: int) -> None:
        family = socket.AF_INET6 if ":" in self._lab.host else socket.AF_INET
        sock = self._sockets[device] = socket.socket(family)
        sock.setblocking(False)
        # With this set, Linux takes seconds to find free ports past the first few thousand.
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, port != 0)
        sock.bind((device.host, port))
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        device.port = sock.getsockname()[1]

    def _watch(self, device: LabDevice) -> None:
        if device in self._listening:
            self._loop.add_reader(self._sockets[device].fileno(), self._accept, device)

    def _accept(self, device: LabDevice) -> None:
        listener = self._sockets[device]
        try:
            sock, _ = listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            return
        except OSError:  # out of descriptors: the client waits in the backlog for a free one
            self._loop.remove_reader(listener.fileno())
            self._loop.call_later(ACCEPT_PAUSE, self._watch, device)
            return
        device.record.count("connections")
        task = self._loop.create_task(self._serve(device, sock))
        self._arrivals.add(task)
        task.add_done_callback(self._arrivals.discard)

    async def _serve(self, device: LabDevice, sock: socket.socket) -> None:
        try:
            if device.faults.silent:
                await self._loop.connect_accepted_socket(lambda: _Silence(device), sock)
            else:
                await device.system.serve(sock, self._ssh)
        except OSError:  # the client has gone already
            sock.close()

    def _close_ports(self) -> None:
        for device in self._listening:
            self._loop.remove_reader(self._sockets[device].fileno())
        for sock in self._sockets.values():
            sock.close()
        self._listening.clear()
        self._sockets.clear()

    async def _shut_down(self) -> None:
        self._close_ports()
        if self._arrivals:
            await asyncio.wait(self._arrivals, timeout=1)
        for device in self._lab:
            device.disconnect()
        for _ in range(4):  # a connection takes a few turns of the loop to close
            await asyncio.sleep(0)
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
