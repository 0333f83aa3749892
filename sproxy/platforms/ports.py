"""The names that vendors give to interfaces."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping

#: Spellings that NAPALM's list lacks, or tells apart only by their case.
_MORE_SPELLINGS = {
    "po": "port-channel",
    "ge": "gigabitethernet",
    "xge": "tengigabitethernet",
    "xgigabitethernet": "tengigabitethernet",
    "ten-gigabitethernet": "tengigabitethernet",
    "fge": "fortygigabitethernet",
    "fortygige": "fortygigabitethernet",
    "hge": "hundredgigabitethernet",
    "hundredgige": "hundredgigabitethernet",
    "wge": "twentyfivegige",
    "twenty-fivegige": "twentyfivegige",
    "bagg": "bridge-aggregation",
    "be": "bundle-ether",
}
_BUNDLE = re.compile(
    r"(?:port-channel|bundle-ether|bridge-aggregation|eth-trunk|ae|reth|lag|lg|trk|sa|bond)-?\d"
)
_NO_PORT = re.compile(r"cpu|router|switch|self|drop|vlan ?\d.*|sup-eth.*|", re.IGNORECASE)
_BETWEEN_SWITCHES = re.compile(r"vpc peer-link|nve\d|vx(?:lan)?\d|vtep", re.IGNORECASE)


@functools.cache
def _spellings() -> Mapping[str, str]:
    from napalm.base.canonical_map import base_interfaces

    known = {short.lower(): full.lower() for short, full in base_interfaces.items()}
    return known | _MORE_SPELLINGS


def port_name(name: str) -> str:
    """One spelling for an interface's name, or for a glob of names."""
    name = name.lower().replace(" ", "")
    kind = re.split(r"[^a-z-]", name, maxsplit=1)[0]
    return _spellings().get(kind, kind) + name[len(kind) :]


def is_bundle(name: str) -> bool:
    """Whether it is a port-channel, by whatever name."""
    return bool(_BUNDLE.match(port_name(name)))


def is_internal(name: str) -> bool:
    """Whether a MAC table's port stands for the switch itself."""
    return bool(_NO_PORT.fullmatch(name))


def is_fabric(name: str) -> bool:
    """Whether a MAC table's port is a peer link or a tunnel, which leads to another switch."""
    return bool(_BETWEEN_SWITCHES.match(name))
