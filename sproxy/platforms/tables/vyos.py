from sproxy.platforms.tables import Table, Tables, lacks, state

TABLES = Tables(
    "VyOS",
    "vyatta_vyos",
    arp=Table("show arp", {"interface": "interface", "mac": "mac_address", "ip": "ip_address"}),
    interfaces=(
        Table(
            "show interfaces",
            {
                "interface": "interface",
                "is_up": state("status", "u/u"),
                "is_enabled": lacks("status", "^A"),
                "description": "description",
            },
            starts=r"\S+ .* [uAD]/[uD]",
        ),
    ),
)
