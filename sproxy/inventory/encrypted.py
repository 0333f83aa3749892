"""Salt's `decrypt_pillar`: parts of the merged pillar that hold PGP messages."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sproxy.core.data import merged_key
from sproxy.core.errors import ConfigError

if TYPE_CHECKING:
    from sproxy.config.keys import Config
    from sproxy.context import Context


def encrypted_paths(config: Config) -> list[list[str]]:
    raw, paths = config.raw, []
    written = raw["decrypt_pillar"]
    for item in written if isinstance(written, list) else [written]:
        for path, renderer in item.items() if isinstance(item, dict) else [(item, None)]:
            if (renderer or raw.get("decrypt_pillar_default") or "gpg") != "gpg":
                raise ConfigError(f"{config.file}: decrypt_pillar: {path}: only gpg is supported")
            paths.append(str(path).split(str(raw.get("decrypt_pillar_delimiter") or ":")))
    return paths


def decrypt(ctx: Context, layers: list[Mapping[str, Any]], paths: list[list[str]]) -> None:
    """Add a layer of plain text for each path. A message that was overridden is never opened."""
    for path in paths:
        found = merged_key(layers, path[0], copy=False)
        for key in path[1:]:
            found = found.get(key) if isinstance(found, Mapping) else None
        if isinstance(found, str | dict | list):
            layer = ctx.templates.decrypted(found, f"the pillar key {':'.join(path)}")
            for key in reversed(path):
                layer = {key: layer}
            layers.append(layer)
