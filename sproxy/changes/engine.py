"""Takes a change from text to a result: plan it, and then commit, hold or discard it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sproxy.changes.backends import backend_for
from sproxy.changes.backends.base import Backend
from sproxy.changes.commit import commit
from sproxy.changes.options import ChangeOptions, default_timer, intent_of
from sproxy.changes.plan import ChangePlan, Intent
from sproxy.changes.recovery import release
from sproxy.changes.result import ChangeResult, DiffKind, not_begun
from sproxy.core.errors import Refused

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

PENDING = "an earlier change awaits net.confirm_commit or net.cancel_commit; settle that first"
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
    link = backend.link
    backend.open()
    kind: DiffKind = "device" if backend.has_candidate else "computed"
    with link.change("an uncommitted candidate may be left" if backend.has_candidate else ""):
        try:
            plan = make_plan(backend, intent)
            wanted = bool(plan.diff) and options.commit and not link.dry_run
            if wanted and backend.pending():
                raise Refused(PENDING)
            if wanted and link.stopping is not None:
                raise link.stopping
        except Exception as exc:
            error = link.error or exc
            if not backend.has_candidate:
                return ChangeResult(error=error, diff_kind=kind)
            note = release(backend) or "Configuration discarded."
            return ChangeResult(error=error, begun=True, notes=(note,), diff_kind=kind)
        if wanted:
            return commit(backend, plan)
        if warning := release(backend):
            return ChangeResult(error=link.error or Refused(warning), diff_kind=kind)
    if options.test or (link.dry_run and options.commit):
        note = "Configuration discarded."
    else:
        note = _STAGED if plan.diff else "Already configured."
    return ChangeResult(diff=plan.diff, notes=(note,), diff_kind=kind, shares=plan.shares)
