"""Puts an event's values into a target, so that each matches only itself."""

from __future__ import annotations

import ipaddress
import re
from typing import Any

from sproxy.core.errors import UsageError
from sproxy.inventory.matchers import split_list
from sproxy.inventory.targeting import ENGINES
from sproxy.server.reactor.shield import Marks

_WORD = re.compile(r"(?!(?:and|or|not)\Z)\w[\w./:-]*", re.IGNORECASE)
_PREFIX = re.compile(r"([A-Z])([^\w@]?)@")


def literal(marks: Marks, target: Any, kind: str) -> tuple[str | list[str], str]:
    """The target and its type."""
    if kind == "compound":
        words = " ".join(map(str, target)) if isinstance(target, list) else str(target)
        return " ".join(_word(marks, word) for word in words.split()), kind
    if not marks.found_in(target):
        return target, kind
    if kind == "list" or (kind == "glob" and (isinstance(target, list) or target in marks.held)):
        names = []
        for item in marks.fill(target if isinstance(target, list) else split_list(target)):
            names += [_text(name) for name in (item if isinstance(item, list) else [item])]
        return names, "list"
    if isinstance(target, list):
        raise UsageError(f"a {kind} target must be text, not a list")
    return _escaped(marks, target, kind, ":"), kind


def _text(value: Any) -> str:
    if not isinstance(value, str | int | float) or not str(value).strip():
        raise UsageError("a value from the event in the target is empty, or is not text")
    return str(value)


def _word(marks: Marks, word: str) -> str:
    for mark in marks.pattern.findall(word):
        if not _WORD.fullmatch(_text(marks.held[mark].value)):
            raise UsageError(
                "in a compound target, a value from the event must be one word of letters, "
                "digits and ./:-_"
            )
    if not marks.found_in(word):
        return word
    if not (prefix := _PREFIX.match(word)):
        if "@" in word:
            raise UsageError("an event cannot choose a matcher")
        return _escaped(marks, word, "glob", ":")
    kind = ENGINES.get(prefix[1], "glob")
    return prefix[0] + _escaped(marks, word[prefix.end() :], kind, prefix[2] or ":")


def _escaped(marks: Marks, text: str, kind: str, delimiter: str) -> str:
    if kind == "nodegroup":
        raise UsageError("an event cannot name a nodegroup; choose one with {% if %}")
    if kind.startswith(("grain", "pillar")) and marks.found_in(text.partition(delimiter)[0]):
        raise UsageError(f"an event can give the value in a {kind} target, but not the key")

    def escape(found: re.Match[str]) -> str:
        value = _text(marks.held[found[0]].value)
        if kind == "list":
            return value
        if kind == "ipcidr":
            try:
                return str(ipaddress.ip_address(value))
            except ValueError:
                raise UsageError("an event can give one address in an ipcidr target") from None
        if kind.endswith("pcre"):  # a pattern is not anchored at its end
            open_ended = re.match(r"\)*(\||\Z)", text[found.end() :])
            return re.escape(value) + r"\Z" * bool(open_ended)
        return re.sub(r"[*?[:\s]", lambda char: f"[{char[0]}]", value)

    return marks.pattern.sub(escape, text)
