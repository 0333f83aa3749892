from sproxy.platforms.tables import Table, Tables, has, lacks

TABLES = Tables(
    "Huawei",
    "huawei_vrp",
    arp=Table(
        "display arp all",
        {
            "interface": "interface",
            "mac": "mac_address",
            "ip": "ip_address",
            "vrf": lambda row: row["vpn_instance"] or "default",
        },
    ),
    mac=Table(
        "display mac-address",
        {
            "mac": "destination_address",
            "interface": "destination_port",
            "vlan": "vlan_id",
            "static": has("type", "static"),
        },
    ),
    lldp=Table(
        "display lldp neighbor",
        {
            "interface": "local_interface",
            "remote_chassis_id": "chassis_id",
            "remote_port": "neighbor_port_id",
            "remote_port_description": "neighbor_interface",
            "remote_system_name": "neighbor_name",
            "remote_system_description": "neighbor_description",
            "remote_system_capab": "system_capabilities_supported",
            "remote_system_enable_capab": "capabilities",
        },
        starts=r"\S+ has [1-9]\d* neighbor",
        blocks=True,
        empty=r"\S+ has 0 neighbor",
        skip=lacks("chassis_id", "."),
    ),
    interfaces=(
        Table(
            "display interface",
            {
                "interface": "interface",
                "is_up": lambda row: (
                    row["link_status"].startswith("UP")
                    and not row["protocol_status"].startswith("DOWN")
                ),
                "is_enabled": lacks("link_status", "admin"),
                "description": "interface_description",
                "mac_address": "mac_address",
                "mtu": "mtu",
                "speed": "speed",
            },
            starts=r"\S+ current state",
            blocks=True,
        ),
    ),
    facts=(
        Table(
            "display version",
            {
                "model": "model",
                "os_version": lambda row: (row["product_version"] or row["vrp_version"]).split()[
                    -1
                ],
                "uptime": "uptime",
            },
        ),
    ),
    name_in_prompt="<(.+)>",
)
