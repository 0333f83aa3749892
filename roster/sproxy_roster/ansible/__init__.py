"""Devices from an Ansible inventory: groups are nodegroups, and variables are grains."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.config.secrets import is_secret_key
from sproxy.core.data import deep_merge
from sproxy.core.device import Device
from sproxy.core.errors import ConfigError
from sproxy_roster._grains import SECRETS, has_secret_url, split_secrets
from sproxy_roster._options import roster_path
from sproxy_roster._platforms import Platforms
from sproxy_roster.ansible import cfg
from sproxy_roster.ansible.connection import ROUTING, connection_settings
from sproxy_roster.ansible.program import Program
from sproxy_roster.ansible.sources import Entry, project_folder, read_inventory
from sproxy_roster.ansible.variables import (
    Hidden,
    Templates,
    Variables,
    ciphertexts,
    is_hidden,
    reveal,
)

if TYPE_CHECKING:
    from sproxy.context import Context

#: A short `timeout` is meant for devices; Ansible alone can take seconds to start.
_MIN_TIMEOUT = 60


def devices(ctx: Context) -> Iterator[Device]:
    path = roster_path(ctx, "ansible")
    folder = project_folder(path, ctx.config.folder or Path.cwd())
    beside = path if path.is_dir() else path.parent
    for name in ("group_vars", "host_vars"):
        if (folder / name).is_dir() and (folder / name).resolve() != (beside / name).resolve():
            why = f"{folder / name} is not read, as it is not beside the inventory"
            ctx.inventory.missing.note(name, why)
    program = Program(folder, max(ctx.config.timeout, _MIN_TIMEOUT))
    builder = _Builder(ctx, program, _default_login(ctx, folder))
    return map(builder.device, read_inventory(path, folder, program))


def _default_login(ctx: Context, folder: Path) -> dict[str, str]:
    """What ansible.cfg says for hosts that do not say. sproxy's own `proxy:` comes first."""
    login = {}
    for key, name in cfg.LOGIN:
        value, own = cfg.setting(folder, name), ctx.config.proxy.get(key)
        if value and own is None:
            login[key] = value
        elif value and key == "username" and value != own:
            ctx.notice(f"the username in the config's proxy: is used, and not Ansible's {name}")
    return login


class _Builder:
    def __init__(self, ctx: Context, program: Program, login: dict[str, str]) -> None:
        self._ctx, self._program, self._login = ctx, program, login
        self._templates, self._platforms = Templates(), Platforms(ctx)
        # Thousands of hosts share a group's maps and lists, so each is looked through once.
        # Holding the value keeps its id from being used again.
        self._inert: dict[tuple[str, int], tuple[Any, bool]] = {}

    def device(self, entry: Entry) -> Device:
        scope = {
            **entry.variables,
            "inventory_hostname": entry.name,
            "inventory_hostname_short": entry.name.partition(".")[0],
            "group_names": sorted(entry.groups[1:]),
        }
        variables = Variables(scope, self._templates, self._program, connection=True)

        def get(name: str) -> Any:
            if name not in scope:
                return None
            try:
                value = reveal(variables.get(name))
            except ConfigError as exc:
                raise ConfigError(f"{name} cannot be resolved: {exc}") from None
            if value == "" and scope[name] != "" and "_args" not in name:
                raise ConfigError(f"{name} comes out empty; is an environment variable unset?")
            return value

        problem, proxy, platform, ssh = entry.problem, {}, "", True
        if problem:
            self._ctx.notice(f"{problem}; until then its variables cannot be targeted")
        try:
            proxy = connection_settings(entry.variables, get)
            platform = str(get("ansible_network_os") or "")
            ssh = not str(get("ansible_connection")).endswith("httpapi")
        except ConfigError as exc:
            problem = problem or f"{entry.place}: {entry.name}: {exc}"
        grains, secrets = self._data(entry, scope, _holders(variables))
        # salt-sproxy reads these two variables as a roster entry's keys of the same names.
        pillar = {}
        if isinstance(grains.get("pillar"), dict):
            pillar = deep_merge(grains.pop("pillar"), secrets.pop("pillar", None))
        if isinstance(grains.get("grains"), dict):
            grains.update(grains.pop("grains"))
        if secrets:
            pillar[SECRETS] = secrets
        login = {key: value for key, value in self._login.items() if ssh or key == "username"}
        inferred = login | self._platforms.settings(platform, ssh=ssh)
        name, place = entry.name, entry.place
        return Device(name, proxy, grains, pillar, entry.groups, place, problem, inferred, platform)

    def _data(
        self, entry: Entry, scope: dict[str, Any], holders: dict[str, list[Any]]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Split a host's variables into grains and secrets."""
        variables = Variables(scope, self._templates, self._program, connection=False)
        grains, secrets = {}, {}
        for name, value in entry.variables.items():
            if name not in holders and self._is_inert(name, value):
                grains[name] = value
                continue
            try:
                value = variables.get(name)
            except ConfigError as exc:
                if any(ciphertexts(value)):
                    why = f"{name} is vaulted, and {exc}"
                    self._ctx.inventory.missing.note(name, why, entry.name)
                    continue
                if is_secret_key(name):
                    continue
                # Anything else stays as written, which is how ansible-inventory lists it.
                # A change that holds it is refused, and a target cannot be decided by it.
            public, secret = split_secrets({name: _hide(value, holders.get(name, []))}, is_hidden)
            grains.update(public)
            if name not in ROUTING:
                secrets.update(reveal(secret))
        self._ctx.secrets.add_from(secrets, secret=True)
        return grains, secrets

    def _is_inert(self, name: str, value: Any) -> bool:
        """Tell whether a variable is free of templates, vaults and secrets."""
        if not isinstance(value, dict | list):
            hidden = is_secret_key(name) or is_hidden(value) or has_secret_url(value)
            return not hidden and _is_literal(value)
        key = name, id(value)
        if key not in self._inert:
            secret = split_secrets({name: value}, is_hidden)[1]
            self._inert[key] = value, not secret and _is_literal(repr(value))
        return self._inert[key][1]


def _holders(variables: Variables) -> dict[str, list[Any]]:
    """Give each variable that a password was read from, whatever its name, and the passwords."""
    holders: dict[str, list[Any]] = {}
    for name, sources in list(variables.sources.items()):
        if is_secret_key(name):
            with contextlib.suppress(ConfigError):
                password = reveal(variables.get(name))
                for source in sources:
                    holders.setdefault(source, []).append(password)
    return holders


def _hide(value: Any, passwords: list[Any]) -> Any:
    if not passwords:
        return value
    if isinstance(value, dict):
        return {key: _hide(item, passwords) for key, item in value.items()}
    if isinstance(value, list):
        return [_hide(item, passwords) for item in value]
    return Hidden(value) if value in passwords else value


def _is_literal(value: Any) -> bool:
    return not isinstance(value, str) or not (
        "{{" in value or "{%" in value or "$ANSIBLE_VAULT" in value or "__ansible" in value
    )
