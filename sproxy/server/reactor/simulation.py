"""What an event would run. It needs no server, and contacts no device."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sproxy.context import build_context
from sproxy.core.errors import SproxyError
from sproxy.jobs.redaction import redact
from sproxy.jobs.selection import select
from sproxy.server.reactor.reactions import Reaction, reactions
from sproxy.server.reactor.rules import read_rules
from sproxy.server.reactor.shield import Shield

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.server.bus import Event


def simulate(ctx: Context, event: Event) -> Iterator[dict[str, Any]]:
    """One map for each reaction. Where it would not run, the map has `error`."""
    event = replace(event, data=redact(ctx.secrets, dict(event.data)))  # as on the bus
    rules = [rule for rule in read_rules(ctx) if rule.matches(event.tag)]
    for path in dict.fromkeys(path for rule in rules for path in rule.files):
        try:
            found = reactions(ctx, Shield(ctx), path, event)
        except SproxyError as exc:
            found = []
            yield {"file": str(path), "error": ctx.secrets.hide(str(exc))}
        for reaction in found:
            yield _described(ctx, reaction)


def _described(ctx: Context, reaction: Reaction) -> dict[str, Any]:
    ctx.secrets.add_from(reaction.kwargs)
    shown = {"file": reaction.file, "name": reaction.name, "fun": reaction.function}
    asked = {"arg": reaction.args, "kwarg": reaction.kwargs, "settings": reaction.settings}
    outcome: dict[str, Any] = {"tgt": reaction.target, "tgt_type": reaction.tgt_type}
    try:
        job = build_context(ctx.config.replace(**{**reaction.settings, "no_connect": True}))
        outcome["devices"] = select(job, reaction.target, reaction.tgt_type, ":").names
    except SproxyError as exc:
        outcome["error"] = ctx.secrets.hide(str(exc))
    return {**shown, **redact(ctx.secrets, asked), **outcome}
