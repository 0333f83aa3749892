"""Find and read the files of an inventory, and give each host its raw variables."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sproxy.config.yamlio import read_text
from sproxy.core.errors import ConfigError
from sproxy_roster.ansible import cfg
from sproxy_roster.ansible.ini import read_ini
from sproxy_roster.ansible.model import Host, Model
from sproxy_roster.ansible.program import VAULT_HEADER, Program
from sproxy_roster.ansible.variables import Hidden, ciphertexts
from sproxy_roster.ansible.yamlfile import load_map, read_groups

_YAML_SUFFIXES = ("", ".yml", ".yaml", ".json")
_IGNORED = re.compile(
    r"^\.|^(host_vars|group_vars|vars_plugins)$"
    r"|(~|\.(pyc|pyo|swp|bak|rpm|md|txt|rst|orig|cfg|retry))$"
)
_FIRST_LINE = re.compile(r"(?m)^[^\S\n]*([^\s#;].*)")
_YAML_START = re.compile(r"---|%YAML|\{|[^\s=\[]+(?<!:):(\s|$)")
_MAX_FOLDER_DEPTH = 20


@dataclass(frozen=True)
class Entry:
    """A host, with its variables as written."""

    name: str
    place: str
    groups: tuple[str, ...]
    variables: dict[str, Any]
    problem: str = ""


class _NeedsAnsible(Exception):
    """Carries a source that only Ansible can read."""


def project_folder(path: Path, default: Path) -> Path:
    """Give the folder in which somebody would run Ansible on this inventory."""
    nearby = (default, path, *list(path.parents)[:3])
    return next((folder for folder in nearby if os.path.isfile(folder / "ansible.cfg")), default)


def read_inventory(path: Path, folder: Path, program: Program) -> list[Entry]:
    """Read an inventory file or folder. `folder` is the one that may hold ansible.cfg."""
    model = Model(merge=cfg.setting(folder, "hash_behaviour") == "merge")
    listed = False
    try:
        sources = list(_files(path, lambda item: not _IGNORED.search(item.name)))
        for source in sources:  # first, as a script may keep its own settings in the folder
            if source.suffix == ".toml" or _is_program(source):
                raise _NeedsAnsible(source)
        for source in sources:
            _read_source(model, source, program)
    except _NeedsAnsible as need:
        try:
            model, listed = _from_listing(program.listing(path), str(path)), True
        except ConfigError as exc:
            raise ConfigError(f"{need} is a plugin, a script or TOML, and {exc}") from None
    memberships = model.memberships()
    base = path if path.is_dir() else path.parent
    used = {group for groups in memberships.values() for group in groups}
    by_group = _VarsFolder(base / "group_vars", used)
    by_host = _VarsFolder(base / "host_vars", model.hosts)
    program.unlock([*by_group.ciphertexts(), *by_host.ciphertexts()])
    by_group.parse(program)
    by_host.parse(program)
    written = [item.variables for item in model.owners()]
    program.unlock(list(ciphertexts([written, by_group.variables, by_host.variables])))

    inherited: dict[tuple[str, ...], dict[str, Any]] = {}
    entries = []
    for name, groups in memberships.items():
        if groups not in inherited:
            # Merging is not associative, so these are Ansible's four steps exactly.
            tiers = groups[:1], groups[1:]
            layers = [model.combine(model.groups[g].variables for g in tier) for tier in tiers]
            layers += [model.combine(by_group.layers(tier)) for tier in tiers]
            inherited[groups] = model.combine(layers)
        host = model.hosts[name]
        own = model.combine(by_host.layers([name]))
        variables = model.combine((inherited[groups], host.variables, own))
        if listed:  # Ansible has applied the files, but does not say which values were encrypted
            hidden = {key for key, value in (inherited[groups] | own).items() if _hidden(value)}
            variables = {k: Hidden(v) if k in hidden else v for k, v in host.variables.items()}
        problems = [by_host.problems.get(name), *map(by_group.problems.get, groups)]
        entries.append(Entry(name, host.place, groups, variables, next(filter(None, problems), "")))
    return entries


def _hidden(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_hidden, value.values()))
    return isinstance(value, Hidden)


def _hide(value: Any) -> Any:
    """Maps stay maps, so that they can still be merged."""
    if isinstance(value, dict) and not any(str(key).startswith("__ansible") for key in value):
        return {key: _hide(item) for key, item in value.items()}
    return Hidden(value)


def _listdir(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError as exc:
        raise ConfigError(f"{folder}: cannot be read: {exc.strerror}") from None


def _files(path: Path, wanted: Callable[[Path], bool], depth: int = 0) -> Iterator[Path]:
    if not os.path.isdir(path):
        yield path
    elif depth > _MAX_FOLDER_DEPTH:
        raise ConfigError(f"{path}: folders are nested too deeply; is there a loop of links?")
    else:
        for name in _listdir(path):
            if wanted(path / name):
                yield from _files(path / name, wanted, depth + 1)


def _read_source(model: Model, path: Path, program: Program) -> None:
    text = read_text(path)
    if not text.startswith(VAULT_HEADER):
        _parse_source(model, text, path)
        return
    before = [(item, item.variables) for item in model.owners()]
    for item, _ in before:
        item.variables = {}
    _parse_source(model, _open_vault(path, text, program), path)
    for item in model.owners():
        item.variables = _hide(item.variables)
    for item, variables in before:
        item.variables = model.combine((variables, item.variables))


def _parse_source(model: Model, text: str, path: Path) -> None:
    first = _FIRST_LINE.search(text)
    if path.suffix in _YAML_SUFFIXES[1:] or (first and _YAML_START.match(first[1])):
        data = load_map(text, str(path))
        if isinstance(data.get("plugin"), str):
            raise _NeedsAnsible(path)
        read_groups(model, data, str(path))
    else:
        read_ini(model, text, str(path))


def _is_program(path: Path) -> bool:
    """Files on some mounts are all executable, so the content has to agree."""
    try:
        with open(path, "rb") as file:
            return file.read(4).startswith((b"#!", b"\x7fELF"))
    except OSError:
        return False  # read_text explains it


def _open_vault(path: Path, text: str, program: Program) -> str:
    try:
        return program.plaintext(text).removeprefix("\ufeff").replace("\r\n", "\n")
    except ConfigError as exc:
        raise ConfigError(f"{path} is a vault, and {exc}") from None


def _from_listing(listing: dict[str, Any], place: str) -> Model:
    model = Model()
    hostvars = listing.pop("_meta", {}).get("hostvars", {})
    for name, body in listing.items():
        model.group(name, place)
        for child in body.get("children", ()):
            model.group(_unwrap(child, text=True), place).parents.add(name)
        for host in body.get("hosts", ()):
            host = _unwrap(host, text=True)
            if host not in model.hosts:
                model.hosts[host] = Host(place, _unwrap(hostvars.get(host, {})))
            model.hosts[host].groups.add(name)
    return model


def _unwrap(value: Any, *, text: bool = False) -> Any:
    """Give a vaulted value as its ciphertext, and with `text` an unsafe one as a string."""
    if isinstance(value, dict):
        if text or "__ansible_vault" in value:
            return next(iter(value.values()))
        return {key: _unwrap(item) for key, item in value.items()}
    return [_unwrap(item) for item in value] if isinstance(value, list) else value


class _VarsFolder:
    """`group_vars/` or `host_vars/`: a file or a folder of files for each name."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self.variables: dict[str, list[dict[str, Any]]] = {}
        #: Why a name's variables are not all known.
        self.problems: dict[str, str] = {}
        self._texts: dict[str, dict[Path, str]] = {}
        present = set(_listdir(folder)) if os.path.isdir(folder) else set()
        for name in names if present else ():
            found = [name + suffix for suffix in _YAML_SUFFIXES if name + suffix in present]
            if found:
                paths = _files(folder / found[0], self._wanted)
                self._texts[name] = {path: read_text(path) for path in paths}

    @staticmethod
    def _wanted(path: Path) -> bool:
        backup = path.name.startswith(".") or path.name.endswith("~")
        return not backup and path.suffix in (("",) if path.is_dir() else _YAML_SUFFIXES)

    def ciphertexts(self) -> Iterator[str]:
        return ciphertexts(self._texts)

    def layers(self, names: Iterable[str]) -> list[dict[str, Any]]:
        return [layer for name in names for layer in self.variables.get(name, ())]

    def parse(self, program: Program) -> None:
        for name, texts in self._texts.items():
            layers = []
            for path, text in texts.items():
                if not text.startswith(VAULT_HEADER):
                    layers.append(load_map(text, str(path)))
                    continue
                try:
                    text = _open_vault(path, text, program)
                except ConfigError as exc:
                    self.problems[name] = str(exc)
                else:
                    layers.append(_hide(load_map(text, str(path))))
            self.variables[name] = layers
