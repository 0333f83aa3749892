"""Checks a user's config text, and refuses any line that would not stay configuration."""

from __future__ import annotations

import re

from sproxy.configtree.parser import (
    Line,
    in_braces,
    nested,
    set_lines,
    split,
    without_block_comments,
)
from sproxy.configtree.syntaxes import own_syntax
from sproxy.core.errors import Refused
from sproxy.platforms.definition import UNDEFINED, Platform, compiled

MAX_TEXT = 32 * 2**20

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_ENTER = re.compile(r"conf(?:ig(?:ure)?)?(?: t(?:erm(?:inal)?)?)?|system-view")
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


def check_size(text: str) -> None:
    if len(text) > MAX_TEXT:
        raise Refused(f"the config is larger than {MAX_TEXT >> 20} MB")


def check_replacement(text: str) -> None:
    """A template that renders only its comments would wipe the device."""
    rows = (line.text for line in split(without_block_comments(text), UNDEFINED))
    if all(row.lower() in _LEAVE or _ENTER.fullmatch(row) for row in rows):
        raise Refused("the replacement config is empty")


def checked(text: str, platform: Platform) -> list[Line]:
    """A user's lines, without the `configure terminal` and `end` that may stand around them."""
    check_size(text)
    if syntax := own_syntax(platform):
        return syntax.statements(text, platform)
    if platform.is_flat and platform.config.braces and in_braces(text):
        return _flattened(text, platform)
    lines = list(split(text, platform))
    if lines and _ENTER.fullmatch(lines[0].text):
        del lines[0]
    is_config = compiled(platform.config.not_commands).match
    while lines and lines[-1].text.lower() in _LEAVE and not is_config(lines[-1].text):
        lines.pop()
    for line in lines:
        if found := _CONTROL.search(line.text + (line.body or "")):
            raise line.refused(f"holds the control character {found[0]!r}")
        if _is_exec(line.text, platform):
            raise line.refused("is a command, not configuration; remove it, or run it with net.cli")
        is_text = line.is_banner or compiled(platform.config.promptless).match(line.text)
        for row in () if is_text else (line.body or "").splitlines():
            leaves = EXIT.fullmatch(row.strip()) or _is_exec(row, platform)
            if leaves and not is_config(row.strip()):
                raise line.refused(f"holds {row.strip()!r}, which is a command, not configuration")
    return lines


def _flattened(text: str, platform: Platform) -> list[Line]:
    """A config in braces, as the `set` lines that can be typed."""
    if re.search(r"^\s*(?:replace|delete):", text, re.MULTILINE):
        raise Refused("`replace:` and `delete:` cannot be typed; write `delete` and `set` lines")
    return checked("\n".join(set_lines(nested(text, platform))), platform)


def _is_exec(text: str, platform: Platform) -> bool:
    word = text.split()[0].lower()
    if compiled(platform.config.chained).search(text):
        return True
    if compiled(platform.config.not_commands).match(text):
        return False
    if platform.is_flat:
        return word not in _STATEMENTS
    if word in _ALSO_CONFIG or _CONFIG_FORMS.match(text):
        return False
    return any(command.startswith(word) for command in (*_EXEC, *platform.config.commands))
