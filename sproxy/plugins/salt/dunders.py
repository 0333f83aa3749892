"""The globals that Salt injects, each derived from one explicit context."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from dataclasses import replace
from functools import partial
from operator import methodcaller
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, Any

from sproxy.config.options import Options
from sproxy.core.data import MISSING
from sproxy.core.errors import ConfigError, DeviceError, Rejected, suggest
from sproxy.plugins.importer import UTILS, Importer, explain
from sproxy.plugins.salt.exceptions import CommandExecutionError
from sproxy.plugins.salt.imports import substitute
from sproxy.plugins.salt.virtual import verdict
from sproxy.plugins.tables import NoFunction, Table

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext
    from sproxy.plugins.function import Function


class Lazy(MutableMapping[str, Any]):
    """A mapping that is worked out when it is read. What is written stays in this one."""

    def __init__(self, ctx: Context, source: Callable[[], Mapping[str, Any]]) -> None:
        self.ctx, self._source = ctx, source
        self.written: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        value = self.written[key] if key in self.written else self._source()[key]
        if value is MISSING:
            raise KeyError(key)
        return value

    def __contains__(self, key: Any) -> bool:
        return self.written[key] is not MISSING if key in self.written else key in self._source()

    def __setitem__(self, key: str, value: Any) -> None:
        self.written[key] = value

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self.written[key] = MISSING

    def __iter__(self) -> Iterator[str]:
        keys = dict.fromkeys([*self._source(), *self.written])
        return (key for key in keys if self.written.get(key) is not MISSING)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return bool(self.written or self._source())

    def __repr__(self) -> str:
        return repr(self.value())

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[str, Any]:
        return copy.deepcopy(self.value(), memo)

    def value(self) -> dict[str, Any]:
        return dict(self)

    copy = __copy__ = value


class _Callable(Lazy):
    """`__salt__` and its kin, which also answer to `__salt__.net.arp`."""

    def __getattr__(self, module: str) -> Any:
        if module.startswith("_"):
            raise AttributeError(module)
        return _Module(self, module)


class _Module:
    def __init__(self, functions: Mapping[str, Any], module: str) -> None:
        self._functions, self._module = functions, module

    def __getattr__(self, name: str) -> Any:
        try:
            return self._functions[f"{self._module}.{name}"]
        except KeyError as exc:
            raise AttributeError(str(exc)) from None


class Computed(Mapping[str, Any]):
    """Each value comes from a function, which runs whenever its key is read."""

    def __init__(self, ctx: Context, makers: Mapping[str, Callable[[], Any]]) -> None:
        self.ctx, self._makers = ctx, makers

    def __getitem__(self, key: str) -> Any:
        return self._makers[key]()

    def __contains__(self, key: object) -> bool:
        return key in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


class Scope:
    """One context's globals, and the copies of files that were run with them.

    A `probing` scope has no device. It counts the reads that a device would have answered.
    `instead` replaces some of the globals.
    """

    def __init__(
        self,
        ctx: Context,
        code: Callable[[Path], CodeType],
        probing: bool = False,
        instead: Mapping[str, Any] | None = None,
    ) -> None:
        self.ctx, self.reads = ctx, 0
        #: For each file and name: why its `__virtual__` declined, or None.
        self.verdicts: dict[tuple[Path, str], str | None] = {}
        self._made: dict[str, Mapping[str, Any]] = {}
        self.probing = probing
        device = ctx.as_device
        self.opts = self._lazy("opts", self._options)
        #: What a module keeps from one call to the next.
        self.scratch: dict[str, Any] = {}
        self.globals: dict[str, Any] = {
            "__opts__": self.opts,
            "__salt__": self._table("modules" if device else "runners"),
            "__runner__": self._table("runners"),
            "__states__": self._table("states"),
            "__grains__": self._lazy("grains", lambda: device.grains if device else {}),
            "__pillar__": self._lazy("pillar", lambda: device.pillar if device else {}),
            "__proxy__": self._lazy("proxy", lambda: _proxy(device, "functions")),
            "napalm_device": self._lazy("napalm", lambda: _proxy(device, "napalm_device")),
            "__context__": self.scratch,
            "__utils__": _Utils(self),
            "__env__": ctx.config.saltenv,
            **(instead or {}),
        }
        self.importer = Importer(ctx.loader.folders, code, self.globals, substitute)

    def failure(self) -> str | None:
        """Salt-style code may fail by setting a return code, whatever it returns."""
        code = self.globals["__context__"].get("retcode")
        return f"the function set its retcode to {code}" if code else None

    def _lazy(
        self, name: str, make: Callable[[], Mapping[str, Any]], kind: type[Lazy] = Lazy
    ) -> Lazy:
        def source() -> Mapping[str, Any]:
            self.reads += 1
            if name not in self._made:
                self._made[name] = make()
            return self._made[name]

        return kind(self.ctx, source)

    def _table(self, kind: str) -> Lazy:
        return self._lazy(kind, lambda: {} if self.probing else _Functions(self, kind), _Callable)

    def _options(self) -> Mapping[str, Any]:
        ctx = self.ctx
        device = ctx.as_device
        options = Options(ctx, device)
        makers: dict[str, Callable[[], Any]] = {key: partial(options.get, key) for key in options}
        if device:
            makers["test"] = lambda: device.test
            makers["grains"] = lambda: self.globals["__grains__"]
            makers["pillar"] = lambda: self.globals["__pillar__"]
        return Computed(ctx, makers)


def _proxy(ctx: DeviceContext | None, part: str) -> Mapping[str, Any]:
    from sproxy.plugins.salt import proxy

    return getattr(proxy, part)(ctx) if ctx else {}


class _Functions(Table):
    """`__salt__` and its kin, which take and raise what Salt's functions do."""

    def __init__(self, scope: Scope, kind: str) -> None:
        super().__init__(scope.ctx.job if kind == "runners" else scope.ctx, kind)
        self._scope = scope

    def _call(self, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        kwargs.pop("inherit_napalm_device", None)  # all calls share the device's session anyway
        call, scope = function.bind(args, kwargs), self._scope
        # Salt-style code starts a dry run by setting `__opts__["test"]`. A dry run that is
        # already going on carries over to the call too.
        if scope.opts.written.get("test") or getattr(scope.ctx, "test", False):
            call = replace(call, test=True)
        try:
            return self.context.invoke(call)
        except DeviceError as exc:
            if type(exc) not in (DeviceError, Rejected):
                raise
            error = CommandExecutionError(str(exc))
            error.value = exc.value
            raise error from exc


class _Utils(Mapping[str, Any]):
    """`__utils__`: the functions of the user's helpers, and then of the `salt.utils` we have."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def __getitem__(self, name: str) -> Any:
        module, _, short = name.rpartition(".")
        found = self._functions(module).get(short)
        if found is None:
            try:
                found = getattr(substitute(f"salt.utils.{module}", ["*"]), short)
            except (ImportError, AttributeError):
                raise NoFunction(name, self._absent) from None
        return found

    def __contains__(self, name: object) -> bool:
        try:
            return super().__contains__(name)
        except ConfigError:
            return False

    def __iter__(self) -> Iterator[str]:
        for module in self._scope.ctx.loader.names("utils"):
            try:
                yield from (f"{module}.{short}" for short in self._functions(module))
            except ConfigError:
                continue

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _absent(self, name: str) -> str:
        return f"there is no helper {name!r} in _utils{suggest(name, self)}"

    def _functions(self, name: str) -> dict[str, Any]:
        loader = self._scope.ctx.loader
        top, dot, rest = name.partition(".")
        entries = loader.folders.entries("utils")
        stems = list(loader.files.claims("utils").get(top, ()))
        if top in entries:
            stems.append(top)
        found: dict[str, Any] = {}
        for stem in dict.fromkeys(stems):
            full = f"{UTILS}.{stem}{dot}{rest}"
            try:
                names = vars(self._scope.importer.module(full))
            except (Exception, SystemExit) as exc:
                if isinstance(exc, ModuleNotFoundError) and f"{full}.".startswith(f"{exc.name}."):
                    continue
                raise ConfigError(f"{name} did not load: {explain(exc, entries[stem])}") from None
            if "__virtual__" in names and not rest:
                path = Path(names["__file__"])
                reason = verdict(self._scope, path, top, methodcaller("module", full))
                if reason and stem == stems[-1] and not found:
                    raise ConfigError(f"{name} did not load: {reason}")
                if reason:
                    continue
            aliases = names.get("__func_alias__") or {}
            for key, value in names.items():
                if callable(value) and not key.startswith("_"):
                    found.setdefault(aliases.get(key, key), value)
        return found


def grain_arguments(
    ctx: DeviceContext, function: Function, so_far: Mapping[str, Any]
) -> dict[str, Any]:
    """Salt passes `proxy` and `grains` to a grain function that has such a parameter."""
    injected = ctx.loader.files.scope(ctx).globals
    grains = Lazy(ctx, lambda: ctx.grains)
    grains.update(so_far)
    offered = {"proxy": injected["__proxy__"], "grains": grains}
    return {key: value for key, value in offered.items() if key in function.signature.parameters}
