import re

from sproxy.platforms.tables import Row, Table, Tables, has, lacks, part


def _is_no_entry(row: Row) -> bool:
    """An entry that is disabled, or an address that is not resolved."""
    is_address = re.fullmatch(r"\d+(?:\.\d+){3}", row["ip_address"])
    return "X" in row["flags"] or bool(is_address and not row["mac_address"])


TABLES = Tables(
    "MikroTik",
    "mikrotik_routeros",
    arp=Table(
        "/ip arp print without-paging",
        {"interface": "interface", "mac": "mac_address", "ip": "ip_address"},
        skip=_is_no_entry,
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
