from sproxy.platforms.tables import Table, Tables, first, lacks, part, state

TABLES = Tables(
    "ZTE",
    "zte_zxros",
    # A long interface name goes on in the next line.
    arp=Table(
        "show arp",
        {
            "interface": lambda row: "".join(row["interface"]),
            "mac": "mac_address",
            "ip": "address",
            "age": "age",
        },
        blocks=True,
    ),
    interfaces=(
        Table(
            "show interface",
            {
                "interface": "interface",
                "is_up": state("protocol_status", "^up"),
                "is_enabled": lacks("link_status", "admin"),
                "description": "description",
                "mac_address": "mac_address",
                "mtu": first("mtu"),
                "speed": "bandwith",
            },
            starts=r"\S+ is .*ifindex",
            blocks=True,
        ),
    ),
    facts=(
        Table(
            "show version",
            {"model": "hardware", "os_version": part("version", r"(\S+)$"), "uptime": "uptime"},
        ),
    ),
    name_in_prompt=r"^([\w.-]+)",
)
