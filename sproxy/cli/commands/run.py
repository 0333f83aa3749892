"""`sproxyctl run`: call a function in `_runners`, once, with no device."""

from __future__ import annotations

import argparse
from typing import Any

from sproxy.cli.commands._context import add_options, open_context
from sproxy.cli.streams import Messages, reserved_stdout
from sproxy.config.arguments import parse_words
from sproxy.context import Context
from sproxy.core import exit_codes
from sproxy.core.errors import UsageError
from sproxy.core.plain import plain
from sproxy.jobs.execution import from_error, judge
from sproxy.output import Style, outputter
from sproxy.plugins.function import Call


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "sproxyctl run [options] [NAME.FUNC [arg ...] [key=value ...]]"
    parser.add_argument("words", nargs="*", help="with none, the functions are listed")
    parser.add_argument("--out", "--output", metavar="NAME", help="nested, json, yaml, ...")
    parser.add_argument("-d", "--doc", action="store_true", help="describe, and do not call")
    parser.add_argument("--show-secrets", action="store_true", default=None, help="mask nothing")
    add_options(parser)
    vars(parser)["parse_args"] = parser.parse_intermixed_args  # options may stand anywhere


def run(args: argparse.Namespace) -> int:
    messages = Messages()
    settings = {"output": args.out, "show_secrets": args.show_secrets}
    with reserved_stdout() as stdout, open_context(args, messages, **settings) as ctx:
        style = Style(stdout.wants_color(None), ascii_only=stdout.encoding != "utf-8")
        formatter = outputter(ctx.config.output or "nested")(style)
        name, *words = args.words or [""]
        value: Any
        if args.doc or not name:
            found = ctx.loader.matching(name, "runners")
            value = {key: f.doc for key, f in found.items()} if args.doc else list(found)
            cause = None
        else:
            call = ctx.loader.function(name, "runners").bind(*parse_words(words))
            if call.test and "test" not in {*call.function.signature.parameters, *call.kwargs}:
                raise UsageError(f"{name} has no argument 'test', so it has no dry run")
            value, cause = _call(ctx, call)
        if cause is None or value is not None:
            stdout.write(formatter.document(value))
        if cause is not None:
            messages.say(f"sproxyctl: {name} failed: {ctx.secrets.mask(cause)}")
    return (
        exit_codes.NOT_OK if messages.tell_problem(stdout) or cause is not None else exit_codes.OK
    )


def _call(ctx: Context, call: Call) -> tuple[Any, str | None]:
    """The value with secrets masked, and the cause if it is a failure."""
    ctx.secrets.add_from(call.function.signature.bind(*call.args, **call.kwargs).arguments)
    try:
        value = plain(ctx.invoke(call))
    except (Exception, SystemExit) as exc:
        result = from_error(ctx, call.function.name, exc)
        return result.value, result.error
    return ctx.secrets.mask_data(value), judge(ctx, value)
