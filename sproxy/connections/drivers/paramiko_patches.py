"""The part of paramiko that is not its documented API."""

from __future__ import annotations

import contextlib
import socket
from collections.abc import Callable, Sequence
from typing import Any

import paramiko
from paramiko.agent import AgentSSH

from sproxy.connections.hooks import require
from sproxy.connections.transport.identity import Identity, key_text


def check_hooks() -> None:
    require("paramiko", paramiko.Transport, "_verify_key", "preferred_keys", "start_client")


def start_checked(
    transport: Any,
    start: Callable[[], object],
    identity: Identity,
    strict: bool = False,
    also_trusted: Sequence[str] = (),
) -> None:
    """Run a transport's handshake, and judge the server before anything else can be sent."""
    algorithms = tuple(identity.algorithms(transport.preferred_keys))
    offered: list[bytes] = []

    def verify_key(self: Any, blob: bytes, signature: bytes) -> None:
        kind._verify_key(self, blob, signature)
        offered.append(blob)  # paramiko itself would drop a certificate, and keep only its key

    kind = type(transport)
    changes = {"preferred_keys": algorithms, "_verify_key": verify_key}
    transport.__class__ = type(kind.__name__, (kind,), changes)
    try:
        start()
        transport.get_remote_server_key()  # raises if the handshake has not ended
        identity.verify(offered[0], strict, also_trusted)
    except BaseException:
        transport.close()
        raise


def loaded_keys(client: Any, name: str) -> list[str]:
    """The keys for a host that netmiko's `system_host_keys` and `alt_key_file` gave a client."""
    records = (client._system_host_keys.get(name), client.get_host_keys().get(name))
    return [key_text(key.asbytes()) for record in records for key in (record or {}).values()]


class _Agent(AgentSSH):
    """paramiko's own class knows only the agent of SSH_AUTH_SOCK."""

    def __init__(self, path: str) -> None:
        super().__init__()
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(path)
            self._connect(connection)  # type: ignore[attr-defined]
        except (OSError, paramiko.SSHException):  # like `ssh`, go on without it
            connection.close()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._close()  # type: ignore[attr-defined]


def use_agent(client: Any, path: str) -> None:
    client._agent = _Agent(path)
