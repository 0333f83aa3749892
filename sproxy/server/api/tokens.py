"""The `api:` section of the config, and who a token belongs to."""

from __future__ import annotations

import fnmatch
import hashlib
import hmac
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sproxy.config.schema import read_section
from sproxy.config.secrets import Secrets
from sproxy.core.errors import ConfigError, SproxyError, UsageError
from sproxy.server.options import place, server_options

if TYPE_CHECKING:
    from sproxy.config.keys import Config
    from sproxy.context import Context

#: Seconds for which a token that was fetched from sdb:// is not fetched again.
_REFETCH = 30.0


class Forbidden(UsageError):
    """The request is understood, and this caller may not make it."""


@dataclass(frozen=True)
class ApiOptions:
    tokens: Any = field(default=(), repr=False)
    #: Globs, relative to the file roots, of the files that a caller may name.
    files: tuple[str, ...] = ("templates/*", "*.j2", "*.jinja", "*.jinja2", "*.textfsm")
    tls_cert: str = ""
    tls_key: str = ""
    allow_plain_http: bool = False


@dataclass(frozen=True)
class Token:
    name: str = ""
    token: str = field(default="", repr=False)
    #: Compound targets, of which a device must match one. None means every device.
    targets: Any = None
    functions: tuple[str, ...] | None = None
    read_only: bool = False

    @property
    def user(self) -> str:
        return f"api:{self.name}"

    @property
    def is_limited(self) -> bool:
        return self.read_only or self.targets is not None or self.functions is not None

    def may_call(self, function: str) -> bool:
        patterns = ("*",) if self.functions is None else self.functions
        return any(fnmatch.fnmatchcase(function, pattern) for pattern in patterns)

    def devices(self, ctx: Context) -> frozenset[str] | None:
        """The names that it may reach, or None for all. A device in doubt is left out."""
        if self.targets is None:
            return None
        try:
            found = [ctx.inventory.partition(text, "compound") for text in _listed(self.targets)]
        except UsageError as exc:
            raise ConfigError(f"the targets of the token {self.name!r}: {exc}") from None
        return frozenset(device.name for selection in found for device in selection.matched)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def api_options(config: Config) -> ApiOptions:
    where = place(config, "api")
    options = read_section(ApiOptions, config.api, where)
    if bool(options.tls_cert) != bool(options.tls_key):
        raise ConfigError(f"{where}: tls_cert and tls_key go together; give both")
    return options


def listed_tokens(config: Config) -> Iterator[tuple[str, Token]]:
    """Each token and its place, with no secret fetched."""
    where, entries = place(config, "api"), api_options(config).tokens
    if not isinstance(entries, (list, tuple)):
        raise ConfigError(f"{where}: tokens must be a list, such as [{{name: ci, token: ...}}]")
    for number, entry in enumerate(entries, start=1):
        here = f"{where}: token {number}"
        token = read_section(Token, entry, here)
        if not (token.name and token.name.isprintable() and token.token):
            raise ConfigError(f"{here} needs a name and a token")
        if token.targets is not None and not all(
            isinstance(text, str) for text in _listed(token.targets)
        ):
            raise ConfigError(f"{here}: targets must be a list of targets; put each in quotes")
        yield here, token


def read_tokens(config: Config) -> dict[bytes, Token]:
    """The tokens, by the digest of each one's secret."""
    tokens: dict[bytes, Token] = {}
    secrets = Secrets(config)
    for here, token in listed_tokens(config):
        try:
            secret = str(secrets.resolve(token.token)).strip()
        except ConfigError as exc:
            raise ConfigError(f"{here}: {exc}") from None
        if not (secret and secret.isascii() and secret.isprintable()):
            raise ConfigError(f"{here} must be printable ASCII; try `openssl rand -hex 32`")
        digest = _digest(secret.encode())
        if digest in tokens or any(other.name == token.name for other in tokens.values()):
            raise ConfigError(f"{here} has the name or the token of an earlier one")
        tokens[digest] = token
    return tokens


def _digest(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()


class Tokens:
    """Reads the config for each request, so that a withdrawn token stops at once."""

    def __init__(self, load_config: Callable[[], Config]) -> None:
        self._load_config = load_config
        self._lock = threading.Lock()
        self._written: Mapping[str, Any] | None = None
        self._fetched = 0.0
        self._tokens: dict[bytes, Token] = {}

    def current(self) -> dict[bytes, Token]:
        config = self._load_config()
        with self._lock:
            if config.raw != self._written or time.monotonic() - self._fetched > _REFETCH:
                self._tokens = read_tokens(config)
                self._written, self._fetched = config.raw, time.monotonic()
            return self._tokens

    def owner(self, secret: bytes) -> Token | None:
        """Digests have one length, and all are compared, so the time taken tells nothing."""
        given = _digest(secret)
        found = [t for digest, t in self.current().items() if hmac.compare_digest(digest, given)]
        return found[0] if found else None


def check(ctx: Context) -> Iterator[str]:
    """For `sproxyctl check`."""
    try:
        server_options(ctx.config)
    except SproxyError as exc:
        yield str(exc)
    for token in read_tokens(ctx.config).values():
        token.devices(ctx)
