"""After a failed change: take it back, and find out what the device is left with."""

from __future__ import annotations

import contextlib
import time
from dataclasses import dataclass

from sproxy.changes.backends.base import Backend, Undone, silence_limit
from sproxy.changes.request import Change, duration
from sproxy.configtree.text import Refused
from sproxy.core.errors import AuthFailed, DeviceError, TimedOut
from sproxy.jobs.execution import describe

#: Seconds between attempts to reach a device that has been cut off.
_PAUSE = 1.0
#: Seconds that a device may need to revert, once its timer has run out.
_REVERTING = 30.0


@dataclass
class Outcome:
    name: str
    text: str
    #: How the config differs from what it was before the change.
    left: str = ""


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


def recover(backend: Backend, change: Change, *, lost: bool, committed: bool) -> Outcome:
    """`lost` says that the session is beyond use, and `committed` that the commit was answered."""
    link, began, attempts = backend.link, time.monotonic(), 0
    cut_off = False
    while True:
        attempts += 1
        try:
            if lost:
                link.revive()
            with silence_limit(link, bool(change.timer)):
                backend.open()
                backend.discard()
                ours = backend.armed or lost or change.replace
                if change.timer and ours and backend.pending():
                    backend.undoing = True
                    backend.cancel()
            return _examine(backend, change, lost, committed, cut_off)
        except Exception as exc:
            cause, lost = describe(link.error or exc), True
            cut_off = cut_off or not isinstance(exc, Refused)
            if isinstance(exc, AuthFailed) or not _worth_waiting(backend, change, began, attempts):
                return Outcome("unknown", f"The outcome is unknown: {link.changing}. Then: {cause}")
        with contextlib.suppress(DeviceError):
            link.revive()
            link.sleep(_PAUSE if change.timer else 0)


def _worth_waiting(backend: Backend, change: Change, began: float, attempts: int) -> bool:
    link, now = backend.link, time.monotonic()
    if not change.timer or not isinstance(link.stopping, (TimedOut, type(None))):
        return attempts < 2
    if link.stopping is not None and link.deadline - now < 2 * _PAUSE:
        return False
    return now - began < change.timer + _REVERTING


def _examine(
    backend: Backend, change: Change, lost: bool, committed: bool, cut_off: bool
) -> Outcome:
    if backend.has_candidate and not committed:
        if not lost:
            return Outcome("unchanged", "Configuration discarded.")
        if not change.timer:
            text = f"The outcome is unknown: {backend.link.changing}. It was not sent again."
            return Outcome("unknown", text)
    if not backend.drift():
        if backend.undoing:
            return Outcome("undone", "What was applied has been undone.")
        if backend.armed and (lost or committed):
            return Outcome("reverted", "The device reverted the change by its own timer.")
        if change.timer and lost and (cut_off or time.monotonic() - backend.began > change.timer):
            sure = "The change cut off access, and the" if cut_off else "If it took the change, the"
            return Outcome("reverted", f"{sure} device reverted it by its own timer.")
        return Outcome("unchanged", "The config is as it was.")
    if backend.has_candidate and not committed and not backend.undoing:
        return Outcome("unknown", "The outcome is unknown: the config differs.", backend.drift())
    backend.undoing = True
    # After a timer, a device with a candidate has done all that can be done.
    return _told(
        Undone(backend.drift()) if backend.has_candidate and change.timer else backend.undo()
    )


def _told(undone: Undone) -> Outcome:
    notes = [] if undone.left else ["What was applied has been undone."]
    for diff, what in (
        (undone.unexpected, "This was undone too, though the preview did not show it"),
        (undone.spared, "This differs too, and was left alone, as it may be somebody else's work"),
        (undone.left, "Undoing it failed, and this is left on the device"),
    ):
        notes += [f"{what}:\n{diff}"] * bool(diff)
    left = "\n".join(filter(None, (undone.left, undone.spared)))
    return Outcome("left" if left else "undone", "\n".join(notes), left)


def at_stake(change: Change, backend: Backend) -> str:
    """What holds if nothing more is heard from the device."""
    text = "the commit may have been applied"
    if not backend.has_candidate:
        text = "some or all of the change may be in the running config, unsaved"
    if change.timer:
        text += f"; the device's timer reverts it {duration(change.timer)} after it was made"
    return text
