"""A device's config as it is worth keeping: whole, and without lines that change by themselves."""

from __future__ import annotations

from pathlib import Path

from sproxy.configtree.whole import CutOff, statements
from sproxy.connections.whole_config import whole_config
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError
from sproxy.platforms.volatile import steady


def read_verbatim(ctx: DeviceContext, source: str = "running") -> str:
    """A whole config, as the device shows it."""
    from sproxy.changes.backends import read_config

    return whole_config(ctx.link, lambda: read_config(ctx, source), source)


def read_whole(ctx: DeviceContext, source: str = "running", trust: bool = False) -> str:
    """Read a config, or raise. With `trust`, one that only looks cut off is accepted."""
    try:
        return steady(read_verbatim(ctx, source), ctx.platform)
    except CutOff as error:
        if not trust:
            raise
        return steady(error.text, ctx.platform)


def refuse_shrunken(ctx: DeviceContext, config: str, old: str, path: Path) -> None:
    """Where nothing marks a config's end, the last backup is the only witness."""
    now, before = statements(config), statements(old)
    by_netconf = ctx.settings.proxytype == "napalm" and ctx.link.driver.transport == "netconf"
    if by_netconf or ctx.platform.config.last_line or len(now) >= len(before):
        return
    if len(now) * 2 < len(before) or "\n".join(before).startswith("\n".join(now)):
        raise DeviceError(
            f"the config may be cut off: it has {len(now)} lines, and {path} has {len(before)}; "
            "that file was kept, and force=true replaces it"
        )
