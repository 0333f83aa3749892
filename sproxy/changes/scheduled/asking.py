"""The side of a job: hand a change to the server."""

from __future__ import annotations

import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from sproxy.changes import engine
from sproxy.changes.options import ChangeOptions, Owned, in_seconds
from sproxy.changes.result import ChangeResult, not_begun
from sproxy.changes.scheduled.store import Commit, Store
from sproxy.changes.scheduled.times import due_time, shown
from sproxy.core.errors import Refused
from sproxy.ipc import wire
from sproxy.ipc.address import ServerError
from sproxy.platforms.sanitize import sanitized

if TYPE_CHECKING:
    from sproxy.context import DeviceContext


def address_of(ctx: DeviceContext) -> str:
    return f"{ctx.settings.host}:{ctx.settings.port or ''}"


def _ask(ctx: DeviceContext, name: str, due: float, **fields: Any) -> None:
    try:
        if ctx.given_devices is not None or ctx.config.stand_ins is not None:
            raise ServerError("only the devices of a config folder have a server")
        where = {"device": ctx.name, "address": address_of(ctx), "due": due}
        wire.ask(ctx.config.folder, "schedule", **where, **fields)
    except ServerError as exc:
        raise Refused(f"{name} is refused: {exc}") from None


def vet(ctx: DeviceContext, commit_in: object, commit_at: object, test: bool = False) -> float:
    """When the commit would be due. Raises, except in a dry run, if nothing would make it then."""
    due = due_time(commit_in, commit_at, time.time())
    for limit in ("canary", "max_failures", "one_at_a_time_by"):
        if getattr(ctx.config, limit):
            raise Refused(f"{limit} cannot apply to scheduled commits, as each is a job of its own")
    # Not `ctx.test`: states are always compiled as a dry run, and must be refused by then.
    if not (test or ctx.config.test or ctx.config.no_connect):
        _ask(ctx, "commit_at" if commit_in is None else "commit_in", due)
    return due


def schedule(
    ctx: DeviceContext, texts: Sequence[str], options: ChangeOptions, owned: Sequence[Owned | None]
) -> ChangeResult:
    """Preview the change, and store it if it has a diff."""
    name = "commit_at" if options.commit_in is None else "commit_in"
    test = options.test or ctx.test
    whole = "\n".join([*texts, options.verify or "", *(p for o in owned if o for p in o.patterns)])
    try:
        if not options.commit or (engine.staged(ctx) and not options.replace):
            raise Refused(f"{name} cannot be combined with commit=False")
        if options.answers:
            raise Refused(f"{name} cannot be combined with answers, as replies are not stored")
        if sanitized(whole) != whole or ctx.secrets.found_in(whole):
            raise Refused(
                f"{name} is refused, as the change holds a password, key or community, which "
                "would be stored on disk; commit that part now"
            )
        due = vet(ctx, options.commit_in, options.commit_at, test)
    except Refused as exc:
        return not_begun(ctx, exc)
    at_once = replace(options, test=True, commit_in=None, commit_at=None)
    preview = engine.apply(ctx, texts, at_once, owned=owned)
    if test or not preview.ok:
        return preview
    if not preview.diff:
        return replace(preview, notes=("Already configured.",))
    timer = options.revert_in and in_seconds(options.revert_in)
    commit = Commit(
        secrets.token_hex(6), ctx.name, address_of(ctx), due, list(texts), options.replace,
        options.saving(ctx), timer, options.verify, ctx.config.timeout,
        ctx.confine is not None, getattr(ctx.confine, "token_name", ""), list(owned),
    )  # fmt: skip
    try:
        _ask(ctx, name, due, commit=asdict(commit))
    except Refused as exc:
        Store(ctx.config).cancel(ctx.name, commit.id, False)  # only the answer may have been lost
        return not_begun(ctx, exc)
    comment = (
        f"Nothing is changed yet. The commit is scheduled for {shown(due)}; "
        f"cancel it with net.cancel_commit {commit.id}"
    )
    return replace(preview, notes=(comment,), commit_id=commit.id, commit_at=shown(due))
