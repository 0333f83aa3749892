"""What a dry run may send: only commands that are known to change nothing."""

from __future__ import annotations

import re

from sproxy.core.errors import DryRun
from sproxy.platforms.definition import UNDEFINED, Platform, compiled

_READS = re.compile(
    r"(?:(?:do|run) +)?(?:sh(?:ow?)?|dis(?:p(?:l(?:ay?)?)?)?|ping6?|trace(?:route6?|rt)?|dir|more"
    r"|file +(?:show|list)|admin +(?:show|display-config)|get +(?:system|router|hardware))(?: |$)"
    r"|term(?:inal)? +(?:len(?:gth)?|wid(?:th)?|pager) |set +cli +screen-|enable$|$"
)
#: These start like a read, and are none.
_LOOKALIKES = re.compile(
    r"(?:do +)?sh(?: *$| +(?:[-./~<'\"$]|\S*(?:/|\.sh\b)))|run +sh\b"  # a shell, or `shutdown`
    r"|(?:sh\w* +tech.* (?:file|logto)|dis\w* +diag\S* +\S+)\b"  # they write a file
    r"|(?:sh|dis).* clear(?:_\w+)?(?: |$)"  # some counters are shown and then cleared
)
#: A second command, or a redirection. A `>` with nothing after it names no file.
_CHAINS = re.compile(r"[;`&]|>.|[$<]\(")
_QUOTED = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'""")
#: Programs that a real shell runs, so that any bare `|` after one of them starts another.
_PROGRAMS = ("grep", "egrep", "head", "tail", "wc")
_FILTERS = (
    *("include", "exclude", "begin", "section", "count", "json-pretty", "xml", "no-more", "nz"),
    *("match", "except", "find", "last", "display", "compare", "trim", "resolve", *_PROGRAMS),
)
_REDIRECTIONS = ("redirect", "tee", "append")
#: What writes or runs something after a pipe, on some platform.
_WRITERS = (
    *_REDIRECTIONS,
    *("save", "email", "request", "sed", "awk", "vsh", "sh", "bash", "xargs", "source", "file"),
    *("utility", "cli", "run", "python", "sort", "diff", "less"),
)
#: They also start one of those, but only on platforms that refuse them as ambiguous.
_SHORT_FILTERS = ("b", "d", "e", "se")
_CONFIG_MODE = re.compile(r"(?:conf(?:ig(?:ure)?)?|system-view|edit)(?: |$)", re.IGNORECASE)


def is_read_only(command: str, platform: Platform = UNDEFINED) -> bool:
    """With no `platform`, it must be so on any network device."""
    config = platform.config
    if command.strip(" ") in (config.running, config.startup, *config.reads):
        return True
    if (files := platform.maintenance.files) and files.only_reads(command):
        return True
    command = command.strip(" ").lower()
    head, *pipes = command.split("|")
    head = head.rstrip(" ")
    if not command.isprintable() or _CHAINS.search(command):
        return False
    if not _READS.match(head) or _LOOKALIKES.match(head):
        return bool(compiled(platform.getters.read_only).fullmatch(command))
    if "dis" in head.split()[:2] and not platform.terminal.has_display:
        return False
    if "sh" in head.split()[:1] and platform.terminal.unix_shell:
        return False
    return not pipes or _only_filters(command, platform)


def _only_filters(command: str, platform: Platform) -> bool:
    """Whether each `|` starts a filter, or is the "or" in a filter's pattern."""
    one_filter, shell = platform.terminal.one_filter, platform.terminal.unix_shell
    bare = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), command)
    for number, pipe in enumerate(re.finditer(r"\|( *([^| ]*)([^|]*))", command)):
        text, word, arguments = pipe.groups()
        writers = _REDIRECTIONS if one_filter else _WRITERS
        writes = any(name.startswith(word) for name in writers)
        short = word in _SHORT_FILTERS or (word == "s" and platform.terminal.has_section_filter)
        if short or (not writes and any(name.startswith(word) for name in _FILTERS)):
            shell = shell or word in _PROGRAMS
            if word == "find" and " -" in arguments:  # Unix's, which can delete
                return False
        elif writes or not number:
            return False
        elif one_filter:  # the rest is the pattern, unless IOS's own shell is switched on
            if command.startswith(" | ", pipe.start() - 1):
                return False
        elif bare[pipe.start()] == "|" and (shell or " " in text.rstrip()):
            return False
    return True


def starts_as(line: str, commands: tuple[str, ...]) -> bool:
    """Whether a line starts with one of these commands, or with an abbreviation of it."""
    typed = line.lower().split()
    return any(
        len(typed) >= len(words) and all(map(str.startswith, words, typed))
        for words in map(str.split, commands)
    )


def refuse(what: str) -> DryRun:
    return DryRun(f"{what} is not known to be read-only, so a dry run does not send it")


def check_command(command: str, platform: Platform) -> None:
    if not is_read_only(command, platform):
        raise refuse(repr(command))


def check_preparation(text: str) -> None:
    """A platform's login steps are trusted, unless they enter config mode."""
    if _CONFIG_MODE.match(text.strip()):
        raise DryRun(
            f"netmiko logs in to this platform with {text.strip()!r}, which a dry run does not send"
        )
