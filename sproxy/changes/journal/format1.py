"""Reads the rollback records of format 1: a file for each device, with its last change.

Sections that may hold a secret are encrypted with a key made from the whole config after the
change, so such a record opens only while the device still has that config.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.changes.journal.entry import Record
from sproxy.core.errors import Refused
from sproxy.core.files import safe_name

if TYPE_CHECKING:
    from sproxy.changes.backends.base import Config
    from sproxy.context import DeviceContext


def _path(ctx: DeviceContext) -> Path:
    place = hashlib.sha256(f"{ctx.settings.host} {ctx.settings.port}".encode()).hexdigest()[:12]
    return ctx.config.cachedir / "changes" / f"{safe_name(ctx.name)}.{place}.json"


def read(ctx: DeviceContext) -> dict[str, Any]:
    """The file's content, with the commit's `id` and `save`; or {} if there is none."""
    with contextlib.suppress(OSError, ValueError, RecursionError):
        content = json.loads(_path(ctx).read_bytes())
        if isinstance(content, dict) and content.get("version") == 1:
            return content
    return {}


def forget(ctx: DeviceContext) -> None:
    with contextlib.suppress(OSError):
        _path(ctx).unlink()


def record(content: dict[str, Any], now: Config) -> Record | None:
    """None if the file only names a commit."""
    if "sealed" in content:
        content = _opened(content, now)
    if isinstance(content.get("digest"), str):
        return Record(observed=True, before_digest=content["digest"], after_digest=now.digest)
    before, after = content.get("before"), content.get("after")
    if isinstance(before, dict) and isinstance(after, dict):
        return Record(before=before, after=after, observed=True)
    return None


def _opened(content: dict[str, Any], now: Config) -> dict[str, Any]:
    from cryptography.fernet import Fernet, InvalidToken

    # Typed changes used the config's tree for the key, and candidates its text.
    for config in (now.tree, now.text):
        seed = hashlib.sha256(json.dumps(config, sort_keys=True).encode()).hexdigest().encode()
        with contextlib.suppress(InvalidToken, KeyError, TypeError, ValueError):
            salt = bytes.fromhex(content["salt"])
            key = hashlib.scrypt(seed, salt=salt, n=2**14, r=8, p=1, dklen=32)
            return dict(
                json.loads(Fernet(base64.urlsafe_b64encode(key)).decrypt(content["sealed"]))
            )
    raise Refused(
        "the config has changed since the last change was made, and that change can be rolled "
        "back only from the config that it left; undo it with net.load_config"
    )
