"""`returner=NAME` inside Salt: the master's own returners get each device's result."""

from __future__ import annotations

import importlib
import logging
from collections.abc import Callable, Mapping
from typing import Any

from sproxy.core.errors import UsageError

log = logging.getLogger("sproxy")


class Returners:
    """Made before the job, so that a wrong name runs nothing; used after it, so none delays it."""

    def __init__(self, opts: Mapping[str, Any], names: str, config: Any, kwargs: Any) -> None:
        if not isinstance(kwargs or {}, dict):
            raise UsageError("returner_kwargs must be a map, such as '{channel: noc}'")
        loaded = importlib.import_module("salt.minion").MasterMinion(opts, states=False).returners
        self._functions: dict[str, Callable[..., Any]] = {}
        for name in map(str.strip, names.split(",")):
            if f"{name}.returner" not in loaded:
                cause = loaded.missing_fun_string(f"{name}.returner")
                raise UsageError(f"the master has no returner {name!r}: {cause}")
            self._functions[name] = loaded[f"{name}.returner"]
        self._options = {"ret_config": config or "", "ret_kwargs": kwargs or {}}
        self._returns: list[dict[str, Any]] = []

    def collect(self, tag: str, data: dict[str, Any]) -> None:
        """A device's event is also what a returner takes."""
        if "return" in data:
            self._returns.append(data | self._options)

    def deliver(self, mask: Callable[[str], str]) -> None:
        for name, function in self._functions.items():
            for data in self._returns:
                try:
                    function(dict(data))
                except Exception as exc:
                    log.error("the returner %s failed for %s: %s", name, data["id"], mask(str(exc)))
