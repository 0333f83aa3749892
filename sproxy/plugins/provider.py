"""A loaded module's functions, and the choice among modules that share a name."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import DeviceError, UsageError
from sproxy.plugins.function import Call, Function

if TYPE_CHECKING:
    from sproxy.context import Context


class Provider:
    """A module that gives functions under `name`. This base serves every device alike."""

    #: Whether `refusal` may ever give a reason.
    conditional = False
    #: Why it serves no device at all, where that is known beforehand.
    declined: str | None = None

    def __init__(self, name: str, module: object) -> None:
        self.name, self.module = name, module

    def attributes(self) -> dict[str, str]:
        """The Python name of each public function, by the name that users call."""
        listed = getattr(self.module, "__all__", ())
        return {
            key.rstrip("_"): key
            for key, value in sorted(vars(self.module).items())
            if callable(value)
            and not key.startswith(("_", "mod_"))
            and not isinstance(value, type)
            and (key in listed or self._defines(key, value))
        }

    def function(self, attribute: str, short: str) -> Function | None:
        func = getattr(self.module, attribute, None)
        if not callable(func):
            return None
        return Function(f"{self.name}.{short}", self._adapt(attribute, func))

    def refusal(self, ctx: Context) -> str | None:
        """Why the module does not serve this context."""
        return None

    def _defines(self, attribute: str, value: object) -> bool:
        own = getattr(self.module, "__name__", None)
        return inspect.isroutine(value) and getattr(value, "__module__", None) == own

    def _adapt(self, attribute: str, func: Callable[..., Any]) -> Callable[..., Any]:
        native = takes_context(func)
        if native and not inspect.iscoroutinefunction(func):
            return func
        return context_first(func, native, lambda ctx: func)


def takes_context(func: Callable[..., Any]) -> bool:
    return next(iter(_signature(func).parameters), None) == "ctx"


def _signature(func: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(func)
    except ValueError:  # some functions written in C have none
        return inspect.signature(lambda *args, **kwargs: None)


def context_first(
    func: Callable[..., Any], native: bool, find: Callable[[Context], Callable[..., Any]]
) -> Callable[..., Any]:
    """Wrap `func` to take a context first. Each call runs the copy that `find` gives for it."""

    @functools.wraps(func)
    def call(ctx: Context, /, *args: Any, **kwargs: Any) -> Any:
        if native:
            args = (ctx, *args)
        value = find(ctx)(*args, **kwargs)
        if inspect.iscoroutine(value):
            import asyncio

            return asyncio.run(value)
        return value

    signature = _signature(func)
    if not native:
        first = inspect.Parameter("_context", inspect.Parameter.POSITIONAL_ONLY)
        signature = signature.replace(parameters=[first, *signature.parameters.values()])
    vars(call)["__signature__"] = signature
    return call


Offer = tuple[Provider, Function]


class Declined(DeviceError):
    """No module of this name serves the device."""


@dataclass(frozen=True)
class Choice(Function):
    """A function whose module decides, for each device, whether it applies."""

    offers: Sequence[Offer] = ()

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
        """Accept the arguments that any of the modules would."""
        errors = []
        for _, function in self.offers:
            try:
                call = function.bind(args, kwargs)
            except UsageError as exc:
                errors.append(exc)
                continue
            fitting = replace(self)
            vars(fitting)["signature"] = function.signature
            return replace(call, function=fitting)
        raise errors[0]


def serves(function: Function, ctx: Context) -> bool:
    """Whether a call would find a module that applies."""
    return not isinstance(function, Choice) or any(not p.refusal(ctx) for p, _ in function.offers)


def choose(offers: Sequence[Offer], faults: Sequence[str]) -> Function:
    """One function for all offers: the first module that serves a device runs for it.

    `faults` are the load errors of other files that might have served it.
    """
    last = next((i for i, (p, _) in enumerate(offers) if not p.conditional), len(offers))
    offers, first = offers[: last + 1], offers[0][1]
    if last == 0:
        return first

    @functools.wraps(first.func)
    def call(ctx: Context, /, *args: Any, **kwargs: Any) -> Any:
        reasons: list[str] = []
        for provider, function in offers:
            if reason := provider.refusal(ctx):
                reasons.append(reason)
                continue
            if not provider.conditional:
                ctx.notice(f"{reasons[0]}; the {first.name} that it overrides runs instead")
            if len(offers) > 1:  # the arguments may have been checked against another module's
                checked = function.bind(args, kwargs)
                args, kwargs = checked.args, dict(checked.kwargs)
            return function.func(ctx, *args, **kwargs)
        raise Declined(f"{first.name} cannot run: " + "; ".join([*faults, *reasons]))

    vars(call)["sproxy_traits"] = {
        name: value
        for name, value in getattr(first.func, "sproxy_traits", {}).items()
        if all(other.trait(name) == value for _, other in offers)
    } | {"masked": any(other.trait("masked") for _, other in offers)}
    return Choice(first.name, call, offers)
