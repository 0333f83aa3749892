"""Takes a change from text to a result: plan it, and then commit, hold or discard it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sproxy.changes import unsaved
from sproxy.changes.backends import backend_for
from sproxy.changes.backends.base import Backend
from sproxy.changes.commit import Commit
from sproxy.changes.journal.device import DeviceJournal
from sproxy.changes.journal.store import JournalError
from sproxy.changes.options import ChangeOptions, Intent, default_timer, intent_of
from sproxy.changes.plan import ChangePlan
from sproxy.changes.recovery import release
from sproxy.changes.result import ChangeResult, DiffKind, not_begun
from sproxy.core.errors import Refused

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

_STAGED = (
    "Not committed. Nothing stays on the device: this is dropped when the job ends, unless the "
    "same job commits, with net.commit or a later change."
)


@dataclass(frozen=True)
class Staged:
    """A text that was loaded with commit=False."""

    text: str
    replace: bool
    #: What a dry run loaded is never committed by a call outside it.
    dry: bool


def staged(ctx: DeviceContext) -> list[Staged]:
    return [each for each in ctx.link.staged if ctx.test or not each.dry]


def apply(
    ctx: DeviceContext,
    texts: Sequence[str],
    options: ChangeOptions,
    backend: Backend | None = None,
) -> ChangeResult:
    """Apply texts as one commit, after whatever this job has left uncommitted."""
    if options.is_scheduled:
        from sproxy.changes.scheduled import asking

        return asking.schedule(ctx, texts, options)
    link = ctx.link
    earlier = [] if options.replace else staged(ctx)
    pieces = earlier + [Staged(text, options.replace, ctx.test) for text in texts]
    link.staged = []
    try:
        whole = replace(options, replace=bool(pieces) and pieces[0].replace)
        intent = intent_of(ctx, [each.text for each in pieces], whole)
        with link.dry() if options.test else link.change(link.changing):
            result = _carry_out(backend or backend_for(ctx), intent, options)
    except Exception as exc:
        return not_begun(ctx, exc)
    link.note_effect(result.effect)
    if result.ok and not options.commit and not options.test:
        link.staged = pieces
    return replace(result, shares=result.shares[len(earlier) :])


def make_plan(backend: Backend, intent: Intent) -> ChangePlan:
    """Work out what an intent would do. The backend holds the plan until a commit or a release."""
    if intent.timer and (why := backend.no_timer()):
        raise Refused(f"revert_in is refused, as {why}")
    if intent.verify and not intent.timer and not backend.no_timer():
        intent = replace(intent, timer=default_timer(backend.ctx))
    return backend.plan(intent)


def _carry_out(backend: Backend, intent: Intent, options: ChangeOptions) -> ChangeResult:
    link, journal = backend.link, DeviceJournal(backend.ctx)
    commits = options.commit and not link.dry_run
    with _turn(backend, journal, commits):
        if commits:
            journal.refuse_if_unfinished()
        backend.open()
        with link.change("an uncommitted candidate may be left" if backend.has_candidate else ""):
            kind: DiffKind = "device" if backend.has_candidate else "computed"
            try:
                if journal.is_locked:
                    backend.clear_leftovers()
                plan = make_plan(backend, intent)
                warnings = [] if commits else _warnings(backend, journal, plan)
                commit = Commit(backend, journal, plan) if commits and plan.diff else None
            except Exception as exc:
                error = link.error or exc
                if not backend.has_candidate:
                    return ChangeResult(error=error, diff_kind=kind)
                note = release(backend) or "Configuration discarded."
                return ChangeResult(error=error, begun=True, notes=(note,), diff_kind=kind)
            if commit is not None:
                return commit.run()
            if warning := release(backend):
                return ChangeResult(error=link.error or Refused(warning), diff_kind=kind)
    if options.test or (link.dry_run and options.commit):
        note = "Configuration discarded."
    else:
        note = _STAGED if plan.diff else "Already configured."
    return ChangeResult(diff=plan.diff, notes=(note, *warnings), diff_kind=kind, shares=plan.shares)


@contextlib.contextmanager
def _turn(backend: Backend, journal: DeviceJournal, commits: bool) -> Iterator[None]:
    """A commit locks the device for the rest of the job.

    A device has room for one candidate, so a preview that uses it locks the device meanwhile.
    """
    briefly = not commits and backend.has_candidate and not journal.is_locked
    if commits:
        journal.lock()
    elif briefly and backend.link.main is None:  # or it would wait for the change that it checks
        with contextlib.suppress(JournalError):  # a preview needs no journal
            journal.lock()
    try:
        yield
    finally:
        if briefly:
            journal.unlock()


def _warnings(backend: Backend, journal: DeviceJournal, plan: ChangePlan) -> list[str]:
    """What a preview says beside its diff."""
    found = []
    with contextlib.suppress(JournalError):
        if why := journal.unfinished():
            found.append(f"A change would be refused: {why}.")
        if plan.diff and plan.intent.save is None:
            work = unsaved.others_work(backend, journal, plan.base.sections)
            if work:
                found.append(f"This change would be refused, as {unsaved.described(work)}")
    if plan.inverse is not None and plan.inverse.unproven:
        found.append(f"This cannot be undone automatically:\n{plan.inverse.unproven}")
    return found
