from sproxy.platforms.tables import Table, Tables, lacks, minutes, part, state

TABLES = Tables(
    "Fortinet",
    "fortinet",
    arp=Table(
        "get system arp",
        {"interface": "interface", "mac": "mac_address", "ip": "ip_address", "age": minutes("age")},
    ),
    lldp=Table(
        "diagnose lldprx port neighbor details {interface}",
        {
            "interface": "port_txt",
            "remote_chassis_id": "chassis_data",
            "remote_port": "port_id_data",
            "remote_port_description": "port_desc_data",
            "remote_system_name": "system_name_data",
            "remote_system_description": "system_desc_data",
            "remote_system_capab": "system_caps_available_txt",
            "remote_system_enable_capab": "system_caps_enabled_txt",
        },
        template="diagnose_lldprx_port_neighbor_details_port-name",
        blocks=True,
    ),
    interfaces=(
        Table(
            "get system interface physical",
            {"interface": "name", "is_up": state("status", "^up"), "speed": "speed"},
            starts=r"\s+==\[",
            blocks=True,
        ),
        # Here the status is the configured one, and above it is the link's.
        Table(
            "get system interface",
            {"interface": "name", "is_enabled": lacks("status", "^down")},
            blocks=True,
        ),
    ),
    facts=(
        Table(
            "get system status",
            {
                "hostname": "hostname",
                "model": part("version", r"^(\S+)"),
                "serial_number": "serial_number",
                "os_version": part("version", r" v(\d[^\s,]*)"),
            },
        ),
    ),
)
