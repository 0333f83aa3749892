"""Call a function from an SLS file, usually because another state changed or failed."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from sproxy.changes import steps
from sproxy.context import DeviceContext
from sproxy.core.errors import UsageError
from sproxy.core.plain import plain
from sproxy.core.results import failure
from sproxy.plugins.function import Call, trait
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


@trait("check", _calls)
def run(ctx: DeviceContext, name: str, **kwargs: Any) -> Outcome:
    """Call `name` with the other arguments, or each `module.function:` that is listed.

    The values are the state's changes. In a dry run nothing is called.
    """
    calls = _calls(ctx, {"name": name, **kwargs})
    names = ", ".join(call.function.name for call in calls)
    if ctx.test:
        for call in calls:
            if not call.function.trait("read_only"):
                arguments = json.dumps(plain([call.args, call.kwargs]), sort_keys=True)
                steps.note(ctx, steps.call_step(ctx, f"{call.function.name} {arguments}"))
        return outcome(None, f"Would call {names}.", name=name)
    values: dict[str, Any] = {}
    for call in calls:
        called = call.function.name
        value = values[called if called in kwargs else "ret"] = ctx.invoke(call)
        if (cause := failure(value)) is not None:
            return outcome(False, f"{called}: {cause}", values, name=name)
    return outcome(True, f"Called {names}.", values, name=name)
