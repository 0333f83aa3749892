"""The check that every text passes before it is sent: it holds only what the user meant."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sproxy.configtree.parser import split, without_block_comments
from sproxy.configtree.text import check_size
from sproxy.core.errors import DeviceError, Refused
from sproxy.platforms.sanitize import REMOVED, sanitized

if TYPE_CHECKING:
    from sproxy.context import DeviceContext
    from sproxy.platforms.definition import Platform

_ODD_SPACE = re.compile("[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]")
#: A byte order mark starts each of several files that were joined.
_BYTE_ORDER_MARK = re.compile("^\ufeff", re.MULTILINE)
#: What word processors make of hyphens, quotes and dots, and what a wrong encoding leaves.
_LOOKALIKE = re.compile("[\xab\xb4\xbb\u2010-\u2015\u2018-\u201f\u2026\u2032\u2033\u2212\ufffd]")
#: After one of these words, the rest of the line is for people to read.
_FREE_TEXT = re.compile(
    r"(?<![\w-])(?<!username )(?<!user )(?<!community )(?:description|remark|comments?|alias"
    r"|annotate|banner|[\w-]{1,20}-banner|header|location|contact|message|announcement|buffer)"
    r"[\s=>\"]"
)
#: Where config has braces, a comment may follow a statement.
_TRAILING_COMMENT = re.compile(r"(?<=[;{}]) +#")
_QUOTE = re.compile(r'(?<!\\)"')
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_MASK = re.compile(rf"{re.escape(REMOVED)}|<secret hidden>|(?<![^\s\"=])\*{{8,}}(?![^\s\";])")
#: Other tools' masks, and some devices' own. They could be text where no secret stands.
_SHORT_MASK = re.compile(r"(?<![^\s\"=])(?:\*{3,}|<(?i:hidden|redacted|omitted)>)(?![^\s\";])")
_PROBE = "Zq7probe"
_UNRENDERED = re.compile(r"\{\{-? *[\w'\"(][^{}]{0,500}\}\}|\{%[-+]? *[a-z]+ [^%]{0,500}%\}")
_PAGER = re.compile(r"(?i)-- ?\(?more(?: \d+%)?\)? ?--")
_PROMPT = re.compile(
    r"\s*(?:\w[\w.@:/-]*(?:\([\w./: -]*\))?[#>]|[\w.-]+ \([\w./-]+\) #"
    r"|\[[~*]?\w[\w@./: -]*\](?!;)|<[\w.-]+>(?:sys|dis))"
)
#: Any line that has something wrong with it matches this, and few others do.
_SUSPECT = re.compile(r"[^\t\n\r -~]|[#>\]]|\*\*\*|\{[{%]|--|sdb://|None|!!null")


def vet(ctx: DeviceContext, text: str) -> str:
    """Give the text to send, or refuse it with the line at fault."""
    ctx.inventory.missing.refuse_change(ctx.name)
    check_size(text)
    if not text.isascii():
        text = _ODD_SPACE.sub(" ", _BYTE_ORDER_MARK.sub("", text))
    if not _SUSPECT.search(text):
        return text
    held: set[str] | None = None
    for number, row, command in _rows(text, ctx.platform):
        if not _SUSPECT.search(row):
            continue
        if _is_masked(command):
            raise Refused(
                f"line {number} holds a mask in place of a secret, as a sanitized backup or "
                "masked output does; put the secret back, or remove the line"
            )
        if fault := _fault(row, command):
            # An edit of the running config must not be stopped by a line that was there before.
            held = _running_lines(ctx) if held is None else held
            if row.strip() not in held:
                raise Refused(f"line {number} {fault}")
    return text


def _rows(text: str, platform: Platform) -> Iterator[tuple[int, str, str]]:
    """Each line but the comments: its number, its text, and the part that is not free text."""
    banners: set[int] = set()
    for line in split(text, platform) if "banner" in text else ():
        if line.is_banner:
            # Where a banner ends at EOF, its text starts on the line after the command.
            length = str(line.body).count("\n") + 1 + (platform.config.banners == "eof")
            banners.update(range(line.number, line.number + length))
    in_quotes = False
    for number, row in enumerate(re.split(r"\r\n|\r|\n", without_block_comments(text)), 1):
        if number in banners:
            yield number, row, ""
        elif in_quotes:
            in_quotes = len(_QUOTE.findall(row)) % 2 == 0
            yield number, row, ""
        elif row.lstrip().startswith(("!", "#")):
            continue
        elif free := _FREE_TEXT.search(row):
            rest = row[free.end() - 1 :].lstrip(" =")
            is_open = rest.startswith('"') and len(_QUOTE.findall(rest)) == 1
            # Where config is indented, a quote is a character like any other.
            in_quotes = is_open and not platform.config.banners
            yield number, row, row[: free.start()]
        elif comment := _TRAILING_COMMENT.search(row):
            yield number, row, row[: comment.start()]
        else:
            yield number, row, row


def holds_mask(text: str) -> bool:
    """Whether sproxy has taken a secret out of a config, even from its free text."""
    return REMOVED in text


def _is_masked(command: str) -> bool:
    return bool(_MASK.search(command)) or _stands_for_secret(_SHORT_MASK, command)


def _stands_for_secret(word: re.Pattern[str], command: str) -> bool:
    probed, count = word.subn(_PROBE, command)
    return count > 0 and sanitized(probed).count(_PROBE) < count


def _fault(row: str, command: str) -> str:
    """What is wrong with a line, or "". The line is not quoted, as it may hold a secret."""
    if control := _CONTROL.search(command.strip()):
        return f"holds the control character {control[0]!r}"
    for column, char in enumerate("" if command.isascii() else command, 1):
        if _LOOKALIKE.match(char) or unicodedata.category(char) == "Cf":
            name = unicodedata.name(char, "").lower()
            return f"holds U+{ord(char):04X} ({name}) in column {column}; type that word again"
    if _UNRENDERED.search(row):
        return (
            "holds Jinja that was not rendered; load a template with net.load_template, and "
            "check that the roster can resolve each variable"
        )
    if "sdb://" in row:
        return "holds an sdb:// reference, and not its value; fetch it with salt['sdb.get']"
    if "!!null" in row or _stands_for_secret(re.compile(r"(?<!\S)None(?!\S)"), command):
        return "holds a null in place of a value; set the variable that it comes from"
    if pager := _PAGER.search(command):
        return f"holds a pager's {pager[0]!r}, pasted from a terminal; remove it"
    if prompt := _PROMPT.match(command):
        return f"starts with the prompt {prompt[0].strip()!r}, pasted from a terminal; remove it"
    return ""


def _running_lines(ctx: DeviceContext) -> set[str]:
    from sproxy.changes.backends import read_config

    if not ctx.can_connect:
        return set()
    try:
        return {row.strip() for row in read_config(ctx).splitlines()}
    except DeviceError:
        return set()
