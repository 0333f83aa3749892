"""Starting a server in the background, and ending one."""

from __future__ import annotations

import contextlib
import fcntl
import os
import sys
import time
from collections.abc import Iterator, Sequence

from sproxy.ipc.address import Address, ServerError
from sproxy.ipc.wire import NoServer, call

#: A server that is ending may hold the lock for as long as a change takes to clean up.
_PATIENCE = 90.0
_LONGEST_LOG = 1 << 20


def python_command(module: str, python: str, path: Sequence[str], *args: str) -> list[str]:
    """Run a module's `main` with the given import path, whatever the working folder."""
    start = "import sys; sys.path[:] = sys.argv.pop(1).split(sys.argv.pop(1)); "
    start += f"from {module} import main; main()"
    return [python, "-c", start, os.pathsep.join(path), os.pathsep, *args]


def import_path() -> list[str]:
    return [os.path.abspath(entry) for entry in sys.path]


@contextlib.contextmanager
def starting(address: Address) -> Iterator[None]:
    """One starter at a time, so that clients that come together get one server."""
    address.check(create=True)
    with open(address.lock + ".start", "a") as lock:
        limit = time.monotonic() + _PATIENCE
        while not _try_lock(lock.fileno()):
            _pause(limit, f"another command is stuck starting a server; see {address.log}")
        yield


def _try_lock(file: int) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _pause(limit: float, problem: str) -> None:
    if time.monotonic() > limit:
        raise ServerError(problem)
    time.sleep(0.01)


def _is_locked(address: Address) -> bool:
    with open(address.lock, "a") as lock:
        return not _try_lock(lock.fileno())


def status(address: Address) -> dict[str, object] | None:
    """What the running server says of itself. One that is starting or ending is waited for.

    Call it inside `starting`, as it tries the server's lock.
    """
    limit = time.monotonic() + _PATIENCE
    while True:
        try:
            channel, reply = call(address, "status")
        except NoServer:
            if not _is_locked(address):
                return None
            _pause(limit, f"a server holds {address.lock} but does not answer; end its process")
        else:
            channel.close()
            return reply


def ensure_server(address: Address) -> None:
    """Return once a server answers."""
    import subprocess

    with starting(address):
        if status(address):
            return
        words = ["serve", "--on-demand", *(["-c", address.folder] if address.folder else [])]
        with open(address.log, "ab") as log:
            if log.tell() > _LONGEST_LOG:
                log.truncate(0)
            process = subprocess.Popen(
                python_command("sproxy.cli.ctl", sys.executable, import_path(), *words),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                start_new_session=True,
            )
        limit = time.monotonic() + _PATIENCE
        while process.poll() is None:
            with contextlib.suppress(NoServer):
                call(address, "status")[0].close()
                process.returncode = 0  # it outlives us, and Popen need not warn of that
                return
            _pause(limit, f"the server did not start in time; see {address.log}")
    with open(address.log, errors="replace") as written:
        last = (written.read().splitlines() or ["it was killed"])[-1]
    raise ServerError(f"the server did not start: {last}")


def stop_server(address: Address, *, when_idle: bool = False) -> None:
    """Return once the server has ended. Call it inside `starting`."""
    with contextlib.suppress(NoServer):
        call(address, "stop", {"when_idle": when_idle})[0].close()
    limit = time.monotonic() + _PATIENCE
    while _is_locked(address):
        _pause(limit, f"the server for {address} is still at work, and will end after that")
