"""Read the repositories that a Salt master file lists, each with the ref that this job needs."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.config.checkouts import git_pillar_entries
from sproxy.config.schema import read_section
from sproxy.core.errors import ConfigError

if TYPE_CHECKING:
    from sproxy.config.keys import Config
    from sproxy.config.secrets import Secrets

#: These tune Salt's own cache and git library.
_NEEDLESS = ("name", "pubkey", "provider", "refspecs", "ref_types", "update_interval")


@dataclass(frozen=True)
class Options:
    """A repository's keys. Each has a default for all, such as `gitfs_root`."""

    root: str = ""
    mountpoint: str = ""
    base: str = "master"
    ref: str = ""
    env: str = ""
    saltenv: Any = None
    all_saltenvs: str = ""
    fallback: str = ""
    disable_saltenv_mapping: bool = False
    user: str = ""
    password: str = field(default="", repr=False)
    insecure_auth: bool = False
    privkey: Path | None = None
    passphrase: str = field(default="", repr=False)
    ssl_verify: bool = True


@dataclass(frozen=True)
class Remote:
    url: str = field(repr=False)
    options: Options
    #: The first of these that the repository has is used.
    refs: tuple[str, ...]
    env: str
    #: Whether it is an error to have none of them.
    required: bool = True
    entry: int = 0


def file_remotes(config: Config, secrets: Secrets) -> list[Remote]:
    env, remotes = config.saltenv, []
    for url, written in _listed(secrets.resolve(config.raw["gitfs_remotes"], secret=False)):
        # An environment's own keys beat the repository's, which beat those for all.
        layers = (config.raw.get("gitfs_saltenv"), written.get("saltenv"))
        for_all, own = (_map(_map(layer).get(env)) for layer in layers)
        options = _options(config, secrets, "gitfs_", for_all | written | own)
        ref = options.all_saltenvs or options.ref or (options.base if env == "base" else "")
        if ref or not options.disable_saltenv_mapping:
            refs = (ref or env, options.fallback)
            remotes.append(Remote(_url(url, config, secrets), options, refs, env, bool(ref)))
    return remotes


def pillar_remotes(config: Config, secrets: Secrets) -> list[Remote]:
    remotes = []
    for entry, listed in enumerate(git_pillar_entries(config.raw)):
        for text, written in _listed(secrets.resolve(listed, secret=False)):
            options = _options(config, secrets, "git_pillar_", written)
            branch, _, url = text.strip().partition(" ")
            if not url:
                branch, url = str(config.raw.get("git_pillar_branch") or "master"), branch
            env, fallback = options.env or ("base" if branch == options.base else branch), ""
            if branch == "__env__":
                wanted = config.pillarenv or config.saltenv
                branch = options.base if wanted == "base" else wanted
                env, fallback = options.env or wanted, options.fallback
            if options.all_saltenvs:
                branch, env = options.all_saltenvs, config.pillarenv or config.saltenv
            if config.pillarenv in (None, env):
                url = _url(url.strip(), config, secrets)
                remotes.append(Remote(url, options, (branch, fallback), env, entry=entry))
    return remotes


def _listed(written: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(written, list) or not written:
        raise ConfigError("must be a list of repositories")
    for item in written:
        for text, options in item.items() if isinstance(item, dict) else [(item, None)]:
            if not isinstance(text, str):
                raise ConfigError("each repository must be a URL, with its options under it")
            yield text, _map(options)


def _map(written: Any) -> dict[str, Any]:
    """Salt writes a map as a list of maps that have one key each."""
    items = written if isinstance(written, list) else [written or {}]
    if not all(isinstance(item, Mapping) for item in items):
        raise ConfigError("a repository's options must be lines such as '- root: pillar'")
    return {key: value for item in items for key, value in item.items()}


def _options(config: Config, secrets: Secrets, prefix: str, written: dict[str, Any]) -> Options:
    for_all = {key.name: config.raw.get(prefix + key.name) for key in fields(Options)}
    merged = for_all | written
    given = {k: v for k, v in merged.items() if v not in (None, "") and k not in _NEEDLESS}
    given = secrets.resolve(given, secret=False)
    secrets.add_from(given)
    for key in given.keys() & {"root", "mountpoint"}:
        path = posixpath.normpath("/" + str(given[key]).removeprefix("salt://"))
        given[key] = path.strip("/")
    options = read_section(Options, given, "a repository", lambda text: _path(text, config))
    if options.passphrase:
        raise ConfigError("passphrase is not supported; remove it, and add the key to ssh-agent")
    return options


def _path(text: str, config: Config) -> Path:
    return (config.folder or Path()) / os.path.expanduser(text)


def _url(written: str, config: Config, secrets: Secrets) -> str:
    url = str(secrets.resolve(written, secret=False))
    secrets.add_from(url)
    if token := re.match(r"https?://([^/:@]{16,})@", url):  # a token may stand as the user
        secrets.add(token[1])
    return url if ":" in url.partition("/")[0] else str(_path(url, config))
