"""Read lists from NetBox through pynetbox, completely or not at all."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from sproxy.core.errors import ConfigError

try:
    import pynetbox
    import requests
except ImportError as missing:
    raise ConfigError(
        f"reading NetBox needs pynetbox ({missing}); run 'pip install pynetbox'"
    ) from None


class BadFilter(ConfigError):
    """NetBox refused the value of a filter."""


class _Session(requests.Session):
    """Gives each request a deadline, and talks to the configured host alone."""

    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        super().__init__()
        self._url, self._token, self._timeout = url, token, timeout
        self._pages: set[str] = set()
        self.auth = self._sign  # which also keeps ~/.netrc from replacing the token

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token:
            scheme = "Bearer" if self._token.startswith("nbt_") else "Token"
            request.headers["Authorization"] = f"{scheme} {self._token}"
        return request

    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        """Follow a redirect only on the same host, and never from https to http."""
        if self.should_strip_auth(response.request.url, prepared_request.url):  # type: ignore[no-untyped-call]
            target = prepared_request.url.partition("?")[0]
            raise ConfigError(f"NetBox at {self._url} redirects to {target}; correct netbox: url")

    def get(self, url: Any, **options: Any) -> requests.Response:
        # Behind a reverse proxy a `next` link often names an inner host, so only its end is used.
        link = urlsplit(url)
        url = f"{self._url}/api/{link.path.rpartition('/api/')[2]}?{link.query}"
        if link.query:  # only a `next` link comes with one
            if url in self._pages:
                raise ConfigError(f"NetBox at {self._url}: its pages link in a circle")
            self._pages.add(url)
        deadline, pause = time.monotonic() + self._timeout, 0.5
        while True:
            reply = self._within(deadline, url, options)
            asked = reply.headers.get("Retry-After", "")
            wait = max(int(asked), 0.1) if asked.isdecimal() else pause
            if reply.status_code != 429 or time.monotonic() + wait >= deadline:
                return reply
            time.sleep(wait)
            pause *= 2

    def _within(self, deadline: float, url: str, options: dict[str, Any]) -> requests.Response:
        reply: Future[requests.Response] = Future()

        def fetch() -> None:
            try:
                # Given here, `verify` is not overridden by REQUESTS_CA_BUNDLE.
                verify = None if self.verify is True else self.verify
                reply.set_result(
                    self.request("GET", url, **options, timeout=self._timeout, verify=verify)
                )
            except Exception as exc:
                reply.set_exception(exc)

        # requests times each read, which a reply that trickles in would never exceed.
        thread = threading.Thread(target=fetch, daemon=True)
        thread.start()
        thread.join(deadline - time.monotonic())
        if not reply.done():
            raise requests.Timeout
        return reply.result()


class NetBox:
    """The lists of one server. Each has a name such as `dcim/devices`."""

    def __init__(self, url: str, token: str | None, timeout: float, verify: bool | str) -> None:
        self._url, self._timeout = url, timeout
        self._api = pynetbox.api(url)
        self._api.http_session = _Session(url, token, timeout)
        self._api.http_session.verify = verify

    def close(self) -> None:
        self._api.http_session.close()

    def _list(self, kind: str) -> Any:
        app, _, name = kind.partition("/")
        return pynetbox.core.endpoint.Endpoint(
            self._api, pynetbox.core.app.App(self._api, app), name
        )

    def count(self, kind: str, filters: Mapping[str, Any]) -> int:
        """Count the records that match."""
        with self._explained():
            return int(self._list(kind).count(**filters))

    def records(self, kind: str, filters: Mapping[str, Any], page_size: int) -> list[Any]:
        """Read every page of a list."""
        found: dict[int, Any] = {}
        with self._explained():
            pages = self._list(kind).filter(**filters, limit=page_size)
            # The replies themselves: pynetbox's objects are slow to build, and fetch on access.
            for record in pages.response:
                # A repeat means that the pages shifted, and so that some record was missed.
                if found.setdefault(record["id"], record) is not record:
                    break
            else:
                if len(found) == pages.request.count:
                    return list(found.values())
        name = kind.partition("/")[2]
        raise ConfigError(
            f"NetBox at {self._url}: the pages of {name} do not add up, so the list changed "
            "while it was read; run again"
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        where = f"NetBox at {self._url}"
        try:
            yield
        except pynetbox.RequestError as exc:
            raise _refusal(where, exc.req) from None
        except requests.Timeout:
            raise ConfigError(
                f"{where} did not answer in {self._timeout:g} s; raise netbox: timeout, "
                "or lower netbox: page_size"
            ) from None
        except requests.exceptions.SSLError as exc:
            raise ConfigError(
                f"{where}: TLS failed: {_root(exc)}; name its CA's file in netbox: ssl_verify"
            ) from None
        except (pynetbox.ContentError, ValueError, KeyError, TypeError):
            raise ConfigError(f"{where} did not answer as NetBox does; check netbox: url") from None
        except OSError as exc:
            raise ConfigError(f"{where} cannot be read: {_root(exc)}; check netbox: url") from None


def _root(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return str(error)


def _refusal(where: str, reply: requests.Response) -> ConfigError:
    try:
        body = reply.json()
        detail = body["detail"] if "detail" in body else json.dumps(body)
    except (ValueError, TypeError):
        detail = reply.reason
    detail = f"HTTP {reply.status_code}: {str(detail)[:500]}"
    if reply.status_code in (401, 403):
        return ConfigError(
            f"{where}: authentication failed ({detail}); check netbox: token, "
            "and that it may view these records"
        )
    if reply.status_code == 400:
        return BadFilter(f"{where} refused the filters ({detail}); correct netbox: filters")
    if reply.status_code == 429:
        return ConfigError(
            f"{where} is still busy ({detail}); raise netbox: timeout to wait longer"
        )
    hint = "check netbox: url" if reply.status_code == 404 else "no part of the list was used"
    return ConfigError(f"{where} failed ({detail}); {hint}")
