"""Tells any run of unfinished changes on its devices. It is light, as reads use it too."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from typing import TYPE_CHECKING

from sproxy.changes.journal import FORMAT, how_to_settle, path_of
from sproxy.core.errors import SproxyError, first_few

if TYPE_CHECKING:
    from sproxy.context import Context


def give_notice(ctx: Context, devices: Collection[str]) -> None:
    path = path_of(ctx.config.cachedir)
    found: dict[str, dict[str, None]] = {}
    # A journal that cannot be read stops every change, with the reason. A read goes on.
    with contextlib.suppress(OSError, SproxyError):
        rows = _unfinished(ctx) if path.exists() else []
        targets = set(devices) if rows else set()
        for jid, device, address in rows:
            if device in targets and not _is_under_way(ctx, address):
                found.setdefault(jid, {})[device] = None
    for jid, names in found.items():
        ctx.notice(f"job {jid} is unfinished on {first_few(list(names))}; {how_to_settle(jid)}")


def _unfinished(ctx: Context) -> list[tuple[str, str, str]]:
    import sqlite3

    from sproxy.jobs.history import database

    query = "SELECT jid, device, address FROM entries WHERE unfinished"
    try:
        with contextlib.closing(database.connect(path_of(ctx.config.cachedir), FORMAT)) as db:
            return db.execute(query).fetchall()
    except sqlite3.Error:
        return []


def _is_under_way(ctx: Context, address: str) -> bool:
    from sproxy.changes.journal.locks import Locks

    return Locks(ctx.config.cachedir).is_taken(address)
