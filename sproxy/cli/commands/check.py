"""`sproxyctl check`: load everything that a job would, and list every problem."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from importlib import import_module

from sproxy.cli.commands._context import add_options, open_context
from sproxy.cli.diagnosis import attempt
from sproxy.cli.streams import Messages, reserved_stdout
from sproxy.context import Context
from sproxy.core import exit_codes
from sproxy.core.errors import UsageError
from sproxy.output.text import clean_block

#: "module:function" of each checker. It takes a Context and yields one text for each problem.
CHECKERS = (
    "sproxy.cli.diagnosis:settings",
    "sproxy.cli.commands.check:output",
    "sproxy.server.api.tokens:check",
    "sproxy_runners.celery.options:check",
    "sproxy.cli.diagnosis:extensions",
    "sproxy.cli.diagnosis:devices",
    "sproxy.states.engine.check:states",
    "sproxy.server.beacons.reading:check",
    "sproxy.server.reactor.rules:check",
)

add_arguments = add_options


def run(args: argparse.Namespace) -> int:
    messages = Messages()
    with reserved_stdout() as stdout, open_context(args, messages, no_connect=True) as ctx:
        if ctx.config.folder is None:
            raise UsageError("there is no config folder; name one with -c DIR")
        problems: list[str] = []
        for checker in CHECKERS:
            module, _, name = checker.partition(":")
            for found in attempt(getattr(import_module(module), name), ctx):
                # A broken file also fails whatever uses it; once is enough.
                if not any(found == known or found.endswith(f": {known}") for known in problems):
                    problems.append(found)
                    stdout.write(clean_block(ctx.secrets.mask(found)) + "\n")
        if problems:
            messages.say(f"sproxyctl: {len(problems)} problem{'s' * (len(problems) > 1)}")
            return exit_codes.NOTHING_RUN
        count = len(ctx.inventory.devices)
        stdout.write(f"{ctx.config.folder}: {count} device{'s' * (count != 1)}, no problems\n")
    return exit_codes.NOT_OK if messages.tell_problem(stdout) else exit_codes.OK


def output(ctx: Context) -> Iterator[str]:
    from sproxy.output import outputter

    try:
        outputter(ctx.config.output or "nested")
    except UsageError as exc:
        yield f"{ctx.config.file}: output: {exc}"
