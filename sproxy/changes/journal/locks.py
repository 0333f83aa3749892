"""One change at a time on a device. The kernel frees these locks however a process ends.

A lock is a file in `cachedir`, which containers may share, and another in the user's state folder,
which config folders with different cachedirs share.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
from pathlib import Path

from sproxy.config.folder import home_folder
from sproxy.core.files import make_private_folder


class Locks:
    def __init__(self, cachedir: Path) -> None:
        self._folder = cachedir / "locks"
        users = home_folder(os.environ, "XDG_STATE_HOME", ".local/state") / "sproxy" / "locks"
        self._users = None if users.resolve() == self._folder.resolve() else users
        self._held: dict[str, contextlib.ExitStack] = {}

    def try_lock(self, address: str, owner: str) -> bool:
        name = hashlib.sha256(address.encode()).hexdigest()[:24]
        with contextlib.ExitStack() as files:
            descriptors = [_open(self._folder / name, files)]
            if self._users is not None:
                with contextlib.suppress(OSError):  # a container's home may be read-only
                    descriptors.append(_open(self._users / name, files))
            try:
                for descriptor in descriptors:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    # Closing is not enough if a module has forked since, as its child has a copy.
                    files.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
            except BlockingIOError:
                return False
            self._held[owner] = files.pop_all()
        return True

    def unlock(self, owner: str) -> None:
        if files := self._held.pop(owner, None):
            files.close()


def _open(path: Path, files: contextlib.ExitStack) -> int:
    make_private_folder(path.parent)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    files.callback(os.close, descriptor)
    return descriptor
