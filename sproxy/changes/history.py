"""The record of a device's last change, from which a later job rolls it back.

It holds the sections that changed, as they were before and after. If one may hold a secret, they
are encrypted with a key made from the whole config after the change, which is stored nowhere:
only somebody who can read the device's config can read them.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.configtree import diff, rules
from sproxy.configtree import tree as trees
from sproxy.configtree.tree import Tree
from sproxy.core.errors import Refused
from sproxy.core.files import safe_name, write_atomic

if TYPE_CHECKING:
    from sproxy.changes.plan import Intent
    from sproxy.context import DeviceContext

VERSION = 1
_SECRET = re.compile(
    r"pass(?!ive)|secret|community|key|md5|sha\d*\b|auth|psk|token|cipher|crypt|://"
    r"|snmp-server (?:host|user)",
    re.IGNORECASE,
)
_BY_HAND = "undo it with net.load_config"


def _path(ctx: DeviceContext) -> Path:
    """Two networks may each have a router1, and share a cachedir."""
    place = hashlib.sha256(f"{ctx.settings.host} {ctx.settings.port}".encode()).hexdigest()[:12]
    return ctx.config.cachedir / "changes" / f"{safe_name(ctx.name)}.{place}.json"


def write(ctx: DeviceContext, intent: Intent, before: Tree, after: Tree) -> None:
    sections = {
        "before": diff.changed(before, after, ctx.platform),
        "after": diff.changed(after, before, ctx.platform),
    }
    text = json.dumps(sections)
    secret = _SECRET.search(text) or ctx.config.show_secrets or ctx.secrets.mask(text) != text
    note(ctx, intent, _sealed(sections, after) if secret else sections)


def write_digest(ctx: DeviceContext, intent: Intent, before: str, after: str, **more: str) -> None:
    """For a device that keeps its earlier configs: enough to tell which one came before."""
    note(ctx, intent, _sealed({"digest": digest(before), **more}, after))


def note(ctx: DeviceContext, intent: Intent, content: dict[str, Any]) -> None:
    path = _path(ctx)
    record = {"version": VERSION, "id": intent.id, "save": intent.save, **content}
    try:
        write_atomic(path, json.dumps(record).encode())
    except OSError as exc:
        forget(ctx)
        ctx.notice(f"cannot write to {path.parent}: {exc.strerror}; net.rollback needs cachedir")


def read(ctx: DeviceContext) -> dict[str, Any]:
    """The record, or nothing if there is none that this version can use."""
    with contextlib.suppress(OSError, ValueError, RecursionError):
        record = json.loads(_path(ctx).read_bytes())
        if isinstance(record, dict) and record.get("version") == VERSION:
            return record
    return {}


def forget(ctx: DeviceContext) -> None:
    with contextlib.suppress(OSError):
        _path(ctx).unlink()


def earlier(ctx: DeviceContext, now: Tree) -> Tree:
    """The config without the last change. Later changes to other sections are kept."""
    record = _opened(ctx, now)
    before, after = record.get("before"), record.get("after")
    if not isinstance(before, dict) or not isinstance(after, dict):
        raise _none(ctx)
    platform = ctx.platform
    rest = {key: below for key, below in now.items() if key not in after}
    moved = [
        key for key in after if key not in now or diff.differs(key, after[key], now[key], platform)
    ]
    moved += [key for key in before if key in rest or rules.replaced((), key, rest, platform)]
    current, left = trees.lists(now, platform), trees.lists(after, platform)
    moved += [
        name for name in trees.lists(before, platform) | left if current.get(name) != left.get(name)
    ]
    if moved:
        raise Refused(
            f"{trees.shown(moved[0])!r} has changed since the last change was made, so rolling "
            f"that back could lose later work; {_BY_HAND}"
        )
    return rest | before


def read_digest(ctx: DeviceContext, now: str) -> dict[str, str]:
    """What `write_digest` was given, if the config is still as that change left it."""
    if not (found := _opened(ctx, now)).get("digest"):
        raise _none(ctx)
    return found


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _none(ctx: DeviceContext) -> Refused:
    return Refused(
        f"there is no change to roll back: {_path(ctx).parent} records none; {_BY_HAND}, "
        "or run the driver's own rollback with napalm.call"
    )


def _cipher(config: Tree | str, salt: bytes) -> Any:
    from cryptography.fernet import Fernet

    seed = digest(json.dumps(config, sort_keys=True)).encode()
    key = hashlib.scrypt(seed, salt=salt, n=2**14, r=8, p=1, dklen=32)
    return Fernet(base64.urlsafe_b64encode(key))


def _sealed(content: dict[str, Any], config: Tree | str) -> dict[str, Any]:
    salt = os.urandom(16)
    sealed = _cipher(config, salt).encrypt(json.dumps(content).encode())
    return {"salt": salt.hex(), "sealed": sealed.decode()}


def _opened(ctx: DeviceContext, now: Tree | str) -> dict[str, Any]:
    from cryptography.fernet import InvalidToken

    if "sealed" not in (record := read(ctx)):
        return record
    try:
        cipher = _cipher(now, bytes.fromhex(record["salt"]))
        return dict(json.loads(cipher.decrypt(record["sealed"])))
    except (InvalidToken, KeyError, TypeError, ValueError):
        raise Refused(
            "the config has changed since the last change was made, and that change can be rolled "
            f"back only from the config that it left; {_BY_HAND}"
        ) from None
