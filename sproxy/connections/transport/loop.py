"""What the sessions of one process share: the event loop, bastions and known hosts."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

from sproxy.connections.link import Link
from sproxy.connections.transport.known_hosts import KnownHosts
from sproxy.connections.transport.logins import Guard, LoginGuard
from sproxy.connections.transport.pace import Pace

if TYPE_CHECKING:
    import asyncio

    from sproxy.context import Context

T = TypeVar("T")
_MAX_LOOKUPS = 1000

# These log errors on healthy output. With no handler at all, Python would print them.
for _library in ("asyncssh", "napalm", "ncclient", "netmiko", "paramiko", "pyeapi"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class SessionLoop:
    """Runs a job's SSH sessions on one thread, from the first connection until `close`."""

    def __init__(
        self, ctx: Context, guard: Guard | None = None, share: int = 1, pace: Pace | None = None
    ) -> None:
        self.ctx = ctx
        #: How many processes share the job.
        self.share = share
        #: Whether sproxy forked this process for the job, so that no caller lives in it.
        self.owns_process = False
        self.pace = pace or Pace()
        self.guard = guard or LoginGuard(ctx.config.max_auth_failures)
        #: Open SSH connections and listeners, and logins to jump hosts. Only the loop uses them.
        self.open: set[Any] = set()
        self.bastions: dict[Hashable, asyncio.Task[Any]] = {}
        rate = ctx.config.login_rate
        self._interval = share / rate if rate else 0.0
        self._next_login = 0.0
        self._lock = threading.Lock()
        self._making: dict[Hashable, threading.RLock] = {}
        self._shared: dict[Hashable, Any] = {}
        self._callbacks: deque[tuple[Callable[..., object], tuple[object, ...]]] = deque()
        self._called = False
        self._event_loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None

    def link(self, name: str, timeout: float, dry_run: bool) -> Link:
        return Link(self, name, timeout, dry_run)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """Build something once for all devices, such as parsed keys or options."""
        if key not in self._shared:
            with self._making.setdefault(key, threading.RLock()):
                if key not in self._shared:
                    self._shared[key] = make()
        value: T = self._shared[key]
        return value

    @property
    def known_hosts(self) -> KnownHosts:
        return self.once("known_hosts", self._read_known_hosts)

    def _read_known_hosts(self) -> KnownHosts:
        config = self.ctx.config
        return KnownHosts(self.ctx, config.known_hosts or config.cachedir / "known_hosts")

    @property
    def known_certificates(self) -> KnownHosts:
        config = self.ctx.config
        path = config.known_certificates or config.cachedir / "known_certificates"
        return self.once("certificates", lambda: KnownHosts(self.ctx, path, "certificate"))

    @property
    def event_loop(self) -> asyncio.AbstractEventLoop:
        return self._event_loop or self.once("loop", self._start)

    def _start(self) -> asyncio.AbstractEventLoop:
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        loop = asyncio.new_event_loop()
        # The default executor has few threads, so slow DNS lookups would hold up other devices.
        loop.set_default_executor(ThreadPoolExecutor(_MAX_LOOKUPS, "sproxy-lookup"))
        loop.set_exception_handler(_log_quietly)
        self._thread = threading.Thread(target=loop.run_forever, name="sproxy-ssh", daemon=True)
        self._thread.start()
        self._event_loop = loop
        return loop

    def soon(self, callback: Callable[..., object], *args: object) -> None:
        """Run `callback` on the loop, unless it has closed."""
        # Waking the loop is a system call and a change of threads, so one serves many callbacks.
        self._callbacks.append((callback, args))
        if not self._called:
            try:
                self._called = True
                self.event_loop.call_soon_threadsafe(self._run_callbacks)
            except BaseException as exc:  # the runner throws one into a thread that it gives up
                self._called = False  # or nobody would ever wake the loop again
                if not isinstance(exc, RuntimeError):
                    raise

    def _run_callbacks(self) -> None:
        self._called = False
        while self._callbacks:
            callback, args = self._callbacks.popleft()
            self.event_loop.call_soon(callback, *args)

    def login_delay(self) -> float:
        """Reserve a turn under `login_rate`, and return the seconds until it."""
        if not self._interval:
            return 0.0
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._next_login)
            self._next_login = turn + self._interval
        return turn - now

    def close(self) -> None:
        if self._event_loop is None or self._thread is None or self._event_loop.is_closed():
            return
        loop = self._event_loop
        self.soon(lambda: self._shared.update(end=loop.create_task(self._wind_down())))
        self._thread.join(2)
        if not self._thread.is_alive():
            loop.close()

    async def _wind_down(self) -> None:
        import asyncio

        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        for resource in list(self.open):
            resource.close()
        if others:
            await asyncio.wait(others, timeout=0.5)
        for _ in range(5):  # a socket closes a few turns of the loop after its connection
            await asyncio.sleep(0)
        asyncio.get_running_loop().stop()


def _log_quietly(loop: object, context: dict[str, Any]) -> None:
    logging.getLogger("sproxy").debug("%s: %r", context["message"], context.get("exception"))
