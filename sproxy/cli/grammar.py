"""Reading a command line.

argparse will not do: it takes `-config-dump` for `-c onfig-dump`, and cannot let options stand
among a function's arguments while honouring `--`.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from sproxy.cli.options import GROUPS, Option, Request
from sproxy.cli.salt_options import ABBREVIABLE, NEEDLESS, REFUSED, saltfile_words
from sproxy.core.errors import UsageError, suggest

OPTIONS: Mapping[str, Option] = MappingProxyType(
    {
        flag: option
        for options in (*(options for _, options in GROUPS), NEEDLESS, REFUSED)
        for option in options
        for flag in option.flags
    }
)
FUNCTION = re.compile(r"[A-Za-z_]\w*\.[A-Za-z_]\w*")
#: Not `-`, a negative number or a phrase such as `- item`, which are all arguments.
_OPTION = re.compile(r"--?[A-Za-z][^\s=]*(=.*)?|--[^\s\w]*\w\S*", re.DOTALL)
#: Word processors turn `--` into these. `--test` must not become an argument that way.
_DASHES = "-\u2010\u2011\u2012\u2013\u2014\u2212"
#: Given twice with different values, these are a mistake rather than a change of mind.
_EXCLUSIVE = frozenset({"tgt_type", "action", "settings.host_key_policy"})
_NO_HINT = "; see sproxy --help. A function's arguments are written key=value"


def parse(argv: Sequence[str]) -> Request:
    """Read the words after `sproxy`, and whatever they say to read besides."""
    request = _read(argv, Request())
    if request.args_stdin:
        argv = [*argv, *_stdin_words()]
        request = _read(argv, Request())
    if request.saltfile:
        try:
            defaults = _read(saltfile_words(request.saltfile), Request())
        except UsageError as error:
            raise UsageError(f"{request.saltfile}: {error}") from None
        request = _read(argv, defaults)
    if request.action == "help" and any(map(FUNCTION.fullmatch, request.words[:2][-1:])):
        request.action = "doc"
    if request.append and not request.out_file:
        raise UsageError("--out-file-append needs --out-file PATH")
    if request.out_file == "-":  # by name, it would lead to where modules print
        request.out_file = None
    if request.log_file_level and not request.log_file:
        raise UsageError("--log-file-level needs --log-file PATH")
    if (request.return_config or request.return_kwargs) and not request.returners:
        raise UsageError("--return-config and --return-kwargs need --return NAME")
    if request.action != "run" and (request.background or request.reports or request.returners):
        raise UsageError("--async, --report and --return need a job to run")
    if request.action != "run" and (request.where or request.columns or request.sort):
        raise UsageError("--where, --columns and --sort choose among the rows of a job's results")
    _check_plans(request)
    if request.retry_failed and request.action not in ("run", "preview"):
        raise UsageError("--retry-failed needs a function to run, or --preview-target")
    if request.warm and (request.background or request.events):
        flag = "--async" if request.background else "--events"
        raise UsageError(f"{flag} and --warm cannot be used together; drop one")
    if request.lab and request.settings.get("runner", "local") not in ("local", "nornir"):
        raise UsageError("--lab takes --runner local or nornir; others could reach real devices")
    return request


def _check_plans(request: Request) -> None:
    ways = {
        "--save-plan": request.save_plan,
        "--apply-plan": request.apply_plan,
        "--confirm": request.confirm,
    }
    given = [flag for flag, value in ways.items() if value]
    if len(given) > 1:
        raise UsageError(f"{given[0]} and {given[1]} cannot be used together")
    if request.action != "run" and (given or request.atomic or request.verify or request.comment):
        raise UsageError("plans, --atomic and --comment need a job to run")
    if request.apply_plan and (request.words or request.retry_failed or request.tgt_type != "glob"):
        raise UsageError("--apply-plan takes its devices and its function from the plan")
    if request.confirm and (request.background or request.out_file or request.settings.get("test")):
        raise UsageError("--confirm cannot be used with --async, --out-file or --test")


def _stdin_words() -> list[str]:
    try:
        lines = sys.stdin.readlines() if sys.stdin else []
    except (OSError, UnicodeError) as error:
        raise UsageError(f"--args-stdin: cannot read standard input: {error}") from None
    return [word for line in lines if (word := line.rstrip("\r\n"))]


def _read(argv: Sequence[str], request: Request) -> Request:
    chosen: dict[str, tuple[str, Any]] = {}
    words = iter(argv)
    for word in words:
        if word == "--":
            request.words += words
        elif _is_option(word):
            for flag, value in _options(word, words):
                dest = OPTIONS[flag].dest
                earlier, earlier_value = chosen.setdefault(dest, (flag, value))
                if dest in _EXCLUSIVE and earlier_value != value:
                    raise UsageError(f"{earlier} and {flag} cannot be used together")
                _store(request, dest, value)
        else:
            request.words.append(word)
    return request


def _is_option(word: str) -> bool:
    return bool(_OPTION.fullmatch(word)) or _long_form(word) is not None


def _long_form(word: str) -> str | None:
    """The long option that the word spells, with any number and kind of dashes."""
    name = word.partition("=")[0].strip()
    flag = "--" + name.lstrip(_DASHES)
    return flag if name[:1] in _DASHES and flag in OPTIONS else None


def _options(word: str, rest: Iterator[str]) -> Iterator[tuple[str, Any]]:
    """Each option in one word, with its value, which may be the next word."""
    name, equals, attached = word.partition("=")
    name = name if name in OPTIONS else _in_full(name)
    if name in OPTIONS:
        yield name, _value(name, attached if equals else None, rest)
        return
    if word.startswith("--") or _long_form(word):
        raise _unknown(name)
    for index, letter in enumerate(word[1:], start=2):
        flag = "-" + letter
        if flag not in OPTIONS or OPTIONS[flag].refused:
            raise _unknown(name)
        if OPTIONS[flag].metavar:
            yield flag, _value(flag, word[index:] or None, rest)
            return
        yield flag, _value(flag, None, rest)


def _in_full(name: str) -> str:
    """The one option of salt-sproxy's that starts so, if there is one; or else the name itself."""
    flags = [flag for flag in ABBREVIABLE if flag.startswith(name)]
    # `--tes` must not become the needless --test-ping, which would make a dry run a real one.
    if len(flags) != 1 or name == "--user" or "--test".startswith(name.rstrip("-")):
        return name
    return flags[0]


def _unknown(name: str) -> UsageError:
    from sproxy.output import OUTPUTTERS

    if name == "-u":
        return UsageError("there is no option -u; did you mean '--user'?")
    long = "--" + name.strip().lstrip(_DASHES)
    if long[2:] in OUTPUTTERS and long not in OPTIONS:
        return UsageError(f"there is no option {name}; did you mean '--out {long[2:]}'?")
    long = "--test" if long in ("--dry-run", "--check", "--noop") else long
    longer = [flag for flag in OPTIONS if flag.startswith(long)] if len(long) > 3 else []
    hint = f"; did you mean {min(longer, key=len)!r}?" if longer else suggest(long.lower(), OPTIONS)
    return UsageError(f"there is no option {name}{hint or _NO_HINT}")


def _value(flag: str, text: str | None, rest: Iterator[str]) -> Any:
    option = OPTIONS[flag]
    if option.refused:
        raise UsageError(f"{flag} is not supported: {option.help}")
    if not option.metavar:
        if text is not None:
            raise UsageError(f"{flag} takes no value")
        return option.const
    if text is None:
        text = next(rest, "")
        if text == "--" or _is_option(text):
            text = ""
    if not text:
        raise UsageError(f"{flag} needs a value: {flag} {option.metavar}")
    try:
        return option.convert(text)
    except ValueError as error:
        raise UsageError(f"{flag} takes {error}, not {text!r}") from None


def _store(request: Request, dest: str, value: Any) -> None:
    if not dest:
        return
    name, _, key = dest.partition(".")
    current = getattr(request, name)
    if key:
        current[key] = value
    elif isinstance(current, list):
        current += value if isinstance(value, list) else [value]
    else:
        setattr(request, name, value)
