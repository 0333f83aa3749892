"""A device's grains. Those that only the device knows are looked up when they are read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sproxy.config.secrets import is_secret_key
from sproxy.config.settings import is_auto, proxytype_of
from sproxy.core.data import MISSING, merged_key
from sproxy.core.errors import ConfigError
from sproxy.core.facts import FACTS
from sproxy.platforms.versions import bare_version

_LEARNED = ("os", *FACTS)
#: The last of them is worked out from `version`, and is not cached.
DEVICE_GRAINS = (*_LEARNED, "os_version")
CONNECTION_GRAINS = ("host", "username", "optional_args")
_DEFAULTS = {"kernel": "proxy", "os_family": "proxy"}


class UnknownGrain(ConfigError):
    """A grain takes a login, and none is possible now. The arguments are a message and its name."""

    @property
    def grain(self) -> str:
        return str(self.args[1])

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass(frozen=True, slots=True)
class Sources:
    """Where one device's grains come from. Each callable runs only if a grain needs it."""

    name: str
    #: From the config, proxy.d and the roster, in rising precedence.
    static: Sequence[Mapping[str, Any]]
    custom: Callable[[], Mapping[str, Any]]
    #: The merged connection settings, given the grain that wants them.
    connection: Callable[[str], Mapping[str, Any]]
    #: The device's own grains, or None if they cannot be had now.
    learned: Callable[[], Mapping[str, Any] | None]
    #: Gives a stand-in for a grain that cannot be had, or raises UnknownGrain.
    unknown: Callable[[str], Any]
    #: What `driver: auto` stands for, or None if that cannot be had now.
    recognised: Callable[[], str | None] = lambda: None


class Grains(Mapping[str, Any]):
    """Has no public attributes, as they would hide grains of the same name from templates."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._values: dict[str, Any] = {}
        self._custom: Mapping[str, Any] | None = None

    def get(self, key: str, default: Any = None) -> Any:
        value = self._values.get(key, MISSING)
        if value is MISSING:
            value = self._find(key)
        return default if value is MISSING else value

    def __getitem__(self, key: str) -> Any:
        value = self.get(key, MISSING)
        if value is MISSING:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[str]:
        """List the grains that can be had now, logging in if that is allowed."""
        sources = self._sources
        connection = sources.connection("model")
        keys = ["id", *_DEFAULTS, *self._customs()]
        for layer in sources.static:
            keys += layer
        if proxytype_of(connection) != "dummy":
            keys += (key for key in CONNECTION_GRAINS if self.get(key) is not None)
            named = connection.get("driver") or connection.get("device_type")
            keys += ["os"] if (sources.recognised() if is_auto(connection) else named) else []
            keys += sources.learned() or ()
            keys += ["os_version"] if "version" in keys else []
        return iter(dict.fromkeys(keys))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def __str__(self) -> str:
        return str(dict(self))

    def _find(self, key: str) -> Any:
        sources = self._sources
        if key == "id":
            return sources.name
        value = merged_key(sources.static, key)
        if key in DEVICE_GRAINS or key in CONNECTION_GRAINS:
            connection = sources.connection(key)
            if proxytype_of(connection) != "dummy":
                if key in DEVICE_GRAINS:
                    return self._device_grain(key, connection, value)
                if (found := _connection_grain(key, connection, sources.name)) is not None:
                    return found
        if value is MISSING:
            return self._customs().get(key, _DEFAULTS.get(key, MISSING))
        self._values[key] = value
        return value

    def _device_grain(self, key: str, connection: Mapping[str, Any], static: Any) -> Any:
        if key == "os_version":
            own = self._customs().get(key, MISSING) if static is MISSING else static
            version = self.get("version") if own is MISSING else None
            return own if version is None else bare_version(str(version))
        if key == "os" and is_auto(connection):
            found = self._sources.recognised() or static
            return self._sources.unknown(key) if found is MISSING else found
        if key == "os":
            for known in (connection.get("driver"), static, connection.get("device_type")):
                if known and known is not MISSING:
                    return known
        learned = self._sources.learned()
        if learned is not None and learned.get(key) is not None:
            return learned[key]
        value = self._customs().get(key, MISSING) if static is MISSING else static
        return self._sources.unknown(key) if value is MISSING and learned is None else value

    def _customs(self) -> Mapping[str, Any]:
        if self._custom is None:
            self._custom = {}  # what the grain functions themselves see, if they read grains
            try:
                self._custom = self._sources.custom()
            except BaseException:
                self._custom = None
                raise
        return self._custom


def _connection_grain(key: str, connection: Mapping[str, Any], name: str) -> Any:
    value = connection.get(key)
    if key == "optional_args":
        return {k: v for k, v in (value or {}).items() if not is_secret_key(k)}
    return (value or name) if key == "host" else value
