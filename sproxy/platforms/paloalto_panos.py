"""Palo Alto PAN-OS."""

from sproxy.platforms.definition import Changes, ConfigText, Getters, Names, Platform

PLATFORM = Platform(
    "paloalto_panos",
    Names(
        device_types="paloalto",
        napalm=("panos",),
        aliases=("panos",),
        version_command="show system info",
        version_line="global-protect-client-package-version: ",
    ),
    config=ConfigText(braces=True),
    getters=Getters(
        neighbors="show lldp neighbors all", tables="sproxy.platforms.tables.paloalto_panos"
    ),
    changes=Changes(offers={"preview": "computed, with `config_command`"}),
)
