"""What a later job can do about a change: confirm it, cancel it or roll it back."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from sproxy.changes import history, request
from sproxy.changes.backends.base import Backend
from sproxy.changes.engine import Envelope, backend_for, failed, masked
from sproxy.changes.recovery import release
from sproxy.configtree.text import Refused
from sproxy.core.errors import DeviceError, Rejected

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

_HOLDING = "the config may still be locked"
#: A mistyped id must not read as if its commit were out of the way.
_NOT_SCHEDULED = "; no scheduled commit was cancelled, and `sproxyctl serve --status` lists those"


def confirm(ctx: DeviceContext, commit_id: str | None) -> Envelope:
    def step(backend: Backend) -> Envelope:
        _check_pending(backend, commit_id)
        if ctx.test:
            return {"comment": "The pending change would be confirmed."}
        ctx.link.changing = "the change may have been confirmed"
        backend.confirm()
        _save(backend, "the change is confirmed")
        return {"comment": "The change is confirmed."}

    return _attempt(ctx, step)


def cancel(ctx: DeviceContext, commit_id: str | None) -> Envelope:
    """Without an id, a change under a timer comes before the scheduled ones."""
    unschedule: Callable[..., Envelope | None] = request.scheduler().cancel
    if commit_id is not None and (found := unschedule(ctx, commit_id)):
        return found

    def step(backend: Backend) -> Envelope:
        if commit_id is None and not backend.pending() and (found := unschedule(ctx, None)):
            return found
        _check_pending(backend, commit_id, _NOT_SCHEDULED)
        return _cancel(backend)

    return _attempt(ctx, step)


def rollback(ctx: DeviceContext) -> Envelope:
    def step(backend: Backend) -> Envelope:
        if backend.pending():
            return _cancel(backend)
        diff, left = backend.rollback()
        if left:
            comment = f"The rollback is incomplete. This is left of the change:\n{left}"
            comment = "\n".join([*dict.fromkeys(backend.remarks), comment])
            return {"result": False, "outcome": "left", "comment": comment, "diff": diff}
        if ctx.test:
            return {"comment": "The last change would be rolled back.", "diff": diff}
        _save(backend, "the change is rolled back")
        history.forget(ctx)
        return {"diff": diff}

    return _attempt(ctx, step)


def _cancel(backend: Backend) -> Envelope:
    if backend.link.dry_run:
        return {"comment": "The pending change would be reverted."}
    backend.before = backend.read()
    backend.link.changing = "the change may have been reverted; if not, the timer still runs"
    backend.cancel()
    history.forget(backend.ctx)
    return {"comment": "The pending change is reverted.", "diff": backend.drift()}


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


def _attempt(ctx: DeviceContext, step: Callable[[Backend], Envelope]) -> Envelope:
    link, envelope = ctx.link, {"out": None, "result": True, "comment": ""}
    backend = backend_for(ctx)
    backend.open()
    with link.change(_HOLDING):
        try:
            envelope |= step(backend)
        except Exception as exc:
            error = link.error or exc
            if link.changing != _HOLDING and not isinstance(error, Refused):
                comment = f"The outcome is unknown: {link.changing}."
                envelope |= {"outcome": "unknown", "comment": comment}
            release(backend)
            return failed(ctx, envelope, error)
        if warning := release(backend):
            envelope |= {"result": False, "comment": warning}
    return masked(ctx, envelope)
