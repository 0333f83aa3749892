"""The libraries' own transports, paramiko and telnet, under our deadlines and identity checks."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import netmiko
import paramiko
from netmiko.channel import TelnetChannel
from paramiko.auth_handler import AuthHandler

from sproxy.connections import readonly
from sproxy.connections.drivers import paramiko_patches
from sproxy.connections.drivers.napalm import beside_api
from sproxy.connections.hooks import require
from sproxy.connections.transport.endpoint import read_certificates
from sproxy.connections.transport.host_files import label
from sproxy.connections.transport.identity import identity_of
from sproxy.connections.transport.logins import Attempt
from sproxy.connections.transport.sockets import open_socket
from sproxy.connections.transport.ssh import prepared
from sproxy.core.errors import AuthFailed, LoginRefused, Unreachable

if TYPE_CHECKING:
    from sproxy.connections.drivers.netmiko import Carried
    from sproxy.connections.link import Link
    from sproxy.connections.transport.endpoint import Endpoint


def _endpoint(connection: Carried) -> Endpoint:
    settings = connection.link.settings
    if connection.protocol == "telnet":
        settings = replace(settings, port=connection.port, use_keys=False)
    return prepared(connection.link, settings)


def establish(connection: Carried, stock_login: Callable[[], None]) -> None:
    link = connection.link
    if connection.protocol == "serial" or connection.sock_telnet:
        stock_login()
        return
    endpoint = _endpoint(connection)
    # The login limit learns from these whether a key or the password let us in.
    require("paramiko", paramiko.Transport, "auth_handler", used_by="auth_publickey")
    require("paramiko", AuthHandler, "auth_method", used_by="auth_publickey")
    sock = connection.sock or open_socket(link, endpoint)
    link.on_cut(sock.close)
    attempt = Attempt(link, endpoint.username, endpoint.password or "")
    if endpoint.password:
        attempt.wait()
    link.phase = f"logging in to {endpoint}"
    try:
        if connection.protocol == "telnet":
            telnet = netmiko.base_connection.telnetlib.Telnet()  # type: ignore[attr-defined]
            telnet.sock, connection.remote_conn = sock, telnet
            connection.channel = TelnetChannel(conn=telnet, encoding=connection.encoding)
            connection.telnet_login()
        else:
            connection.sock, connection.ssh_config_file = sock, None
            connection.username = connection.username or endpoint.username
            if not (endpoint.password or connection.pkey or connection.key_file):
                connection.key_file = _private(endpoint)  # type: ignore[assignment]
                connection.use_keys = endpoint.key_files == ()
                connection.allow_agent = endpoint.agent
            stock_login()
    except (netmiko.NetmikoAuthenticationException, AuthFailed):
        link.check()
        attempt.end(False)
        raise LoginRefused(
            f"{endpoint} refused the login of {endpoint.username!r}; check the credentials"
        ) from None
    except (netmiko.NetmikoTimeoutException, OSError, EOFError) as exc:
        link.check()
        cause = " ".join(str(exc).split())
        if "Incompatible ssh" in cause:
            cause += "; it lacks old algorithms, so remove `fast: false` and paramiko's keywords"
        raise Unreachable(f"cannot log in to {endpoint} with the stock library: {cause}") from None
    finally:
        connection.sock = None
    # paramiko tries keys first, and one that works says nothing about the password.
    login = getattr(getattr(connection.remote_conn, "transport", None), "auth_handler", None)
    attempt.end(None if getattr(login, "auth_method", "") == "publickey" else True)


def _private(endpoint: Endpoint) -> list[str]:
    return [path for path in endpoint.key_files or () if not path.endswith(".pub")]


def _certified_key(endpoint: Endpoint) -> paramiko.PKey | None:
    """The first key for which there is a CertificateFile. paramiko takes only one."""
    passphrase = endpoint.passphrase
    for path, certificate in read_certificates(endpoint).items():
        for file in _private(endpoint):
            for kind in (paramiko.Ed25519Key, paramiko.ECDSAKey, paramiko.RSAKey):
                with contextlib.suppress(OSError, ValueError, paramiko.SSHException):
                    key = kind.from_private_key_file(file, passphrase)
                    if key.asbytes() == certificate.key.public_data:
                        key.load_certificate(path)
                        return key
    return None


class _AlreadyChecked(paramiko.MissingHostKeyPolicy):
    def missing_host_key(self, client: Any, hostname: str, key: paramiko.PKey) -> None:
        """The handshake has judged the key. paramiko's other policies would warn or write."""


def check_login(link: Link) -> None:
    """Before a library logs in beside the job's sessions, where the guard sees nothing."""
    if link.dry_run:
        raise readonly.refuse("a file transfer or a shell with a login of its own")


def netmiko_client(connection: Carried, client: paramiko.SSHClient) -> paramiko.SSHClient:
    """The client for a stock session, or for netmiko's SCP."""
    if not connection.preparing:
        check_login(connection.link)
    strict = isinstance(connection.key_policy, paramiko.RejectPolicy)
    return _checked(connection.link, _endpoint(connection), client, strict)


def logged_in_client(link: Link) -> paramiko.SSHClient:
    """A further login, for the helpers of a library whose own session is not the CLI."""
    check_login(link)
    endpoint = prepared(link, beside_api(link.settings, link.driver))
    client = _checked(link, endpoint, paramiko.SSHClient())
    link.on_close(client.close)
    try:
        client.connect(
            hostname=endpoint.host,
            port=endpoint.port,
            username=endpoint.username,
            password=endpoint.password,
            key_filename=_private(endpoint),
            passphrase=endpoint.passphrase,
            allow_agent=endpoint.agent,
            look_for_keys=endpoint.key_files == (),
        )
    except (paramiko.SSHException, OSError, EOFError) as exc:
        link.check()
        kind = AuthFailed if isinstance(exc, paramiko.AuthenticationException) else Unreachable
        raise kind(f"cannot log in to {endpoint} with the stock library: {exc}") from None
    return client


def _checked(
    link: Link, endpoint: Endpoint, client: paramiko.SSHClient, strict: bool = False
) -> paramiko.SSHClient:
    """Give a paramiko client our known hosts and our route."""
    paramiko_patches.check_hooks()
    require("paramiko", type(client), "start_client", "missing_host_key", used_by="connect")
    identity = identity_of(link.loop, endpoint)
    loaded = paramiko_patches.loaded_keys(client, label(endpoint.host, endpoint.port))

    class Transport(paramiko.Transport):
        sproxy_checked = True

        def start_client(self, event: Any = None, timeout: float | None = None) -> None:
            link.on_cut(self.packetizer.complete_handshake)  # or a failed one leaves a timer
            start = functools.partial(super().start_client, event, timeout)
            paramiko_patches.start_checked(self, start, identity, strict, loaded)

    client.set_missing_host_key_policy(_AlreadyChecked())
    plain_connect = client.connect

    def connect(**keywords: Any) -> None:
        keywords["sock"] = keywords.get("sock") or open_socket(link, endpoint)
        keywords["pkey"] = keywords.get("pkey") or _certified_key(endpoint)
        if endpoint.agent and endpoint.agent_path:
            paramiko_patches.use_agent(client, endpoint.agent_path)
        keywords["transport_factory"] = Transport
        plain_connect(**keywords)

    client.connect = connect  # type: ignore[method-assign, assignment]
    return client
