"""The way back. A failed change, `net.rollback` and `jobs rollback` all take it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from sproxy.changes.backends.base import Backend, Config, Undone
from sproxy.changes.journal.entry import Record
from sproxy.configtree.diff import Diff, Operation, between
from sproxy.configtree.draft import Path
from sproxy.configtree.inverse import inverse
from sproxy.configtree.merge import excerpts, without_change
from sproxy.configtree.scope import Scope
from sproxy.configtree.tree import Tree

if TYPE_CHECKING:
    from sproxy.changes.plan import ChangePlan

#: Given the config as it is, the config as it should be.
Goal = Callable[[Tree], Tree]
#: A line may be refused until another has gone back, so what is left is tried again.
_PASSES = 3


def restore(
    backend: Backend,
    goal: Goal | None,
    exact: Record | None = None,
    commits: int = 1,
    moving: Collection[Path] = (),
) -> Config:
    """Bring the config to `goal`, and give it as it then is.

    The device's own copy of the earlier config is used if nothing has changed since `exact`.
    Otherwise only commands that are proven to lead back are sent.
    """
    now = backend.running()
    if exact is not None and exact.after_digest == now.digest:
        backend.forget("running")
        if backend.restore_kept(exact, commits):
            now = backend.reread()
    for _ in range(_PASSES if goal and now.tree is not None else 0):
        assert goal is not None
        commands = inverse(goal(now.sections), now.sections, backend.platform, moving).commands
        if not commands:
            break
        backend.forget("running")
        with backend.link.latin1.restoring():
            backend.send_back(commands)
        earlier, now = now, backend.reread()
        if not backend.compare(earlier, now):
            break
    return now


def undo(backend: Backend, plan: ChangePlan, committed: Config | None) -> Undone:
    """Take back a change that has just failed. `committed` is the config that it left, if known."""
    platform, base = backend.platform, plan.base
    if typed := backend.typed():
        observed = backend.compare(base, backend.running())
        scope = Scope(base.sections, typed, platform)
        scope.note(observed)
        # A checkpoint would take back other people's work too.
        if not between(base.sections, scope.undone(backend.running().sections), platform):
            backend.restore_checkpoint()
        reached = restore(backend, scope.undone).sections
        goal = scope.undone(reached)
        unseen = Diff(tuple(Operation(True, (), text) for text in backend.unseen))
        return Undone(
            between(goal, reached, platform) + unseen,
            between(base.sections, goal, platform),
            observed.without(scope.expected + between(base.sections, reached, platform)),
        )
    after = (committed or backend.running()).sections
    sections = excerpts(base.sections, after, platform)
    exact = None
    if committed is not None:
        exact = Record(before_digest=base.digest, after_digest=committed.digest)
    now = restore(backend, lambda now: without_change(now, *sections, platform).tree, exact)
    return Undone(backend.compare(base, now))
