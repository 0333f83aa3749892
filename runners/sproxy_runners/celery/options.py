"""The `celery:` section of the config."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from sproxy.config.schema import read_section
from sproxy.core.errors import ConfigError

if TYPE_CHECKING:
    from sproxy.context import Context

DEFAULT_QUEUE = "default"
_FORM = "must be a URL such as redis://127.0.0.1:6379/0, or rediss:// for TLS"


@dataclass(frozen=True)
class Options:
    broker: str = field(default="", repr=False)
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    route_by: str | None = None
    #: Seconds for which a job outlasts a broker that does not answer.
    broker_timeout: float = 30
    #: Seconds for which a job waits on a queue whose workers take none of its work.
    queue_timeout: float = 300


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    db: int
    username: str | None
    password: str | None = field(repr=False)
    #: redis-py's TLS arguments, if TLS is wanted.
    tls: dict[str, Any] | None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}/{self.db}"


def _where(ctx: Context) -> str:
    place = ctx.config._written.places.get("celery")
    return f"{place}: celery" if place else "celery"


def read_options(ctx: Context) -> Options:
    folder, where = ctx.config.folder or Path(), _where(ctx)
    section = ctx.config.celery
    options = read_section(Options, section, where, lambda text: folder / Path(text).expanduser())
    for key in ("broker_timeout", "queue_timeout"):
        if not getattr(options, key):
            raise ConfigError(f"{where}: {key} must be more than 0")
    if not options.broker:
        raise ConfigError(f"{where}: broker is not set; it {_FORM}")
    return options


def broker_address(ctx: Context, options: Options) -> Address:
    """No error quotes the URL, which may hold a password."""
    try:
        url = urlsplit(str(ctx.secrets.resolve(options.broker)))
        port, db = url.port or 6379, re.fullmatch(r"/?([0-9]{0,5})", url.path)
        if url.query or url.fragment or url.port == 0:
            db = None
    except ValueError:
        db = None
    if not db or url.scheme not in ("redis", "rediss") or not url.hostname:
        raise ConfigError(f"{_where(ctx)}: broker {_FORM}; give an odd password as `password`")
    given = ctx.secrets.resolve(options.password)
    password = unquote(url.password or "") if given is None else str(given)
    ctx.secrets.add(password)
    tls: dict[str, Any] | None = None
    if url.scheme == "rediss":
        tls = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
        tls["ssl_ca_certs"] = options.ca_file and str(options.ca_file)
    elif options.ca_file:
        raise ConfigError(f"{_where(ctx)}: ca_file needs a broker that starts with rediss://")
    username = unquote(url.username or "") or None
    return Address(url.hostname, port, int(db[1] or 0), username, password or None, tls)


def queue_name(value: object) -> str:
    """Like targeting, routing ignores case. Raises ValueError."""
    name = str(value).lower()
    if not isinstance(value, (str, int)) or not name.isprintable() or not 0 < len(name) <= 200:
        raise ValueError("a queue's name is one line of 1 to 200 characters")
    return name


def check(ctx: Context) -> Iterator[str]:
    """For `sproxyctl check`. It does not contact the broker."""
    if ctx.config.celery or ctx.config.runner == "celery":
        broker_address(ctx, read_options(ctx))
    yield from ()
