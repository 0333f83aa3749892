"""What a text in a validation file matches: a comparison, whole words or a pattern."""

from __future__ import annotations

import re

COMPARISON = re.compile(r"[<>].*|.*<->.*|\d+%\d+", re.DOTALL)
#: Without one of these, a text is plain. A dot alone is far likelier to be an address's.
_PATTERN_SIGN = re.compile(r"[\\^$*+?{}\[\]|()]")
#: A bar beside a space is a description's ornament, as in `WAN | ISP`.
_ORNAMENT = re.compile(r"(?<!\\)\| | \|")
#: A word runs on through the punctuation inside names, addresses and versions.
_WORD_START = r"(?<!\w)(?<!\w[-/:])(?<!::)(?:(?<!\d\.)|(?!\d))"
_WORD_END = r"(?!\w|[-/]\w|::?\w|\.\d)"
_NOT_LITERAL = "the text is there, but is read as a regular expression; put \\ before ( ) [ + and ?"


def is_pattern(text: str) -> bool:
    """Whether a text is a regular expression that something can fail to match."""
    if not _PATTERN_SIGN.search(text) or (_ORNAMENT.search(text) and "(" not in text):
        return False
    try:
        search = re.compile(text).search
    except (re.error, OverflowError, RecursionError):
        return False
    forbids = "(?!" in text or "(?<!" in text
    return forbids or not (search("") and search("\0"))


def as_expression(text: str) -> str:
    """The text in NAPALM's language, where all that is no comparison is a regular expression."""
    if not text:
        return r"\A\Z"
    if COMPARISON.fullmatch(text) or is_pattern(text):
        return text
    start = _WORD_START if re.match(r"\w", text) else "(?:)"
    end = _WORD_END if re.match(r"\w", text[-1]) else ""
    return start + re.escape(text) + end


def why_not(wanted: str, found: object) -> str:
    """A hint, where a text did not match although its author may think that it should."""
    if COMPARISON.fullmatch(wanted):
        return ""
    if wanted in str(found):
        if is_pattern(wanted):
            return _NOT_LITERAL
        return f"{wanted!r} is only part of a word there; write all of it, or a pattern"
    if wanted.strip("^$") == ".*":
        return f"{wanted!r} would match anything, so it is taken as plain text; try '.+'"
    return ""
