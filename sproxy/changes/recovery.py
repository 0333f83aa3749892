"""After a failed change: take it back, and find out what the device is left with."""

from __future__ import annotations

import contextlib
import time
from dataclasses import replace

from sproxy.changes.backends.base import Backend, Config, Undone, silence_limit
from sproxy.changes.journal.device import DeviceJournal
from sproxy.changes.options import Intent, duration
from sproxy.changes.plan import ChangePlan
from sproxy.changes.restore import undo
from sproxy.changes.result import ChangeResult
from sproxy.configtree.diff import NO_DIFF, Diff
from sproxy.core.effect import Effect
from sproxy.core.errors import AuthFailed, DeviceError, Refused, TimedOut
from sproxy.jobs.execution import describe

#: Seconds between attempts to reach a device that has been cut off.
_PAUSE = 1.0
#: Seconds that a device may need to revert, once its timer has run out.
_REVERTING = 30.0


def release(backend: Backend) -> str:
    """Drop the candidate and the lock, on a new session if need be. Give a warning, or ""."""
    cause = ""
    for fresh in (backend.link.error is not None, True):
        try:
            if fresh:
                backend.link.revive()
            backend.discard()
            if cause and DeviceJournal(backend.ctx).is_locked:
                backend.clear_leftovers()  # a discard that failed may have lost track of it
            return ""
        except Exception as exc:
            cause = describe(exc)
    return f"A candidate may be left on the device, as it could not be discarded: {cause}"


class Recovery:
    """`answered` says that the device answered the commit, and `reached` what it then held."""

    def __init__(
        self, backend: Backend, plan: ChangePlan, answered: bool, reached: Config | None
    ) -> None:
        self._backend, self._plan, self._timer = backend, plan, plan.intent.timer
        self._answered, self._reached = answered, reached
        #: Whether sproxy, and not the timer, has set about taking the change back.
        self._undoing = False
        self._cut_off = False
        self._at_stake = at_stake(plan.intent, backend)
        #: Whether all that the change did is gone, whatever else may differ.
        self.is_taken_back = False

    def run(self, lost: bool) -> ChangeResult:
        """`lost` says that the session is beyond use."""
        try:
            return self._run(lost)
        finally:
            self._backend.link.activity = ""

    def _run(self, lost: bool) -> ChangeResult:
        backend, link = self._backend, self._backend.link
        began, attempts = time.monotonic(), 0
        while True:
            attempts += 1
            try:
                if lost:
                    link.revive()
                self._stop_timer(lost)
                return self._examine(lost)
            except Exception as exc:
                cause, lost = describe(link.error or exc), True
                self._cut_off = self._cut_off or not isinstance(exc, Refused)
                if isinstance(exc, AuthFailed) or not self._worth_waiting(began, attempts):
                    note = f"The outcome is unknown: {self._at_stake}. Then: {cause}"
                    return _outcome(Effect.UNKNOWN, note)
            if self._timer:
                link.activity = f"out of reach; waiting for its timer of {duration(self._timer)}"
            backend.forget("running")
            with contextlib.suppress(DeviceError):
                link.revive()
                link.sleep(_PAUSE if self._timer else 0)

    def _stop_timer(self, lost: bool) -> None:
        backend = self._backend
        with silence_limit(backend.link, bool(self._timer)):
            backend.open()
            backend.discard()
            ours = backend.armed or lost or self._plan.intent.replace
            if self._timer and ours and backend.pending():
                self._undoing = True
                backend.cancel()

    def _worth_waiting(self, began: float, attempts: int) -> bool:
        link, now = self._backend.link, time.monotonic()
        if not self._timer or not isinstance(link.stopping, (TimedOut, type(None))):
            return attempts < 2
        if link.stopping is not None and link.deadline - now < 2 * _PAUSE:
            return False
        return now - began < self._timer + _REVERTING

    def _examine(self, lost: bool) -> ChangeResult:
        backend = self._backend
        in_doubt = backend.has_candidate and not self._answered
        if in_doubt and not lost:
            return _outcome(Effect.UNCHANGED, "Configuration discarded.")
        if in_doubt and not self._timer:  # the device may still be working on the commit
            note = f"The outcome is unknown: {self._at_stake}. It was not sent again."
            return _outcome(Effect.UNKNOWN, note)
        drift = backend.observe(self._plan)
        if not drift:
            return self._as_it_was(lost)
        if in_doubt and not self._undoing:
            return _outcome(Effect.UNKNOWN, "The outcome is unknown: the config differs.", drift)
        self._undoing = True
        if backend.has_candidate and self._timer:  # the device has done all that can be done
            return _told(Undone(drift))
        backend.remarks.clear()
        undone = undo(backend, self._plan, self._reached)
        self.is_taken_back = not undone.left
        result = _told(undone)
        causes = dict.fromkeys(backend.remarks) if undone.left else ()
        return replace(result, notes=(*result.notes, *causes))

    def _as_it_was(self, lost: bool) -> ChangeResult:
        backend = self._backend
        if self._undoing:
            return _outcome(Effect.UNDONE, "What was applied has been undone.")
        if backend.armed and (lost or self._answered):
            return _outcome(Effect.REVERTED, "The device reverted the change by its own timer.")
        if self._timer and lost and self._cut_off:
            note = "The change cut off access, and the device reverted it by its own timer."
            return _outcome(Effect.REVERTED, note)
        if self._timer and lost and time.monotonic() - backend.began > self._timer:
            note = "If it took the change, the device reverted it by its own timer."
            return _outcome(Effect.REVERTED, note)
        return _outcome(Effect.UNCHANGED, "The config is as it was.")


def _told(undone: Undone) -> ChangeResult:
    notes = [] if undone.left else ["What was applied has been undone."]
    for diff, what in (
        (undone.unexpected, "This was undone too, though the preview did not show it"),
        (undone.spared, "This differs too, and was left alone, as it may be somebody else's work"),
        (undone.left, "Undoing it failed, and this is left on the device"),
    ):
        if diff:
            notes.append(f"{what}:\n{diff}")
    left = undone.left + undone.spared
    return ChangeResult(Effect.LEFT if left else Effect.UNDONE, left, tuple(notes))


def _outcome(effect: Effect, note: str, left: Diff = NO_DIFF) -> ChangeResult:
    return ChangeResult(effect, left, (note,))


def at_stake(intent: Intent, backend: Backend) -> str:
    """What holds if nothing more is heard from the device."""
    text = "the commit may have been applied"
    if not backend.has_candidate:
        text = "some or all of the change may be in the running config, unsaved"
    if intent.timer:
        text += f"; the device's timer reverts it {duration(intent.timer)} after it was made"
    return text
