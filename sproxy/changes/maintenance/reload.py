"""Restarts a device, and waits until its uptime proves that it has."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sproxy.changes import steps, unsaved
from sproxy.changes.backends import backend_for
from sproxy.changes.backends.cli import Cli
from sproxy.changes.journal.device import DeviceJournal
from sproxy.changes.maintenance import commands
from sproxy.changes.options import duration
from sproxy.changes.result import ChangeResult
from sproxy.changes.settle import PENDING
from sproxy.changes.verify import baseline
from sproxy.connections import getters
from sproxy.connections.terminal.questions import Asked
from sproxy.core.effect import Effect
from sproxy.core.errors import AuthFailed, DeviceError, Refused, Rejected, Skipped, TimedOut
from sproxy.core.results import Status
from sproxy.core.terms import Terms
from sproxy.jobs.checking import negative
from sproxy.jobs.execution import describe, run_call

if TYPE_CHECKING:
    from sproxy.context import DeviceContext
    from sproxy.plugins.function import Call

#: The seconds by which an uptime may be short. IOS tells it in whole minutes.
_ROUNDING = 60
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 10.0
#: A device that is starting may refuse a good password, but more tries could lock the account.
_MOST_REFUSALS = 3
_AFTER_REFUSAL = 60.0
_SENT = "the device was told to restart"


@dataclass(frozen=True)
class Sighting:
    """A device's facts, and the times between which it gave them."""

    facts: dict[str, Any]
    asked: float
    answered: float

    @property
    def uptime(self) -> float:
        return float(self.facts["uptime"])


def has_restarted(before: Sighting, now: Sighting) -> bool:
    """Whether the uptime is too short to have run on, and short enough to have begun since."""
    if now.uptime > now.answered - before.asked + _ROUNDING:
        return False
    least = before.uptime + (now.asked - before.answered) - _ROUNDING
    return now.uptime < max(before.uptime, least)


def _look(ctx: DeviceContext) -> Sighting:
    asked = time.monotonic()
    facts = getters.read(ctx.link, "get_facts").data
    if not isinstance(facts.get("uptime"), int | float) or facts["uptime"] < 0:
        raise Refused("the device does not tell its uptime, which is the proof of a restart")
    return Sighting(facts, asked, time.monotonic())


class Restart:
    """`wait` is the seconds in which the device must be back, and pass `check`."""

    def __init__(self, ctx: DeviceContext, wait: int, check: Call | None) -> None:
        if ctx.platform.maintenance.reload is None:
            raise commands.unknown_here(ctx, "restart it", "use net.cli with answers=")
        if ctx.config.names_timeout and ctx.config.timeout < wait:
            raise Refused(
                f"nothing was sent, as the timeout of {ctx.config.timeout:g} s would end the "
                f"wait of {duration(wait)}; raise -t, or lower wait"
            )
        self._ctx, self._link, self._wait, self._check = ctx, ctx.link, wait, check
        self._how = ctx.platform.maintenance.reload
        self._ends = 0.0
        self._pause = _FIRST_PAUSE

    def run(self, save: bool, discard: bool) -> ChangeResult:
        ctx, link, check = self._ctx, self._link, self._check
        journal, backend = DeviceJournal(ctx), backend_for(ctx)
        if not ctx.test:
            journal.lock()
        journal.refuse_if_unfinished()
        with link.series():
            backend.open()
            if backend.pending():
                raise Refused(f"nothing was sent, as {PENDING}")
            was_up = None if check is None else baseline(ctx, check)
            link.note_progress()
            before = _look(ctx)
            if before.uptime < _ROUNDING:
                raise Refused(
                    "nothing was sent, as the device has been up for less than a minute, so its "
                    "uptime could not prove a restart; try again in a minute"
                )
            link.note_progress()
            work = unsaved.lost_in_a_restart(backend)
        if work and save and not ctx.platform.config.startup:
            raise Refused(f"nothing was sent, as save=true commits nobody's candidate:\n{work}")
        if work and not (save or discard):
            raise Refused(
                "nothing was sent, as a restart would lose this unsaved work:\n"
                f"{work}\nAdd save=true to save it first, or discard=true to lose it."
            )
        steps.keep_to_plan(ctx, f"net.reload\n{work}".strip())
        if ctx.test:
            verb = "save" if save else "lose"
            more = [f"It would {verb} this unsaved work:\n{work}"] if work else []
            return ChangeResult(notes=("Would restart the device.", *more))
        if work and save:
            with link.change("the config may have been saved"):
                backend.save()
                link.note_effect(Effect.CHANGED)
                backend.saved()
                journal.note_saved()
        # The wait is no part of any timeout that is left, such as the device's own.
        with link.allowing(self._wait + link.timeout, despite_limit=True):
            try:
                return self._restart(before, was_up)
            finally:
                link.activity = ""

    def _restart(self, before: Sighting, was_up: object) -> ChangeResult:
        ctx, link = self._ctx, self._link
        link.disconnect()
        link.memory.pop("configs", None)
        with link.change(_SENT):
            began = self._send(before)
            try:
                now = self._wait_for_return(before)
            except DeviceError as exc:
                link.note_effect(Effect.UNKNOWN)
                note = f"The outcome is unknown: {_SENT}."
                return ChangeResult(Effect.UNKNOWN, error=exc, begun=True, notes=(note,))
            link.note_effect(Effect.CHANGED)
        notes = [f"Restarted, and back after {time.monotonic() - began:.0f} s."]
        old, new = (each.facts.get("os_version") for each in (before, now))
        if old != new:
            notes.append(f"It now runs {new}.")
        ctx.inventory.profile(ctx).refresh(now.facts)
        if self._check is not None:
            try:
                self._verify(self._check, was_up)
            except DeviceError as exc:
                return ChangeResult(Effect.CHANGED, error=exc, begun=True, notes=tuple(notes))
            notes.append(f"Verified with {self._check.function.name}.")
        return ChangeResult(Effect.CHANGED, notes=tuple(notes))

    @contextlib.contextmanager
    def _new_login(self, dry_run: bool = True) -> Iterator[DeviceContext]:
        """A device that goes down may close nothing, so each login has a time limit of its own."""
        loop, limit = self._link.loop, min(self._link.timeout, self._wait)
        with self._link.beside(dry_run) as link:
            silence = DeviceError(f"it did not answer in {limit:g} s")
            loop.soon(loop.event_loop.call_later, limit, link.interrupt, silence)
            yield self._ctx.for_device(self._ctx.device, link)

    def _send(self, before: Sighting) -> float:
        """Give the command, once. Raise only if the device cannot have taken it."""
        how, refusal = self._how, None
        self._link.phase = f"sending {how.command!r}"
        with self._new_login(dry_run=False) as ctx:
            backend = backend_for(ctx)
            backend.open()
            if self._link.stopping is not None:
                raise self._link.stopping
            began = time.monotonic()
            self._ends = began + self._wait
            try:
                if how.rpc and not isinstance(backend, Cli):
                    rpcs = ctx.napalm.sproxy_target.device.rpc
                    commands.through_api(ctx, getattr(rpcs, how.rpc.replace("-", "_")))
                else:
                    commands.run(ctx, how.command, how.questions)
            except Asked as exc:
                raise Refused(
                    f"the device was not restarted: it asks {exc.question!r}, which was declined"
                ) from None
            except Rejected as exc:
                refusal = exc
            except Exception:  # going down breaks a session in many ways, and only uptime tells
                pass
        if refusal is not None and self._is_still_up(before):
            raise Refused(f"the device was not restarted: {refusal}")
        return began

    def _is_still_up(self, before: Sighting) -> bool:
        """An API may answer with an error because the restart has ended the command."""
        with contextlib.suppress(Exception), self._new_login() as ctx:
            return not has_restarted(before, _look(ctx))
        return False

    def _wait_for_return(self, before: Sighting) -> Sighting:
        link, refusals = self._link, 0
        link.phase, link.activity = "waiting for the device to restart", "restarting"
        last = "it has not answered"
        while self._rest():
            try:
                with self._new_login() as ctx:
                    now = _look(ctx)
            except (AuthFailed, Skipped) as exc:
                refusals, last = refusals + 1, describe(exc)
                if refusals == _MOST_REFUSALS or isinstance(exc, Skipped):
                    raise AuthFailed(f"no login worked after the command: {last}") from None
                self._pause = min(_AFTER_REFUSAL, self._wait / 10)
            except Exception as exc:  # a device that is starting may give any reply
                last = describe(exc)
            else:
                if has_restarted(before, now):
                    return now
                last = f"it answers, and has been up for {now.uptime:,.0f} s"
        raise TimedOut(f"the device was not back from a restart in {duration(self._wait)}: {last}")

    def _verify(self, check: Call, was_up: object) -> None:
        """Ports and sessions come up later than logins do, so it has the rest of the wait."""
        link, name = self._link, check.function.name
        link.phase, link.activity = f"verifying the restart with {name}", f"waiting for {name}"
        self._pause = _FIRST_PAUSE
        while True:
            with link.beside(dry_run=True) as other:
                fresh = self._ctx.for_device(self._ctx.device, other)
                fresh.terms = Terms(was_up={fresh.name: was_up})
                result = run_call(fresh, check)
            link.check()
            if not (cause := result.error or negative(result.value)):
                return
            if result.status is Status.AUTH_FAILED or not self._rest():
                raise Refused(f"the check {name} failed after the restart: {cause}")

    def _rest(self) -> bool:
        """Pause before the next try. False if the wait is over."""
        link, now = self._link, time.monotonic()
        until = min(now + self._pause, self._ends)
        while link.stopping is None and (left := until - time.monotonic()) > 0:
            link.sleep(min(left, _FIRST_PAUSE))
        if link.stopping is not None:
            raise link.stopping
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)
        return now < self._ends
