"""The side of the server: accept commits, and make each one when it is due, at most once."""

from __future__ import annotations

import logging
import threading
import time
from functools import partial
from typing import TYPE_CHECKING, Any

from sproxy.changes.options import ChangeOptions
from sproxy.changes.scheduled.store import STARTED, WAITING, Commit, Store
from sproxy.core.effect import Effect
from sproxy.core.errors import ConfigError, DeviceError, Skipped
from sproxy.ipc.address import ServerError
from sproxy.jobs.execution import describe
from sproxy.jobs.redaction import masked
from sproxy.plugins.function import trait
from sproxy.server.bus import SERVER_ID
from sproxy.server.jobs import Busy
from sproxy.states.envelope import change_envelope

if TYPE_CHECKING:
    from sproxy.config.keys import Config
    from sproxy.context import Context, DeviceContext
    from sproxy.ipc.wire import Channel, Message
    from sproxy.server.jobs import ServerJob
    from sproxy.server.process import Server

log = logging.getLogger("sproxy")
#: Seconds after which a commit has missed its time, and is not made.
GRACE = 600
MAX_WAITING = 100_000
MAX_TEXT = 32 << 20
_TICK = 0.25


class Commits:
    def __init__(self, server: Server, config: Config) -> None:
        self._server, self.store = server, Store(config)
        earlier = next((p for p in server.components.values() if isinstance(p, Commits)), None)
        self._running: dict[str, tuple[Commit, ServerJob]] = earlier._running if earlier else {}
        if earlier and earlier.store.folder != self.store.folder and earlier.store.ids(WAITING):
            raise ConfigError("cachedir cannot change while commits are scheduled; cancel them")
        #: When each commit is due, and for which device. The text stays on the disk.
        self.waiting: dict[str, tuple[float, str]] = {}
        self._roster: tuple[float, Context] | None = None
        self._reading = threading.Lock()
        # Shared, as a commit may be handed to the earlier one while this replaces it.
        self._changed: threading.Event = earlier._changed if earlier else threading.Event()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._work, name="sproxy-commits", daemon=True)

    @property
    def busy(self) -> bool:
        soon = time.time() + self._server.options.idle_exit
        return any(due <= soon for due, _ in list(self.waiting.values()))

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._changed.set()
        self._thread.join(5)

    def vet(self, device: str, address: str, due: float) -> None:
        from sproxy.changes.scheduled.asking import address_of

        server = self._server
        leaving = server.on_demand and due > time.time() + server.options.idle_exit
        if leaving or server.retiring or server.stopping:
            raise ServerError(
                "the running server ends when it is idle, before the commit is due; "
                "start one that stays with `sproxyctl serve`"
            )
        if len(self.waiting) >= MAX_WAITING:
            raise ServerError(f"{MAX_WAITING} commits are scheduled already")
        # A job asks once for each device, and so the roster is kept for a moment.
        with self._reading:
            if not self._roster or self._roster[0] < time.monotonic():
                ctx = server.client().context()
                ctx.inventory.devices  # noqa: B018 - only one thread may load them
                self._roster = (time.monotonic() + 2, ctx)
            ctx = self._roster[1]
        if ctx.config.test or ctx.config.no_connect:
            raise ServerError("the server's config has test or no_connect on")
        known = ctx.inventory.devices.get(device)
        if known is None or address_of(ctx.for_device(known)) != address:
            raise ServerError(f"the server's roster has no {device} at this address")

    def add(self, commit: Commit) -> None:
        if sum(map(len, commit.texts)) > MAX_TEXT:
            raise ServerError(f"the change is larger than {MAX_TEXT >> 20} MB")
        self.store.add(commit)
        self._report(commit.id, commit.device, "scheduled", "it waits for its time")
        self._changed.set()

    def _work(self) -> None:
        steps, said = [self._recover, self._read], ""
        while not self._stopped.is_set():
            try:
                for step in (*steps, self._collect, self._start_due):
                    step()
                steps, said = [], ""
            except Exception as exc:  # such as a full disk
                if (problem := describe(exc)) != said:
                    log.error("scheduled commits: %s", problem)
                said = problem
            if self._changed.wait(_TICK if self.waiting or self._running or said else None):
                self._changed.clear()
                steps.append(self._read)

    def _recover(self) -> None:
        self.store.prune()
        for id in self.store.ids(STARTED):
            if id not in self._running:
                why = "the server ended while making it; check the device, as it is not retried"
                self._end(id, self._device(id, STARTED), STARTED, "unknown", why)

    def _device(self, id: str, state: str) -> str:
        try:
            return self.store.read(id, state).device
        except ConfigError:
            return SERVER_ID

    def _read(self) -> None:
        found = {}
        for id in self.store.ids(WAITING):
            try:
                if id not in self.waiting:
                    commit = self.store.read(id, WAITING)
                found[id] = self.waiting.get(id) or (commit.due, commit.device)
            except ConfigError as exc:
                self._end(id, SERVER_ID, WAITING, "failed", str(exc))
        self.waiting = dict(sorted(found.items(), key=lambda item: item[1]))

    def _start_due(self) -> None:
        now = time.time()
        for id, (due, device) in list(self.waiting.items()):
            if due > now or self._stopped.is_set():
                return
            if any(commit.device == device for commit, _ in self._running.values()):
                continue
            if now - due > GRACE:
                why = f"it is {(now - due) / 60:.0f} minutes overdue, and was not made"
                self._end(id, device, WAITING, "missed", why)
                continue
            if len(self._running) >= self._server.options.max_jobs:
                return
            try:
                commit = self.store.read(id, WAITING)
                self._running[id] = (commit, self._submit(commit))
            except Busy:
                return
            except Exception as exc:
                self._end(id, device, WAITING, "failed", describe(exc))

    def _submit(self, commit: Commit) -> ServerJob:
        from sproxy.server.api.confinement import confine

        @trait("notes_effects")  # it sends nothing but through the change engine
        def scheduled_commit(ctx: DeviceContext) -> Any:
            from sproxy.changes.engine import apply
            from sproxy.changes.scheduled.asking import address_of

            if address_of(ctx) != commit.address:
                raise DeviceError(f"{ctx.name} is no longer at {commit.address}; nothing was sent")
            if ctx.test or time.time() - commit.due > GRACE:
                raise DeviceError(
                    "the server makes only dry runs, or was too busy; nothing was sent"
                )
            if not self.store.move(commit.id, WAITING, STARTED):
                raise Skipped("the commit was cancelled")
            options = ChangeOptions(
                replace=commit.replace,
                save=commit.save,
                revert_in=commit.revert_in,
                verify=commit.verify,
            )
            return change_envelope(ctx, apply(ctx, commit.texts, options, owned=commit.owned))

        # A commit records the timeout that was in force. The config's own is not given again, as
        # that would make a time limit of the default.
        config = self._server.config
        timeout = None if config and commit.timeout == config.timeout else commit.timeout
        vet = partial(confine, token_name=commit.token, device=commit.device)
        return self._server.jobs.submit(
            [commit.device], scheduled_commit, tgt_type="list", user=f"commit {commit.id}",
            vet=vet if commit.confined else None, timeout=timeout, runner="local",
        )  # fmt: skip

    def _collect(self) -> None:
        for id, (commit, job) in list(self._running.items()):
            if not job.finished:
                continue
            result = masked(job.results[0])
            value = result.value if isinstance(result.value, dict) else {}
            why = result.error or value.get("comment") or "the change is committed"
            state = STARTED if self.store.state(id) == STARTED else WAITING
            end = "done" if result.ok else "failed"
            if result.effect is Effect.UNKNOWN:
                end = "unknown"
            self._end(id, commit.device, state, end, why, jid=job.jid)
            del self._running[id]

    def _end(self, id: str, device: str, old: str, new: str, why: str, **more: str) -> None:
        if self.store.move(id, old, new):
            self._report(id, device, new, why, **more)
        self.waiting.pop(id, None)

    def _report(self, id: str, device: str, state: str, why: str, **more: str) -> None:
        level = logging.INFO if state in ("scheduled", "done") else logging.ERROR
        log.log(level, "scheduled commit %s on %s: %s: %s", id, device, state, why)
        data = {"commit_id": id, "state": state, "comment": self._server.mask(why), **more}
        self._server.bus.publish(f"sproxy/commit/{id}/{state}", data, device)


def _commits(server: Server) -> Commits:
    for _ in range(100):  # an edit to the config replaces it
        for part in server.components.values():
            if isinstance(part, Commits):
                return part
        if server.config is None or server.stopping:
            break
        time.sleep(0.1)
    raise ServerError("the server is stopping, or its config has an error")


def schedule(server: Server, request: Message, channel: Channel) -> Message:
    """Without `commit`, only say whether it would be accepted."""
    commits = _commits(server)
    commits.vet(request["device"], request["address"], request["due"])
    if "commit" in request:
        commits.add(Commit.of(request["commit"]))
    return {}


def unschedule(server: Server, request: Message, channel: Channel) -> Message:
    store = _commits(server).store
    return {"found": store.cancel(request["device"], request["id"], request["dry_run"])}
