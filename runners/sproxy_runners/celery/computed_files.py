"""Compares a file whose name a job computes with the caller's, at the moment that it is used."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from sproxy.configtree.text import MAX_TEXT
from sproxy.connections.reuse import only_reads
from sproxy.core.errors import ConfigError
from sproxy.templates.rendering import Templates, inside
from sproxy_runners.celery.fingerprints import files_under

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.plugins.function import Call

_CONFIG_NAMES = ("sproxy.yaml", "master", "master.d", "proxy", "proxy.d", "Saltfile")


def _plain_roots(ctx: Context) -> list[Path]:
    """The file roots but for git checkouts, whose commits are compared instead."""
    checkouts = [checkout.folder for checkout in ctx.config.git.files]
    return [root for root in ctx.config.file_roots if root not in checkouts]


def _private(ctx: Context) -> list[Path]:
    """What may hold a password, which a digest would let somebody guess, or is a machine's own."""
    config = ctx.config
    names = [*_CONFIG_NAMES, *config.roster_files.values()]
    for profile in config.raw.values():
        if isinstance(profile, Mapping) and profile.get("driver") in ("file", "yaml"):
            named = profile.get("files") or profile.get("path") or []
            names += named if isinstance(named, list) else [named]
    paths = [(config.folder or Path()) / os.path.expanduser(str(name)) for name in names]
    paths += [config.roster_file, config.cachedir, *config.pillar_roots]
    paths += filter(None, [config.gpg_keydir, *config.git.private])
    roots = _plain_roots(ctx)
    return [path for path in paths if not any(inside(root, [path]) for root in roots)]


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


def _names(ctx: Context, path: Path) -> Iterator[str]:
    """A file's place in each root that holds it."""
    for index, root in enumerate(ctx.config.file_roots):
        if inside(path, [root]):
            yield f"{index}/{Path(os.path.relpath(path, root)).as_posix()}"


def of_roots(ctx: Context, call: Call) -> dict[str, str] | None:
    """A digest of each file in the file roots; or None for a plain read, which opens none."""
    function = call.function
    built_in = function.func.__module__.startswith("sproxy.modules.")
    if built_in and only_reads(call) and not function.name.startswith("check."):
        return None
    private, digests = _private(ctx), {}
    for root in _plain_roots(ctx):
        for path in files_under(root, ("",), private):
            try:
                if path not in private and path.stat().st_size <= MAX_TEXT:
                    digests[next(_names(ctx, path))] = _digest(path)
            except OSError:  # the caller could not use it, so a worker may not either
                continue
    return digests


class ComparedTemplates(Templates):
    """A worker's files. One in the file roots is refused unless the caller has the same."""

    def __init__(self, ctx: Context, callers: Mapping[str, str]) -> None:
        super().__init__(ctx)
        self._callers, self._private = callers, _private(ctx)
        self._compared: set[Path] = set()

    def find(self, name: str | Path) -> Path:
        return self._checked(super().find(name))

    def text(self, path: Path) -> str:
        return super().text(self._checked(path))

    def _checked(self, path: Path) -> Path:
        if path in self._compared or inside(path, self._private):
            return path
        place = next(_names(self._ctx, path), None)
        if place is not None and "/." not in place:
            name, digest = place.partition("/")[2], self._callers.get(place)
            try:
                same = digest == _digest(path)
            except OSError as error:
                raise ConfigError(f"{path}: cannot be read: {error.strerror}") from None
            if not same:
                found = f"the file {name} differs" if digest else f"only it has the file {name}"
                raise ConfigError(
                    f"the worker's config folder is not the caller's: {found}; bring them in step"
                )
        self._compared.add(path)
        return path
