from sproxy.platforms.tables import Table, Tables, first, lacks, state

TABLES = Tables(
    "Cisco",
    "cisco_asa",
    arp=Table(
        "show arp",
        {"interface": "interface", "mac": "mac_address", "ip": "ip_address", "age": "age"},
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
                "mtu": "mtu",
                "speed": "bandwidth",
            },
            starts="Interface ",
            blocks=True,
        ),
    ),
    facts=(
        Table(
            "show version",
            {
                "hostname": "hostname",
                "model": lambda row: row["model"] or row["hardware"].partition(",")[0],
                "serial_number": first("serial"),
                "os_version": "version",
                "uptime": "uptime",
            },
        ),
    ),
)

#: Firepower shows the same tables, but its `show version` is its own.
FTD = Tables("Cisco", "cisco_asa", arp=TABLES.arp, interfaces=TABLES.interfaces)
