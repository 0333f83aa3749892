"""`sproxyctl serve`."""

from __future__ import annotations

import argparse
import json
import os
import signal
from contextlib import ExitStack

from sproxy.cli.logs import logging_for
from sproxy.cli.options import Request
from sproxy.cli.process import UNFINISHED, end_at_once, stop_signals
from sproxy.cli.streams import Messages
from sproxy.config.folder import find_folder
from sproxy.core import exit_codes
from sproxy.core.errors import ConfigError, UsageError
from sproxy.ipc.address import Address
from sproxy.ipc.wire import ask
from sproxy.server import launch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    action = parser.add_mutually_exclusive_group()
    action.add_argument(
        "--listen", metavar="[HOST:]PORT", help="serve the REST API (default host 127.0.0.1)"
    )
    action.add_argument("--stop", action="store_true", help="end this config folder's server")
    action.add_argument(
        "--status", action="store_true", help="say whether one runs, and list scheduled commits"
    )
    action.add_argument("--on-demand", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument(
        "-l", "--log-level", default="info", choices=("error", "warning", "info", "debug")
    )


def run(args: argparse.Namespace) -> int:
    messages = Messages()
    if args.on_demand:  # its starter has chosen the folder, and holds the turn to start
        return _serve(Address(args.config_dir), args, messages, ExitStack())
    address = Address(find_folder(args.config_dir, os.environ))
    if not (address.folder or args.stop or args.status):
        raise UsageError("there is no config folder; name one with -c, or run `sproxyctl init`")
    with ExitStack() as turn:
        turn.enter_context(launch.starting(address))
        running = launch.status(address)
        if not (args.stop or args.status):
            if running and running["on_demand"]:
                launch.stop_server(address, when_idle=True)
            return _serve(address, args, messages, turn)
        if running and args.status:
            # The server is asked, as it may have another cachedir.
            about = ask(address.folder, "status", commits=True)
            commits = about.pop("commits", [])
            for key, value in about.items():
                print(f"{key}: {str(value).lower()}")
            _list(commits)
            return exit_codes.OK
        if running:
            launch.stop_server(address)
            messages.say(f"sproxyctl: the server for {address} has ended")
        else:
            messages.say(f"sproxyctl: no server is running for {address}")
    if commits := _left_waiting(address, messages):
        messages.say(
            f"sproxyctl: scheduled commits: {len(commits)}; "
            "each is missed unless `sproxyctl serve` runs when it is due"
        )
    if args.stop:
        return exit_codes.OK
    _list(commits)
    return exit_codes.NOT_OK


def _left_waiting(address: Address, messages: Messages) -> list[dict[str, str]]:
    from sproxy.changes.scheduled.store import Store
    from sproxy.config.keys import load_config

    try:
        return Store(load_config(address.folder)).pending() if address.folder else []
    except ConfigError as exc:
        messages.say(f"sproxyctl: scheduled commits cannot be listed: {exc}")
        return []


def _list(commits: list[dict[str, str]]) -> None:
    if commits:
        print("scheduled_commits:", *map(json.dumps, commits), sep="\n- ")


def _serve(address: Address, args: argparse.Namespace, messages: Messages, turn: ExitStack) -> int:
    from sproxy.server.process import Server

    server = Server(address, on_demand=args.on_demand)
    api = None
    if args.listen:
        from sproxy.server.api.listener import Api

        api = Api(server, args.listen)

    def ready(stack: ExitStack) -> None:
        where = f" and on {stack.enter_context(api).url}" if api else ""
        turn.close()
        messages.say(f"sproxyctl: serving {address} on {address.socket}{where}")

    def stop(number: int, frame: object) -> None:
        if server.stopping and number == signal.SIGINT:
            end_at_once(UNFINISHED if server.jobs.busy else "")
        server.stopping = True  # no lock may be taken in a signal handler

    for number in stop_signals():
        signal.signal(number, stop)
    with logging_for(Request(log_level=args.log_level), messages) as logs:
        logs.mask = server.mask
        server.run(ready)
    return exit_codes.OK
