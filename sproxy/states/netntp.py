"""The NTP servers and peers of a device."""

from __future__ import annotations

import ipaddress
import re
from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.errors import UsageError
from sproxy.states.engine.candidate import Candidate, Piece, config_state

_LINE = re.compile(r"^ntp (server|peer) (?:vrf \S+ )?(?:ip |ipv6 )?(\S+)", re.MULTILINE)


@config_state
def managed(ctx: DeviceContext, name: str, peers: Any = None, servers: Any = None) -> Candidate:
    """Make the peers and the servers exactly these. A list that is not given is left alone."""
    from sproxy.platforms import snippets

    lists = {"servers": servers, "peers": peers}
    # A template gives {} or "" for a pillar key that is absent.
    wanted = {k: _hosts(hosts, k) for k, hosts in lists.items() if hosts not in (None, {}, "")}
    if not wanted:
        raise UsageError("give servers, peers or both; an empty list, [], removes them all")
    snippets.ntp(ctx, **wanted)

    def build() -> Piece:
        removals, additions, changes = [], {}, {}
        for kind, present in _present(ctx, list(wanted)).items():
            have = {_canonical(host) for host, _ in present}
            keep = set(map(_canonical, wanted[kind]))
            added = additions[kind] = [h for h in wanted[kind] if _canonical(h) not in have]
            gone = [(host, undo) for host, undo in present if _canonical(host) not in keep]
            removals += [undo for _, undo in gone]
            summary = {"added": added, "removed": [host for host, _ in gone]}
            if added or gone:
                changes[kind] = {key: hosts for key, hosts in summary.items() if hosts}
        return Piece("\n".join([*removals, snippets.ntp(ctx, **additions)]), changes)

    kinds = "|".join(kind.removesuffix("s") for kind in wanted)
    keeps = tuple(f"{start} {kind}" for start in ("ntp", "system ntp") for kind in kinds.split("|"))
    return Candidate(build, reads=rf"\bntp\b[ \t]*({kinds}|[{{>\"]|$)", keeps=keeps)


def _hosts(written: Any, kind: str) -> list[str]:
    if not isinstance(written, list) or not all(type(host) is str for host in written):
        raise UsageError(f"{kind} must be a list of addresses or names")
    return list({_canonical(host): host for host in written}.values())


def _canonical(host: str) -> str:
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        return host.lower()


def _present(ctx: DeviceContext, kinds: list[str]) -> dict[str, list[tuple[str, str]]]:
    """The configured hosts of each kind, each with the line that removes it."""
    from sproxy.changes.backends import backend_for
    from sproxy.platforms import snippets

    if ctx.platform.getters.ntp_from_config:
        lines = list(_LINE.finditer(backend_for(ctx).running().text))
        return {k: [(m[2], f"no {m[0]}") for m in lines if f"{m[1]}s" == k] for k in kinds}
    return {
        kind: [
            (host, snippets.ntp(ctx, **{f"remove_{kind}": [host]}))
            for host in ctx.call(f"ntp.{kind}")["out"]
        ]
        for kind in kinds
    }
