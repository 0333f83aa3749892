"""Names for sessions and checkpoints that outlive a connection, so that ours are known."""

from __future__ import annotations

import os
import re
import secrets
import socket
import time
import zlib

_OURS = re.compile(r"sproxy_(?P<owner>[0-9a-f]{8})_(?P<time>\d{10})_[0-9a-f]{4,6}")
#: Seconds after which a session that sproxy opened from elsewhere counts as abandoned.
_ABANDONED = 3600


def _owner() -> str:
    """Whose lock covers a session: this user's, on this machine."""
    identity = f"{socket.gethostname()} {os.geteuid()} {os.path.expanduser('~')}"
    return f"{zlib.crc32(os.fsencode(identity)):08x}"


def new_name() -> str:
    """Some platforms take no more than 32 characters."""
    return f"sproxy_{_owner()}_{int(time.time())}_{secrets.token_hex(2)}"


def is_leftover(name: str) -> bool:
    """Whether an open session may be ended by a job that holds the device's lock."""
    found = _OURS.fullmatch(name)
    if found is None:
        return False
    return found["owner"] == _owner() or time.time() - int(found["time"]) > _ABANDONED
