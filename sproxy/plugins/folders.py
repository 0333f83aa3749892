"""The folders that hold extensions, and the Python files in them."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from sproxy.core.errors import ConfigError

if TYPE_CHECKING:
    from sproxy.config.keys import Config

#: Each kind of extension, with the key of a Salt master file that lists more folders for it.
KINDS: Mapping[str, str] = MappingProxyType(
    {
        "modules": "",
        "states": "states_dirs",
        "grains": "grains_dirs",
        "pillar": "pillar_dirs",
        "roster": "roster_dirs",
        "runners": "runner_dirs",
        "returners": "returner_dirs",
        "beacons": "beacons_dirs",
        "platforms": "",
        "utils": "utils_dirs",
    }
)


class Folders:
    """One job's listing of the folders. Each is read once, when it is first needed."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._entries: dict[str, dict[str, Path]] = {}
        self._helpers: dict[str, bool] = {}

    def of(self, kind: str) -> list[Path]:
        """Where extensions of a kind may be. An earlier folder beats a later one."""
        config, found = self._config, []
        for folder in config.module_dirs:
            found += [folder / f"_{kind}", folder / kind, *[folder] * (kind == "modules")]
        found += [root / f"_{kind}" for root in config.file_roots]
        listed = config.raw.get(KINDS[kind]) or []
        for text in listed if isinstance(listed, list) else [listed]:
            found.append((config.folder or Path()) / os.path.expanduser(str(text)))
        # `salt-sproxy --save-file-roots` lists its own package, whose plugins sproxy replaces.
        return [folder for folder in found if folder.parent.name != "salt_sproxy"]

    def entries(self, kind: str) -> dict[str, Path]:
        """Everything importable: each name's file, or its folder."""
        if kind not in self._entries:
            self._entries[kind] = listing(self.of(kind))
        return self._entries[kind]

    def is_helper(self, name: str) -> bool:
        """Whether `import name` means something in `_utils`."""
        if name not in self._helpers:
            self._helpers[name] = name in self.entries("utils") and not _is_library(name)
        return self._helpers[name]

    def extensions(self, kind: str) -> dict[str, Path]:
        """The file of each extension, by the file's or the package's name."""
        return {
            name: file
            for name, path in self.entries(kind).items()
            if not name.startswith("_") and (file := code_file(path))
        }


def _is_library(name: str) -> bool:
    """Whether a name is the standard library's or an installed package's, which keep theirs."""
    if name in sys.stdlib_module_names or name == "sproxy":
        return True
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return False
    parts = Path(spec.origin or "").parts if spec else ()
    return "site-packages" in parts or "dist-packages" in parts


def listing(folders: Iterable[Path]) -> dict[str, Path]:
    """As in Python, a package beats a file, and a folder with no `__init__.py` comes last."""
    found: dict[str, Path] = {}
    bare: dict[str, Path] = {}
    for folder in folders:
        try:
            names = sorted(os.listdir(folder))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as exc:
            raise ConfigError(f"{folder}: cannot be read: {exc.strerror}") from None
        for name in names:
            stem, path = name.removesuffix(".py"), folder / name
            if "." in stem or stem in ("", "__init__", "__pycache__"):
                continue
            if stem != name or os.path.isdir(path):
                (found if code_file(path) else bare).setdefault(stem, path)
    return bare | found


def code_file(path: Path) -> Path | None:
    """The file to run for an entry of a listing. A folder may have none."""
    if path.suffix == ".py":
        return path
    return path / "__init__.py" if os.path.isfile(path / "__init__.py") else None
