"""`sproxyctl events`."""

from __future__ import annotations

import argparse
import json
import os

from sproxy.cli.streams import Messages, reserved_stdout
from sproxy.config.folder import find_folder
from sproxy.core import exit_codes
from sproxy.core.errors import UsageError
from sproxy.ipc.address import Address
from sproxy.ipc.wire import call


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tag", nargs="?", default="*", help="a glob on the tag (default: all)")
    parser.add_argument("--count", type=int, metavar="N", help="end after N events")
    parser.add_argument("--pretty", action="store_true", help="indent, instead of one a line")
    parser.add_argument(
        "--simulate", action="store_true", help="show what an event of this tag would run"
    )
    parser.add_argument("--data", metavar="MAP", help="the simulated event's data, in YAML or JSON")
    parser.add_argument("--id", metavar="DEVICE", help="the device that it is about")


def run(args: argparse.Namespace) -> int:
    if args.simulate:
        return _simulate(args)
    if args.data is not None or args.id is not None:
        raise UsageError("--data and --id go with --simulate; event.send sends a real event")
    if args.count is not None and args.count < 1:
        raise UsageError("--count must be 1 or more")
    address, messages = Address(find_folder(args.config_dir, os.environ)), Messages()
    channel, _ = call(address, "events", {"pattern": args.tag})
    messages.say(f"sproxyctl: following the events of {address}")
    seen = 0
    with channel:
        while (message := channel.receive()) is not None:
            if "event" not in message:
                messages.say(f"sproxyctl: {message['lost']} events were lost; read them faster")
                continue
            print(json.dumps(message["event"], indent=2 if args.pretty else None), flush=True)
            seen += 1
            if seen == args.count:
                return exit_codes.OK
    messages.say("sproxyctl: the server has ended")
    return exit_codes.NOT_OK


def _simulate(args: argparse.Namespace) -> int:
    from sproxy.cli.commands._context import open_context
    from sproxy.config.yamlio import load_yaml
    from sproxy.server.bus import SERVER_ID, Event
    from sproxy.server.reactor.simulation import simulate

    if args.tag == "*" or args.count is not None:
        raise UsageError("--simulate takes an event's tag, and no --count")
    event = Event(args.tag, args.id or SERVER_ID, load_yaml(args.data or "{}", "--data"))
    args.module_dirs, args.log_level, messages = [], "warning", Messages()
    with reserved_stdout() as stdout, open_context(args, messages, no_connect=True) as ctx:
        found = list(simulate(ctx, event))
        for reaction in found:
            stdout.write(
                json.dumps(reaction, indent=2 if args.pretty else None, default=str) + "\n"
            )
    if not found:
        messages.say("sproxyctl: this event would run nothing")
    failed = messages.tell_problem(stdout) or any("error" in reaction for reaction in found)
    return exit_codes.NOT_OK if failed else exit_codes.OK
