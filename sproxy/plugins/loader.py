"""Finds functions, rosters and runners by name, in users' folders and among installed plugins."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import ConfigError, NoFunction, suggest, suggest_or_list
from sproxy.plugins import installed
from sproxy.plugins.folders import Folders
from sproxy.plugins.function import Function
from sproxy.plugins.provider import Offer, Provider, choose
from sproxy.plugins.tables import library

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint
    from pathlib import Path

    from sproxy.context import Context
    from sproxy.core.device import Device
    from sproxy.inventory.pillar import PillarFiles
    from sproxy.jobs.plan import Runner
    from sproxy.platforms.registry import Importers
    from sproxy.plugins.salt.ext_pillar import Source
    from sproxy.plugins.salt.files import Files

#: Entry point groups that are not named after their kind. `sproxy.runners` holds job runners.
_GROUPS = {"runners": "runner_functions", "roster": "rosters"}


@dataclass
class _Module:
    """Everything that answers to one name, in order of precedence."""

    providers: list[Provider] = field(default_factory=list)
    #: Why files that claim the name did not load.
    faults: list[str] = field(default_factory=list)
    functions: dict[str, Function] = field(default_factory=dict)

    def reasons(self) -> list[str]:
        return self.faults + [p.declined for p in self.providers if p.declined]

    def function(self, offers: list[Offer]) -> Function | None:
        usable = any(not provider.declined for provider, _ in offers)
        return choose(offers, self.faults) if usable else None


class Loader:
    """One context's view of the extensions. A module is imported when it is first named."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._plugins = installed.Plugins()
        self._modules: dict[tuple[str, str], _Module] = {}
        self._names: dict[str, list[str]] = {}
        self.folders = Folders(ctx.config)

    @cached_property
    def files(self) -> Files:
        """Users' files. A job that has none never imports this."""
        from sproxy.plugins.salt.files import Files

        return Files(self._ctx, self.folders)

    def find(self, name: str, kind: str = "modules") -> Function | None:
        """The function called `module.name`, if any. A module that did not load is an error."""
        module, _, short = name.partition(".")
        found = self.module(module, kind).get(short.rstrip("_"))
        if found is None:
            loaded = self._module(module, kind)
            meant = any(short in provider.attributes() for provider in loaded.providers)
            if loaded.faults or meant:
                raise self._unusable(module, loaded)
        return found

    def function(self, name: str, kind: str = "modules") -> Function:
        """The function called `module.name`."""
        if found := self.find(name, kind):
            return found
        raise NoFunction(self.absent(name, kind))

    def absent(self, name: str, kind: str = "modules") -> str:
        """Say that there is no such function, and what may have been meant."""
        from sproxy.plugins.absent import instead

        module = name.partition(".")[0]
        if advice := instead(name):
            return f"sproxy leaves out Salt's {name}; {advice}"
        for folder in self._ctx.config.module_dirs:
            if not os.path.isdir(folder):
                return f"there is no function {name!r}, and module_dirs has no folder {folder}"
        if not self.module(module, kind):
            if kin := [known for known in library() if known.startswith(f"{module}.")]:
                return (
                    f"there is no function {name!r} to run here; of Salt's {module}, "
                    f"templates and modules can call {', '.join(kin)}"
                )
            if module in self.folders.extensions(kind):
                other = " or ".join(map(repr, self.files.names_of(kind, module)))
                if other != repr(module):
                    return f"there is no function {name!r}: {module}.py calls itself {other}"
            elif module in self.folders.entries("utils"):
                return f"there is no function {name!r}: a helper in _utils cannot be run by itself"
        near = [function.name for function in self.module(module, kind).values()]
        hint = suggest(name, near) or suggest(name, self.functions(kind))
        lister = {"modules": "`sproxy -d`", "runners": "`sproxyctl run`"}.get(kind)
        hint = hint or (f"; {lister} lists the functions" if lister else f" in _{kind}")
        return f"there is no function {name!r}{hint}"

    def module(self, name: str, kind: str = "modules") -> dict[str, Function]:
        """A module's functions by their short names; none, if there is no such module."""
        loaded = self._module(name, kind)
        if not loaded.functions and loaded.reasons():
            raise self._unusable(name, loaded)
        return loaded.functions

    def hook(self, module: str, name: str, kind: str) -> Function | None:
        """A function that a module may define for sproxy to call, such as `validate`."""
        self.module(module, kind)
        loaded = self._module(module, kind)
        found = ((provider, provider.function(name, name)) for provider in loaded.providers)
        return loaded.function([(provider, function) for provider, function in found if function])

    def names(self, kind: str = "modules") -> list[str]:
        """The names of the modules, whether or not they load."""
        if kind not in self._names:
            own = self.files.claims(kind) if self.folders.extensions(kind) else {}
            self._names[kind] = sorted({*own, *self._points(kind)})
        return list(self._names[kind])

    def functions(self, kind: str = "modules") -> dict[str, Function]:
        """Every function that loads, by name."""
        modules = (self._module(name, kind) for name in self.names(kind))
        return {found.name: found for module in modules for found in module.functions.values()}

    def problems(self, kind: str, names: Iterable[str] | None = None) -> Iterator[str]:
        """Load these modules, or all of a kind, and say why any cannot be used."""
        for name in self.names(kind) if names is None else names:
            yield from self._module(name, kind).reasons()

    def matching(self, name: str = "", kind: str = "modules") -> dict[str, Function]:
        """The functions that a full name, a module's name or a glob selects; or all."""
        module = name.partition(".")[0]
        if module and not set(module) & set("*?["):
            pool = list(self.module(module, kind).values())
        else:
            pool = list(self.functions(kind).values())
            for problem in self.problems(kind):
                self._ctx.notice(problem)
        found = {
            function.name: function
            for function in pool
            if name.rstrip(".") in ("", function.name.partition(".")[0])
            or fnmatch.fnmatchcase(function.name, name)
        }
        return found or ({name: self.function(name, kind)} if name else {})

    def roster(self, name: str) -> Callable[[Context], Iterable[Device]]:
        from sproxy.plugins.rosters import devices

        function = self.hook(name, "devices", "roster") or self.hook(name, "targets", "roster")
        if function:
            return partial(devices, function)
        if name in self.names("roster"):
            raise ConfigError(f"the roster {name!r} must define devices(ctx) or targets(tgt, ...)")
        raise _unknown("roster", name, self.names("roster"))

    def runner(self, name: str) -> Runner:
        """A job runner, such as `local`."""
        points = self._plugins.of("runners")
        if name not in points:
            raise _unknown("runner", name, sorted(points))
        run: Runner = installed.load(points[name][0]).run
        return run

    def built_in(self, name: str) -> Any:
        """One of sproxy's own modules, even if a user's module has taken its name."""
        return installed.load(self._plugins.of("modules")[name][-1])

    def platform_sources(self) -> list[Importers]:
        """The platforms' definitions: users' files, then other packages', then sproxy's own."""
        files = self.folders.extensions("platforms")
        points = [point for group in self._points("platforms").values() for point in group]
        return [
            {stem: partial(self._platform_file, stem) for stem in files},
            {p.name: partial(installed.load, p) for p in points if not installed.is_built_in(p)},
            {p.name: partial(installed.load, p) for p in points if installed.is_built_in(p)},
        ]

    def _platform_file(self, stem: str) -> Any:
        if fault := self.files.fault("platforms", stem):
            raise ConfigError(self._ctx.secrets.mask(f"the platform {stem} did not load: {fault}"))
        return self.files.module("platforms", stem)

    def external_pillar(self) -> list[Source | PillarFiles]:
        """The sources that the config's `ext_pillar` names."""
        from sproxy.plugins.salt.ext_pillar import sources

        return sources(self._ctx)

    def run_python(self, path: Path, text: str, variables: Mapping[str, Any]) -> Any:
        """Run a `#!py` file, and give its data."""
        from sproxy.plugins.salt.python_sls import run_python

        return run_python(self._ctx, path, text, variables)

    def _points(self, kind: str) -> dict[str, list[EntryPoint]]:
        return self._plugins.of(_GROUPS.get(kind, kind))

    def _unusable(self, name: str, module: _Module) -> ConfigError:
        reasons = "; ".join(module.reasons())
        return ConfigError(self._ctx.secrets.mask(f"{name} did not load: {reasons}"))

    def _module(self, name: str, kind: str) -> _Module:
        if (kind, name) not in self._modules:
            self._modules[kind, name] = self._load(name, kind)
        return self._modules[kind, name]

    def _load(self, name: str, kind: str) -> _Module:
        points = self._points(kind).get(name, [])
        loads: list[Callable[[], Provider]] = []
        if files := self.folders.extensions(kind):
            stems = self.files.claims(kind).get(name, [])
            loads += [partial(self.files.load, kind, stem, name) for stem in stems]
            if name in files and not (stems or points):  # its fault, not "there is no function"
                fault = self.files.fault(kind, name)
                return _Module(faults=[fault] if fault else [])
        module = _Module()
        for load in loads + [partial(self._installed, kind, point) for point in points]:
            try:
                module.providers.append(load())
            except ConfigError as exc:
                module.faults.append(str(exc))
        if module.faults:  # only a module that asks for a device may stand in for a broken one
            module.providers = [provider for provider in module.providers if provider.conditional]
        offers: dict[str, list[Offer]] = {}
        for provider in module.providers:
            for short, attribute in provider.attributes().items():
                if function := provider.function(attribute, short):
                    offers.setdefault(short, []).append((provider, function))
        for short in sorted(offers):
            if function := module.function(offers[short]):
                module.functions[short] = function
        return module

    def _installed(self, kind: str, point: EntryPoint) -> Provider:
        shimmed = None if installed.is_built_in(point) else self.files.load_plugin(kind, point)
        return shimmed or Provider(point.name, installed.load(point))


def _unknown(kind: str, name: str, known: list[str]) -> ConfigError:
    return ConfigError(f"there is no {kind} {name!r}{suggest_or_list(name, known)}")
