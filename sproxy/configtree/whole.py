"""The one test of whether a device's reply is its whole config.

Code that reads a device gets this test through `sproxy.connections.whole_config.whole_config`,
which first uses the enable secret on a device that withholds lines.
"""

from __future__ import annotations

import re

from sproxy.core.errors import Refused
from sproxy.platforms.definition import Platform, compiled
from sproxy.platforms.volatile import volatile_lines

_PAGER = re.compile(r"[-<( ]*-- ?\(?more\b.*|lines \d+-\d+\b.*", re.IGNORECASE)
_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|/\*.*?(?:\*/|\Z)', re.DOTALL)
#: A shorter reply is a notice, such as that the config is locked.
_FEWEST_LINES = 3


class NotWhole(Refused):
    """A reply is not the device's whole config."""


class Empty(NotWhole):
    """The reply holds no config at all."""


class Withheld(NotWhole):
    """The device left out lines that the account may not see."""


class CutOff(NotWhole):
    """The reply stops before the config's end."""

    #: As much as came, for a caller who was told to accept it.
    text = ""


def statements(config: str) -> list[str]:
    """The lines that are neither blank nor comments, without their indentation."""
    lines = (line.strip() for line in config.splitlines())
    return [line for line in lines if line and not line.startswith(("!", "#"))]


def require_whole(text: str, platform: Platform, source: str = "running") -> None:
    """Raise a kind of `NotWhole`, unless `text` can be the whole `source` config of a platform."""
    rows = [row for row in map(str.strip, text.splitlines()) if row]
    is_volatile = volatile_lines(platform).fullmatch
    steady = [row for row in rows if not is_volatile(row)]
    lines = [row for row in steady if not row.startswith(("!", "#"))]
    is_short = len(steady) < _FEWEST_LINES
    if is_short and platform.is_flat:
        is_short = not all(line.startswith("set ") for line in lines)
    only_the_end = lines == [platform.config.last_line]
    if not lines or (is_short and not only_the_end):
        said = " ".join(lines)[:200]
        raise Empty(f"the {source} config came back empty" + (f": {said}" if said else ""))
    if why := _cut_off(rows, lines, platform, source):
        error = CutOff(f"the {source} config came back cut off: {why}")
        error.text = text
        raise error
    if why := "it has no lines" if only_the_end else _withheld(rows, platform):
        raise Withheld(
            f"the device shows this account only part of its {source} config ({why}); "
            "use an account with full privilege, or set `secret` to the enable secret"
        )


def _has(rows: list[str], pattern: str) -> bool:
    return any(map(compiled(pattern).match, rows))


def _cut_off(rows: list[str], lines: list[str], platform: Platform, source: str) -> str:
    config = platform.config
    if _PAGER.fullmatch(lines[-1]):
        return "it stops at the pager's prompt"
    if lines[0].startswith("<") and lines[-1].endswith(">"):  # XML, which NETCONF has framed
        return ""
    has_no_end = source == "startup" and _has(rows, config.open_startup)
    if config.last_line and lines[-1] != config.last_line and not has_no_end:
        return f"its last line is not {config.last_line!r}"
    if config.braces and lines[0].endswith(("{", ";")):
        bare = _QUOTED_OR_COMMENT.sub("", "\n".join(lines))
        if bare.count("{") > bare.count("}"):
            return "its braces are not all closed"
    return ""


def _withheld(rows: list[str], platform: Platform) -> str:
    config = platform.config
    if config.withheld and any(config.withheld in row for row in rows):
        return f"it says {config.withheld}"
    for sign, words in config.always_shown.items():
        if not _has(rows, rf"(?:{'|'.join(words)}) ") and _has(rows, sign):
            return f"it has no {words[0]!r} line"
    return ""
