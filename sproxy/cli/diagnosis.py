"""Find what would fail a job, without contacting a device. Each checker yields its problems."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from sproxy.config.settings import AUTO
from sproxy.context import build_context
from sproxy.core.errors import SproxyError, cannot_import, first_few, suggest
from sproxy.inventory.grains import UnknownGrain
from sproxy.jobs.execution import describe
from sproxy.plugins.folders import KINDS
from sproxy.plugins.grains import collect

if TYPE_CHECKING:
    from sproxy.config.settings import Settings
    from sproxy.context import Context, DeviceContext


def attempt(checker: Callable[[Context], Iterable[str]], ctx: Context) -> Iterator[str]:
    """Run a checker. What it raises is one more problem."""
    try:
        yield from checker(ctx)
    except Exception as exc:
        yield describe(exc)


def _problem(step: Callable[[], object]) -> Iterator[str]:
    try:
        step()
    except UnknownGrain:  # a job would log in for it
        return
    except SproxyError as exc:
        yield str(exc)


def settings(ctx: Context) -> Iterator[str]:
    for folder in ctx.config.module_dirs:
        if not os.path.isdir(folder):
            yield f"{folder}: is in module_dirs, but is not a folder"
    yield from _problem(partial(ctx.loader.runner, ctx.config.runner))


def extensions(ctx: Context) -> Iterator[str]:
    """Import every helper and extension. A `__virtual__` that reads a device's data is left."""
    from sproxy.plugins.salt.files import python_files

    loader = ctx.loader
    for top, entry in loader.folders.entries("utils").items():
        if not loader.folders.is_helper(top):
            ctx.notice(f"`import {top}` gives a library; `from _utils import {top}` gives {entry}")
        for path in python_files(entry):
            parts = path.relative_to(entry.parent).with_suffix("").parts
            name = ".".join(part for part in parts if part != "__init__")
            if all(map(str.isidentifier, parts)) and (fault := loader.files.fault("utils", name)):
                yield fault
    for kind in KINDS:
        if kind == "roster":  # an installed one that is not chosen may lack its library
            yield from loader.problems(kind, loader.files.claims(kind))
        elif kind == "platforms":
            yield from _problem(ctx.platforms.all)
        elif kind != "utils":
            yield from loader.problems(kind)


def devices(ctx: Context) -> Iterator[str]:
    """Load the rosters, and work out each device's settings and pillar."""
    if failed := list(_problem(lambda: ctx.inventory.devices)):
        if len(ctx.config.roster) == 1:
            yield from failed
            return
        # Loading stops at the first bad roster, so try each alone.
        alone = [build_context(ctx.config.replace(roster=name)) for name in ctx.config.roster]
        yield from [problem for each in alone for problem in devices(each)] or failed
        return
    for name in ctx.config.nodegroups:
        yield from _problem(partial(ctx.inventory.matcher, name, "nodegroup"))
    affected: dict[str, list[str]] = {}
    drivers: dict[tuple[str, str, str], list[str]] = {}
    for name, device in ctx.inventory.devices.items():
        for problem in dict.fromkeys(_device(ctx.for_device(device), drivers)):
            affected.setdefault(problem, []).append(name)
    for problem, names in affected.items():
        named = len(names) == 1 and f" {names[0]}" in problem
        yield problem if named else f"{first_few(names)}: {problem}"


def _device(ctx: DeviceContext, drivers: dict[tuple[str, str, str], list[str]]) -> Iterator[str]:
    yield from _problem(lambda: dict(ctx.pillar))
    reported: list[str] = []
    yield from _problem(partial(collect, ctx, reported.append))
    yield from reported
    try:
        found = ctx.settings
    except SproxyError as exc:
        yield str(exc)
        return
    if found.driver == AUTO:
        return
    key = (found.proxytype, found.driver, found.device_type)
    if key not in drivers:
        drivers[key] = list(_driver(found, ctx))
    yield from drivers[key]


def _driver(found: Settings, ctx: DeviceContext) -> Iterator[str]:
    try:
        if found.proxytype == "napalm":
            from sproxy.connections.drivers.napalm import _driver_class

            _driver_class(found.driver, ctx.platforms)
        elif found.proxytype == "netmiko":
            from netmiko.ssh_dispatcher import CLASS_MAPPER

            if found.device_type not in (*CLASS_MAPPER, ctx.platform.name):
                hint = suggest(found.device_type, CLASS_MAPPER)
                yield f"netmiko has no device_type {found.device_type!r}{hint}"
    except SproxyError as exc:
        yield str(exc)
    except ImportError as exc:
        yield cannot_import(found.proxytype, exc)
