"""The part of asyncssh that is not its documented API."""

from __future__ import annotations

import asyncio
import contextlib
import copy
import ctypes.util
import fnmatch
import functools
import inspect
import logging
import os
import warnings
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from sproxy.connections.hooks import require


@contextlib.contextmanager
def _without_compiler() -> Iterator[None]:
    """asyncssh looks for optional libraries. For each that is absent, Python runs gcc and ld."""
    names = vars(ctypes.util)
    probes = () if os.environ.get("LD_LIBRARY_PATH") else ("_findLib_gcc", "_findLib_ld")
    stock = {probe: names[probe] for probe in probes if probe in names}
    names.update(dict.fromkeys(stock, lambda library: None))
    try:
        yield
    finally:
        names.update(stock)


with warnings.catch_warnings(), _without_compiler():
    warnings.simplefilter("ignore")  # it imports algorithms that cryptography has deprecated
    import asyncssh

# The same goes for the key exchanges and ciphers that old devices need, each time one is used.
warnings.filterwarnings("ignore", category=UserWarning, module=r"asyncssh\.crypto\.")

__all__ = ["answers", "asyncssh", "client_options", "handshake", "hush", "server_options", "usable"]

#: The host-key check and the login limit are in our versions of these.
_LOGIN_CALLBACKS = (
    "validate_host_public_key",
    "password_auth_requested",
    "kbdint_auth_requested",
    "kbdint_challenge_received",
)


def client_options(**keywords: Any) -> asyncssh.SSHClientConnectionOptions:
    """Build options that tolerate a banner in Latin-1, where the release can."""
    if _takes(asyncssh.SSHClientConnectionOptions, "utf8_decode_errors"):
        keywords["utf8_decode_errors"] = "replace"
    return asyncssh.SSHClientConnectionOptions(**keywords)


def server_options(**keywords: Any) -> asyncssh.SSHServerConnectionOptions:
    """Before 2.25, a server takes the algorithms from its host keys."""
    if not _takes(asyncssh.SSHServerConnectionOptions, "server_host_key_algs"):
        del keywords["server_host_key_algs"]
    return asyncssh.SSHServerConnectionOptions(**keywords)


@functools.cache
def _takes(options: Any, keyword: str) -> bool:
    return keyword in inspect.signature(options.prepare).parameters


def usable(names: str) -> str:
    """Of algorithms and globs, those that this asyncssh and its cryptography have."""
    known = [
        *asyncssh.kex.get_kex_algs(),
        *asyncssh.encryption.get_encryption_algs(),
        *asyncssh.mac.get_mac_algs(),
        *asyncssh.public_key.get_public_key_algs(),
    ]
    return ",".join(name for name in names.split(",") if fnmatch.filter(known, name.encode()))


def signature_algorithm(certificate: Any) -> str:
    """How the CA signed a certificate. Before 2.25, asyncssh does not keep that."""
    signature = certificate.public_data.rpartition(certificate.signing_key.public_data)[2]
    packet = asyncssh.packet.SSHPacket(asyncssh.packet.SSHPacket(signature).get_string())
    return packet.get_string().decode("latin-1")


class _Silence:
    """Stands in for a connection's logger, which formats each message before it drops it."""

    def get_child(self, *args: Any, **keywords: Any) -> _Silence:
        return self

    debug1 = debug2 = info = packet = get_child

    def __getattr__(self, name: str) -> Any:
        return getattr(asyncssh.logger, name)


def hush(connection: Any) -> None:
    """Skip a connection's routine log messages, unless somebody is listening for them."""
    if not logging.getLogger("asyncssh").isEnabledFor(logging.INFO):
        connection._logger = _Silence()


class _Channel(asyncssh.SSHClientChannel[bytes]):
    """Asks for a terminal and its shell in one round trip, as OpenSSH does."""

    _terminal: asyncio.Future[bool] | None = None

    async def _make_request(self, request: bytes, *args: bytes) -> bool | None:
        if request == b"pty-req" and self._send_chan is not None:
            self._terminal = self._loop.create_future()
            self._request_waiters.append(self._terminal)
            self._send_request(request, *args, want_reply=True)
            return True
        terminal, self._terminal = self._terminal, None
        try:
            granted = await super()._make_request(request, *args)
            return granted and (terminal is None or terminal.result())  # replies keep their order
        finally:
            if terminal is not None and not terminal.cancel():
                terminal.exception()


class _Connection(asyncssh.SSHClientConnection):
    #: A client's extensions only invite global requests, which we have no use for.
    _needless: tuple[int, ...] = (asyncssh.constants.MSG_EXT_INFO,)

    def send_packet(self, pkttype: int, *args: bytes, handler: Any = None) -> None:
        """`handler` is left out, as it only says who logs the packet."""
        # asyncssh puts an empty packet before each real one. That guards CBC ciphers only.
        if pkttype == asyncssh.constants.MSG_IGNORE and b"cbc" not in self._enc_alg_cs:
            return
        if pkttype not in self._needless:
            super().send_packet(pkttype, *args)

    def _validate_openssh_host_certificate(self, host: str, addr: str, port: int, cert: Any) -> Any:
        """asyncssh would refuse a certificate that no CA vouches for. `ssh` judges its key then."""
        owner: Any = self._owner
        if owner is None or not owner.validate_host_public_key(host, addr, port, cert):
            raise ValueError("Host certificate is not trusted")
        return cert.key

    def add_channel(self, chan: Any) -> int:
        if type(chan) is asyncssh.SSHClientChannel:
            chan.__class__ = _Channel
        return super().add_channel(chan)

    def close(self) -> None:
        self._needless += (asyncssh.constants.MSG_CHANNEL_CLOSE,)  # the disconnect ends them all
        super().close()

    def _unlogged(self, *args: Any, **keywords: Any) -> None:
        """Describing each packet costs time even when nobody logs it."""

    log_sent_packet = log_received_packet = _unlogged


class _LegacyConnection(_Connection):
    """Takes a key exchange group of 1,024 bits from the device. Since 2.25, asyncssh does not."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "_kex" and hasattr(value, "_min_size"):
            value._min_size = 1024
        super().__setattr__(name, value)


async def answers(connection: Any, patience: float) -> bool:
    """Whether the server replies to a keep-alive in time."""
    try:
        await asyncio.wait_for(connection._make_global_request(b"keepalive@openssh.com"), patience)
    except (asyncio.TimeoutError, asyncssh.Error, OSError):
        return False
    return not connection.is_closed()


async def handshake(
    shared: asyncssh.SSHClientConnectionOptions,
    dial: Callable[[Callable[[], Any]], Awaitable[Any]],
    legacy: bool,
    **changes: Any,
) -> asyncssh.SSHClientConnection:
    """Log in over the transport that `dial` opens for a protocol factory.

    `asyncssh.connect` rebuilds and checks all options in a thread for every connection. Copying
    options that were checked once is many times cheaper.
    """
    require("asyncssh", asyncssh.SSHClient, *_LOGIN_CALLBACKS)
    require("asyncssh", shared, *changes)
    loop = asyncio.get_running_loop()
    options = copy.copy(shared)
    waiter = loop.create_future()
    options.__dict__.update(changes, waiter=waiter)
    if options.client_keys:  # a login notes on each key how it will sign
        options.client_keys = [copy.copy(key) for key in options.client_keys]
    connection = (_LegacyConnection if legacy else _Connection)(loop, options, wait="auth")
    # A device that does not say which signatures it takes knows only SHA-1 for an RSA key.
    connection._server_sig_algs = {b"ssh-rsa"}
    hush(connection)
    try:
        await dial(lambda: connection)
        await waiter
    except BaseException:
        if not waiter.cancel() and not waiter.cancelled():
            waiter.exception()
        connection.abort()
        raise
    return connection
