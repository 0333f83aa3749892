"""Compile a device's pillar from the top file and the SLS files that it names.

A pillar is a list of layers that devices share. A device gets its own merged copy of a top-level
key when it reads that key, so a large pillar costs nothing for the devices that leave it alone.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from sproxy.config.options import PARTICULAR
from sproxy.core.data import MISSING, clone, deep_merge, merged_key
from sproxy.core.errors import ConfigError
from sproxy.inventory.dependence import PROXY_BLOCK, proxy_depends_on
from sproxy.inventory.grains import UnknownGrain
from sproxy.inventory.matchers import Subject
from sproxy.inventory.targeting import Target
from sproxy.inventory.top import Top, TopEntry, absolute_sls, find_sls, sls_variables
from sproxy.templates.rendering import search

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext
    from sproxy.plugins.salt.ext_pillar import Source

MAX_INCLUDE_DEPTH = 100
#: Before the first login, a device grain renders as this, followed by its name.
STAND_IN = "sproxy-unknown-grain-"
#: With no roster, the top file is rendered for this name, to see which devices it lists.
NOBODY = "sproxy-no-device"
_PROXY_KEY = re.compile(r"""\bproxy["']?\s*:""")
_SAME_FOR_ALL = ("sdb.get", "environ.get", "http.query", "defaults.merge", "slsutil.merge")

Layer = Mapping[str, Any]


class Pillar(Mapping[str, Any]):
    """One device's view. Changing a value in it affects no other device."""

    def __init__(self, layers: Callable[[], list[Layer]], *, growing: bool = False) -> None:
        self._layers = layers
        self._growing = growing
        self._values: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        if self._growing or key not in self._values:
            value = merged_key(self._layers(), key)
            if value is MISSING:
                raise KeyError(key)
            self._values[key] = value
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(key for layer in self._layers() for key in layer))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __str__(self) -> str:
        return str(dict(self))


class Reader(Subject, Protocol):
    """The device that a pillar is being compiled for."""

    #: The layers so far, which the compilation appends to.
    layers: list[Layer]
    #: Whether this is the pass before the first login, which only has to find `proxy:`.
    early: bool
    #: While set, an unknown grain gives a stand-in. Each one that does is added to `guessed`.
    guessing: bool
    guessed: list[str]

    def variable(self, name: str) -> Mapping[str, Any]: ...
    def staged(self) -> DeviceContext: ...


class _Watched(Mapping[str, Any]):
    """A template variable that notes when something particular to the device is read."""

    def __init__(self, reader: Reader, name: str, reads: list[str]) -> None:
        self._reader, self._name, self._reads = reader, name, reads

    def _data(self, key: object = None) -> Mapping[str, Any]:
        if self._name == "opts":
            particular = key is None or key in PARTICULAR
        else:
            particular = self._name != "salt" or key not in _SAME_FOR_ALL
        if particular:
            self._reads.append(self._name)
        return self._reader.variable(self._name)

    def __getitem__(self, key: str) -> Any:
        return self._data(key)[key]

    def __contains__(self, key: object) -> bool:
        return key in self._data(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._data())

    def __len__(self) -> int:
        return len(self._data())

    def __bool__(self) -> bool:
        return bool(self._data())

    def __str__(self) -> str:
        return str(self._data())


_VARIABLES = {
    # A class for each, so that Jinja's errors say "grains has no attribute ...".
    name: type(name.title(), (_Watched,), {"__module__": __name__})
    for name in ("grains", "pillar", "opts", "salt")
}


class PillarFiles:
    """The pillar files of one job, and whatever in them is the same for every device."""

    def __init__(
        self,
        ctx: Context,
        compile_target: Callable[[str, str], Target],
        git_roots: Mapping[str, tuple[Path, ...]] | None = None,
    ) -> None:
        """With `git_roots`, these are the files of a git pillar, which has its own top file."""
        self.ctx = ctx
        self.envs = git_roots or ctx.config.pillar_envs
        self._from_git = git_roots is not None
        self._compile_target = cache(compile_target)
        self.find = cache(lambda name, env: find_sls(name, self.envs[env]))
        self._whereabouts = cache(sls_variables)
        self._shared: dict[tuple[Path, str, str], Any] = {}
        self._scanned: dict[Path, Any] = {}
        self._tops: dict[Path, tuple[Any, Top]] = {}

    @cached_property
    def top_files(self) -> dict[Path, str]:
        """Each top file, with the first environment that has it."""
        found: dict[Path, str] = {}
        for env, roots in self.envs.items():
            if path := search("top.sls", roots):
                found.setdefault(path, env)
        return found

    @cached_property
    def external(self) -> list[Source | PillarFiles]:
        if not self.ctx.config.raw.get("ext_pillar"):
            return []
        return self.ctx.loader.external_pillar()

    @cached_property
    def encrypted(self) -> list[list[str]]:
        """The paths that `decrypt_pillar` lists."""
        if not self.ctx.config.raw.get("decrypt_pillar"):
            return []
        from sproxy.inventory.encrypted import encrypted_paths

        return encrypted_paths(self.ctx.config)

    def load(self, path: Path, sls: str, env: str, reader: Reader, defaults: Layer) -> Any:
        """Give a file's data, not to be changed. It is kept if it read nothing particular."""
        if not defaults and (path, sls, env) in self._shared:
            return self._shared[path, sls, env]
        reads: list[str] = []
        variables = {
            **{name: kind(reader, name, reads) for name, kind in _VARIABLES.items()},
            **self._whereabouts(sls, path),
            "saltenv": env,
            **clone(defaults),
        }
        data = self.ctx.templates.load_shared(path, variables)
        if self._scanned.get(path) is not data:
            self.ctx.secrets.add_from(data)
            self._scanned[path] = data
        if not reads and not defaults:
            self._shared[path, sls, env] = data
        return data

    def _check_environments(self, top: Top) -> None:
        named, missing = {entry.env for entry in top.entries}, self.ctx.inventory.missing
        if self._from_git:  # its top file may well name other branches too
            (env,) = self.envs
            if named and env not in named:
                why = f"the git pillar of {env!r} adds nothing, as its top.sls has no '{env}:'"
                missing.note("git", f"{why}; give the repository '- env: {min(named)}'")
        elif not self.ctx.config.pillarenv:
            for env in named - self.envs.keys():
                missing.note(env, f"{top.path}: {env!r} is not in pillar_roots, so it is left out")

    def tops(self) -> Iterator[Top]:
        """The top files as they were last rendered, with those of git pillars."""
        for files in self._with_repositories():
            yield from (top for _, top in files._tops.values())

    def _with_repositories(self) -> list[PillarFiles]:
        return [self, *(source for source in self.external if isinstance(source, PillarFiles))]

    def connected(self) -> Iterator[tuple[str, Path]]:
        """Each name that a top file, as last rendered, gives a file with `proxy:` outright."""
        for files in self._with_repositories():
            for path, (_, top) in files._tops.items():
                for entry in top.entries:
                    if entry.target.names and entry.env in files.envs and files.proxy_file(entry):
                        yield from ((name, path) for name in sorted(entry.target.names))

    def proxy_file(self, entry: TopEntry) -> Path | None:
        """The first of an entry's files that has a `proxy:` block."""
        paths = (path for name in entry.names for _, path in self.find(name, entry.env))
        return next((p for p in paths if PROXY_BLOCK.search(self.ctx.templates.text(p))), None)

    def top(self, data: Any, path: Path) -> Top:
        compiled = self._tops.get(path)
        if compiled is None or compiled[0] is not data:
            compiled = self._tops[path] = (data, Top(data, path, self._compile_target))
            self._check_environments(compiled[1])
        return compiled[1]


class Compilation:
    """One pass over the pillar files for one device."""

    def __init__(self, files: PillarFiles, reader: Reader) -> None:
        self._files, self._reader = files, reader
        #: Why an early pass's `proxy:` cannot be trusted, if it cannot.
        self.problem: str | None = None

    def run(self) -> None:
        raw, layers = self._files.ctx.config.raw, self._reader.layers
        steps = [self._read_files, self._read_external]
        for step in reversed(steps) if raw.get("ext_pillar_first") else steps:
            step()
        if raw.get("pillar_merge_lists"):
            layers[:] = [deep_merge(*layers, lists=True)]
        if paths := self._files.encrypted:
            from sproxy.inventory.encrypted import decrypt

            decrypt(self._files.ctx, layers, paths)

    def _read_files(self) -> None:
        done: set[tuple[str, str]] = set()
        for path, env in self._files.top_files.items():
            top = self._files.top(self._load(path, "top", env, {}, vital=True), path)
            for entry in top.candidates(self._reader.device.name):
                if entry.env in self._files.envs and self._applies(entry, top):
                    for name in entry.names:
                        if (entry.env, name) not in done:
                            done.add((entry.env, name))
                            self._add(name, entry, path)

    def _read_external(self) -> None:
        reader = self._reader
        for source in self._files.external:
            if isinstance(source, PillarFiles):
                repository = Compilation(source, reader)
                repository._read_files()
                self.problem = self.problem or repository.problem
                continue
            try:
                reader.layers.append(source(reader.staged()))
            except UnknownGrain as exc:
                if not reader.early:
                    raise
                reader.guessed.append(exc.grain)  # so that a `proxy:` that it hid is noticed

    def _applies(self, entry: TopEntry, top: Top) -> bool:
        try:
            return entry.target.test(self._reader)
        except UnknownGrain as exc:
            if not self._reader.early:
                raise UnknownGrain(f"{top.path}: {entry.expression!r}: {exc}", exc.grain) from None
            if path := self._files.proxy_file(entry):
                self.problem = circular(path, exc.grain)
            return False

    def _add(self, name: str, entry: TopEntry, top: Path) -> None:
        if self._files.find(name, entry.env) or not entry.ignore_missing:
            self._include(name, entry.env, top, {}, set(), 0)

    def _include(
        self, name: str, env: str, parent: Path, options: Layer, seen: set[Any], depth: int
    ) -> None:
        found = self._files.find(name, env)
        if not found and STAND_IN not in name:
            roots = ", ".join(map(str, self._files.envs[env]))
            raise ConfigError(f"{parent}: there is no pillar file {name!r} in {roots}")
        if depth > MAX_INCLUDE_DEPTH:
            raise ConfigError(f"{parent}: includes are nested more than {MAX_INCLUDE_DEPTH} deep")
        for sls, path in found:
            if (path, options.get("key")) in seen:
                continue
            seen.add((path, options.get("key")))
            data = self._load(path, sls, env, options.get("defaults") or {}) or {}
            if not isinstance(data, dict):
                raise ConfigError(f"{path}: must be a map of 'key: value' lines")
            layers = self._reader.layers
            first = len(layers)
            if "include" in data:
                for item, nested in _includes(data["include"], path):
                    self._include(absolute_sls(item, sls, path), env, path, nested, seen, depth + 1)
                data = {key: value for key, value in data.items() if key != "include"}
            layers.append(data)
            if options.get("key"):
                for key in reversed(str(options["key"]).split(":")):
                    layers[first:] = [{key: layer} for layer in layers[first:]]

    def _load(self, path: Path, sls: str, env: str, defaults: Layer, *, vital: bool = False) -> Any:
        """Load a file. An early pass skips one that needs a login and cannot lead to `proxy:`."""
        reader = self._reader
        try:
            return self._files.load(path, sls, env, reader, defaults)
        except UnknownGrain as exc:
            if not reader.early:
                raise
            grain = exc.grain
        text = self._files.ctx.templates.text(path)
        vital = vital or bool(_PROXY_KEY.search(text))
        if not vital and "include" not in text:
            return None
        reader.guessing, before = True, len(reader.guessed)
        try:
            data = self._files.load(path, sls, env, reader, defaults)
        except ConfigError:
            if vital:
                self.problem = circular(path, grain)
            return None
        finally:
            reader.guessing = False
        proxy = str(data.get("proxy")) if isinstance(data, dict) else ""
        for grain in reader.guessed[before:]:
            if STAND_IN + grain in proxy.lower() or proxy_depends_on(grain, text):
                self.problem = circular(path, grain)
        return data


def circular(where: object, grain: str) -> str:
    return (
        f"{where}: 'proxy:' depends on the grain {grain!r}, which takes a login, and the login "
        "takes 'proxy:'; set that grain in the roster, or choose by name or by a static grain"
    )


def _includes(written: Any, path: Path) -> Iterator[tuple[str, Layer]]:
    if not isinstance(written, list | None):
        raise ConfigError(f"{path}: include must be a list of pillar files")
    for item in written or ():
        for name, options in item.items() if isinstance(item, dict) else [(item, None)]:
            options = options or {}
            if (
                not isinstance(options, dict)
                or options.keys() - {"key", "defaults"}
                or not isinstance(options.get("defaults"), dict | None)
            ):
                raise ConfigError(f"{path}: include {name!r} takes 'key' and a map of 'defaults'")
            yield str(name), options
