"""Turn declarations into ordered steps, and find every fault that can be known before a change."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from sproxy.config.schema import convert
from sproxy.core.errors import ConfigError, UsageError
from sproxy.plugins.function import Call, Function
from sproxy.plugins.provider import serves
from sproxy.states.engine.model import CONDITIONS, REQUISITE_KEYS, Condition, Problems, Step
from sproxy.states.engine.order import in_order, link_requisites

if TYPE_CHECKING:
    from sproxy.context import DeviceContext
    from sproxy.states.engine.sls import Declaration

T = TypeVar("T")

MAX_STATES = 50_000
OPTIONS = (*REQUISITE_KEYS, *CONDITIONS, "order", "aggregate", "failhard")
#: Salt's arguments for any state that mean nothing here, with what to do instead.
_REFUSED = (
    ("prereq prereq_in prerequired", "use require, with onlyif or unless"),
    ("listen listen_in watch_any", "use onchanges or watch"),
    ("use use_in", "share the arguments through Jinja or a YAML anchor"),
    ("retry", "a change is never retried; run the states again"),
    ("parallel", "a device's states share one session; `aggregate: true` makes them one commit"),
    ("check_cmd", "no shell command is run; netconfig.managed takes `verify`"),
    ("creates", "use unless"),
    ("fire_event", "there is no event for each state"),
    ("runas runas_password umask", "states run as the user who runs sproxy"),
    ("reload_modules reload_grains reload_pillar", "they are read once for each run"),
    ("onfail_stop onchanges_any_in onfail_any_in require_any_in", "use the plain requisite"),
)


def guarded(ctx: DeviceContext, work: Callable[[], T]) -> T:
    """Do something under the dry-run guard: working out what to change must change nothing."""
    value: T = ctx.invoke(Call(Function("", lambda _: work()), test=True))
    return value


def compile_steps(
    ctx: DeviceContext,
    declarations: list[Declaration],
    includes: Mapping[str, list[str]],
    problems: Problems,
) -> list[Step]:
    """Check each state's function, arguments and requisites, and put the states in order."""
    steps: list[Step] = []
    for declared in declarations:
        with problems.noted(f"{declared.place}: {declared.id}"):
            steps += _steps(ctx, declared)
        if len(steps) > MAX_STATES:
            raise ConfigError(f"there are more than {MAX_STATES} states; split the run")
    problems.check()
    link_requisites(steps, includes, problems)
    problems.check()
    return in_order(steps)


def prepare(ctx: DeviceContext, steps: list[Step], problems: Problems) -> None:
    """Render each config state's text, and let the other states check their own arguments."""
    for step in steps:
        with problems.noted(step.where):
            if step.call.function.trait("candidate"):
                step.candidate = call_trait(ctx, step, "candidate")
            elif step.call.function.trait("check"):
                step.call.function.trait("check")(ctx, step.args)
    if any(step.candidate and step.candidate.owned for step in steps):
        from sproxy.states.engine.owners import check_owners

        check_owners(steps, ctx.platform, problems)
    problems.check()


def call_trait(ctx: DeviceContext, step: Step, name: str) -> Any:
    """Call, with the state's arguments and under the guard, the function that a trait holds."""
    call = step.call
    function = Function(call.function.name, call.function.trait(name))
    return ctx.invoke(Call(function, call.args, call.kwargs, test=True))


def _steps(ctx: DeviceContext, declared: Declaration) -> Iterator[Step]:
    if not declared.fun:
        raise ConfigError(f"{declared.module} names no function; write '{declared.module}.NAME:'")
    function = ctx.loader.function(f"{declared.module}.{declared.fun}", "states")
    if not serves(function, ctx):
        raise ConfigError(f"{function.name} does not apply to {ctx.name}: __virtual__ declined")
    for written in _named(declared):
        ctx.secrets.add_from(written)
        options = {key: written.pop(key) for key in OPTIONS if key in written}
        _refuse_foreign(function, written)
        wanted = ctx.config.state_aggregate
        default = wanted if isinstance(wanted, bool) else declared.module in wanted
        yield Step(
            declared.id,
            written["name"],
            declared.sls,
            declared.place,
            function.bind((), written),
            written,
            options,
            _rank(options.get("order")),
            switch(options, "aggregate", default),
            switch(options, "failhard", ctx.config.failhard),
            [c for kind in CONDITIONS for c in _conditions(ctx, kind, options.get(kind, []))],
        )


def _named(declared: Declaration) -> Iterator[dict[str, Any]]:
    """The arguments for each of a declaration's names."""
    args = dict(declared.args)
    if "names" in args and "name" in args:
        raise ConfigError("has both name and names; remove one")
    names = args.pop("names") if "names" in args else [args.get("name", declared.id)]
    if not isinstance(names, list):
        raise ConfigError("names must be a list")
    seen = set()
    for item in names:
        own: dict[str, Any] = {}
        if isinstance(item, dict) and len(item) == 1 and "name" not in args:
            ((item, extras),) = item.items()
            for extra in extras if isinstance(extras, list) else [extras or {}]:
                if not isinstance(extra, dict):
                    raise ConfigError(f"the arguments of the name {item!r} must be '- key: value'")
                own |= extra
        if isinstance(item, bool) or not isinstance(item, str | int | float):
            raise ConfigError("a name must be text; put it in quotes")
        if str(item) in seen:
            raise ConfigError(f"the name {item!r} is given twice; remove one")
        seen.add(str(item))
        yield {**args, **own, "name": str(item)}


def _refuse_foreign(function: Function, args: Mapping[str, Any]) -> None:
    """A function with **kwargs would take an unsupported or misspelt keyword for data."""
    parameters = function.signature.parameters
    for key in args.keys() - parameters.keys() - {"test"}:
        for keys, instead in _REFUSED:
            if key in keys.split():
                raise UsageError(f"{key} is not supported: {instead}")
        known = [word for word in (*OPTIONS, *parameters) if len(word) > 5]
        for close in difflib.get_close_matches(str(key), known, n=1, cutoff=0.87):
            hint = " If it is a variable, put it under `context`." * ("context" in parameters)
            if hint or close in OPTIONS:
                raise UsageError(f"there is no argument {key!r}; did you mean {close!r}?{hint}")


def switch(options: Mapping[str, Any], key: str, default: bool) -> bool:
    try:
        return bool(convert(options.get(key, default), bool))
    except ValueError as exc:
        raise ConfigError(f"{key} {exc}") from None


def _rank(order: Any) -> tuple[int, float]:
    """`first`, then numbers, then the states with no order, negative numbers, and `last`."""
    if order in (None, "first", "last"):
        return {"first": 0, None: 2, "last": 4}[order], 0
    if type(order) not in (int, float):
        raise ConfigError("order must be a number, first or last")
    return (1 if order >= 0 else 3), order


def _conditions(ctx: DeviceContext, kind: str, written: Any) -> Iterator[Condition]:
    for item in written if isinstance(written, list) else [written]:
        if not (isinstance(item, dict) and isinstance(item.get("fun"), str)):
            raise ConfigError(
                f"{kind} runs no shell command; give it a function, as '- fun: grains.get' "
                "with 'args: [role]'"
            )
        kwargs = {str(key): value for key, value in item.items()}
        function = ctx.loader.function(kwargs.pop("fun"))
        args, part = kwargs.pop("args", []), kwargs.pop("get_return", None)
        call = function.bind(args if isinstance(args, list) else [args], kwargs)
        yield Condition(kind, call, None if part is None else str(part))
