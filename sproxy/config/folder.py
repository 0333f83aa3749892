"""Find the config folder, and read sproxy.yaml or Salt's files from it."""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sproxy.core.data import deep_merge
from sproxy.core.errors import ConfigError

#: salt-sproxy's other names for a key of `master`. Each beats the key, and the names before it.
_OTHER_NAMES = (
    ("proxy_roster", "roster"),
    ("default_grains", "grains"),
    ("sproxy_grains", "grains"),
    ("default_pillar", "pillar"),
    ("sproxy_pillar", "pillar"),
)


@dataclass
class Written:
    """What a config folder says."""

    folder: Path | None = None
    file: Path | None = None
    #: Whether the files are Salt's, in which unknown keys are no mistake.
    salt: bool = False
    data: dict[str, Any] = field(default_factory=dict)
    #: The file and line of each key.
    places: dict[str, str] = field(default_factory=dict)
    #: The keys that sproxy knows, converted.
    values: dict[str, Any] = field(default_factory=dict)


def home_folder(environ: Mapping[str, str], variable: str, default: str) -> Path:
    """Give one of the user's XDG folders."""
    return Path(environ.get(variable) or Path(environ.get("HOME") or Path.home(), default))


def find_folder(named: str | os.PathLike[str] | None, environ: Mapping[str, str]) -> Path | None:
    """Give the config folder. One that the user names must exist."""
    # An unset shell variable gives "". Searching instead could find another network's folder.
    if named == "":
        raise ConfigError("the config folder's name is empty; name one, or leave it out")
    for origin, text in (
        ("the config folder", named),
        ("SPROXY_CONFIG_DIR", environ.get("SPROXY_CONFIG_DIR")),
        ("SALT_CONFIG_DIR", environ.get("SALT_CONFIG_DIR")),
    ):
        if text:
            folder = os.path.abspath(os.path.expanduser(text))
            if not os.path.isdir(folder):
                problem = "is not a folder" if os.path.exists(folder) else "does not exist"
                raise ConfigError(f"{origin} {folder} {problem}; 'sproxyctl init' writes one")
            return Path(folder)
    if os.path.isfile("sproxy.yaml"):
        return Path.cwd()
    usual = (home_folder(environ, "XDG_CONFIG_HOME", ".config") / "sproxy", Path("/etc/salt"))
    return next((path for path in usual if os.path.isdir(path)), None)


def read_folder(folder: Path) -> Written:
    """Read sproxy.yaml, or else Salt's `proxy` and `master` files and what they include."""
    written = Written(folder)
    if os.path.lexists(folder / "sproxy.yaml"):
        written.file = folder / "sproxy.yaml"
        written.data = _read(written.file, written)
        return written
    if os.path.lexists(folder / "sproxy.yml"):
        raise ConfigError(f"{folder / 'sproxy.yml'} would not be read; rename it to sproxy.yaml")
    minion = Written(folder)
    _read_salt(folder, "proxy", minion)
    # The rest of a proxy minion's config (cachedir, timeout, ...) is about that daemon.
    for key, value in minion.data.items():
        if key in ("proxy", "grains", "vault") or (isinstance(value, dict) and "driver" in value):
            written.data[key], written.places[key] = value, minion.places[key]
    _read_salt(folder, "master", written)
    written.salt = written.file is not None
    for name, key in _OTHER_NAMES:
        if written.data.get(name):
            written.data[key], written.places[key] = written.data[name], written.places[name]
    return written


def _read_salt(folder: Path, name: str, written: Written) -> None:
    """As in Salt: included files merge with each other, lists too, and replace a key above them."""
    seen: set[str] = set()

    def read(patterns: Any, beside: Path) -> dict[str, Any]:
        files = []
        for pattern in patterns if isinstance(patterns, list) else [patterns]:
            whole = os.path.join(glob.escape(str(beside)), os.path.expanduser(str(pattern)))
            for path in map(Path, sorted(glob.glob(whole))):
                if os.path.isdir(path) or os.path.realpath(path) in seen:
                    continue
                seen.add(os.path.realpath(path))
                written.file = written.file or path
                data = _read(path, written)
                includes = data.get("include") or []
                if path == folder / name:
                    data |= read(data.get("default_include") or f"{name}.d/*.conf", folder)
                files.append(data | read(includes, path.parent))
        return deep_merge(*files, lists=True)

    data = read(name if os.path.isfile(folder / name) else f"{name}.d/*.conf", folder)
    written.data = deep_merge(written.data, data)


def _read(path: Path, written: Written) -> dict[str, Any]:
    from sproxy.config.yamlio import load_entries, read_text  # a warm run only finds the folder

    entries = load_entries(read_text(path), str(path))
    written.places.update((key, f"{path}:{line}") for key, line, _ in entries)
    return {key: value for key, _, value in entries}
