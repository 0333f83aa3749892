"""Where the server of a config folder listens, and who may be at the other end."""

from __future__ import annotations

import os
import socket
import stat
import sys
import zlib

from sproxy.core.errors import SproxyError

#: A socket's path holds 104 bytes on macOS and 108 on Linux.
_LONGEST_PATH = 100


class ServerError(SproxyError):
    """The server cannot be started, reached or trusted."""


class Address:
    """The files of one server. They depend on the user, the machine and the config folder only."""

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        #: The config folder, or "" for runs that have none.
        self.folder = os.path.realpath(folder) if folder else ""
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        self.home = os.path.abspath(os.path.join(state, "sproxy", "run"))
        # Not hashlib, which is slow to import. The server checks the folder of each request.
        identity = os.fsencode(f"{socket.gethostname()}\0{self.home}\0{self.folder}")
        name = f"{zlib.crc32(identity):08x}{zlib.crc32(identity[::-1]):08x}"
        if len(os.fsencode(f"{self.home}/{name}.sock")) > _LONGEST_PATH:
            self.home = f"/tmp/sproxy-{os.geteuid()}"
        self.socket, self.lock, self.log = (
            f"{self.home}/{name}.{kind}" for kind in ("sock", "lock", "log")
        )

    def __str__(self) -> str:
        return self.folder or "runs without a config folder"

    def check(self, *, create: bool = False) -> None:
        """Refuse a folder that anybody else could open or replace files in."""
        try:
            if create:
                os.makedirs(os.path.dirname(self.home), 0o700, exist_ok=True)
                os.makedirs(self.home, 0o700, exist_ok=True)
            found = os.lstat(self.home)
        except OSError as exc:
            if isinstance(exc, FileNotFoundError) and not create:
                return
            raise ServerError(
                f"cannot use {self.home}: {exc.strerror}; set XDG_STATE_HOME to a folder of yours"
            ) from None
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o77:
            raise ServerError(
                f"{self.home} must be a folder that you own and that nobody else can open; "
                "remove it, or give it mode 700"
            )


def is_same_user(connection: socket.socket) -> bool:
    """Ask the kernel who the peer is. Where it cannot say, the folder's mode is the guard."""
    if sys.platform == "linux":
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    elif sys.platform == "darwin":
        credentials = connection.getsockopt(0, socket.LOCAL_PEERCRED, 76)
    else:
        return True
    return int.from_bytes(credentials[4:8], sys.byteorder) == os.geteuid()
