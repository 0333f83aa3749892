"""Tells whether a backup is stale, on a platform that encrypts secrets anew at every showing."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from sproxy.changes.journal.device import DeviceJournal
from sproxy.platforms.definition import Platform, compiled
from sproxy.platforms.volatile import steady, without_ciphers

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

UNSURE = (
    "Unchanged, apart from encrypted values, which differ at every showing. This device does not "
    "count its changes: after a change of only a secret by hand, pass force=true."
)


def revision_of(config: str, platform: Platform) -> str:
    """The line by which the device counts its changes, or ""."""
    found = compiled(f"(?m)^(?:{platform.config.revision})").search(config)
    return found[0] if found else ""


def with_revision(verbatim: str, platform: Platform) -> str:
    """The config without its volatile lines, but for that one."""
    first, _, rest = steady(verbatim, platform).partition("\n")
    return "\n".join(filter(None, (first, revision_of(verbatim, platform), rest)))


def why_to_keep(
    ctx: DeviceContext, path: Path, kept: str, shown: str, read_again: Callable[[], str]
) -> str:
    """The comment for a backup that can stay as it is, or "" if it has to be written.

    A value that two showings agree on is not one that changes by itself, so it can be compared.
    That finds a new password hash, and a revision that has moved on.
    """
    platform = ctx.platform
    if len({without_ciphers(steady(text, platform), platform) for text in (kept, shown)}) > 1:
        return ""
    written = path.stat().st_mtime
    if any(entry.time > written for entry in DeviceJournal(ctx).entries()):
        return ""
    old, first, second = (
        [revision_of(text, platform), *compiled(platform.config.reencrypted).findall(text)]
        for text in (kept, shown, read_again())
    )
    if len(first) != len(second):
        return ""
    if any(was != now == again for was, now, again in zip(old, first, second, strict=False)):
        return ""
    counts = first[0] == second[0] and any(digit in first[0] for digit in "123456789")
    return "Unchanged." if counts else UNSURE
