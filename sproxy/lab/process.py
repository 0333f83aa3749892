"""A lab in a child process, for callers that must have no thread and no asyncssh of their own."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from sproxy.core.errors import UsageError

READY = "ready"
STOP_TIMEOUT = 5


@contextmanager
def lab_folder(
    count: int | None = None,
    *,
    devices: Mapping[str, Mapping[str, str]] | None = None,
    latency: float = 0.0,
    faults: Iterable[str] = (),
    minute: float = 60.0,
    login_rate: float | None = None,
    ipv6: bool = False,
) -> Iterator[Path]:
    """Start a lab and yield a temporary config folder for it. `faults` are as for `--fault`."""
    options = [f"--latency={latency}", f"--minute={minute}", *(f"--fault={f}" for f in faults)]
    options += [f"--count={count}"] if count is not None else []
    options += [f"--login-rate={login_rate}"] if login_rate else []
    options += ["--ipv6"] if ipv6 else []
    options += ["--devices-stdin"] if devices else []
    # The child imports exactly what we would, and nothing from the current folder that we wouldn't.
    start = "import sys; sys.path[:] = sys.argv.pop(1).split(sys.argv.pop(1)); "
    start += "from sproxy.lab.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", start, os.pathsep.join(sys.path), os.pathsep, *options]
    with (
        tempfile.TemporaryDirectory(prefix="sproxy-lab-", ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            [*command, f"--dir={folder}", f"--parent={os.getpid()}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,  # the terminal's Ctrl-C is for the caller alone
        ) as child,
    ):
        try:
            assert child.stdin and child.stdout
            with suppress(BrokenPipeError), child.stdin:
                child.stdin.write(json.dumps(devices).encode())
            if child.stdout.readline().strip() != READY.encode():
                child.wait(STOP_TIMEOUT)
                errors.seek(0)
                lines = errors.read().decode(errors="replace").splitlines() or ["it was killed"]
                raise UsageError(f"the lab did not start: {lines[-1].removeprefix('lab: ')}")
            yield Path(folder)
        finally:
            child.kill()  # it holds nothing worth a clean exit
