"""Devices from the inventory that a Nornir config.yaml names."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nornir.core import inventory as nornir
from nornir.core.configuration import InventoryConfig

from sproxy.config.settings import canonical
from sproxy.config.yamlio import load_entries, load_yaml, read_text
from sproxy.core.data import deep_merge
from sproxy.core.device import Device
from sproxy.core.errors import ConfigError, SproxyError, suggest
from sproxy.hosts.nornir.plugins import nornir_plugin
from sproxy_roster._grains import SECRETS, split_secrets
from sproxy_roster._options import roster_path
from sproxy_roster._platforms import Platforms

if TYPE_CHECKING:
    from sproxy.context import Context

_PARAMETERS = ("hostname", "port", "username", "password", "platform")
_KEYS = (*_PARAMETERS, "data", "groups", "connection_options")
_OPTION_KEYS = (*_PARAMETERS, "extras")
#: netmiko's keywords that are settings of their own, and not `optional_args`.
_NETMIKO_LOGIN = ("host", "ip", "username", "password")
_SIMPLE_FILES = {
    "host_file": "hosts.yaml",
    "group_file": "groups.yaml",
    "defaults_file": "defaults.yaml",
}


def devices(ctx: Context) -> Iterator[Device]:
    path = roster_path(ctx, "nornir")
    written = load_yaml(read_text(path), str(path))
    if not isinstance(written, dict) or not isinstance(written.get("inventory"), dict):
        raise ConfigError(f"{path}: has no 'inventory:' section; name Nornir's config.yaml")
    ctx.secrets.add_from(written)
    places: dict[str, str] = {}
    platforms = Platforms(ctx)
    try:
        inventory = _load(ctx, InventoryConfig(**written["inventory"]), path, places)
        ssh_config = (written.get("ssh") or {}).get("config_file")
        shared = {"ssh_config_file": _locate(ctx, path, ssh_config)} if ssh_config else {}
        found = [
            _device(platforms, host, shared, places.get(name, str(path)))
            for name, host in inventory.hosts.items()
        ]
    except SproxyError:
        raise
    except RecursionError:
        raise ConfigError(f"{path}: the inventory's groups contain each other") from None
    except Exception as exc:  # a plugin may raise anything
        cause = ctx.secrets.mask(f"{type(exc).__name__}: {exc}")
        raise ConfigError(f"{path}: the Nornir inventory failed to load: {cause}") from None
    return iter(found)


def _load(
    ctx: Context, config: InventoryConfig, path: Path, places: dict[str, str]
) -> nornir.Inventory:
    """Load the inventory alone. InitNornir would also set up logging and import every plugin."""
    options = ctx.secrets.resolve(dict(config.options), secret=False)
    ctx.secrets.add_from(options)
    simple = config.plugin == "SimpleInventory"
    if simple:
        options = _SIMPLE_FILES | options
        options.pop("encoding", None)  # our reader detects Unicode, and refuses anything else
    for key, value in options.items():
        if key.endswith(("file", "_path", "_dir")) and value and isinstance(value, str):
            options[key] = _locate(ctx, path, value)
    inventory: nornir.Inventory
    if simple and options.keys() == _SIMPLE_FILES.keys():
        inventory = _simple_inventory(options, places)
        for key in options:
            if key in config.options and not os.path.exists(options[key]):
                why = f"{path}: the {key} {options[key]} does not exist, and adds nothing"
                ctx.inventory.missing.note(key, why)
    else:
        inventory = _plugin("inventory", config.plugin, path)(**options).load()
    if config.transform_function:
        transform = _plugin("transform_function", config.transform_function, path)
        for host in inventory.hosts.values():
            transform(host, **(config.transform_function_options or {}))
    return inventory


def _locate(ctx: Context, config_file: Path, text: str) -> str:
    """Nornir starts a path at the current folder, which is usually the one with config.yaml."""
    folders = (config_file.parent, ctx.config.folder or Path.cwd(), config_file.parent.parent)
    paths = [os.path.join(folder, os.path.expanduser(text)) for folder in folders]
    return next(filter(os.path.exists, paths), paths[0])


def _plugin(kind: str, name: str, path: Path) -> Any:
    try:
        return nornir_plugin(kind, name)
    except ConfigError as exc:
        raise ConfigError(f"{path}: {exc}") from None


def _simple_inventory(files: dict[str, str], places: dict[str, str]) -> nornir.Inventory:
    """Read SimpleInventory's files with our YAML reader, so that a password 007 is not 7."""
    defaults_file, group_file, host_file = (files[key] for key in sorted(_SIMPLE_FILES))
    written = None
    if os.path.exists(defaults_file):
        written = load_yaml(read_text(defaults_file), defaults_file)
    defaults = nornir.Defaults(**_element(written, defaults_file)[0])
    groups, hosts = nornir.Groups(), nornir.Hosts()
    links = []
    kinds: list[tuple[Any, Any, str]] = [(hosts, nornir.Host, host_file)]
    if os.path.exists(group_file):
        kinds.insert(0, (groups, nornir.Group, group_file))
    for found, kind, file in kinds:
        for name, line, body in load_entries(read_text(file), file):
            places[name] = f"{file}:{line}"
            arguments, parents = _element(body, places[name])
            found[name] = kind(name=name, defaults=defaults, **arguments)
            links.append((found[name], parents, places[name]))
    for element, parents, place in links:
        for name in parents:
            if name not in groups:
                hint = suggest(name, groups) or f"; add it to {group_file}"
                raise ConfigError(f"{place}: there is no group {name!r}{hint}")
            element.groups.append(groups[name])
    return nornir.Inventory(hosts=hosts, groups=groups, defaults=defaults)


def _element(body: Any, place: str) -> tuple[dict[str, Any], list[str]]:
    """Give the arguments of a host, a group or the defaults, and the names of its groups."""
    body = _map(body, place, "an entry")
    for key in body:
        if key not in _KEYS and (hint := suggest(str(key), _KEYS)):
            raise ConfigError(f"{place}: unknown key {key!r}{hint}")
    arguments = {key: body.get(key) for key in _PARAMETERS}
    arguments["data"] = _map(body.get("data"), place, "data")
    arguments["connection_options"] = {
        name: _connection_options(name, options, place)
        for name, options in _map(
            body.get("connection_options"), place, "connection_options"
        ).items()
    }
    groups = body.get("groups") or []
    return arguments, [str(name) for name in (groups if isinstance(groups, list) else [groups])]


def _connection_options(name: str, written: Any, place: str) -> nornir.ConnectionOptions:
    options = _map(written, place, name)
    for key in options:
        if key not in _OPTION_KEYS:
            hint = suggest(str(key), _OPTION_KEYS) or "; put it under 'extras'"
            raise ConfigError(f"{place}: {name}: unknown key {key!r}{hint}")
    _map(options.get("extras"), place, "extras")
    return nornir.ConnectionOptions(**options)


def _map(value: Any, place: str, what: str) -> dict[Any, Any]:
    if value is not None and not isinstance(value, dict):
        raise ConfigError(f"{place}: {what} must be a map of 'key: value' lines")
    return value or {}


def _device(platforms: Platforms, host: nornir.Host, shared: dict[str, Any], place: str) -> Device:
    groups = host.extended_groups()
    owners: list[Any] = [host, *groups, host.defaults]
    connections = {name for owner in owners for name in owner.connection_options}
    kind = "netmiko" if "netmiko" in connections and "napalm" not in connections else "napalm"
    chosen = host.get_connection_parameters(kind)
    proxy = {key: getattr(chosen, key) for key in _PARAMETERS if getattr(chosen, key) is not None}
    platform = str(proxy.pop("platform", ""))
    # A name such as arista_eos is netmiko's, so that device is reached over SSH today.
    inferred = platforms.settings(platform, ssh=kind == "netmiko" or "_" in platform)
    extras = dict(chosen.extras or {})
    if kind == "netmiko":
        if "device_type" in extras:
            inferred = {"device_type": extras.pop("device_type")}
        login = {key: extras.pop(key) for key in _NETMIKO_LOGIN if key in extras}
        extras = {**login, "optional_args": extras}
    elif secret := (host.get_connection_parameters("netmiko").extras or {}).get("secret"):
        shared = {**shared, "secret": secret}
    if platform and not inferred:
        inferred = _as_written(platform, kind)
    # Nornir's connection plugins lay the extras over the host's own attributes.
    proxy = deep_merge(shared, canonical(proxy, place), canonical(extras, place))
    grains, secrets = split_secrets(_plain(host.extended_data()))
    if platform:
        grains.setdefault("platform", platform)
    names = tuple(str(group.name) for group in groups)
    name, pillar = str(host.name), {SECRETS: secrets} if secrets else {}
    return Device(name, proxy, grains, pillar, names, place, inferred=inferred, platform=platform)


def _as_written(platform: str, connection: str) -> dict[str, str]:
    """Nornir hands a platform straight to NAPALM or netmiko, so any name of theirs may stand."""
    import importlib.util

    installed = platform.isidentifier() and importlib.util.find_spec(f"napalm_{platform}")
    if connection == "napalm" and (installed or platform == "mock"):
        return {"driver": platform}
    from netmiko.ssh_dispatcher import CLASS_MAPPER

    return {"device_type": platform} if platform in CLASS_MAPPER else {}


def _plain(value: Any) -> Any:
    """A plugin may put any object in a host's data, and grains have to be plain."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)
