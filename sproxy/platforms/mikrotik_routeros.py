"""MikroTik RouterOS."""

from sproxy.platforms.definition import Getters, Names, Platform

PLATFORM = Platform(
    "mikrotik_routeros",
    Names(device_types="mikrotik_routeros", napalm=("ros",), aliases=("routeros",)),
    getters=Getters(tables="sproxy.platforms.tables.mikrotik_routeros"),
)
