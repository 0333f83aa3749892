"""The step before a plan: each text that owns a part of the config becomes one that merges."""

from __future__ import annotations

import contextlib
import ipaddress
import json
import re
import socket
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from sproxy.configtree.owning.remedy import played, remedy
from sproxy.configtree.owning.texts import lines_of, written
from sproxy.configtree.tree import Tree
from sproxy.core.errors import Refused
from sproxy.platforms.definition import Platform, compiled

if TYPE_CHECKING:
    from sproxy.changes.backends.base import Backend
    from sproxy.changes.options import Intent
    from sproxy.context import DeviceContext

_ADDRESS = re.compile(
    r"(?<![\w-])(?:address (?:virtual )?'?([\da-fA-F]*[.:][\da-fA-F.:]+)|dhcp'?$)"
)


def resolved(backend: Backend, intent: Intent, commits: bool) -> Intent:
    """Without `commits`, the texts are only staged, and a timer may still come with the commit."""
    ctx, platform = backend.ctx, backend.platform
    if intent.replace:
        raise Refused("owns cannot be combined with replace, which owns the whole config")
    if not backend.knows_syntax:
        raise Refused(
            f"owns is refused, as sproxy does not parse the config that the driver "
            f"{ctx.settings.driver!r} reads; use `proxytype: netmiko`, or remove lines by name"
        )
    first = config = backend.running().sections
    texts, sources = list(intent.texts), list(intent.texts)
    last_owner = max(at for at, owned in enumerate(intent.owned) if owned)
    for at, owned in enumerate(intent.owned[: last_owner + 1]):
        if owned is None:
            with contextlib.suppress(Refused):  # such as XML, which only the device can read
                config = played(config, lines_of(texts[at], platform), platform)
            continue
        lines = lines_of(texts[at], platform)
        commands, config = remedy(config, lines, owned.patterns, platform, owned.allow_empty)
        texts[at] = written(commands, platform)
        sources[at] += "\n" + json.dumps([owned.patterns, owned.allow_empty])
    # A timer shows only that the login in use still works, so it is no guard for the others.
    for user in sorted(ctx.accounts - {ctx.settings.username}) if commits else ():
        if _loses_account(ctx, first, config, user):
            raise Refused(
                f"this would remove the account {user!r}, which is among the device's logins; "
                "add it to the text, or take it out of sproxy's settings first"
            )
    has_timer = intent.timer or (ctx.terms.atomic and not backend.no_timer())
    if commits and not has_timer and (lost := _lost_way_in(ctx, first, config)):
        advice = "add it to the text"
        if not backend.no_timer():
            advice += ", or guard the change with revert_in or verify"
        raise Refused(f"this would remove {lost}, which sproxy comes in by; {advice}")
    return replace(intent, texts=tuple(texts), owned=(), sources=tuple(sources))


def _lost_way_in(ctx: DeviceContext, before: Tree, after: Tree) -> str:
    user = ctx.settings.username or ""
    if _loses_account(ctx, before, after, user):
        return f"the account {user!r}"
    had = set(_addresses(before, ctx.platform))
    gone = {address for _, address in had - set(_addresses(after, ctx.platform))}
    if not gone:
        return ""
    ours = _addresses_of(ctx.settings.host)
    if lost := ours & gone:
        return f"the address {min(lost)}"
    if "dhcp" in gone and ours.isdisjoint(address for _, address in had):
        return "what may be the address from DHCP"
    return ""


def _loses_account(ctx: DeviceContext, before: Tree, after: Tree, user: str) -> bool:
    return any(
        _has_account(before, pattern, user) and not _has_account(after, pattern, user)
        for pattern in ctx.platform.meaning.accounts
    )


def _has_account(tree: Tree, pattern: str, user: str) -> bool:
    for key, below in tree.items():
        found = compiled(pattern).match(key)
        if (found and found[1] == user) or (below and _has_account(below, pattern, user)):
            return True
    return False


def _addresses(tree: Tree, platform: Platform) -> Iterator[tuple[str, str]]:
    """Each interface that is not shut down, with each of its addresses or "dhcp"."""
    for key, below in tree.items():
        if not key.startswith(("interface ", "set interfaces ")) or "shutdown" in below:
            continue
        for line in [key] if platform.is_flat else below:
            found = _ADDRESS.search(line)
            if found and not line.startswith("description "):
                interface = key[: found.start()] if platform.is_flat else key
                yield interface, _plain(found[1]) if found[1] else "dhcp"


def _plain(address: str) -> str:
    try:
        return str(ipaddress.ip_address(address))
    except ValueError:
        return address


def _addresses_of(host: str) -> set[str]:
    """Behind a jump host, a name may be unknown here."""
    try:
        return {_plain(str(each[4][0])) for each in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        return set()
