"""Making untrusted text harmless on a terminal."""

from __future__ import annotations

import re

#: What a terminal or editor obeys, beyond C0: DEL, C1, bidi controls and line separators.
#: Lone surrogates are here because no encoding can carry them.
_OBEYED = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_HIDDEN = re.compile(f"[{_OBEYED}]")
_IN_LINE = re.compile(f"[\x00-\x1f{_OBEYED}]")
_IN_BLOCK = re.compile(f"[\x00-\x08\x0b-\x1f{_OBEYED}]")

RED, GREEN, YELLOW, CYAN, RESET = "\x1b[31m", "\x1b[32m", "\x1b[33m", "\x1b[36m", "\x1b[0m"


def diff_color(line: str) -> str:
    """The colour of a diff's line, or "" for context."""
    return {"+": GREEN, "-": RED, "@": CYAN, "[": CYAN}.get(line.lstrip()[:1], "")


def clean_line(text: str) -> str:
    """Replace every control character, line ends included, with `?`."""
    return text if text.isprintable() else _IN_LINE.sub("?", text)


def clean_block(text: str) -> str:
    """Like `clean_line`, but keep tabs, and turn each kind of line end into a newline."""
    if text.isprintable():
        return text
    return _IN_BLOCK.sub("?", text.replace("\r\n", "\n").replace("\r", "\n"))


def has_hidden(text: str) -> bool:
    """Whether `escape_hidden` would change the text."""
    return _HIDDEN.search(text) is not None


def escape_hidden(text: str) -> str:
    """Write as `\\uXXXX` the control characters that JSON and YAML writers let through."""
    if text.isascii() and "\x7f" not in text:
        return text
    return _HIDDEN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
