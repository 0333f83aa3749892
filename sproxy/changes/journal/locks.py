"""One change at a time on a device. The kernel frees these locks however a process ends.

A lock is a file in `cachedir`, which containers may share, and another in the user's state folder,
which config folders with different cachedirs share.

A lock that is taken for a worker on another machine has a `Loan` written in its files. The worker
may outlive this process, so whoever finds a loan in a free lock asks whether it is still at work.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
from pathlib import Path

import msgspec

from sproxy.config.folder import home_folder
from sproxy.core import entrypoints
from sproxy.core.errors import Refused, SproxyError
from sproxy.core.files import make_private_folder

_LONGEST_LOAN = 65536


class Loan(msgspec.Struct, frozen=True):
    #: A runner whose module has `worker_holds(folder, address) -> bool`.
    runner: str
    #: The config folder that says how to reach the runner's workers.
    folder: str


class UnknownHolder(Refused):
    """A lock was lent to a worker, and nobody can say whether that still has it."""


class Locks:
    def __init__(self, cachedir: Path) -> None:
        self._folder = cachedir / "locks"
        users = home_folder(os.environ, "XDG_STATE_HOME", ".local/state") / "sproxy" / "locks"
        self._users = None if users.resolve() == self._folder.resolve() else users
        self._held: dict[str, tuple[contextlib.ExitStack, list[int]]] = {}

    def try_lock(self, address: str, owner: str, loan: Loan | None = None) -> bool:
        """With `loan`, the worker has already made sure that no other worker has the device."""
        with contextlib.ExitStack() as stack:
            if not (files := self._take(address, stack)):
                return False
            if loan is None and _is_still_lent(address, files):
                return False
            for descriptor in files.values():
                os.ftruncate(descriptor, 0)
                if loan is not None:
                    os.pwrite(descriptor, msgspec.json.encode(loan), 0)
            self._held[owner] = stack.pop_all(), list(files.values())
        return True

    def unlock(self, owner: str, keep_loan: bool = False) -> None:
        """`keep_loan` is for a worker that has not said that it is done."""
        if held := self._held.pop(owner, None):
            stack, descriptors = held
            with stack, contextlib.suppress(OSError):
                for descriptor in [] if keep_loan else descriptors:
                    os.ftruncate(descriptor, 0)

    def is_taken(self, address: str) -> bool:
        """Whether a process on this machine has the lock."""
        with contextlib.ExitStack() as stack:
            return not self._take(address, stack)

    def _take(self, address: str, stack: contextlib.ExitStack) -> dict[Path, int]:
        """The lock's files and their descriptors, or {} if somebody has it."""
        name = digest_of(address)
        files = {self._folder / name: _open(self._folder / name, stack)}
        if self._users is not None:
            with contextlib.suppress(OSError):  # a container's home may be read-only
                files[self._users / name] = _open(self._users / name, stack)
        try:
            for descriptor in files.values():
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # Closing is not enough if a module has forked since, as its child has a copy.
                stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
        except BlockingIOError:
            return {}
        return files


def digest_of(address: str) -> str:
    return hashlib.sha256(address.encode()).hexdigest()[:24]


def _is_still_lent(address: str, files: dict[Path, int]) -> bool:
    for text in {os.pread(descriptor, _LONGEST_LOAN, 0) for descriptor in files.values()} - {b""}:
        try:
            loan = msgspec.json.decode(text, type=Loan)
            runner = entrypoints.installed().select(group="sproxy.runners")[loan.runner].load()
            if runner.worker_holds(Path(loan.folder), address):
                return True
        except (SproxyError, msgspec.DecodeError, KeyError) as exc:
            raise UnknownHolder(
                f"a worker whose caller has gone may still be changing this device, and cannot "
                f"be asked: {exc}. If it has stopped, delete {' and '.join(map(str, files))}"
            ) from None
    return False


def _open(path: Path, files: contextlib.ExitStack) -> int:
    make_private_folder(path.parent)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    files.callback(os.close, descriptor)
    return descriptor
