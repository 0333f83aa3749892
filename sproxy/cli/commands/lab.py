"""`sproxyctl lab`, where `-c` is the folder to write."""

from __future__ import annotations

import argparse
from pathlib import Path

from sproxy.core.errors import UsageError
from sproxy.lab import cli

add_arguments = cli.add_arguments


def run(args: argparse.Namespace) -> int:
    if args.config_dir:
        if args.dir:
            raise UsageError("name the folder once: either --dir DIR or -c DIR")
        args.dir = Path(args.config_dir).expanduser()
    return cli.run(args)
