"""The form of a result that may be stored or published.

Only the process that ran a device knows its secrets, such as a password from pillar or sdb://.
So each result is sealed there: a masked copy travels with it, whatever `show_secrets` says.

The secrets that sproxy knows become `MASK`, and those that only the device knows `REMOVED`.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sproxy.config.arguments import Word
from sproxy.config.secrets import MASK, OUTCOMES, is_secret_key
from sproxy.jobs.device_secrets import in_changes, in_data
from sproxy.platforms.definition import UNDEFINED, Platform
from sproxy.platforms.sanitize import may_hold_secrets, platform_secrets, sanitized_message

if TYPE_CHECKING:
    from sproxy.config.secrets import Secrets
    from sproxy.core.results import Result
    from sproxy.plugins.function import Call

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


def seal(secrets: Secrets, result: Result) -> Seal:
    found = sealed(secrets, result)._seal
    assert found is not None
    return found


def sealed(
    secrets: Secrets,
    result: Result,
    call: Call | None = None,
    key: str = "",
    platform: Platform = UNDEFINED,
) -> Result:
    """The result as its caller sees it, with no secret in a diff or an error, and with its seal.

    `key` is the name that the value was asked for by, which may say that it is a secret.
    """
    typed: tuple[str, ...] = ()
    value, asked = result.value, None
    try:
        if call and (call.args or call.kwargs):
            given = "\n".join(_texts((call.args, call.kwargs)))
            typed = (*secrets.found_in(given), *platform_secrets(given, platform))
        whole = to_json(value)
        # Nearly always there is nothing to hide, and searching the text is far quicker than a walk.
        suspect = may_hold_secrets(whole, platform)
        if suspect and not secrets.shown:
            if result.ok or isinstance(value, dict):
                value = in_changes(value, platform, call.function.name if call else "")
            else:  # such as the errors of a state run that did not compile
                value = in_data(value, platform, "error")
            whole = whole if value == result.value else to_json(value)
        known, text = value, whole
        lower = whole.lower()
        if key or suspect or "header" in lower or "webhook" in lower or secrets.may_be_in(whole):
            known = _without_known(secrets, value, is_secret_key(key))
            text = whole if known == value else to_json(known)
        if suspect and (clean := in_data(known, platform)) != known:
            asked, text = "" if text == whole else text, to_json(clean)
    except Exception as exc:  # such as for a number of 5,000 digits; the result itself stands
        whole, text = "", to_json(f"(left out: {type(exc).__name__} while writing it as JSON)")
    error = result.error and sanitized_message(secrets.hide(result.error), platform)
    shown = result.error if secrets.shown else error
    found = Seal(text, text != whole, None if error == shown else error, typed)
    return replace(result, value=value, error=shown, _seal=found, _asked=asked)


def _texts(data: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(data, (str, int)):
        yield str(data)
    elif isinstance(data, (dict, list, tuple, set)) and depth <= _MAX_DEPTH:
        for item in (*data, *data.values()) if isinstance(data, dict) else data:
            yield from _texts(item, depth + 1)


def masked(result: Result) -> Result:
    """The result with no secret in it."""
    found = result._seal
    if found is None or not (found.differs or found.error):
        return result
    value = json.loads(found.value) if found.differs else result.value
    return replace(result, value=value, error=found.error or result.error, _seal=None, _asked=None)


def as_asked(result: Result) -> Result:
    """Like `masked`, but what the device was asked for keeps the secrets that only it knows."""
    if result._asked is None:
        return masked(result)
    value = json.loads(result._asked) if result._asked else result.value
    return replace(masked(result), value=value)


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


def redact(secrets: Secrets, data: Any) -> Any:
    """Plain data with no secret in it, whatever `show_secrets` says."""
    return in_data(_without_known(secrets, data), UNDEFINED)


def _without_known(secrets: Secrets, data: Any, secret: bool = False, parent: object = None) -> Any:
    """Like `Secrets.mask_data`, but it heeds no setting, and looks at keys and numbers too."""
    if isinstance(data, dict):
        copy: dict[Any, Any] = {}
        for key, item in data.items():
            name = secrets.hide(key) if isinstance(key, str) and key not in _STRUCTURE else key
            if parent in ("community", "communities") and isinstance(item, dict) and "mode" in item:
                name = MASK  # an SNMP getter files each community under its own text
            while name in copy:
                name += "*"
            copy[name] = _without_known(secrets, item, secret or is_secret_key(key, parent), key)
        return copy
    if isinstance(data, (list, tuple)):
        return [_without_known(secrets, item, secret, parent) for item in data]
    if data is None or data == "" or isinstance(data, bool):
        return data
    if parent == "outcome" and not secret and data in OUTCOMES:
        return data
    if secret or (isinstance(data, int) and data >= 1000 and secrets.hide(str(data)) == MASK):
        return MASK
    return secrets.hide(data) if isinstance(data, str) else data
