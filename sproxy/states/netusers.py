"""The local accounts of a device."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.errors import UsageError
from sproxy.states.engine.candidate import Candidate, Piece, config_state

_READS = r"\b(username|login\s*[{>\"]|system login)"


@config_state
def managed(ctx: DeviceContext, name: str, users: Any = None, defaults: Any = None) -> Candidate:
    """Make the accounts exactly those of `users` and `defaults`: others are removed.

    Each has any of level, role, password (a hash) and sshkeys; what is not given is left alone.
    The accounts that sproxy logs in with, and Junos's root, are never removed.
    """
    from sproxy.platforms import snippets

    if not (isinstance(users, dict | None) and isinstance(defaults, dict | None)):
        raise UsageError("users and defaults must be maps, from each name to its details")
    wanted = {str(user): v for user, v in {**(defaults or {}), **(users or {})}.items()}
    if not wanted:
        raise UsageError("users is empty, which would remove every account; list those to keep")
    for user, details in wanted.items():
        if not (details and isinstance(details, dict)):
            raise UsageError(f"{user} must have a level, a role, a password or sshkeys")
    snippets.users(ctx, wanted)
    reserved = ctx.platform.meaning.reserved_users
    kept = {*ctx.accounts, *reserved}
    for user in wanted.keys() & set(reserved):
        raise UsageError(
            f"this platform keeps {user} apart from its users; set it with netconfig.managed"
        )

    def build() -> Piece:
        present = ctx.call("users.config")["out"]
        removed: dict[str, Any] = {u: {} for u in present if u not in wanted and u not in kept}
        added = {user: details for user, details in wanted.items() if user not in present}
        updated, unwanted = {}, dict(removed)
        for user in (user for user in wanted if user in present):
            if different := _differences(wanted[user], present[user]):
                updated[user] = different
                new = _keys(wanted[user])
                if "sshkeys" in different and (
                    old := [k for k in _keys(present[user]) if k not in new]
                ):
                    unwanted[user] = {"sshkeys": old}
        text = snippets.users(ctx, {user: wanted[user] for user in (*added, *updated)}, unwanted)
        changes = {"added": added, "updated": updated, "removed": removed}
        return Piece(text, {verb: some for verb, some in changes.items() if some})

    return Candidate(build, reads=_READS, keeps=("username", "system login user"))


def _keys(details: Mapping[str, Any]) -> list[str]:
    from sproxy.platforms.snippets import ssh_keys

    return sorted(ssh_keys(details))


def _differences(wanted: Mapping[str, Any], present: Mapping[str, Any]) -> dict[str, Any]:
    found = {
        key: wanted[key]
        for key in ("level", "role", "password")
        if wanted.get(key) not in (None, "") and str(wanted[key]) != str(present.get(key))
    }
    if wanted.get("sshkeys") is not None and _keys(wanted) != _keys(present):
        found["sshkeys"] = _keys(wanted)
    return found
