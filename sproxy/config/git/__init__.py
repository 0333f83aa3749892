"""Files and pillar from git repositories: Salt's `gitfs_remotes`, and the `git` ext_pillar."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from sproxy.config.checkouts import Checkout, Checkouts, git_pillar_entries, uses_gitfs
from sproxy.config.git.remotes import Remote, file_remotes, pillar_remotes
from sproxy.config.git.repository import Repository
from sproxy.core.errors import ConfigError

if TYPE_CHECKING:
    from sproxy.config.keys import Config
    from sproxy.config.secrets import Secrets

_WITHOUT = (
    "A job that needs none of its files, such as a rollback, runs with "
    "SPROXY_UNUSED_SOURCES=git,gitfs_remotes"
)


def check_out(config: Config, secrets: Secrets, warn: Callable[[str], None]) -> Checkouts:
    """Ask each repository for its latest commit, and give the folders that hold those."""
    repositories: dict[str, Repository] = {}

    def attempt(source: str, read: Callable[[], list[Checkout]]) -> list[Checkout]:
        try:
            return read()
        except ConfigError as exc:
            why = secrets.hide(f"{config.file}: {source}: {exc}")
            if source not in config.unused_sources:
                raise ConfigError(f"{why}\n{_WITHOUT}") from None
            warn(why)
            return []

    def latest(remotes: list[Remote]) -> list[Checkout]:
        found = []
        for remote in remotes:
            repository = repositories.setdefault(remote.url, Repository(remote, config))
            if checkout := repository.checkout(remote):
                found.append(checkout)
        return found

    def files() -> list[Checkout]:
        found = latest(file_remotes(config, secrets)) if uses_gitfs(config.raw) else []
        if uses_gitfs(config.raw) and not found and not config.names_env("file_roots"):
            raise ConfigError(f"no repository has a branch for the saltenv {config.saltenv!r}")
        return found

    def pillar() -> list[Checkout]:
        found = latest(pillar_remotes(config, secrets))
        if git_pillar_entries(config.raw) and not found and not config.names_env("pillar_roots"):
            raise ConfigError(f"no repository is listed for the pillarenv {config.pillarenv!r}")
        for env in {checkout.env for checkout in found}:
            if not any((each.folder / "top.sls").is_file() for each in found if each.env == env):
                raise ConfigError(f"no repository of {env!r} has a top.sls; is 'root' right?")
        return found

    roots, pillars = attempt("gitfs_remotes", files), attempt("git", pillar)
    return Checkouts(tuple(roots), tuple(pillars), _pillar_among(roots, pillars))


def _pillar_among(roots: list[Checkout], pillars: list[Checkout]) -> tuple[Path, ...]:
    """One repository may serve as both, so that a file root holds a copy of the pillar."""
    return tuple(
        root.folder / root.mountpoint / os.path.relpath(pillar.root or ".", root.root or ".")
        for root in roots
        for pillar in pillars
        if root.url == pillar.url and Path(pillar.root).is_relative_to(root.root)
    )
