"""`credentials:`, the ordered list of a device's logins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from sproxy.config.settings import LOGIN_KEYS, canonical
from sproxy.core.errors import ConfigError, suggest_or_list

#: Each refused login counts toward a lock-out on the device, so a long list does harm.
MAX_LOGINS = 10
_PROOFS = ("password", "key_file")

Login = dict[str, Any]


def listed(merged: Mapping[str, Any], where: str) -> list[Login]:
    """The logins as they are written, each completed from the device's own settings."""
    written = merged.get("credentials")
    if written is None or written == []:
        return []
    where = f"{where}: credentials"
    if not isinstance(written, list) or not all(isinstance(one, Mapping) for one in written):
        raise ConfigError(f"{where} must be a list, such as [{{username: me, password: ...}}]")
    if len(written) > MAX_LOGINS:
        raise ConfigError(f"{where} lists {len(written)} logins, and the most is {MAX_LOGINS}")
    logins: list[Login] = []
    for number, entry in enumerate(written, 1):
        login = _completed(entry, merged, f"{where}: login {number}")
        if not any(_is_same(login, earlier) for earlier in logins):
            logins.append(login)
    return logins


def _completed(entry: Mapping[str, Any], merged: Mapping[str, Any], where: str) -> Login:
    own = {key: value for key, value in canonical(entry, where).items() if value is not None}
    for key, value in own.items():
        if key not in LOGIN_KEYS:
            hint = suggest_or_list(str(key), LOGIN_KEYS)
            raise ConfigError(f"{where}: unknown key {key!r}{hint}")
        if type(value) not in (str, int):
            raise ConfigError(f"{where}: {key} must be text; put it in quotes")
    # A login with a password or a key of its own is never sent the device's as well.
    has_proof = any(key in own for key in _PROOFS)
    inherited = [key for key in LOGIN_KEYS if not (has_proof and key in _PROOFS)]
    return {**dict.fromkeys(LOGIN_KEYS), **{key: merged.get(key) for key in inherited}, **own}


def _is_same(one: Login, other: Login) -> bool:
    return all(one[key] == other[key] for key in ("username", *_PROOFS))


def layered(layers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """What goes on top of merged layers: a login of a device's own replaces an inherited list."""
    last = max((at for at, layer in enumerate(layers) if "credentials" in layer), default=None)
    if last is None:
        return {}
    above = {key for layer in layers[last + 1 :] for key in layer if layer[key] is not None}
    if above.isdisjoint(("username", *_PROOFS)):
        return {}
    replacement: dict[str, Any] = {"credentials": None}
    written = layers[last]["credentials"]
    first = written[0] if isinstance(written, list) and written else None
    username = isinstance(first, Mapping) and (first.get("username") or first.get("user"))
    if username and "username" not in above:
        replacement["username"] = username
    return replacement
