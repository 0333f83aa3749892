"""Run a program of this machine so that it can neither prompt nor outlast a deadline."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence

from sproxy.core.errors import ConfigError

#: A short `timeout` is meant for devices, and not for these.
MIN_SECONDS = 60


def run(
    command: Sequence[str],
    timeout: float,
    given: bytes = b"",
    environ: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Give the program's outputs, whatever its exit code."""
    name, pipe = command[0], subprocess.PIPE
    try:
        # A session of its own has no terminal to ask on, and can be ended with all that it started.
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environ, start_new_session=True
        )
    except OSError as exc:
        raise ConfigError(f"{name} cannot be run: {exc.strerror}; install it") from None
    with process:
        try:
            out, errors = process.communicate(given, timeout)
        except subprocess.TimeoutExpired:
            raise ConfigError(f"{name} did not finish in {timeout:g} s; raise timeout") from None
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    return subprocess.CompletedProcess(command, process.returncode, out, errors)
