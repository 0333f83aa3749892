from sproxy.platforms.tables import Table, Tables, first, has, lacks, minutes, part, state

TABLES = Tables(
    "Ruckus",
    "ruckus_fastiron",
    arp=Table(
        "show arp",
        {"interface": "port", "mac": "mac_address", "ip": "ip_address", "age": minutes("age")},
        skip=has("status", "pend"),
    ),
    mac=Table(
        "show mac-address",
        {
            "mac": "mac_address",
            "interface": "port",
            "vlan": "vlan_id",
            "static": has("type", "static"),
        },
    ),
    interfaces=(
        Table(
            "show interfaces brief",
            {
                "interface": "port",
                "is_up": state("link", "^up"),
                "is_enabled": lacks("link", "^disab"),
                "description": "name",
                "mac_address": "mac_address",
                "speed": "speed",
            },
            starts=r"\S*\d +\S",
        ),
    ),
    facts=(
        Table(
            "show version",
            {
                "model": part("hardware", r"^(?:Stackable )?(.*)"),
                "serial_number": first("serial"),
                "os_version": first("version"),
                "uptime": first("uptime"),
            },
        ),
    ),
    name_in_prompt=r"([\w.-]+)[#>] *$",
)
