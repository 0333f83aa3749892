"""The libraries' own transports, paramiko and telnet, under our deadlines and identity checks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import netmiko
import paramiko
from netmiko.channel import TelnetChannel
from paramiko.auth_handler import AuthHandler

from sproxy.connections import readonly
from sproxy.connections.drivers.napalm import beside_api
from sproxy.connections.hooks import require
from sproxy.connections.transport.known_hosts import UntrustedHost, fingerprint
from sproxy.connections.transport.logins import Attempt
from sproxy.connections.transport.sockets import open_socket
from sproxy.connections.transport.ssh import prepared
from sproxy.connections.transport.stream import ConnectionLost
from sproxy.core.errors import AuthFailed, Unreachable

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
        raise AuthFailed(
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


class _Policy(paramiko.MissingHostKeyPolicy):
    def __init__(self, verify: Callable[[str], None]) -> None:
        self._verify = verify

    def missing_host_key(self, client: Any, hostname: str, key: paramiko.PKey) -> None:
        self._verify(f"{key.get_name()} {key.get_base64()}")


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
    require("paramiko", paramiko.MissingHostKeyPolicy, "missing_host_key")
    require("paramiko", type(client), "missing_host_key", used_by="connect")
    known = link.loop.known_hosts

    def verify(key: str) -> None:
        if strict and not known.keys(endpoint.host, endpoint.port):
            raise UntrustedHost(
                f"the host key of {endpoint} ({fingerprint(key)}) is not on record, and "
                "`ssh_strict` is set; check it, then record it with one run without that setting"
            )
        known.verify(endpoint.host, endpoint.port, key)

    def transport(*args: Any, **keywords: Any) -> paramiko.Transport:
        made = paramiko.Transport(*args, **keywords)
        link.on_cut(made.packetizer.complete_handshake)  # or a failed one leaves a timer's thread
        offer = made.get_security_options()
        offer.key_types = known.recorded_first(endpoint.host, endpoint.port, offer.key_types)
        return made

    client.set_missing_host_key_policy(_Policy(verify))
    plain_connect = client.connect

    def connect(**keywords: Any) -> None:
        keywords["sock"] = keywords.get("sock") or open_socket(link, endpoint)
        plain_connect(**keywords, transport_factory=transport)

    client.connect = connect  # type: ignore[method-assign, assignment]
    return client


def check_open(connection: Carried, text: str) -> None:
    """netmiko polls a closed channel until its time limit; say so at once instead."""
    channel = connection.remote_conn
    drained = not text and isinstance(channel, paramiko.Channel) and not channel.recv_ready()
    if drained and (channel.closed or channel.eof_received):  # type: ignore[union-attr]
        raise ConnectionLost(f"the device closed the connection while {connection.link.phase}")
