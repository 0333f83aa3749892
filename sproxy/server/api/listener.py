"""The API's TCP socket and its web server."""

from __future__ import annotations

import ipaddress
import os
import re
import socket
import threading
from typing import TYPE_CHECKING

from sproxy.core.errors import ConfigError, UsageError
from sproxy.server.api.tokens import Tokens, api_options
from sproxy.server.options import place

if TYPE_CHECKING:
    from sproxy.server.process import Server

MAX_CONNECTIONS = 1000
_ADDRESS = re.compile(r"(?:(?:\[(?P<v6>[^\]]+)\]|(?P<host>[^:\[\]]*)):)?(?P<port>[0-9]{1,5})")


def _resolve(listen: str) -> tuple[socket.AddressFamily, str, int]:
    found = _ADDRESS.fullmatch(listen)
    if not found or int(found["port"]) > 65535:
        raise UsageError(f"--listen takes PORT, HOST:PORT or [IPV6]:PORT, not {listen!r}")
    host = found["v6"] or found["host"] or "127.0.0.1"
    try:
        family, *_, address = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise UsageError(f"--listen: {host!r} does not resolve") from None
    return family, str(address[0]), int(found["port"])


class Api:
    """Making one checks everything and takes the port. It serves while it is entered."""

    def __init__(self, server: Server, listen: str) -> None:
        config = server.load_config()
        options, where = api_options(config), place(config, "api")
        family, host, port = _resolve(listen)
        if not (ipaddress.ip_address(host).is_loopback or options.tls_cert):  # noqa: SIM102
            if not options.allow_plain_http:
                raise UsageError(
                    f"{host} is not loopback, so tokens would cross the network in the clear; set "
                    "`api: {tls_cert, tls_key}`, or else `api: {allow_plain_http: true}`"
                )
        tokens = Tokens(server.load_config)
        if not tokens.current():
            raise ConfigError(f"{where} has no tokens; add `tokens: [{{name: ci, token: ...}}]`")
        try:
            import uvicorn

            from sproxy.server.api.app import build_app
            from sproxy.server.api.protocol import ImpatientProtocol
        except ImportError as exc:
            raise UsageError(
                f"the API needs {exc.name}; install sproxy with its `server` extra"
            ) from None
        cert, key = (
            os.path.join(server.address.folder, os.path.expanduser(name)) if name else None
            for name in (options.tls_cert, options.tls_key)
        )
        settings = uvicorn.Config(
            build_app(server, tokens),
            http=ImpatientProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=2,
            ssl_certfile=cert,
            ssl_keyfile=key,
        )
        try:
            settings.load()
        except OSError as exc:
            raise ConfigError(f"{where}: cannot use {cert} and {key}: {exc.strerror}") from None
        try:
            self._socket = socket.create_server((host, port), family=family, backlog=2048)
        except OSError as exc:
            raise UsageError(f"cannot listen on {listen}: {os.strerror(exc.errno or 0)}") from None
        # Accepted sockets inherit this. Without it, each reply waits for a delayed ACK.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Or a peer that vanishes while it follows events holds one of the connections for ever.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        shown = f"[{host}]" if family == socket.AF_INET6 else host
        self.url = f"http{'s' * bool(cert)}://{shown}:{self._socket.getsockname()[1]}"
        self._web = uvicorn.Server(settings)
        self._thread = threading.Thread(
            target=self._web.run, args=([self._socket],), name="sproxy-api", daemon=True
        )

    def __enter__(self) -> Api:
        self._thread.start()
        return self

    def __exit__(self, *exc: object) -> None:
        self._web.should_exit = True
        self._thread.join(5)
        self._socket.close()
