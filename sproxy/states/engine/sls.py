"""Read a device's SLS files into declarations, following `include`, `extend` and `exclude`."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import ConfigError, suggest
from sproxy.inventory.top import Top, absolute_sls, find_sls, sls_variables
from sproxy.states.engine.model import REQUISITE_KEYS, Problems
from sproxy.templates.rendering import search

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

MAX_INCLUDE_DEPTH = 100


@dataclass
class Declaration:
    """One `module.function` under an ID, as it is written."""

    id: str
    module: str
    fun: str
    args: dict[str, Any]
    sls: str
    #: The file and line.
    place: str


def variables(ctx: DeviceContext, sls: str, path: Path) -> dict[str, Any]:
    return ctx.template_variables() | sls_variables(sls, path)


def top_names(ctx: DeviceContext) -> list[str]:
    """The SLS names that top.sls gives this device."""
    config = ctx.config
    path = search("top.sls", config.file_roots)
    if path is None:
        raise ConfigError(f"there is no top.sls in {_roots(ctx)}; write one, or name an SLS file")
    data = ctx.templates.load_shared(path, variables(ctx, "top", path))
    names: list[str] = []
    for entry in _compiled_top(ctx, data, path).candidates(ctx.name):
        if entry.env != config.saltenv:
            ctx.notice(f"{path}: {entry.env!r} is left out; --saltenv {entry.env} selects it")
        elif entry.target.test(ctx.inventory.profile(ctx)):
            optional = entry.ignore_missing
            names += [n for n in entry.names if not optional or find_sls(n, config.file_roots)]
    return list(dict.fromkeys(names))


def _compiled_top(ctx: DeviceContext, data: Any, path: Path) -> Top:
    """Compile once for all the devices for which the file renders alike."""
    kept = ctx.inventory.state_top
    if kept is None or kept[0] is not data:
        kept = ctx.inventory.state_top = (data, Top(data, path, ctx.inventory.compiler.compile))
    return kept[1]


def _roots(ctx: DeviceContext) -> str:
    return f"the file roots ({', '.join(map(str, ctx.config.file_roots)) or 'none are set'})"


class Tree:
    """The declarations of some SLS files. An included file's come before its includer's."""

    def __init__(self, ctx: DeviceContext, problems: Problems) -> None:
        self._ctx, self._problems = ctx, problems
        self.declared: dict[str, list[Declaration]] = {}
        #: Each SLS that was read, with those that it includes.
        self.includes: dict[str, list[str]] = {}
        self._names: dict[Path, str] = {}
        self._extensions: list[Declaration] = []
        self._excluded: list[tuple[str, str]] = []

    def read(self, names: Iterable[str], exclude: Any = None) -> list[Declaration]:
        for name in names:
            with self._problems.noted():
                self._include(name, "", 0)
        self._problems.check()
        for extension in self._extensions:
            with self._problems.noted():
                self._extend(extension)
        with self._problems.noted():
            self._exclude(exclude, "exclude=", typed=True)
        return [d for group in self.declared.values() for d in group if not self._is_excluded(d)]

    def _find(self, name: str, where: str) -> list[tuple[str, Path]]:
        roots = self._ctx.config.file_roots
        found = find_sls(name, roots)
        if not found:
            hint = suggest(name, (known for known, _ in find_sls("*", roots)))
            if name.endswith(".sls"):
                hint = "; leave out '.sls'"
            raise ConfigError(f"{where}there is no SLS {name!r} in {_roots(self._ctx)}{hint}")
        return found

    def _include(self, name: str, where: str, depth: int) -> list[str]:
        found = self._find(name, where)
        if depth > MAX_INCLUDE_DEPTH:
            raise ConfigError(f"{where}includes are nested more than {MAX_INCLUDE_DEPTH} deep")
        for sls, path in found:
            if path not in self._names:
                self._names[path] = _dotted(sls)
                self._load(self._names[path], path, depth)
        return [self._names[path] for _, path in found]

    def _load(self, sls: str, path: Path, depth: int) -> None:
        self.includes[sls] = []
        entries = self._ctx.templates.load_entries(path, variables(self._ctx, sls, path))
        for key, place, body in sorted(entries, key=lambda entry: entry[0] != "include"):
            with self._problems.noted():
                if key == "include":
                    for name in self._included(body, place):
                        absolute = absolute_sls(name, sls, path)
                        self.includes[sls] += self._include(absolute, f"{place}: ", depth + 1)
                elif key == "exclude":
                    self._exclude(body, f"{place}: exclude")
                elif key == "extend":
                    if not isinstance(body, dict | None):
                        raise ConfigError(f"{place}: extend must be a map of the IDs to extend")
                    for id_, changes in (body or {}).items():
                        self._extensions += _declarations(str(id_), changes, sls, place)
                elif key in self.declared:
                    first = self.declared[key][0].place
                    raise ConfigError(f"{place}: the ID {key!r} is already in {first}; rename one")
                else:
                    self.declared[key] = list(_declarations(key, body, sls, place))

    def _included(self, body: Any, place: str) -> Iterator[str]:
        if not isinstance(body, list | None):
            raise ConfigError(f"{place}: include must be a list, with a '- name' on each line")
        for item in body or ():
            if isinstance(item, dict) and list(item) == [self._ctx.config.saltenv]:
                (item,) = item.values()
            if not isinstance(item, str | int | float):
                raise ConfigError(f"{place}: include takes the names of this environment's files")
            yield str(item)

    def _extend(self, extension: Declaration) -> None:
        where = f"{extension.place}: cannot extend {extension.id!r}"
        group = self.declared.get(extension.id)
        if group is None:
            hint = suggest(extension.id, self.declared) or "; include the file that declares it"
            raise ConfigError(f"{where}, as there is no such ID{hint}")
        target = next((d for d in group if d.module == extension.module), None)
        if target is None:
            group.append(extension)
            return
        target.fun = extension.fun or target.fun
        if "name" in extension.args:
            target.args.pop("names", None)
        for key, value in extension.args.items():
            _set(target.args, key, value)

    def _exclude(self, body: Any, where: str, typed: bool = False) -> None:
        """A name that is `typed` must be a file's: a misspelt one would let that file apply."""
        items = body.split(",") if isinstance(body, str) else body or []
        for item in items if isinstance(items, list) else [items]:
            pairs = item if isinstance(item, dict) else {"sls": item}
            for kind, name in pairs.items():
                if kind not in ("sls", "id") or not isinstance(name, str | int | float):
                    raise ConfigError(f"{where} must be a list of '- sls: name' or '- id: name'")
                text = str(name).strip()
                if typed and text and kind == "sls":
                    self._find(text, f"{where}: ")
                self._excluded.append((kind, _dotted(text) if kind == "sls" else text))

    def _is_excluded(self, declared: Declaration) -> bool:
        return any(
            declared.id == name if kind == "id" else fnmatch.fnmatchcase(declared.sls, name)
            for kind, name in self._excluded
        )


def _dotted(sls: str) -> str:
    return sls.replace("/", ".").removesuffix(".init")


def _set(args: dict[str, Any], key: str, value: Any) -> None:
    """Requisites add up. Any other argument is replaced."""
    if key in REQUISITE_KEYS and isinstance(args.get(key), list) and isinstance(value, list):
        value = args[key] + value
    args[key] = value


def _declarations(id_: str, body: Any, sls: str, place: str) -> Iterator[Declaration]:
    where = f"{place}: {id_}"
    if isinstance(body, str) and "." in body:
        body = {body: []}
    if not isinstance(body, Mapping) or not body:
        raise ConfigError(f"{where} must have a state indented under it, as 'netconfig.managed:'")
    modules: set[str] = set()
    for key, items in body.items():
        module, _, fun = str(key).partition(".")
        if module in modules:
            raise ConfigError(f"{where} has two {module} states; give each an ID of its own")
        modules.add(module)
        if not isinstance(items, list | None):
            raise ConfigError(
                f"{where}: {key} must be a list, with each argument as '- key: value'"
            )
        args: dict[str, Any] = {}
        for item in items or ():
            if isinstance(item, str) and not fun and item.isidentifier():
                fun = item
            elif not isinstance(item, dict):
                raise ConfigError(
                    f"{where}: each item of {key} must be '- key: value', with a space after ':'"
                )
            else:
                _add_argument(args, item, where)
        yield Declaration(id_, module, fun, args, sls, place)


def _add_argument(args: dict[str, Any], item: dict[Any, Any], where: str) -> None:
    first, *others = item or [None]
    if others and item[first] is None:
        raise ConfigError(f"{where}: {first} is empty; indent the lines under it two more spaces")
    for key, value in item.items():
        if key in args and not (key in REQUISITE_KEYS and isinstance(value, list)):
            raise ConfigError(f"{where}: {key} is given twice; remove one")
        _set(args, str(key), value)
