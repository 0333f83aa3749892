"""`sproxyctl find`: name the switch port, the VLAN and the gateway of an address."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping
from typing import Any

from sproxy.checks.locate import address_in, locate, read_tables
from sproxy.cli.commands._context import add_options
from sproxy.cli.logs import logging_for
from sproxy.cli.options import Request
from sproxy.cli.setup import open_client
from sproxy.cli.streams import Messages, reserved_stdout
from sproxy.core import exit_codes
from sproxy.output import Style, outputter
from sproxy.output.text import clean_block


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("address", metavar="ADDRESS", help="an IP or MAC address, in any notation")
    add("target", metavar="TARGET", nargs="?", default="*", help="the devices to ask (all)")
    add("-C", "--compound", action="store_true", help="TARGET is an expression: 'G@site:par'")
    add("--lab", action="store_true", help="ask simulated devices")
    add("--user", metavar="NAME", help="log in as this user")
    add("--ask-pass", action="store_true", help="ask for the devices' password")
    add("-t", "--timeout", metavar="SECONDS", help="the time allowed for each device")
    add("--out", "--output", metavar="NAME", help="json, yaml, ...")
    add_options(parser)
    vars(parser)["parse_args"] = parser.parse_intermixed_args  # options may stand anywhere


def run(args: argparse.Namespace) -> int:
    address, messages = address_in(args.address), Messages()
    make_formatter = outputter(args.out) if args.out else None
    request = Request(
        words=[args.target],
        action="find",
        tgt_type="compound" if args.compound else "glob",
        config_dir=args.config_dir,
        lab=args.lab,
        ask_pass=args.ask_pass,
        module_dirs=args.module_dirs,
        log_level=args.log_level,
        # Whole MAC tables are of no use in the job history.
        settings={"timeout": args.timeout, "job_history": False, "login_user": args.user},
    )
    with (
        reserved_stdout() as stdout,
        logging_for(request, messages) as logs,
        open_client(request, logs, messages) as client,
    ):
        job = client.run(args.target, read_tables, [address], tgt_type=request.tgt_type)
        answer = _answer(address, job)
        if make_formatter:
            style = Style(stdout.wants_color(None), ascii_only=stdout.encoding != "utf-8")
            stdout.write(make_formatter(style).document(answer))
        else:
            stdout.write(clean_block("\n".join(_lines(answer))) + "\n")
    is_found = any(host["ports"] for host in answer["hosts"])
    return exit_codes.NOT_OK if messages.tell_problem(stdout) or not is_found else exit_codes.OK


def _answer(address: str, job: Mapping[str, Any]) -> dict[str, Any]:
    tables, not_asked = {}, {}
    for name, result in sorted(job.items()):
        if not result.ok:
            not_asked[name] = result.error
            continue
        tables[name] = result.value
        by_cause: dict[str, list[str]] = {}
        for table, cause in result.value["gaps"].items():
            by_cause.setdefault(cause, []).append(table.upper())
        if by_cause:
            gaps = (f"{', '.join(names)}: {cause}" for cause, names in by_cause.items())
            not_asked[name] = "; ".join(gaps)
    return {"address": address, "hosts": locate(address, tables), "not_asked": not_asked}


def _lines(answer: Mapping[str, Any]) -> Iterator[str]:
    if not answer["hosts"]:
        yield f"{answer['address']} is in no table that was read"
    for host in answer["hosts"]:
        yield f"{'host':<10} {' '.join([host['mac'], *host['ips']])}"
        for port in host["ports"]:
            shared = f" (one of {port['macs']} MAC addresses on it)" if port["macs"] > 1 else ""
            yield f"{'port':<10} {_place(port)}{shared}"
        if not host["ports"]:
            yield f"{'port':<10} none found"
        for uplink in host["uplinks"]:
            yield f"{'beyond':<10} {_place(uplink)}, toward {uplink['toward']}"
        for gateway in host["gateways"]:
            yield f"{'gateway':<10} {gateway['device']} {gateway['interface']}"
    for name, cause in answer["not_asked"].items():
        yield f"{'not asked':<10} {name}: {cause}"


def _place(port: Mapping[str, Any]) -> str:
    vlan = f", VLAN {port['vlan']}" if port["vlan"] else ""
    return f"{port['device']} {port['port']}{vlan}"
