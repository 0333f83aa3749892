"""The ways to change a device: at its command line, or through its candidate config."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sproxy.changes.backends.base import Backend
    from sproxy.changes.backends.cli import Cli
    from sproxy.context import DeviceContext


def backend_for(ctx: DeviceContext) -> Backend:
    """The way that the device's driver takes changes."""
    settings = ctx.settings
    driver = ctx.platform.driver(settings.driver)
    over_ssh = driver.offers_ssh and settings.optional_args.get("transport") == "ssh"
    if settings.proxytype != "napalm" or over_ssh or not driver.backend:
        return cli_backend(ctx)
    backend: Backend = pkgutil.resolve_name(driver.backend)(ctx)
    return backend


def cli_backend(ctx: DeviceContext) -> Cli:
    backend: Cli = pkgutil.resolve_name(ctx.platform.changes.backend)(ctx)
    return backend


def read_config(ctx: DeviceContext, source: str = "running") -> str:
    return backend_for(ctx).read(source)
