"""`sproxyctl discover`: write a roster from addresses, or by following LLDP from them."""

from __future__ import annotations

import argparse
import contextlib
import ipaddress
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sproxy.checks.discovery import Discovery, Network, Place, place_in, survey
from sproxy.cli.commands._context import add_options
from sproxy.cli.logs import logging_for
from sproxy.cli.options import Request
from sproxy.cli.setup import open_client
from sproxy.cli.streams import Messages, reserved_stdout
from sproxy.config.keys import load_config
from sproxy.config.settings import AUTO
from sproxy.config.yamlio import read_text
from sproxy.connections.pool import Pool
from sproxy.core import exit_codes
from sproxy.core.errors import UsageError, first_few
from sproxy.core.results import Result
from sproxy.jobs.client import Client
from sproxy.output.text import clean_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("addresses", metavar="ADDRESS", nargs="*", help="a device, as HOST or HOST:PORT")
    add("--from", dest="listing", metavar="FILE", help="more addresses, one a line")
    add(
        "--within",
        metavar="NETWORK",
        action="append",
        default=[],
        help="follow LLDP to neighbours in this network, and send them the login; may repeat",
    )
    add("--roster-file", metavar="PATH", help="the file to create (default: the config's roster)")
    add("--max-devices", metavar="N", type=int, default=1000, help="addresses to try (1000)")
    add("--max-hops", metavar="N", type=int, default=20, help="how far to follow LLDP (20)")
    add("--user", metavar="NAME", help="log in as this user")
    add("--ask-pass", action="store_true", help="ask for the devices' password")
    add("-t", "--timeout", metavar="SECONDS", help="the time allowed for each device")
    add_options(parser)
    vars(parser)["parse_args"] = parser.parse_intermixed_args  # options may stand anywhere


def run(args: argparse.Namespace) -> int:
    seeds, messages = list(_seeds(args)), Messages()
    if not seeds:
        raise UsageError("name a device's address, or a file of them with --from FILE")
    if args.max_devices < 1 or args.max_hops < 0:
        raise UsageError("--max-devices must be 1 or more, and --max-hops 0 or more")
    found = Discovery(list(map(_network, args.within)), args.max_devices, args.max_hops)
    path = Path(args.roster_file or load_config(args.config_dir).roster_file).expanduser()
    _check_free(path)
    request = Request(
        action="discover",
        config_dir=args.config_dir,
        ask_pass=args.ask_pass,
        module_dirs=args.module_dirs,
        log_level=args.log_level,
        settings={"timeout": args.timeout, "login_user": args.user},
    )
    with (
        reserved_stdout() as stdout,
        logging_for(request, messages) as logs,
        open_client(request, logs, messages) as client,
        # Each hop is a job. With one pool, they all share one count of refused logins.
        contextlib.closing(Pool(lock_out=math.inf)) as pool,
    ):
        vars(client)["pool"] = pool
        found.walk(seeds, lambda places: _ask(client, places, bool(args.within), messages))
        width = max(map(len, found.devices), default=0)
        for name, device in sorted(found.devices.items()):
            stdout.write(f"{name:<{width}}  {device.platform:<14}  {device.place}\n")
        for line in found.passed_over:
            messages.say(clean_line(f"sproxyctl: not followed: {line}"))
        for line in found.problems:
            messages.say(clean_line(f"sproxyctl: {line}"))
        if not found.devices:
            messages.say("sproxyctl: no device was found, so no roster was written")
            return exit_codes.NOT_OK
        platforms = client.context().platforms
        _create(path, found.roster(lambda name: platforms.settings_for(name, ssh=True)))
        count = len(found.devices)
        stdout.write(f"Wrote {count} device{'s' * (count != 1)} to {_short(path)}\n")
    return exit_codes.NOT_OK if messages.tell_problem(stdout) or found.problems else exit_codes.OK


def _ask(
    client: Client, places: list[Place], follows: bool, messages: Messages
) -> Mapping[str, Result]:
    unset = {"proxytype": "napalm", "driver": AUTO, "device_type": None}
    client.given_devices = {
        str(place): {**unset, "host": place.host, **({"port": place.port} if place.port else {})}
        for place in places
    }
    # As a dry run, it cannot change a device. Addresses are not the names to file anything under.
    quiet: dict[str, Any] = {"test": True, "job_history": False, "cache_grains": False}
    job = client.run("*", survey, [follows], runner="local", processes=1, **quiet)
    if spare := [name for name, result in job.items() if result.fallback]:
        messages.say(f"sproxyctl: fell back to another login on {first_few(spare)}")
    return job


def _seeds(args: argparse.Namespace) -> Iterator[Place]:
    yield from map(place_in, args.addresses)
    lines = read_text(args.listing).splitlines() if args.listing else []
    for number, line in enumerate(lines, 1):
        if text := line.partition("#")[0].strip():
            yield place_in(text, f"{args.listing}:{number}: ")


def _network(text: str) -> Network:
    try:
        return ipaddress.ip_network(text)
    except ValueError as exc:
        raise UsageError(f"--within: {exc}; write a network such as 192.0.2.0/24") from None


def _check_free(path: Path) -> None:
    if os.path.lexists(path):
        raise UsageError(f"{path} exists, and is never overwritten; name a new --roster-file")
    if not os.access(path.parent, os.W_OK):
        raise UsageError(f"cannot create {path}: {path.parent} is not a folder that you can write")


def _create(path: Path, text: str) -> None:
    _check_free(path)
    with open(path, "x", encoding="utf-8") as file:
        try:
            file.write(text)
            file.flush()
        except OSError:
            path.unlink()  # half a roster would pass for a whole one
            raise


def _short(path: Path) -> Path:
    here = Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path
