"""From a reactor file and an event to the jobs that it asks for. Nothing is run here."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.config.arguments import parse_words
from sproxy.config.secrets import MASK
from sproxy.core.data import clone
from sproxy.core.errors import ConfigError, SproxyError, UsageError, suggest
from sproxy.hosts.salt.job import read_request
from sproxy.server.reactor.shield import Marks, Shield
from sproxy.server.reactor.targets import literal
from sproxy.templates.rendering import has_jinja

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.server.bus import Event

MAX_REACTIONS = 1000
_FORM = "NAME: {local.net.facts: [{tgt: router1}]}"
_RUNNERS = {"runner.proxy.execute": "tgt", "runner.proxy.execute_devices": "minions"}
_LOCAL_KEYS = ("tgt", "tgt_type", "expr_form", "arg", "kwarg", "args", "timeout", "batch_size")
#: Parameters that name something to run, or hold a template.
_CODE = ("verify", "method", "fun", "task", "name_or_task", "template_source")
#: Modules in whose arguments a line break would start another command.
_SENDING = ("net", "netmiko", "napalm", "cmd", "ntp", "snmp", "users", "state")


@dataclass(frozen=True)
class Reaction:
    file: str
    name: str
    function: str
    target: str | list[str]
    tgt_type: str
    args: list[Any]
    kwargs: dict[str, Any]
    settings: dict[str, Any]
    #: Those that rendering fetched into the arguments. The job would not know to mask them.
    secrets: tuple[str, ...] = field(default=(), repr=False)

    def teach(self, ctx: Context) -> None:
        for secret in self.secrets:
            ctx.secrets.add(secret)

    def __str__(self) -> str:
        return f"{self.file}: {self.name}"


class _Payload(dict[str, Any]):
    """Older Salt put a beacon's `id` among its data. It is there only for a file that asks."""

    _id = ""

    def __missing__(self, key: str) -> str:
        return {"id": self._id}[key]


def reactions(ctx: Context, shield: Shield, path: Path, event: Event) -> list[Reaction]:
    """All of a file's reactions, or an error and none."""
    # The payload's keys are also at the top, where Salt has them for jobs and beacons.
    data = clone({**event.data, **event.envelope(), "data": dict(event.data)})
    data["data"] = _Payload(data["data"])
    data["data"]._id = event.id
    entries = shield.load(path, event.tag, data)
    if len(entries) > MAX_REACTIONS:
        raise ConfigError(f"{path}: has more than {MAX_REACTIONS} reactions to one event")
    marks, found = shield.marks, []
    for written, line, body in entries:
        name = marks.pattern.sub("*", written)
        try:
            if not isinstance(body, Mapping) or not body:
                raise UsageError(f"must be a map, such as `{_FORM}`")
            found += [_reaction(ctx, marks, path, name, str(k), v) for k, v in body.items()]
        except SproxyError as exc:
            problem = marks.pattern.sub("<from the event>", str(exc))
            raise ConfigError(f"{path}:{line}: {name}: {problem}") from None
    if event.job and event.data.get("test"):  # a dry run changes nothing, even at second hand
        return [replace(each, settings=each.settings | {"test": True}) for each in found]
    return found


def _keywords(marks: Marks, written: Any, what: str) -> dict[str, Any]:
    """A map, or a list of maps."""
    merged: dict[str, Any] = {}
    for item in written if isinstance(written, list) else [] if written is None else [written]:
        if marks.found_in(list(item) if isinstance(item, Mapping) else item):
            raise UsageError(f"an event cannot choose the keys of {what}; write each one out")
        if not isinstance(item, Mapping):
            raise UsageError(f"{what} must be a map or a list of maps, such as `- key: value`")
        for key, value in item.items():
            if key in merged:
                raise UsageError(f"{key} is given twice; remove one")
            merged[str(key)] = value
    return merged


def _arguments(marks: Marks, given: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """Take `arg`, `kwarg` and `args` out of `given`."""
    args: list[Any] = []
    keywords = [given.pop("kwarg", None)]
    listed, mixed = given.pop("arg", None), given.pop("args", None)
    for item in mixed if isinstance(mixed, list) else [] if mixed is None else [mixed]:
        (keywords if isinstance(item, Mapping) else args).append(item)
    for item in listed if isinstance(listed, list) else [] if listed is None else [listed]:
        if isinstance(item, str) and (pair := parse_words([item])[1]):
            keywords.append({key: word.value for key, word in pair.items()})
        elif isinstance(item, Mapping) and item.get("__kwarg__"):
            keywords.append({key: value for key, value in item.items() if key != "__kwarg__"})
        else:
            args.append(item)
    if any(isinstance(whole, str) and marks.found_in(whole) for whole in (listed, mixed)):
        raise UsageError("an event cannot give a whole list of arguments; write each one out")
    maps = [_keywords(marks, each, "the arguments") for each in keywords]
    return args, _keywords(marks, maps, "the arguments")


def _reaction(ctx: Context, marks: Marks, path: Path, name: str, key: str, body: Any) -> Reaction:
    if marks.found_in(key):
        raise UsageError("an event cannot choose the function; choose it with {% if %}")
    given = _keywords(marks, body, key)
    if key in _RUNNERS:
        given, args, kwargs = _runner(marks, _RUNNERS[key], given), None, None
    elif key.startswith(("local.", "cmd.")):
        for unknown in given.keys() - _LOCAL_KEYS:
            hint = suggest(unknown, _LOCAL_KEYS) or "; put the function's own under `args`"
            raise UsageError(f"unknown key {unknown!r}{hint}")
        args, kwargs = _arguments(marks, given)
        given.setdefault("tgt_type", given.pop("expr_form", None))
        given["salt_function"] = key.partition(".")[2]
    else:
        raise UsageError(f"{key} cannot run here; use local.FUNCTION or runner.proxy.execute")
    if given.get("minions", given.get("tgt")) in (None, "", []):
        raise UsageError("has no target; add `- tgt: NAME`")
    if marks.found_in([given.get("tgt_type"), given.get("salt_function")]):
        raise UsageError("an event cannot choose the function or tgt_type; use {% if %}")
    request = read_request(given, listed=_RUNNERS.get(key) == "minions")
    if marks.found_in(request.settings):
        raise UsageError("an event cannot choose a job's settings")
    if not request.function or request.switches.get("preview_target"):
        raise UsageError("must name a salt_function to run, without preview_target")
    if args is None or kwargs is None:
        args, kwargs = request.args, _keywords(marks, request.kwargs, "the arguments")
    _check_arguments(ctx, marks, request.function, args, kwargs)
    args, kwargs = marks.fill(args), marks.fill(kwargs)
    ctx.loader.function(request.function).bind(args, kwargs)
    target, tgt_type = literal(marks, request.target, request.tgt_type)
    settings = {key: value for key, value in request.settings.items() if value is not None}
    ctx.config.replace(**settings)
    secrets = ctx.secrets.found_in("\0".join(_texts([args, kwargs, settings])))
    call = (request.function, target, tgt_type, args, kwargs, settings)
    return Reaction(str(path), name, *call, secrets)


def _runner(marks: Marks, first: str, given: dict[str, Any]) -> dict[str, Any]:
    """In Salt's newer form `args` holds the runner's keywords; in the older, the function's."""
    inner = {}
    if "args" in given and given.keys() & {first, "salt_function", "arg", "kwarg"}:
        inner["args"] = given.pop("args")
    positional, keywords = _arguments(marks, given)
    names = (first, "salt_function", "tgt_type")
    if len(positional) > len(names):
        raise UsageError("put the function's own arguments under `args`")
    named = dict(zip(names, positional, strict=False))
    merged = _keywords(marks, [given, inner, keywords, named], "the runner")
    if isinstance(merged.get("args"), str) and marks.found_in(merged["args"]):
        raise UsageError("an event cannot give a whole list of arguments; write each one out")
    return merged


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, str | int):
        yield str(data)
    elif isinstance(data, Mapping | list | tuple):
        for item in [*data, *data.values()] if isinstance(data, Mapping) else data:
            yield from _texts(item)


def _check_arguments(
    ctx: Context, marks: Marks, function: str, args: list[Any], kwargs: dict[str, Any]
) -> None:
    """The function may render an argument, or send it line by line. The event's text stays text."""
    parameters = ctx.loader.function(function).signature.parameters
    named = dict(zip(parameters, args, strict=False)) | kwargs
    for key in _CODE:
        if marks.found_in(named.get(key)):
            raise UsageError(f"{key} cannot hold a value from the event; pass it as a variable")
    for text in filter(marks.found_in, _texts([args, kwargs])):
        filled = marks.fill(text)
        if any(has_jinja(part) or part.startswith("sdb://") for part in _texts(filled)):
            raise UsageError("an argument with a value from the event cannot hold Jinja or sdb://")
        if function.partition(".")[0] in _SENDING:
            values = [marks.held[mark].text for mark in marks.pattern.findall(text)]
            if not isinstance(filled, str):  # a map is data, but a list may be of commands
                values = list(_texts(filled)) if isinstance(filled, list) else []
            if any(MASK in value for value in values):
                raise UsageError(
                    f"a value from the event holds a masked secret, and {MASK} would be sent in "
                    "its place; take the secret from pillar or sdb://"
                )
            if not all(value.replace("\t", " ").isprintable() for value in values):
                raise UsageError(
                    "a value from the event holds a line break or a control character, which "
                    "could start another command; remove it with a filter such as replace"
                )
