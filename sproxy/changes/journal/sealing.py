"""Encrypts records with a key that is kept outside `cachedir`."""

from __future__ import annotations

import contextlib
import hashlib
import os
import secrets
import tempfile
import zlib
from pathlib import Path

from sproxy.config.folder import home_folder
from sproxy.core.errors import Refused
from sproxy.core.files import make_private_folder

_SHORTEST_KEY = 16
_NONCE_BYTES = 12


def key_path() -> Path:
    return home_folder(os.environ, "XDG_CONFIG_HOME", ".config") / "sproxy-journal.key"


def load_key(create: bool) -> bytes | None:
    """The key in SPROXY_KEY, or else in the user's key file. None if there is neither."""
    source, text = "SPROXY_KEY", os.environ.get("SPROXY_KEY", "").strip().encode()
    if not text:
        path = key_path()
        try:
            if create and not path.exists():
                _create(path)
            source, text = str(path), path.read_bytes().strip()
        except OSError:
            return None
    if len(text) < _SHORTEST_KEY:
        raise Refused(
            f"the journal's key in {source} must have at least {_SHORTEST_KEY} characters; "
            "`openssl rand -hex 32` makes one"
        )
    return hashlib.sha256(b"sproxy journal\0" + text).digest()


def _create(path: Path) -> None:
    """The file appears whole, and if several processes make one, they all use the first."""
    make_private_folder(path.parent)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".sproxy") as draft:
        draft.write(f"{secrets.token_hex(32)}\n".encode())
        draft.flush()
        os.fsync(draft.fileno())
        with contextlib.suppress(FileExistsError):
            os.link(draft.name, path)


def seal(key: bytes, data: bytes, label: str) -> bytes:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, zlib.compress(data, 1), label.encode())


def unseal(key: bytes, sealed: bytes, label: str) -> bytes | None:
    """None if it was sealed with another key."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    try:
        packed = AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], label.encode())
    except (InvalidTag, ValueError):
        return None
    return zlib.decompress(packed)
