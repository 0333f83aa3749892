"""Takes back a job's commits on one device, and keeps what has been done there since."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import dropwhile, pairwise
from typing import TYPE_CHECKING

from msgspec import structs

from sproxy.changes import unsaved
from sproxy.changes.attribution import Attribution
from sproxy.changes.backends.base import Backend, Config
from sproxy.changes.journal import format1, how_to_settle
from sproxy.changes.journal.device import DeviceJournal
from sproxy.changes.journal.entry import Entry, Record, State
from sproxy.changes.restore import restore
from sproxy.changes.result import ChangeResult
from sproxy.changes.settle import PENDING, attempt, cancel_timer, locked_journal, save
from sproxy.configtree import tree as trees
from sproxy.configtree.diff import NO_DIFF, Diff, Operation, between
from sproxy.configtree.merge import Merged, excerpts, without_change
from sproxy.core.effect import Effect
from sproxy.core.errors import DeviceError, Refused

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

_BY_HAND = "undo it with net.load_config"
_NO_KEY = (
    "The lines that may hold a secret were not taken back: they are sealed with a key that is not "
    "here. Set SPROXY_KEY to that key, and run this again."
)


def rollback(ctx: DeviceContext, jid: str | None, save: bool | None) -> ChangeResult:
    """Without `jid`, the job is the latest that changed any of this job's targets."""
    if save is None and ctx.config.save is False:
        save = False
    try:
        journal = locked_journal(ctx)
        entries = journal.entries()
        job = jid or _latest_job(ctx, journal, entries)
        if job is None:
            return attempt(ctx, journal, lambda backend: _from_format_1(backend, journal, save))
        ours = [entry for entry in entries if entry.jid == job]
        live = [entry for entry in ours if entry.state is not State.ROLLED_BACK]
        if not live:
            _check_nothing_to_do(ctx, journal, job, ours, named=jid is not None)
            done = "is already rolled back on" if ours else "did not change"
            return ChangeResult(notes=(f"Left alone: job {job} {done} this device.",))
        journal.refuse_if_unfinished(but_for=job)
    except Refused as exc:
        return ChangeResult(error=exc)
    if job == ctx.jid and jid is None:  # a module that has made several takes back its last
        live = live[-1:]

    def step(backend: Backend) -> ChangeResult:
        records = [journal.store.record(entry) for entry in live]
        return _Rollback(backend, journal, live, records, save).run(live[-1] == entries[-1], jid)

    return attempt(ctx, journal, step)


def _check_nothing_to_do(
    ctx: DeviceContext, journal: DeviceJournal, job: str, ours: list[Entry], named: bool
) -> None:
    """Leaving a device alone is a success only if the request made sense."""

    def summary() -> tuple[dict[str, str], bool]:
        targets = {*ctx.targets, ctx.name}
        entries = [entry for entry in journal.store.of_job(job) if entry.device in targets]
        done = (e.state is State.ROLLED_BACK and e.rolled_back_by != ctx.jid for e in entries)
        return {entry.device: entry.address for entry in entries}, all(done)

    addresses, was_rolled_back = ctx.link.loop.once(("job in the journal", job), summary)
    if not addresses:
        raise Refused(
            f"the journal has no change of job {job} on the targeted devices; "
            "`sproxyctl jobs list` lists jobs"
        )
    if ctx.name in addresses and not ours:
        raise Refused(
            f"job {job} changed {ctx.name} at {addresses[ctx.name]}, and it is now at "
            f"{journal.address}; {_BY_HAND}"
        )
    if not named and (was_rolled_back or (ours and job == ctx.jid)):
        raise Refused(
            f"there is no change to roll back: the latest, of job {job}, is already taken back; "
            "`sproxyctl jobs rollback JID` takes back an earlier job"
        )


def _latest_job(ctx: DeviceContext, journal: DeviceJournal, entries: list[Entry]) -> str | None:
    if entries and entries[-1].jid == ctx.jid:
        return ctx.jid
    # The device's own entries count too, as another config folder may have made them.
    among_targets = ctx.link.loop.once(
        ("latest change", ctx.jid), lambda: journal.store.latest(set(ctx.targets), journal.folder)
    )
    known = [entry for entry in (*entries[-1:], among_targets) if entry is not None]
    return max(known, key=lambda entry: entry.time).jid if known else None


def _from_format_1(backend: Backend, journal: DeviceJournal, save: bool | None) -> ChangeResult:
    ctx = backend.ctx
    if backend.pending():
        return cancel_timer(backend, journal)
    content = format1.read(ctx)
    record = format1.record(content, backend.running()) if content else None
    if record is None:
        raise Refused(
            f"there is no change to roll back: {ctx.config.cachedir / 'changes'} records none; "
            f"{_BY_HAND}, or run the driver's own rollback with napalm.call"
        )
    # It moves to the journal when the rollback starts, so that one cut short can be run again.
    entry = Entry(
        id=f"{content.get('id')}-{ctx.jid}",
        jid=ctx.jid,
        device=ctx.name,
        address=journal.address,
        folder=journal.folder,
        state=State.APPLIED,
        save=None if content.get("save", True) else False,
    )
    return _Rollback(backend, journal, [entry], [record], save, is_new=True).run(False, None)


def _net(diff: Diff) -> list[Operation]:
    """The operations of a diff, without those of lines that only move."""
    found = set(diff.operations)
    return [each for each in diff.operations if each._replace(added=not each.added) not in found]


class _Rollback:
    def __init__(
        self,
        backend: Backend,
        journal: DeviceJournal,
        entries: Sequence[Entry],
        records: Sequence[Record],
        save: bool | None,
        is_new: bool = False,
    ) -> None:
        self._backend, self._journal, self._platform = backend, journal, backend.platform
        self._entries, self._records = entries, list(records)
        self._save, self._is_new = save, is_new
        self._notes: list[str] = []
        self._moving = {place for entry in entries for place in entry.moving}

    def run(self, is_last: bool, jid: str | None) -> ChangeResult:
        """`is_last` says that no later commit of ours is on the device."""
        backend, link = self._backend, self._backend.link
        start = backend.running()
        under_timer = backend.pending()
        if under_timer and not (is_last and self._entries[-1].timer):
            if jid is not None:
                raise Refused(PENDING)
            return cancel_timer(backend, self._journal)
        digest = self._records[-1].after_digest
        if under_timer and jid is not None and digest not in ("", start.digest):
            raise Refused(
                "a timer is running, and may be somebody else's, as the config has changed since "
                "this job; settle it first, with net.confirm_commit or net.cancel_commit"
            )
        self._attribute(start)
        if under_timer and len(self._entries) == 1:
            return cancel_timer(backend, self._journal)
        goal = self._checked_goal(start)
        saves = self._saves(goal)
        if link.dry_run:
            self._note_order(start.sections)
            diff = NO_DIFF if goal is None else between(start.sections, goal, self._platform)
            if goal is None:
                self._notes.append("Its diff is not known beforehand, so none is shown.")
            notes = ("The last change would be rolled back.", *self._notes)
            return ChangeResult(diff=diff, notes=notes, diff_kind="computed")
        if link.stopping is not None:
            raise link.stopping
        self._mark(State.ROLLING_BACK)
        link.changing = f"the rollback may be partly applied; {how_to_settle(self._entries[0].jid)}"
        if under_timer:
            backend.cancel()
            backend.forget("running")
        reached = self._restore(by_sections=goal is not None)
        diff = backend.compare(start, reached)
        if problem := self._what_is_left(reached, by_sections=goal is not None):
            error = DeviceError("\n".join([*dict.fromkeys(backend.remarks), problem]))
            return ChangeResult(Effect.LEFT, diff, error=error, begun=True)
        self._note_order(reached.sections)
        if saves:
            save(backend, self._journal, "the change is rolled back")
        self._mark(State.ROLLED_BACK, saved=saves)
        effect = Effect.CHANGED if diff or saves or not start.text else Effect.UNCHANGED
        if not diff and start.text:
            self._notes.insert(0, "Nothing of the change was on the device.")
        return ChangeResult(effect, diff, tuple(self._notes), diff_kind="observed")

    def _attribute(self, now: Config) -> None:
        """Work out how far each commit that was cut short had come."""
        for at, record in enumerate(self._records):
            if record.observed or not record.config or now.tree is None:
                continue
            base = trees.parse(record.config, self._platform)
            reached = Attribution(record, self._platform).as_changed(base, now.tree)
            before, after = excerpts(base, reached, self._platform)
            self._records[at] = structs.replace(record, before=before, after=after)
            if others := between(reached, now.tree, self._platform):
                self._notes.append(
                    f"This has changed too, and is left alone as somebody else's work:\n{others}"
                )
        if hidden := [line for record in self._records for line in record.hidden]:
            listed = "\n".join(hidden)
            self._notes.append(f"The config does not show these, so they stay:\n{listed}")

    def _checked_goal(self, now: Config) -> trees.Tree | None:
        """The config to return to, or None if only the device's own copy of it will do."""
        first, last = self._records[0], self._records[-1]
        has_sections = any(each.before or each.after or not each.observed for each in self._records)
        if now.tree is None or (self._backend.has_candidate and not has_sections):
            if now.digest not in (first.before_digest, last.after_digest):
                raise Refused(
                    "the config has changed since, or the change was cut short, and on this "
                    f"device only the whole config can be rolled back; {_BY_HAND}"
                )
            return None
        merged = self._merged(now.tree)
        overlaps = merged.overlaps or self._done_again(now.tree, merged.tree)
        if not any(entry.is_unfinished for entry in self._entries):
            overlaps += merged.missing
        if overlaps:
            raise Refused(
                "this has changed since the change was made, so rolling that back could lose "
                f"later work; {_BY_HAND}:\n{overlaps}"
            )
        self._moving.update(merged.moving)
        return merged.tree

    def _done_again(self, now: trees.Tree, goal: trees.Tree) -> Diff:
        """What the rollback would take back although a later job has done it anew."""
        first = self._entries[0]
        since = dropwhile(lambda entry: entry.id != first.id, self._journal.entries())
        done: set[Operation] = set()
        for entry in since:
            if entry.jid != first.jid and entry.state is not State.ROLLED_BACK:
                record = self._journal.store.record(entry)
                done.update(_net(between(record.before, record.after, self._platform)))
        ours = _net(between(goal, now, self._platform)) if done else []
        return Diff(tuple(each for each in ours if each in done))

    def _note_order(self, config: trees.Tree) -> None:
        if displaced := self._merged(config).displaced:
            self._notes.append(
                "The order differs: this goes back at the end of its list, as those that followed "
                f"it cannot safely be retyped:\n{displaced}"
            )

    def _merged(self, tree: trees.Tree) -> Merged:
        overlaps = displaced = missing = NO_DIFF
        moving = frozenset(self._moving)
        for record in reversed(self._records):
            merged = without_change(tree, record.before, record.after, self._platform, moving)
            tree, moving = merged.tree, merged.moving
            overlaps, displaced = overlaps + merged.overlaps, displaced + merged.displaced
            missing += merged.missing
        return Merged(tree, overlaps, moving, displaced, missing)

    def _saves(self, goal: trees.Tree | None) -> bool:
        """A rollback saves if the startup config holds any of the change."""
        if self._save is not None:
            return self._save
        backend = self._backend
        startup = None if goal is None else backend.startup()
        if goal is None or startup is None:
            return any(entry.save is not False for entry in self._entries)
        stored = [self._journal.store.record(e) for e in self._entries if not self._is_new]
        ours = unsaved.places_of([*self._records, *stored], backend)
        if ours.isdisjoint(unsaved.places(between(startup, goal, self._platform))):
            return False
        if backend.ctx.config.save:
            return True
        work = unsaved.others_work(backend, self._journal, goal, ours)
        if work and backend.link.dry_run:
            self._notes.append(f"It would be refused, as {unsaved.described(work)}")
        else:
            unsaved.refuse_to_save(work)
        return True

    def _restore(self, by_sections: bool) -> Config:
        records = self._records
        # The device's copy from before the first commit also lacks anything done in between.
        unbroken = all(a.after_digest == b.before_digest for a, b in pairwise(records))
        exact = structs.replace(records[0], after_digest=records[-1].after_digest)
        usable = unbroken and records[-1].observed and (exact.before_digest or not by_sections)
        goal = (lambda now: self._merged(now).tree) if by_sections else None
        self._backend.link.latin1.expect(word for record in records for word in record.latin1)
        return restore(self._backend, goal, exact if usable else None, len(records), self._moving)

    def _what_is_left(self, reached: Config, by_sections: bool) -> str:
        if not by_sections:
            if reached.digest == self._records[0].before_digest:
                return ""
            return "The rollback is incomplete: the device did not return to the earlier config."
        if left := between(self._merged(reached.sections).tree, reached.sections, self._platform):
            return f"The rollback is incomplete. This is left of the change:\n{left}"
        return _NO_KEY if any(record.incomplete for record in self._records) else ""

    def _mark(self, state: State, saved: bool = False) -> None:
        if self._is_new:
            self._journal.adopt(self._entries[0], self._records[0])
            format1.forget(self._backend.ctx)
            self._is_new = False
        jid, moving = self._backend.ctx.jid, tuple(sorted(self._moving))
        self._journal.mark(
            structs.replace(
                entry, state=state, saved=saved, timer=0, rolled_back_by=jid, moving=moving
            )
            for entry in self._entries
        )
