"""A change's result as the map that Salt's functions return. `modules` uses it too."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sproxy.core.errors import DeviceError
from sproxy.jobs.execution import describe

if TYPE_CHECKING:
    from sproxy.changes.result import ChangeResult
    from sproxy.context import DeviceContext

Envelope = dict[str, Any]


def change_envelope(ctx: DeviceContext, result: ChangeResult, loaded: str = "") -> Envelope:
    """What `net.load_config` returns. `loaded` is the text, if the caller asked to see it."""
    envelope: Envelope = {
        "result": True,
        "comment": "",
        "already_configured": result.ok and not result.diff,
        "loaded_config": loaded,
        "diff": str(result.diff),
    }
    for key in ("diff_kind", "commit_id", "commit_at"):
        if value := getattr(result, key):
            envelope[key] = value
    return _finished(ctx, envelope, result)


def settled_envelope(ctx: DeviceContext, result: ChangeResult) -> Envelope:
    """What `net.rollback`, `net.confirm_commit` and `net.cancel_commit` return."""
    envelope: Envelope = {"out": None, "result": True, "comment": ""}
    if result.diff_kind or not result.ok:
        envelope["diff"] = str(result.diff)
    return _finished(ctx, envelope, result)


def plain_envelope(ctx: DeviceContext, result: ChangeResult, **facts: Any) -> Envelope:
    """What `net.file_copy` and `net.reload` return. They have no diff."""
    return _finished(ctx, {"result": True, "comment": "", **facts}, result)


def _finished(ctx: DeviceContext, envelope: Envelope, result: ChangeResult) -> Envelope:
    """Return an ordinary failure. Raise a timeout or a lost login, so that it keeps its status."""
    error = result.error
    if error is None:
        return dict(ctx.secrets.mask_data(envelope | {"comment": "\n".join(result.notes)}))
    comment = "\n".join(filter(None, (describe(error), *result.notes)))
    envelope |= {"result": False, "comment": comment, "outcome": result.effect.value}
    envelope = dict(ctx.secrets.mask_data(envelope))
    stopping = ctx.link.stopping if ctx.can_connect else None
    stops_the_job = stopping is not None and type(error) is type(stopping)
    if not isinstance(error, DeviceError) or not (stops_the_job or error.status != "failed"):
        return envelope
    if not result.begun:
        raise error from None
    raised = type(error)(comment)
    raised.value, raised.effect = envelope, result.effect
    raise raised from None
