"""Where bytes become text: one way for files, and one for what devices send."""

from __future__ import annotations

import codecs
import json
from collections.abc import Callable

#: From the stand-in that `surrogateescape` gives a byte, to that byte's Latin-1 character.
_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}


def decode_file(data: bytes, *, errors: str = "strict", encoding: str | None = None) -> str:
    """Read UTF-8, -16 or -32, with or without a BOM, unless the format names its `encoding`."""
    return data.decode(encoding or json.detect_encoding(data), errors)


def decode_wire(data: bytes) -> str:
    """Read a device's UTF-8. Any other byte is read as Latin-1, so that none is lost."""
    return _keep_stray_bytes(data.decode("utf-8", "surrogateescape"))


def wire_decoder(encoding: str) -> Callable[[bytes], str]:
    """Give `decode_wire` for a stream, in which a character may be split between two reads."""
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
    return lambda data: _keep_stray_bytes(decoder.decode(data))


def _keep_stray_bytes(text: str) -> str:
    return text if text.isascii() else text.translate(_STRAY_BYTES)
