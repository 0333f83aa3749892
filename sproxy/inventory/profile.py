"""Work out one device's settings, grains and pillar, which depend on each other.

Settings need the pillar's `proxy:`, the pillar may read device grains, and those need a login with
the settings. An early pass over the pillar, which never logs in, breaks the circle.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sproxy.config import credentials
from sproxy.config.addresses import plain_host
from sproxy.config.schema import annotations_of
from sproxy.config.secrets import is_secret_key
from sproxy.config.settings import (
    AUTO,
    Settings,
    build_settings,
    canonical,
    check_keys,
    fitting,
    is_auto,
    proxytype_of,
)
from sproxy.core.data import MISSING, deep_merge, merged_key
from sproxy.core.errors import ConfigError, DeviceError
from sproxy.core.facts import from_facts
from sproxy.inventory.grains import CONNECTION_GRAINS, Grains, Sources, UnknownGrain
from sproxy.inventory.pillar import STAND_IN, Compilation, Layer, Pillar, circular
from sproxy.platforms.registry import spelling

if TYPE_CHECKING:
    from sproxy.context import DeviceContext
    from sproxy.inventory.devices import Inventory

#: What decides which device answers, and so whether cached grains still describe it.
_ENDPOINT = ("host", "port", "driver", "device_type")
#: A pass is repeated when the pillar changes a setting that it read as a grain, such as `os`.
_MAX_PASSES = 3


class Profile:
    """One device context's data. Each part is worked out when it is first needed."""

    def __init__(self, inventory: Inventory, dctx: DeviceContext) -> None:
        self.inventory, self.dctx, self.device = inventory, dctx, dctx.device
        self._grains: Grains | None = None
        self._connection: dict[str, Any] | None = None
        self._early: Pass | None = None
        self._layers: list[Layer] | None = None
        self._learned: Mapping[str, Any] | None = MISSING
        #: Whether anything but the config's defaults gives the device a driver.
        self._has_own_driver = False

    @property
    def grains(self) -> Grains:
        if self._grains is None:
            self._grains = Grains(self.sources())
        return self._grains

    @property
    def pillar(self) -> Pillar:
        layers = self._pillar_layers()
        return Pillar(lambda: layers)

    def grain(self, key: str) -> Any:
        return self.grains.get(key, MISSING)

    def pillar_key(self, key: str) -> Any:
        return merged_key(self._pillar_layers(), key, copy=False)

    def host(self) -> str:
        return str(self.connection().get("host") or self.device.name)

    def settings(self) -> Settings:
        device, secrets = self.device, self.dctx.secrets
        if device.problem:
            raise DeviceError(device.problem)
        if (stand_ins := self.dctx.config.stand_ins) is not None:
            entry = stand_ins.get(device.name, "it was not in the roster when the lab started")
            if isinstance(entry, str):
                raise DeviceError(f"{device.name} has no stand-in in the lab: {entry}")
            layer = canonical(entry, "the lab")
            return build_settings(device.name, layer, "the lab", lambda _, value: value)

        def resolve(key: str, value: Any) -> Any:
            if type(value) is int or (type(value) is str and not value.startswith("sdb://")):
                return value
            if isinstance(value, Mapping):
                return {name: resolve(name, item) for name, item in value.items()}
            public = key in annotations_of(Settings) and not is_secret_key(key)
            return secrets.resolve(value, secret=not public)

        merged = self.connection()
        secrets.add_from(merged)
        default = merged.get("driver") or merged.get("device_type")
        if (
            device.platform
            and proxytype_of(merged) in ("napalm", "netmiko")
            and not (self._has_own_driver or is_auto(merged))
            and spelling(device.platform) != spelling(str(default))
        ):
            raise DeviceError(
                f"{device.source}: no driver is known for the platform {device.platform!r}; name "
                f"one in the config, as in 'platform_map: {{{device.platform}: DRIVER}}'"
            )
        merged = {**merged, **self._login(merged)}
        built = build_settings(device.name, merged, self._where, resolve, self.dctx.config.folder)
        if not is_auto(merged):
            return built
        from sproxy.inventory.auto_driver import CacheEntry, settle

        return settle(self.dctx, built, CacheEntry(self.dctx.config, device.name, merged))

    def recognised(self) -> str | None:
        """The driver or device type that `driver: auto` stands for. It may take a login."""
        if not self.dctx.can_connect:
            return self._cached_driver()
        return self.dctx.settings.driver or self.dctx.settings.device_type

    def _cached_driver(self) -> str | None:
        from sproxy.inventory.auto_driver import CacheEntry

        config, name = self.dctx.config, self.device.name
        if config.stand_ins is not None:
            found = config.stand_ins.get(name)
        elif platform := CacheEntry(config, name, self.connection()).current():
            found = self.dctx.platforms.settings_for(platform, ssh=True)
        else:
            return None
        return found.get("driver") or found.get("device_type") if isinstance(found, dict) else None

    @property
    def _where(self) -> str:
        device = self.device
        return f"{device.source}: {device.name}" if device.source else device.name

    def _login(self, merged: Mapping[str, Any]) -> dict[str, Any]:
        """The logins to try, and the settings of the first."""
        logins, config = credentials.listed(merged, self._where), self.dctx.config
        if user := config.login_user:
            logins = [login for login in logins if self._username(login) == user]
            chosen: dict[str, Any] = {"username": user}
            if config.given_login.keys() & {"password", "key_file"}:
                chosen |= {"password": None, "key_file": None, **config.given_login}
                logins = logins[:1]
            if len(logins) < 2:
                return {**(logins[0] if logins else {}), **chosen, "credentials": None}
        return {**logins[0], "credentials": logins} if logins else {"credentials": None}

    def _username(self, login: Mapping[str, Any]) -> str:
        return str(self.dctx.secrets.resolve(login.get("username") or "", secret=False))

    def accounts(self) -> set[str]:
        """Every user that the device's settings name, whichever one this job logs in as."""
        merged = self.connection()
        return set(map(self._username, credentials.listed(merged, self._where) or [merged])) - {""}

    def connection(self, grain: str = "") -> dict[str, Any]:
        """The merged settings, not yet validated; for a `grain`, at least what that needs."""
        driver = self.device.proxy.get("driver")
        if grain == "os" and driver and not str(driver).startswith("sdb://"):
            return {**self.dctx.config.proxy, **self.device.proxy}  # the roster beats the pillar
        if self._connection is None:
            self._connection = self._find_connection()
        return self._connection

    def sources(self) -> Sources:
        static = self.inventory.static_grains(self.device)
        custom = self.custom_grains
        name = self.device.name
        return Sources(
            name, static, custom, self.connection, self.learned, self.unknown, self.recognised
        )

    def custom_grains(self) -> Mapping[str, Any]:
        return self.dctx.custom_grains()

    def learned(self) -> Mapping[str, Any] | None:
        """The device's own grains: from the cache, or else by logging in if that is allowed."""
        if self._learned is MISSING:
            name, cache = self.device.name, self.inventory.grain_cache
            endpoint = [self.connection().get(key) for key in _ENDPOINT]
            if is_auto(self.connection()) and self.dctx.can_connect:
                self.recognised()  # this drops the cached grains of a device that was replaced
            learned = cache.read(name, endpoint)
            if learned is None and self.dctx.can_connect:
                learned = self.dctx.fetch_grains()
                cache.write(name, endpoint, learned)
            self._learned = learned
        return self._learned

    def refresh(self, facts: Mapping[str, Any]) -> None:
        """Put NAPALM's facts, which were just read, in the cache."""
        endpoint = [self.connection().get(key) for key in _ENDPOINT]
        self.inventory.grain_cache.write(self.device.name, endpoint, from_facts(facts))

    def unknown(self, grain: str) -> Any:
        raise UnknownGrain(
            f"the grain {grain!r} of {self.device.name} is not cached, and reading it takes a "
            "login; run grains.items on the device first, or set the grain in the roster",
            grain,
        )

    def _merge(self, layers: list[Layer]) -> dict[str, Any]:
        device, written = self.device, [layer["proxy"] for layer in layers if layer.get("proxy")]
        where = f"the pillar of {device.name}: proxy"
        for layer in written:
            if not isinstance(layer, Mapping):
                raise ConfigError(f"{where} must be a map of 'key: value' lines")
            check_keys(layer, where)
        default, entry = self.dctx.config.proxy, f"{device.source}: {device.name}"
        stated = [*(canonical(layer, where) for layer in written), canonical(device.proxy, entry)]
        if device.inferred:
            inferred = canonical(device.inferred, entry)
            netmiko_name = self.dctx.platforms.netmiko_name
            proxytype = default.get("proxytype")
            stated.insert(0, fitting(inferred, deep_merge(*stated), proxytype, netmiko_name))
        self._has_own_driver = any(one.get("driver") or one.get("device_type") for one in stated)
        merged = deep_merge(default, *stated, credentials.layered([default, *stated]))
        for key in (*_ENDPOINT, "proxytype", "username"):  # grains read these too
            if isinstance(value := merged.get(key), str) and value.startswith("sdb://"):
                merged[key] = self.dctx.secrets.resolve(value, secret=False)
        if merged.get("device_type") and str(merged.get("driver")).lower() == AUTO:
            del merged["driver"]  # there is nothing left to recognise
        if isinstance(host := merged.get("host"), str):
            merged["host"] = plain_host(host)
        return merged

    def _around(self, files: list[Layer]) -> list[Layer]:
        """The config's pillar is a default, and the roster entry's beats the files."""
        return [self.dctx.config.pillar, *files, self.device.pillar]

    def _find_connection(self) -> dict[str, Any]:
        merged = self._merge(self._around([]))
        files = self.inventory.pillar_files
        if not files.top_files and not files.external:
            return merged
        for _ in range(_MAX_PASSES):
            early = self._early = Pass(self, merged)
            compilation = Compilation(files, early)
            compilation.run()
            assumed, merged = merged, self._merge(early.all_layers())
            if all(_basis(grain, assumed) == _basis(grain, merged) for grain in early.asked):
                break
        else:
            raise ConfigError(circular(f"the pillar of {self.device.name}", min(early.asked)))
        if compilation.problem:
            raise ConfigError(compilation.problem)
        return merged

    def _pillar_layers(self) -> list[Layer]:
        if self._layers is not None:
            return self._layers
        connection, last = self.connection(), self._early
        layers = last.all_layers() if last else self._around([])
        if last and last.wanted_login:
            final = Pass(self)
            Compilation(self.inventory.pillar_files, final).run()
            layers = final.all_layers()
            if last.guessed and self._merge(layers) != connection:
                raise ConfigError(circular(f"the pillar of {self.device.name}", last.guessed[0]))
        if self.device.proxy:  # salt-sproxy shows the roster's settings under `proxy` too
            layers = [*layers, {"proxy": dict(self.device.proxy)}]
        self._layers = layers
        return layers


def _basis(grain: str, connection: Mapping[str, Any]) -> list[Any]:
    """The settings that a grain's value follows from."""
    keys = [grain] if grain in CONNECTION_GRAINS else ["driver", "device_type"]
    return [proxytype_of(connection), *map(connection.get, keys)]


class Pass(Profile):
    """The device as its pillar files see it. With `assumed` settings, the pass is an early one."""

    def __init__(self, owner: Profile, assumed: dict[str, Any] | None = None) -> None:
        super().__init__(owner.inventory, owner.dctx)
        self._owner, self._assumed = owner, assumed
        self._stage: DeviceContext | None = None
        self._variables: dict[str, Mapping[str, Any]] = {}
        self.layers: list[Layer] = []
        self.early = assumed is not None
        self.guessing = self.wanted_login = False
        self.guessed: list[str] = []
        self.asked: set[str] = set()
        if not self.early:
            self._grains = owner.grains

    def all_layers(self) -> list[Layer]:
        return self._around(self.layers)

    _pillar_layers = all_layers

    @property
    def pillar(self) -> Pillar:
        return Pillar(self.all_layers, growing=True)

    def variable(self, name: str) -> Mapping[str, Any]:
        if name in ("opts", "salt"):
            self._variables = self._variables or self.staged().template_variables()
            return self._variables[name]
        return self.grains if name == "grains" else self.pillar

    def staged(self) -> DeviceContext:
        """A context for the functions that the files call, which sees what the files see."""
        if self._stage is None:
            self._stage = self.inventory.stage(self)
        return self._stage

    def custom_grains(self) -> Mapping[str, Any]:
        return self.staged().custom_grains()

    def connection(self, grain: str = "") -> dict[str, Any]:
        if self._assumed is None:
            return self._owner.connection()
        self.asked.add(grain or "host")
        return self._assumed

    def learned(self) -> None:
        self.wanted_login = True

    def recognised(self) -> str | None:
        self.wanted_login = True  # the last pass has the device's own word
        return self._cached_driver()

    def unknown(self, grain: str) -> Any:
        if not self.guessing:
            return super().unknown(grain)
        self.guessed.append(grain)
        return STAND_IN + grain
