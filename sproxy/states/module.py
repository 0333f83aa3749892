"""Call a function from an SLS file, usually because another state changed or failed."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from sproxy.changes import steps
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, UsageError
from sproxy.core.plain import plain
from sproxy.core.results import failure
from sproxy.plugins.function import Call, trait
from sproxy.states.engine.candidate import pending
from sproxy.states.engine.model import Outcome, outcome


def _calls(ctx: DeviceContext, written: Mapping[str, Any]) -> list[Call]:
    kwargs = {key: value for key, value in written.items() if key not in ("name", "test")}
    if not any("." in key for key in kwargs):
        return [ctx.loader.function(written["name"]).bind((), kwargs)]
    calls = []
    for name, items in kwargs.items():
        if not isinstance(items, list | None):
            raise UsageError(f"{name} must be a function, with a list of its arguments under it")
        named = {k: v for item in items or () if isinstance(item, dict) for k, v in item.items()}
        args = [item for item in items or () if not isinstance(item, dict)]
        calls.append(ctx.loader.function(name).bind(args, named))
    return calls


def _is_opaque(call: Call) -> bool:
    """Whether the call may change the device in a way that its dry run would not tell a plan."""
    return not (call.function.trait("read_only") or call.function.trait("notes_effects"))


def _text(call: Call) -> str:
    return f"{call.function.name} {json.dumps(plain([call.args, call.kwargs]), sort_keys=True)}"


def _foresee(ctx: DeviceContext, call: Call) -> str:
    """Note a call's steps in the plan that the job is making. Give its diff, if it has one."""
    if _is_opaque(call):
        steps.keep_to_plan(ctx, _text(call))
    elif not call.function.trait("read_only"):
        value = ctx.invoke(replace(call, test=True))
        if (cause := failure(value)) is not None:
            raise DeviceError(f"{call.function.name}: {cause}")
        return str(value.get("diff") or "")
    return ""


@trait("check", _calls)
def run(ctx: DeviceContext, name: str, **kwargs: Any) -> Outcome:
    """Call `name` with the other arguments, or each `module.function:` that is listed.

    The values are the state's changes. In a dry run nothing is called, but a plan previews loads.
    """
    calls = _calls(ctx, {"name": name, **kwargs})
    names = ", ".join(call.function.name for call in calls)
    if ctx.test:
        diffs = [_foresee(ctx, call) for call in calls if ctx.terms.planning]
        return outcome(
            None, pending(f"Would call {names}.", "\n".join(filter(None, diffs))), name=name
        )
    values: dict[str, Any] = {}
    for call in calls:
        called = call.function.name
        with steps.reviewed_call(ctx, _text(call)) if _is_opaque(call) else nullcontext():
            value = values[called if called in kwargs else "ret"] = ctx.invoke(call)
        if (cause := failure(value)) is not None:
            return outcome(False, f"{called}: {cause}", values, name=name)
    return outcome(True, f"Called {names}.", values, name=name)
