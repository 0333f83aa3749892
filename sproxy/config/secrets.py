"""Resolve sdb:// references, and keep secrets out of everything that is shown or stored."""

from __future__ import annotations

import functools
import json
import re
import sys
import threading
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from sproxy.core.errors import ConfigError

if TYPE_CHECKING:
    from sproxy.config.keys import Config
    from sproxy.config.sdb import Sdb

MASK = "********"
#: With `--lab`, this stands in for a secret that cannot be had.
LAB_SECRET = "lab-placeholder"
#: Secrets are indexed by this many leading characters. Shorter ones are masked as whole words.
_PREFIX = 4
#: Up to this many secrets, searching for each beats one pass over the text in Python.
_FEW = 200
#: Beyond this many, it pays to find out first which of them a text could hold.
_HANDFUL = 20
_SECRET_KEY = re.compile(
    r"(password|passwd|passphrase)s?[0-9]*$"
    r"|(^|[_.:-]|(?-i:(?<=[a-z])(?=[A-Z])))(pass|pwd|secrets?|token|psk|secret_id"
    r"|webhook(?:[_-]?url)?"
    r"|(password|secret)[_-]?hash|key[_-]?string|community[_-]?string|(snmp|ro|rw)[_-]?community"
    r"|(api|auth|authentication|private|priv|secret|(pre)?shared|md5|tacacs|radius|encryption"
    r"|access)[_-]?key)$",
    re.IGNORECASE,
)
#: Secret only in a map with such a name: a BGP community is not, nor is AAA's `authorization`.
_SECRET_UNDER = {
    **dict.fromkeys(("community", "communities"), ("snmp",)),
    **dict.fromkeys(("authorization", "proxy-authorization", "cookie"), ("header",)),
    "key": ("tacacs", "radius"),
}
#: These stand beside a community. If they were masked, a diff could not tell one from another.
_MODES = ("ro", "rw", "RO", "RW", "read-only", "read-write")
#: Any other reply in `answers` may be a password.
_PLAIN_REPLIES = ("y", "n", "yes", "no", "true", "false", "cancel", "all")
_URL_LOGIN = re.compile(r"://[^\s:/@]{0,256}:(?![0-9]+[/?])(\S{1,256})@")
_URL_PARAMETER = re.compile(r"[?&]([\w.-]+)=([^\s&#]+)")
_PLAIN = re.compile(r"[A-Za-z0-9_.-]+")
_ESCAPED = re.compile(r"""[^ -~]|["'\\]""")
_SCHEME = re.compile(r"\A(Basic|Bearer|Token) +")
#: A line of a longer secret, such as a private key, is masked alone from this length.
_LINE = 16
#: The values of `outcome`. A retry and a scheduled commit read them from the masked result.
OUTCOMES = ("unchanged", "undone", "reverted", "left", "unknown")


@functools.lru_cache(maxsize=4096)
def is_secret_key(key: object, parent: object = None) -> bool:
    """Tell whether a key's name says that its value is secret."""
    if parents := _SECRET_UNDER.get(str(key).lower()):
        return any(word in str(parent).lower() for word in parents)
    return bool(_SECRET_KEY.search(str(key)))


def url_secrets(text: str) -> list[str]:
    """The passwords and tokens in a text's URLs."""
    if "://" not in text:
        return []
    named = (value for key, value in _URL_PARAMETER.findall(text) if is_secret_key(key))
    return [*_URL_LOGIN.findall(text), *named]


class Secrets:
    """The secrets of one context. They live in memory only."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._lock = threading.RLock()
        self._sdb: Sdb | None = None
        self._resolved: dict[str, Any] = {}
        self._known: set[str] = set()
        self._keys: set[str] = set()
        self._short: tuple[str, ...] = ()
        self._lengths: dict[str, frozenset[int]] = {}
        self._codes: set[int] = set()
        self.add_from(config.raw)
        if login := re.search(r"://[^:/]*:(.+)@", str(config.celery.get("broker"))):
            self.add(login[1])

    def resolve(self, value: Any, *, secret: bool = True) -> Any:
        """Replace each sdb:// reference in a value. What is fetched is masked if `secret`."""
        if isinstance(value, Mapping):
            return {key: self.resolve(item, secret=secret) for key, item in value.items()}
        if isinstance(value, list):
            return [self.resolve(item, secret=secret) for item in value]
        if not isinstance(value, str) or not value.startswith("sdb://"):
            return value
        with self._lock:
            if value not in self._resolved:
                self._resolved[value] = self._fetch(value)
            found = self._resolved[value]
        if isinstance(found, ConfigError):
            raise type(found)(*found.args)
        if secret:
            self.add_from(found, secret=True)
        return found

    def _fetch(self, uri: str) -> Any:
        """Give the value or the error, so that a failing store is not asked once per device."""
        from sproxy.config.sdb import Sdb

        self._sdb = self._sdb or Sdb(self._config, self.add)
        try:
            return self._sdb.get(uri)
        except ConfigError as exc:
            return exc if self._config.stand_ins is None else LAB_SECRET

    def add(self, text: str | None) -> None:
        """Mask this text from now on, also where it appears escaped."""
        if not text or text in self._known or text.isspace() or text.startswith("sdb://"):
            return
        forms = {text} if _PLAIN.fullmatch(text) else _forms(text)
        with self._lock:
            for form in forms - self._known:
                if len(form) < _PREFIX:
                    self._short += (form,)
                else:
                    prefix = form[:_PREFIX]
                    self._lengths[prefix] = self._lengths.get(prefix, frozenset()) | {len(form)}
                    if prefix.isascii():
                        self._codes.add(int.from_bytes(prefix.encode(), sys.byteorder))
                self._known.add(form)

    def add_from(self, data: Any, *, secret: bool = False, parent: object = None) -> None:
        """Mask, from now on, the value of every secret-looking key in nested data."""
        if isinstance(data, dict):
            for key, value in data.items():
                if parent == "answers" and str(value).lower() not in _PLAIN_REPLIES:
                    self.add_from(value, secret=True)
                hidden = (secret and value not in _MODES) or is_secret_key(key, parent)
                if secret and _is_own_key(key, data, parent):
                    self.add(str(key))
                    self._keys.add(str(key))
                if hidden or (
                    "://" in value if type(value) is str else isinstance(value, dict | list)
                ):
                    self.add_from(value, secret=hidden, parent=key)
        elif isinstance(data, list):
            for item in data:
                self.add_from(item, secret=secret, parent=parent)
        elif secret and (isinstance(data, str) or (type(data) is int and data >= 1000)):
            self.add(str(data))
        elif isinstance(data, str):
            for text in url_secrets(data):
                self.add(text)
                self.add(unquote(text))

    @property
    def shown(self) -> bool:
        """Whether the caller has asked to see secrets."""
        return self._config.show_secrets

    def mask(self, text: str) -> str:
        """Hide every known secret in a text."""
        return text if self._config.show_secrets else self.hide(text)

    def hide(self, text: str) -> str:
        """`mask`, whatever `show_secrets` says: for text that is stored or published."""
        pieces, shown = [], 0
        for start, end in sorted(self._spans(text)):
            if start >= shown:
                pieces += [text[shown:start], MASK]
            shown = max(shown, end)
        return "".join(pieces) + text[shown:]

    def found_in(self, text: str) -> tuple[str, ...]:
        """The known secrets that a text holds."""
        return tuple({text[start:end] for start, end in self._spans(text)})

    def may_be_in(self, escaped: str) -> bool:
        """Whether JSON text could hold a secret. An escape may hide where a short one starts."""
        return any(word in escaped for word in self._short) or any(self._spans(escaped))

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        known, lengths = self._known, self._lengths
        for word in self._short:
            if word in text:
                yield from (m.span() for m in re.finditer(rf"(?<!\w){re.escape(word)}(?!\w)", text))
        prefixes = self._prefixes_in(text) if len(lengths) > _HANDFUL else tuple(lengths)
        if len(prefixes) <= _FEW:
            starts = [at for prefix in prefixes for at in _occurrences(prefix, text)]
        else:
            starts = [at for at in range(len(text)) if text[at : at + _PREFIX] in lengths]
        for at in starts:
            for length in lengths[text[at : at + _PREFIX]]:
                if text[at : at + length] in known:
                    yield at, at + length

    def _prefixes_in(self, text: str) -> tuple[str, ...]:
        """Read as a 32-bit number, each run of four ASCII characters is looked up in C."""
        if not text.isascii():
            return tuple(self._lengths)
        data, found = memoryview(text.encode()), set()
        for start in range(min(_PREFIX, len(data) - _PREFIX + 1)):
            end = len(data) - (len(data) - start) % _PREFIX
            found |= self._codes.intersection(data[start:end].cast("I"))
        return tuple(code.to_bytes(_PREFIX, sys.byteorder).decode() for code in found)

    def mask_data(self, data: Any) -> Any:
        """Copy nested data with known secrets, and the values of secret-looking keys, hidden."""
        return data if self._config.show_secrets else self._masked(data, False, None)

    def _masked(self, data: Any, secret: bool, parent: object) -> Any:
        if isinstance(data, Mapping):
            copy: dict[Any, Any] = {}
            for key, value in data.items():
                name = MASK if self._keys and str(key) in self._keys else key
                while name in copy:
                    name += "*"
                copy[name] = self._masked(value, secret or is_secret_key(key, parent), key)
            return copy
        if isinstance(data, list | tuple):
            return [self._masked(item, secret, parent) for item in data]
        if secret and data not in (None, "") and not isinstance(data, bool):
            return MASK
        is_text = isinstance(data, str) and not (parent == "outcome" and data in OUTCOMES)
        return self.mask(data) if is_text else data


def _is_own_key(key: object, secret: dict[Any, Any], parent: object) -> bool:
    """An SNMP community may be filed under its own text, and YAML reads `{hush}` as a map."""
    community = parent in ("community", "communities")
    if secret[key] is None and (community or parent in ("password", "passwd", "secret")):
        return not any(secret.values())
    return community and isinstance(secret[key], dict)


def _forms(text: str) -> set[str]:
    """A secret, and its telling parts, as URLs, XML, JSON and Python write them."""
    forms = {text}
    if " " in text or "\n" in text:
        lines = (line.strip() for line in text.split("\n"))
        forms |= {_SCHEME.sub("", text.strip()), *(line for line in lines if len(line) >= _LINE)}
    for part in tuple(forms):
        url = quote(part, safe="", errors="replace")
        xml = part.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        quoted = xml.replace('"', "&quot;")
        forms |= {url, url.replace("%2F", "/"), url.replace("%20", "+")}
        forms |= {xml, quoted, quoted.replace("'", "&apos;")}
    if _ESCAPED.search(text):
        forms |= {json.dumps(f, ensure_ascii=only)[1:-1] for f in forms for only in (True, False)}
        for form in tuple(forms):  # libraries log the repr of what they send
            # repr escapes a ' only if the text also holds a ", so add one and cut it off again.
            for shown, end in (form, -1), (form + '"', -2):
                forms |= {repr(shown)[1:end], repr(shown.encode(errors="replace"))[2:end]}
    return forms - {""}


def _occurrences(part: str, text: str) -> Iterator[int]:
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + 1)
