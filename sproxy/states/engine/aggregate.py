"""Salt's `mod_aggregate` hook: which states it absorbs, and each one's share of the changes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sproxy.core.data import clone
from sproxy.core.errors import DeviceError
from sproxy.plugins.function import Call, Function
from sproxy.states.engine.compile import OPTIONS
from sproxy.states.engine.model import Outcome, Step

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

#: Arguments about a state's commit that only its own function can honour.
OWN_COMMIT = ("commit", "save", "verify", "commit_in", "commit_at", "revert_at")


def alike(first: Step, other: Step) -> bool:
    """Whether a hook may be offered `other` to merge into `first`."""
    return (
        other.module == first.module
        and not (first.args.get("replace") or other.args.get("replace"))
        and all(other.args.get(key) == first.args.get(key) for key in ("revert_in", *OWN_COMMIT))
    )


def absorb(
    ctx: DeviceContext, hook: Function, offered: list[Step], running: dict[str, Outcome]
) -> tuple[Call, list[Step]]:
    """Give the call that stands for the first of the offered states, and the states it covers.

    Those are always a leading run. If the hook passes over a state, it is asked again without
    what follows, which would otherwise run before that state.
    """
    first = offered[0]
    while True:
        chunks = [step.low(ctx.config.saltenv) for step in offered]
        low, *rest = chunks
        merged = hook.func(ctx, low, chunks, clone(running))
        marks = [bool(chunk.get("__agg__")) for chunk in rest]
        count = [*marks, False].index(False)
        if not any(marks[count:]):
            break
        offered = offered[: count + 1]
    if not count:
        return first.call, [first]
    if not isinstance(merged, dict):
        raise DeviceError(f"{hook.name} must return the low data that it was given")
    own = (*OPTIONS, "state", "fun")
    args = {k: v for k, v in merged.items() if k not in own and not str(k).startswith("__")}
    function = ctx.loader.function(f"{first.module}.{merged.get('fun', first.fun)}", "states")
    call = function.bind((), args)
    test = call.test or first.call.test
    return Call(function, call.args, call.kwargs, test), offered[: count + 1]


def divide(whole: Outcome, steps: Sequence[Step]) -> list[Outcome]:
    """Give each state the changes, less the keys and items that only other states name."""
    if len(steps) == 1:
        return [whole]
    words = [{step.id, *_words(step.args)} for step in steps]
    everyone = set().union(*words)
    found = []
    for own in words:
        share = whole | {"changes": _without(whole["changes"], own, everyone - own)}
        if share["result"] is None and whole["changes"] and not share["changes"]:
            share["result"] = True
        found.append(share)
    return found


def _words(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, Mapping):
        if depth:  # the outermost keys are the names of arguments
            yield from map(str, value)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _words(item, depth + 1)
    elif not isinstance(value, bool | None):
        yield str(value)


def _without(value: Any, own: set[str], others: set[str]) -> Any:
    if isinstance(value, list):
        return [item for item in value if str(item) not in others]
    if not isinstance(value, Mapping):
        return value
    kept = {}
    for key, item in value.items():
        if str(key) not in others:
            share = item if str(key) in own else _without(item, own, others)
            if share or not item:
                kept[key] = share
    return kept
