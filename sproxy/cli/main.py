"""The `sproxy` command."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from sproxy.cli import about, process
from sproxy.cli.grammar import parse
from sproxy.cli.options import Request
from sproxy.cli.stale_reports import NOT_RUN, fail_reports, reports_in
from sproxy.cli.streams import Messages, reserved_stdout
from sproxy.core import exit_codes
from sproxy.core.errors import SproxyError


def main() -> NoReturn:
    gc.set_threshold(5000)  # imports and rosters make many objects and little garbage
    process.fill_standard_descriptors()
    process.leave(run(sys.argv[1:]))


def run(argv: Sequence[str]) -> int:
    """Do what a command line asks, and return the exit code."""
    if not argv:
        Messages().write(about.INTRODUCTION + "See sproxy --help for the options.\n")
        return exit_codes.NOTHING_RUN
    return perform(lambda: _parsed(argv))


def _parsed(argv: Sequence[str]) -> Request:
    try:
        return parse(argv)
    except SproxyError:
        fail_reports(Request(reports=reports_in(argv)), NOT_RUN)
        raise


def perform(read_request: Callable[[], Request]) -> int:
    """The server's workers enter here, so that a warm run is a cold one in another process."""
    messages, interrupts = Messages(), process.Interrupts()
    try:
        with interrupts.handled(), reserved_stdout() as stdout:
            request = read_request()
            if text := dict(about.TEXTS).get(request.action):
                stdout.write(text())
                code = exit_codes.OK
            elif request.warm and not request.resident:
                from sproxy.cli.warm import client

                fail_reports(request, NOT_RUN)  # until the server has taken the run
                code = client.run(request, stdout, messages)
            else:
                from sproxy.cli.actions import Command

                command = Command(request, stdout, messages, interrupts)
                if request.background:
                    from sproxy.cli.background import in_background

                    code = in_background(command.execute, stdout, interrupts)
                else:
                    code = command.execute()
    except KeyboardInterrupt:
        messages.say("sproxy: interrupted")
        return exit_codes.INTERRUPTED
    except SproxyError as error:
        messages.say(f"sproxy: {error}")
        return exit_codes.NOTHING_RUN
    if messages.tell_problem(stdout):
        return code or exit_codes.NOT_OK
    return code
