from sproxy.platforms.tables import Table, Tables, lacks, part, state

TABLES = Tables(
    "Ubiquiti",
    "ubiquiti_edgerouter",
    arp=Table("show arp", {"interface": "interface", "mac": "mac_address", "ip": "ip_address"}),
    interfaces=(
        Table(
            "show interfaces",
            {
                "interface": "interface",
                "is_up": state("link_status", "u"),
                "is_enabled": lacks("state", "A"),
                "description": "description",
            },
            starts=r"\S+ +\S+ +[uAD]/",
        ),
    ),
    facts=(
        Table(
            "show version",
            {
                "model": "hardware_model",
                "serial_number": "serial_number",
                "os_version": part("version", "^v?(.*)"),
                "uptime": part("uptime", r"up +(.*?), +\d+ user"),
            },
        ),
    ),
    name_in_prompt=r"@([\w.-]+)",
)
