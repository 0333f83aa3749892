"""A device's config as it is worth keeping: whole, and without lines that change by themselves."""

from __future__ import annotations

from pathlib import Path

from sproxy.configtree.whole import CutOff, statements
from sproxy.connections.whole_config import whole_config
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError
from sproxy.platforms.volatile import steady


def read_verbatim(ctx: DeviceContext, source: str = "running", trust: bool = False) -> str:
    """Read a config, or raise. With `trust`, one that only looks cut off is accepted."""
    from sproxy.changes.backends import read_config

    try:
        return whole_config(ctx.link, lambda: read_config(ctx, source), source)
    except CutOff as error:
        if not trust:
            raise
        return error.text


def read_whole(ctx: DeviceContext, source: str = "running", trust: bool = False) -> str:
    """As `read_verbatim`, without the lines that change by themselves."""
    return steady(read_verbatim(ctx, source, trust), ctx.platform)


def refuse_to_replace(ctx: DeviceContext, config: str, old: str, path: Path, way_out: str) -> None:
    """Raise if `config` may be worse than the file's. `way_out` says how to replace it anyway."""
    now, before = (statements(steady(text, ctx.platform)) for text in (config, old))
    if before and now != before and ctx.config.stand_ins is not None:
        raise DeviceError(
            f"{path} was kept, as it may be a real device's and this is the lab's config; "
            f"name another folder, or {way_out}"
        )
    by_netconf = ctx.settings.proxytype == "napalm" and ctx.link.driver.transport == "netconf"
    if by_netconf or ctx.platform.config.last_line or len(now) >= len(before):
        return
    # Where nothing marks a config's end, the last copy is the only witness.
    if len(now) * 2 < len(before) or "\n".join(before).startswith("\n".join(now)):
        raise DeviceError(
            f"the config may be cut off: it has {len(now)} lines, and {path} has {len(before)}; "
            f"that file was kept; to replace it, {way_out}"
        )
