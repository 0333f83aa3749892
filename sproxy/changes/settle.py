"""What a later job can do about a change under a timer: confirm it, or cancel it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from msgspec import structs

from sproxy.changes import unsaved
from sproxy.changes.backends import backend_for
from sproxy.changes.backends.base import Backend
from sproxy.changes.journal import format1
from sproxy.changes.journal.device import DeviceJournal
from sproxy.changes.journal.entry import Entry, State
from sproxy.changes.recovery import release
from sproxy.changes.result import ChangeResult
from sproxy.changes.scheduled.cancelling import unschedule
from sproxy.configtree.diff import between
from sproxy.configtree.merge import without_change
from sproxy.core.effect import Effect
from sproxy.core.errors import DeviceError, Refused, Rejected

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

PENDING = "an earlier change awaits net.confirm_commit or net.cancel_commit; settle that first"
_HOLDING = "the config may still be locked"
#: A mistyped id must not read as if its commit were out of the way.
_NOT_SCHEDULED = "; no scheduled commit was cancelled, and `sproxyctl serve --status` lists those"


def confirm(ctx: DeviceContext, commit_id: str | None) -> ChangeResult:
    journal = locked_journal(ctx)

    def step(backend: Backend) -> ChangeResult:
        held = (e for e in journal.entries() if e.state is State.HELD and e.jid == commit_id)
        if entry := next(held, None):
            has_timer = backend.pending()
            _check_still_there(backend, journal, entry)
        else:
            entry, has_timer = _check_pending(backend, journal, commit_id), True
            if entry is not None and entry.is_unfinished:
                journal.refuse_if_unfinished()
        if ctx.test:
            return ChangeResult(notes=("The pending change would be confirmed.",))
        ctx.link.changing = "the change may have been confirmed"
        if has_timer:
            backend.confirm()
        wanted = entry.save if entry else bool(format1.read(ctx).get("save", True))
        if entry is not None:
            journal.finish(structs.replace(entry, timer=0), State.APPLIED)
        if wanted is None:
            work = unsaved.others_work(backend, journal, backend.running().sections)
            if work:
                told = (
                    "the change is confirmed, but not saved, as that would also save this work, "
                    f"which is not sproxy's:\n{work}"
                )
                return ChangeResult(Effect.LEFT, error=DeviceError(told), begun=True)
        if wanted is not False:
            save(backend, journal, "the change is confirmed")
        return ChangeResult(Effect.CHANGED, notes=("The change is confirmed.",))

    return attempt(ctx, journal, step)


def cancel(ctx: DeviceContext, commit_id: str | None) -> ChangeResult:
    """Without an id, a change under a timer comes before the scheduled ones."""
    if commit_id is not None and (found := unschedule(ctx, commit_id)):
        return found
    journal = locked_journal(ctx)

    def step(backend: Backend) -> ChangeResult:
        if commit_id is None and not backend.pending() and (found := unschedule(ctx, None)):
            return found
        _check_pending(backend, journal, commit_id, _NOT_SCHEDULED)
        return cancel_timer(backend, journal)

    return attempt(ctx, journal, step)


def _check_still_there(backend: Backend, journal: DeviceJournal, entry: Entry) -> None:
    """A commit may have been reverted, or lost in a restart. A timer may then be another's."""
    record, now = journal.store.record(entry), backend.running()
    if not record.observed:
        return
    if now.tree is None:
        is_gone = record.after_digest not in ("", now.digest)
    else:  # to make the change again is to take out its reverse
        again = without_change(now.tree, record.after, record.before, backend.platform)
        is_gone = bool(again.overlaps or between(now.tree, again.tree, backend.platform))
    if is_gone:
        raise Refused("the change is no longer on the device; its timer may have run out")


def refuse_in_a_plan(ctx: DeviceContext, what: str) -> None:
    if ctx.terms.planning or ctx.terms.reviewed is not None:
        raise Refused(f"{what} cannot be part of a plan or of an all-or-none job")


def locked_journal(ctx: DeviceContext) -> DeviceJournal:
    refuse_in_a_plan(ctx, "taking back or confirming another change")
    journal = DeviceJournal(ctx)
    if not ctx.test:
        journal.lock()
    return journal


def cancel_timer(backend: Backend, journal: DeviceJournal) -> ChangeResult:
    if backend.link.dry_run:
        return ChangeResult(notes=("The pending change would be reverted.",))
    before, entry = backend.running(), _timed_entry(journal)
    backend.link.changing = "the change may have been reverted; if not, the timer still runs"
    backend.forget("running")
    backend.cancel()
    format1.forget(backend.ctx)
    diff, notes = backend.compare(before, backend.reread()), ["The pending change is reverted."]
    if entry is not None and _has_stayed(backend, journal, entry):
        journal.mark([structs.replace(entry, timer=0)])
        notes.append(f"It was not that of job {entry.jid}, which is still on the device.")
    elif entry is not None:
        entry = structs.replace(entry, timer=0, rolled_back_by=backend.ctx.jid)
        journal.finish(entry, State.ROLLED_BACK)
    return ChangeResult(Effect.CHANGED, diff, tuple(notes), diff_kind="observed")


def _has_stayed(backend: Backend, journal: DeviceJournal, entry: Entry) -> bool:
    """Whether a commit outlived a cancelled timer, as one does that was confirmed elsewhere."""
    record, now = journal.store.record(entry), backend.running()
    if not record.observed:
        return False
    if now.tree is None:
        return now.digest == record.after_digest != record.before_digest
    back = without_change(now.tree, record.before, record.after, backend.platform)
    return bool(between(now.tree, back.tree, backend.platform))


def _timed_entry(journal: DeviceJournal) -> Entry | None:
    """Our last commit, if it may still be under its timer."""
    return next((entry for entry in journal.entries()[-1:] if entry.timer), None)


def _check_pending(
    backend: Backend, journal: DeviceJournal, commit_id: str | None, more: str = ""
) -> Entry | None:
    if not backend.pending():
        raise Refused(
            f"no change is pending: it was confirmed, or the device has reverted it{more}"
        )
    entry = _timed_entry(journal)
    if commit_id not in (None, entry.id if entry else format1.read(backend.ctx).get("id")):
        raise Refused(
            f"{commit_id} is not the last change that was made from here; "
            "leave the id out to settle whichever change is pending"
        )
    if commit_id is not None and entry is not None:
        _check_still_there(backend, journal, entry)
    return entry


def save(backend: Backend, journal: DeviceJournal, done: str) -> None:
    backend.link.changing = f"{done}, and may not be saved"
    try:
        backend.save()
    except (Refused, Rejected) as exc:
        error = DeviceError(f"{done}, but saving failed: {exc}")
        error.effect = Effect.LEFT
        raise error from None
    backend.saved()
    journal.note_saved()


def attempt(
    ctx: DeviceContext, journal: DeviceJournal, step: Callable[[Backend], ChangeResult]
) -> ChangeResult:
    """Run a step, leave no lock on the device, and tell what an error leaves in doubt."""
    link, backend = ctx.link, backend_for(ctx)
    backend.open()
    with link.change(_HOLDING):
        try:
            if journal.is_locked:
                backend.clear_leftovers()
            result = step(backend)
        except Exception as exc:
            result = ChangeResult(error=link.error or exc)
            if getattr(result.error, "effect", None) is Effect.LEFT:
                result = replace(result, effect=Effect.LEFT, begun=True)
            elif link.changing != _HOLDING and not isinstance(result.error, Refused):
                note = f"The outcome is unknown: {link.changing}."
                result = replace(result, effect=Effect.UNKNOWN, begun=True, notes=(note,))
        if (warning := release(backend)) and result.ok:
            result = replace(result, error=DeviceError(warning), begun=True, notes=())
    link.note_effect(result.effect)
    return result
