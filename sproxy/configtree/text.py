"""Splits config text into lines, and refuses any that would not stay configuration."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sproxy.core.errors import DeviceError
from sproxy.platforms.dialects import Dialect
from sproxy.platforms.volatile import VOLATILE

MAX_TEXT = 32 * 2**20
MAX_DEPTH = 32

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_BANNER = re.compile(r"banner +(?:config-save|exec|incoming|login|motd|prompt-timeout|slip-ppp)\b")
#: IOS XR takes these whole, in the place of any with the same name.
_BLOCK = re.compile(
    r"route-policy [^\s(]+(?: ?\(.*\))?"
    r"|(?:(?:prefix|as-path|(?:large-)?community|rd|tag|ospf-area)-set|extcommunity-set \S+) \S+"
)
_ENTER = re.compile(r"conf(?:ig(?:ure)?)?(?: t(?:erm(?:inal)?)?)?|system-view")
_JUNOS_COMMENT = re.compile(r"^[ \t]*/\*.*?(?:\*/|\Z)", re.MULTILINE | re.DOTALL)
_LEAVE = ("end", "return")
EXIT = re.compile(r"exi?t?|quit|exit-[\w-]+", re.IGNORECASE)
#: Several platforms run these even in config mode, under any abbreviation.
_EXEC = (
    *("abort", "bash", "cd", "clear", "commit", "configure", "copy", "debug", "delete", "disable"),
    *("do", "do-exec", "end", "erase", "format", "install", "logout", "mkdir", "ping", "python"),
    *("reboot", "reload", "rename", "request", "reset", "return", "rmdir", "rollback", "run"),
    *("save", "scp", "ssh", "start-shell", "tclsh", "telnet", "traceroute", "undebug", "write"),
    "zerotouch",
)
#: Config keywords, or their usual short forms, that also start or are one of those.
_ALSO_CONFIG = frozenset(("de", "en", "lo", "log", "ro", "ssh", "trace", "config", "start", "sta"))
_CONFIG_FORMS = re.compile(
    r"reload delay|install feature-set|debug-|telnet (?:vrf \S+ )?(?:ipv[46] )?(?:server|timeout) "
    r"|format ipfix |telnet [\d.]+ \d+\.[\d.]+ ",
    re.IGNORECASE,
)
_STATEMENTS = frozenset(
    (
        *("set", "delete", "activate", "deactivate", "annotate", "insert", "rename", "copy"),
        *("protect", "unprotect", "wildcard", "edit", "top", "up", "comment"),
    )
)


class Refused(DeviceError):
    """A definite no, from sproxy or the device. The session still works."""


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    indent: int
    text: str
    #: What a banner says, or the rest of an IOS XR block. `text` is then only the command.
    body: str | None = None

    @property
    def is_banner(self) -> bool:
        return self.body is not None and self.text.startswith("banner ")

    def refused(self, why: str) -> Refused:
        return Refused(f"line {self.number} ({self.text!r}) {why}")


def split(text: str, dialect: Dialect) -> Iterator[Line]:
    """The lines that mean something. A banner or a block is one line, and comments are dropped."""
    rows = enumerate(re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff")), 1)
    outermost = len(text)
    for number, row in rows:
        bare = row.strip()
        if not bare or bare[0] in "!#" or VOLATILE.fullmatch(bare):
            continue
        line = Line(number, len(row.expandtabs(4)) - len(row.expandtabs(4).lstrip()), bare)
        if dialect.banners and (banner := _BANNER.match(bare)):
            line = _banner(line, banner, row.lstrip(), rows, dialect)
        elif dialect.name == "iosxr" and line.indent <= outermost and _BLOCK.fullmatch(bare):
            line = _block(line, rows)
        outermost = min(outermost, line.indent)
        yield line


def _block(line: Line, rows: Iterator[tuple[int, str]]) -> Line:
    closing = "end-policy" if line.text.startswith("route-policy") else "end-set"
    body: list[str] = []
    for _, row in rows:
        if row.strip() == closing:
            return Line(line.number, line.indent, line.text, "\n".join([*body, closing]))
        if row.strip():
            body.append(
                row[line.indent :].rstrip() if row[: line.indent].isspace() else row.rstrip()
            )
    raise line.refused(f"starts a block that has no closing {closing}")


def _banner(
    line: Line, start: re.Match[str], row: str, rows: Iterator[tuple[int, str]], dialect: Dialect
) -> Line:
    rest, command = row[start.end() :].lstrip(), " ".join(start[0].split())
    if dialect.banners == "eof" and not rest:
        body: list[str] = []
        for _, row in rows:
            if row.strip() == "EOF":
                return Line(line.number, 0, command, "\n".join(body))
            body.append(row)
        raise line.refused("starts a banner that has no closing EOF line")
    if dialect.banners == "eof" or re.match(r"(?:line|file|default)\b|$", rest):  # FRRouting's
        return line
    delimiter = "^C" if rest.startswith("^C") else rest[0]
    body = [rest[len(delimiter) :]]
    while delimiter not in body[-1]:
        if (following := next(rows, None)) is None:
            raise line.refused(f"starts a banner that has no closing {delimiter!r}")
        body.append(following[1])
    return Line(line.number, 0, command, "\n".join(body).partition(delimiter)[0])


def check_size(text: str) -> None:
    if len(text) > MAX_TEXT:
        raise Refused(f"the config is larger than {MAX_TEXT >> 20} MB")


def check_replacement(text: str) -> None:
    """A template that renders only its comments would wipe the device."""
    rows = (line.text for line in split(_JUNOS_COMMENT.sub("", text), Dialect()))
    if all(row.lower() in _LEAVE or _ENTER.fullmatch(row) for row in rows):
        raise Refused("the replacement config is empty")


def checked(text: str, dialect: Dialect) -> list[Line]:
    """A user's lines, without the `configure terminal` and `end` that may stand around them."""
    check_size(text)
    lines = list(split(text, dialect))
    if lines and _ENTER.fullmatch(lines[0].text):
        del lines[0]
    while lines and lines[-1].text.lower() in _LEAVE:
        lines.pop()
    for line in lines:
        if found := _CONTROL.search(line.text + (line.body or "")):
            raise line.refused(f"holds the control character {found[0]!r}")
        if _is_exec(line.text, dialect):
            raise line.refused("is a command, not configuration; remove it, or run it with net.cli")
        for row in () if line.is_banner else (line.body or "").splitlines():
            leaves = EXIT.fullmatch(row.strip()) or _is_exec(row, dialect)
            if leaves and not re.match(r"\s*delete \S*community ", row):
                raise line.refused(f"holds {row.strip()!r}, which is a command, not configuration")
    return lines


def _is_exec(text: str, dialect: Dialect) -> bool:
    word = text.split()[0].lower()
    if dialect.flat:
        return word not in _STATEMENTS
    if dialect.name == "nxos" and re.search(r"(?:^|\s);", text):  # it chains commands
        return True
    if word in _ALSO_CONFIG or _CONFIG_FORMS.match(text):
        return False
    return any(command.startswith(word) for command in _EXEC)
