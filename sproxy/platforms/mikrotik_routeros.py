"""MikroTik RouterOS."""

from sproxy.platforms.definition import Getters, Names, Platform

PLATFORM = Platform(
    "mikrotik_routeros",
    Names(
        device_types="mikrotik_routeros",
        napalm=("ros",),
        aliases=("routeros",),
        version_command="/system resource print",
        version_line="platform: MikroTik",
    ),
    getters=Getters(
        tables="sproxy.platforms.tables.mikrotik_routeros",
        read_only=r"/(?:ip arp|interface(?: bridge host)?|system (?:resource|identity|routerboard))"
        r" print(?: terse)?(?: without-paging)?",
    ),
)
