"""Commits a plan, verifies it, and then keeps it or takes it back."""

from __future__ import annotations

from dataclasses import replace

from sproxy.changes import history
from sproxy.changes.backends.base import Backend, silence_limit
from sproxy.changes.options import duration
from sproxy.changes.plan import ChangePlan, Intent
from sproxy.changes.recovery import at_stake, recover
from sproxy.changes.result import ChangeResult, DiffKind
from sproxy.changes.verify import baseline, verify
from sproxy.core.effect import Effect
from sproxy.core.errors import DeviceError, Refused
from sproxy.jobs.execution import describe


def commit(backend: Backend, plan: ChangePlan) -> ChangeResult:
    link, intent = backend.link, plan.intent
    kind: DiffKind = "device" if backend.has_candidate else "computed"
    result = ChangeResult(Effect.CHANGED, plan.diff, diff_kind=kind, shares=plan.shares)
    before = intent.verify and baseline(backend.ctx, intent.verify)
    committed = confirming = False
    link.changing = at_stake(intent, backend)
    try:
        backend.commit(plan)
        committed = True
        with silence_limit(link, bool(intent.timer)):
            if not backend.has_candidate:
                result = replace(result, diff=backend.drift(), diff_kind="observed")
            if intent.timer and not backend.pending():
                raise Refused("the device's timer is not running; it may need a longer revert_in")
        if intent.verify is not None and result.diff:
            if not intent.timer:
                backend.await_check()
            verify(backend, intent.verify, before)
        if intent.timer and not (intent.provisional and result.diff):
            if not backend.pending():
                raise Refused("the device's timer ran out before the check had passed")
            link.changing = "the change passed its check, and may have been confirmed"
            confirming = True
            backend.confirm()
    except Exception as exc:
        lost = link.error is not None or not isinstance(exc, Refused)
        error = link.stopping or link.error or exc
        if lost and link.stopping is None:
            error = DeviceError(f"contact was lost during the change: {describe(error)}")
        if confirming:
            note = f"The outcome is unknown: {link.changing}."
            failure = ChangeResult(Effect.UNKNOWN, notes=(note,))
        else:
            failure = recover(backend, intent, lost=lost, committed=committed)
        if failure.effect in (Effect.UNKNOWN, Effect.LEFT):
            history.forget(backend.ctx)  # or a rollback would take back the change before it
        return replace(failure, error=error, begun=True, diff_kind=result.diff_kind)
    return _keep(backend, intent, result)


def _keep(backend: Backend, intent: Intent, result: ChangeResult) -> ChangeResult:
    """The change is in place. Save it, and note how to take it back."""
    if not result.diff:
        sent = "Already configured. The lines were sent, and the config reads the same."
        return ChangeResult(notes=(sent, *backend.remarks), diff_kind=result.diff_kind)
    backend.link.changing = "the change is applied, and may not be saved"
    try:
        history.forget(backend.ctx)
        backend.remember(intent)
        if intent.save and not intent.provisional:
            backend.save()
    except Exception as exc:
        note = "The change is applied, but may not be saved."
        error = backend.link.error or exc
        return replace(result, effect=Effect.LEFT, error=error, begun=True, notes=(note,))
    notes = list(backend.remarks)
    if intent.verify is not None:
        notes.append(f"Verified with {intent.verify.function.name} on a new login.")
    if intent.provisional:
        notes.append(
            f"The device reverts this in {duration(intent.timer)}, unless it is confirmed "
            f"with net.confirm_commit {intent.id}"
        )
    return replace(result, notes=tuple(notes), commit_id=intent.id if intent.provisional else "")
