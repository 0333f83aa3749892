"""Checks a device's identity for a NAPALM driver that connects by itself.

Such a driver makes its own paramiko transport or TLS socket, deep inside a library, and there is
no argument to hand ours through. So both handshakes are wrapped for the whole process. They act
only in the thread of such a device, and only on connections to that device.
"""

from __future__ import annotations

import base64
import contextvars
import functools
import socket
import ssl
import sys
from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING, Any

import paramiko

from sproxy.connections.drivers import paramiko_patches
from sproxy.connections.transport.endpoint import endpoint_of
from sproxy.connections.transport.identity import identity_of
from sproxy.connections.transport.known_hosts import UntrustedHost

if TYPE_CHECKING:
    from sproxy.connections.link import Link

_WATCHED: contextvars.ContextVar[Link | None] = contextvars.ContextVar("watched", default=None)
#: SSH libraries in whose handshake we have no hook.
_UNCHECKABLE = ("scrapli", "scrapli_netconf", "asyncssh", "ssh2", "ssh", "pylibsshext", "pexpect")


def watch(link: Link, name: str, driver: Any) -> None:
    """Check each connection that this thread makes to the device, until its work ends."""
    if not link.loop.known_hosts.checking:
        return
    if used := sorted(_libraries(driver).intersection(_UNCHECKABLE)):
        raise UntrustedHost(
            f"the {name} driver connects with {used[0]}, where sproxy cannot check the host key, "
            "so no credentials were sent; to connect all the same, pass --no-host-keys"
        )
    paramiko_patches.check_hooks()
    link.loop.once("foreign handshakes", _wrap_handshakes)
    _WATCHED.set(link)


def _libraries(driver: Any) -> set[str]:
    """The packages from which the driver's own package has imported something."""
    own = {kind.__module__.partition(".")[0] for kind in type(driver).__mro__}
    own -= {"builtins", "napalm", "sproxy"}
    names = set()
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in own:
            for value in list(vars(module).values()):
                is_module = isinstance(value, ModuleType)
                names.add(value.__name__ if is_module else getattr(value, "__module__", ""))
    return {str(name).partition(".")[0] for name in names}


def _device_port(connection: Any) -> tuple[Link, int] | None:
    """The watched device and its port, if that is where the connection leads."""
    link = _WATCHED.get()
    if link is None or link.error is not None:
        return None
    peer = connection.getpeername()
    if not isinstance(peer, tuple) or not peer[1]:  # a proxy command hides the far end
        return link, link.settings.port or 22
    try:
        addresses = {found[4][0] for found in socket.getaddrinfo(link.settings.host, None)}
    except OSError:  # only the driver knows what the name stands for
        return link, peer[1]
    if peer[0] in addresses:
        return link, peer[1]
    is_proxied = getattr(connection, "server_hostname", None) == link.settings.host
    return (link, link.settings.port or 443) if is_proxied else None


@functools.cache
def _wrap_handshakes() -> None:
    start_client, do_handshake = paramiko.Transport.start_client, ssl.SSLSocket.do_handshake

    @functools.wraps(start_client)
    def start_ssh(transport: Any, event: Any = None, timeout: float | None = None) -> None:
        found = None if hasattr(transport, "sproxy_checked") else _device_port(transport)
        if found is None:
            return start_client(transport, event, timeout)
        link, port = found
        identity = identity_of(link.loop, endpoint_of(link.loop, replace(link.settings, port=port)))
        with link.noting_failure():
            start = functools.partial(start_client, transport, None, timeout)
            paramiko_patches.start_checked(transport, start, identity)
        if event is not None:
            event.set()
        return None

    @functools.wraps(do_handshake)
    def start_tls(sock: ssl.SSLSocket, *args: Any, **keywords: Any) -> None:
        do_handshake(sock, *args, **keywords)
        unchecked = sock.context.verify_mode == ssl.CERT_NONE and not sock.server_side
        if unchecked and (found := _device_port(sock)):
            link, port = found
            pin = base64.b64encode(sock.getpeercert(binary_form=True) or b"").decode()
            with link.noting_failure():
                link.loop.known_certificates.verify(link.settings.host, port, f"x509 {pin}")

    paramiko.Transport.start_client = start_ssh  # type: ignore[method-assign, assignment]
    ssl.SSLSocket.do_handshake = start_tls  # type: ignore[method-assign, assignment]
