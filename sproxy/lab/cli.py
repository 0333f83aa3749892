"""`sproxyctl lab`: keep simulated devices running, with a config folder that points at them."""

from __future__ import annotations

import argparse
import gc
import json
import os
import shlex
import shutil
import signal
import sys
import tempfile
import time
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from sproxy.core.errors import SproxyError, UsageError, suggest
from sproxy.core.text import decode_file
from sproxy.lab.faults import Faults, fault_names
from sproxy.lab.platforms import THREE_VENDORS

if TYPE_CHECKING:
    from sproxy.lab.lab import Lab

_PARENT_POLL = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-n", "--count", type=int, metavar="N", help="this many IOS devices, not 5 of 3 vendors")
    add("--dir", type=Path, help="where to write the config folder (default: a temporary one)")
    add("--latency", type=float, default=0.0, metavar="SECONDS", help="delay before each reply")
    add(
        "--fault",
        action="append",
        default=[],
        metavar="NAME[=VALUE]:WHO",
        help="make devices misbehave; WHO is a count of healthy devices, or a name or glob. "
        f"May be repeated. Faults: {', '.join(fault_names())}",
    )
    add("--login-rate", type=float, metavar="N", help="refuse more than N passwords a second")
    add("--minute", type=float, default=60.0, metavar="SECONDS", help="a revert timer's minute")
    add("--port", type=int, metavar="N", help="one port, and an address from 127.0.1.1 for each")
    add("--ipv6", action="store_true", help="listen on ::1 instead of 127.0.0.1")
    add(
        "--authorized-keys",
        type=Path,
        metavar="FILE",
        help="public keys that may log in, one a line",
    )
    add("--devices-stdin", action="store_true", help=argparse.SUPPRESS)
    add("--parent", type=int, help=argparse.SUPPRESS)


def apply_fault(lab: Lab, spec: str) -> None:
    """Apply one `--fault`. A count takes devices that have no fault yet, from the last back."""
    fault, colon, who = spec.rpartition(":")
    if not colon or not who:
        raise UsageError(f"--fault {spec}: say which devices, as in hang:2 or hang:router1")
    name, equals, value = fault.partition("=")
    setting = {name.replace("-", "_"): value if equals else True}
    healthy = Faults()
    healthy.changed(**setting)
    if who.isdecimal():
        free = [device for device in lab if device.faults == healthy]
        if len(who) > 9 or int(who) > len(free):
            raise UsageError(f"--fault {spec}: only {len(free)} devices have no fault yet")
        chosen = free[len(free) - int(who) :]
    else:
        chosen = [device for device in lab if fnmatchcase(device.name, who)]
        if not chosen:
            raise UsageError(f"--fault {spec}: no device matches{suggest(who, lab.devices)}")
    for device in chosen:
        device.inject(**setting)


def _build(args: argparse.Namespace) -> Lab:
    from sproxy.lab.lab import Lab

    usual = THREE_VENDORS if args.count is None else None
    lab = Lab(
        args.count,
        devices=json.load(sys.stdin) if args.devices_stdin else usual,
        latency=args.latency,
        minute=args.minute,
        login_rate=args.login_rate,
        ipv6=args.ipv6,
        port=args.port,
    )
    for spec in args.fault:
        apply_fault(lab, spec)
    if args.authorized_keys:
        try:
            keys = decode_file(args.authorized_keys.read_bytes(), errors="replace").splitlines()
        except OSError as error:
            raise UsageError(f"cannot read {args.authorized_keys}: {error.strerror}") from None
        for device in lab:
            device.authorized_keys = keys
    return lab


def run(args: argparse.Namespace) -> int:
    """Serve until Ctrl-C or SIGTERM, or until the process named by --parent has gone."""
    warnings.filterwarnings("ignore", module="asyncssh")  # the old algorithms are on purpose
    lab = _build(args)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, previous)
        folder = args.dir or stack.enter_context(tempfile.TemporaryDirectory(prefix="sproxy-lab-"))
        folder = stack.enter_context(lab).write_config(folder)
        gc.freeze()  # or every full collection would walk all the devices
        if args.parent:
            _serve_parent(args.parent, folder)
            return 0
        where = lab.host if lab.port is None else f"port {lab.port}, from {next(iter(lab)).host} up"
        print(
            f"{len(lab):,} simulated devices are listening on {where}. Ctrl-C stops them. Try:\n"
            f"  sproxy -c {shlex.quote(str(folder))} '*' net.arp",
            flush=True,
        )
        while True:
            time.sleep(3600)
    return 0


def _serve_parent(parent: int, folder: Path) -> None:
    from sproxy.lab.process import READY

    with suppress(BrokenPipeError):
        print(READY, flush=True)
    while os.getppid() == parent:
        time.sleep(_PARENT_POLL)
    if folder.parent == Path(tempfile.gettempdir()) and folder.name.startswith("sproxy-lab-"):
        shutil.rmtree(folder, ignore_errors=True)  # the parent was killed before it could


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m sproxy.lab", description=__doc__)
    add_arguments(parser)
    try:
        return run(parser.parse_args(argv))
    except SproxyError as error:
        print(f"lab: {error}", file=sys.stderr)
        return 2
