"""Where and how to log in: a device's settings, completed from the user's SSH config."""

from __future__ import annotations

import getpass
import os
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from sproxy.compat.asyncssh import asyncssh, client_options, usable
from sproxy.errors import AuthFailed, DeviceError
from sproxy.settings import Settings

if TYPE_CHECKING:
    from sproxy.connections.hub import Hub

CONNECT_TIMEOUT = 20.0
_MAX_HOPS = 10

# In order of preference: the cheapest of the strong ones first, then SHA-1 for older devices.
_ALGORITHMS = {
    "kex_algs": "curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp256,"
    "ecdh-sha2-nistp384,ecdh-sha2-nistp521,diffie-hellman-group14-sha256,"
    "diffie-hellman-group-exchange-sha256,diffie-hellman-group16-sha512,"
    "diffie-hellman-group18-sha512,mlkem768*,sntrup761*,diffie-hellman-group14-sha1,"
    "diffie-hellman-group-exchange-sha1",
    "encryption_algs": "aes128-gcm@openssh.com,aes256-gcm@openssh.com,aes128-ctr,aes256-ctr,"
    "aes192-ctr,chacha20-poly1305@openssh.com",
    "mac_algs": "hmac-sha2-256-etm@openssh.com,hmac-sha2-512-etm@openssh.com,hmac-sha2-256,"
    "hmac-sha2-512,hmac-sha1-etm@openssh.com,hmac-sha1",
    "server_host_key_algs": "ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,"
    "ecdsa-sha2-nistp521,rsa-sha2-512,rsa-sha2-256,ssh-rsa",
}
LEGACY = {
    "kex_algs": "diffie-hellman-group1-sha1",
    "encryption_algs": "aes128-cbc,aes192-cbc,aes256-cbc,3des-cbc",
    "mac_algs": "hmac-sha1-96,hmac-md5,hmac-md5-96",
    "server_host_key_algs": "ssh-dss",
}


@dataclass(frozen=True)
class Endpoint:
    """One SSH server. Equal endpoints can share a connection."""

    host: str
    port: int
    username: str
    password: str | None = field(default=None, repr=False)
    #: Files to offer, where an empty tuple means the default keys and None means no keys.
    key_files: tuple[str, ...] | None = None
    passphrase: str | None = field(default=None, repr=False)
    agent: bool = False
    keys_first: bool = False
    legacy: bool = False
    connect_timeout: float = CONNECT_TIMEOUT
    via: Endpoint | None = None
    proxy_command: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def endpoint_of(hub: Hub, settings: Settings, depth: int = 0) -> Endpoint:
    """The roster wins over the SSH config, as the command line does for `ssh`."""
    if depth > _MAX_HOPS:
        raise DeviceError(f"the jump hosts of {settings.host} loop; check ProxyJump")
    config = _ssh_config(hub, settings)
    hops = settings.jump_host or _proxy_jump(config.get("ProxyJump"))
    via = None
    for hop in hops:
        hop = replace(hop, ssh_config_file=hop.ssh_config_file or settings.ssh_config_file)
        nearer, via = via, _endpoint_of_hop(hub, hop, depth)
        via = replace(via, via=nearer, proxy_command=()) if nearer else via
    identities = [os.path.expanduser(path) for path in config.get("IdentityFile") or ()]
    identities = [path for path in identities if os.path.exists(path)]
    asked = bool(settings.key_file or settings.use_keys or settings.allow_agent)
    # With a password, stray keys are not offered: many devices count each as a failed login.
    keys = asked or (settings.use_keys is None and (not settings.password or bool(identities)))
    command = () if via else config.get("ProxyCommand") or ()
    return Endpoint(
        host=config.get("Hostname") or settings.host,
        port=settings.port or config.get("Port") or 22,
        username=settings.username or config.get("User") or _local_user(),
        password=settings.password or None,
        key_files=tuple([settings.key_file] if settings.key_file else identities) if keys else None,
        passphrase=settings.passphrase,
        agent=keys and not settings.key_file
        if settings.allow_agent is None
        else settings.allow_agent,
        keys_first=asked,
        legacy=settings.legacy_ssh,
        connect_timeout=settings.connect_timeout
        or settings.optional_args.get("conn_timeout")
        or config.get("ConnectTimeout")
        or CONNECT_TIMEOUT,
        via=via,
        proxy_command=("sh", "-c", f"exec {command}") if isinstance(command, str) else (*command,),
    )


def _endpoint_of_hop(hub: Hub, hop: Settings, depth: int) -> Endpoint:
    return hub.once(("hop", repr(hop), hop.password), lambda: endpoint_of(hub, hop, depth + 1))


def _proxy_jump(text: str | None) -> tuple[Settings, ...]:
    if not text or text.lower() == "none":
        return ()
    try:
        hops = [urlsplit("//" + hop.strip().removeprefix("ssh://")) for hop in text.split(",")]
        return tuple(
            Settings("ssh", host=hop.hostname or "", port=hop.port, username=hop.username)
            for hop in hops
        )
    except ValueError:
        raise DeviceError(
            f"ProxyJump {text!r} in the SSH config is not [user@]host[:port]"
        ) from None


def _local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise DeviceError("no user name is set; add `username` to the device") from None


def _ssh_config(hub: Hub, settings: Settings) -> Any:
    path = settings.ssh_config_file or os.path.expanduser("~/.ssh/config")
    if not hub.once(("ssh config", path), lambda: os.path.isfile(path)):
        if settings.ssh_config_file:
            raise DeviceError(f"ssh_config_file {path} does not exist")
        return {}
    given = {"port": settings.port, "username": settings.username}
    try:
        return client_options(
            host=settings.host,
            config=[path],
            client_keys=None,
            known_hosts=None,
            x509_trusted_certs=None,
            gss_host=None,
            **{key: value for key, value in given.items() if value},
        ).config
    except (OSError, ValueError) as exc:
        raise DeviceError(f"cannot use {path}: {exc}") from None


def shared_options(hub: Hub, endpoint: Endpoint) -> asyncssh.SSHClientConnectionOptions:
    """Options are built, and keys decrypted, once for all the devices that use the same."""
    key = (endpoint.legacy, endpoint.key_files, endpoint.passphrase, endpoint.agent)
    options = hub.once(("options", *key), lambda: _options(endpoint))
    if isinstance(options, str):
        raise AuthFailed(options)
    return options


def _options(endpoint: Endpoint) -> asyncssh.SSHClientConnectionOptions | str:
    algorithms = {
        kind: usable(f"{names},{LEGACY[kind]}" if endpoint.legacy else names)
        for kind, names in _ALGORITHMS.items()
    }
    agent = os.environ.get("SSH_AUTH_SOCK") if endpoint.agent else None
    try:
        return client_options(
            config=None,
            username="-",
            client_username="-",
            client_keys=endpoint.key_files
            if endpoint.key_files is None
            else [*endpoint.key_files] or (),
            passphrase=endpoint.passphrase,
            ignore_encrypted=bool(agent) or not endpoint.key_files,
            agent_path=agent,
            compression_algs=None,
            signature_algs="+ssh-rsa",
            x509_trusted_certs=None,
            gss_host=None,
            login_timeout=0,
            encoding=None,
            **algorithms,
        )
    except (OSError, ValueError) as exc:
        files = ", ".join(endpoint.key_files or ["the default keys"])
        return f"cannot use {files}: {exc}; check `key_file` and `passphrase`"
