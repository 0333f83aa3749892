"""Finds one of Nornir's plugins without importing the others."""

from __future__ import annotations

from typing import Any

from nornir.core.plugins.runners import RunnersPluginRegister

from sproxy.core import entrypoints
from sproxy.core.errors import ConfigError, suggest


def nornir_plugin(kind: str, name: str) -> Any:
    """`kind` is the end of the entry point group, such as "runners"."""
    if name in RunnersPluginRegister.available:  # Nornir keeps every kind in this one dict
        return RunnersPluginRegister.available[name]
    installed = entrypoints.installed().select(group=f"nornir.plugins.{kind}")
    if name not in installed.names:
        hint = suggest(name, installed.names) or "; install it beside sproxy"
        raise ConfigError(f"there is no Nornir {kind} plugin {name!r}{hint}")
    try:
        return installed[name].load()
    except Exception as exc:
        raise ConfigError(f"Nornir's plugin {name!r} failed to import: {exc}") from None
