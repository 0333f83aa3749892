"""The installed entry points, also where Salt has replaced Python's way of finding them."""

from __future__ import annotations

from importlib import metadata
from typing import Any


def installed() -> Any:
    """Give an object with `.select(group=...)`."""
    try:
        return metadata.entry_points()
    except AttributeError:
        # Salt 3004 brings a finder whose distributions Python's own code cannot read.
        found: dict[tuple[str, str, str], metadata.EntryPoint] = {}
        for distribution in metadata.MetadataPathFinder().find_distributions():
            for point in distribution.entry_points:
                found.setdefault((point.group, point.name, point.value), point)
        return metadata.EntryPoints(found.values())
