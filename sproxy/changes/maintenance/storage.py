"""A device's files, through the commands of its definition."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sproxy.changes.maintenance import commands
from sproxy.connections.scp import check_path, last_part
from sproxy.core.errors import Refused, Rejected
from sproxy.platforms.definition import compiled

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

_DIGEST = re.compile(r"(?:^|= ?)([0-9a-f]{32})\s*$", re.MULTILINE | re.IGNORECASE)
_ABSENT = re.compile(r"no such file|file not found|does not exist", re.IGNORECASE)
_FREE = re.compile(r"(\d+) bytes free")
#: A row of `df -k`: the blocks that are available, and the mount point.
_MOUNT = re.compile(r"\d+ +\d+ +(-?\d+) +\d+% +(/\S*)\s*$", re.MULTILINE)
#: Junos mounts its disks under these, and links to them from the root.
_MOUNT_PREFIX = re.compile(r"^/(?:\.mount|cf)(?=/|$)")
#: A device is silent while it works out a checksum. This is the slowest that is waited for.
_BYTES_SUMMED_PER_SECOND = 250_000


class Storage:
    def __init__(self, ctx: DeviceContext) -> None:
        if ctx.platform.maintenance.files is None:
            raise commands.unknown_here(
                ctx, "check a file", "napalm.scp_put copies one without the checks"
            )
        self._ctx, self.commands = ctx, ctx.platform.maintenance.files

    def path_of(self, destination: str, name: str) -> str:
        """The whole path of a file called `name`, given a name, a folder, a path or nothing."""
        path = destination + name if last_part(destination) == "" else destination
        check_path(path)
        if ":" not in path and not path.startswith("/"):
            path = self._home() + path
            check_path(path)
        if ".." in re.split("[:/]", path) or not compiled(self.commands.storage).match(path):
            raise Refused(
                f"{path} is not a place for a file; give one such as "
                f"{self.commands.folder}{last_part(path)}"
            )
        return path

    def _home(self) -> str:
        if given := str(self._ctx.settings.optional_args.get("dest_file_system") or ""):
            return given if given.endswith((":", "/")) else f"{given}/"
        listing = self._run(self.commands.home) if self.commands.home else ""
        found = re.search(r"Directory of (\S+?:)", listing)
        return found[1] if found else self.commands.folder

    def scp_name(self, path: str) -> str:
        for start, name in self.commands.scp_names.items():
            if path.startswith(start):
                return name + path.removeprefix(start).lstrip("/")
        return path

    def checksum(self, path: str, size: int) -> str | None:
        """The MD5 of a file of about this size. None only if the device says that there is none."""
        command = self.commands.checksum.format(path=path)
        try:
            with self._ctx.link.allowing(size / _BYTES_SUMMED_PER_SECOND):
                reply = self._run(command)
        except Rejected as exc:
            if _ABSENT.search(exc.reply):
                return None
            raise
        if found := _DIGEST.search(reply):
            return found[1].lower()
        if _ABSENT.search(reply):
            return None
        raise _unexpected("checksum", command, reply)

    def free(self, folder: str) -> int:
        """The bytes that are free for a file in this folder."""
        command = self.commands.free.format(folder=folder)
        reply = self._run(command)
        if self.commands.free_form == "df":
            free = free_on_mount(reply, folder)
        else:
            free = int(found[-1]) if (found := _FREE.findall(reply)) else None
        if free is None:
            raise _unexpected("free space", command, reply)
        return free

    def rename(self, old: str, new: str) -> None:
        self._run(self.commands.rename.format(old=old, new=new))

    def delete(self, path: str) -> None:
        self._run(self.commands.delete.format(path=path))

    def _run(self, command: str) -> str:
        return commands.run(self._ctx, command, self.commands.questions)


def free_on_mount(table: str, folder: str) -> int | None:
    """Read `df -k`. Where several members of a chassis list the mount, the fullest counts."""
    mounts: dict[str, list[int]] = {}
    for blocks, point in _MOUNT.findall(table):
        start = _MOUNT_PREFIX.sub("", point).rstrip("/") + "/"
        if folder.startswith(start):
            mounts.setdefault(start, []).append(max(int(blocks), 0) * 1024)
    return min(mounts[max(mounts, key=len)]) if mounts else None


def _unexpected(what: str, command: str, reply: str) -> Refused:
    return Refused(f"the reply to {command!r} shows no {what}: {' '.join(reply.split())[-200:]!r}")
