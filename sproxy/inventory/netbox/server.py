"""One NetBox server as a job sees it. Each question is asked once, however many devices ask it."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.config.yamlio import scalar
from sproxy.core.data import clone
from sproxy.core.errors import ConfigError
from sproxy.inventory.netbox import filters

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.inventory.netbox.api import NetBox


def base_url(ctx: Context, written: Any) -> str:
    url = str(ctx.secrets.resolve(written, secret=False)).rstrip("/").removesuffix("/api")
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", url):
        raise ConfigError("netbox: url must be like https://netbox.example.com, with no user name")
    return url


def plain_token(ctx: Context, written: Any) -> str | None:
    token = str(ctx.secrets.resolve(written) or "").strip() or None
    ctx.secrets.add(token)
    if token and not re.fullmatch("[!-~]+", token):
        raise ConfigError("netbox: token must be the token alone, without 'Token' or 'Bearer'")
    return token


def connect(ctx: Context, url: str, token: str | None, timeout: float, ssl_verify: Any) -> NetBox:
    from sproxy.inventory.netbox.api import NetBox

    verify = scalar(str(ssl_verify))
    if not isinstance(verify, bool):
        verify = str((ctx.config.folder or Path()) / os.path.expanduser(str(ssl_verify)))
        if not os.path.exists(verify):
            raise ConfigError(f"netbox: ssl_verify: {verify} does not exist")
    return NetBox(url, token, timeout, verify)


class Server:
    def __init__(self, ctx: Context, url: Any, token: Any, page_size: int | None = None) -> None:
        """`ssl_verify`, `timeout` and the default `page_size` are those of the config's netbox."""
        self._ctx, self._url, self._token = ctx, base_url(ctx, url), plain_token(ctx, token)
        self._page_size = page_size or ctx.config.netbox.get("page_size") or 250
        self._locks: dict[str, threading.Lock] = {}
        self._answers: dict[str, list[Any] | ConfigError] = {}
        #: The filters, each with its list, that the server is known to apply.
        self._applied: set[tuple[str, str]] = set()

    def records(self, kind: str, wanted: Mapping[str, Any], *, vet: bool = False) -> list[Any]:
        """A copy of a list such as `dcim/sites`. With `vet`, an ignored filter is an error."""
        query = filters.as_query(wanted)
        question = f"{kind} {sorted(query.items())}"
        with self._locks.setdefault(question, threading.Lock()):
            if question not in self._answers:
                try:
                    self._answers[question] = self._ask(kind, query, vet)
                except ConfigError as exc:
                    self._answers[question] = exc
        answer = self._answers[question]
        if isinstance(answer, ConfigError):
            raise ConfigError(self._ctx.secrets.mask(str(answer)))
        return list(clone(answer))

    def _ask(self, kind: str, query: filters.Filters, vet: bool) -> list[Any]:
        ctx, section = self._ctx, self._ctx.config.netbox
        timeout, verify = float(section.get("timeout") or 60), section.get("ssl_verify", True)
        with closing(connect(ctx, self._url, self._token, timeout, verify)) as netbox:
            if vet:
                new = {key: query[key] for key in query if (kind, key) not in self._applied}
                filters.check(netbox, new, kind)
                self._applied.update((kind, key) for key in new)
            records = netbox.records(kind, query, self._page_size)
        ctx.secrets.add_from(records)
        return records
