"""`napalm.scp_get` and `napalm.scp_put`: plain SCP, on the device's usual login."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.effect import Effect
from sproxy.core.errors import DeviceError, UsageError, first_few
from sproxy.core.files import make_private_folder, safe_name
from sproxy.modules._envelope import Envelope, Noted
from sproxy.plugins.function import trait

#: Salt passes these to its SSH library. They only tune it, and sproxy's own rules apply instead.
_TUNING = (
    "timeout", "socket_timeout", "buff_size", "banner_timeout", "auth_timeout", "allow_agent",
    "look_for_keys", "auto_add_policy",
)  # fmt: skip
_LOGIN = ("hostname", "port", "username", "password", "passphrase", "pkey", "key_filename")


def _check_keywords(keywords: Mapping[str, Any]) -> None:
    for key in keywords:
        if key in _LOGIN:
            raise UsageError(f"{key} is refused, as a copy uses the device's login from the roster")
        if key not in (*_TUNING, "test"):
            raise UsageError(f"there is no argument {key!r}; for a dry run, it is test=true")


def _is_folder(local_path: str) -> bool:
    return local_path.endswith("/") or os.path.isdir(os.path.expanduser(local_path or "."))


def _vet(arguments: Mapping[str, Any], devices: Sequence[str]) -> None:
    _check_keywords(arguments.get("kwargs", {}))
    path = arguments.get("local_path", "")
    if len(devices) > 1 and not _is_folder(path):
        raise UsageError(
            f"local_path={path} is one file, and {len(devices)} devices would write it; "
            "give a folder, ending in /"
        )


@trait("notes_effects")
@trait("uses_callers_files")
@trait("vet_job", _vet)
def scp_get(
    ctx: DeviceContext,
    remote_path: str,
    local_path: str = "",
    recursive: bool = False,
    preserve_times: bool = False,
    **kwargs: Any,
) -> Envelope:
    """Copy files from the device by SCP. With several targets, each gets a folder in local_path.

    sproxy router1 napalm.scp_get flash:crashinfo.txt crashes/
    """
    from sproxy.connections import scp

    _vet({"kwargs": kwargs, "local_path": local_path}, ctx.targets)
    scp.check_path(remote_path, wildcards=True)
    target = Path(os.path.abspath(os.path.expanduser(local_path)))
    if len(ctx.targets) > 1:
        target /= safe_name(ctx.name)
    if ctx.test:
        return Noted([], f"Would copy {remote_path} to {target}.").envelope
    try:
        make_private_folder(target if _is_folder(local_path) else target.parent)
        files = scp.fetch(ctx.link, remote_path, target, recursive, preserve_times)
    except scp.ScpFailed as exc:
        raise DeviceError(f"cannot copy {remote_path}: {exc}") from None
    except OSError as exc:
        raise DeviceError(f"cannot write in {target}: {exc.strerror}") from None
    return Noted([str(path) for path in files], f"Copied {_count(files)} to {target}.").envelope


@trait("notes_effects")
@trait("uses_callers_files")
@trait("vet_job", _vet)
def scp_put(
    ctx: DeviceContext,
    files: str | list[str],
    remote_path: str | None = None,
    recursive: bool = False,
    preserve_times: bool = False,
    saltenv: str = "base",
    **kwargs: Any,
) -> Envelope:
    """Copy files to the device by SCP, over any of the same name. net.file_copy adds checks.

    sproxy router1 napalm.scp_put salt://motd.txt flash:motd.txt
    """
    from sproxy.changes import sources, steps
    from sproxy.changes.journal.device import DeviceJournal
    from sproxy.connections import scp

    _check_keywords(kwargs)
    if saltenv not in ("base", ctx.config.saltenv):
        raise UsageError(f"saltenv={saltenv} is chosen for a whole job; use --saltenv {saltenv}")
    link, remote, sender = ctx.link, remote_path or ".", None
    scp.check_path(remote)
    paths = [_local(ctx, name, recursive) for name in sources.listed(files, "files")]
    if not paths:
        raise UsageError("give at least one file")
    if len(paths) > 1 and remote != "." and scp.last_part(remote):
        raise UsageError(f"several files need a folder; if {remote} is one, end it with /")
    try:
        sent = [str(file) for path in paths for file in scp.files_in(path)]
        if ctx.terms.planning or ctx.terms.reviewed is not None:
            names = first_few([Path(file).name for file in sent])
            steps.keep_to_plan(ctx, f"napalm.scp_put {names} {remote}", _checksum(sent))
        if ctx.test:
            return Noted(sent, f"Would copy {_count(sent)} to {remote}.").envelope
        DeviceJournal(ctx).lock()
        left = f"a part of the copy may be left at {remote}"
        with link.change(left), scp.sending(link, remote, recursive, preserve_times) as sender:
            for path in paths:
                sender.send_path(path)
    except (DeviceError, OSError) as exc:
        kind = type(exc) if isinstance(exc, DeviceError) else DeviceError
        message = f"cannot copy to {remote}: {exc}"
        if sender is not None and sender.begun:
            link.note_effect(Effect.UNKNOWN)
            message += f". The outcome is unknown: {left}"
        raise kind(message) from None
    link.note_effect(Effect.CHANGED)
    return Noted(sent, f"Copied {_count(sent)} to {remote}.").envelope


def _local(ctx: DeviceContext, name: str, recursive: bool) -> Path:
    path = Path(os.path.abspath(os.path.expanduser(name)))
    if not (name and path.is_dir()):
        return ctx.templates.find(name)
    if not recursive:
        raise UsageError(f"{name} is a folder; add recursive=true")
    if ctx.confine:
        ctx.confine(path, None)
    return path


def _count(files: Sequence[object]) -> str:
    return f"{len(files)} file{'s' * (len(files) != 1)}"


def _checksum(files: list[str]) -> str:
    """Of the files' names and contents, so that it is the same in another checkout."""
    import hashlib

    checksum = hashlib.sha256()
    for file in map(Path, files):
        checksum.update(os.fsencode(file.name))
        with file.open("rb") as content:
            while block := content.read(1 << 20):
                checksum.update(block)
    return checksum.hexdigest()
