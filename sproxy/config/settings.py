"""One device's connection settings: aliases, layers, typos and jump hosts."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from sproxy.config.addresses import is_cut_short, looks_like_address, names_an_address, plain_host
from sproxy.config.schema import annotations_of, convert
from sproxy.core.errors import ConfigError


@dataclass(frozen=True)
class Settings:
    """The merged settings of a device or a jump host. Each field is a key under `proxy:`."""

    proxytype: Literal["napalm", "netmiko", "ssh", "dummy"] = "napalm"
    driver: str = ""
    device_type: str = ""
    host: str = ""
    port: int | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    #: The enable secret.
    secret: str | None = field(default=None, repr=False)
    key_file: str | None = None
    passphrase: str | None = field(default=None, repr=False)
    #: The logins to try, as they are written. The fields above hold the one that is in use.
    credentials: tuple[Mapping[str, Any], ...] = field(default=(), repr=False)
    use_keys: bool | None = None
    allow_agent: bool | None = None
    ssh_config_file: str | None = None
    #: The hops, nearest first.
    jump_host: tuple[Settings, ...] = ()
    legacy_ssh: bool = False
    fast: bool = True
    timeout: float | None = None
    connect_timeout: float | None = None
    #: What NAPALM gets; for netmiko, the ConnectHandler keywords that are not fields above.
    optional_args: dict[str, Any] = field(default_factory=dict, repr=False)
    #: Every other key.
    extra: dict[str, Any] = field(default_factory=dict, repr=False)


#: The `driver` that has sproxy recognise the platform.
AUTO = "auto"
#: The settings that make up one login.
LOGIN_KEYS = ("username", "password", "secret", "key_file", "passphrase")
#: Within one layer, the first spelling that is present wins.
_ALIASES = {
    "host": ("host", "hostname", "fqdn", "ip"),
    "username": ("username", "user"),
    "password": ("passwd", "password", "pass"),
    "driver": ("driver", "os"),
    "key_file": ("key_file", "priv"),
    "passphrase": ("passphrase", "priv_passwd"),
}
_CANONICAL = {alias: key for key, aliases in _ALIASES.items() for alias in aliases}
#: Keys that mean the same at the top level and in `optional_args`.
_LIFTED = ("port", "secret", "key_file", "passphrase", "use_keys", "allow_agent", "ssh_config_file")
_NETMIKO_KEYS = frozenset(
    "allow_auto_change alt_host_keys alt_key_file auth_timeout auto_connect banner_timeout "  # noqa: SIM905
    "blocking_timeout conn_timeout default_enter delay_factor_compat disable_lf_normalization "
    "disable_sha2_fix disabled_algorithms encoding fast_cli global_cmd_verify global_delay_factor "
    "keepalive pkey read_timeout_override response_return serial_settings session_log "
    "session_log_file_mode session_log_record_writes session_timeout sock sock_telnet ssh_strict "
    "system_host_keys verbose".split()
)
_HOST = re.compile(r"[^\s\x00-\x1f-][^\s\x00-\x1f]*")
_HOP = re.compile(
    r"(?:ssh://)?(?:(?P<username>[^\s:]+)@)?"
    r"(?:\[(?P<bracketed>[^\s\]]+)\]|(?P<host>[^\s:@]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*))"
    r"(?::(?P<port>[0-9]+))?"
)

#: Gives a key's value with every sdb:// reference in it replaced.
Resolver = Callable[[str, Any], Any]


def check_keys(keys: Iterable[Any], where: str) -> None:
    """Refuse a likely typo. Other unknown keys pass: users keep their own data beside ours."""
    for key in keys:
        if meant := _typo_of(str(key)):
            raise ConfigError(f"{where}: unknown key {key!r}; did you mean {meant!r}?")


@functools.lru_cache(maxsize=1024)
def _typo_of(key: str) -> str | None:
    known = [*annotations_of(Settings), "hostname", "passwd", "user", "grains", "pillar", "proxy"]
    if key in known or key in _CANONICAL:
        return None
    word = key.lower().replace("-", "_")
    for name in known:
        if name != "extra" and (
            word.replace("_", "") == name.replace("_", "") or _slip(word, name)
        ):
            return name
    return None


def _slip(word: str, name: str) -> bool:
    """Tell whether one slip of the fingers turns `name` into `word`."""
    start = next((i for i, (a, b) in enumerate(zip(word, name, strict=False)) if a != b), None)
    if start is None:  # `passwor` is a slip; `ports` and `password2` are the user's own keys
        return len(name) > 4 and word in (name[:-1], name + name[-1])
    typed, meant = word[start:], name[start:]
    if typed == meant[1::-1] + meant[2:] or typed == meant[1:]:
        return True
    # Changing or adding a letter makes real words of short names: `cost`, `post`, `last`.
    return len(name) > 5 and typed[1:] in (meant, meant[1:])


def canonical(layer: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Give one layer with each key in its main spelling, so that layers merge key by key."""
    result = {key: value for key, value in layer.items() if key not in _CANONICAL}
    for key, aliases in _ALIASES.items():
        for alias in aliases:
            if layer.get(alias) is not None:
                result[key] = layer[alias]
                break
    options = result.pop("optional_args", None)
    if options is not None:
        if not isinstance(options, Mapping):
            raise ConfigError(f"{where}: optional_args must be a map of 'key: value' lines")
        result["optional_args"] = {k: v for k, v in options.items() if k not in _LIFTED}
        for key in _LIFTED:
            if key in options and result.get(key) is None:
                result[key] = options[key]
    return result


class Aliased(dict[str, Any]):
    """Merged settings that also answer to the aliases, as code written for them expects."""

    def __missing__(self, key: str) -> Any:
        if _CANONICAL.get(key, key) not in self:
            raise KeyError(key)
        return self[_CANONICAL[key]]

    def get(self, key: str, default: Any = None, /) -> Any:
        return super().get(_CANONICAL.get(key, key), default)


def napalm_options(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`optional_args`, with the settings that NAPALM takes there."""
    lifted = {key: settings[key] for key in _LIFTED if key in settings}
    return {**settings.get("optional_args", {}), **lifted}


def proxytype_of(merged: Mapping[str, Any]) -> Any:
    """Give the proxytype as written, or else the one that the other keys imply."""
    netmiko = merged.get("device_type") and not merged.get("driver")
    return merged.get("proxytype") or ("netmiko" if netmiko else "napalm")


def is_auto(merged: Mapping[str, Any]) -> bool:
    return str(merged.get("driver")).lower() == AUTO and proxytype_of(merged) == "napalm"


def fitting(
    inferred: dict[str, Any],
    stated: Mapping[str, Any],
    default: Any,
    netmiko_name: Callable[[str], str],
) -> dict[str, Any]:
    """The part of what a roster inferred that suits the `stated` settings and `default` proxytype.

    salt-sproxy's rosters infer nothing, so its users choose the driver in the pillar.
    """
    proxytype = stated.get("proxytype") or default
    if stated.keys() & {"driver", "device_type"} or proxytype in ("dummy", "ssh"):
        kept = ("host", "port", "username", "key_file")
        return {key: inferred[key] for key in kept if key in inferred}
    if proxytype == "netmiko" and (device_type := netmiko_name(inferred.get("driver") or "")):
        rest = {k: v for k, v in inferred.items() if k not in ("driver", "optional_args")}
        inferred = {"device_type": device_type, **rest}
    if inferred.keys() & {"driver", "device_type"}:
        return {"proxytype": proxytype_of(inferred), **inferred}
    return inferred


def build_settings(
    name: str, merged: Mapping[str, Any], where: str, resolve: Resolver, folder: Path | None = None
) -> Settings:
    """Validate the merged canonical layers of the device `name`."""
    kinds = annotations_of(Settings)
    values: dict[str, Any] = {"host": name, "optional_args": {}}
    extra: dict[str, Any] = {}
    for key, written in {**merged, "proxytype": proxytype_of(merged)}.items():
        if written is None:
            continue
        try:
            if key == "jump_host":
                values[key] = _hops(written, f"{where}: jump_host", resolve, folder)
            elif key == "credentials":
                values[key] = tuple(written)
            elif key in kinds and key != "extra":
                values[key] = convert(resolve(key, written), kinds[key])
            else:
                extra[key] = resolve(key, written)
        except ValueError as exc:
            raise ConfigError(f"{where}: {key} {exc}") from None
    if "driver" in values:
        values["driver"] = values["driver"].lower()  # as NAPALM reads it
    for key in ("key_file", "ssh_config_file"):
        if values.get(key):
            values[key] = located(values[key], folder)
    if not 0 < values.get("port", 22) < 65536:
        raise ConfigError(f"{where}: port must be between 1 and 65535")
    if values["proxytype"] != "dummy":
        if not _HOST.fullmatch(values["host"]) or is_cut_short(values["host"]):
            raise ConfigError(f"{where}: {values['host']!r} is not an address; set 'host'")
        values["host"] = plain_host(values["host"])
        for key, value in () if merged.get("host") else extra.items():
            if names_an_address(key) and looks_like_address(value):
                raise ConfigError(f"{where}: {key!r} does not set the address; write 'host'")
    if values["proxytype"] == "napalm":
        if not values.get("driver"):
            raise ConfigError(f"{where} has no driver; add one, such as 'driver: eos'")
        values["optional_args"] = napalm_options(values)
    elif values["proxytype"] == "netmiko":
        if not values.get("device_type"):
            raise ConfigError(f"{where} has no device_type; add one, such as 'cisco_ios'")
        keywords = {key: extra.pop(key) for key in _NETMIKO_KEYS.intersection(extra)}
        values["optional_args"] |= keywords
    return Settings(**values, extra=extra)


def located(path: str, folder: Path | None) -> str:
    return str((folder or Path()) / Path(path).expanduser())


def login_settings(
    written: Mapping[str, Any], where: str, fetch: Callable[..., Any], folder: Path | None
) -> dict[str, Any]:
    """One of `credentials` as fields of `Settings`. `fetch` is `Secrets.resolve`."""
    values: dict[str, Any] = dict.fromkeys(LOGIN_KEYS)
    for key in LOGIN_KEYS:
        if written[key] is not None:
            found = fetch(written[key], secret=key not in ("username", "key_file"))
            try:
                values[key] = convert(found, str)
            except ValueError as exc:
                raise ConfigError(f"{where}: {key} {exc}") from None
    if values["key_file"]:
        values["key_file"] = located(values["key_file"], folder)
    return values


def _hops(written: Any, where: str, resolve: Resolver, folder: Path | None) -> tuple[Settings, ...]:
    if written is False or written in ("", "none"):  # switches off what a lower layer set
        return ()
    if isinstance(written, list | tuple):
        return tuple(hop for item in written for hop in _hops(item, where, resolve, folder))
    if isinstance(written, Mapping):
        check_keys(written, where)
        layer = canonical(written, where)
        if not layer.get("host"):
            raise ValueError("needs a 'host'")
        if "credentials" in layer:
            raise ValueError("takes one login, and no list of credentials")
        hop = build_settings("", layer | {"proxytype": "ssh"}, where, resolve, folder)
        return (*hop.jump_host, replace(hop, jump_host=()))
    layers = []
    for text in convert(resolve("host", written), str).split(","):
        found = _HOP.fullmatch(text.strip())
        if not found:
            raise ValueError("must be [user@]host[:port], or a map (which can hold a password)")
        parts = found.groupdict()
        parts["host"] = parts.pop("bracketed") or parts["host"]
        layers.append(parts)
    return _hops(layers, where, resolve, folder)
