from sproxy.platforms.tables import Table, Tables, first, has, lacks

TABLES = Tables(
    "HPE",
    "hp_comware",
    arp=Table(
        "display arp",
        {"interface": "interface", "mac": "mac_address", "ip": "ip_address"},
        empty=r"(?i)IP address +MAC address",
    ),
    mac=Table(
        "display mac-address",
        {
            "mac": "mac_address",
            "interface": "interface",
            "vlan": "vlan_id",
            "static": has("state", "static"),
        },
        empty=r"(?i)MAC addr(?:ess)? +VLAN",
    ),
    lldp=Table(
        "display lldp neighbor-information verbose",
        {
            "interface": "local_interface",
            "remote_chassis_id": "chassis_id",
            "remote_port": "neighbor_interface",
            "remote_port_description": "neighbor_interface_description",
            "remote_system_name": "neighbor_name",
        },
        starts="LLDP neighbor-information of port",
        blocks=True,
    ),
    interfaces=(
        Table(
            "display interface",
            {
                "interface": "interface",
                "is_up": lambda row: (
                    row["line_status"].startswith("UP")
                    and not row["protocol_status"].startswith("DOWN")
                ),
                "is_enabled": lacks("line_status", "admin"),
                "description": "description",
                "mac_address": first("hw_address"),
                "mtu": lambda row: row["mtu"] or row["l2mtu"],
                "speed": "bandwidth",
            },
            blocks=True,
        ),
    ),
)
