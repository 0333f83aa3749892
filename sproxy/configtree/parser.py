"""The one reader of config text. It takes indentation, braces and `set` lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap
from types import MappingProxyType

from sproxy.configtree.layout import plain_rows
from sproxy.core.errors import Refused
from sproxy.platforms.definition import Platform, compiled
from sproxy.platforms.volatile import volatile_lines

MAX_DEPTH = 32

_BANNER = re.compile(r"banner +(?:config-save|exec|incoming|login|motd|prompt-timeout|slip-ppp)\b")
#: FRRouting's banner is an ordinary line.
_ONE_LINE_BANNER = re.compile(r"(?:line|file|default)\b|$")
_OPENS_BRACES = re.compile(r"^[^\s!#].* \{[ \t\r]*$", re.MULTILINE)
_BLOCK_COMMENT = re.compile(r"^[ \t]*/\*.*?(?:\*/|\Z)", re.MULTILINE | re.DOTALL)
#: What may stand before a statement in braces, and the command that puts it there.
_MARKS = MappingProxyType({"inactive:": "deactivate", "protect:": "protect"})
_MARKED = re.compile(r"(?:(?:inactive|protect): )+")
_VALUE_LIST = re.compile(r"([^\[]*) \[ (.*) \]")
_VALUE = re.compile(r'"(?:[^"\\]|\\.)*"|\S+')


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    indent: int
    text: str
    #: What a banner says, or the rest of a block. `text` is then only the command.
    body: str | None = None

    @property
    def is_banner(self) -> bool:
        return self.body is not None and self.text.startswith("banner ")

    def refused(self, why: str) -> Refused:
        return Refused(f"line {self.number} ({self.text!r}) {why}")


def split(text: str, platform: Platform) -> Iterator[Line]:
    """The lines that mean something. A banner or a block is one line, and comments are dropped."""
    return starmap(Line, scan(text, platform))


def scan(text: str, platform: Platform) -> Iterator[tuple[int, int, str, str | None]]:
    """The fields of each line of `split`. A whole config has too many to make objects of."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    rows: Iterator[tuple[int, str]] = enumerate(text.split("\n"), 1)
    config, is_volatile = platform.config, volatile_lines(platform).fullmatch
    outermost, comments = len(text), config.comments
    if config.separator or config.not_config:
        rows = plain_rows(rows, config)
    for number, row in rows:
        bare = row.strip()
        if not bare or bare[0] in comments or is_volatile(bare):
            continue
        spaced = row.expandtabs(4) if "\t" in row else row
        indent, line = spaced.find(bare[0]), None
        if config.banners and bare.startswith("banner") and (banner := _BANNER.match(bare)):
            line = _banner(Line(number, indent, bare), banner, row.lstrip(), rows, platform)
        elif "\n" in bare:  # a delimited text
            line = Line(number, indent, *bare.split("\n", 1))
        elif config.blocks and indent <= outermost:
            outermost = indent
            for opening, closing in config.blocks.items():
                if compiled(opening).match(bare):
                    line = _block(Line(number, indent, bare), rows, closing)
        if line is None:
            yield number, indent, bare, None
        else:
            yield number, line.indent, line.text, line.body


def in_braces(text: str) -> bool:
    return "{" in text and _OPENS_BRACES.search(text) is not None


def without_block_comments(text: str) -> str:
    """Each line keeps its number."""
    return _BLOCK_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)


def nested(text: str, platform: Platform) -> Iterator[tuple[int, Line]]:
    """Each line of a whole config, after the number of sections that hold it."""
    if platform.config.braces and in_braces(text):
        return _by_braces(split(without_block_comments(text), platform))
    return _by_indentation(split(text, platform))


def statement(text: str) -> str:
    """A line without the punctuation of a config in braces."""
    return text.removesuffix(" ## SECRET-DATA").removesuffix(" {").rstrip(";")


def set_lines(lines: Iterable[tuple[int, Line]], sections: bool = False) -> Iterator[str]:
    """A config in braces as `set` lines. With `sections`, each section and list has one too."""
    path: list[str] = []
    for depth, line in lines:
        text = statement(line.text)
        marked = None if sections else _MARKED.match(text)
        path[depth:] = [text[marked.end() :] if marked else text]
        command = " ".join(["set", *path])
        listed = _VALUE_LIST.fullmatch(command)
        if sections or not (listed or line.text.endswith("{")):
            yield command
        if listed:
            yield from listed_values(command)
        for mark in marked[0].split() if marked else ():
            yield _MARKS[mark] + (listed[1] if listed else command).removeprefix("set")


def listed_values(command: str) -> list[str]:
    """`set a [ b c ]` as one line for each value."""
    listed = _VALUE_LIST.fullmatch(command)
    return [f"{listed[1]} {value}" for value in _VALUE.findall(listed[2])] if listed else [command]


def _by_indentation(lines: Iterable[Line]) -> Iterator[tuple[int, Line]]:
    indents: list[int] = []
    for line in lines:
        while indents and (indents[-1] >= line.indent or len(indents) >= MAX_DEPTH):
            indents.pop()
        yield len(indents), line
        indents.append(line.indent)


def _by_braces(lines: Iterable[Line]) -> Iterator[tuple[int, Line]]:
    depth = 0
    for line in lines:
        if line.text == "}":
            depth = max(depth - 1, 0)
            continue
        yield depth, line
        if line.text.endswith("{"):
            depth += 1
            if depth > MAX_DEPTH:
                raise line.refused(f"is nested more than {MAX_DEPTH} deep")


def _block(line: Line, rows: Iterator[tuple[int, str]], closing: str) -> Line:
    body: list[str] = []
    for _, row in rows:
        if row.strip() == closing:
            return Line(line.number, line.indent, line.text, "\n".join([*body, closing]))
        if row.strip():
            indented = row[: line.indent].isspace()
            body.append((row[line.indent :] if indented else row).rstrip())
    raise line.refused(f"starts a block that has no closing {closing}")


def _banner(
    line: Line, start: re.Match[str], row: str, rows: Iterator[tuple[int, str]], platform: Platform
) -> Line:
    rest, command = row[start.end() :].lstrip(), " ".join(start[0].split())
    ends_at_eof = platform.config.banners == "eof"
    if ends_at_eof and not rest:
        body: list[str] = []
        for _, row in rows:
            if row.strip() == "EOF":
                return Line(line.number, 0, command, "\n".join(body))
            body.append(row)
        raise line.refused("starts a banner that has no closing EOF line")
    if ends_at_eof or _ONE_LINE_BANNER.match(rest):
        return line
    delimiter = "^C" if rest.startswith("^C") else rest[0]
    body = [rest[len(delimiter) :]]
    while delimiter not in body[-1]:
        if (following := next(rows, None)) is None:
            raise line.refused(f"starts a banner that has no closing {delimiter!r}")
        body.append(following[1])
    return Line(line.number, 0, command, "\n".join(body).partition(delimiter)[0])
