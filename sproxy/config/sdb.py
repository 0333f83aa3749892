"""Fetch the value behind `sdb://PROFILE/KEY`, from the environment, a file or Vault."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.config.keys import SDB_DRIVERS, Config
from sproxy.config.yamlio import load_yaml, read_text
from sproxy.core.data import MISSING, deep_merge, lookup
from sproxy.core.errors import ConfigError

if TYPE_CHECKING:
    from sproxy.config.vault import Vault


class NoSuchSecret(ConfigError):
    """The store answered, and does not hold the key."""


class Sdb:
    """The secret stores of one config. The caller serialises access."""

    def __init__(self, config: Config, on_secret: Callable[[str], None]) -> None:
        self._config = config
        self._on_secret = on_secret
        self._vaults: dict[str, Vault] = {}
        self._documents: dict[str, dict[str, Any]] = {}

    def get(self, uri: str, *, nested: bool = False) -> Any:
        """Give the value, or raise ConfigError: a missing secret is never an empty password."""
        value = self._fetch(uri, nested)
        if value is None or (isinstance(value, str) and not value.strip()):
            raise NoSuchSecret(f"{uri}: is empty; give it a value, or remove the reference")
        return value

    def _fetch(self, uri: str, nested: bool) -> Any:
        name, _, key = uri.removeprefix("sdb://").partition("/")
        profile = self._config.raw.get(name)
        if not isinstance(profile, Mapping) or "driver" not in profile:
            profile = {"driver": name} if name in ("env", "file", "vault") else None
        try:
            if not key:
                raise ConfigError("must look like sdb://PROFILE/KEY")
            if profile is None:
                raise ConfigError(
                    f"the config has no profile {name!r}; add '{name}: {{driver: env}}'"
                )
            driver = profile["driver"]
            if driver == "env":
                if key not in os.environ:
                    raise NoSuchSecret(f"the environment variable {key} is not set")
                return os.environ[key]
            if driver == "file":
                return read_text(self._path(profile.get("path", "")) / key).removesuffix("\n")
            if driver == "yaml":
                return self._from_yaml(name, profile, key)
            if driver == "vault":
                if nested:
                    raise ConfigError("Vault's own settings cannot come from Vault")
                return self._vault(name, profile).get(key)
            raise ConfigError(
                f"the driver {driver!r} is not supported; use {', '.join(SDB_DRIVERS)}"
            )
        except ConfigError as exc:
            raise type(exc)(f"{uri}: {exc}") from None

    def _path(self, text: object) -> Path:
        return (self._config.folder or Path()) / os.path.expanduser(str(text))

    def _from_yaml(self, name: str, profile: Mapping[str, Any], key: str) -> Any:
        if name not in self._documents:
            files = profile.get("files") or []
            layers = []
            for path in map(self._path, files if isinstance(files, list) else [files]):
                layers.append(load_yaml(read_text(path), str(path)) or {})
                if not isinstance(layers[-1], dict):
                    raise ConfigError(f"{path}: must be a map of 'key: value' lines")
            self._documents[name] = deep_merge(*layers)
        value = lookup(self._documents[name], key, MISSING)
        if value is MISSING or value is None:
            raise NoSuchSecret(f"no file of the profile {name!r} holds {key!r}")
        if profile.get("gpg"):
            from sproxy.config.gpg import Keyring

            return Keyring(self._config, self._on_secret).decrypted(value, key)
        return value

    def _vault(self, name: str, profile: Mapping[str, Any]) -> Vault:
        from sproxy.config.vault import Vault

        def resolved(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {key: resolved(item) for key, item in value.items()}
            is_reference = isinstance(value, str) and value.startswith("sdb://")
            return self.get(value, nested=True) if is_reference else value

        if name not in self._vaults:
            options = resolved(deep_merge(self._config.vault, profile))
            self._vaults[name] = Vault(options, self._path, self._on_secret)
        return self._vaults[name]
