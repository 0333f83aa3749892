"""Reads an owning text into lines, and writes commands as a text that any backend takes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from sproxy.configtree.parser import MAX_DEPTH, Line, listed_values
from sproxy.configtree.text import check_size, checked
from sproxy.core.errors import Refused
from sproxy.platforms.definition import Platform

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|/\*.*?\*/|#[^\n]*|[][{};\n]|[^][{};\s]+', re.DOTALL)
_STARTS_WITH_PATH = re.compile(r"^\s*(?:set|delete|edit|(?:de)?activate) [^{\n]*$", re.MULTILINE)
#: What a statement in braces may be tagged with, and the command that stands for it.
_TAGS = (("replace:", "delete"), ("delete:", "delete"))
_MARKS = (("inactive:", "deactivate"), ("protect:", "protect"))
#: Statements whose effect depends on a position, or on lines that they do not name.
_RELATIVE = ("edit", "top", "up", "rename", "copy", "wildcard", "annotate")
_DELIMITERS = ("^C", *"#%~@$&|=+")


def lines_of(text: str, platform: Platform) -> list[Line]:
    check_size(text)
    if not platform.is_flat:
        return checked(text, platform)
    if "{" in text and not _STARTS_WITH_PATH.search(text):
        text = "\n".join(_as_set_lines(text))
    elif text.lstrip().startswith("<"):
        raise Refused("owns takes `set` lines or text in braces, and not XML")
    lines = checked(text, platform)
    for line in lines:
        if line.text.split()[0] in _RELATIVE:
            raise line.refused("cannot be used with owns; write each line with its whole path")
    return lines


def _as_set_lines(text: str) -> Iterator[str]:
    """People put several statements on a line, which no device does when it shows a config."""
    if text.lstrip().startswith("{"):
        raise Refused("owns takes `set` lines or text in braces, and not JSON")
    paths: list[list[str]] = [[]]
    statement: list[str] = []
    # Some platforms end a statement with its line.
    tokens = _TOKEN.findall(text)
    ends = ("{", "}", ";" if ";" in tokens else "\n")
    is_empty = False
    for token in tokens:
        if token not in ends:
            statement += [] if token.startswith(("#", "/*", "\n")) else [token]
            continue
        tags = [word for word in statement if word in dict(_TAGS + _MARKS)]
        path = [*paths[-1], *statement[len(tags) :]]
        if statement or (token == "}" and is_empty):
            yield from (f"{verb} {' '.join(path)}" for tag, verb in _TAGS if tag in tags)
            if token != "{" and "delete:" not in tags:
                yield from listed_values(" ".join(["set", *path]))
            yield from (f"{verb} {' '.join(path)}" for tag, verb in _MARKS if tag in tags)
            is_empty = token == "{"
        statement = []
        if token == "{":
            paths.append(path)
        elif token == "}":
            paths.pop()
        if not 0 < len(paths) <= MAX_DEPTH:
            break
    if statement or len(paths) != 1:
        raise Refused("the text's braces do not match, or its last statement has no end")


def written(lines: Iterable[Line], platform: Platform) -> str:
    return "\n".join(" " * line.indent + _whole(line, platform) for line in lines)


def _whole(line: Line, platform: Platform) -> str:
    if line.body is None:
        return line.text
    if not line.is_banner:
        return f"{line.text}\n{line.body}"
    if platform.config.banners == "eof":
        return f"{line.text}\n{line.body}\nEOF"
    for mark in _DELIMITERS:
        if mark not in line.body:
            return f"{line.text} {mark}{line.body}{mark}"
    raise line.refused("holds every character that could end it")
