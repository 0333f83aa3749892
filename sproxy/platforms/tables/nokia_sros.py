from sproxy.platforms.tables import Table, Tables, has

TABLES = Tables(
    "Nokia",
    "alcatel_sros",
    interfaces=(
        Table(
            "show port",
            {
                "interface": "port_id",
                "is_up": has("port_state", "up$"),
                "is_enabled": has("admin_state", "^up"),
                "mtu": "oper_mtu",
            },
            starts=r"\S+ +(?:Up|Down) ",
        ),
    ),
)
