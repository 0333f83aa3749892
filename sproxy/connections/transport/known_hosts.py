"""The record of which key belongs to which device, in OpenSSH's format."""

from __future__ import annotations

import base64
import hashlib
import os
import shlex
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from sproxy.connections.transport.host_files import Entry, HostFile, label
from sproxy.core.errors import DeviceError

if TYPE_CHECKING:
    from sproxy.context import Context

_HEADER = "# sproxy known hosts, format 1\n"


class UntrustedHost(DeviceError):
    """The device could not prove who it is. No credential was sent."""


def fingerprint(key: str) -> str:
    """The fingerprint that `ssh` prints, of a key written as "type base64"."""
    kind, _, blob = key.partition(" ")
    try:
        digest = hashlib.sha256(base64.b64decode(blob)).digest()
    except ValueError:
        return f"{kind} (unreadable)"
    return f"{kind} SHA256:{base64.b64encode(digest).decode().rstrip('=')}"


def changed(what: str, name: str, known: Iterable[str], key: str, path: str) -> UntrustedHost:
    if what == "host key" and os.path.isfile(path):
        how = f"ssh-keygen -R {shlex.quote(name)} -f {shlex.quote(path)}"
    else:
        how = f"remove its line from {path}"
    return UntrustedHost(
        f"the {what} of {name} has changed, so no credentials were sent. "
        f"Recorded: {', '.join(map(fingerprint, known))}. "
        f"Offered: {fingerprint(key)}. If the change is expected: {how}"
    )


class KnownHosts:
    """Reads its file once, and adds a line for each new device. Keys are "type base64"."""

    def __init__(self, ctx: Context, path: Path, what: str = "host key") -> None:
        self.path = path
        self._ctx = ctx
        self._what = what
        self._lock = threading.Lock()
        try:
            data = path.read_bytes() if self.checking else b""
        except (FileNotFoundError, NotADirectoryError):
            data = b""
        except OSError as exc:
            raise UntrustedHost(f"cannot read {path}: {exc.strerror}") from None
        self.file = HostFile(data, str(path), ctx.config.cachedir / "hashed_hosts")

    @property
    def checking(self) -> bool:
        return self._ctx.config.host_key_policy != "ignore"

    def keys(self, host: str, port: int) -> list[str]:
        entries = self.file.entries(label(host, port))
        return [entry.key for entry in entries if not entry.is_authority]

    def verify(self, host: str, port: int, key: str, vouched: bool = False) -> None:
        """Raise `UntrustedHost` unless the policy accepts `key` for this address.

        A key is `vouched` for if `ssh` knows it. Only another of the same type then speaks
        against it, as a host has one key of each type.
        """
        if not self.checking:
            return
        name, what = label(host, port), self._what
        with self._lock:
            known = self.keys(host, port)
            if key in self.file.revoked:
                raise UntrustedHost(f"the {what} of {name} is revoked in {self.path}")
            if key in known:
                return
            if vouched:
                known = [other for other in known if other.split()[0] == key.split()[0]]
            if known:
                raise changed(what, name, known, key, str(self.path))
            if self._ctx.config.host_key_policy != "strict":
                self.file.add(name, Entry(key, False, str(self.path)))
                self._append(f"{name} {key}\n")
            elif not vouched:
                raise UntrustedHost(
                    f"the {what} of {name} ({fingerprint(key)}) is not in {self.path}, and the "
                    "policy is strict; check it, then record it with one run that is not strict"
                )

    def _append(self, line: str) -> None:
        try:
            if not self.path.parent.is_dir():
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                if os.lseek(file, 0, os.SEEK_END) == 0:
                    line = _HEADER + line
                elif os.lseek(file, -1, os.SEEK_END) >= 0 and os.read(file, 1) != b"\n":
                    line = "\n" + line
                os.write(file, line.encode())  # one write, so that concurrent runs do not mix
            finally:
                os.close(file)
        except OSError as exc:
            self._ctx.notice(
                f"cannot record {self._what}s in {self.path}: {exc.strerror}; "
                "a later change of one will go unnoticed"
            )
