"""The SSH side of a device: host keys, algorithms and logins."""

from __future__ import annotations

import asyncio
import hashlib
import socket
from typing import TYPE_CHECKING, Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sproxy.connections.transport.asyncssh_patches import asyncssh, hush, server_options

if TYPE_CHECKING:
    from sproxy.lab.device import LabDevice
    from sproxy.lab.faults import Faults

__all__ = ["SshService", "asyncssh"]

LINGER = 5
LATIN1_BANNER = b"Acc\xe8s r\xe9serv\xe9\r\n"

_ALGORITHMS: dict[str, dict[str, Any]] = {
    "modern": {
        "kex_algs": ["curve25519-sha256", "curve25519-sha256@libssh.org", "ecdh-sha2-nistp256"],
        "encryption_algs": ["aes128-gcm@openssh.com", "aes256-gcm@openssh.com", "aes128-ctr"],
        "mac_algs": ["hmac-sha2-256-etm@openssh.com", "hmac-sha2-256"],
    },
    "sha1": {
        "kex_algs": ["diffie-hellman-group14-sha1"],
        "encryption_algs": ["aes128-ctr"],
        "mac_algs": ["hmac-sha1"],
        "signature_algs": ["ssh-rsa"],
    },
    "weakest": {
        "kex_algs": ["diffie-hellman-group1-sha1"],
        "encryption_algs": ["aes128-cbc"],
        "mac_algs": ["hmac-sha1"],
        "signature_algs": ["ssh-rsa"],
    },
}


def _host_key(era: str, number: int) -> asyncssh.SSHKeyPair:
    """The modern keys are the same in every lab, so that a reused port is no changed key."""
    if era != "modern":
        pair = asyncssh.load_keypairs([asyncssh.generate_private_key("ssh-rsa")])[0]
        pair.host_key_algorithms = [b"ssh-rsa"]
        return pair
    seed = hashlib.sha256(f"sproxy lab host key {number}".encode()).digest()
    pem = Ed25519PrivateKey.from_private_bytes(seed).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return asyncssh.load_keypairs([asyncssh.import_private_key(pem)])[0]


class SshService:
    """Starts SSH on accepted sockets, with options that are built once for each kind of device."""

    def __init__(self) -> None:
        self._options: dict[tuple[str, int], asyncssh.SSHServerConnectionOptions] = {}

    async def serve(self, sock: socket.socket, device: LabDevice) -> None:
        loop, options = asyncio.get_running_loop(), self._options_for(device.faults)
        await loop.connect_accepted_socket(lambda: _Connection(loop, options, device), sock)

    def _options_for(self, faults: Faults) -> asyncssh.SSHServerConnectionOptions:
        era = "weakest" if faults.weakest_only else "sha1" if faults.sha1_only else "modern"
        kind = (era, faults.host_key)
        if kind not in self._options:
            key = _host_key(*kind)
            self._options[kind] = server_options(
                server_factory=_Login,
                server_host_keys=[key],
                server_host_key_algs=[name.decode() for name in key.host_key_algorithms],
                server_version="Lab-1.25",
                compression_algs=["none"],
                encoding=None,
                line_editor=False,
                agent_forwarding=False,
                gss_host=None,
                x509_trusted_certs=None,
                **_ALGORITHMS[era],
            )
        return self._options[kind]


class _Connection(asyncssh.SSHServerConnection):
    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        options: asyncssh.SSHServerConnectionOptions,
        device: LabDevice,
    ) -> None:
        super().__init__(loop, options)
        self.device = device
        hush(self)

    async def reload_config(self) -> None:
        """Skip rebuilding the options in a thread for each login: there is no sshd_config."""

    def _force_close(self, exc: Exception | None) -> None:
        """With no algorithm in common, let the client read our offer before the connection goes."""
        if isinstance(exc, asyncssh.KeyExchangeFailed):
            self._loop.call_later(LINGER, super()._force_close, exc)
        else:
            super()._force_close(exc)

    def send_packet(self, pkttype: int, *args: bytes, handler: Any = None) -> None:
        """Leave out the empty packet that asyncssh puts before each one, as real devices do."""
        if pkttype != asyncssh.constants.MSG_IGNORE:
            super().send_packet(pkttype, *args, handler=handler)

    def _send_ext_info(self) -> None:
        """Old devices do not say which signatures they take."""
        if not (self.device.faults.sha1_only or self.device.faults.weakest_only):
            super()._send_ext_info()

    def log_sent_packet(self, *_: Any, **__: Any) -> None:
        """Skip describing each packet, which costs time even when nothing is logged."""

    log_received_packet = log_sent_packet


class _Login(asyncssh.SSHServer):
    """Decides who gets in on one connection, and keeps the record of it."""

    _logged_in = False

    def connection_made(self, conn: asyncssh.SSHServerConnection) -> None:
        assert isinstance(conn, _Connection)
        self._conn, self._device = conn, conn.device
        self._device.hang_ups.add(conn.abort)

    def connection_lost(self, exc: Exception | None) -> None:
        self._device.hang_ups.discard(self._conn.abort)
        if self._logged_in:
            self._device.record.count("open_sessions", -1)

    def begin_auth(self, username: str) -> bool:
        banner: Any = LATIN1_BANNER if self._device.faults.latin1 else None
        if self._device.faults.fake_prompts:
            banner = (banner or b"") + f"{self._device.model.hostname}#\r\n".encode()
        if banner:
            self._conn.send_auth_banner(banner)
        return True

    def auth_completed(self) -> None:
        self._logged_in = True
        self._device.record.count("logins")
        self._device.record.count("open_sessions")

    def password_auth_supported(self) -> bool:
        return not (self._device.faults.keyboard_interactive or self._device.faults.public_key)

    def kbdint_auth_supported(self) -> bool:
        """Offered beside passwords, as on real devices, where trying both costs two attempts."""
        return not self._device.faults.public_key

    def public_key_auth_supported(self) -> bool:
        return self._device.faults.public_key or bool(self._device.authorized_keys)

    def validate_password(self, username: str, password: str) -> bool:
        return self._device.admits(username, password)

    def get_kbdint_challenge(
        self, username: str, lang: str, submethods: str
    ) -> tuple[str, str, str, list[tuple[str, bool]]]:
        return "", "", "en", [("Password: ", False)]

    def validate_kbdint_response(self, username: str, responses: Any) -> bool:
        return len(responses) == 1 and self.validate_password(username, responses[0])

    def validate_public_key(self, username: str, key: asyncssh.SSHKey) -> bool:
        offered = key.export_public_key().decode().split()[:2]
        known = (line.split()[:2] for line in self._device.authorized_keys)
        return username == self._device.lab.username and offered in known

    def session_requested(self) -> asyncssh.SSHServerSession[bytes]:
        return self._device.system.ssh_session()
