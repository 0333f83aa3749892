"""Save a device's state before a maintenance, and see what it gained and lost afterwards."""

from __future__ import annotations

import functools
import itertools
import time
from collections.abc import Iterable
from typing import Any

from sproxy.checks.expected import names, seconds_to_wait
from sproxy.checks.sections import READERS, USUAL, differences
from sproxy.checks.store import Snapshot, Store
from sproxy.checks.verdict import Case, Verdict, attempt, case, converge, verdict
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, first_few, suggest_or_list
from sproxy.plugins.function import offline, read_only

#: How many items a section's case and its comment show. `differences` has them all.
_SHOWN, _NAMED = 50, 3


def _sections(given: Any) -> list[str]:
    chosen = names(given, "sections")
    for name in chosen:
        if name not in READERS:
            raise DeviceError(f"there is no section {name!r}{suggest_or_list(name, READERS)}")
    return chosen


def _take(ctx: DeviceContext, name: str, sections: Iterable[str]) -> Snapshot:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    snapshot = Snapshot(name, ctx.name, now, {}, {})
    for section in sections:
        if section not in READERS:
            snapshot.unread[section] = "this sproxy does not know the section"
            continue
        items, problem = attempt(ctx, functools.partial(READERS[section], ctx))
        if problem:
            snapshot.unread[section] = ctx.secrets.mask(problem)
        else:
            snapshot.sections[section] = items
    return snapshot


def _reasons(unread: dict[str, str]) -> str:
    return "; ".join(f"{section}: {why}" for section, why in unread.items())


@read_only
def save(
    ctx: DeviceContext,
    name: str,
    sections: str | list[str] | None = None,
    directory: str | None = None,
    replace: bool = False,
) -> dict[str, Any]:
    """Save ports, addresses, BGP and LLDP neighbours and routes under a name.

    A name that is taken is refused, unless replace=true.

        sproxy '*' snapshot.save before
    """
    store, chosen = Store(ctx, directory), _sections(sections)
    path = store.path(name)
    existed = path.exists()
    if existed and not replace:
        raise DeviceError(
            f"the snapshot {name!r} exists already, in {path}; "
            "choose another name, or pass replace=true"
        )
    snapshot = _take(ctx, name, chosen or USUAL)
    if snapshot.unread and (chosen or not snapshot.sections):
        raise DeviceError(f"nothing was saved, as this cannot be read: {_reasons(snapshot.unread)}")
    if existed and snapshot.unread:
        held = {section for old in store.all() if old.name == name for section in old.sections}
        if lost := {section: why for section, why in snapshot.unread.items() if section in held}:
            raise DeviceError(
                f"the older snapshot was kept, as it holds what cannot be read now: "
                f"{_reasons(lost)}; `snapshot.delete` removes it"
            )
    comment = "Saved, in place of an older one." if existed else "Saved."
    if ctx.test:
        comment = "Not saved, as this is a dry run."
    else:
        store.write(snapshot)
    if snapshot.unread:
        comment += f" Left out {_reasons(snapshot.unread)}"
    counts = {section: len(items) for section, items in snapshot.sections.items()}
    return {"result": True, "comment": comment, "path": str(path), "items": counts}


def _case(section: str, found: dict[str, dict[str, Any]], count: int, strict: bool) -> Case:
    if not found:
        return case(section, True, f"{count} as before", f"{count} as before")
    order = [kind for kind in ("lost", "changed", "gained") if kind in found]
    shown = list(itertools.islice((pair for kind in order for pair in found[kind].items()), _SHOWN))
    before, after = ({item: pair[side] for item, pair in shown} for side in ("before", "after"))
    phrases = [f"{kind} {first_few(list(found[kind]), _NAMED)}" for kind in order]
    return case(section, order == ["gained"] and not strict, before, after, "; ".join(phrases))


@read_only
def diff(
    ctx: DeviceContext,
    name: str,
    other: str | None = None,
    sections: str | list[str] | None = None,
    directory: str | None = None,
    strict: bool = False,
    wait: float | None = None,
) -> Verdict:
    """Compare the device, or the snapshot `other`, with a snapshot.

    It fails if anything was lost or changed, and with strict=true if anything was gained.

        sproxy '*' snapshot.diff before wait=30
    """
    if other == name:
        raise DeviceError(f"{name!r} cannot differ from itself; name another snapshot, or none")
    if other is not None and wait:
        raise DeviceError("wait has no effect on two saved snapshots; leave it out")
    store = Store(ctx, directory)
    before, saved = store.read(name), None if other is None else store.read(other)
    chosen = _sections(sections) or list(before.sections)
    if absent := [section for section in chosen if section not in before.sections]:
        raise DeviceError(f"the snapshot {name!r} does not hold {', '.join(absent)}")

    def once() -> Verdict:
        after = saved or _take(ctx, name, chosen)
        cases, found = [], {}
        for section in chosen:
            old, new = before.sections[section], after.sections.get(section)
            if new is None:
                why = after.unread.get(section, f"the snapshot {other!r} does not hold it")
                cases.append(case(section, False, "an answer", None, why))
                continue
            found[section] = differences(old, new)
            cases.append(_case(section, found[section], len(old), strict))
        if not any(before.sections[section] for section in chosen):
            cases.append(case(name, False, "some items", None, "it has nothing to compare with"))
        answer = verdict(ctx, cases)
        notes = [f"{c['name']}: {c['comment']}." for c in cases if c["result"] and c["comment"]]
        if before.unread and not sections:
            notes.append(f"Not in the snapshot: {', '.join(before.unread)}.")
        answer["comment"] = " ".join([answer["comment"].rstrip(".") + ".", *notes])
        return answer | {"since": before.time, "differences": {k: v for k, v in found.items() if v}}

    return converge(ctx, 0 if saved else seconds_to_wait(ctx, wait), once)


@offline
def list_(ctx: DeviceContext, directory: str | None = None) -> list[dict[str, Any]]:
    """List the device's snapshots, oldest first, each with its name, time and sections."""
    found = Store(ctx, directory).all()
    return [{"name": s.name, "time": s.time, "sections": list(s.sections)} for s in found]


@offline
def delete(ctx: DeviceContext, name: str, directory: str | None = None) -> dict[str, Any]:
    """Delete the device's snapshot of that name."""
    store = Store(ctx, directory)
    if ctx.test:
        store.read(name)
        return {"result": True, "comment": "Not deleted, as this is a dry run."}
    store.delete(name)
    return {"result": True, "comment": "Deleted."}
