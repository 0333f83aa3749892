from sproxy.platforms.tables import Table, Tables, has, state

TABLES = Tables(
    "Nokia",
    "alcatel_sros",
    interfaces=(
        Table(
            "show port",
            {
                "interface": "port_id",
                "is_up": state("port_state", "up$"),
                "is_enabled": has("admin_state", "^up"),
                "mtu": "oper_mtu",
            },
            starts=r"\S+ +(?:Up|Down) ",
        ),
    ),
)
