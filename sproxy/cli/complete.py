"""What may come next on a command line. It contacts no device, and starts no lab."""

from __future__ import annotations

import argparse
import contextlib
import os
from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING

from sproxy.cli.grammar import OPTIONS, parse
from sproxy.cli.options import GROUPS, LOG_LEVELS, Request
from sproxy.core.errors import SproxyError

if TYPE_CHECKING:
    from sproxy.context import Context


def split(line: str) -> tuple[list[str], str]:
    """A shell line's words, the last of them unfinished, and the quote that is still open."""
    words, quote, started = [""], "", False
    characters = iter(line)
    for character in characters:
        if character.isspace() and not quote:
            words += [""] * started
            started = False
            continue
        started = True
        if character == "\\" and quote != "'":
            following = next(characters, "")
            words[-1] += "\\" * bool(quote and following not in '$`"\\') + following
        elif character in "'\"" and quote in ("", character):
            quote = "" if quote else character
        else:
            words[-1] += character
    return words, quote


def candidates(words: list[str]) -> list[str]:
    """What the last word may become. With none, the shell offers file names."""
    program, *before, current = words
    before = [os.path.expandvars(word) for word in before]
    complete = _sproxyctl if os.path.basename(program) == "sproxyctl" else _sproxy
    found = complete(before, current)
    return sorted({text for text in found if text.startswith(current) and text.isprintable()})


def _sproxyctl(before: list[str], current: str) -> Iterable[str]:
    from sproxy.cli.ctl import COMMANDS

    if before and before[-1] in ("-c", "--config-dir"):
        return ()
    parser = argparse.ArgumentParser()
    parser.add_argument("--config-dir")
    command = next((word for word in before if word in COMMANDS), None)
    if command is None:
        return [*COMMANDS, *(("--config-dir", "--help", "--version") if current else ())]
    import_module(COMMANDS[command][0]).add_arguments(parser)
    for word in before[before.index(command) + 1 :]:
        for action in parser._actions:
            if isinstance(action.choices, dict) and word in action.choices:
                parser = action.choices[word]
    shown = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    if current.startswith("-"):
        return [flag for action in shown for flag in action.option_strings]
    asking = [each for each in shown if before[-1] in each.option_strings and each.nargs != 0]
    asking = asking or [action for action in shown if not action.option_strings]
    return [str(choice) for action in asking for choice in action.choices or ()]


def _sproxy(before: list[str], current: str) -> Iterable[str]:
    before = [word for word in before if word != "--args-stdin"]
    if "--" not in before:
        flag, equals, _ = current.partition("=")
        if equals and flag in OPTIONS:
            return [f"{flag}={value}" for value in _values(flag, before)]
        if before and before[-1] in OPTIONS and OPTIONS[before[-1]].metavar:
            return _values(before[-1], before[:-1])
        if current.startswith("-"):
            return [flag for _, options in GROUPS for option in options for flag in option.flags]
    request = parse(before)
    if request.action == "doc" or len(request.words) == 1:
        return _functions(request, current)
    if request.words:
        return _keywords(request, current)
    if request.tgt_type == "nodegroup":
        ctx = _context(request)
        groups = (group for device in ctx.inventory.devices.values() for group in device.groups)
        return [*map(str, ctx.config.nodegroups), *groups]
    if request.tgt_type not in ("glob", "list"):
        return ()
    listed, comma, _ = current.rpartition(",") if request.tgt_type == "list" else ("", "", "")
    return [listed + comma + name for name in _devices(request)]


def _context(request: Request) -> Context:
    from sproxy.config.checkouts import Checkouts
    from sproxy.config.keys import load_config
    from sproxy.context import build_context

    # A press of Tab must not wait for a git server.
    config = load_config(request.config_dir, request.settings).with_checkouts(Checkouts())
    return build_context(config.replace(module_dirs=[*request.module_dirs, *config.module_dirs]))


def _devices(request: Request) -> Iterable[str]:
    with contextlib.suppress(SproxyError):
        return _context(request).inventory.devices
    if request.lab and not request.config_dir:
        from sproxy.lab.platforms import THREE_VENDORS

        return THREE_VENDORS
    return ()


def _functions(request: Request, current: str) -> Iterable[str]:
    """Modules first, so that only the chosen one is imported."""
    loader = _context(request).loader
    module, dot, _ = current.partition(".")
    modules = [module] if dot else [name for name in loader.names() if name.startswith(current)]
    if len(modules) != 1:
        return [f"{name}." for name in modules]
    return [f"{modules[0]}.{name}" for name in loader.module(modules[0])]


def _keywords(request: Request, current: str) -> Iterable[str]:
    if "=" in current:
        return ()
    parameters = _context(request).loader.function(request.words[1]).signature.parameters.values()
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    given = {word.partition("=")[0] for word in request.words[2:]}
    return [f"{name}=" for name in {*named, "test"} - given]


def _values(flag: str, before: list[str]) -> Iterable[str]:
    dest = OPTIONS[flag].dest
    if dest == "settings.output":
        from sproxy.output import OUTPUTTERS

        return OUTPUTTERS
    if dest == "settings.roster":
        return _context(parse(before)).loader.names("roster")
    return LOG_LEVELS if dest in ("log_level", "log_file_level") else ()
