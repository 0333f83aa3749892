"""MikroTik RouterOS."""

from sproxy.platforms.definition import (
    Changes,
    ConfigText,
    Getters,
    Meaning,
    Names,
    Platform,
    Terminal,
)

PLATFORM = Platform(
    "mikrotik_routeros",
    Names(
        device_types="mikrotik_routeros",
        napalm=("ros",),
        aliases=("routeros",),
        version_command="/system resource print",
        version_line="platform: MikroTik",
    ),
    terminal=Terminal(
        rejections=r"failure:|expected |no such item|(?:invalid|ambiguous) (?:value|item)"
        r"|input does not match any value|value of \S+ |not enough permissions|Script Error"
    ),
    config=ConfigText(
        "/export show-sensitive",
        startup="",
        # Version 6 shows secrets unless it is told to hide them.
        running_otherwise="/export",
        reads=("/export",),
        syntax="menus",
        comments="#",
        volatile=r"# (?:poe-out status: .*|inactive time|\S+ not ready|no interface)",
        hidden=r"(/user) (?:add|set|remove|enable|disable) ",
        # A second command, a script, and the menus that hold no config.
        chained=r"[;{}$]|\[(?! *find\b)"
        r"|^/(?:file|system[ /]package|user[ /]active|ip[ /]firewall[ /]connection[ /]remove)\b",
    ),
    meaning=Meaning(
        negation="remove ",
        settings=(
            r"(set (?:\[.*?\] |[^\s=]+ )?[\w.-]+)=",
            r"(add) (?:.* )?(name=\S+)",
            r"(add) (?:.* )?(address=\S+)",
        ),
        ordered_sections=r"/ip(?:v6)? firewall (?:filter|nat|mangle|raw)$|/queue simple$"
        r"|/interface bridge (?:filter|nat)$|/routing (?:filter(?: rule)?|rule)$|/ip route rule$",
        stored_forms={
            r"/interface ethernet name=((?:ether|sfp|qsfp|combo)[\w-]*\d)": (
                r"[ find default-name=\1 ]"
            )
        },
        unset_values={
            r".* comment$": "",
            r"/(?:ip(?:v6)? (?:address|route|firewall [\w-]+)|ip (?:service|dns static)"
            r"|interface (?:ethernet|vlan|list member|bridge(?: port| vlan)?)) disabled$": "no",
            r"/system identity name$": "MikroTik",
            r"/ip dns servers$|/snmp (?:contact|location)$|/system note note$": "",
            r"/(?:snmp|system ntp client) enabled$|/ip dns allow-remote-requests$": "no",
        },
        derived=r"/ip address network$",
        never_typed=r".*(?<!\\)\?",
    ),
    changes=Changes(
        "sproxy.changes.backends.modeless:Modeless",
        no_timer="this platform's Safe Mode ends with the session that started it",
        saves_itself=True,
    ),
    getters=Getters(
        tables="sproxy.platforms.tables.mikrotik_routeros",
        read_only=r"/(?:ip arp|interface(?: bridge host)?|system (?:resource|identity|routerboard))"
        r" print(?: terse)?(?: without-paging)?",
    ),
    evidence=("recordings", "scripted"),
)
