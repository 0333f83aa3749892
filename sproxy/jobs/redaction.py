"""The form of a result that may be stored or published.

Only the process that ran a device knows its secrets, such as a password from pillar or sdb://.
So each result is sealed there: a masked copy travels with it, whatever `show_secrets` says.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sproxy.config.arguments import Word
from sproxy.config.secrets import MASK, OUTCOMES, is_secret_key

if TYPE_CHECKING:
    from sproxy.config.secrets import Secrets
    from sproxy.core.results import Result
    from sproxy.plugins.function import Call

#: Every key that `is_secret_key` accepts holds one of these.
_HINTS = ("pass", "pwd", "secret", "token", "psk", "key", "communit", "header")
#: Reports find verdicts by these keys, so a password such as "config" must not garble them.
_STRUCTURE = frozenset(
    {"result", "comment", "out", "already_configured", "diff", "changes", "outcome", "checks",
     "changed", "name", "wanted", "found", "duration", "__id__", "__run_num__"}
)  # fmt: skip
_MAX_DEPTH = 20
#: ASCII, so that any text can be stored. The values are plain data, which has no cycles.
to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=str).encode


class Seal(NamedTuple):
    #: The masked value, as JSON.
    value: str
    #: Whether that differs from the result's own value.
    differs: bool
    #: The masked error, if that differs from the result's own.
    error: str | None
    #: Secrets that stand in the call's arguments, and that the caller may not know to be secret.
    typed: tuple[str, ...]


def seal(secrets: Secrets, result: Result, call: Call | None = None, key: str = "") -> Seal:
    """`key` is the name that the value was asked for by, which may say that it is a secret."""
    typed: tuple[str, ...] = ()
    try:
        if call and (call.args or call.kwargs):
            typed = secrets.found_in("\0".join(_texts((call.args, call.kwargs))))
        whole = text = to_json(result.value)
        lower = text.lower()
        # Nearly always there is nothing to hide, and searching the text is far quicker than a walk.
        if key or any(hint in lower for hint in _HINTS) or secrets.may_be_in(text):
            text = to_json(redact(secrets, result.value, is_secret_key(key)))
    except Exception as exc:  # such as for a number of 5,000 digits; the result itself stands
        whole, text = "", to_json(f"(left out: {type(exc).__name__} while writing it as JSON)")
    error = result.error and secrets.hide(result.error)
    return Seal(text, text != whole, None if error == result.error else error, typed)


def _texts(data: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(data, (str, int)):
        yield str(data)
    elif isinstance(data, (dict, list, tuple, set)) and depth <= _MAX_DEPTH:
        for item in (*data, *data.values()) if isinstance(data, dict) else data:
            yield from _texts(item, depth + 1)


def sealed(secrets: Secrets, result: Result, call: Call | None = None, key: str = "") -> Result:
    return replace(result, _seal=seal(secrets, result, call, key))


def masked(result: Result) -> Result:
    """The result with no secret in it."""
    found = result._seal
    if found is None or not (found.differs or found.error):
        return result
    value = json.loads(found.value) if found.differs else result.value
    return replace(result, value=value, error=found.error or result.error, _seal=None)


def redact_given(secrets: Secrets, arguments: Any) -> Any:
    """A caller's arguments as plain data, with no secret in them."""
    return redact(secrets, _data(arguments))


def _data(given: Any, depth: int = 0) -> Any:
    """An argument as plain data. Other objects are only named: reading one could use it up."""
    if isinstance(given, Word):
        return _data(given.value, depth)
    if given is None or isinstance(given, (str, int, float)):
        return given
    if isinstance(given, Mapping) and depth < _MAX_DEPTH:
        return {str(key): _data(item, depth + 1) for key, item in given.items()}
    if isinstance(given, (list, tuple, set)) and depth < _MAX_DEPTH:
        return [_data(item, depth + 1) for item in given]
    return str(given) if isinstance(given, Path) else f"<{type(given).__name__}>"


def redact(secrets: Secrets, data: Any, secret: bool = False, parent: object = None) -> Any:
    """Like `Secrets.mask_data`, but it heeds no setting, and looks at keys and numbers too."""
    if isinstance(data, dict):
        copy: dict[Any, Any] = {}
        for key, item in data.items():
            name = secrets.hide(key) if isinstance(key, str) and key not in _STRUCTURE else key
            if parent in ("community", "communities") and isinstance(item, dict) and "mode" in item:
                name = MASK  # an SNMP getter files each community under its own text
            while name in copy:
                name += "*"
            copy[name] = redact(secrets, item, secret or is_secret_key(key, parent), key)
        return copy
    if isinstance(data, (list, tuple)):
        return [redact(secrets, item, secret, parent) for item in data]
    if data is None or data == "" or isinstance(data, bool):
        return data
    if parent == "outcome" and not secret and data in OUTCOMES:
        return data
    if secret or (isinstance(data, int) and data >= 1000 and secrets.hide(str(data)) == MASK):
        return MASK
    return secrets.hide(data) if isinstance(data, str) else data
