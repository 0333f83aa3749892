"""A device's storage, which holds files by their whole paths."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sproxy.lab.platforms import System

SIZE = 64 << 20


def free(system: System) -> int:
    return SIZE - sum(map(len, system.flash.values()))


def store(system: System, path: str, data: bytes) -> bool:
    """Write a file, unless there is no room for it."""
    if len(data) > free(system) + len(system.flash.get(path, b"")):
        return False
    system.flash[path] = data
    system.device.record.note("writes", path)
    return True


def md5(system: System, path: str) -> str | None:
    data = system.flash.get(path)
    return None if data is None else hashlib.md5(data, usedforsecurity=False).hexdigest()


def rename(system: System, old: str, new: str) -> bool:
    if old not in system.flash:
        return False
    system.flash[new] = system.flash.pop(old)
    system.device.record.note("writes", f"rename {old} {new}")
    return True


def delete(system: System, path: str) -> bool:
    if system.flash.pop(path, None) is None:
        return False
    system.device.record.note("writes", f"delete {path}")
    return True
