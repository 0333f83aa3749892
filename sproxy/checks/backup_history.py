"""`net.backup git=true`: who changed each device, and one commit for the whole job."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sproxy.checks import git
from sproxy.core.errors import Refused, Rejected, first_few
from sproxy.core.results import Result, Status
from sproxy.platforms.definition import compiled

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext

#: Further down, a banner could imitate the line that names a user.
_HEADER_LINES = 12
#: Whatever else a device gives as a user's name stays out of a commit message.
_USER = re.compile(r"\w[\w.@\\/-]{0,63}")


def for_the_commit(ctx: DeviceContext, changed_config: str | None, data: bytes) -> dict[str, str]:
    """What a device's result tells the caller, which may be on another machine."""
    user = "" if changed_config is None else _changed_by(ctx, changed_config)
    return {"sha256": hashlib.sha256(data).hexdigest()} | ({"changed_by": user} if user else {})


def _changed_by(ctx: DeviceContext, config: str) -> str:
    """Who last changed the running config, or "" if the device does not say."""
    how = ctx.platform.maintenance
    if how.change_log:
        from sproxy.changes.maintenance import commands

        try:
            config = commands.run(ctx, how.change_log)
        except (Refused, Rejected):
            return ""
    for line in config.split("\n", _HEADER_LINES)[:_HEADER_LINES]:
        if found := compiled(how.changed_by).match(line.strip()):
            return found[1] if _USER.fullmatch(found[1]) else ""
    return ""


def committed(
    ctx: Context, path_of: Callable[[str], Path], results: Iterator[Result], *, secrets: bool
) -> Iterator[Result]:
    """Hold back the good results until their files are committed, so that each can say so."""
    good: dict[str, Result] = {}
    for result in results:
        if not result.ok:
            yield result
            continue
        value = dict(result.value)
        digest = value.pop("sha256")
        result = replace(result, value=value, _seal=None, _asked=None)
        if _is_here(path_of(result.device), digest):
            good[path_of(result.device).name] = result
        else:
            yield _failed(
                result,
                f"{path_of(result.device)} on this machine is not what was written; "
                "workers need to share that folder with it, under the same path",
            )
    if not good:
        return
    folder = path_of(next(iter(good.values())).device).parent
    try:
        commit, changed = git.commit(
            folder, good, lambda names: _message(ctx, good, names), secrets=secrets
        )
    except (git.GitFailed, OSError) as exc:
        yield from (_failed(result, str(exc)) for result in good.values())
        return
    for name in changed:
        result = good[name]
        comment = f"{result.value['comment']} Committed as {commit}."
        value = result.value | {"comment": comment, "commit": commit, "changed": True}
        good[name] = replace(result, value=value)
    yield from good.values()


def _is_here(path: Path, digest: object) -> bool:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest() == digest
    except OSError:
        return False


def _failed(result: Result, why: str) -> Result:
    error = f"the backup was written, but not committed: {why}"
    value = result.value | {"result": False, "comment": error}
    return Result(result.device, Status.FAILED, value, error, result.duration)


def _message(ctx: Context, results: Mapping[str, Result], files: list[str]) -> str:
    devices, rows = [], []
    for file in files:
        name, user = results[file].device, results[file].value.get("changed_by")
        devices.append(name if name.isprintable() else repr(name))
        rows.append(devices[-1] + (f": last changed by {user}" if user else ""))
    comment = ctx.secrets.hide(ctx.terms.comment)
    parts = (f"Back up {first_few(devices, 3)}", comment, "\n".join(rows), f"Job: {ctx.jid}")
    return "\n\n".join(filter(None, parts)) + "\n"
