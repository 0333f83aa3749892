"""Bring devices to the state that SLS files describe."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.data import deep_merge
from sproxy.core.errors import ConfigError, UsageError, suggest
from sproxy.plugins.function import masked, read_only
from sproxy.states.engine.compile import compile_steps, guarded, prepare
from sproxy.states.engine.executor import Executor
from sproxy.states.engine.model import Invalid, Problems, Step
from sproxy.states.engine.sls import Declaration, Tree, top_names

Names = str | list[str] | None
_Read = Callable[[Tree], list[Declaration]]


def apply(
    ctx: DeviceContext,
    mods: str | list[str] | None = None,
    *,
    pillar: Any = None,
    exclude: Any = None,
    saltenv: str | None = None,
) -> Any:
    """Apply the named SLS files (`ntp,bgp.peers`), or else those that top.sls gives the device.

    `pillar` is data to lay over the device's pillar. `exclude` names SLS files to leave out.
    """
    ctx = _overridden(ctx, pillar, saltenv)
    return _run(ctx, lambda tree: tree.read(_names(ctx, mods), exclude))


def sls(
    ctx: DeviceContext,
    mods: str | list[str],
    *,
    pillar: Any = None,
    exclude: Any = None,
    saltenv: str | None = None,
) -> Any:
    """Apply the named SLS files."""
    return apply(ctx, mods or [], pillar=pillar, exclude=exclude, saltenv=saltenv)


def highstate(
    ctx: DeviceContext, *, pillar: Any = None, exclude: Any = None, saltenv: str | None = None
) -> Any:
    """Apply the SLS files that top.sls gives the device."""
    return apply(ctx, pillar=pillar, exclude=exclude, saltenv=saltenv)


def sls_id(
    ctx: DeviceContext,
    id_: str,
    mods: str | list[str],
    *,
    pillar: Any = None,
    saltenv: str | None = None,
) -> Any:
    """Apply one ID of the named SLS files, and the states that it needs."""
    ctx = _overridden(ctx, pillar, saltenv)
    return _run(ctx, lambda tree: tree.read(_names(ctx, mods)), id_)


def single(ctx: DeviceContext, fun: str, name: str, pillar: Any = None, **kwargs: Any) -> Any:
    """Apply one state, as in `state.single netntp.managed ntp servers=[192.0.2.250]`."""
    module, _, short = fun.partition(".")
    declared = Declaration(name, module, short, kwargs, "", "state.single")
    return _run(_overridden(ctx, pillar, None), lambda tree: [declared])


@read_only
@masked
def show_sls(
    ctx: DeviceContext, mods: str | list[str], *, pillar: Any = None, saltenv: str | None = None
) -> Any:
    """Show the named SLS files as rendered and checked for the device. Nothing is applied."""
    return _shown(_overridden(ctx, pillar, saltenv), mods or [])


@read_only
@masked
def show_highstate(ctx: DeviceContext, *, pillar: Any = None, saltenv: str | None = None) -> Any:
    """Show everything that `state.apply` would run."""
    return _shown(_overridden(ctx, pillar, saltenv), None)


@read_only
def show_top(ctx: DeviceContext) -> dict[str, list[str]]:
    """List the SLS files that top.sls gives the device."""
    names = guarded(ctx, lambda: top_names(ctx))
    return {ctx.config.saltenv: names} if names else {}


def _overridden(ctx: DeviceContext, pillar: Any, saltenv: str | None) -> DeviceContext:
    if saltenv not in (None, ctx.config.saltenv):
        raise UsageError(f"the environment is chosen for the whole job; use --saltenv {saltenv}")
    if pillar is None and ctx.test == ctx.config.test:
        return ctx
    if not isinstance(pillar, dict | None):
        raise UsageError("pillar must be a map, as in: pillar='{ntp: [192.0.2.250]}'")
    ctx.secrets.add_from(pillar)
    device = dataclasses.replace(ctx.device, pillar=deep_merge(ctx.device.pillar, pillar))
    child = ctx.for_device(device, ctx.link if ctx.can_connect else None)
    # Rendering is always guarded, so only `opts.test` can tell a file that this is a dry run.
    raw = {**ctx.config.raw, "test": ctx.test}
    child.config = dataclasses.replace(ctx.config, test=ctx.test, raw=raw)
    return child


def _names(ctx: DeviceContext, mods: Names) -> list[str]:
    if mods is None:
        if names := top_names(ctx):
            return names
        raise ConfigError(f"top.sls gives {ctx.name} no SLS file; add it there, or name one")
    listed = mods if isinstance(mods, list) else str(mods).split(",")
    if names := [name for item in listed if (name := str(item).strip())]:
        return names
    raise UsageError("the name of the SLS file is empty")


def _compiled(
    ctx: DeviceContext, read: _Read, only: str | None = None
) -> tuple[list[Declaration], list[Step]]:
    problems = Problems()
    tree = Tree(ctx, problems)

    def work() -> tuple[list[Declaration], list[Step]]:
        declarations = read(tree)
        steps = compile_steps(ctx, declarations, tree.includes, problems)
        steps = steps if only is None else _needed(steps, only)
        prepare(ctx, steps, problems)
        return declarations, steps

    try:
        return guarded(ctx, work)
    except (ConfigError, UsageError) as exc:
        raise Invalid([str(exc)]) from None


def _needed(steps: list[Step], id_: str) -> list[Step]:
    wanted = {step for step in steps if step.id == id_}
    if not wanted:
        raise UsageError(f"there is no ID {id_!r}{suggest(id_, (step.id for step in steps))}")
    for step in reversed(steps):
        if step in wanted:
            wanted.update(step.before())
    return [step for step in steps if step in wanted]


def _run(ctx: DeviceContext, read: _Read, only: str | None = None) -> Any:
    return Executor(ctx, _compiled(ctx, read, only)[1]).run()


def _shown(ctx: DeviceContext, mods: Names) -> dict[str, Any]:
    shown: dict[str, Any] = {}
    for declared in _compiled(ctx, lambda tree: tree.read(_names(ctx, mods)))[0]:
        origin = {"__sls__": declared.sls, "__env__": ctx.config.saltenv}
        items = [{key: _hidden_keys(ctx, value)} for key, value in declared.args.items()]
        shown.setdefault(declared.id, origin)[declared.module] = [*items, declared.fun]
    return shown


def _hidden_keys(ctx: DeviceContext, value: Any) -> Any:
    """Mask keys as well, since an SNMP community is one."""
    if isinstance(value, list):
        return [_hidden_keys(ctx, item) for item in value]
    if not isinstance(value, dict):
        return value
    shown: dict[Any, Any] = {}
    for key, item in value.items():
        label = ctx.secrets.mask(key) if isinstance(key, str) else key
        shown[f"{label} ({len(shown) + 1})" if label in shown else label] = _hidden_keys(ctx, item)
    return shown
