"""The part of `sproxyctl check` that compiles each device's highstate."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sproxy.core.errors import SproxyError, first_few, suggest
from sproxy.inventory.grains import UnknownGrain
from sproxy.states.engine.compile import compile_steps, prepare
from sproxy.states.engine.model import Invalid, Problems
from sproxy.states.engine.sls import Tree, top_names
from sproxy.templates.rendering import search

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext


def states(ctx: Context) -> Iterator[str]:
    """What would stop `state.apply`, as far as can be told with no login."""
    config = ctx.config
    if isinstance(config.state_aggregate, tuple) and config.file and config.file.name != "master":
        known = ctx.loader.names("states")
        for name in set(config.state_aggregate).difference(known):
            yield f"state_aggregate: there is no state module {name!r}{suggest(name, known)}"
    if not search("top.sls", config.file_roots):
        return
    affected: dict[str, list[str]] = {}
    undecided = 0
    for device in ctx.inventory.devices.values():
        problems = _problems(ctx.for_device(device))
        undecided += problems is None
        for problem in problems or ():
            affected.setdefault(problem, []).append(device.name)
    if undecided:
        ctx.notice(f"the states of {undecided} devices take a login to render, and are not checked")
    for problem, names in affected.items():
        yield f"{problem} (for {first_few(names, 1)})"


def _problems(ctx: DeviceContext) -> list[str] | None:
    problems = Problems()
    tree = Tree(ctx, problems)
    try:
        declarations = tree.read(top_names(ctx))
        prepare(ctx, compile_steps(ctx, declarations, tree.includes, problems), problems)
    except SproxyError as exc:
        if isinstance(exc, UnknownGrain) or ctx.refused_logins:
            return None
        return exc.reasons if isinstance(exc, Invalid) else [str(exc)]
    return []
