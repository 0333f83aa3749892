"""Agentless network automation. The names in `__all__` are the public API; the rest is internal."""

from __future__ import annotations

TYPE_CHECKING = False  # not from `typing`, so that `sproxy --version` imports nothing
if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext
    from sproxy.core.device import Device
    from sproxy.core.effect import Effect
    from sproxy.core.errors import ConfigError, DeviceError, SproxyError, UsageError
    from sproxy.core.results import Job, JobFailed, Result, Status
    from sproxy.jobs.client import Client
    from sproxy.jobs.run import Run
    from sproxy.plugins.function import read_only

__version__ = "0.1.0"

__all__ = [
    "Client",
    "ConfigError",
    "Context",
    "Device",
    "DeviceContext",
    "DeviceError",
    "Effect",
    "Job",
    "JobFailed",
    "Result",
    "Run",
    "SproxyError",
    "Status",
    "UsageError",
    "read_only",
]

#: The modules that define those names, lightest first.
_HOMES = (
    "core.effect",
    "core.errors",
    "core.results",
    "core.device",
    "plugins.function",
    "context",
    "jobs.run",
    "jobs.client",
)


def __getattr__(name: str) -> object:
    if name in __all__:
        import importlib

        for home in _HOMES:
            if found := vars(importlib.import_module(f"sproxy.{home}")).get(name):
                return found
    raise AttributeError(f"module 'sproxy' has no attribute {name!r}")
