"""Keep secrets out of grains, which are shown, matched and cached."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sproxy.config.secrets import is_secret_key, url_secrets

#: The key of a device's pillar that holds the variables that could not be grains.
SECRETS = "roster_secrets"


def has_secret_url(value: Any) -> bool:
    """Tell whether a value is text with a URL that holds a password or a token."""
    return isinstance(value, str) and bool(url_secrets(value))


def split_secrets(
    data: dict[Any, Any], is_secret: Callable[[Any], bool] | None = None, parent: object = None
) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """Split a map into its public and its secret part. A list goes whole to one or the other."""
    public: dict[Any, Any] = {}
    secret: dict[Any, Any] = {}
    for key, value in data.items():
        named = is_secret_key(key, parent) and value is not None and not isinstance(value, bool)
        if named or has_secret_url(value) or (is_secret and is_secret(value)):
            secret[key] = value
        elif isinstance(value, dict):
            public[key], inner = split_secrets(value, is_secret, key)
            if inner:
                secret[key] = inner
        elif isinstance(value, list) and any(
            split_secrets({key: item}, is_secret, parent)[1] for item in value
        ):
            secret[key] = value
        else:
            public[key] = value
    return public, secret
