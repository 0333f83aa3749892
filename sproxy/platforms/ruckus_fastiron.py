"""Ruckus FastIron, on ICX switches."""

from dataclasses import replace

from sproxy.platforms import ios_like
from sproxy.platforms.definition import ConfigText, Getters, Names, Platform

PLATFORM = Platform(
    "ruckus_fastiron",
    names=Names(
        device_types="ruckus_fastiron",
        napalm=("ruckus_fastiron",),
        aliases=("icx",),
        version_line=r"Copyright \(c\).* Ruckus Networks",
    ),
    config=ConfigText(banners="delimited"),
    meaning=replace(ios_like.MEANING, hier_config="RUCKUS_FASTIRON"),
    getters=Getters(tables="sproxy.platforms.tables.ruckus_fastiron"),
)
