"""A device, as a roster lists it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Device:
    """One roster entry. Nothing in it has been merged with the config or the pillar."""

    name: str
    #: Connection settings (`driver`, `host`, `password`, ...), with any aliases as written.
    proxy: Mapping[str, Any] = field(default_factory=dict, repr=False)
    grains: Mapping[str, Any] = field(default_factory=dict, repr=False)
    pillar: Mapping[str, Any] = field(default_factory=dict, repr=False)
    #: Nodegroups that the roster itself puts the device in.
    groups: tuple[str, ...] = ()
    #: Where the entry stands, for error messages: a file and line, or a URL.
    source: str = ""
    #: Why the device cannot be used. It is still targeted, and fails alone with this message.
    problem: str = ""
    #: Settings that the roster only worked out. They beat the config's, and yield to the pillar's.
    inferred: Mapping[str, Any] = field(default_factory=dict, repr=False)
    #: The inventory's name for the platform, for the error if nothing gives a driver.
    platform: str = ""
