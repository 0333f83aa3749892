"""HPE ProCurve and ArubaOS-Switch."""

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
)

PLATFORM = Platform(
    "hp_procurve",
    names=Names(
        device_types="hp_procurve|aruba_procurve",
        napalm=("procurve",),
        version_line="Image stamp: ",
    ),
    terminal=Terminal(rejections=r"Module not present|Inconsistent value|Unable to "),
    config=ConfigText(
        startup="show config",
        comments="!#;",
        # The default VLAN lists the ports that have left it.
        implied=r"no untagged ",
        volatile=r"(?:Running|Startup) configuration:.*",
        hidden=r"(password) \w+ .*plaintext ",
        commands=("boot",),
        not_commands=r"disable$",
    ),
    meaning=Meaning(
        settings=(
            r"(?:hostname|name|speed-duplex|ip default-gateway|time timezone|timesync|banner \w+"
            r"|snmp-server community \S+|sntp server priority \d)(?= |$)",
        ),
        removed_by_name=r"name |banner |ip default-gateway|snmp-server |timesync",
        route_start=r"ip(?:v6)? route \S+ \S+",
        sections=r"(?:vlan \d+|interface \S+|router \w+|oobm)$|ip(?:v6)? access-list \w+ \S+$",
        global_lines=r"(?:hostname|banner|snmp-server|sntp|logging|trunk|password|tacacs-server"
        r"|radius-server|ip (?:route|default-gateway))(?: |$)",
        off_unless_shown=r"(?:name|(?:un)?tagged|ip route|ip helper-address)(?: |$)",
        side_effects={r"(?:no )?(?:untagged|vlan) ": "vlan", r"(?:no )?trunk ": ""},
        stored_forms={r'^(hostname|name|snmp-server community) ([^"\s]+)': r'\1 "\2"'},
        negations={r"disable$": "enable", r"(\d+) (?:permit|deny) ": r"no \1"},
        additive_lines=(Additive(r"((?:un)?tagged) ([\w/,-]+)", ",", "-"),),
        opposites={
            "enable": "disable",
            r"tagged (\S+)": r"untagged \1",
            r"untagged (\S+)": r"tagged \1",
        },
        moving_lines=r"untagged ",
        exclusive_lines=(r"(\d+) (?:permit|deny) ",),
        named=(Named(r"ip(?:v6)? access-list \w+ (\S+)", r"access-group "),),
        emptied_sections=r"interface (?!loopback)\S+$",
        accounts=(r'password \w+ user-name "?([^"\s]+)',),
        # The members of a range that crosses modules are not known.
        never_typed=r"no (?:un)?tagged .*-",
    ),
    changes=Changes(
        enter="configure terminal",
        leave="end",
        save="write memory",
        questions={r"\[y/n\]|\(y/n\)": "y"},
    ),
    getters=Getters(
        neighbors="show lldp info remote-device detail",
        tables="sproxy.platforms.tables.hp_procurve",
    ),
    evidence=("scripted",),
)
