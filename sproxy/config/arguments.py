"""The words that follow the function's name on a command line."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from sproxy.config.yamlio import CREDENTIAL_KEYS, load_yaml, scalar
from sproxy.core.errors import ConfigError, UsageError

_KEYWORD = re.compile(r"([^\d\W][\w.-]*)=(?!=)(.*)", re.DOTALL)
_SPLIT_KEYWORD = re.compile(r"[^\d\W]\w* =(?!=)\S*")
_QUOTED = re.compile(r"""'[^'\n]*(?:''[^'\n]*)*'|"[^"\\\n]*(?:\\.[^"\\\n]*)*\"""")
_BARE_ENTRY = re.compile(r"[{,]\s*(\w+):\s+([A-Za-z]+)\s*(?=[,}])")


@dataclass(frozen=True, slots=True)
class Word:
    """One argument, read both ways. The parameter that receives it decides which is meant."""

    #: Exactly what was typed; for `key=value`, what follows the `=`.
    text: str
    #: The same as data: a number, boolean, None, list, map or string.
    value: Any


def value_of(argument: Any) -> Any:
    """An argument as data, whether it was typed or passed from Python."""
    return argument.value if isinstance(argument, Word) else argument


def parse_words(
    words: Iterable[str], no_parse: Collection[str] = ()
) -> tuple[list[Word], dict[str, Word]]:
    """Split words into positional and `key=value` arguments. Keys in `no_parse` stay text."""
    args: list[Word] = []
    kwargs: dict[str, Word] = {}
    for word in words:
        keyword = _KEYWORD.fullmatch(word)
        if not keyword:
            # Read as three arguments, `test = true` would make the change for real.
            if args and _SPLIT_KEYWORD.fullmatch(f"{args[-1].text} {word}"):
                raise UsageError(f"write {args[-1].text}=VALUE as one word, with no spaces")
            args.append(Word(word, _read(word)))
            continue
        key, text = keyword.groups()
        if key in kwargs:
            raise UsageError(f"{key}= is given twice; keep one")
        kwargs[key] = Word(text, text if key in no_parse else _read(text))
    return args, kwargs


def _read(text: str) -> Any:
    """Only a whole `[list]`, `{map}` or quoted string is YAML: commands often look like it."""
    if text == "None":
        return None
    bracketed = text[:1] + text.rstrip()[-1:] in ("[]", "{}") and not text.startswith("{{")
    if bracketed or _QUOTED.fullmatch(text):
        try:
            # Wrapped in a list, text such as `[a] # note` is a YAML error, and so stays text.
            (value,) = load_yaml(f"[{text}]", "the command line")
        except (ConfigError, TypeError, ValueError):
            return text
        _restore_booleans(value, frozenset(_BARE_ENTRY.findall(text)))
        return value if isinstance(value, {"[": list, "{": dict}.get(text[0], str)) else text
    return scalar(text) if text and text == text.strip() else text


def _restore_booleans(value: Any, bare: frozenset[tuple[str, str]]) -> None:
    """In a file, `secret: no` is a password. In an argument it is a switch, as it is to Salt."""
    if isinstance(value, dict):
        for key in CREDENTIAL_KEYS & value.keys():
            word = value[key]
            if isinstance(word, str) and (key, word) in bare and isinstance(scalar(word), bool):
                value[key] = scalar(word)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            _restore_booleans(item, bare)
