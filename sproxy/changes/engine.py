"""Takes a change from text to a result: plan it, and then commit, hold or discard it."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sproxy.changes import steps, unsaved
from sproxy.changes.backends import backend_for
from sproxy.changes.backends.base import Backend
from sproxy.changes.commit import Commit
from sproxy.changes.journal.device import DeviceJournal
from sproxy.changes.journal.store import JournalError
from sproxy.changes.options import ChangeOptions, Intent, Owned, default_timer, intent_of
from sproxy.changes.plan import ChangePlan
from sproxy.changes.recovery import release
from sproxy.changes.result import ChangeResult, DiffKind, not_begun
from sproxy.changes.settle import PENDING, refuse_in_a_plan
from sproxy.configtree.diff import NO_DIFF
from sproxy.core.errors import DeviceError, Refused
from sproxy.jobs.execution import describe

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
    #: Whether the text was worked out from the device's own config.
    derived: bool = False
    owned: Owned | None = None


def staged(ctx: DeviceContext) -> list[Staged]:
    return [each for each in ctx.link.staged if ctx.test or not each.dry]


def apply(
    ctx: DeviceContext,
    texts: Sequence[str],
    options: ChangeOptions,
    backend: Backend | None = None,
    derived: Collection[int] = (),
    owned: Sequence[Owned | None] = (),
) -> ChangeResult:
    """Apply texts as one commit, after whatever this job has left uncommitted.

    `derived` has the positions of the texts that were worked out from the device's own config.
    `owned` has what each text owns.
    """
    owned = owned or [None] * len(texts)
    if options.is_scheduled:
        from sproxy.changes.scheduled import asking

        refuse_in_a_plan(ctx, "a scheduled commit")
        return asking.schedule(ctx, texts, options, owned)
    link = ctx.link
    holds = ctx.terms.atomic and not (ctx.test or options.test)
    held = link.memory.get("held", []) if holds and not options.replace else []
    earlier = [] if options.replace else staged(ctx)
    new = [
        Staged(text, options.replace, ctx.test, at in derived, owned[at])
        for at, text in enumerate(texts)
    ]
    link.staged = []
    if holds:
        result = _hold(ctx, [*held, *earlier, *new], options, backend)
    else:
        result = _apply(ctx, [*earlier, *new], options, backend)
    if result.ok and not options.commit and not options.test:
        link.staged = [*earlier, *new]
    result = replace(result, shares=result.shares[len(held) + len(earlier) :])
    if held and result.ok:  # the diff so far includes what earlier calls have reported
        return replace(result, diff=sum(result.shares, NO_DIFF))
    return result


def _apply(
    ctx: DeviceContext,
    pieces: Sequence[Staged],
    options: ChangeOptions,
    backend: Backend | None,
    held: bool = False,
) -> ChangeResult:
    link = ctx.link
    try:
        whole = replace(options, replace=bool(pieces) and pieces[0].replace)
        derived = tuple(at for at, piece in enumerate(pieces) if piece.derived)
        intent = intent_of(ctx, [piece.text for piece in pieces], whole)
        owned = tuple(piece.owned for piece in pieces)
        intent = replace(intent, held=held, derived=derived, owned=owned)
        with link.dry() if options.test else link.change(link.changing):
            result = _carry_out(backend or backend_for(ctx), intent, options)
    except Exception as exc:
        return not_begun(ctx, exc)
    link.note_effect(result.effect)
    return result


def _hold(
    ctx: DeviceContext, pieces: list[Staged], options: ChangeOptions, backend: Backend | None
) -> ChangeResult:
    """In an all-or-none job, a device gets one commit, when the function has succeeded.

    A device has one timer, which could not guard a second commit.
    """

    def commit_all() -> None:
        done = _apply(ctx, pieces, options, backend, held=True)
        if done.error is not None:
            told = "\n".join([describe(done.error), *done.notes])
            error = DeviceError(told)
            error.status, error.effect = getattr(done.error, "status", "failed"), done.effect
            error.value = {"result": False, "comment": told, "outcome": done.effect.value}
            raise error

    link = ctx.link
    DeviceJournal(ctx).lock()
    link.memory["share configs"] = True
    result = _apply(ctx, pieces, replace(options, commit=False), backend)
    if result.ok and options.commit:
        link.memory["held"], link.last_step = pieces, commit_all
        return replace(result, notes=() if result.diff else ("Already configured.",))
    return result


def make_plan(backend: Backend, intent: Intent, commits: bool = True) -> ChangePlan:
    """Work out what an intent would do. The backend holds the plan until a commit or a release."""
    if intent.timer and (why := backend.no_timer()):
        raise Refused(f"revert_in is refused, as {why}")
    if intent.verify and not intent.timer and not backend.no_timer():
        typed = 0 if backend.has_candidate else sum(text.count("\n") for text in intent.texts)
        intent = replace(intent, timer=default_timer(backend.ctx, typed))
    if intent.held and not backend.no_timer():
        intent = replace(intent, timer=backend.ctx.terms.timer, provisional=True)
    if any(intent.owned):
        from sproxy.changes import ownership

        intent = ownership.resolved(backend, intent, commits)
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
                plan = make_plan(backend, intent, options.commit)
                kind = kind if backend.has_candidate else "computed"
                warnings = [] if commits else _review(backend, journal, plan, options)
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


def _review(
    backend: Backend, journal: DeviceJournal, plan: ChangePlan, options: ChangeOptions
) -> list[str]:
    """What a preview says beside its diff. In a job that makes a plan, this notes the step too."""
    ctx, obstacles, notes = backend.ctx, [], [*plan.doubts]
    with contextlib.suppress(JournalError):
        if why := journal.unfinished():
            obstacles.append(why)
        if work := unsaved.saved_along(backend, journal, plan):
            obstacles.append(unsaved.described(work))
    unproven = plan.inverse.unproven if plan.inverse is not None else NO_DIFF
    if unproven:
        notes.append(f"This cannot be undone automatically:\n{unproven}")
    if ctx.terms.planning and options.commit:
        has_timer = bool(plan.diff) and not backend.no_timer()
        if plan.diff and backend.pending():
            obstacles.append(PENDING)
        if ctx.terms.atomic and plan.diff and not has_timer:
            if unproven:
                obstacles.append("the device has no timer, and the change cannot be undone")
            notes.append(
                "The device has no timer: if sproxy dies, only a rollback takes this back."
            )
        steps.note(ctx, steps.step_of(ctx, plan, has_timer, next(iter(obstacles), "")))
    return [*(f"The change would be refused, as {why}" for why in obstacles), *notes]
