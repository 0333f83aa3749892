"""Aruba AOS-CX."""

from dataclasses import replace

from sproxy.platforms import ios_like
from sproxy.platforms.definition import ConfigText, Getters, Names, Platform

PLATFORM = Platform(
    "aruba_aoscx",
    names=Names(
        device_types="aruba_aoscx",
        napalm=("aoscx",),
        aliases=("aoscx",),
        version_line="(?:ArubaOS|AOS)-CX$",
    ),
    config=ConfigText(banners="delimited"),
    meaning=replace(ios_like.MEANING, hier_config="ARUBA_AOSCX"),
    getters=Getters(
        neighbors="show lldp neighbor-info detail", tables="sproxy.platforms.tables.aruba_aoscx"
    ),
)
