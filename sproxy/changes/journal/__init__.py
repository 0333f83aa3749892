"""The write-ahead journal: what was changed on each device, and how to take it back."""

from __future__ import annotations

from pathlib import Path

FORMAT = 2


def path_of(cachedir: Path) -> Path:
    return cachedir / "changes" / "journal.sqlite"


def how_to_settle(jid: str) -> str:
    return (
        f"take it back with `sproxyctl jobs rollback {jid}`, or keep the device as it is with "
        f"`sproxyctl jobs accept {jid}`"
    )
