"""`salt.utils.http`."""

from __future__ import annotations

import base64
import http.client
import logging
import ssl
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Mapping
from typing import Any

from sproxy.config.yamlio import MAX_BYTES, load_yaml
from sproxy.core.errors import ConfigError
from sproxy.core.text import decode_file
from sproxy.templates.rendering import load_json


def query(
    url: str,
    method: str = "GET",
    params: Mapping[str, Any] | None = None,
    data: str | bytes | Mapping[str, Any] | None = None,
    header_dict: Mapping[str, Any] | None = None,
    username: str | None = None,
    password: str | None = None,
    decode: bool = False,
    decode_type: str = "auto",
    status: bool = False,
    headers: bool = False,
    text: bool = False,
    verify_ssl: bool = True,
    ca_bundle: str | None = None,
    timeout: float = 60,
    opts: object = None,
    backend: object = None,
) -> dict[str, Any]:
    """Give the reply's `body` and whatever else is asked for, or else an `error`."""
    where = "the server"
    try:
        parts = urllib.parse.urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise ConfigError("the URL must be http:// or https://, with no login in it")
        # The rest may hold a token, and a port that is no number may be part of a password.
        where = parts.netloc if parts.port else parts.hostname
        if params:
            url += ("&" if parts.query else "?") + urllib.parse.urlencode(params, doseq=True)
        data = urllib.parse.urlencode(data) if isinstance(data, Mapping) else data
        sent = data.encode() if isinstance(data, str) else data
        request = urllib.request.Request(url, sent, method=method.upper())
        given = dict(header_dict or {})
        if username is not None:
            login = base64.b64encode(f"{username}:{password or ''}".encode()).decode()
            given["Authorization"] = f"Basic {login}"
        for name, value in given.items():  # no redirect takes a token to another host
            request.add_unredirected_header(name, str(value))
        context = ssl.create_default_context(cafile=ca_bundle) if parts.scheme == "https" else None
        if context and not verify_ssl:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        deadline = time.monotonic() + timeout
        with urllib.request.urlopen(request, timeout=timeout, context=context) as reply:
            body = _body(reply, deadline)
        wanted = {"status": status, "headers": headers, "text": text}
        known = {"status": reply.status, "headers": dict(reply.headers), "text": body}
        answer = {"body": body, **{key: known[key] for key in known if wanted[key]}}
        if decode and decode_type != "plain":
            kind = reply.headers.get_content_type() if decode_type == "auto" else decode_type
            answer["dict"] = (load_yaml if "yaml" in kind else load_json)(body, "its reply")
        return answer
    except urllib.error.HTTPError as exc:
        exc.close()
        return _failed(where, f"HTTP {exc.code} {exc.reason}") | {"status": exc.code}
    except (ValueError, http.client.InvalidURL):  # the message would quote a header or the URL
        return _failed(where, "the URL, a header or the certificate is not valid")
    except (OSError, http.client.HTTPException, ConfigError) as exc:
        return _failed(where, getattr(exc, "reason", exc))


def _body(reply: http.client.HTTPResponse, deadline: float) -> str:
    body = bytearray()
    while piece := reply.read1(1 << 16):
        body += piece
        if time.monotonic() > deadline or len(body) > MAX_BYTES:
            raise OSError("the reply is too slow or too large")
    if reply.length:
        raise OSError("the reply was cut short")
    return decode_file(bytes(body), errors="replace")


def _failed(where: str, cause: object) -> dict[str, Any]:
    """Callers often pass over an `error`, so it is logged too."""
    error = f"the HTTP request to {where} failed: {cause}"
    logging.getLogger("sproxy").warning("%s", error)
    return {"error": error}
