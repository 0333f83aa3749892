"""What every request passes before a route sees it: the token, then the size limit."""

from __future__ import annotations

import asyncio
import json
import logging
from typing import Any
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sproxy.core.errors import SproxyError, UsageError
from sproxy.server.api.tokens import Tokens

log = logging.getLogger("sproxy")
MAX_BODY = 4 << 20
_BODY_SECONDS = 30
_MAX_FIELDS = 2000


def encode(data: Any) -> str:
    """JSON that any parser takes: ASCII, and with NaN and the infinities as text."""
    try:
        return json.dumps(data, allow_nan=False, default=str)
    except ValueError:
        return json.dumps(json.loads(json.dumps(data, default=str), parse_constant=str))


def reply(data: Any, status: int = 200, **headers: str) -> Response:
    named = {key.replace("_", "-"): value for key, value in headers.items()}
    return Response(encode(data) + "\n", status, named, "application/json")


def refusal(status: int, text: str, **headers: str) -> Response:
    return reply({"error": text}, status, **headers)


class Gate:
    """It stands before all routes, so that a new one cannot be left open."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        if (scope["method"], scope["path"]) == ("GET", "/health"):
            await self._app(scope, receive, send)
            return
        admitted = await self._authenticate(scope) or await _read_body(scope, receive)
        if isinstance(admitted, Response):
            await admitted(scope, receive, send)
            return
        pending: list[Message] = [{"type": "http.request", "body": admitted}]

        async def replay() -> Message:
            return pending.pop() if pending else await receive()

        await self._app(scope, replay, send)

    async def _authenticate(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        scheme, _, bearer = headers.get(b"authorization", b"").partition(b" ")
        secret = (
            bearer if scheme.lower() == b"bearer" else headers.get(b"x-auth-token", b"")
        ).strip()
        try:
            token = await run_in_threadpool(self._tokens.owner, secret) if secret else None
        except SproxyError as exc:
            log.error("%s", exc)
            return refusal(503, "the server cannot read its config or tokens; its log says why")
        if token is None:
            text = "send a valid token, as `Authorization: Bearer TOKEN` or `X-Auth-Token: TOKEN`"
            return refusal(401, text, www_authenticate="Bearer")
        scope["sproxy.token"], scope["sproxy.secret"] = token, secret
        return None


async def _read_body(scope: Scope, receive: Receive) -> bytes | Response:
    """The body as JSON, which the routes are told that it is."""
    body, more = bytearray(), True
    limit = asyncio.get_running_loop().time() + _BODY_SECONDS
    declared = int(dict(scope["headers"]).get(b"content-length", 0))
    while more and max(len(body), declared) <= MAX_BODY:
        try:
            message = await asyncio.wait_for(receive(), limit - asyncio.get_running_loop().time())
        except asyncio.TimeoutError:
            return refusal(408, f"the request took more than {_BODY_SECONDS} s to arrive")
        if message["type"] != "http.request":
            return refusal(400, "the request broke off")
        body += message.get("body", b"")
        more = message.get("more_body", False)
    if max(len(body), declared) > MAX_BODY:
        return refusal(413, f"a request has at most {MAX_BODY >> 20} MB")
    others = [pair for pair in scope["headers"] if pair[0] != b"content-type"]
    is_form = b"x-www-form-urlencoded" in dict(scope["headers"]).get(b"content-type", b"")
    scope["headers"] = [*others, (b"content-type", b"application/json")]
    # `curl -d` calls everything a form.
    if not is_form or bytes(body.lstrip()[:1]) in (b"", b"{", b"["):
        return _refuse_repeated_keys(body) or bytes(body)
    try:
        return json.dumps(_form(body.decode())).encode()
    except (ValueError, RecursionError, UsageError) as exc:
        return refusal(400, f"the form cannot be read: {exc}")


def _refuse_repeated_keys(body: bytearray) -> Response | None:
    """A parser keeps the last of two, so a second `kwarg` could turn a dry run into a change."""
    try:
        json.loads(body, object_pairs_hook=_unique)
    except UsageError as exc:
        return refusal(400, f"the body cannot be read: {exc}")
    except (ValueError, RecursionError):
        pass  # the route says what is wrong with it
    return None


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data:
            raise UsageError(f"{key[:100]} is given twice")
        data[key] = value
    return data


def _form(text: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in parse_qsl(text, keep_blank_values=True, max_num_fields=_MAX_FIELDS):
        if key == "arg":
            fields.setdefault(key, []).append(value)
        elif key in fields:
            raise UsageError(f"{key} is given twice")
        else:
            fields[key] = json.loads(value, object_pairs_hook=_unique) if key == "kwarg" else value
    return fields
