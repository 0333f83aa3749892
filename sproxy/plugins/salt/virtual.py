"""Ask a copy of a module whether it applies."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import ConfigError, DeviceError
from sproxy.inventory.grains import UnknownGrain
from sproxy.plugins.importer import Importer, explain

if TYPE_CHECKING:
    from sproxy.plugins.salt.dunders import Scope

#: Gives an importer's copy of one module.
Open = Callable[[Importer], ModuleType]


def verdict(scope: Scope, path: Path, name: str, open_: Open) -> str | None:
    """Run a copy's `__init__` and `__virtual__` once, and say why it declines if it does."""
    key = (path, name)
    with scope.importer.lock:
        if key not in scope.verdicts:
            scope.verdicts[key] = f"{path}: __virtual__ depends on its own answer"
            try:
                scope.verdicts[key] = _ask(vars(open_(scope.importer)), path, name)
            except (Exception, SystemExit) as exc:
                del scope.verdicts[key]
                outage = isinstance(exc, DeviceError) and exc.status != "failed"
                if outage or isinstance(exc, UnknownGrain):
                    raise
                raise ConfigError(explain(exc, path)) from None
        # While probing, forget the answer. The next module must ask again, so that the probe
        # sees whether the answer depends on the device.
        return scope.verdicts.pop(key) if scope.probing else scope.verdicts[key]


def _ask(names: dict[str, Any], path: Path, name: str) -> str | None:
    if inspect.isfunction(names.get("__init__")):
        names["__init__"](names["__opts__"])
    if (virtual := names.get("__virtual__")) is None:
        return None
    answer, reason = virtual(), None
    if isinstance(answer, tuple):
        answer, reason = (*answer, None, None)[:2]
    line = getattr(getattr(virtual, "__code__", None), "co_firstlineno", 1)
    place = f"{path}:{line}: __virtual__"
    if not answer:
        return f"{place} declined: {reason}" if reason else f"{place} returned {answer!r}"
    if isinstance(answer, str) and answer != name:
        return f"{place} named the module {answer!r}, not {name!r}"
    return None
