"""A device's config as it is worth keeping: whole, and without lines that change by themselves."""

from __future__ import annotations

import re
from pathlib import Path

from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError
from sproxy.platforms.definition import Platform
from sproxy.platforms.volatile import steady

_PAGER = re.compile(r"[-<( ]*-- ?\(?more\b.*", re.IGNORECASE)
_FEWEST_LINES = 3


def statements(config: str) -> list[str]:
    lines = (line.strip() for line in config.splitlines())
    return [line for line in lines if line and not line.startswith(("!", "#"))]


def cut_off(config: str, platform: Platform) -> str:
    """Why this text cannot be the whole config of a platform, or "" if it can."""
    lines = statements(config)
    if _PAGER.fullmatch(lines[-1]):
        return "it stops at the pager's prompt"
    if (last := platform.config.last_line) and lines[-1] != last:
        return f"its last line is not {last!r}"
    if platform.config.braces and lines[0].endswith(("{", ";")):
        bare = re.sub(r'"(?:[^"\\]|\\.)*"|/\*.*?\*/', "", "\n".join(lines), flags=re.DOTALL)
        if bare.count("{") > bare.count("}"):
            return "its braces are not all closed"
    return ""


def read_whole(ctx: DeviceContext, source: str = "running", trust: bool = False) -> str:
    """Read a config, or raise. With `trust`, one that only looks cut off is accepted."""
    from sproxy.changes.backends import read_config

    config = steady(read_config(ctx, source), ctx.platform)
    if len(statements(config)) < _FEWEST_LINES:
        said = " ".join(config.split())
        raise DeviceError(f"the {source} config came back empty" + (f": {said}" if said else ""))
    if not trust and (why := cut_off(config, ctx.platform)):
        raise DeviceError(f"the {source} config came back cut off: {why}")
    return config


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
