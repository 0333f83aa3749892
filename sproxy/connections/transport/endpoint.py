"""Where and how to log in: a device's settings, completed from the user's SSH config."""

from __future__ import annotations

import contextlib
import copy
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from sproxy.config.settings import Settings
from sproxy.connections.transport import ssh_config
from sproxy.connections.transport.asyncssh_patches import asyncssh, client_options, usable
from sproxy.connections.transport.ssh_config import local_user, options_for
from sproxy.core.errors import AuthFailed, DeviceError

if TYPE_CHECKING:
    from sproxy.connections.transport.loop import SessionLoop

CONNECT_TIMEOUT = 20.0
_MAX_HOPS = 10
_DEFAULT_KEYS = [
    f"~/.ssh/id_{kind}" for kind in ("ed25519", "ecdsa", "rsa", "ed25519_sk", "ecdsa_sk", "dsa")
]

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
class HostKeyRules:
    """What the SSH config says about one server's keys."""

    #: The user's known hosts, then the system's.
    files: tuple[str, ...] = ()
    #: A command that prints more of them.
    command: tuple[str, ...] = ()
    alias: str = ""
    #: Whether the key must be among those.
    strict: bool = False
    #: Whether another key on record for the host's IP address refuses it.
    check_address: bool = False
    revoked_file: str = ""
    algorithms: str = ""
    ca_algorithms: str = ""
    rsa_bits: int = 0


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
    #: Whether `key_files` must be usable. Those of an SSH config need not be.
    insists: bool = False
    agent: bool = False
    #: The agent's socket, if the SSH config names one.
    agent_path: str | None = None
    certificates: tuple[str, ...] = ()
    host_keys: HostKeyRules = HostKeyRules()
    #: Whether the agent may offer only the keys of `key_files`.
    only_named: bool = False
    keys_first: bool = False
    legacy: bool = False
    connect_timeout: float = CONNECT_TIMEOUT
    via: Endpoint | None = None
    proxy_command: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def endpoint_of(loop: SessionLoop, settings: Settings, depth: int = 0) -> Endpoint:
    """The roster wins over the SSH config, as the command line does for `ssh`."""
    if depth > _MAX_HOPS:
        raise DeviceError(f"the jump hosts of {settings.host} loop; check ProxyJump")
    config = options_for(loop, settings)
    hops = [
        replace(hop, ssh_config_file=hop.ssh_config_file or settings.ssh_config_file)
        for hop in settings.jump_host or _proxy_jump(config.get("proxyjump"))
    ]
    via = endpoint_of(loop, replace(hops[-1], jump_host=(*hops[:-1],)), depth + 1) if hops else None
    identities = [path for path in config.get("identityfile", ()) if os.path.exists(path)]
    asked = bool(settings.key_file or settings.use_keys or settings.allow_agent)
    # With a password, stray keys are not offered: many devices count each as a failed login.
    keys = asked or (settings.use_keys is None and (not settings.password or bool(identities)))
    files = tuple([settings.key_file] if settings.key_file else identities)
    agent = keys and not settings.key_file if settings.allow_agent is None else settings.allow_agent
    agent_path = config.get("identityagent")
    direct = via is None and not config.get("proxycommand")
    return Endpoint(
        host=config.get("hostname") or settings.host,
        port=settings.port or config.get("port") or 22,
        username=settings.username or config.get("user") or local_user(),
        password=settings.password or None,
        key_files=files if keys else None,
        passphrase=settings.passphrase,
        insists=bool(settings.key_file),
        agent=agent and agent_path != "",
        agent_path=None if agent_path == "SSH_AUTH_SOCK" else agent_path,
        certificates=tuple(config.get("certificatefile", ())),
        host_keys=_host_key_rules(config, settings.legacy_ssh, direct),
        only_named=bool(
            files and (config.get("identitiesonly") or (settings.password and not asked))
        ),
        keys_first=asked,
        legacy=settings.legacy_ssh,
        connect_timeout=settings.connect_timeout
        or settings.optional_args.get("conn_timeout")
        or config.get("connecttimeout")
        or CONNECT_TIMEOUT,
        via=via,
        proxy_command=None if via else config.get("proxycommand"),
    )


def _host_key_rules(config: dict[str, Any], legacy: bool, direct: bool) -> HostKeyRules:
    user = [os.path.expanduser(f"~/.ssh/known_hosts{ending}") for ending in ("", "2")]
    system = [f"{ssh_config.SYSTEM_FOLDER}/ssh_known_hosts{ending}" for ending in ("", "2")]
    user = config.get("userknownhostsfile", user)
    system = config.get("globalknownhostsfile", system)
    strictness = config.get("stricthostkeychecking", "ask")
    # Under the other settings, `ssh` only warns of a key that differs from the address's.
    minds_address = strictness in ("yes", "true", "ask") and "hostkeyalias" not in config
    return HostKeyRules(
        files=(*user, *system),
        command=tuple(config.get("knownhostscommand", ())),
        alias=config.get("hostkeyalias", ""),
        strict=strictness in ("yes", "true"),
        check_address=direct and minds_address and config.get("checkhostip", False),
        revoked_file=config.get("revokedhostkeys", ""),
        algorithms=config.get("hostkeyalgorithms", ""),
        ca_algorithms=config.get("casignaturealgorithms", ""),
        rsa_bits=config.get("requiredrsasize", 0 if legacy else 1024),
    )


def _proxy_jump(text: str | None) -> tuple[Settings, ...]:
    if not text:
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


def shared_options(loop: SessionLoop, endpoint: Endpoint) -> asyncssh.SSHClientConnectionOptions:
    """Options are built, and keys decrypted, once for all the devices that use the same."""
    keys = (endpoint.key_files, endpoint.insists, endpoint.passphrase, endpoint.only_named)
    extras = (endpoint.legacy, endpoint.agent, endpoint.agent_path, endpoint.certificates)
    options = loop.once(("options", *extras, *keys), lambda: _options(endpoint))
    if isinstance(options, str):
        raise AuthFailed(options)
    return options


def _options(endpoint: Endpoint) -> asyncssh.SSHClientConnectionOptions | str:
    algorithms = {
        kind: usable(f"{names},{LEGACY[kind]}" if endpoint.legacy else names)
        for kind, names in _ALGORITHMS.items()
    }
    options = client_options(
        config=None,
        username="-",
        client_username="-",
        client_keys=None,
        compression_algs=None,
        signature_algs="+" + usable("ssh-rsa,ssh-dss" if endpoint.legacy else "ssh-rsa"),
        x509_trusted_certs=None,
        gss_host=None,
        login_timeout=0,
        encoding=None,
        **algorithms,
    )
    if endpoint.key_files is None:
        return options
    agent = (endpoint.agent_path or os.environ.get("SSH_AUTH_SOCK")) if endpoint.agent else None
    keys: list[asyncssh.SSHKeyPair] = []
    for path in endpoint.key_files or map(os.path.expanduser, _DEFAULT_KEYS):
        try:
            keys += asyncssh.load_keypairs(
                [path], endpoint.passphrase, ignore_encrypted=bool(agent)
            )
        except (OSError, ValueError) as exc:
            if endpoint.insists:
                return f"cannot use {path}: {exc}; check `key_file` and `passphrase`"
    options.client_keys = [*certified(keys, read_certificates(endpoint)), *keys]
    if endpoint.only_named:
        options.agent_identities = [key.public_data for key in keys] + _public(endpoint.key_files)
    # To asyncssh, an empty list means all of the agent's keys.
    options.agent_path = None if options.agent_identities == [] else agent or None
    return options


def read_certificates(endpoint: Endpoint) -> dict[str, asyncssh.SSHCertificate]:
    """Each usable CertificateFile, by its path. `ssh` passes over the others too."""
    found = {}
    for path in endpoint.certificates:
        with contextlib.suppress(OSError, ValueError):
            found[path] = asyncssh.read_certificate(path)
    return found


def certified(
    keys: Sequence[asyncssh.SSHKeyPair], certificates: dict[str, asyncssh.SSHCertificate]
) -> list[asyncssh.SSHKeyPair]:
    """A copy of a key for each certificate that was issued for it."""
    pairs = []
    for certificate in certificates.values():
        for key in keys:
            if key.public_data == certificate.key.public_data:
                pairs.append(copy.copy(key))
                pairs[-1].set_certificate(certificate)
    return pairs


def _public(paths: tuple[str, ...]) -> list[bytes]:
    """What an agent would call these keys, even if they are locked or only their `.pub` is here."""
    found = []
    for path in paths:
        for ending in ("", ".pub", "-cert.pub"):
            read = asyncssh.read_certificate if "cert" in ending else asyncssh.read_public_key
            with contextlib.suppress(OSError, ValueError):
                found.append(read(path + ending).public_data)
    return found
