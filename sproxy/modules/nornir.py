"""Run Nornir's tasks."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, suggest
from sproxy.plugins.importer import UTILS

_PACKAGES = {"napalm": "nornir_napalm.plugins.tasks", "netmiko": "nornir_netmiko.tasks"}
#: Keywords that Nornir takes for itself.
_NORNIRS = ("name", "severity_level")


def task(ctx: DeviceContext, task: Any, dry_run: bool = False, **kwargs: Any) -> Any:
    """Run a Nornir task, with these keywords, over the device's own connections.

    `task` is one of nornir_napalm's or nornir_netmiko's by name, `helper.function` for one in
    _utils/, or `package.module.function`. dry_run=true is the same as test=true.

        sproxy 'router*' nornir.task napalm_get getters='[facts, interfaces]'
        sproxy 'router*' nornir.task netmiko_send_command command_string='show version'
    """
    if dry_run and not ctx.test:
        return ctx.call("nornir.task", task, **kwargs | {"test": True})
    kwargs.pop("test", None)

    def load() -> tuple[Any, Any]:
        return import_module("sproxy.hosts.nornir.task"), _find(ctx, task)

    # The import is slow, and is not the device's time.
    shim, func = ctx.link.load(f"the task {task}", load) if ctx.can_connect else load()
    signature = inspect.signature(func)
    if "dry_run" in signature.parameters and ctx.test:
        kwargs["dry_run"] = True
    try:
        signature.bind(None, **{key: kwargs[key] for key in kwargs if key not in _NORNIRS})
    except TypeError as exc:
        takes = ", ".join(list(signature.parameters)[1:]) or "no keywords"
        raise DeviceError(f"the task {task}: {exc}; it takes {takes}") from None
    return shim.run_task(ctx, func, kwargs)


def _find(ctx: DeviceContext, task: Any) -> Callable[..., Any]:
    if callable(task):
        return task  # type: ignore[no-any-return]
    where, _, name = str(task).replace(":", ".").rpartition(".")
    where = where or _PACKAGES.get(name.partition("_")[0], "")
    if not where or where.startswith("."):
        raise DeviceError(f"there is no task {task!r}; name it as package.module.function")
    try:
        if where.partition(".")[0] in ctx.loader.folders.entries("utils"):
            # One copy serves all devices, as Nornir's users expect of a module's globals.
            module = ctx.loader.files.first.importer.module(f"{UTILS}.{where}")
        else:
            module = import_module(where)
    except ModuleNotFoundError as exc:
        raise DeviceError(
            f"the task {task} cannot be imported: {exc}; install it, or put it in _utils/"
        ) from None
    found: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(found):
        raise DeviceError(f"{where} has no task {name!r}{suggest(name, dir(module))}")
    return found
