"""Where bytes become text: one way for files, and one for what devices send."""

from __future__ import annotations

import codecs
import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator

#: From the stand-in that `surrogateescape` gives a byte, to that byte's Latin-1 character.
_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
_WORD = re.compile(r"[A-Za-z\x80-\xff]+")
_WORD_AS_READ = re.compile(r"[A-Za-z\udc80-\udcff]+")
#: Limits on what is remembered, in case a device sends a binary file.
_LONGEST_WORD, _MOST_WORDS = 256, 10_000


def decode_file(data: bytes, *, errors: str = "strict", encoding: str | None = None) -> str:
    """Read UTF-8, -16 or -32, with or without a BOM, unless the format names its `encoding`."""
    return data.decode(encoding or json.detect_encoding(data), errors)


def decode_wire(data: bytes) -> str:
    """Read a device's UTF-8. Any other byte is read as Latin-1, so that none is lost."""
    return _keep_stray_bytes(data.decode("utf-8", "surrogateescape"))


class Latin1Words:
    """The words that a device has sent in Latin-1, so that an undo can send the same bytes."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._is_restoring = False

    def note(self, text: str) -> None:
        """`text` still has the stand-ins for its stray bytes."""
        for word in () if text.isascii() else _WORD_AS_READ.findall(text):
            if not word.isascii() and len(word) < _LONGEST_WORD and len(self._words) < _MOST_WORDS:
                self._words.add(_keep_stray_bytes(word))

    def expect(self, words: Iterable[str]) -> None:
        self._words.update(words)

    def found_in(self, lines: Iterable[str]) -> tuple[str, ...]:
        found = (word for line in lines for word in _WORD.findall(line))
        return tuple(sorted(self._words.intersection(found))) if self._words else ()

    @contextlib.contextmanager
    def restoring(self) -> Iterator[None]:
        self._is_restoring = True
        try:
            yield
        finally:
            self._is_restoring = False

    def encode(self, text: str, encoding: str) -> bytes:
        if not self._is_restoring or text.isascii():
            return text.encode(encoding)

        def as_read(word: re.Match[str]) -> str:
            if word[0] not in self._words:
                return word[0]
            return word[0].encode("latin-1").decode("ascii", "surrogateescape")

        return _WORD.sub(as_read, text).encode(encoding, "surrogateescape")


def wire_decoder(encoding: str, latin1: Latin1Words | None = None) -> Callable[[bytes], str]:
    """Give `decode_wire` for a stream, in which a character may be split between two reads."""
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
    tail = ""

    def decode(data: bytes) -> str:
        nonlocal tail
        text = decoder.decode(data)
        if latin1 is not None:  # a word may be split too
            seen = tail + text
            latin1.note(seen)
            tail = seen[-_LONGEST_WORD:].rpartition(" ")[2]
        return _keep_stray_bytes(text)

    return decode


def _keep_stray_bytes(text: str) -> str:
    return text if text.isascii() else text.translate(_STRAY_BYTES)
