from sproxy.platforms.tables import Table, Tables, has, lacks, state

TABLES = Tables(
    "Palo Alto Networks",
    "paloalto_panos",
    arp=Table(
        "show arp all",
        {"interface": "interface", "mac": "mac_address", "ip": "ip_address"},
        empty="total ARP entries shown +: +0",
    ),
    mac=Table(
        "show mac all",
        {
            "mac": "mac_address",
            "interface": "interface",
            "vlan": "vlan_id",
            "static": has("status", "^s"),
        },
        empty="total MAC entries shown +: +0",
    ),
    lldp=Table(
        "show lldp neighbors all",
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
        starts="Local interface:",
        blocks=True,
        skip=lacks("chassis_id", "."),
    ),
    interfaces=(
        Table(
            "show interface all",
            {
                "interface": "interface",
                "is_up": state("state", "^up"),
                "is_enabled": lacks("state", "power-down"),
                "mac_address": "mac_address",
                "speed": "speed",
            },
            starts=r"\S+ +\d+ +\S+/\S+/\S+ ",
            blocks=True,
            # The list of logical interfaces shows no state.
            skip=lacks("state", "."),
        ),
    ),
    facts=(
        Table(
            "show system info",
            {
                "hostname": "hostname",
                "model": "model",
                "serial_number": "serial",
                "os_version": "os",
                "uptime": "uptime",
            },
        ),
    ),
)
