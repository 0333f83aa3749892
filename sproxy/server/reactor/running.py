"""The reactor in the server: one thread renders events, and another starts the jobs."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, Any

from sproxy.context import build_context
from sproxy.jobs.execution import describe
from sproxy.jobs.selection import select
from sproxy.server.reactor.guard import WINDOW, Chain, Guard, Waiting
from sproxy.server.reactor.rules import Rule, read_rules

if TYPE_CHECKING:
    from sproxy.config.keys import Config
    from sproxy.server.bus import Event, Subscription
    from sproxy.server.jobs import ServerJob
    from sproxy.server.process import Server

log = logging.getLogger("sproxy")
#: In a chain, says that one of the reactor's own reports led here.
_REPORT = "a report"
_TICK = 0.05


def component(server: Server, config: Config) -> Reactor | None:
    earlier = next((p for p in server.components.values() if isinstance(p, Reactor)), None)
    if earlier:
        earlier.has_heir = config.reactor is not None
    if server.on_demand or config.reactor is None:
        return None
    return Reactor(server, config, read_rules(build_context(config)), earlier)


class Reactor:
    def __init__(
        self, server: Server, config: Config, rules: list[Rule], earlier: Reactor | None
    ) -> None:
        self._server, self._config, self._rules = server, config, rules
        self.has_heir = False
        # What is unread, waiting or running outlives an edit to the config.
        self._inherited: Subscription | None = earlier._events if earlier else None
        self._guard: Guard = earlier._guard if earlier else Guard()
        self._running: dict[str, tuple[ServerJob, Waiting]] = earlier._running if earlier else {}
        self._said: dict[tuple[str, str], float] = {}
        self._stopped = threading.Event()
        self._threads = [
            threading.Thread(target=work, name="sproxy-reactor", daemon=True)
            for work in (self._listen, self._dispatch)
        ]

    def start(self) -> None:
        self._events: Subscription = self._inherited or self._server.bus.subscribe()
        self._drop_all_but({str(path) for rule in self._rules for path in rule.files})
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._server.stopping or not self.has_heir:
            self._events.close()
        for thread in self._threads:
            thread.join(2)
        if self._server.stopping:
            self._drop_all_but(set())

    def _drop_all_but(self, files: set[str]) -> None:
        for waiting in self._guard.keep(files):
            log.warning("reactor: %s was waiting, and will not run", waiting.reaction)

    def _listen(self) -> None:
        told = self._events.lost
        while not (self._stopped.is_set() or self._server.stopping):
            if (event := self._events.get(_TICK)) is None:
                continue
            if lost := self._events.lost - told:
                told += lost
                self._report("error", "the reactor", f"{lost} events came too fast", "", ())
            if rules := [rule for rule in self._rules if rule.matches(event.tag)]:
                self._react(event, rules)

    def _react(self, event: Event, rules: list[Rule]) -> None:
        from sproxy.server.reactor.reactions import reactions
        from sproxy.server.reactor.shield import Shield

        chain: Chain = event.cause if isinstance(event.cause, tuple) else ()
        ctx = build_context(self._config)  # a fresh one, so that edited files are read
        for path, rule in {file: each for each in rules for file in each.files}.items():
            try:
                found = reactions(ctx, Shield(ctx), path, event)
            except Exception as exc:
                self._report("error", str(path), ctx.secrets.hide(describe(exc)), event.tag, chain)
                continue
            for reaction in found:
                if why := self._guard.offer(reaction, rule, event.tag, chain, time.monotonic()):
                    self._report("suppressed", str(reaction), why, event.tag, chain)

    def _dispatch(self) -> None:
        while not self._stopped.wait(_TICK):
            for lane, (job, waiting) in list(self._running.items()):
                if job.finished:
                    del self._running[lane]
                    if failed := [result.device for result in job.results if not result.ok]:
                        names = ", ".join(failed[:5])
                        log.error(
                            "reactor: %s: job %s failed on %s", waiting.reaction, job.jid, names
                        )
            while len(self._running) < self._server.options.max_jobs and not self._stopped.is_set():
                claimed: set[str] = set()
                for job, _ in self._running.values() if len(self._guard) else ():
                    claimed |= set(job.devices) - {result.device for result in job.results}
                if not (due := self._guard.take(time.monotonic(), partial(self._free, claimed))):
                    break
                self._run(due)

    def _free(self, claimed: set[str], waiting: Waiting) -> bool:
        """Two changes at one device collide. One that must wait claims its devices for its turn."""
        if waiting.lane in self._running:
            return False
        if not claimed:
            return True
        if waiting.devices is None:
            waiting.devices = self._devices(waiting)
        free = claimed.isdisjoint(waiting.devices)
        claimed.update(waiting.devices)
        return free

    def _devices(self, waiting: Waiting) -> Collection[str]:
        reaction = waiting.reaction
        if isinstance(reaction.target, list):
            return reaction.target
        try:
            ctx = self._server.client().context(**{**reaction.settings, "no_connect": True})
            return select(ctx, reaction.target, reaction.tgt_type, ":").names
        except Exception:  # starting it reports the cause
            return ()

    def _run(self, waiting: Waiting) -> None:
        reaction, origin = waiting.reaction, (waiting.tag, waiting.chain)
        if why := self._guard.admit(waiting, time.monotonic()):
            self._report("suppressed", str(reaction), why, *origin)
            return
        try:
            job = self._server.jobs.submit(
                reaction.target, reaction.function, reaction.args, reaction.kwargs,
                tgt_type=reaction.tgt_type, user="reactor", cause=waiting.chain,
                vet=reaction.teach, **reaction.settings,
            )  # fmt: skip
        except Exception as exc:
            self._report("error", str(reaction), describe(exc), *origin)
            return
        self._running[waiting.lane] = (job, waiting)
        log.info("reactor: %s runs %s as job %s", reaction, reaction.function, job.jid)

    def _report(self, kind: str, subject: str, reason: str, tag: str, chain: Chain) -> None:
        """A storm is reported once a minute. A report about a report is only logged."""
        now, reason = time.monotonic(), self._server.mask(reason)
        if kind == "suppressed":
            self._said = {key: at for key, at in list(self._said.items()) if at > now - WINDOW}
            if self._said.setdefault((subject, reason), now) != now:
                return
        text = reason if reason.startswith(subject) else f"{subject} was not run: {reason}"
        log.error("reactor: %s (event %r)", text, tag)
        if _REPORT not in chain:
            data: dict[str, Any] = {"reaction": subject, "reason": reason, "event": tag}
            self._server.bus.publish(f"sproxy/reactor/{kind}", data, cause=(_REPORT,))
