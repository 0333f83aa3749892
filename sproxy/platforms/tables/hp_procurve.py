from sproxy.platforms.tables import Table, Tables, has, part, state

TABLES = Tables(
    "HPE",
    "hp_procurve",
    arp=Table("show arp", {"interface": "port", "mac": "mac_address", "ip": "ip_address"}),
    mac=Table("show mac-address", {"mac": "mac_address", "interface": "port", "vlan": "vlan_id"}),
    lldp=Table(
        "show lldp info remote-device detail",
        {
            "interface": "local_interface",
            "remote_chassis_id": "chassis_id",
            "remote_port": "neighbor_interface",
            "remote_port_description": "neighbor_interface_description",
            "remote_system_name": "neighbor_name",
            "remote_system_description": "neighbor_description",
            "remote_system_capab": "capabilities_supported",
            "remote_system_enable_capab": "capabilities",
        },
        starts=r"\s*Local Port +:",
        blocks=True,
    ),
    interfaces=(
        Table(
            "show interfaces brief",
            {
                # A trunk's member is shown as 49-Trk1.
                "interface": part("port", "^([^-]+)"),
                "is_up": state("status", "^up"),
                "is_enabled": has("enabled", "^yes"),
                "speed": "mode",
            },
            starts=r".*\| +(?:Yes|No) ",
        ),
    ),
    facts=(
        Table(
            "show system",
            {
                "hostname": "name",
                "serial_number": "serial",
                "os_version": "software_version",
                "uptime": "uptime",
            },
        ),
        Table("show lldp info local-device", {"model": "pid"}),
    ),
)
