"""The device's files: the flash, and the running and startup configs."""

from __future__ import annotations

import hashlib
import re
from typing import TYPE_CHECKING

from sproxy.lab import flash
from sproxy.lab.ios.grammar import Refusal
from sproxy.lab.ios.text import lines, timestamp

if TYPE_CHECKING:
    from sproxy.lab.ios.shell import IosShell
    from sproxy.lab.ios.system import Ios

RUNNING, STARTUP = "system:running-config", "nvram:startup-config"


def resolve(path: str) -> str:
    """The one spelling of a path: RUNNING, STARTUP, or `flash:` and a name, if it is any."""
    place, colon, name = path.partition(":")
    if colon:
        return f"{place}:{name.lstrip('/')}"
    for config in (RUNNING, STARTUP):
        if len(path) > 2 and config.partition(":")[2].startswith(path):
            return config
    return f"flash:{path}"


def read(system: Ios, path: str) -> bytes | None:
    path = resolve(path)
    if path in (RUNNING, STARTUP):
        text = system.running_config() if path == RUNNING else system.startup_config()
        return text.encode(errors="surrogateescape")
    return b"" if path == "null:" else system.flash.get(path)


def read_text(system: Ios, path: str) -> str:
    data = read(system, path)
    if data is None:
        raise Refusal(f"%Error opening {path} (No such file or directory)")
    return data.decode(errors="surrogateescape")


def store(system: Ios, path: str, data: bytes) -> bool:
    """Write to flash, unless the path is elsewhere or the flash is full."""
    path = resolve(path)
    return bool(re.fullmatch(r"(?:boot)?flash:[\w.-]{1,120}", path)) and flash.store(
        system, path, data
    )


def _with_header(system: Ios, text: str) -> str:
    stamps = (
        ("Last configuration change", system.changed_at),
        ("NVRAM config last updated", system.saved_at),
    )
    user, booted = system.device.lab.username, system.device.lab.booted
    header = (f"! {what} at {timestamp(when or booted)} by {user}" for what, when in stamps)
    return f"!\n{lines(header)}{text}"


def _building(text: str) -> str:
    return f"Building configuration...\n\nCurrent configuration : {len(text)} bytes\n{text}\n"


_RESTRICTED = "!\nboot-start-marker\nboot-end-marker\n!\n!\nend\n"


def show_running(shell: IosShell) -> str:
    text = _RESTRICTED if shell.restricted else shell.system.running_config()
    return _building(_with_header(shell.system, text))


def show_running_interface(shell: IosShell, name: str) -> str:
    node = shell.system.running.get("interface", name)
    if node is None:
        raise Refusal(column=len("show running-config interface "))
    return _building(lines(["!", *node.lines(), "end"]))


def show_startup(shell: IosShell) -> str:
    text = shell.system.startup_config()
    return f"Using {len(text)} out of 262144 bytes\n{text}\n"


def show_access_lists(shell: IosShell, wanted: str = "") -> str:
    found: dict[str, list[str]] = {}
    for (number, *entry), _ in shell.system.running.find("access-list"):
        kind = "Standard" if int(number) < 100 or 1300 <= int(number) < 2000 else "Extended"
        rows = found.setdefault(number, [f"{kind} IP access list {number}"])
        if entry[0] != "remark":
            rows.append(f"    {len(rows) * 10} {' '.join(entry)}")
    for (kind, name), node in shell.system.running.find("ip access-list"):
        entries = (f"    {entry.rank[0]} {entry.line}" for entry in node if entry.rank[1])
        found[name] = [f"{kind.title()} IP access list {name}", *entries]
    text = lines(row for name, rows in found.items() if wanted in ("", name) for row in rows)
    return re.sub(r"(?m)^( +\d+ \w+ [\d.]{7,}) (?=\d)", r"\1, wildcard bits ", text)


def directory(shell: IosShell, path: str = "flash:") -> str:
    system, wanted = shell.system, resolve(path)
    names = [name for name in system.flash if wanted in (name, "flash:")]
    if not names and wanted != "flash:":
        raise Refusal(f"%Error opening {path} (No such file or directory)")
    rows = [
        f"{number:>5}  -rw-  {len(system.flash[name]):>10}  <no date>  {name.partition(':')[2]}"
        for number, name in enumerate(names, 1)
    ]
    return (
        f"Directory of {wanted.replace(':', ':/')}\n\n{lines(rows or ['No files in directory'])}\n"
        f"{flash.SIZE} bytes total ({flash.free(system)} bytes free)\n"
    )


def more(shell: IosShell, path: str) -> str:
    return read_text(shell.system, path).replace("\r\n", "\n") + "\n"


def verify(shell: IosShell, path: str) -> str:
    data = read_text(shell.system, path).encode(errors="surrogateescape")
    return (
        f".Done!\nverify /md5 ({path}) = {hashlib.md5(data, usedforsecurity=False).hexdigest()}\n"
    )


def delete(shell: IosShell, path: str) -> str:
    name = resolve(path)

    def remove(answer: str = "") -> str:
        if answer.lower() not in ("", "y", "yes"):
            return f"Delete of {name} aborted!\n"
        if shell.system.flash.pop(name, None) is None:
            raise Refusal(f"%Error deleting {path} (No such file or directory)")
        shell.device.record.note("writes", f"delete {name}")
        return ""

    return remove() if "/force" in shell.words else shell.ask(f"Delete {name}? [confirm]", remove)


def rename(shell: IosShell, old: str, new: str) -> str:
    place, _, name = resolve(new).partition(":")

    def move(answer: str = "") -> str:
        target = f"{place}:{answer or name}"
        if target in shell.system.flash:
            raise Refusal(f"%Error renaming {old} to {target} (File exists)")
        if not flash.rename(shell.system, resolve(old), target):
            raise Refusal(f"%Error renaming {old} to {target} (No such file or directory)")
        return ""

    return shell.ask(f"Destination filename [{name}]? ", move)


COMMANDS = (
    ("rename <word> <word>", rename),
    ("show running-config [all|full|brief]", show_running),
    ("show running-config interface <if>", show_running_interface),
    ("show startup-config", show_startup),
    ("show [ip] access-lists [<word>]", show_access_lists),
    ("show flash:", directory),
    ("dir [<word>]", directory),
    ("more <word>", more),
    ("verify /md5 <word>", verify),
    ("delete [/force] <word>", delete),
)
