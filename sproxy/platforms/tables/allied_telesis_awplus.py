from sproxy.platforms.tables import Table, Tables, first, has, part, state

TABLES = Tables(
    "Allied Telesis",
    "allied_telesis_awplus",
    arp=Table("show arp", {"interface": "interface", "mac": "mac_address", "ip": "ip_address"}),
    mac=Table(
        "show mac address-table",
        {
            "mac": "destination_address",
            "interface": "destination_port",
            "vlan": "vlan_id",
            "static": has("line", r"\bstatic\b"),
        },
    ),
    lldp=Table(
        "show lldp neighbors detail",
        {
            "interface": "local_interface",
            "remote_chassis_id": "chassis_id",
            "remote_port": "neighbor_port_id",
            "remote_port_description": "neighbor_port_description",
            "remote_system_name": "neighbor",
        },
        starts=r"Local \S+:",
        blocks=True,
        empty="LLDP Detailed Neighbor Information",
    ),
    interfaces=(
        Table(
            "show interface",
            {
                "interface": "interface",
                "is_up": state("link_status", "^up"),
                "is_enabled": has("protocol_status", "^up"),
                "description": "description",
                "mac_address": "mac_address",
                "mtu": "mtu",
                "speed": "speed",
            },
            starts="Interface ",
            blocks=True,
        ),
    ),
    facts=(
        Table(
            "show system",
            {
                "hostname": "hostname",
                "model": first("hardware"),
                "serial_number": first("serial"),
                "os_version": part("version", r"(\d+\.\d+\.\d.*?)(?:\.rel)?$"),
            },
        ),
    ),
)
