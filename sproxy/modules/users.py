"""Local user accounts."""

from __future__ import annotations

from typing import Any

from sproxy.context import DeviceContext
from sproxy.modules._envelope import Envelope, getter
from sproxy.modules._net_changes import load_snippet
from sproxy.plugins.function import trait


@getter
def config(ctx: DeviceContext) -> Any:
    """Return each user's level, password hash and SSH keys."""
    return ctx.napalm.get_users()


@trait("changes")
def set_users(
    ctx: DeviceContext,
    users: dict[str, Any],
    test: bool = False,
    commit: bool = True,
    *,
    answers: dict[str, Any] | None = None,
) -> Envelope:
    """Add or update users, each with a level, a password hash, sshkeys or a role.

    sproxy router1 users.set_users '{ops: {level: 15, password: $1$salt$hash}}'
    """
    return load_snippet(ctx, "users", test, commit, answers, wanted=users)


@trait("changes")
def delete_users(
    ctx: DeviceContext,
    users: str | list[str] | dict[str, Any],
    test: bool = False,
    commit: bool = True,
    *,
    answers: dict[str, Any] | None = None,
) -> Envelope:
    """Remove users, or only the sshkeys that are given for them."""
    return load_snippet(ctx, "users", test, commit, answers, unwanted=users)
