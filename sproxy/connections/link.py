"""One device's sessions, under its deadline and the dry-run guard."""

from __future__ import annotations

import contextlib
import importlib
import queue
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from sproxy.connections.access import Access, log_in
from sproxy.connections.clock import Clock
from sproxy.connections.dropped import may_log_in_again
from sproxy.core.effect import Effect
from sproxy.core.errors import AuthFailed, DeviceError, Unreachable, cannot_import
from sproxy.core.queues import take
from sproxy.core.text import Latin1Words

if TYPE_CHECKING:
    from sproxy.config.settings import Settings
    from sproxy.connections.terminal.transcript import Transcript
    from sproxy.connections.transport.loop import SessionLoop
    from sproxy.core.terms import Step
    from sproxy.platforms.definition import Driver, Platform

T = TypeVar("T")

#: The longest that importing a driver may hold a device's clock.
_IMPORT_ALLOWANCE = 20.0


class Link(Clock):
    """The device's thread uses it; the runner interrupts it from another."""

    settings: Settings
    platform: Platform

    def __init__(self, loop: SessionLoop, name: str, timeout: float, dry_run: bool) -> None:
        super().__init__(timeout)
        self.loop = loop
        self.name = name
        #: What is going on, to complete "timed out while ...".
        self.phase = "running the function"
        #: How far a long step has come, such as "image.bin 40%", for reports of progress.
        self.activity = ""
        #: Why the device's work must stop. Every wait raises it.
        self.error: DeviceError | None = None
        #: The commands and replies of the calls in progress, for `verdict.judge`.
        self.exchanges: list[tuple[str, str]] = []
        #: While a change is under way: what may be left on the device if it ends abruptly.
        self.changing = ""
        #: What all the work so far did to the device.
        self.effect = Effect.UNCHANGED
        #: Config that was loaded with commit=False. It is held here, not on the device.
        self.staged: list[Any] = []
        #: The last failure of an API's transport, which its library may have caught and hidden.
        self.failure: DeviceError | None = None
        #: Gives what to show for the device if an error cuts its work short. Any thread may ask.
        self.partial: Callable[[DeviceError], object] | None = None
        #: For a link that `beside` made: the one whose deadline and interruptions count.
        self.main: Link | None = None
        #: The config sessions that a dry run has started on the device. It may touch no other.
        self.previews: set[str] = set()
        #: What higher layers keep about the device for the length of the job.
        self.memory: dict[str, Any] = {}
        #: The steps that a dry run has foreseen, if the job is making a plan.
        self.steps: list[Step] = []
        #: Whether the job applies a plan, so that nothing else may be sent that changes the device.
        self.keeps_to_plan = False
        #: What is left to do once the function has succeeded. It raises if it fails.
        self.last_step: Callable[[], None] | None = None
        #: What to release when the device's work ends.
        self.at_end = contextlib.ExitStack()
        #: Whether a login has begun and not succeeded, so that no command can have been sent on it.
        self.logging_in = False
        #: Whether a change that cleans up after itself is under way, and whether one ever was.
        self.in_change = self.was_in_change = False
        #: Whether a change that has failed is being taken back.
        self.undoing = False
        #: Called as each change begins, before anything of it is sent.
        self.on_change: Callable[[], object] = lambda: None
        self.access = Access()
        self.latin1 = Latin1Words()
        self._logins = 0
        self._was_dropped = False
        self._others: list[Link] = []
        self._final = False
        self._dry = int(dry_run)
        self._lock = threading.RLock()
        self._cutting = threading.RLock()
        self._sessions: dict[str, Any] = {}
        self._failures: dict[str, DeviceError] = {}
        self._farewells: list[Callable[[], object]] = []
        self._cuts: list[Callable[[], object]] = []
        self._waiters: list[queue.SimpleQueue[Any]] = []
        self._transcript: Transcript | None = None

    def configure(self, settings: Settings) -> None:
        if "settings" not in vars(self):
            self.settings, self.platform = settings, self.loop.ctx.platforms.of(settings)
        if self.loop.ctx.config.session_log and self._transcript is None:
            from sproxy.connections.terminal.transcript import Transcript

            self._transcript = Transcript(self.loop.ctx, self.name)

    @property
    def driver(self) -> Driver:
        """What is known about the NAPALM driver that the device's settings name."""
        return self.platform.driver(self.settings.driver)

    @property
    def dry_run(self) -> bool:
        return self._dry > 0

    @contextlib.contextmanager
    def dry(self) -> Iterator[None]:
        """Guard a nested call. There is no way to lift the guard."""
        self._dry += 1
        try:
            yield
        finally:
            self._dry -= 1

    @contextlib.contextmanager
    def change(self, left: str, cleans_up: bool = True) -> Iterator[None]:
        """Mark a change, so that only silence ends it, and so that it gets time to clean up.

        Ctrl-C or a time limit sets `stopping`, which the change checks before each step. If the
        device falls silent, the sessions are cut; `revive` then allows new ones. A bare command,
        which has nothing to clean up with, is not waited for.
        """
        if self.stopping is not None:
            raise self.stopping
        self.on_change()
        self._take_own_timeout()
        outer, within_another = self.changing, self.in_change
        with self._counting_replies():
            try:
                self.changing, self.in_change = left, within_another or cleans_up
                self.was_in_change |= cleans_up
                yield
            finally:
                self.changing, self.in_change = outer, within_another
                if self.stopping is not None and not outer:
                    self.interrupt(self.stopping)

    def _take_own_timeout(self) -> None:
        """A device's own `timeout` limits its changes, but never to less than the job's."""
        own = self.settings.timeout if "settings" in vars(self) else None
        if own and not self.has_time_limit:
            self.has_time_limit = True
            self.timeout = max(own, self.timeout)
            self.deadline = max(self.deadline, self.began + self.timeout)

    def note_effect(self, effect: Effect) -> None:
        self.effect = self.effect.then(effect)

    @contextlib.contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except DeviceError as exc:
            self.failure = exc
            raise

    def revive(self) -> None:
        """Drop the sessions and forget their failures, so that the next use logs in afresh.

        A refused login stays refused, and a device that has been given up stays so.
        """
        with self._cutting:  # the interruption that woke this thread must not cut the next login
            pass
        self.disconnect()
        self._failures = {k: e for k, e in self._failures.items() if isinstance(e, AuthFailed)}
        with self._cutting:
            if self.changing and not self._final:
                self.error = None
        self.check()

    @contextlib.contextmanager
    def beside(self, dry_run: bool = False) -> Iterator[Link]:
        """A second link to the device, with logins of its own. It stops when this one does."""
        other = Link(self.loop, self.name, self.timeout, dry_run or self.dry_run)
        other.settings, other.platform = self.settings, self.platform
        other._transcript, other.main, other.access = self._transcript, self, self.access
        self.on_cut(lambda: other.interrupt(self.error or DeviceError("the session was closed")))
        self._others.append(other)
        try:
            yield other
        finally:
            self._others.remove(other)
            other.close()

    def napalm(self) -> Any:
        from sproxy.connections.drivers import napalm

        self._forget_dropped()
        return self.session("napalm", lambda: napalm.open_driver(self))

    def netmiko(self) -> Any:
        from sproxy.connections.drivers import napalm

        self._forget_dropped()
        return self.session("netmiko", lambda: napalm.open_netmiko(self))

    def unix(self) -> Any:
        from sproxy.connections.transport import unix

        self._forget_dropped()
        return self.session("unix", lambda: unix.connect(self))

    def _forget_dropped(self) -> None:
        """After a dropped session, let the next call log in again.

        A change is exempt: it must learn of the loss, and calls `revive` itself.
        """
        if self._changes or self._logins or self.error is not None:
            return
        with self._lock:
            # A device that is restarting cannot be reached at one call, and can at a later one.
            was_away = self._was_dropped and any(
                isinstance(failure, Unreachable) for failure in self._failures.values()
            )
            if was_away or may_log_in_again(self._sessions, self.platform):
                self._was_dropped = True
                self.revive()

    def session(self, kind: str, make: Callable[[], T], waits: bool = True) -> T:
        """Open a session once. A failure is remembered, so a password is never tried twice.

        Unless `make` `waits`, the login goes on in the background, and says what it is doing.
        """
        with self._lock:
            self.check()
            if kind in self._failures:
                raise self._failures[kind]
            if kind not in self._sessions:
                for failure in self._failures.values():
                    if isinstance(failure, AuthFailed):  # by another transport, too
                        raise failure
                self.logging_in = True
                self._logins += 1  # one kind of session is opened on top of another
                try:
                    has_choice = self._logins == 1 and len(self.settings.credentials) > 1
                    self._sessions[kind] = log_in(self, make) if has_choice else make()
                except DeviceError as exc:
                    self._failures[kind] = exc
                    raise
                finally:
                    self._logins -= 1
                if waits:
                    self.phase, self.logging_in = "running the function", self._logins > 0
                    self.note_reply()
            opened: T = self._sessions[kind]
            return opened

    @property
    def has_sessions(self) -> bool:
        return bool(self._sessions)

    def opened(self, kind: str) -> Any:
        """The session of this kind, or None if it is not open."""
        return self._sessions.get(kind)

    def checkpoint(self) -> Callable[[], None]:
        """Give a function that drops every session, and forgets every failure, from now on."""
        sessions, failures = dict(self._sessions), dict(self._failures)
        farewells, cuts = len(self._farewells), list(self._cuts)

        def take_back() -> None:
            while len(self._farewells) > farewells:
                with contextlib.suppress(Exception):
                    self._farewells.pop()()
            with self._cutting:
                for cut in [each for each in reversed(self._cuts) if each not in cuts]:
                    with contextlib.suppress(Exception):
                        self._cuts.remove(cut)
                        cut()
            self._sessions, self._failures, self.failure = sessions, failures, None

        return take_back

    def on_close(self, farewell: Callable[[], object]) -> None:
        """Register a polite goodbye, run by the device's thread while the session still works."""
        self._farewells.append(farewell)

    def on_cut(self, cut: Callable[[], object]) -> None:
        """Register a way to drop a connection at once. It runs in any thread, and never blocks."""
        self._cuts.append(cut)
        if self.error is not None:
            self.cut()
            self.check()

    def record(self, text: str) -> None:
        if self._transcript is not None:
            self._transcript.write(text)

    def check(self) -> None:
        if self.error is not None:
            raise self.error

    def load(self, what: str, importer: Callable[[], T]) -> T:
        """Import a library, one device at a time. The clock stops: it is not the device's time."""
        began = time.monotonic()
        self.deadline += _IMPORT_ALLOWANCE
        try:
            return self.loop.once(("import", what), importer)
        except ImportError as exc:
            raise DeviceError(cannot_import(what, exc)) from None
        finally:
            self.deadline -= max(_IMPORT_ALLOWANCE - (time.monotonic() - began), 0.0)

    def load_ssh(self) -> None:
        self.load("asyncssh", lambda: importlib.import_module("sproxy.connections.transport.ssh"))

    def waking(self, inbox: queue.SimpleQueue[Any]) -> _Waking:
        """While this is entered, an interruption puts None into `inbox`."""
        return _Waking(self, self._waiters, inbox)

    def sleep(self, seconds: float) -> None:
        inbox: queue.SimpleQueue[None] = queue.SimpleQueue()
        with self.waking(inbox), contextlib.suppress(queue.Empty):
            take(inbox, max(seconds, 0))
        self.check()

    def begin(self, work: Coroutine[Any, Any, T]) -> Callable[[], T]:
        """Start `work` on the event loop, and return a function that waits for its value."""
        if self.error is not None:
            work.close()
            raise self.error
        inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        tasks = []

        def start() -> None:
            tasks.append(self.loop.event_loop.create_task(work))
            tasks[0].add_done_callback(inbox.put)

        def finish() -> T:
            self.check()
            while not (tasks and tasks[0].done()):
                with self.waking(inbox):
                    inbox.get()
            with contextlib.suppress(ValueError):
                self._cuts.remove(cancel)
            if tasks[0].cancelled():
                raise self.error or DeviceError(f"the session was closed while {self.phase}")
            value: T = tasks[0].result()
            return value

        def cancel() -> None:
            self.loop.soon(lambda: tasks[0].cancel())  # the loop may not have run `start` yet

        self.loop.soon(start)
        self.on_cut(cancel)
        return finish

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        return self.begin(work)()

    def stop(self, error: DeviceError) -> None:
        """Ask a change to stop at its next safe point. A check that it waits for ends at once."""
        self.stopping = self.stopping or error
        for other in list(self._others):
            other.interrupt(error)

    def interrupt(self, error: DeviceError, final: bool = True) -> None:
        """Make every wait raise `error`, now and from now on, and drop the connections."""
        with self._cutting:
            self._final = self._final or final
            self.error = self.error or error
            for inbox in list(self._waiters):
                inbox.put(None)
            self.cut()

    def cut(self) -> None:
        while self._cuts:
            with contextlib.suppress(Exception):
                self._cuts.pop()()
        if self._transcript is not None:
            self._transcript.flush()

    def disconnect(self) -> None:
        """End all sessions. The next use logs in afresh."""
        while self._farewells:
            farewell = self._farewells.pop()
            with contextlib.suppress(Exception):
                farewell()
        self.cut()
        self._sessions.clear()

    def close(self) -> None:
        with self.at_end:
            self.disconnect()
            self.interrupt(DeviceError("the device's work has ended"))


class _Waking:
    """A class and not a generator, as it runs for every read."""

    __slots__ = ("_inbox", "_link", "_waiters")

    def __init__(self, link: Link, waiters: list[Any], inbox: queue.SimpleQueue[Any]) -> None:
        self._link, self._waiters, self._inbox = link, waiters, inbox

    def __enter__(self) -> None:
        self._waiters.append(self._inbox)
        if self._link.error is not None:
            self.__exit__()
            raise self._link.error

    def __exit__(self, *exc: object) -> None:
        self._waiters.remove(self._inbox)
