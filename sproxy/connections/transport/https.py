"""One kept-alive connection to a device's HTTP API: identity first, then the password, once."""

from __future__ import annotations

import base64
import http.client
import socket
import ssl
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sproxy.connections.transport import ssh
from sproxy.connections.transport.known_hosts import UntrustedHost
from sproxy.connections.transport.logins import Attempt
from sproxy.connections.transport.sockets import open_socket
from sproxy.connections.transport.stream import MAX_REPLY, ConnectionLost
from sproxy.core.errors import DeviceError, LoginRefused, Unreachable
from sproxy.core.text import decode_wire

if TYPE_CHECKING:
    from sproxy.connections.link import Link


class _Unvouched(UntrustedHost):
    """No trusted CA signed the certificate for this host."""


class Https:
    """`ca` is True or a file to insist on a CA. Otherwise, a pinned certificate will do too."""

    def __init__(
        self, link: Link, tls: bool, ca: bool | str = False, identity: tuple[str, ...] = ()
    ) -> None:
        settings = link.settings
        port = settings.port or (443 if tls else 80)
        self._link, self._tls, self._ca, self._identity = link, tls, ca, identity
        self._endpoint = ssh.prepared(
            link, replace(settings, port=port, use_keys=False, key_file=None)
        )
        self._sock: socket.socket | None = None
        self._dialled = self._accepted = False
        self._refusal: DeviceError | None = None
        link.on_close(self.close)

    def close(self) -> None:
        if self._sock is not None:
            self._sock.close()
            self._sock = None

    def post(self, path: str, body: str, doing: str) -> str:
        """Send a request once, and return the body of the reply."""
        link, endpoint = self._link, self._endpoint
        link.check()
        if self._refusal is not None:
            raise self._refusal
        if self._sock is None or not _idle(self._sock):
            self.close()
            self._sock = self._connect()
        attempt = None
        if endpoint.password and not self._accepted:
            attempt = Attempt(link, endpoint.username, endpoint.password)
            attempt.wait()
        link.phase = doing
        status = 0
        try:
            status, text = self._exchange(path, body)
        except (OSError, http.client.HTTPException) as exc:
            self.close()
            link.check()
            if self._accepted:
                raise ConnectionLost(f"the device closed the connection while {doing}") from None
            self._refusal = Unreachable(f"{endpoint} does not answer as an HTTP API: {exc!r}")
            raise self._refusal from None
        finally:
            if attempt is not None:
                attempt.end({200: True, 401: False}.get(status))
        link.phase = "running the function"
        link.note_reply()
        if status == 401:
            self._refusal = LoginRefused(
                f"the password of {endpoint.username!r} at {endpoint} was refused; "
                "check `username` and `password`"
                if endpoint.password
                else f"{endpoint} wants a password; set `password`, or pass --ask-pass"
            )
            raise self._refusal
        if status != 200 and not text.lstrip().startswith(("{", "[")):  # NX-API's errors are 500s
            raise DeviceError(f"{endpoint} answers {path} with HTTP {status}; is its API enabled?")
        self._accepted = True
        return text

    def _exchange(self, path: str, body: str) -> tuple[int, str]:
        endpoint = self._endpoint
        headers = {"Content-Type": "application/json-rpc"}
        if endpoint.password or not self._identity:
            login = f"{endpoint.username}:{endpoint.password or ''}".encode()
            headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        connection = http.client.HTTPConnection(endpoint.host, endpoint.port)
        connection.sock = self._sock
        connection.request("POST", path, body.encode(), headers)
        data = bytearray()
        with connection.getresponse() as response:
            while piece := response.read(1 << 20):
                data += piece
                if len(data) > MAX_REPLY:
                    self.close()
                    raise DeviceError(f"the reply is larger than {MAX_REPLY >> 20} MB")
            if response.length:
                raise http.client.IncompleteRead(b"", response.length)
        if response.will_close:
            self.close()
        return response.status, decode_wire(bytes(data))

    def _dial(self) -> socket.socket:
        again, self._dialled = self._dialled, True
        return open_socket(self._link, self._endpoint, login=not again)

    def _connect(self) -> socket.socket:
        if not self._tls:
            return self._dial()
        loop, host, port = self._link.loop, self._endpoint.host, self._endpoint.port
        config = loop.ctx.config
        known = loop.known_certificates
        if self._ca or not known.checking:
            return self._handshake(vouched=bool(self._ca))
        pinned = bool(known.keys(host, port))
        # Each failed handshake costs a connection, so try the pin first if there is one.
        errors = {}
        for vouched in (not pinned, pinned):
            sock = None
            try:
                sock = self._handshake(vouched)
                der = sock.getpeercert(binary_form=True) or b""
                # Record a CA-signed certificate too. Otherwise a self-signed impostor would later
                # be accepted as the first certificate seen for this host.
                if not vouched or (not pinned and config.host_key_policy != "strict"):
                    known.verify(host, port, f"x509 {base64.b64encode(der).decode()}")
                return sock
            except UntrustedHost as error:
                errors[vouched] = error
                if sock is not None:
                    sock.close()
        raise errors[False]

    def _handshake(self, vouched: bool) -> ssl.SSLSocket:
        link, endpoint = self._link, self._endpoint
        key = (vouched and (self._ca or True), self._identity, endpoint.legacy)
        context = link.loop.once(("tls", *key), lambda: _context(*key))
        with self._dial() as sock:
            link.phase = f"starting TLS with {endpoint}"
            try:
                return context.wrap_socket(sock, server_hostname=endpoint.host)
            except ssl.SSLCertVerificationError as exc:
                raise _Unvouched(
                    f"no trusted CA vouches for the certificate of {endpoint} "
                    f"({exc.verify_message}), so no credentials were sent"
                ) from None
            except OSError as exc:
                link.check()
                raise Unreachable(
                    f"the TLS handshake with {endpoint} failed: {getattr(exc, 'reason', exc)}; is "
                    "that an HTTPS port? An old device may need `legacy_ssh: true`"
                ) from None


def _idle(sock: socket.socket) -> bool:
    """Whether a kept connection is still open, with nothing unread."""
    try:
        sock.setblocking(False)
        sock.recv(1)
    except (BlockingIOError, ssl.SSLWantReadError):
        sock.setblocking(True)
        return True
    except OSError:
        pass
    return False


def _context(ca: Any, identity: tuple[str, ...], legacy: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers("DEFAULT:@SECLEVEL=0" if legacy else "DEFAULT")
    if legacy:
        context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    try:
        if ca is True:
            context.load_default_certs()
        elif ca:
            context.load_verify_locations(ca)
        else:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if identity:
            context.load_cert_chain(identity[0], identity[1], password="")
    except OSError as exc:
        files = ", ".join(name for name in (ca, *identity) if isinstance(name, str))
        raise DeviceError(f"cannot use {files} for TLS: {exc.strerror or exc}") from None
    return context
