"""Digests by which a worker tells that its copy of the config folder is the caller's."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.config.keys import KEYS, SDB_DRIVERS
from sproxy.config.secrets import is_secret_key
from sproxy.core.errors import ConfigError, SproxyError, first_few
from sproxy.plugins.folders import KINDS
from sproxy.templates.rendering import inside, search

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.core.device import Device

#: The keys that decide what happens on a device, and that do not travel with a job.
_KEYS = ("proxy", "grains", "pillar", "nodegroups", "platform_map", "host_key_policy")
#: Settings that name a file of one machine.
_PATHS = frozenset(
    {"key_file", "ssh_config_file", "priv", "alt_key_file", "ssh_private_key_file", "ca_file",
     "cert_file"}
)  # fmt: skip
_TEMPLATES = (".sls", ".j2", ".jinja", ".jinja2")
_DATA = (*_TEMPLATES, ".yaml", ".yml", ".json")
_MENTION = re.compile(
    r"""salt://([\w./@+-]+)|\b(?:include|extends|from|import\w*)\s+["']([\w./@+-]+)["']"""
)
_KEY = re.compile(r"""(?<![\w.-])([\w.-]+)["']?[ \t]*[:=][ \t]*""")
_FLOW_VALUE = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|[^,}]*""")
_MAX_FILES = 50_000
#: A larger file, such as a software image, is no template, and is not read into memory.
_LARGEST_TEXT = 32 << 20


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _of_large_file(path: Path) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    return digest.hexdigest()[:16]


def _public(data: Any, parent: object = None) -> Any:
    if isinstance(data, Mapping):
        return {
            repr(key): _public(item, key)
            for key, item in data.items()
            if key not in _PATHS and not is_secret_key(key, parent)
        }
    if isinstance(data, (set, frozenset)):
        return sorted(map(str, data))
    return [_public(item, parent) for item in data] if isinstance(data, (list, tuple)) else data


def _of_data(data: Any) -> str:
    return _digest(json.dumps(_public(data), sort_keys=True, default=str).encode())


def of_device(device: Device) -> str:
    return _of_data([device.proxy, device.inferred, device.grains, device.pillar, device.groups])


def without_secrets(text: str, found: Callable[[str], object]) -> str:
    """Cut the values of secret-looking keys from YAML that may hold Jinja, and so cannot parse."""
    kept, block, snmp = [], None, "snmp" * ("snmp" in text.lower())
    for line in text.splitlines():
        indent = len(line) - len(line.lstrip())
        if block is not None and (indent > block or not line.strip()):
            continue
        block, at = None, 0
        while key := _KEY.search(line, at):
            at = end = key.end()
            if not is_secret_key(key[1], snmp):
                continue
            if "{" in line[:at] and (value := _FLOW_VALUE.match(line, at)):
                end = value.end()
            else:
                block, end = key.start(), len(line)
            if is_secret_key(key[1]) and line[at:end].strip()[:1] not in "|>{[":
                found(line[at:end].partition(" #")[0].strip().strip("\"'"))
            line = line[:at] + line[end:]
        kept.append(line.rstrip())
    return "\n".join(kept)


def files_under(root: Path, suffixes: tuple[str, ...], skip: Iterable[Path]) -> Iterator[Path]:
    seen = {os.path.realpath(path) for path in skip}
    for folder, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if (real in seen and folder != str(root)) or "pyvenv.cfg" in names:
            folders.clear()
            continue
        seen.add(real)
        if len(seen) > _MAX_FILES:
            raise ConfigError(f"{root} has over {_MAX_FILES:,} folders; narrow file_roots")
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in names:
            if name.endswith(suffixes) and name[0] != "." and Path(folder, name).is_file():
                yield Path(folder, name)


def of_folder(ctx: Context, named: Iterable[str]) -> dict[str, str]:
    """A digest for each part, under the words that an error uses. `named` are arguments' files."""
    config = ctx.config
    prints = {f"the config key {key}": _of_data(getattr(config, key)) for key in _KEYS}
    for key, value in config.raw.items():  # templates and modules read a Salt master's own keys
        store = isinstance(value, dict) and value.get("driver") in SDB_DRIVERS
        if not (key in KEYS or key in KINDS.values() or store):
            prints[f"the config key {key}"] = _of_data({key: value})
    for kind, checkouts in (("files", config.git.files), ("pillar", config.git.pillar)):
        for number, each in enumerate(checkouts, 1):
            prints[f"the commit of git {kind} {number} ({each.url})"] = each.commit
    pending: list[tuple[str, Path]] = []

    def add(kind: str, root: Path, suffixes: tuple[str, ...], *skip: Path) -> None:
        for path in files_under(root, suffixes, (config.cachedir, *skip)):
            pending.append((f"the {kind} {path.relative_to(root).as_posix()}", path))

    for env, roots in config.pillar_envs.items():
        for root in roots:
            add("pillar file" if env == "base" else f"{env} pillar file", root, _DATA)
    for root in config.file_roots:
        if root not in (each.folder for each in config.git.files):
            add("file", root, _TEMPLATES, *config.pillar_roots)
    for kind in KINDS.keys() - {"returners", "beacons"}:  # those run on the caller alone
        for root in ctx.loader.folders.of(kind):
            add(f"_{kind} file", root, (".py",))
    if config.folder:
        add("proxy.d file", config.folder / "proxy.d", ("grains",))
    pending += [(f"the file {name}", path) for name in named if (path := locate(ctx, name))]
    for label, path in pending:  # it grows as files mention others
        if label in prints:
            continue
        try:
            if path.stat().st_size > _LARGEST_TEXT and not inside(path, config.pillar_roots):
                prints[label] = _of_large_file(path)
                continue
            text = path.read_bytes().decode(errors="surrogateescape").replace("\r\n", "\n")
        except OSError as error:
            raise ConfigError(f"{path}: cannot be read: {error.strerror}") from None
        for name in mentions(text, includes=label.startswith("the file")):
            near = os.path.normpath(path.parent / name) if name.startswith(".") else name
            if other := search(near, config.file_roots):
                root = next(root for root in config.file_roots if inside(other, [root]))
                pending.append((f"the file {Path(os.path.relpath(other, root)).as_posix()}", other))
        if inside(path, config.pillar_roots):
            text = without_secrets(text, ctx.secrets.add)
        prints[label] = _digest(text.encode(errors="surrogateescape"))
    return prints


def mentions(text: str, includes: bool = True) -> list[str]:
    """The files that a text names by salt://, and those that it includes as a template."""
    if not includes and "salt://" not in text:
        return []
    return [url or name for url, name in _MENTION.findall(text) if url or includes]


def locate(ctx: Context, name: str) -> Path | None:
    """The file that an argument names, if it does."""
    if len(name) > 1000 or not name.isprintable():
        return None
    try:
        return ctx.templates.find(name)
    except SproxyError:
        return None


def differences(callers: Mapping[str, str], own: Mapping[str, str]) -> str:
    found = []
    for label in sorted(callers.keys() | own.keys()):
        if label not in own:
            found.append(f"it lacks {label}")
        elif label not in callers:
            found.append(f"only it has {label}")
        elif callers[label] != own[label]:
            found.append(f"{label} differs")
    return first_few(found)
