"""Reads files in the format of OpenSSH's `known_hosts`. Keys are written as "type base64"."""

from __future__ import annotations

import base64
import contextlib
import fnmatch
import functools
import hashlib
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sproxy.core.text import decode_file

#: With fewer hashed lines than this, searching them is cheaper than remembering the answers.
_WORTH_AN_INDEX = 200
_INNER_PAD = bytes(byte ^ 0x36 for byte in range(256))
_OUTER_PAD = bytes(byte ^ 0x5C for byte in range(256))


class Entry(NamedTuple):
    key: str
    is_authority: bool
    #: The file that holds the line.
    source: str


def label(host: str, port: int) -> str:
    """The name under which `ssh` records an address."""
    return host.lower() if port == 22 else f"[{host.lower()}]:{port}"


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Whether a name fits one of OpenSSH's patterns, and none of those that start with `!`."""
    if any(pattern.startswith("!") and _fits(name, pattern[1:]) for pattern in patterns):
        return False
    return any(_fits(name, pattern) for pattern in patterns)


def _fits(name: str, pattern: str) -> bool:
    if "*" in pattern or "?" in pattern:
        return fnmatch.fnmatchcase(name, pattern.replace("[", "[[]"))
    return name == pattern


class HostFile:
    """One file's lines. `index` is a folder in which to remember searches of hashed names."""

    def __init__(self, data: bytes, source: str, index: Path | None = None) -> None:
        self.source = source
        #: A revoked key is refused for every host, whichever its line names.
        self.revoked: list[str] = []
        self._plain: dict[str, list[Entry]] = {}
        self._patterns: list[tuple[list[str], Entry]] = []
        self._hashed: list[Entry] = []
        hashes = []
        # Only UTF-8, as that is what new keys are appended in.
        for line in decode_file(data, encoding="utf-8-sig", errors="replace").split("\n"):
            fields = line.split()
            marker = fields.pop(0) if fields and fields[0].startswith("@") else ""
            if len(fields) < 3 or fields[0].startswith("#") or fields[1].isdigit():
                continue  # a number in place of the type is a key of SSH 1
            names, kind, blob = fields[:3]
            kind = re.sub(r"^rsa-sha2-\d+$", "ssh-rsa", kind)
            entry = Entry(f"{kind} {blob}", marker == "@cert-authority", source)
            if marker == "@revoked":
                self.revoked.append(entry.key)
            elif marker and not entry.is_authority:
                continue
            elif names.startswith("|"):
                hashes.append(names)
                self._hashed.append(entry)
            elif any(sign in names for sign in "*?!"):
                self._patterns.append((names.lower().split(","), entry))
            else:
                for name in names.lower().split(","):
                    self.add(name, entry)
        self._hashes = _Hashes(hashes, source, index if len(hashes) >= _WORTH_AN_INDEX else None)

    def add(self, name: str, entry: Entry) -> None:
        self._plain.setdefault(name, []).append(entry)

    def entries(self, name: str) -> list[Entry]:
        if not (self._patterns or self._hashed):
            return list(self._plain.get(name, ()))
        return [
            *self._plain.get(name, ()),
            *(entry for patterns, entry in self._patterns if matches(name, patterns)),
            *(self._hashed[number] for number in self._hashes.find(name)),
        ]


class _Hashes:
    """Finds a name among hashed ones.

    Each has its own salt, so a search costs an HMAC for every line. The answers are kept in a file
    that is named after the hashes, and so is never read once they have changed.
    """

    def __init__(self, hashes: list[str], source: str, folder: Path | None) -> None:
        self._hashes = hashes
        self._found: dict[str, list[int]] = {}
        self._index = None
        if folder is not None:
            self._index = folder / f"1-{_digest(source)}-{_digest(' '.join(hashes))}"
            with contextlib.suppress(OSError):
                self._open_index(self._index)

    def _open_index(self, index: Path) -> None:
        index.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        index.parent.mkdir(mode=0o700, exist_ok=True)
        for other in index.parent.glob(index.name.rpartition("-")[0] + "-*"):
            if other != index:
                other.unlink(missing_ok=True)
        for line in index.read_bytes().splitlines():
            with contextlib.suppress(ValueError, TypeError):  # a damaged line is searched anew
                name, numbers = json.loads(line)
                if all(0 <= number < len(self._hashes) for number in numbers):
                    self._found[name] = numbers

    def find(self, name: str) -> list[int]:
        if self._hashes and name not in self._found:
            self._found[name] = self._search(name.encode(errors="replace"))
            if self._index is not None:
                with contextlib.suppress(OSError):
                    self._remember(self._index, name)
        return self._found.get(name, [])

    def _remember(self, index: Path, name: str) -> None:
        with open(os.open(index, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
            file.write(json.dumps([name, self._found[name]]) + "\n")

    def _search(self, name: bytes) -> list[int]:
        found = []
        for number, inner_start, outer_start, wanted in self._keyed:
            inner, outer = inner_start.copy(), outer_start.copy()
            inner.update(name)
            outer.update(inner.digest())
            if outer.digest() == wanted:
                found.append(number)
        return found

    @functools.cached_property
    def _keyed(self) -> list[tuple[int, Any, Any, bytes]]:
        """The half of each HMAC that does not depend on the name. `hmac` would redo it."""
        keyed = []
        for number, text in enumerate(self._hashes):
            with contextlib.suppress(ValueError):  # `ssh` skips a damaged line too
                salt, wanted = map(base64.b64decode, text.removeprefix("|1|").split("|"))
                block = salt.ljust(64, b"\0")
                inner = hashlib.sha1(block.translate(_INNER_PAD))
                outer = hashlib.sha1(block.translate(_OUTER_PAD))
                keyed.append((number, inner, outer, wanted))
        return keyed


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
