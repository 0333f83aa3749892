"""NAPALM's validation files: the same language, with a case for each expectation."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sproxy.checks.expected import expectations, texts
from sproxy.checks.matching import COMPARISON, as_expression, why_not
from sproxy.checks.probes import missing
from sproxy.checks.verdict import Case, Verdict, attempt, case, converge, verdict
from sproxy.config.yamlio import load_yaml
from sproxy.connections import getters
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, suggest
from sproxy.platforms.sanitize import sanitized
from sproxy.plugins.function import read_only
from sproxy.templates.rendering import load_json

_READS = re.compile(r"get_\w+|ping|traceroute|is_alive|cli")
_RENDERERS = ("jinja|yaml", "yaml", "jinja|json", "json")
_EXAMPLE = "such as '- get_facts: {vendor: Cisco}'"
_SOUND = re.compile(r"[<>]=?\d+(\.\d+)?|\s*-?[\d.]+\s*<->\s*-?[\d.]+\s*|\d+%\d+")


@dataclass(frozen=True)
class Rule:
    name: str
    getter: str
    keywords: Mapping[str, Any]
    wanted: Mapping[str, Any]


def rules_of(data: Any, source: str) -> list[Rule]:
    """Read a validation file's data, refusing whatever could only pass by checking nothing."""
    entries = [data] if isinstance(data, dict) else data or []
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise DeviceError(f"{source}: must be a list of getters, {_EXAMPLE}")
    rules: list[Rule] = []
    for getter, body in (item for entry in entries for item in entry.items()):
        where = f"{source}: {getter}"
        if not _READS.fullmatch(str(getter)):
            raise DeviceError(f"{where} is not a getter; list getters, {_EXAMPLE}")
        if not isinstance(body, dict):
            raise DeviceError(f"{where} needs a map of what to expect, indented below its name")
        wanted = {key: value for key, value in body.items() if key not in ("_name", "_kwargs")}
        if not isinstance(keywords := body.get("_kwargs") or {}, dict):
            raise DeviceError(f"{where}: _kwargs must be a map")
        _inspect(wanted, where)
        if not wanted:
            raise DeviceError(f"{where} expects nothing")
        name = str(body.get("_name") or getter)
        if name in ("complies", "skipped") or any(rule.name == name for rule in rules):
            name = f"{name} ({len(rules) + 1})"
        rules.append(Rule(name, getter, keywords, wanted))
    if not rules:
        raise DeviceError(f"{source}: expects nothing; list getters, {_EXAMPLE}")
    return rules


def _inspect(wanted: Any, where: str) -> None:
    if isinstance(wanted, dict):
        if wanted.get("_mode", "strict") != "strict":
            raise DeviceError(f"{where}: _mode must be strict, not {wanted['_mode']!r}")
        if "list" in wanted:
            if not isinstance(wanted["list"], list) or wanted.keys() - {"list", "_mode"}:
                raise DeviceError(f"{where}: 'list' must hold a list, with only _mode beside it")
            if not wanted["list"] and "_mode" not in wanted:
                raise DeviceError(f"{where}: an empty 'list' expects nothing; add _mode: strict")
        for key, item in wanted.items():
            _inspect(item, f"{where}: {key}")
    elif isinstance(wanted, list):
        for item in wanted:
            _inspect(item, where)
    elif isinstance(wanted, str) and COMPARISON.fullmatch(wanted) and not _SOUND.fullmatch(wanted):
        raise DeviceError(f"{where}: {wanted!r} is not a comparison like <10, 1<->5 or 10%20")


@dataclass(frozen=True)
class Finding:
    path: tuple[Any, ...]
    good: bool
    wanted: Any
    found: Any
    comment: str = ""


def compare(wanted: Any, found: Any, path: tuple[Any, ...] = ()) -> Iterator[Finding]:
    if isinstance(wanted, dict) and "list" in wanted and isinstance(found, list):
        yield from _compare_items(wanted, found, path)
    elif isinstance(wanted, dict) and "list" not in wanted and isinstance(found, dict):
        yield from _compare_keys(wanted, found, path)
    elif isinstance(wanted, list) and isinstance(found, list):
        if len(found) < len(wanted) or not wanted:
            yield Finding(path, wanted == found, wanted, found)
        else:
            for index, pair in enumerate(zip(wanted, found, strict=False)):
                yield from compare(*pair, (*path, index))
    elif isinstance(wanted, str) and wanted:
        good = _matches(wanted, found)
        yield Finding(path, good, wanted, found, "" if good else why_not(wanted, found))
    elif wanted != found and str(wanted) == found:
        yield Finding(path, False, wanted, found, f"found the text {found!r}; put it in quotes")
    else:
        yield Finding(path, wanted == found and not isinstance(wanted, dict), wanted, found)


def _matches(wanted: str, found: Any) -> bool:
    from napalm.base import validate

    try:
        return wanted == found or bool(validate.compare(as_expression(wanted), found))
    except (re.error, OverflowError, ValueError, TypeError):  # no pattern, or no number
        return bool(wanted == found)


def _compare_keys(
    wanted: dict[Any, Any], found: dict[Any, Any], path: tuple[Any, ...]
) -> Iterator[Finding]:
    keys = [key for key in wanted if key != "_mode"]
    for key in keys:
        if key in found:
            yield from compare(wanted[key], found[key], (*path, key))
            continue
        hint = suggest(str(key), map(str, found))
        if str(key) in map(str, found):
            hint = "; one of the two is a number, and the other is text in quotes"
        yield Finding((*path, key), False, wanted[key], None, f"is missing{hint}")
    if "_mode" in wanted:
        yield _nothing_else(path, [key for key in found if key not in wanted])
    elif not keys:
        yield Finding(path, True, "present", "present")


def _compare_items(
    wanted: dict[Any, Any], found: list[Any], path: tuple[Any, ...]
) -> Iterator[Finding]:
    left = list(found)
    for index, item in enumerate(wanted["list"]):
        hits = (at for at, each in enumerate(left) if all(f.good for f in compare(item, each)))
        if (at := next(hits, None)) is None:
            comment = f"wanted {item}, which is not among the {len(found)} found"
            yield Finding((*path, index), False, item, found[:20], comment)
        else:
            yield Finding((*path, index), True, item, left.pop(at))
    if "_mode" in wanted:
        yield _nothing_else(path, left)


def _nothing_else(path: tuple[Any, ...], extra: list[Any]) -> Finding:
    return Finding((*path, "_mode"), not extra, "nothing else", extra or None)


class Validation:
    """A probe for validation files. `report` is NAPALM's, of the latest reading."""

    def __init__(
        self,
        ctx: DeviceContext,
        *,
        filepath: Any = None,
        string: str | None = None,
        renderer: str = "jinja|yaml",
        context: Any = None,
    ) -> None:
        self._ctx, self._renderer = ctx, renderer.replace(" ", "")
        if self._renderer not in _RENDERERS:
            raise DeviceError(f"renderer must be one of {', '.join(_RENDERERS)}, not {renderer!r}")
        if not isinstance(context or {}, Mapping):
            raise DeviceError("context must be a map of template variables")
        self._variables = {**ctx.template_variables(), **(context or {})}
        self.report: dict[str, Any] = {}
        if string is not None:
            if filepath:
                raise DeviceError("give either filepath or string")
            self._rules = rules_of(self._load(string, "string"), "string")
            return
        paths = [ctx.templates.find(name) for name in texts(filepath, "filepath")]
        if not paths:
            raise missing("compliance", "a validation file", "napalm.compliance_report valid.yml")
        self._rules = []
        for path in paths:
            if self._renderer == _RENDERERS[0]:
                data = ctx.templates.load_file(path, self._variables)
            else:
                data = self._load(ctx.templates.text(path), str(path))
            prefix = f"{path.name}: " if len(paths) > 1 else ""
            for rule in rules_of(data, str(path)):
                self._rules.append(
                    Rule(prefix + rule.name, rule.getter, rule.keywords, rule.wanted)
                )

    def _load(self, text: str, source: str) -> Any:
        if self._renderer.startswith("jinja"):
            text = self._ctx.templates.render(text, self._variables, source)
        return (load_json if self._renderer.endswith("json") else load_yaml)(text, source)

    def __call__(self) -> list[Case]:
        self.report = {"skipped": []}
        cases = [each for rule in self._rules for each in self._judge(rule)]
        self.report["complies"] = all(each["result"] for each in cases)
        return cases

    def _read(self, rule: Rule) -> Any:
        if getters.uses_tables(self._ctx.link):
            reading = getters.read(self._ctx.link, rule.getter, **rule.keywords)
            if reading.unreadable:  # a rule may be about the very row that is missing
                raise DeviceError(f"{reading.remark}, such as {reading.unreadable[0]!r}")
            return reading.data
        driver = self._ctx.napalm
        known = [name for name in dir(driver.__class__) if _READS.fullmatch(name)]
        if rule.getter not in known:
            raise DeviceError(f"the driver has no such getter{suggest(rule.getter, known)}")
        if rule.getter != "cli":
            return getattr(driver, rule.getter)(**rule.keywords)
        with self._ctx.link.dry():
            return driver.cli(**rule.keywords)

    def _judge(self, rule: Rule) -> list[Case]:
        found, problem = attempt(self._ctx, lambda: self._read(rule))
        if problem:
            self.report[rule.name] = {"skipped": True, "reason": problem, "complies": False}
            self.report["skipped"].append(rule.name)
            return [case(rule.name, False, "an answer", None, problem)]
        if rule.getter == "get_snmp_information":  # its communities are keys, so no key marks them
            for community in found.get("community") or ():
                self._ctx.secrets.add(str(community))
        cases = [self._case(rule, finding) for finding in compare(dict(rule.wanted), found)]
        complies = all(each["result"] for each in cases)
        report = _napalm_report(rule.wanted, found) | {"complies": complies}
        self.report[rule.name] = self._sanitized(rule, report)
        return cases

    def _sanitized(self, rule: Rule, data: Any) -> Any:
        is_text = rule.getter in ("get_config", "cli")
        if not is_text or self._ctx.config.show_secrets:
            return data
        return _with_texts(data, lambda text: sanitized(text, self._ctx.platform))

    def _case(self, rule: Rule, finding: Finding) -> Case:
        # This precedes the comment, within which a config line would not be recognised.
        shown = given = self._sanitized(rule, [finding.wanted, finding.found, finding.comment])
        # Masking goes by the keys above a value, so put each back under its own.
        keys = [rule.getter, *finding.path]
        for key in reversed(keys):
            shown = {key: shown}
        shown = self._ctx.secrets.mask_data(shown)
        for key in keys:
            shown = shown[key]
        wanted, found, comment = shown
        if [wanted, found] != given[:2]:
            comment = ""
        name = ":".join([rule.name, *map(str, finding.path)]).replace(":_mode", " (strict)")
        return case(self._sanitized(rule, name), finding.good, wanted, found, comment)


def _with_texts(data: Any, change: Callable[[str], str]) -> Any:
    """A copy in which each text value has been changed."""
    if isinstance(data, Mapping):
        return {k: v if k == "_mode" else _with_texts(v, change) for k, v in data.items()}
    if isinstance(data, list):
        return [_with_texts(item, change) for item in data]
    return change(data) if isinstance(data, str) else data


def _napalm_report(wanted: Mapping[str, Any], found: Any) -> dict[str, Any]:
    """NAPALM's report, by our rules for text, and showing each text as the file has it."""
    from napalm.base import validate

    written: dict[str, str] = {}

    def expression(text: str) -> str:
        written[as_expression(text)] = text
        return as_expression(text)

    try:
        report = validate.compare(_with_texts(wanted, expression), copy.deepcopy(found))
    except (AttributeError, TypeError, ValueError, KeyError, OverflowError, re.error):
        report = None  # NAPALM trips where the shapes differ, and the cases say where that is
    if not isinstance(report, dict):
        return {}
    return dict(_with_texts(report, lambda text: written.get(text, text)))


@read_only
def compliance_report(
    ctx: DeviceContext,
    filepath: str | list[str] | None = None,
    string: str | None = None,
    renderer: str | None = None,
    wait: float | None = None,
    **variables: Any,
) -> Verdict:
    """Compare the device with a NAPALM validation file. One that does not comply fails.

    The file is Jinja then YAML, and other keywords are its variables. `out` is NAPALM's report,
    and `checks` has wanted beside found.

        sproxy 'router*' napalm.compliance_report salt://validate/routers.yml
    """
    variables.pop("test", None)
    given = {"filepath": filepath, "string": string, "renderer": renderer, "wait": wait}
    context = {"context": variables or None}
    keywords, wait = expectations(ctx, "compliance", Validation, {**given, **context})
    if filepath is not None and string is None:
        keywords.pop("string", None)  # the pillar's
    if string is not None and filepath is None:
        keywords.pop("filepath", None)
    validation = Validation(ctx, **keywords)

    def once() -> Verdict:
        answer = verdict(ctx, validation())
        return {"out": ctx.secrets.mask_data(validation.report), **answer}

    return converge(ctx, wait, once)
