"""Finds other people's unsaved work, which saving a change of ours would save too."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from sproxy.configtree.diff import NO_DIFF, Diff, Operation, between
from sproxy.configtree.scope import topic
from sproxy.core.errors import Refused
from sproxy.platforms.definition import compiled

if TYPE_CHECKING:
    from sproxy.changes.backends.base import Backend
    from sproxy.changes.journal.device import DeviceJournal
    from sproxy.changes.journal.entry import Record
    from sproxy.changes.plan import ChangePlan
    from sproxy.configtree.tree import Tree

#: A line, under the sections that hold it.
Place = tuple[tuple[str, ...], str]
_LINES_SHOWN = 20


def places(diff: Diff) -> set[Place]:
    found = {(each.path, each.line) for each in diff.operations}
    return found | set(map(_order_of, _moved(diff.operations)))


def _moved(operations: Sequence[Operation]) -> set[Place]:
    added = {(each.path, each.line) for each in operations if each.added}
    return added & {(each.path, each.line) for each in operations if not each.added}


def _order_of(place: Place) -> Place:
    """Stands for a list's order. Two diffs of one swap may each name another line as moved."""
    path, line = place
    return (*path, "" if path else topic(line)), ""


def places_of(records: Iterable[Record], backend: Backend) -> set[Place]:
    diffs = (between(each.before, each.after, backend.platform) for each in records)
    return set().union(*map(places, diffs))


def others_work(
    backend: Backend, journal: DeviceJournal, running: Tree, ours: Iterable[Place] = ()
) -> Diff:
    """How `running` differs from the startup config, beyond what sproxy itself left unsaved."""
    if (startup := backend.startup()) is None:
        return NO_DIFF
    if not (found := configured_since(backend, startup, running)):
        return NO_DIFF
    unsaved = (journal.store.record(entry) for entry in journal.entries() if not entry.saved)
    known = places_of(unsaved, backend).union(ours)
    known.update([place for place in _moved(found) if _order_of(place) in known])
    return Diff(tuple(each for each in found if (each.path, each.line) not in known))


def configured_since(backend: Backend, startup: Tree, running: Tree) -> list[Operation]:
    """What the startup config lacks, apart from what the device has learned by itself."""
    is_learned = compiled(backend.platform.config.learned).match
    differing = _unsaved(backend, startup, running).operations
    return [each for each in differing if not any(map(is_learned, (*each.path, each.line)))]


def _unsaved(backend: Backend, startup: Tree, running: Tree) -> Diff:
    is_stored_otherwise = compiled(backend.platform.config.stored_otherwise).match
    found = between(startup, running, backend.platform).operations
    return Diff(tuple(op for op in found if not is_stored_otherwise((*op.path, op.line)[0])))


def lost_in_a_restart(backend: Backend) -> str:
    """Anybody's unsaved work, ours too, or "" if there is known to be none."""
    if not backend.platform.config.startup:
        is_shared = backend.link.driver.transport == "netconf" and backend.has_candidate
        return str(backend.ctx.napalm.compare_config() or "") if is_shared else ""
    if (startup := backend.startup()) is None:
        return "(all of the config, for the startup config is missing or cannot be read)"
    return first_lines(_unsaved(backend, startup, backend.running().sections))


def saved_along(backend: Backend, journal: DeviceJournal, plan: ChangePlan) -> Diff:
    """Other people's work that saving this change would save. What it reverses does not count."""
    if plan.intent.save is not None or not plan.diff:
        return NO_DIFF
    work = others_work(backend, journal, plan.base.sections)
    if not work or plan.expected is None:
        return work
    reversed_by_it = places(between(plan.base.sections, plan.expected, backend.platform))
    return Diff(tuple(op for op in work.operations if (op.path, op.line) not in reversed_by_it))


def first_lines(work: Diff) -> str:
    rows = str(work).split("\n")
    if len(rows) > _LINES_SHOWN:
        rows[_LINES_SHOWN:] = [f"and {len(rows) - _LINES_SHOWN} more lines"]
    return "\n".join(rows)


def described(work: Diff) -> str:
    return (
        "the device has unsaved work that is not sproxy's; add save=true to save it too, or "
        "save=false to save nothing (for a whole job, --save true or --save false):\n"
        + first_lines(work)
    )


def refuse_to_save(work: Diff) -> None:
    if work:
        raise Refused(f"nothing was sent, as {described(work)}")
