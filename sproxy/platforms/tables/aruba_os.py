from sproxy.platforms.tables import Table, Tables, has, minutes, state

TABLES = Tables(
    "Aruba",
    "aruba_os",
    arp=Table(
        "show arp",
        {"interface": "interface", "mac": "mac_address", "ip": "ip_address", "age": minutes("age")},
    ),
    interfaces=(
        Table(
            "show ip interface brief",
            {
                "interface": "interface",
                "is_up": state("protocol", "^up"),
                "is_enabled": has("admin", "^up"),
            },
        ),
    ),
    facts=(Table("show version", {"os_version": "image_version"}),),
    name_in_prompt=r"^\(?([\w.-]+)",
)
