"""Commits a plan, verifies it, and then keeps it or takes it back."""

from __future__ import annotations

from dataclasses import replace

from msgspec import structs

from sproxy.changes import unsaved
from sproxy.changes.backends.base import Backend, Config, silence_limit
from sproxy.changes.journal import format1, how_to_settle, records
from sproxy.changes.journal.device import DeviceJournal
from sproxy.changes.journal.entry import State
from sproxy.changes.options import duration
from sproxy.changes.plan import ChangePlan
from sproxy.changes.recovery import Recovery, at_stake
from sproxy.changes.result import ChangeResult, DiffKind
from sproxy.changes.settle import PENDING
from sproxy.changes.steps import require_reviewed
from sproxy.changes.verify import baseline, verify
from sproxy.core.effect import Effect
from sproxy.core.errors import DeviceError, Refused
from sproxy.jobs.execution import describe

_MAY_BE_CONFIRMED = "the change passed its check, and may have been confirmed"


class Commit:
    """Making one refuses what must not be sent, and writes the journal. `run` then sends it."""

    def __init__(self, backend: Backend, journal: DeviceJournal, plan: ChangePlan) -> None:
        self._backend, self._journal, self._plan = backend, journal, plan
        self._link, self._intent = backend.link, plan.intent
        if backend.pending():
            raise Refused(PENDING)
        require_reviewed(backend.ctx, plan)
        unsaved.refuse_to_save(unsaved.saved_along(backend, journal, plan))
        check = plan.intent.verify
        self._baseline = None if check is None else baseline(backend.ctx, check)
        backend.check_time(plan)
        if self._link.stopping is not None:
            raise self._link.stopping
        self._entry = journal.begin(plan.intent, records.expected(backend.ctx, plan))
        #: Whether the device has answered the commit, and the config that it then had.
        self._answered = False
        self._reached: Config | None = None
        self._confirming = False

    def run(self) -> ChangeResult:
        self._at_stake(at_stake(self._intent, self._backend))
        try:
            result = self._send()
        except Exception as exc:
            return self._failed(exc)
        return self._keep(result)

    def _at_stake(self, doubt: str) -> None:
        """The runner tells the user this if it has to give the device up."""
        self._link.changing = f"{doubt}; {how_to_settle(self._entry.jid)}"

    def _send(self) -> ChangeResult:
        backend, plan, intent = self._backend, self._plan, self._intent
        backend.forget("running")
        backend.commit(plan)
        self._answered = True
        result = ChangeResult(Effect.CHANGED, plan.diff, diff_kind="device", shares=plan.shares)
        with silence_limit(self._link, bool(intent.timer)):
            if not backend.has_candidate:
                result = replace(result, diff=backend.observe(plan), diff_kind="observed")
            self._reached = backend.running()
            if intent.timer and not backend.pending():
                raise Refused("the device's timer is not running; it may need a longer revert_in")
        if intent.verify is not None and result.diff:
            verify(backend, intent.verify, self._baseline)
        if intent.timer and not (intent.provisional and result.diff):
            if not backend.pending():
                raise Refused("the device's timer ran out before the check had passed")
            self._at_stake(_MAY_BE_CONFIRMED)
            self._confirming = True
            backend.confirm()
            self._entry = structs.replace(self._entry, timer=0)
        return result

    def _failed(self, cause: Exception) -> ChangeResult:
        link = self._link
        lost = link.error is not None or not isinstance(cause, Refused)
        error = link.stopping or link.error or cause
        if lost and link.stopping is None:
            error = DeviceError(f"contact was lost during the change: {describe(error)}")
        recovery = Recovery(self._backend, self._plan, self._answered, self._reached)
        if self._confirming:
            note = f"The outcome is unknown: {_MAY_BE_CONFIRMED}."
            result = ChangeResult(Effect.UNKNOWN, notes=(note,))
        else:
            link.undoing = True
            try:
                result = recovery.run(lost)
            finally:
                link.undoing = False
        if result.effect in (Effect.UNKNOWN, Effect.LEFT) and not recovery.is_taken_back:
            how = how_to_settle(self._entry.jid)
            advice = f"No other change is made on this device until you {how}."
            result = replace(result, notes=(*result.notes, advice))
        elif link.stopping is not None:
            self._journal.note_undone(self._entry)
        else:
            self._journal.forget(self._entry)
        kind: DiffKind = "device" if self._backend.has_candidate else "computed"
        return replace(result, error=error, begun=True, diff_kind=kind)

    def _keep(self, result: ChangeResult) -> ChangeResult:
        """The change is in place. It stays unfinished in the journal until it is saved."""
        backend, intent, journal = self._backend, self._intent, self._journal
        if not result.diff:
            journal.forget(self._entry)
            sent = "Already configured. The lines were sent, and the config reads the same."
            return ChangeResult(notes=(sent, *backend.remarks), diff_kind=result.diff_kind)
        assert self._reached is not None
        self._at_stake("the change is applied, and may not be saved")
        saves, failure = intent.save is not False and not (intent.provisional or intent.held), None
        try:
            if saves:
                backend.save()
                backend.saved()
        except Exception as exc:
            failure = self._link.error or exc
        record = records.observed(backend.ctx, self._plan.base, self._reached, backend.unseen)
        journal.finish(self._entry, State.HELD if intent.held else State.APPLIED, record)
        format1.forget(backend.ctx)
        if failure is not None:
            note = "The change is applied, but may not be saved."
            return replace(result, effect=Effect.LEFT, error=failure, begun=True, notes=(note,))
        if saves:
            journal.note_saved()
        notes = list(backend.remarks)
        if intent.verify is not None:
            notes.append(f"Verified with {intent.verify.function.name} on a new login.")
        if not intent.provisional:
            return replace(result, notes=tuple(notes))
        notes.append(
            f"The device reverts this in {duration(intent.timer)}, unless it is confirmed "
            f"with net.confirm_commit {intent.id}"
        )
        return replace(result, notes=tuple(notes), commit_id=intent.id)
