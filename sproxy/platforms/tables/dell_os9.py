from sproxy.platforms.tables import Table, Tables, minutes

TABLES = Tables(
    "Dell",
    "dell_force10",
    arp=Table(
        "show arp",
        {
            "interface": lambda row: (
                f"Vl {row['vlan_id']}" if row["vlan_id"].isdigit() else row["port"]
            ),
            "mac": "mac_address",
            "ip": "ip_address",
            "age": minutes("age"),
        },
    ),
    facts=(
        Table(
            "show version", {"model": "device_type", "os_version": "os_version", "uptime": "uptime"}
        ),
    ),
    name_in_prompt=r"^([\w.-]+)",
)
