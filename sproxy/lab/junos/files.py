"""The files in /var/tmp, for SCP and for the `file` commands."""

from __future__ import annotations

from sproxy.lab import flash
from sproxy.lab.junos.config import Rejected
from sproxy.lab.junos.system import Junos


class Disk:
    def __init__(self, system: Junos) -> None:
        self._system = system

    def scp_allowed(self) -> bool:
        return not self._system.device.faults.no_scp

    def read_file(self, path: str) -> bytes | None:
        return self._system.flash.get(path)

    def write_file(self, path: str, data: bytes) -> bool:
        return path.startswith("/var/tmp/") and flash.store(self._system, path, data)


def command(junos: Junos, line: str) -> str | None:
    """The reply to a command about files, or None if the line is not one."""
    match line.split():
        case ["file", "checksum", "md5", path]:
            if (digest := flash.md5(junos, path)) is None:
                raise Rejected(f"md5: {path}: No such file or directory")
            return f"MD5 ({path}) = {digest}\n"
        case ["file", "rename", old, new]:
            if not flash.rename(junos, old, new):
                raise Rejected(f"mv: rename {old} to {new}: No such file or directory")
            return ""
        case ["file", "delete", path]:
            flash.delete(junos, path)
            return ""
        case ["show", "system", "storage", "detail"]:
            size, free = flash.SIZE // 1024, flash.free(junos) // 1024
            used = f"{size - free:>10} {free:>10} {100 - 100 * free // size:>8}%"
            return (
                "Filesystem       1024-blocks       Used      Avail  Capacity   Mounted on\n"
                "/dev/gpt/junos       2031372    1254048     614816       67%  /.mount\n"
                f"/dev/gpt/var     {size:>11} {used}  /.mount/var\n"
            )
    return None
