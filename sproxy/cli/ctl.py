"""The `sproxyctl` command: everything that has no target."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from types import MappingProxyType
from typing import NoReturn

from sproxy.cli import about, process
from sproxy.cli.streams import Messages
from sproxy.core import exit_codes
from sproxy.core.errors import SproxyError, UsageError, suggest_or_list

#: Name -> (module, summary). A module has `add_arguments(parser)` and `run(args) -> exit code`,
#: and is imported only when chosen. `args.config_dir` holds `-c`, or None.
COMMANDS: Mapping[str, tuple[str, str]] = MappingProxyType(
    {
        "init": ("sproxy.cli.commands.init", "write a commented starter config folder"),
        "discover": ("sproxy.cli.commands.discover", "write a roster from addresses or LLDP"),
        "check": ("sproxy.cli.commands.check", "list every problem, contacting no device"),
        "find": ("sproxy.cli.commands.find", "find the switch port of an IP or MAC address"),
        "run": ("sproxy.cli.commands.run", "call a function in _runners"),
        "serve": ("sproxy.cli.commands.serve", "run the resident server, or stop it"),
        "events": ("sproxy.cli.commands.events", "follow the server's events"),
        "worker": ("sproxy.cli.commands.worker", "run jobs from a Celery queue"),
        "jobs": ("sproxy.cli.commands.jobs", "list, show, compare and roll back jobs"),
        "completion": ("sproxy.cli.commands.completion", "print a shell's completion script"),
        "lab": ("sproxy.cli.commands.lab", "keep simulated devices running"),
    }
)


def main() -> NoReturn:
    process.fill_standard_descriptors()
    process.leave(run(sys.argv[1:]))


def run(argv: Sequence[str]) -> int:
    """Do what a command line asks, and return the exit code."""
    try:
        return _dispatch(argv)
    except SystemExit as stop:  # argparse, after --help or a usage error
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return exit_codes.INTERRUPTED
    except BrokenPipeError:
        return exit_codes.NOT_OK
    except (SproxyError, OSError) as error:
        Messages().say(f"sproxyctl: {error}")
        return exit_codes.NOTHING_RUN


def _dispatch(argv: Sequence[str]) -> int:
    listing = "".join(f"  {name:<12}{summary}\n" for name, (_, summary) in COMMANDS.items())
    parser = _parser("sproxyctl", f"commands:\n{listing}")
    parser.usage = "sproxyctl [-c DIR] COMMAND [options]"
    parser.epilog = "sproxyctl COMMAND --help describes one command."
    parser.add_argument("--version", action="version", version=about.version())
    parser.add_argument("command", nargs="?", help=argparse.SUPPRESS)
    parser.add_argument("rest", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    chosen = parser.parse_args(argv)
    if chosen.command is None:
        parser.print_help(sys.stderr)
        return exit_codes.NOTHING_RUN
    if chosen.command not in COMMANDS:
        hint = suggest_or_list(chosen.command, COMMANDS)
        if chosen.rest and "." in chosen.rest[0]:
            hint += "\nTo run a function on devices, use sproxy: sproxy 'router*' net.arp"
        raise UsageError(f"there is no command {chosen.command!r}{hint}")
    name, summary = COMMANDS[chosen.command]
    module = import_module(name)
    parser = _parser(f"sproxyctl {chosen.command}", f"{summary.capitalize()}.")
    module.add_arguments(parser)
    args = parser.parse_args(chosen.rest, argparse.Namespace(config_dir=chosen.config_dir))
    return int(module.run(args) or exit_codes.OK)


def _parser(prog: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog,
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("-c", "--config-dir", metavar="DIR", help="the config folder")
    return parser
