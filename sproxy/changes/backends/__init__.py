"""The ways to change a device: at its command line, or through its candidate config."""

from __future__ import annotations

import contextlib
import pkgutil
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from sproxy.connections.getters import lacks_driver

if TYPE_CHECKING:
    from sproxy.changes.backends.base import Backend
    from sproxy.changes.backends.cli import Cli
    from sproxy.context import DeviceContext


def backend_for(ctx: DeviceContext) -> Backend:
    """The way that the device's driver takes changes."""
    settings = ctx.settings
    driver = ctx.platform.driver(settings.driver)
    over_ssh = driver.offers_ssh and settings.optional_args.get("transport") == "ssh"
    if settings.proxytype != "napalm" or over_ssh or not driver.backend or lacks_driver(ctx.link):
        return cli_backend(ctx)
    backend: Backend = pkgutil.resolve_name(driver.backend)(ctx)
    return backend


def cli_backend(ctx: DeviceContext) -> Cli:
    if ctx.platform.variants:
        _choose_variant(ctx)
    changes = ctx.platform.changes
    usual = "cli_candidate:CliCandidate" if changes.candidate else "cli:Cli"
    backend: Cli = pkgutil.resolve_name(changes.backend or f"{__name__}.{usual}")(ctx)
    return backend


def _choose_variant(ctx: DeviceContext) -> None:
    """Only the prompt tells which of a platform's command lines an account gets."""
    platform, prompt = ctx.platform, ctx.netmiko.sproxy_target.find_prompt()
    for pattern, variant in platform.variants.items():
        if re.match(pattern, prompt):
            if ctx.settings.extra.get("config_command"):
                config = replace(variant.config, running=platform.config.running)
                variant = replace(variant, config=config)
            ctx.link.platform = variant


def read_config(ctx: DeviceContext, source: str = "running") -> str:
    return backend_for(ctx).read(source)


@contextlib.contextmanager
def sharing_configs(ctx: DeviceContext) -> Iterator[None]:
    """Meanwhile, a config that has been read serves later steps, until one changes the device."""
    memory = ctx.link.memory if ctx.can_connect else {}
    outer, memory["share configs"] = memory.get("share configs"), True
    try:
        yield
    finally:
        memory["share configs"] = outer
        memory.pop("configs", None)
