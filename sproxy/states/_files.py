"""Keeps a text in a file on this machine, for `file.managed` and `netconfig.saved`."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sproxy.context import DeviceContext
from sproxy.core.data import line_diff
from sproxy.core.errors import DeviceError, UsageError
from sproxy.core.files import write_atomic
from sproxy.core.text import decode_file
from sproxy.states.engine.candidate import pending
from sproxy.states.engine.model import Outcome, outcome


class Options(NamedTuple):
    user: str | None
    group: str | None
    mode: str | None
    makedirs: bool
    dir_mode: str | None
    replace: bool
    show_changes: bool
    create: bool


def _mode(text: object, key: str) -> int | None:
    if text is not None and not re.fullmatch("0?[0-7]{3,4}", str(text)):
        raise UsageError(f"{key} must be octal, such as '0640'")
    return None if text is None else int(str(text), 8)


def check(args: Mapping[str, Any]) -> None:
    _mode(args.get("mode"), "mode")
    _mode(args.get("dir_mode"), "dir_mode")
    if not os.path.isabs(os.path.expanduser(args["name"])):
        raise UsageError(f"name must be the absolute path of the file, not {args['name']!r}")


def keep(
    ctx: DeviceContext, name: str, text_for: Callable[[str | None], str], options: Options
) -> Outcome:
    """`text_for` is given what the file holds now, and gives what it should hold."""
    from sproxy.checks.store import claim

    user, group = options.user, options.group
    path = Path(name).expanduser().resolve()
    if (owner := claim(ctx, path)) != ctx.name:
        raise DeviceError(f"{path} is the file of {owner}; put {{{{ opts.id }}}} in the name")
    if not (options.replace if path.exists() else options.create):
        return outcome(True, f"{path} is left as it is.", name=name)
    if not (options.makedirs or path.parent.is_dir()):
        raise DeviceError(f"there is no folder {path.parent}; set `makedirs: true`")
    done: dict[str, str] = {}
    try:
        old = decode_file(path.read_bytes(), errors="replace") if path.exists() else None
    except OSError as exc:
        return outcome(False, f"cannot save {path}: {exc.strerror}", name=name)
    text = text_for(old)
    try:
        before = None if old is None else _access(path)
        bits = _mode(options.mode, "mode")
        wanted = {"mode": None if bits is None else f"{bits:04o}", "user": user, "group": group}
        changes = {k: v for k, v in wanted.items() if v and (not before or v not in before[k])}
        if old != text:
            diff = "New file" if old is None else line_diff(old.splitlines(), text.splitlines(), 1)
            changes["diff"] = diff if options.show_changes else "(not shown)"
        if not changes:
            return outcome(True, f"{path} is up to date.", name=name)
        if ctx.test:
            diff = changes.pop("diff", "")
            return outcome(None, pending(f"{path} would be updated.", diff), changes, name=name)
        folder_bits = _mode(options.dir_mode, "dir_mode")
        for folder in [each for each in reversed(path.parents) if not each.exists()]:
            folder.mkdir(0o700, exist_ok=True)
            if folder_bits is not None:
                folder.chmod(folder_bits)
        if bits is None:  # a new file is private, and one that exists keeps its mode
            bits = 0o600 if old is None else path.stat().st_mode & 0o7777
        write_atomic(path, text.encode(errors="replace"), mode=bits)
        done = {key: changes[key] for key in ("mode", "diff") if key in changes}
        if user or group:
            owners: list[Any] = [int(o) if o and o.isdecimal() else o for o in (user, group)]
            shutil.chown(path, *owners)
    except (OSError, LookupError) as exc:
        comment = f"cannot save {path}: {getattr(exc, 'strerror', exc)}"
        return outcome(False, comment, done, name=name)
    return outcome(True, f"{path} is updated.", changes, name=name)


def _access(path: Path) -> dict[str, set[str]]:
    """Each way in which a file's mode and owners may be written."""
    status = path.stat()
    found = {"mode": {f"{status.st_mode & 0o7777:04o}"}}
    owners = (("user", status.st_uid, path.owner), ("group", status.st_gid, path.group))
    for key, number, named in owners:
        try:
            found[key] = {str(number), named()}
        except KeyError:
            found[key] = {str(number)}
    return found
