"""Brings a device's whole config back to that of a backup."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from sproxy.changes import engine, unsaved
from sproxy.changes.backends import backend_for
from sproxy.changes.backends.base import NoReplace
from sproxy.changes.backends.console import delimiter
from sproxy.changes.journal.device import DeviceJournal
from sproxy.changes.options import ChangeOptions
from sproxy.changes.result import ChangeResult, not_begun
from sproxy.configtree import tree as trees
from sproxy.configtree.diff import between
from sproxy.configtree.inverse import inverse
from sproxy.core.effect import Effect
from sproxy.core.errors import DeviceError, Refused

if TYPE_CHECKING:
    from sproxy.configtree.parser import Line
    from sproxy.context import DeviceContext
    from sproxy.platforms.definition import Platform

_COMPUTED = "The device cannot replace its config, so the difference is typed."


def restore_backup(ctx: DeviceContext, text: str, options: ChangeOptions) -> ChangeResult:
    """Use the device's own replace, or else commands that are proven to lead to the backup."""
    result = engine.apply(ctx, [text], replace(options, replace=True))
    if not isinstance(result.error, NoReplace):
        return result
    try:
        return _by_commands(ctx, text, options, result.error.why)
    except DeviceError as exc:
        return not_begun(ctx, exc)


def _by_commands(ctx: DeviceContext, text: str, options: ChangeOptions, why: str) -> ChangeResult:
    backend = backend_for(ctx)
    platform = backend.platform
    if not ctx.test:
        DeviceJournal(ctx).lock()
    wanted, running = trees.parse(text, platform), backend.running().sections
    way = inverse(wanted, running, platform)
    if way.unproven:
        raise Refused(
            f"nothing was sent, as {why}, and no commands are proven to undo these "
            f"changes since the backup:\n{unsaved.first_lines(way.unproven)}"
        )
    commands = "".join(_as_text(line, platform) for line in way.commands)
    # These commands are sproxy's own, so they get the answers that an undo gets.
    options = replace(options, answers=dict(platform.changes.questions))
    result = engine.apply(ctx, [commands], options, backend, derived=[0])
    if not (result.ok and result.diff):
        return result
    result = replace(result, notes=(_COMPUTED, *result.notes))
    if result.effect is Effect.CHANGED and (
        left := between(backend.running().sections, wanted, platform)
    ):
        ctx.link.note_effect(Effect.LEFT)
        error = Refused(
            "the device took the commands, and still differs from the backup; net.rollback takes "
            f"them back. This is missing:\n{unsaved.first_lines(left)}"
        )
        return replace(result, effect=Effect.LEFT, error=error, begun=True)
    return result


def _as_text(line: Line, platform: Platform) -> str:
    start = " " * line.indent + line.text
    if line.body is None:
        return f"{start}\n"
    if not line.is_banner:
        return f"{start}\n{line.body}\n"
    if platform.config.banners == "eof":
        return f"{start}\n{line.body}\nEOF\n"
    mark = delimiter(line.body)
    return f"{start} {mark}{line.body}{mark}\n"
