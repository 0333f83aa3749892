"""What a later job can do about a change: confirm it, cancel it or roll it back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from sproxy.changes import history
from sproxy.changes.backends import backend_for
from sproxy.changes.backends.base import Backend
from sproxy.changes.recovery import release
from sproxy.changes.result import ChangeResult
from sproxy.changes.scheduled.asking import cancel as unschedule
from sproxy.core.effect import Effect
from sproxy.core.errors import DeviceError, Refused, Rejected

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

_HOLDING = "the config may still be locked"
#: A mistyped id must not read as if its commit were out of the way.
_NOT_SCHEDULED = "; no scheduled commit was cancelled, and `sproxyctl serve --status` lists those"


def confirm(ctx: DeviceContext, commit_id: str | None) -> ChangeResult:
    def step(backend: Backend) -> ChangeResult:
        _check_pending(backend, commit_id)
        if ctx.test:
            return ChangeResult(notes=("The pending change would be confirmed.",))
        ctx.link.changing = "the change may have been confirmed"
        backend.confirm()
        _save(backend, "the change is confirmed")
        return ChangeResult(Effect.CHANGED, notes=("The change is confirmed.",))

    return _attempt(ctx, step)


def cancel(ctx: DeviceContext, commit_id: str | None) -> ChangeResult:
    """Without an id, a change under a timer comes before the scheduled ones."""
    if commit_id is not None and (found := unschedule(ctx, commit_id)):
        return found

    def step(backend: Backend) -> ChangeResult:
        if commit_id is None and not backend.pending() and (found := unschedule(ctx, None)):
            return found
        _check_pending(backend, commit_id, _NOT_SCHEDULED)
        return _cancel(backend)

    return _attempt(ctx, step)


def rollback(ctx: DeviceContext) -> ChangeResult:
    def step(backend: Backend) -> ChangeResult:
        if backend.pending():
            return _cancel(backend)
        diff, left = backend.rollback()
        if left:
            told = f"The rollback is incomplete. This is left of the change:\n{left}"
            error = DeviceError("\n".join([*dict.fromkeys(backend.remarks), told]))
            return ChangeResult(Effect.LEFT, diff, error=error, begun=True)
        if ctx.test:
            note = "The last change would be rolled back."
            return ChangeResult(diff=diff, notes=(note,), diff_kind="computed")
        _save(backend, "the change is rolled back")
        history.forget(ctx)
        return ChangeResult(Effect.CHANGED, diff, diff_kind="observed")

    return _attempt(ctx, step)


def _cancel(backend: Backend) -> ChangeResult:
    if backend.link.dry_run:
        return ChangeResult(notes=("The pending change would be reverted.",))
    backend.before = backend.read()
    backend.link.changing = "the change may have been reverted; if not, the timer still runs"
    backend.cancel()
    history.forget(backend.ctx)
    note = "The pending change is reverted."
    return ChangeResult(Effect.CHANGED, backend.drift(), (note,), diff_kind="observed")


def _check_pending(backend: Backend, commit_id: str | None, more: str = "") -> None:
    if not backend.pending():
        raise Refused(
            f"no change is pending: it was confirmed, or the device has reverted it{more}"
        )
    if commit_id is not None and commit_id != history.read(backend.ctx).get("id"):
        raise Refused(
            f"{commit_id} is not the last change that was made from here; "
            "leave the id out to settle whichever change is pending"
        )


def _save(backend: Backend, done: str) -> None:
    """Save, unless the change itself was made without saving."""
    backend.link.changing = f"{done}, and may not be saved"
    try:
        if history.read(backend.ctx).get("save", True):
            backend.save()
    except (Refused, Rejected) as exc:
        raise DeviceError(f"{done}, but saving failed: {exc}") from None


def _attempt(ctx: DeviceContext, step: Callable[[Backend], ChangeResult]) -> ChangeResult:
    link, backend = ctx.link, backend_for(ctx)
    backend.open()
    with link.change(_HOLDING):
        try:
            result = step(backend)
        except Exception as exc:
            result = ChangeResult(error=link.error or exc)
            if link.changing != _HOLDING and not isinstance(result.error, Refused):
                note = f"The outcome is unknown: {link.changing}."
                result = replace(result, effect=Effect.UNKNOWN, begun=True, notes=(note,))
        if (warning := release(backend)) and result.ok:
            result = replace(result, error=DeviceError(warning), begun=True, notes=())
    link.note_effect(result.effect)
    return result
