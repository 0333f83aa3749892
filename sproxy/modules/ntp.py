"""NTP peers, servers and their state."""

from __future__ import annotations

from typing import Any

from sproxy.context import DeviceContext
from sproxy.modules._envelope import Envelope, getter
from sproxy.modules._net_changes import load_snippet
from sproxy.plugins.function import trait


@getter
def peers(ctx: DeviceContext) -> Any:
    """List the NTP peers."""
    return list(ctx.napalm.get_ntp_peers())


@getter
def servers(ctx: DeviceContext) -> Any:
    """List the configured NTP servers."""
    return list(ctx.napalm.get_ntp_servers())


@getter
def stats(ctx: DeviceContext, peer: str | None = None) -> Any:
    """List each association's stratum, offset and reach, or only one peer's."""
    return [entry for entry in ctx.napalm.get_ntp_stats() if not peer or entry["remote"] == peer]


@trait("changes")
def set_peers(
    ctx: DeviceContext,
    *peers: str,
    test: bool = False,
    commit: bool = True,
    answers: dict[str, Any] | None = None,
) -> Envelope:
    """Add NTP peers."""
    return load_snippet(ctx, "ntp", test, commit, answers, peers=peers)


@trait("changes")
def set_servers(
    ctx: DeviceContext,
    *servers: str,
    test: bool = False,
    commit: bool = True,
    answers: dict[str, Any] | None = None,
) -> Envelope:
    """Add NTP servers.

    sproxy router1 ntp.set_servers 192.0.2.1 192.0.2.2
    """
    return load_snippet(ctx, "ntp", test, commit, answers, servers=servers)


@trait("changes")
def delete_peers(
    ctx: DeviceContext,
    *peers: str,
    test: bool = False,
    commit: bool = True,
    answers: dict[str, Any] | None = None,
) -> Envelope:
    """Remove NTP peers."""
    return load_snippet(ctx, "ntp", test, commit, answers, remove_peers=peers)


@trait("changes")
def delete_servers(
    ctx: DeviceContext,
    *servers: str,
    test: bool = False,
    commit: bool = True,
    answers: dict[str, Any] | None = None,
) -> Envelope:
    """Remove NTP servers."""
    return load_snippet(ctx, "ntp", test, commit, answers, remove_servers=servers)
