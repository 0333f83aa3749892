"""The record of which key belongs to which device, in OpenSSH's format."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import os
import shlex
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from sproxy.core.errors import DeviceError
from sproxy.core.text import decode_file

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


def _label(host: str, port: int) -> str:
    return host.lower() if port == 22 else f"[{host.lower()}]:{port}"


class KnownHosts:
    """Reads its file once, and adds a line for each new device. Keys are "type base64"."""

    def __init__(self, ctx: Context, path: Path, what: str = "host key") -> None:
        self.path = path
        self._ctx = ctx
        self._what = what
        self._lock = threading.Lock()
        self._plain: dict[str, list[str]] = {}
        self._revoked: set[str] = set()
        self._patterns = None
        try:
            data = path.read_bytes() if self.checking else b""
        except (FileNotFoundError, NotADirectoryError):
            data = b""
        except OSError as exc:
            raise UntrustedHost(f"cannot read {path}: {exc.strerror}") from None
        # Only UTF-8, as that is what new keys are appended in.
        text = decode_file(data, encoding="utf-8-sig", errors="replace")
        patterns = []
        for fields in (line.split() for line in text.splitlines()):
            if len(fields) < 3 or fields[0].startswith("#"):
                continue
            if fields[0] == "@revoked":
                self._revoked.add(" ".join(fields[2:4]))
            elif any(sign in fields[0] for sign in "|*?!"):
                patterns.append(" ".join(fields[:3]))
            elif not fields[0].startswith("@"):
                for name in fields[0].lower().split(","):
                    self._plain.setdefault(name, []).append(" ".join(fields[1:3]))
        if patterns:
            from sproxy.connections.transport.asyncssh_patches import asyncssh

            self._patterns = asyncssh.SSHKnownHosts()
            for line in patterns:
                with contextlib.suppress(ValueError):  # `ssh` skips a damaged line too
                    self._patterns.load(line)

    @property
    def checking(self) -> bool:
        return self._ctx.config.host_key_policy != "ignore"

    def keys(self, host: str, port: int) -> list[str]:
        keys = self._plain.get(_label(host, port), [])
        if not keys and self._patterns is not None:
            # Given a port, asyncssh would fall back on the key of port 22.
            found = self._patterns.match(_label(host, port), "", None)[0]
            keys = [" ".join(key.export_public_key().decode().split()[:2]) for key in found]
        return keys

    def recorded_first(self, host: str, port: int, algorithms: Iterable[str]) -> list[str]:
        """Ask for a key of a kind that is on record: another kind would look like a change."""
        kinds = [key.split()[0] for key in self.keys(host, port)]
        kinds += ("rsa-sha2-512", "rsa-sha2-256") if "ssh-rsa" in kinds else ()
        return sorted(algorithms, key=lambda name: name not in kinds)

    def trusted(self, host: str, port: int) -> list[str]:
        return [key for key in self.keys(host, port) if key not in self._revoked]

    def verify(self, host: str, port: int, key: str) -> None:
        """Raise `UntrustedHost` unless the policy accepts `key` for this address."""
        if not self.checking:
            return
        label, what = _label(host, port), self._what
        with self._lock:
            known = self.keys(host, port)
            if key in self._revoked:
                raise UntrustedHost(f"the {what} of {label} is revoked in {self.path}")
            if key in known:
                return
            if known:
                how = f"ssh-keygen -R {shlex.quote(label)} -f {shlex.quote(str(self.path))}"
                how = how if what == "host key" else f"remove its line from {self.path}"
                raise UntrustedHost(
                    f"the {what} of {label} has changed, so no credentials were sent. "
                    f"Recorded: {', '.join(map(fingerprint, known))}. "
                    f"Offered: {fingerprint(key)}. If the change is expected: {how}"
                )
            if self._ctx.config.host_key_policy == "strict":
                raise UntrustedHost(
                    f"the {what} of {label} ({fingerprint(key)}) is not in {self.path}, and the "
                    "policy is strict; check it, then record it with one run that is not strict"
                )
            self._plain[label] = [key]
            self._append(f"{label} {key}\n")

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
