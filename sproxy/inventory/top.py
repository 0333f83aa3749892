"""Top files, which say which SLS files each device gets, and the SLS names that they use."""

from __future__ import annotations

import fnmatch
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sproxy.core.errors import ConfigError, UsageError
from sproxy.inventory.matchers import is_literal
from sproxy.inventory.targeting import Target
from sproxy.templates.rendering import file_variables, search


@dataclass(frozen=True)
class TopEntry:
    env: str
    expression: str
    target: Target
    names: tuple[str, ...]
    ignore_missing: bool = False
    order: int = 0


class Top:
    """A compiled top file. Entries that just name devices are indexed, so it may have thousands."""

    def __init__(self, data: Any, path: Path, compile_target: Callable[[str, str], Target]) -> None:
        self.path = path
        self.entries = sorted(_entries(data, path, compile_target), key=lambda entry: entry.order)
        self._general: list[int] = []
        self._by_name: dict[str, list[int]] = {}
        for index, entry in enumerate(self.entries):
            if entry.target.names is None:
                self._general.append(index)
            for name in entry.target.names or ():
                self._by_name.setdefault(name, []).append(index)

    def candidates(self, name: str) -> list[TopEntry]:
        """Give, in order, the entries whose target may match this device."""
        return [self.entries[i] for i in sorted(self._general + self._by_name.get(name, []))]


def _entries(
    data: Any, path: Path, compile_target: Callable[[str, str], Target]
) -> Iterator[TopEntry]:
    envs = data or {}
    if not isinstance(envs, dict) or not all(isinstance(v, dict | None) for v in envs.values()):
        raise ConfigError(f"{path}: must start with 'base:', and have the targets under that")
    for env, targets in envs.items():
        for expression, written in (targets or {}).items():
            where = f"{path}: {expression!r}"
            options: dict[str, Any] = {"match": "compound", "ignore_missing": False, "order": 0}
            names = []
            for item in written if isinstance(written, list) else [written]:
                if isinstance(item, dict) and item.keys() <= options.keys():
                    options |= item
                elif isinstance(item, dict | list | bool):
                    raise ConfigError(f"{where}: each item must be a name, or {', '.join(options)}")
                elif str(item).partition(":")[0] in options and ":" in str(item):
                    raise ConfigError(f"{where}: put a plain space after the ':' of {item!r}")
                elif item is not None:
                    names.append(str(item))
            if not isinstance(options["order"], int):
                raise ConfigError(f"{where}: order must be a whole number")
            try:
                target = compile_target(str(expression), str(options.pop("match")))
            except UsageError as exc:
                raise ConfigError(f"{path}: {exc}") from None
            yield TopEntry(str(env), str(expression), target, tuple(names), **options)


def find_sls(name: str, roots: Sequence[Path]) -> list[tuple[str, Path]]:
    """Give the name and path of each file that an SLS name, such as `ntp.lon` or `ntp.*`, means."""
    if not is_literal(name):
        known = {
            ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".init")
            for root in roots
            for path in root.rglob("*.sls")
        }
        matching = sorted(filter(is_literal, fnmatch.filter(known - {"top"}, name)))
        return [found for each in matching for found in find_sls(each, roots)]
    nested = name.replace(".", "/")
    # The last two let a file be named after a device that has dots in its name.
    folder, _, rest = name.partition(".")
    for file in (f"{nested}.sls", f"{nested}/init.sls", f"{name}.sls", f"{folder}/{rest}.sls"):
        if path := search(file, roots):
            return [(name, path)]
    return []


def absolute_sls(name: str, parent: str, parent_path: Path) -> str:
    """Resolve an include such as `.sibling` or `..cousin` against the SLS that holds it."""
    dots = len(name) - len(name.lstrip("."))
    if not dots:
        return name
    parts = parent.split(".")
    if parent_path.name == "init.sls":
        parts.append("init")
    return ".".join([*parts[:-dots], name[dots:]])


def sls_variables(sls: str, path: Path) -> dict[str, str]:
    """What tells a pillar or state file where it is."""
    folder = absolute_sls(".", sls, path).split(".")[:-1]
    joints = {"slspath": "/", "sls_path": "_", "slsdotpath": ".", "slscolonpath": ":"}
    paths = {name: joint.join(folder) for name, joint in joints.items()}
    return {"sls": sls, **paths, **file_variables(Path(*folder, path.name))}
