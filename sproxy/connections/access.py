"""Tries a device's `credentials` in order, and remembers for the job which login got in."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

from sproxy.config.settings import login_settings
from sproxy.core.errors import AuthFailed, ConfigError, LoginRefused, LoginWithheld

if TYPE_CHECKING:
    from sproxy.config.settings import Settings
    from sproxy.connections.link import Link
    from sproxy.plugins.function import Call

T = TypeVar("T")
Refusal = LoginRefused | LoginWithheld


@dataclass
class Access:
    """How one job gets into one device. All of the job's links to the device share it."""

    #: The place in `credentials` of the login that is in use, or is to be tried next.
    position: int = 0
    #: That login's settings. They are empty for the first, which the device's settings hold.
    login: dict[str, Any] = field(default_factory=dict, repr=False)
    #: Why each login that was tried did not get in, by its place.
    failures: dict[int, Refusal] = field(default_factory=dict)
    accepted: bool = False
    #: When sproxy's own SSH got in, if it has.
    ssh_since: float = math.inf
    #: Whether the device has been sent this login's password, and has not answered.
    unanswered: bool = False
    #: The login that last got in, if that was not the first.
    fallback: str | None = None
    #: The job's call. With `driver: auto`, it decides whether the cached platform will do.
    call: Call | None = None
    #: The platform that `driver: auto` stands for, once that is known.
    platform: str | None = None
    #: Why the job must not go on, if another platform has taken the device's place.
    replaced: str = ""
    #: Called if the job's function fails on the device.
    on_failure: Callable[[], object] = lambda: None

    def applied(self, settings: Settings) -> Settings:
        """The settings with the login that is in use."""
        if not self.login:
            return settings
        options = settings.optional_args
        if settings.proxytype == "napalm":  # NAPALM takes these among its options
            ours = {key: self.login[key] for key in ("secret", "key_file", "passphrase")}
            options = {key: value for key, value in options.items() if key not in ours}
            options |= {key: value for key, value in ours.items() if value is not None}
        return replace(settings, optional_args=options, **self.login)

    def move_to(self, link: Link, position: int) -> None:
        """Take up another login. Only now are its secrets fetched."""
        ctx, written = link.loop.ctx, link.settings.credentials[position]
        where = f"credentials: login {position + 1}"
        self.login = login_settings(written, where, ctx.secrets.resolve, ctx.config.folder)
        self.position, self.unanswered = position, False
        link.settings = self.applied(link.settings)

    def note_accepted(self) -> None:
        self.accepted, self.unanswered = True, False
        if self.position:
            user = self.login["username"]
            self.fallback = f"login {self.position + 1}" + (f" ({user})" if user else "")

    def explain_timeout(self, settings: Settings) -> str:
        """What to add to the message of a deadline that passed during a login."""
        count = len(settings.credentials)
        told = [_told(self.failures)] if self.failures else []
        if self.unanswered and count > 1:
            told.append(
                f"The device neither accepted nor refused login {self.position + 1} of {count} "
                f"({settings.username}), as happens while it waits for a TACACS or RADIUS server"
            )
            if self.position + 1 < count:
                told.append("Only a refusal moves on; --user NAME goes straight to another login")
        return "".join(f". {sentence}" for sentence in told)


def log_in(link: Link, make: Callable[[], T]) -> T:
    """Open a session with the first login that the device does not refuse."""
    access, count = link.access, len(link.settings.credentials)
    # A second link checks that a change has left the way in open, so no other way may satisfy it.
    is_bound = link.has_sessions or (link.main is not None and access.accepted)
    while True:
        if not link.has_sessions:
            link.settings = access.applied(link.settings)
        take_back = link.checkpoint()
        try:
            session = make()
        except (LoginRefused, LoginWithheld) as refusal:
            if is_bound:
                raise
            access.failures[access.position] = refusal
            if access.position + 1 == count:
                raise _summary(access.failures) from None
            take_back()
            link.check()
            try:
                access.move_to(link, access.position + 1)
            except ConfigError as exc:
                raise AuthFailed(f"{_told(access.failures)}. The next is unusable: {exc}") from None
        else:
            access.note_accepted()
            return session


def _summary(failures: dict[int, Refusal]) -> Refusal:
    was_refused = any(isinstance(failure, LoginRefused) for failure in failures.values())
    kind = LoginRefused if was_refused else LoginWithheld
    return kind(f"none of the logins in `credentials` got in. {_told(failures)}")


def _told(failures: dict[int, Refusal]) -> str:
    return ". ".join(f"Login {place + 1}: {failure}" for place, failure in failures.items())
