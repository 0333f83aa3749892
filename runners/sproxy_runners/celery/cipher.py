"""Encrypts what crosses the broker, with keys that live only in memory.

Each job and each worker makes an X25519 key pair, and its address ends in the public key. So
whoever knows an address can write to it, nobody else can read that, and no key is configured.
"""

from __future__ import annotations

import base64
import os
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from sproxy_runners.celery.wire import decode, encode

_KEY_BYTES, _NONCE_BYTES = 32, 12


def new_key() -> str:
    return os.urandom(_KEY_BYTES).hex()


def encrypt(key: str, data: Any) -> str:
    """Raises ValueError for anything but plain data."""
    nonce = os.urandom(_NONCE_BYTES)
    body = ChaCha20Poly1305(bytes.fromhex(key)).encrypt(nonce, encode(data).encode(), None)
    return base64.b64encode(nonce + body).decode()


def decrypt(key: str, text: str) -> Any:
    """Raises ValueError for a text that was altered, or not encrypted with this key."""
    raw = base64.b64decode(text)
    nonce, body = raw[:_NONCE_BYTES], raw[_NONCE_BYTES:]
    try:
        return decode(ChaCha20Poly1305(bytes.fromhex(key)).decrypt(nonce, body, None))
    except InvalidTag:
        raise ValueError("the message is altered, or is not for this reader") from None


class Identity:
    """A job or a worker, as the writer and reader of letters. Any thread may use it."""

    def __init__(self, prefix: str) -> None:
        self._private = X25519PrivateKey.generate()
        public = self._private.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)
        self.address = prefix + public.hex()

    def write(self, to: str, data: Any) -> str:
        """A letter that only `to` can read. Raises ValueError if that is no address."""
        key = self._key(to, f"{self.address} to {to}")
        return f"{self.address} {encrypt(key, data)}"

    def read(self, letter: bytes) -> tuple[str, Any]:
        """A letter's sender and its data. Raises ValueError as `decrypt` does."""
        sender, _, text = letter.decode().rpartition(" ")
        return sender, decrypt(self._key(sender, f"{sender} to {self.address}"), text)

    def _key(self, peer: str, direction: str) -> str:
        public = X25519PublicKey.from_public_bytes(bytes.fromhex(peer[-2 * _KEY_BYTES :]))
        derivation = HKDF(SHA256(), _KEY_BYTES, salt=None, info=direction.encode())
        return derivation.derive(self._private.exchange(public)).hex()
