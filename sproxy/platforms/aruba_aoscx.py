"""Aruba AOS-CX."""

from sproxy.platforms import ios_like
from sproxy.platforms.definition import (
    Additive,
    Changes,
    ConfigText,
    Getters,
    Meaning,
    Named,
    Names,
    Platform,
    Terminal,
    Timer,
)

_SETTINGS = r"""(?x)
    (?:hostname|description|name|mtu|ip\ mtu|speed|timeout|role|router-id|system-mac|client-limit
      | clock\ timezone|vlan\ (?:access|trunk\ native)|vrf\ attach|lag|lacp\ (?:mode|rate)
      | spanning-tree\ (?:mode|priority|port-type)|logging\ facility|ip\ dns\ domain-name
      | snmp-server\ system-(?:contact|description|location)|ntp\ server\ \S+|banner\ \S+
      | aaa\ (?:authentication\ login|authorization\ commands|accounting\ all-mgmt)\ \S+
      | neighbor\ \S+\ (?:description|password|update-source)
      # The negation of each of these also removes the other lines that start like it.
      | \d+(?=\ (?:permit|deny)\ )|user\ \S+(?=\ group\ )|neighbor\ \S+(?=\ remote-as\ )
    )(?=\ |$)"""

PLATFORM = Platform(
    "aruba_aoscx",
    names=Names(
        device_types="aruba_aoscx",
        napalm=("aoscx",),
        aliases=("aoscx",),
        version_line="(?:ArubaOS|AOS)-CX$",
    ),
    terminal=Terminal(exec_prefix="do ", rejections=r".* doesn't exist"),
    config=ConfigText(
        banners="delimited",
        not_commands=r"disable$",
        chained=r"^checkpoint (?!post-configuration)",
    ),
    meaning=Meaning(
        settings=(ios_like.ADDRESS_WITH_LENGTH, _SETTINGS),
        removed_by_name=r"\d|banner |description|name |neighbor |ntp |snmp-server |user ",
        route_start=r"ip(?:v6)? route \S+ \S+",
        sections=r"(?:interface|router|access-list|route-map|mirror session|aaa group server) "
        r"|(?:vlan [\d,-]+|vrf \S+|vsx|aruba-central|cli-session)$",
        subsections=r"address-family ",
        global_lines=r"(?:hostname|banner|user|clock|ntp|snmp-server|tacacs-server|radius-server"
        r"|ssh|https-server|ip(?:v6)? route|ip dns)(?: |$)",
        off_unless_shown=r"(?:description|banner|name|user|ntp server|ip(?:v6)? route"
        r"|ip helper-address|snmp-server (?:community|host))(?: |$)",
        side_effects={
            r"lag |interface lag ": "interface",
            r"no (?:interface|router|vrf|vlan|access-list) (?!trunk|access|attach)": "",
        },
        keywords={"": "description hostname interface shutdown"},
        vlan_lists=True,
        negations={r"disable$": "enable", r"(\d+ comment) ": r"no \1"},
        opposites={"enable": "disable", "disable": "enable"},
        additive_lines=(Additive(r"(vlan trunk allowed) ([\d,-]+)", ",", "-"),),
        named=(
            Named(r"vrf (\S+)$", r"vrf "),
            Named(r"vlan (\d+)$", r"vlan "),
            Named(r"access-list \S+ (\S+)", r"apply access-list "),
            Named(r"route-map (\S+)", r" route-map "),
            Named(r"interface lag (\d+)", r"^lag |link lag "),
        ),
        emptied_sections=r"interface \d+/\d+/[\d:]+$|aruba-central$|cli-session$",
        fixed_sections=r"interface mgmt$",
        foundations=r"ip address (?!.*secondary)|neighbor \S+ remote-as |user \S+ group ",
        resets={
            r"(?:no )?vrf attach ": r"ip(?:v6)? address ",
            r"routing$": r"vlan (?:access|trunk) ",
            r"no routing$": r"ip(?:v6)? address |vrf attach ",
            r"vlan access ": r"vlan trunk ",
            r"vlan trunk allowed all$": r"vlan access |vlan trunk allowed \d",
            r"vlan trunk allowed ": r"vlan access |vlan trunk allowed all$",
            r"vlan trunk native ": r"vlan access ",
        },
        accounts=(r"user (\S+) group ",),
        never_typed=r".* (?:\*{5,}|<removed>)(?: |$)",
    ),
    changes=Changes(
        "sproxy.changes.backends.unseen_timer:UnseenTimer",
        enter="configure terminal",
        leave="end",
        timer=Timer(
            "checkpoint auto {minutes}", show="", running="", confirm=("checkpoint auto confirm",)
        ),
        save="copy running-config startup-config",
        questions={r"\(y/n\)": "y"},
    ),
    getters=Getters(
        neighbors="show lldp neighbor-info detail", tables="sproxy.platforms.tables.aruba_aoscx"
    ),
    evidence=("recordings", "scripted"),
)
