"""The `napalm` beacon: fires when a function's value starts or stops matching a pattern."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sproxy.core.plain import plain
from sproxy.jobs.redaction import redact
from sproxy.server.beacons.base import COMMON
from sproxy.server.beacons.devices import TARGET, DeviceBeacon
from sproxy.server.section import Section, option

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext

Path = tuple[str, ...]
#: Takes a value and its masked copy. For each place at which the value matches, it gives the key
#: that each `*` stood for, those keys in the copy, and what the copy has there.
Pattern = Callable[[Any, Any], Iterator[tuple[Path, Path, Any]]]

_FORM = "net.interfaces: {'*': {is_up: false}}"
_COMPARISON = re.compile(r"\s*(<=|>=|==|!=|<|>)\s*(-?\d+(?:\.\d+)?)\s*")
_OPERATORS: Mapping[str, Callable[[float, float], bool]] = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne,
}  # fmt: skip


def _number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _leaf(section: Section) -> Callable[[Any], bool]:
    wanted = section.value
    if wanted is None:
        raise section.error(f"has no value to match; write, say, `{_FORM}`")
    if isinstance(wanted, bool):
        return lambda value: value is wanted
    if not isinstance(wanted, str):
        return lambda value: _number(value) == wanted
    if found := _COMPARISON.fullmatch(wanted):
        compare, limit = _OPERATORS[found[1]], float(found[2])
        return lambda value: (number := _number(value)) is not None and compare(number, limit)
    if wanted.lstrip().startswith(tuple(_OPERATORS)):
        raise section.error("must compare with a number, such as '>= 5'")
    try:
        regex = re.compile(wanted, re.IGNORECASE)
    except (re.error, OverflowError) as exc:
        raise section.error(f"is not a regular expression: {exc}") from None
    return lambda value: (
        value == wanted
        or (not isinstance(value, dict | None) and regex.fullmatch(str(value)) is not None)
    )


def compile_pattern(section: Section) -> Pattern:
    """A map needs all its keys to match. Where the value is a list, any item may."""
    parts: dict[str, Pattern] = {}
    leaf = None
    if isinstance(section.value, Mapping | list):
        parts = {key: compile_pattern(part) for key, part in section.entries(_FORM).items()}
        if not parts:
            raise section.error(f"has nothing to match; write, say, `{_FORM}`")
    else:
        leaf = _leaf(section)

    def match(value: Any, masked: Any) -> Iterator[tuple[Path, Path, Any]]:
        if isinstance(value, list):
            for pair in zip(value, masked, strict=True):
                yield from match(*pair)
        elif leaf:
            if leaf(value):
                yield (), (), masked
        elif isinstance(value, dict):
            shown = dict(zip(map(str, value), map(str, masked), strict=True))
            named = {str(k): (value[k], masked[m]) for k, m in zip(value, masked, strict=True)}
            places = []
            for key, part in parts.items():
                if key == "*":
                    hits = [
                        ((name, *path), (shown[name], *keys), found)
                        for name, pair in named.items()
                        for path, keys, found in part(*pair)
                    ]
                else:
                    hits = list(part(*named[key])) if key in named else []
                if not hits:
                    return
                places += [hit for hit in hits if hit[0]]
            yield from places or [((), (), masked)]

    return match


@dataclass(frozen=True)
class Condition:
    function: str
    args: list[Any]
    kwargs: dict[str, Any]
    written: Any
    pattern: Pattern


def _condition(ctx: Context, function: str, section: Section) -> Condition:
    if "." not in function:
        raise section.unknown(function, (*TARGET, *COMMON, "net.interfaces"))
    args, kwargs, wanted = [], {}, section
    if isinstance(section.value, Mapping | list):
        given = section.entries(_FORM)
        args = [item.value for item in given["_args"].items()] if "_args" in given else []
        kwargs = dict(option(given, "_kwargs", dict[str, Any], {}))
        rest = {key: part.value for key, part in given.items() if key not in ("_args", "_kwargs")}
        wanted = Section(section.config, section.path, rest)
    elif section.value is None:
        raise section.error(f"has nothing to match; write, say, `{_FORM}`")
    with section.blamed():
        ctx.loader.function(function).bind(args, kwargs)
    written = redact(ctx.secrets, wanted.value)
    return Condition(function, args, kwargs, written, compile_pattern(wanted))


class Conditions(DeviceBeacon):
    def __init__(self, ctx: Context, name: str, section: Section, given: dict[str, Section]):
        super().__init__(ctx, name, section, given)
        own = [pair for pair in section.pairs(_FORM) if pair[0] not in (*TARGET, *COMMON)]
        self.conditions = [_condition(ctx, *pair) for pair in own]
        if not self.conditions:
            raise section.error(f"has no condition; write, say, `{_FORM}`")

    def _probe(self, ctx: DeviceContext) -> dict[str, Any]:
        values: dict[str, Any] = {}
        holding = []
        for condition in self.conditions:
            if (call := repr((condition.function, condition.args, condition.kwargs))) not in values:
                values[call] = plain(
                    ctx.call(condition.function, *condition.args, **condition.kwargs)
                )
            value = values[call]
            if isinstance(value, dict) and value.keys() >= {"out", "result"}:
                value = value["out"]
            holding.append(list(condition.pattern(value, redact(ctx.secrets, value))))
        settings = ctx.settings
        return {"os": settings.driver or settings.device_type or settings.proxytype, "at": holding}

    def poll(self) -> None:
        for result in self.ask(self._probe):
            for at, condition in enumerate(self.conditions):
                now = {tuple(path): hit for path, *hit in result.value["at"][at]}
                before = self.memory.get((result.device, at), {})
                self.memory[result.device, at] = {path: (hit[0], None) for path, hit in now.items()}
                tag = f"{result.value['os']}/{condition.function}"
                edges = [(path, False) for path in before if path not in now]
                for path, holds in edges + [(path, True) for path in now if path not in before]:
                    keys, found = (now if holds else before)[path]
                    data = {
                        "fun": condition.function,
                        "match": condition.written,
                        "holds": holds,
                        "key": keys[-1] if keys else None,
                        "path": list(keys),
                        "value": found,
                    }
                    self.fire(tag if holds else f"{tag}/cleared", data, result.device)
