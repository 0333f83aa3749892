"""After a failed change: take it back, and find out what the device is left with."""

from __future__ import annotations

import contextlib
import time

from sproxy.changes.backends.base import Backend, Undone, silence_limit
from sproxy.changes.options import duration
from sproxy.changes.plan import Intent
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
    for fresh in (backend.link.error is not None, True):
        try:
            if fresh:
                backend.link.revive()
            backend.discard()
            return ""
        except Exception as exc:
            cause = describe(exc)
    return f"A candidate may be left on the device, as it could not be discarded: {cause}"


def recover(backend: Backend, intent: Intent, *, lost: bool, committed: bool) -> ChangeResult:
    """`lost` says that the session is beyond use, and `committed` that the commit was answered."""
    link, began, attempts = backend.link, time.monotonic(), 0
    cut_off = False
    while True:
        attempts += 1
        try:
            if lost:
                link.revive()
            with silence_limit(link, bool(intent.timer)):
                backend.open()
                backend.discard()
                ours = backend.armed or lost or intent.replace
                if intent.timer and ours and backend.pending():
                    backend.undoing = True
                    backend.cancel()
            return _examine(backend, intent, lost, committed, cut_off)
        except Exception as exc:
            cause, lost = describe(link.error or exc), True
            cut_off = cut_off or not isinstance(exc, Refused)
            if isinstance(exc, AuthFailed) or not _worth_waiting(backend, intent, began, attempts):
                return _outcome(
                    Effect.UNKNOWN, f"The outcome is unknown: {link.changing}. Then: {cause}"
                )
        with contextlib.suppress(DeviceError):
            link.revive()
            link.sleep(_PAUSE if intent.timer else 0)


def _worth_waiting(backend: Backend, intent: Intent, began: float, attempts: int) -> bool:
    link, now = backend.link, time.monotonic()
    if not intent.timer or not isinstance(link.stopping, (TimedOut, type(None))):
        return attempts < 2
    if link.stopping is not None and link.deadline - now < 2 * _PAUSE:
        return False
    return now - began < intent.timer + _REVERTING


def _examine(
    backend: Backend, intent: Intent, lost: bool, committed: bool, cut_off: bool
) -> ChangeResult:
    if backend.has_candidate and not committed:
        if not lost:
            return _outcome(Effect.UNCHANGED, "Configuration discarded.")
        if not intent.timer:
            text = f"The outcome is unknown: {backend.link.changing}. It was not sent again."
            return _outcome(Effect.UNKNOWN, text)
    if not backend.drift():
        if backend.undoing:
            return _outcome(Effect.UNDONE, "What was applied has been undone.")
        if backend.armed and (lost or committed):
            return _outcome(Effect.REVERTED, "The device reverted the change by its own timer.")
        if intent.timer and lost and (cut_off or time.monotonic() - backend.began > intent.timer):
            sure = "The change cut off access, and the" if cut_off else "If it took the change, the"
            return _outcome(Effect.REVERTED, f"{sure} device reverted it by its own timer.")
        return _outcome(Effect.UNCHANGED, "The config is as it was.")
    if backend.has_candidate and not committed and not backend.undoing:
        return _outcome(
            Effect.UNKNOWN, "The outcome is unknown: the config differs.", backend.drift()
        )
    backend.undoing = True
    # After a timer, a device with a candidate has done all that can be done.
    return _told(
        Undone(backend.drift()) if backend.has_candidate and intent.timer else backend.undo()
    )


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
