"""`net.backup`: a file for each device, which only a good and different read replaces."""

from __future__ import annotations

import stat
from pathlib import Path
from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError
from sproxy.core.files import safe_name, write_atomic
from sproxy.core.text import decode_file
from sproxy.plugins.function import read_only


@read_only
def backup(
    ctx: DeviceContext,
    directory: str,
    source: str = "running",
    sanitized: bool = False,
    force: bool = False,
) -> dict[str, Any]:
    """Write the config to DIRECTORY/NAME.cfg, without the lines that change by themselves.

    The file holds the device's secrets, so that it can be restored, unless sanitized=true.
    force=true accepts a config that looks cut off, or that is a stand-in's.

        sproxy '*' net.backup backups
    """
    from sproxy.checks import configs, store  # every `net` job imports this file
    from sproxy.platforms import sanitize  # every `net` job imports this file
    from sproxy.platforms.volatile import without_ciphers

    if source not in ("running", "startup"):
        raise DeviceError(f"source must be running or startup, not {source!r}")
    suffix = ".cfg" if source == "running" else ".startup"
    path = store.folder_at(directory) / (safe_name(ctx.name) + suffix)
    config = configs.read_whole(ctx, source, trust=force)
    if sanitized:
        config = ctx.secrets.hide(sanitize.sanitized(config, ctx.platform))
    try:
        old, mode = _existing(path)
        if old and not force:
            kept = decode_file(old, errors="replace")
            configs.refuse_to_replace(ctx, config, kept, path, "pass force=true")
        data = config.encode(errors="replace")
        changed = data != old
        if changed and old and not force and ctx.platform.config.reencrypted:
            texts = (config, decode_file(old, errors="replace"))
            if len({without_ciphers(text, ctx.platform) for text in texts}) == 1:
                return {"result": True, "comment": _CIPHERS, "path": str(path), "changed": False}
        if changed and not ctx.test:
            write_atomic(path, data, mode=mode)
    except OSError as error:
        raise DeviceError(f"cannot write {path}: {error.strerror}") from None
    comment = "Created" if old is None else "Updated" if changed else "Unchanged"
    if changed and ctx.test:
        comment = f"Would be {comment.lower()}, but this is a dry run"
    return {"result": True, "comment": f"{comment}.", "path": str(path), "changed": changed}


_CIPHERS = (
    "Unchanged, apart from encrypted values, which differ at every showing. After a change of "
    "only a secret, pass force=true."
)


def _existing(path: Path) -> tuple[bytes | None, int]:
    """The last backup, and the permissions that the next one gets."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None, 0o600
    if not stat.S_ISREG(status.st_mode):
        raise DeviceError(f"cannot write {path}: it is not a regular file")
    return path.read_bytes(), stat.S_IMODE(status.st_mode)
