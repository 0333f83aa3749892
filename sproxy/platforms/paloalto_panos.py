"""Palo Alto PAN-OS."""

from sproxy.platforms.definition import ConfigText, Getters, Names, Platform

PLATFORM = Platform(
    "paloalto_panos",
    Names(device_types="paloalto", napalm=("panos",), aliases=("panos",)),
    config=ConfigText(braces=True),
    getters=Getters(tables="sproxy.platforms.tables.paloalto_panos"),
)
