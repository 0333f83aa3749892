from sproxy.platforms.tables import Table, Tables, has, minutes, state

TABLES = Tables(
    "Extreme",
    "extreme_exos",
    arp=Table(
        "show iparp",
        {
            "interface": "vlan_name",
            "mac": "mac_address",
            "ip": "destination",
            "age": minutes("age"),
            "vrf": "vr",
        },
    ),
    mac=Table(
        "show fdb",
        {
            "mac": "mac_address",
            "interface": "interface",
            "vlan": "vlan_id",
            "static": has("line", r"\) +\d+ +s"),
        },
    ),
    interfaces=(
        Table(
            "show ports information",
            {
                "interface": "interface",
                "is_up": state("link_state", "^active"),
                "is_enabled": has("flags", "^E"),
            },
            starts=r"\d[\d:]* +[DE]",
        ),
    ),
)
