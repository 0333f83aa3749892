"""Decides whether an SSH server is who it should be, from `ssh`'s records and then our own."""

from __future__ import annotations

import base64
import contextlib
import functools
import socket
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.connections.transport.asyncssh_patches import asyncssh, signature_algorithm
from sproxy.connections.transport.host_files import Entry, HostFile, label, matches
from sproxy.connections.transport.known_hosts import UntrustedHost, changed, fingerprint
from sproxy.core.text import decode_file

if TYPE_CHECKING:
    from sproxy.connections.transport.endpoint import Endpoint
    from sproxy.connections.transport.loop import SessionLoop

_CERTIFIED = "-cert-v01@openssh.com"
#: OpenSSH's default for CASignatureAlgorithms.
_CA_ALGORITHMS = (
    *("ssh-ed25519", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521"),
    *("sk-ssh-ed25519@openssh.com", "sk-ecdsa-sha2-nistp256@openssh.com"),
    *("rsa-sha2-512", "rsa-sha2-256"),
)
_MAX_COMMAND_SECONDS = 30


def identity_of(loop: SessionLoop, endpoint: Endpoint) -> Identity:
    """The first call for an endpoint reads files, so make it outside the event loop."""
    key = ("identity", endpoint.host, endpoint.port, endpoint.host_keys)
    return loop.once(key, lambda: Identity(loop, endpoint))


def key_text(blob: bytes) -> str:
    """A key or certificate as it is sent, in the form "type base64"."""
    kind = blob[4 : 4 + int.from_bytes(blob[:4], "big")].decode("latin-1")
    return f"{kind} {base64.b64encode(blob).decode()}"


class Identity:
    """What is on record about one server."""

    def __init__(self, loop: SessionLoop, endpoint: Endpoint) -> None:
        self._own = loop.known_hosts
        self._rules = rules = endpoint.host_keys
        self._host = rules.alias or endpoint.host.lower()
        self._name = rules.alias or label(endpoint.host, endpoint.port)
        self._address = (endpoint.host, endpoint.port)
        self._files: list[HostFile] = []
        self._revocation_list = b""
        self._revoked: dict[str, str] = {}
        if self._own.checking:
            self._files = [self._read(loop, path) for path in rules.files]
            if rules.command:
                self._files.append(_from_command(rules.command))
            self._read_revocations(loop)
        self._pinned = self._entries(self._name, authorities=False)
        # Like `ssh`, accept on any port what is recorded for the bare name.
        self._portless = [] if self._pinned else self._entries(self._host, authorities=False)
        self._authorities = {
            entry.key
            for name in (self._name, self._host)
            for entry in self._entries(name, authorities=True)
        }
        self._by_address = {
            name: self._entries(name, authorities=False)
            for name in (_addresses(endpoint) if rules.check_address and self._files else ())
        }
        self._own.keys(*self._own_address())

    def _read(self, loop: SessionLoop, path: str) -> HostFile:
        def read() -> HostFile:
            try:
                data = Path(path).read_bytes()
            except OSError:  # as for `ssh`, it holds no keys then
                data = b""
            return HostFile(data, path, loop.ctx.config.cachedir / "hashed_hosts")

        return loop.once(("host file", path), read)

    def _entries(self, name: str, authorities: bool) -> list[Entry]:
        files = [*self._files, self._own.file] if authorities else self._files
        found = (entry for file in files for entry in file.entries(name))
        return [entry for entry in found if entry.is_authority == authorities]

    def _read_revocations(self, loop: SessionLoop) -> None:
        files, path = [*self._files, self._own.file], self._rules.revoked_file

        def read() -> tuple[dict[str, str], bytes]:
            revoked = {_plain(key): file.source for file in files for key in file.revoked}
            try:
                data = Path(path).read_bytes() if path else b""
            except OSError as exc:
                raise UntrustedHost(f"cannot read RevokedHostKeys {path}: {exc.strerror}") from None
            if data.startswith(b"SSHKRL"):
                return revoked, data
            for line in decode_file(data, errors="replace").splitlines():
                if line.strip() and not line.lstrip().startswith("#"):
                    revoked[_plain(" ".join(line.split()[:2]))] = path
            return revoked, b""

        key = ("revoked", path, self._rules.files, self._rules.command)
        self._revoked, self._revocation_list = loop.once(key, read)

    def _own_address(self) -> tuple[str, int]:
        """Our record is under the HostKeyAlias, unless the host was recorded before it had one."""
        alias = self._rules.alias
        if alias and (self._own.keys(alias, 22) or not self._own.keys(*self._address)):
            return alias, 22
        return self._address

    @property
    def state(self) -> object:
        """All that a verdict rests on. While it stays equal, a login stays trusted."""
        own = set(self._own.keys(*self._own_address()))
        records = (own, self._pinned, self._portless, self._authorities, self._by_address)
        return self._rules, records, self._revoked, self._revocation_list

    def algorithms(self, supported: Iterable[str]) -> list[str]:
        """The kinds of key to ask for, those on record first: another would look like a change."""
        plain = [name for name in supported if not name.endswith(_CERTIFIED)]
        if not self._own.checking:
            return plain
        certified = [name + _CERTIFIED for name in plain]
        allowed = _chosen(self._rules.algorithms, (*certified, *plain))
        if not allowed:
            raise UntrustedHost(
                f"HostKeyAlgorithms in the SSH config allows none of {','.join(plain)} for "
                f"{self._name}; ssh-dss also needs `legacy_ssh: true`"
            )
        if not (self._authorities or self._revoked or self._revocation_list):
            allowed = [name for name in allowed if name in plain] or allowed
        theirs = _kinds(entry.key for entry in self._pinned)
        ours = _kinds(self._own.keys(*self._own_address()))
        has_own_authority = bool(self._authorities and self._entries(self._name, authorities=True))

        def rank(name: str) -> list[bool]:
            kind = name.removesuffix(_CERTIFIED)
            is_certified = bool(self._authorities) and name != kind
            first = is_certified and has_own_authority
            return [first, kind in theirs, is_certified, kind in ours]

        return sorted(allowed, key=rank, reverse=True)

    def verify(self, blob: bytes, strict: bool = False, also_trusted: Sequence[str] = ()) -> None:
        """Raise `UntrustedHost` unless this key or certificate is the server's."""
        if not self._own.checking and not strict:
            return
        offered = key_text(blob)
        certificate = _certificate(offered)
        key = _plain(offered)
        self._check_usable(offered, key, certificate)
        if certificate is not None and self._is_vouched_for(certificate):
            return
        pinned = [entry.key for entry in self._pinned]
        if pinned and key not in pinned:
            raise changed("host key", self._name, pinned, key, self._pinned[0].source)
        for name, entries in self._by_address.items():
            if (keys := [entry.key for entry in entries]) and key not in keys:
                raise changed("host key", name, keys, key, entries[0].source)
        ssh_knows = key in pinned or any(entry.key == key for entry in self._portless)
        if self._rules.strict and not ssh_knows:
            raise UntrustedHost(
                f"the host key of {self._name} ({fingerprint(key)}) is not known to `ssh`, and "
                "the SSH config says StrictHostKeyChecking yes; check the key, then add it to "
                f"{next(iter(self._rules.files), 'a UserKnownHostsFile')}"
            )
        known = ssh_knows or key in also_trusted
        if strict and not (known or self._own.keys(*self._own_address())):
            raise UntrustedHost(
                f"the host key of {self._name} ({fingerprint(key)}) is not on record, and "
                "`ssh_strict` is set; check it, then record it with one run without that setting"
            )
        self._own.verify(*self._own_address(), key, vouched=known)

    def _check_usable(self, offered: str, key: str, certificate: Any) -> None:
        signer = key_text(certificate.signing_key.public_data) if certificate else None
        source = self._revoked.get(key) or self._revoked.get(signer or "")
        if not source and self._revocation_list and _listed(self._rules.revoked_file, offered):
            source = self._rules.revoked_file
        if source:
            raise UntrustedHost(f"the host key of {self._name} is revoked in {source}")
        if key.startswith("ssh-rsa "):
            bits = asyncssh.import_public_key(key).pyca_key.key_size  # type: ignore[union-attr]
            if bits < self._rules.rsa_bits:
                raise UntrustedHost(
                    f"the host key of {self._name} has {bits} bits, and `ssh` wants "
                    f"{self._rules.rsa_bits}; make a new key, or see RequiredRSASize and "
                    "`legacy_ssh`"
                )

    def _is_vouched_for(self, certificate: Any) -> bool:
        """If not, `ssh` judges the key inside as it would a plain one, and so do we."""
        try:
            certificate.validate(asyncssh.public_key.CERT_TYPE_HOST, None)
        except ValueError:
            return False
        algorithm = signature_algorithm(certificate)
        return (
            key_text(certificate.signing_key.public_data) in self._authorities
            and algorithm in _chosen(self._rules.ca_algorithms, _CA_ALGORITHMS, (algorithm,))
            and any(matches(self._host, [name]) for name in certificate.principals)
            and not certificate.options
        )


@functools.lru_cache(64)
def _chosen(setting: str, default: tuple[str, ...], others: tuple[str, ...] = ()) -> Sequence[str]:
    """Apply a list from the SSH config, which may add (+), remove (-) or put first (^)."""
    patterns = setting.lstrip("+-^").split(",")
    known = [*default, *others]
    named = [name for pattern in patterns for name in known if matches(name, [pattern])]
    if setting.startswith("-"):
        chosen = [name for name in default if name not in named]
    elif setting.startswith("^"):
        chosen = [*named, *default]
    elif setting.startswith("+") or not setting:
        chosen = [*default, *named]
    else:
        chosen = named
    return tuple(dict.fromkeys(chosen))


def _kinds(keys: Iterable[str]) -> set[str]:
    kinds = {key.split()[0] for key in keys}
    return kinds | {"rsa-sha2-512", "rsa-sha2-256"} if "ssh-rsa" in kinds else kinds


def _certificate(text: str) -> Any:
    """The certificate in "type base64", or None if that is a plain key or is badly signed."""
    if _CERTIFIED in text:
        with contextlib.suppress(ValueError):
            return asyncssh.import_certificate(text)
    return None


def _plain(text: str) -> str:
    certificate = _certificate(text)
    return key_text(certificate.key.public_data) if certificate else text


def _addresses(endpoint: Endpoint) -> set[str]:
    try:
        found = socket.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):  # connecting will fail, and say why
        return set()
    return {label(str(address[0]), endpoint.port) for *_, address in found}


def _run(command: Sequence[str], text: str = "") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            command, input=text.encode(), capture_output=True, timeout=_MAX_COMMAND_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as exc:
        raise UntrustedHost(f"cannot run {command[0]} to check the host key: {exc}") from None


def _from_command(command: Sequence[str]) -> HostFile:
    done = _run(command)
    if done.returncode:
        raise UntrustedHost(f"the KnownHostsCommand {command[0]} exited with {done.returncode}")
    return HostFile(done.stdout, f"the output of {command[0]}")


def _listed(path: str, key: str) -> bool:
    """Whether a key is in one of OpenSSH's binary revocation lists, or that is unreadable."""
    return _run(["ssh-keygen", "-Q", "-f", path, "/dev/stdin"], key + "\n").returncode != 0
