from sproxy.platforms.tables import Table, Tables, has, lacks, part

TABLES = Tables(
    "MikroTik",
    "mikrotik_routeros",
    arp=Table(
        "/ip arp print without-paging",
        {"interface": "interface", "mac": "mac_address", "ip": "ip_address"},
        skip=lambda row: not row["mac_address"] or "X" in row["flags"],
    ),
    mac=Table(
        "/interface bridge host print terse without-paging",
        {
            "mac": "mac_address",
            "interface": lambda row: row["on_interface"] or row["interface"],
            "vlan": "vlan_id",
            "static": lacks("dynamic", "D"),
        },
    ),
    interfaces=(
        Table(
            "/interface print terse without-paging",
            {
                "interface": "name",
                "is_up": has("status", "R"),
                "is_enabled": lacks("status", "X"),
                "description": "comment",
                "mac_address": "mac_address",
                "mtu": "actual_mtu",
            },
            starts=r"\s*\d+ ",
        ),
    ),
    facts=(
        Table(
            "/system resource print",
            {"model": "board_name", "os_version": part("version", r"^(\S+)"), "uptime": "uptime"},
        ),
        Table("/system identity print", {"hostname": "name"}),
        Table("/system routerboard print", {"serial_number": "serial_number"}),
    ),
)
