from sproxy.platforms.tables import Table, Tables, has, lacks, state

TABLES = Tables(
    "Aruba",
    "aruba_aoscx",
    arp=Table(
        "show arp all-vrfs",
        {"interface": "port_id", "mac": "mac_address", "ip": "ip_address", "vrf": "vrf"},
        empty="No ARP entries found",
    ),
    mac=Table(
        "show mac-address-table",
        {
            "mac": "mac_address",
            "interface": "port",
            "vlan": "vlan_id",
            "static": has("type", "static"),
        },
        empty="No MAC entries found",
    ),
    lldp=Table(
        "show lldp neighbor-info detail",
        {
            "interface": "local_interface",
            "remote_chassis_id": "chassis_id",
            "remote_port": "neighbor_port_id",
            "remote_port_description": "neighbor_interface",
            "remote_system_name": "neighbor_name",
            "remote_system_description": "neighbor_description",
            "remote_system_capab": "capabilities_supported",
            "remote_system_enable_capab": "capabilities",
        },
        template="show_lldp_neighbors-info_detail",
        starts=r"Port +:",
        blocks=True,
    ),
    interfaces=(
        Table(
            "show interface",
            {
                "interface": "interface",
                "is_up": state("link_status", "^up"),
                "is_enabled": lacks("link_admin", "^down"),
                "description": "interface_desc",
                "mac_address": "mac_address",
                "mtu": "mtu",
                "speed": "speed",
            },
            starts=r"(?:Interface|Aggregate) \S+ is ",
            blocks=True,
        ),
    ),
    facts=(
        Table(
            "show system",
            {
                "hostname": "hostname",
                "model": "product",
                "serial_number": "serial",
                "os_version": "version",
                "uptime": lambda row: " ".join(
                    f"{row['uptime_' + unit] or 0} {unit}"
                    for unit in ("weeks", "days", "hours", "minutes")
                ),
            },
        ),
    ),
)
