"""Takes a scheduled commit back before its time."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sproxy.changes.result import ChangeResult
from sproxy.changes.scheduled.store import WAITING, Store
from sproxy.core.errors import Refused
from sproxy.ipc import wire
from sproxy.ipc.address import ServerError

if TYPE_CHECKING:
    from sproxy.context import DeviceContext


def unschedule(ctx: DeviceContext, id: str | None) -> ChangeResult | None:
    """None if no such commit was scheduled. It needs neither the device nor a running server."""
    if ctx.config.folder is None or ctx.config.stand_ins is not None:
        return None
    found = Store(ctx.config).cancel(ctx.name, id, ctx.test)
    if not found:  # the server may have another cachedir
        try:
            asked = {"device": ctx.name, "id": id, "dry_run": ctx.test}
            found = wire.ask(ctx.config.folder, "unschedule", **asked)["found"]
        except ServerError:
            return None
    if not found:
        return None
    cancelled = "would be cancelled" if ctx.test else "is cancelled"
    lines = [
        f"The scheduled commit {each} {cancelled}."
        if state == WAITING
        else f"The scheduled commit {each} can no longer be cancelled: its state is {state!r}."
        for each, state in found.items()
    ]
    if set(found.values()) == {WAITING}:
        return ChangeResult(notes=tuple(lines))
    return ChangeResult(error=Refused("\n".join(lines)))
