from sproxy.platforms.tables import Table, Tables

TABLES = Tables(
    "Ubiquiti",
    "ubiquiti_edgeswitch",
    arp=Table(
        "show arp",
        {"interface": "interface", "mac": "mac_address", "ip": "ip_address", "age": "age"},
    ),
    facts=(
        Table(
            "show version",
            {"model": "switch_model", "serial_number": "serial", "os_version": "version"},
        ),
    ),
    name_in_prompt=r"^\((.+?)\)",
)
