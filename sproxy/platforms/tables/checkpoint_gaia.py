from sproxy.platforms.tables import Table, Tables, has

TABLES = Tables(
    "Check Point",
    "checkpoint_gaia",
    arp=Table(
        "show arp dynamic all",
        {"mac": "mac_address", "ip": "ip_address"},
        empty="Dynamic Arp Parameters",
    ),
    interfaces=(
        Table(
            "show interfaces all",
            {
                "interface": "interface",
                # A VLAN or a loopback has no link state of its own.
                "is_up": lambda row: row["state"] == "on" and row["link_state"] != "link down",
                "is_enabled": has("state", "^on"),
                "description": "comment",
                "mac_address": "mac_address",
                "mtu": "mtu",
                "speed": "speed",
            },
            starts="Interface ",
            blocks=True,
        ),
    ),
    facts=(Table("show version all", {"os_version": "version"}),),
    name_in_prompt=r"([\w.-]+)(?::\d+)?> *$",
)
