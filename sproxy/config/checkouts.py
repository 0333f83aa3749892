"""The git checkouts of a job, and whether a config asks for any. `git/` makes them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple


class Checkout(NamedTuple):
    #: Without any login.
    url: str
    commit: str
    #: It holds the commit's `root`, under `mountpoint`, and never changes.
    folder: Path
    root: str
    mountpoint: str
    env: str
    #: For a pillar: which entry of `ext_pillar` lists it, counting only those for git.
    entry: int


class Checkouts(NamedTuple):
    files: tuple[Checkout, ...] = ()
    pillar: tuple[Checkout, ...] = ()
    #: The folders among `files` that are pillar too.
    private: tuple[Path, ...] = ()


def file_backends(raw: Mapping[str, Any]) -> list[str]:
    written = raw.get("fileserver_backend") or ["roots"]
    names = written if isinstance(written, list) else [written]
    return ["gitfs" if name == "git" else str(name) for name in names]


def uses_gitfs(raw: Mapping[str, Any]) -> bool:
    return bool(raw.get("gitfs_remotes")) and "gitfs" in file_backends(raw)


def git_pillar_entries(raw: Mapping[str, Any]) -> list[Any]:
    written = raw.get("ext_pillar")
    items = written if isinstance(written, list) else []
    return [item["git"] for item in items if isinstance(item, dict) and "git" in item]
