"""Tells a device's refusal from an answer that merely mentions an error."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import filterfalse, islice

from sproxy.core.errors import Rejected
from sproxy.platforms.definition import UNDEFINED, Driver, Platform, compiled

_REFUSAL = re.compile(
    r"""
      %+\s*(?:invalid|incomplete|ambiguous|unknown|unrecogni[sz]ed|bad\ |error|parse\ error
           |permission\ denied|access\ denied|authorization\ (?:failed|denied)|too\ many\ param
           |this\ command\ is\ not|command\ (?:incomplete|not|rejected|authorization)
           |unavailable\ command|wrong\ param|there\ is\ no\ matched|not\ supported)
    | command\ authorization\ failed | command\ rejected | command\ fail\.
    | (?:syntax\ error|unknown\ command|invalid\ (?:input|command|syntax|range)
         |(?:incomplete|ambiguous|unrecognized)\ (?:command|input)|missing\ argument
         |permission\ denied|bad\ command|unknown\ action|command\ parse\ error)\b
    | error:\  | (?:minor|major):\ (?:cli|mgmt_core)\b | line\ has\ invalid\ autocommand
    | (?:cli|nms)\w{3}\d{4}\ +(?:invalid|incomplete|ambiguous)\b
    | (?:available\ commands|next\ possible\ completions):$
    | translating\ ".*domain\ server
    | (?:[\w/-]+:\ ){1,2}(?:line\ \d+:\ |\d+:\ )?\S+:\ (?:command\ )?not\ found$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PREAMBLE = re.compile(
    r"[-\s]*\^*[-\s]*|Load for five secs.*|Time source is .*|No time source.*"
    r"|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) \w{3} +\d+ \d\d:\d\d:[\d.]+ \S+"
)
_DENIED = re.compile(r"authoriz|permission|access denied", re.IGNORECASE)
#: A refusal is short. Anything longer is an answer, however it begins.
_LONGEST = 2000
#: How many lines of a long rejection are quoted.
_QUOTED = 8
#: A caret under the command, and then an error. No answer starts like that.
_POINTED = re.compile(r"(?:.*\n)?[ -]*\^ *\n\s*(.+)")


def refusal(command: str, reply: str, platform: Platform = UNDEFINED) -> str | None:
    """The device's error message, if that is all that `reply` holds."""
    if (pointed := _POINTED.match(reply)) and _refuses(pointed[1], platform):
        return rejection(command, reply[pointed.start(1) :][:_LONGEST], platform)
    if len(reply) > _LONGEST + len(command):
        return None
    # Ten are enough to tell an echo and a refusal of eight lines from anything longer.
    lines = [*map(str.strip, islice(filterfalse(_PREAMBLE.fullmatch, reply.splitlines()), 10))]
    if lines and command.strip() and lines[0].endswith(command.strip()) and len(lines) > 1:
        lines = lines if _refuses(lines[0], platform) else lines[1:]
    if lines and len(lines) <= 8 and _refuses(lines[0], platform):
        return " ".join(lines)
    return None


def rejection(command: str, reply: str, platform: Platform = UNDEFINED) -> str | None:
    """The error in the reply to a config line, a commit or a save, wherever in the reply it is."""
    lines = [*map(str.strip, filterfalse(_PREAMBLE.fullmatch, reply.splitlines()))]
    for at, line in enumerate(lines):
        if _refuses(line, platform) and line != command.strip():
            return " ".join(lines[at if at >= _QUOTED else 0 : at + _QUOTED])[:_LONGEST]
    return None


def _refuses(line: str, platform: Platform) -> bool:
    return bool(_REFUSAL.match(line) or compiled(platform.terminal.rejections).match(line))


def judge(
    exchanges: Sequence[tuple[str, str]], platform: Platform, driver: Driver | None = None
) -> None:
    """Raise `Rejected` unless these commands and replies amount to an answer.

    With `driver`, they are a getter's, which may try commands that it can do without. Of a
    driver that is not known here, one accepted command is taken as enough.
    """
    refused = [
        Rejected(command, cause)
        for command, reply in exchanges
        if (cause := refusal(command, reply, platform)) is not None
    ]
    for error in refused:
        if driver is None or len(refused) == len(exchanges) or _DENIED.search(error.reply):
            raise error
        optional = driver.optional_commands
        if optional is not None and not compiled(optional).match(error.command):
            raise error
