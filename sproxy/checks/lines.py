"""Check that config lines are present or absent, anywhere or within a section."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from sproxy.checks.configs import read_whole
from sproxy.checks.expected import texts
from sproxy.checks.probes import missing
from sproxy.checks.verdict import Case, Probe, case
from sproxy.configtree import parser
from sproxy.configtree.abbreviations import spelt
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError
from sproxy.platforms import ConfigText, Platform
from sproxy.platforms.sanitize import sanitized

_SHOWN = 10
#: How a line is switched off, in a config in braces and in one of `set` lines.
_INACTIVE, _DEACTIVATE = "inactive: ", "deactivate "
#: It has no banners or blocks, so that each of their lines can be checked by itself.
_ANY_SYNTAX = Platform("", config=ConfigText(braces=True))
#: A pattern's anchor, and the indentation that it allows before a comment.
_LEAD = re.compile(r"^\^?(?:(?:(?:\\s| )[*+]?)*\\?(?=[!#]))?")


@dataclass
class Line:
    text: str
    below: list[Line] = field(default_factory=list)
    #: As the device prints it, which is how secrets are recognised.
    raw: str = ""
    #: False for a line that is kept in the config, and switched off.
    active: bool = True

    def walk(self) -> Iterator[Line]:
        pending = self.below[::-1]
        while pending:
            line = pending.pop()
            yield line
            pending += line.below[::-1]


def _normal(text: str) -> str:
    return parser.statement(" ".join(text.split()))


def _is_skipped(text: str) -> bool:
    return text in ("", "}") or text.startswith(("!", "#"))


def _outline(config: str) -> Line:
    """A config's lines by section. One in braces also has `set` lines, so a rule may use either."""
    lines = list(parser.nested(config, _ANY_SYNTAX))
    path = [Line("")]
    for depth, read in lines:
        active = path[depth].active and not read.text.startswith(_INACTIVE)
        line = Line(_normal(read.text), raw=" " * read.indent + read.text, active=active)
        path[depth].below.append(line)
        path[depth + 1 :] = [line]
    top = path[0].below
    if parser.in_braces(config):
        commands = map(_normal, parser.set_lines(lines, sections=True))
        top += [Line(text, raw=text, active=_INACTIVE not in text) for text in commands]
    elif off := {line.text.split(" ", 1)[1] for line in top if line.text.startswith(_DEACTIVATE)}:
        for line in (line for line in top if line.text.startswith("set ")):
            words = line.text.split(" ")[1:]
            line.active = off.isdisjoint(accumulate(words, lambda start, word: f"{start} {word}"))
    return path[0]


def _paths(written: Any, what: str) -> Iterator[tuple[str, ...]]:
    """Each wanted line, after the sections that it must stand in."""
    for item in written if isinstance(written, list | tuple) else [written]:
        if isinstance(item, Mapping):
            for section, inner in item.items():
                if not inner:
                    raise DeviceError(f"{what}: the section {section!r} lists no lines")
                yield from ((str(section), *path) for path in _paths(inner, what))
        else:
            for text in texts(item, what):
                yield from ((line.strip(),) for line in text.splitlines() if line.strip())


def _matcher(text: str, regex: bool) -> Callable[[Line], object]:
    wanted = _normal(text)
    if _is_skipped(_LEAD.sub("", wanted) if regex else wanted):  # it would always be absent
        raise DeviceError(f"{text!r} cannot be checked, as comments and bare braces are not read")
    if not regex:
        return lambda line: line.text == wanted
    try:
        search = re.compile(text).search
    except (re.error, RecursionError, OverflowError) as error:
        raise DeviceError(f"{text!r} is not a regular expression: {error}") from None
    return lambda line: search(line.text) or search(line.raw)


def _forbidden(text: str, platform: Platform) -> Callable[[Line], object]:
    """A line that must be absent is also found as the device spells it, and with more words."""
    typed = _normal(text)
    starts = tuple({f"{form} " for form in (typed, spelt(typed, {}, platform))})
    return lambda line: f"{line.text} ".startswith(starts)


def config(
    ctx: DeviceContext, *, present: Any = None, absent: Any = None, regex: bool = False
) -> Probe:
    rules = [
        (what, path, [_matcher(text, regex) for text in path])
        for what, written in (("present", present), ("absent", absent))
        for path in _paths(written, what)
    ]
    for what, path, matchers in rules:
        if what == "absent" and not regex:
            matchers[-1] = _forbidden(path[-1], ctx.platform)
    if not rules:
        raise missing("config", "some lines", "check.config 'lldp run' absent='ip http server'")

    def hide(text: str) -> str:
        return text if ctx.config.show_secrets else sanitized(text, ctx.platform)

    def judge(
        parent: Line, place: list[str], what: str, path: tuple[str, ...], matchers: list[Any]
    ) -> Iterator[Case]:
        hits = [line for line in parent.walk() if matchers[0](line)]
        if what == "present" and _INACTIVE.strip() not in " ".join([*place, *path]):
            hits = [line for line in hits if line.active]
        if len(path) > 1 and hits:
            for hit in hits:
                section = _normal(hide(hit.raw))
                yield from judge(hit, [*place, section], what, path[1:], matchers[1:])
            return
        shown = path if regex else [hide(text) for text in path]
        name = "config " + " > ".join([*place, *shown])
        if len(path) > 1:
            yield case(name, False, what, None, f"there is no section {shown[0]!r}")
        elif hits and regex:
            lines = [_normal(hide(hit.raw)) for hit in hits[:_SHOWN]]
            yield case(name, what == "present", what, lines)
        else:
            found = "present" if hits else "absent"
            yield case(name, found == what, what, found)

    def probe() -> Iterator[Case]:
        top = _outline(read_whole(ctx))
        for rule in rules:
            yield from judge(top, [], *rule)

    return probe
