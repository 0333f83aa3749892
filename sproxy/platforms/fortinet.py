"""Fortinet FortiOS."""

from sproxy.platforms.definition import Getters, Names, Platform

PLATFORM = Platform(
    "fortinet",
    Names(
        device_types="fortinet",
        napalm=("fortios",),
        aliases=("fortios", "fortinet_fortios"),
        version_command="get system status",
        version_line="Version: Forti(?:Gate|WiFi)",
    ),
    getters=Getters(
        tables="sproxy.platforms.tables.fortinet",
        read_only=r"diagnose lldprx port neighbor details [\w./:-]+",
    ),
)
