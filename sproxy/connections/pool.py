"""Sessions that outlive a job, for a resident process.

Each job still gets a link of its own, with its own deadline and dry-run guard. Only the open
sessions move from link to link, and only when they are known to be as a login leaves them.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sproxy.config.settings import located
from sproxy.connections.link import Link
from sproxy.connections.reuse import Handle, Login, only_reads
from sproxy.connections.transport.logins import LoginGuard
from sproxy.connections.transport.loop import SessionLoop
from sproxy.core.errors import DeviceError

if TYPE_CHECKING:
    import asyncio
    from pathlib import Path

    from sproxy.config.settings import Settings
    from sproxy.context import Context
    from sproxy.plugins.function import Call

T = TypeVar("T")

#: A session that was used within this many seconds is taken to be alive, without a probe.
_FRESH = 20.0
_PROBE_SECONDS = 2.0
_SWEEP = 3.0
#: No login is used for longer than this, so that a withdrawn account stops working.
_LIFETIME = 3600.0
#: These functions send nothing to the device, so their session is always probed first.
_LIVENESS = ("test.ping", "net.connected", "napalm.alive")


class _PooledLink(Link):
    loop: _JobLoop

    def __init__(self, loop: _JobLoop, name: str, timeout: float, dry_run: bool) -> None:
        super().__init__(loop, name, timeout, dry_run)
        self._login: Login | None = None
        self._has_turn = False
        self._handover = threading.Lock()

    def napalm(self) -> Any:
        return self._open(Link.napalm)

    def netmiko(self) -> Any:
        return self._open(Link.netmiko)

    def unix(self) -> Any:
        return self._open(Link.unix)

    def _open(self, opener: Callable[[Link], T]) -> T:
        with self._lock:
            self.check()
            self._forget_dropped()
            login = self._login or self._acquire()
            opened = opener(login.handle)
            login.position = self.access.position
            if self.loop.keeps:
                login.note_prompt()
            return opened

    def _acquire(self) -> Login:
        pool, key = self.loop.pool, self.loop.key(self.settings)
        while not self._has_turn:
            with self._handover:
                self.check()
                self._has_turn = pool.begin_turn(self.name)
            if not self._has_turn:
                self.phase = "waiting for other jobs to finish with the device"
                self.sleep(0.005)
        self.phase = "running the function"
        # Reuse nothing if a transcript must show the login, or if this link has sessions already.
        reusing = not (self.loop.ctx.config.session_log or self._sessions)
        while reusing and (login := pool.take(self.name)):
            if login.key != key or not login.is_clean() or not self._trusts(login):
                login.end()
            elif self._adopt(login):
                if login.position != self.access.position:
                    self.access.move_to(self, login.position)
                self.access.note_accepted()
                return login
        self._login = Login(Handle(self), key, self.loop.hold())
        return self._login

    def _trusts(self, login: Login) -> bool:
        try:
            return login.keys_in(self.loop) == login.host_keys
        except DeviceError:  # a fresh login will say why
            return False

    def _adopt(self, login: Login) -> bool:
        """Take over a login, and see that the device still answers on it."""
        with self._handover:
            self._login = login
            login.move(self)
        self.check()
        if self.loop.probes or time.monotonic() - login.used > _FRESH:
            self.phase = "checking a pooled session"
            alive = login.answers(min(_PROBE_SECONDS, self.timeout / 4))
            self.check()
            self.phase = "running the function"
            if not alive:
                self._farewells.clear()
                self.disconnect()
                return False
        return True

    def interrupt(self, error: DeviceError, final: bool = True) -> None:
        with self._cutting:
            with self._handover:
                self.error = self.error or error
                if final and self._has_turn:  # here, as a stuck thread never gets to `close`
                    self._has_turn = False
                    self.loop.pool.end_turn(self.name)
            super().interrupt(error, final)

    def disconnect(self) -> None:
        super().disconnect()
        login, self._login = self._login, None
        if login:
            login.release()

    def close(self) -> None:
        with self._handover, contextlib.suppress(DeviceError):
            login = self._login
            sound = not (self.error or self.stopping or self.staged or self._failures)
            # On a Unix host, each command has a channel of its own and leaves the login as it was.
            keeps = self.loop.keeps or ("unix" in self._sessions and self._transcript is None)
            if login and keeps and sound and login.is_clean():
                login.host_keys = login.keys_in(self.loop)
                if self.loop.pool.keep(self.name, login):
                    self._login = None
        super().close()


class _PoolLoop(SessionLoop):
    """Only an event loop. It serves no job, and so has no context."""

    def __init__(self) -> None:
        config = SimpleNamespace(max_auth_failures=0, login_rate=None)
        super().__init__(cast("Context", SimpleNamespace(config=config)))


class _JobLoop(SessionLoop):
    """One job's keys, known hosts and jump hosts, on the pool's event loop."""

    def __init__(self, ctx: Context, pool: Pool, call: Call) -> None:
        super().__init__(ctx, pool.guard(ctx.config.max_auth_failures))
        self.pool = pool
        reads = only_reads(call)
        self.keeps = reads and not ctx.config.session_log
        self.probes = not reads or call.function.name in _LIVENESS
        self._holders = 1

    @property
    def event_loop(self) -> asyncio.AbstractEventLoop:
        return self.pool.base.event_loop

    def link(self, name: str, timeout: float, dry_run: bool) -> Link:
        return _PooledLink(self, name, timeout, dry_run)

    def key(self, settings: Settings) -> object:
        config = self.ctx.config
        files = [
            self.once(("stamp", path), lambda path=path: _stamp(path))  # type: ignore[misc]
            for hop in (settings, *settings.jump_host)
            for path in (
                hop.key_file,
                *(_key_file(login, config.folder) for login in hop.credentials),
                hop.ssh_config_file or "~/.ssh/config",
                "/etc/ssh/ssh_config",
            )
            if path
        ]
        user = self.once("user", lambda: [*map(os.environ.get, ("SSH_AUTH_SOCK", "HOME", "USER"))])
        return settings, files, user, config.host_key_policy, config.known_hosts, config.cachedir

    def hold(self) -> Callable[[], None]:
        """Keep its jump hosts open until the returned function is called."""
        with self._lock:
            self._holders += 1
        return self.let_go

    def let_go(self) -> None:
        with self._lock:
            self._holders -= 1
            unused = not self._holders
        if unused and (self.open or self.bastions):
            self.soon(self._close_connections)

    def _close_connections(self) -> None:
        for task in self.bastions.values():
            task.cancel()
        for resource in list(self.open):
            resource.close()

    def close(self) -> None:
        # A kept session refers to its loop, and must not keep the whole job alive through it.
        # What is left is enough to check a host key when the session renews its keys.
        self.ctx = cast("Context", SimpleNamespace(config=self.ctx.config, notice=lambda _: None))
        self._shared = {}
        self.let_go()


def _key_file(login: Mapping[str, Any], folder: Path | None) -> str | None:
    return located(str(login["key_file"]), folder) if login["key_file"] else None


def _stamp(path: str) -> object:
    try:
        found = os.stat(os.path.expanduser(path))
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


class Pool:
    """Idle logins, by device. Set it as a context's `pool`, and the local runner uses it.

    Jobs that start within `lock_out` seconds of each other share their count of refused logins.
    """

    def __init__(self, lock_out: float = 0.0) -> None:
        self.base = _PoolLoop()
        #: The roster file's text as the last job rendered it, and its entries.
        self.roster: tuple[str, bytes] | None = None
        self._capacity, self._per_device, self._idle_seconds = 0, 1, 0.0
        self._lock_out, self._guarded_since = lock_out, 0.0
        self._guards: dict[int, LoginGuard] = {}
        self._idle: dict[str, list[Login]] = {}
        self._turns: dict[str, int] = {}
        self._count = 0
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._sweep, name="sproxy-pool", daemon=True).start()

    def __len__(self) -> int:
        return self._count

    def limit(self, sessions: int, per_device: int, idle_seconds: float) -> None:
        self._capacity = min(sessions, _descriptor_room(sessions)) if idle_seconds else 0
        self._per_device, self._idle_seconds = per_device, idle_seconds

    def loop_for(self, ctx: Context, call: Call) -> SessionLoop:
        return _JobLoop(ctx, self, call)

    def guard(self, limit: int) -> LoginGuard:
        with self._lock:
            if time.monotonic() - self._guarded_since >= self._lock_out:
                self._guards, self._guarded_since = {}, time.monotonic()
            return self._guards.setdefault(limit, LoginGuard(limit))

    def begin_turn(self, name: str) -> bool:
        """Routers have few lines, so only a few jobs may be at one device together."""
        with self._lock:
            if self._turns.get(name, 0) >= self._per_device:
                return False
            self._turns[name] = self._turns.get(name, 0) + 1
            return True

    def end_turn(self, name: str) -> None:
        with self._lock:
            self._turns[name] -= 1
            if self._turns[name] == 0:
                del self._turns[name]

    def take(self, name: str) -> Login | None:
        """Take the device's most recently used login, so that its spare ones can expire."""
        with self._lock:
            if not self._idle.get(name):
                return None
            self._count -= 1
            return self._idle[name].pop()

    def keep(self, name: str, login: Login) -> bool:
        """Put a login in the pool, unless it is too old or the pool is full.

        A full pool evicts nothing. With more devices than places, each login would otherwise be
        evicted before the next job could use it.
        """
        with self._lock:
            login.used = time.monotonic()
            if self._count >= self._capacity or login.used - login.opened > _LIFETIME:
                return False
            login.move(Link(self.base, name, 0, dry_run=True))
            self._idle.setdefault(name, []).append(login)
            self._count += 1
            return True

    def _sweep(self) -> None:
        while not self._closed.wait(min(max(self._idle_seconds / 4, 0.1), _SWEEP)):
            self._drop(time.monotonic() - self._idle_seconds)

    def _drop(self, unused_since: float) -> None:
        ended = []
        with self._lock:
            for name, logins in list(self._idle.items()):
                for login in list(logins):
                    spent = login.used <= unused_since or self._count > self._capacity
                    if spent or not login.is_clean():
                        logins.remove(login)
                        ended.append(login)
                        self._count -= 1
                if not logins:
                    del self._idle[name]
        for login in ended:
            login.end()

    def close(self) -> None:
        self._closed.set()
        self._capacity = 0
        self._drop(time.monotonic())
        self.base.close()


def _descriptor_room(sessions: int) -> int:
    """Raise the soft limit as far as is useful, and leave a third of it to running jobs."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * sessions + 1024
    if 0 < soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            raised = min(wanted, hard) if hard > 0 else wanted
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
    return soft * 2 // 3 if soft > 0 else sessions
