"""Installed plugins. sproxy's own register through entry points like anybody else's."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import ConfigError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint, EntryPoints

_OWN = ("sproxy", "sproxy_roster", "sproxy_runners")


class Plugins:
    """The entry points in the groups `sproxy.<group>`. Only a chosen one is imported."""

    def __init__(self) -> None:
        self._groups: dict[str, dict[str, list[EntryPoint]]] = {}

    @cached_property
    def _installed(self) -> EntryPoints | Any:
        from sproxy.core.entrypoints import installed

        return installed()

    def of(self, group: str) -> dict[str, list[EntryPoint]]:
        """The entry points by name. Other people's come before a built-in one of that name."""
        if group not in self._groups:
            found: dict[str, list[EntryPoint]] = {}
            for point in sorted(self._installed.select(group=f"sproxy.{group}"), key=is_built_in):
                found.setdefault(point.name, []).append(point)
            self._groups[group] = found
        return self._groups[group]


def is_built_in(point: EntryPoint) -> bool:
    return point.module.partition(".")[0] in _OWN


def load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except (Exception, SystemExit) as exc:
        raise failed(point, exc) from exc


def failed(point: EntryPoint, error: BaseException) -> ConfigError:
    import traceback

    cause = f"{type(error).__name__}: {error}"
    package = point.module.partition(".")[0]
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if str(frame.f_globals.get("__name__")).partition(".")[0] == package:
            cause = f"{frame.f_code.co_filename}:{line}: {cause}"
            break
    return ConfigError(f"the plugin {point.name!r} ({point.value}) failed to import: {cause}")
