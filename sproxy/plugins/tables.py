"""Functions by name, as plain callables: a template's `salt[...]`, and the like."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import ConfigError, DeviceError, SproxyError, UsageError
from sproxy.plugins.provider import serves

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.plugins.function import Function


class NoFunction(UsageError, KeyError):
    """A name that is not in a table. Finding a suggestion imports modules, so that is put off."""

    def __init__(self, name: str, explain: Callable[[str], str]) -> None:
        super().__init__(name)
        self._explain = explain

    def __str__(self) -> str:
        return self._explain(self.args[0])


class NotAllOk(DeviceError):
    """A runner function's job has devices that are not ok. A table gives its `value` anyway."""


def anywhere(ctx: Context) -> dict[str, Callable[..., Any]]:
    """What every table has. These are not modules, as their values are not for printing."""
    return {
        "environ.get": partial(_variable, ctx),
        "sdb.get": lambda uri, strict=False: ctx.secrets.resolve(uri),
    }


def _variable(ctx: Context, key: str, default: Any = "") -> Any:
    ctx.secrets.add_from({key: os.environ.get(key)})
    return os.environ.get(key, default)


def library() -> Mapping[str, Callable[..., Any]]:
    """Salt's small functions, which come after all others. Each takes a context first."""
    from sproxy.plugins.salt.library import FUNCTIONS

    return FUNCTIONS


class Table(Mapping[str, Callable[..., Any]]):
    """One kind of function, bound to a context. Values come back as they are, failures too."""

    def __init__(self, ctx: Context, kind: str) -> None:
        self.context, self._kind = ctx, kind
        self._host = ctx.host_functions if kind == "runners" else {}

    def __getitem__(self, name: str) -> Callable[..., Any]:
        loader = self.context.loader
        try:
            function = loader.find(str(name), self._kind)
        except ConfigError:  # a master's runner may need parts of Salt that only it has
            if name not in self._host:
                raise
            function = None
        if function:
            return lambda *args, **kwargs: self._value(function, args, kwargs)
        if found := anywhere(self.context).get(name):
            return found
        if name in self._host:
            return self._host[name]
        if found := library().get(name):
            return partial(found, self.context)
        raise NoFunction(str(name), lambda name: loader.absent(name, self._kind))

    def __contains__(self, name: object) -> bool:
        try:
            function = self.context.loader.find(str(name), self._kind)
        except ConfigError:
            return name in self._host
        if function:
            return serves(function, self.context)
        return name in anywhere(self.context) or name in self._host or name in library()

    def __iter__(self) -> Iterator[str]:
        own = self.context.loader.functions(self._kind)
        return iter(dict.fromkeys([*own, *anywhere(self.context), *self._host, *library()]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def _value(self, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return self._call(function, args, kwargs)
        except NotAllOk as exc:
            return exc.value

    def _call(self, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.context.invoke(function.bind(args, kwargs))


class TemplateTable(Table):
    """A template's `salt`. A fault in a function is given with the function's own line."""

    def _value(self, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return super()._value(function, args, kwargs)
        except (Exception, SystemExit) as exc:
            # A roster has no device to fail, so whatever goes wrong there is the config's fault.
            if isinstance(exc, ConfigError if self._kind == "runners" else SproxyError):
                raise
            from sproxy.plugins.importer import explain

            raise ConfigError(f"{function.name} failed: {explain(exc, function.name)}") from None
