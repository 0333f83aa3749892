"""Removes the secrets that only a device knows, from configs, diffs and messages.

The rules here and in `secret_lines` hold for every platform. A definition's `secrets` add to them.
Only the lines that hold a hint are looked at, so the time is linear, and small for most text.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from sproxy.platforms.definition import UNDEFINED, Platform, compiled
from sproxy.platforms.secret_lines import HINTS, LINE_START, Span, assigned_in, secrets_in

REMOVED = "<removed>"
_HINTS = (*HINTS, "$", "://", "%^%", "%@%", "%+%", "{s", "{md5", "{crypt")
#: Secrets by their shape alone: crypt's and Huawei's hashes, LDAP's, and a URL's password.
_SHAPED = re.compile(
    r"""(\$(?:\d\w?|[a-z]|sha\d+|pbkdf2[\w-]{0,9}|argon2\w{0,2}|apr1)\$[^\s;"']+"""
    r"""|%[\^@+]%[#@]\S+|\{(?i:s?sha\d*|s?md5|crypt)\}[^\s;"']+)"""
    r"""|://[^\s:/@]{1,256}:(?!\d+/)([^\s@]{1,256})@"""
)
_LONG_WORD = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{32,}=*")
#: Turns each character of such a word into an x, so that a plain search finds one.
_WORD_MAP = bytes(120 if re.match(rb"[A-Za-z0-9+/]", bytes([n])) else 32 for n in range(256))
_HEX = re.compile(r"(?:0x)?[0-9a-fA-F]+")
_CHANGE_OF_KIND = re.compile(r"[a-z][A-Z]|[A-Za-z][0-9]")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----\s*(.+?)(?:\n?[-+ ]?-----END |\Z)", re.S
)
#: Sections in which a name is a community, as in RouterOS and FortiOS, and that name.
_COMMUNITIES = re.compile(
    r"/snmp community\b.*?(?=^[-+ ]*/|\Z)|config system snmp community\b.*?(?=^[-+ ]?end|\Z)",
    re.S | re.M,
)
_NAME = re.compile(r"""(?<![\w-])(?:name=(?:\\\s+)?|set name )("(?:[^"\\\n]|\\.)*"|\S+)""")
#: Junos's routing policy, in a config or a diff. Its communities are BGP's.
_POLICY = re.compile(
    r"^policy-options \{.*?(?=^\S|\Z)|^\[edit policy-options\b.*?(?=^\[edit|\Z)", re.S | re.M
)
_FREE_TEXT = re.compile(
    LINE_START + r"(?:(?:\d+ |access-list \S+ )?(?:description|remark|show|display)"
    r"|snmp-server (?:location|contact)) "
)
#: In free text, a word is a secret if it follows one of these and is no ordinary word.
_TOLD = re.compile(
    r"(?i:(?<!'s )\b(?:password|passphrase|secret|community)(?: is|:)? )(?:\d )?"
    r"""(?=[^\s/]{0,64}\d)(?=\S{0,64}[A-Za-z])([^\s'"`]*[^\s'"`.,;:)])"""
)
#: No command has these words, so a clause that has one is a sentence.
_ENGLISH = re.compile(
    r"(?<![\w'\"-])(?:the|is|are|was|were|be|has|have|had|of"
    r"|for|with|and|or|not|its?|this|that|your?|must|needs?|takes?|cannot|does|did|than|such"
    r"|unknown|wrong|missing|invalid|bad|failed|denied|refused|rejected|expired|required|changed"
    r"|trying|succeeded|g[aio]ve|got|only|without|token)(?![\w-])",
    re.I,
)
#: These start a command, even within a sentence, and whatever words follow.
_COMMAND = re.compile(
    r"(?<!\S)(?:(?:snmp|tacacs|radius)-server |"
    r"(?:username|neighbor) (?!and |or )\S+ (?:password|secret|priv))"
)
_QUOTED = re.compile(r"""(?<![^\s(\[{=:])b?(['"`])((?:(?!\1)[^\\]|\\.){1,4000})\1(?!\w)""")
_CLAUSE = re.compile(r"(?:[^:;.,]|[:;.,](?! )|(?<=password):|(?<=community name):)+", re.I)
_ESCAPED_LINE = re.compile(r"(?:[^\\]|\\[^nr]|\\$)+|\\[nr]")
_ANY_WORD = re.compile(r"""[^\s'"`]*[^\s'"`.,;:)]""")
#: What a message puts where the user would put a secret.
_EXAMPLE = re.compile(r"(?:value|TOKEN|TEXT|Bearer|\.\.\.)[\]};,`]*")
#: Not secrets: what is masked already, and what only names a secret.
_STANDS_IN = re.compile(r"""["']?(?:\*{8,}|<removed>|sdb://\S+|\{\{.*)?["']?,?""")


def may_hold_secrets(text: str, platform: Platform = UNDEFINED) -> bool:
    """A quick test. If it says no, nothing here changes the text, or any text within it."""
    lower = text.lower()
    return any(map(lower.__contains__, _HINTS)) or bool(platform.config.secrets) or _has_run(text)


def sanitized(config: str, platform: Platform = UNDEFINED) -> str:
    """A config, a diff or a device's reply, with `REMOVED` in place of each secret."""
    spans = [*_anywhere(config, platform), *_by_line(config, _in_config)]
    if "policy-options" in config:
        spans = _outside_policy(config, spans)
    if _has_run(config):
        spans += [word.span() for word in _LONG_WORD.finditer(config) if _is_random(word[0])]
    return _without(config, spans)


def sanitized_message(message: str, platform: Platform = UNDEFINED) -> str:
    """An error or a log record, whose own words stay, without the secrets in what it quotes."""
    spans = [*_anywhere(message, platform), *_by_line(message, _in_message)]
    if platform.config.secrets:
        for quoted in _QUOTED.finditer(message):
            spans += _moved(_by_platform(quoted[2], platform), quoted.start(2))
    spans = [span for span in spans if not _EXAMPLE.fullmatch(message, *span)]
    # A device may repeat the one word that it objects to.
    if words := {message[start:end] for start, end in spans if end - start > 3}:
        spans += [word.span() for word in _ANY_WORD.finditer(message) if word[0] in words]
    return _without(message, spans)


def platform_secrets(text: str, platform: Platform) -> list[str]:
    """The secrets that the platform's own patterns find."""
    return [text[start:end] for start, end in _by_platform(text, platform)]


def _has_run(text: str) -> bool:
    return b"x" * 32 in text.encode("ascii", "replace").translate(_WORD_MAP)


def _is_random(word: str) -> bool:
    """Whether a long word is hex or Base64, and not a name or a path."""
    if _HEX.fullmatch(word) or word.endswith("="):
        return True
    return len(_CHANGE_OF_KIND.findall(word)) * 7 >= len(word)


def _anywhere(text: str, platform: Platform) -> Iterator[Span]:
    """The secrets that it takes more than one line, or the platform, to find."""
    yield from _by_platform(text, platform)
    if "PRIVATE KEY" in text:
        yield from (key.span(1) for key in _PRIVATE_KEY.finditer(text))
    if "snmp community" in text:
        for section in _COMMUNITIES.finditer(text):
            yield from (name.span(1) for name in _NAME.finditer(text, *section.span()))


def _by_platform(text: str, platform: Platform) -> Iterator[Span]:
    for pattern in platform.config.secrets:
        rule, offset = compiled(f"{LINE_START}(?:{pattern})"), 0
        for line in text.split("\n"):
            if found := rule.match(line):
                groups = [found.span(n + 1) for n in range(rule.groups) if found[n + 1]]
                yield from _moved(groups if rule.groups else [(found.end(), len(line))], offset)
            offset += len(line) + 1


def _by_line(text: str, find: Callable[[str], Iterable[Span]]) -> Iterator[Span]:
    """Apply `find` to each line that holds a hint. A backslash at its end continues a line."""
    lower = text.replace("\u0130", "I").lower()  # the one letter that grows in lower case
    starts = set()
    for hint in filter(lower.__contains__, _HINTS):
        at = lower.find(hint)
        while at >= 0:
            starts.add(text.rfind("\n", 0, at) + 1)
            at = lower.find(hint, _line_end(text, at))
    end = 0
    for start in sorted(starts):
        if start >= end:
            end = _line_end(text, start)
            while end < len(text) and text.endswith(("\\", "\\\r"), start, end):
                end = _line_end(text, end + 1)
            line = text[start:end]
            yield from _moved(find(line), start)
            if "$" in line or "%" in line or "{" in line or "://" in line:
                for found in _SHAPED.finditer(text, start, end):
                    yield found.span(found.lastindex or 0)


def _line_end(text: str, at: int) -> int:
    end = text.find("\n", at)
    return len(text) if end < 0 else end


def _in_config(line: str) -> Iterable[Span]:
    return _in_free_text(line) if _FREE_TEXT.match(line) else secrets_in(line)


def _in_free_text(text: str) -> Iterator[Span]:
    return (told.span(1) for told in _TOLD.finditer(text))


def _in_message(line: str) -> Iterator[Span]:
    if line.startswith(("+", "-")):  # a diff
        yield from _in_config(line)
        return
    for quoted in _QUOTED.finditer(line):
        for part in _ESCAPED_LINE.finditer(quoted[2]):
            yield from _moved(_in_config(part[0]), quoted.start(2) + part.start())
    blanked = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), line)
    if '":' in line:  # JSON, whose names and values fall into different clauses
        yield from assigned_in(line)
    if command := _COMMAND.search(blanked):
        yield from _moved(_in_config(line[command.start() :]), command.start())
    for clause in _CLAUSE.finditer(blanked):
        find = _in_free_text if _ENGLISH.search(clause[0]) else _in_config
        yield from _moved(find(line[clause.start() : clause.end()]), clause.start())


def _outside_policy(config: str, spans: list[Span]) -> list[Span]:
    names: set[int] = set()
    for section in _POLICY.finditer(config):
        found = re.finditer(r"(?m)^[-+ ]*community ", section[0])
        names.update(section.start() + keyword.end() for keyword in found)
    return [span for span in spans if span[0] not in names]


def _moved(spans: Iterable[Span], offset: int) -> list[Span]:
    return [(start + offset, end + offset) for start, end in spans]


def _without(text: str, spans: list[Span]) -> str:
    """Neighbouring secrets become one, so that nothing tells how many words a phrase has."""
    pieces: list[str] = []
    shown = 0
    for start, end in sorted(spans):
        if end <= shown or _STANDS_IN.fullmatch(text, start, end):
            continue
        between = text[shown:start]
        if not pieces or between.strip(" "):
            pieces += [between, REMOVED]
        shown = end
    return "".join(pieces) + text[shown:]
