"""The command line and the config language that Huawei's VRP and Comware share."""

from ipaddress import IPv4Network

from sproxy.platforms.definition import Additive, ConfigText, Meaning, Named, Terminal

#: Each length of a prefix, with its mask.
MASKS = {length: str(IPv4Network((0, length)).netmask) for length in range(33)}
_NUMBERS = r"(\d+(?: to \d+)?(?: \d+(?: to \d+)?)*|all)"


def vlans(start: str, everything: str) -> Additive:
    return Additive(rf"({start}) {_NUMBERS}", span=" to ", everything=everything)


TERMINAL = Terminal(
    rejections=r"Error(?:\[\d+\])?:",
    # One of a redundant pair has its role before the bracket.
    config_prompt=r"^(?:[A-Z]{3}_\w)?\[[~*]?(.+)\]$",
    has_display=True,
    renames=r"sysn(?:a(?:me?)?)? ",
)

CONFIG = ConfigText(
    "display current-configuration",
    "display saved-configuration",
    separator="#",
    delimited=r"header (?:incoming|legal|login|motd|shell) (?:information )?([^\w\s])",
    promptless=r"header ",
    last_line="return",
    volatile=r"\[V\d{3}R\w+\]",
    commands=("boot-loader", "diagnose", "startup", "system-view"),
    not_commands=r"(?:scp|telnet) (?:ipv6 )?(?:server|client|user)",
)

#: Each of these is removed by the part that matches.
_SETTINGS = r"""(?x)
    (?:sysname|description|name|mtu|speed|duplex|bandwidth|router[ -]id|route-distinguisher
      | header\ \w+|clock\ timezone|stp\ mode|region-name|revision-level|jumboframe\ enable
      | port\ (?:link-type|link-mode|(?:access|default|trunk\ pvid|hybrid\ pvid)\ vlan)
      | eth-trunk|port\ link-aggregation\ group|link-aggregation\ mode|mode
      | ospf\ (?:cost|network-type)|isis\ (?:cost|circuit-level|circuit-type)|mpls\ lsr-id
      | idle-timeout|screen-length|protocol\ inbound|authentication-mode|user\ privilege\ level
      | snmp-agent\ (?:sys-info\ (?:contact|location)|trap\ source)
      | info-center\ loghost\ source
      | info-center\ loghost(?:\ vpn-instance\ \S+)?\ [\d.]+(?:\ vpn-instance\ \S+)?
      | ntp(?:-service)?\ unicast-(?:server|peer)\ (?:ipv6\ |domain\ )?\S+(?!.*\ vpn-instance)
      | apply\ (?:cost|local-preference)|password(?=\ (?:hash|simple|cipher)\ )
      | local-user\ \S+\ (?:privilege\ level|level|service-type|ftp-directory)
      | ssh\ user\ \S+\ (?:authentication-type|service-type)
      | peer\ \S+\ (?:description|connect-interface|password|ebgp-max-hop)
      | ip(?:v6)?\ (?:ip-prefix|ipv6-prefix|prefix-list)\ \S+\ index\ \d+
      # The negation of each of these also removes the other lines that start like it.
      | rule\ \d+(?=\ (?:permit|deny))|peer\ \S+(?=\ as-number\ )|local-user\ \S+(?=\ password\ )
    )(?=\ |$)"""
_ROUTE = r"ip(?:v6)? route-static .*?"

MEANING = Meaning(
    negation="undo ",
    settings=(r"(ip address) [\d.]+ [\d.]+$", _SETTINGS),
    removed_by_name=r"(?!ip address)",
    route=rf"({_ROUTE})(?: (?:preference|tag) \d+)*(?: description .*)?$",
    route_start=rf"{_ROUTE}(?= (?:preference|tag|description) |$)",
    sections=r"(?:interface|acl|bgp|route-policy|traffic (?:classifier|behavior|policy)|qos policy"
    r"|ip vpn-instance|user-interface(?! maximum)|line|hwtacacs scheme|radius scheme"
    r"|(?:hwtacacs|radius)[ -]server template) |(?:vlan|ospf|isis) \d+(?: (?:to|router-id) \S+)?$"
    r"|aaa$|stp region-configuration$",
    subsections=r"area |ipv[46]-family|address-family ",
    global_lines=r"(?:sysname|header|clock|info-center|snmp-agent|ntp(?:-service)? unicast-\w+"
    r"|vlan batch|stelnet|(?:ssh|telnet|sftp|scp) server|ip(?:v6)? route-static"
    r"|ip (?:ip-prefix|prefix-list))(?: |$)",
    off_unless_shown=r"(?:description|name|header|rule \d+|ip(?:v6)? route-static"
    r"|ntp(?:-service)? unicast-\w+|info-center loghost|vlan batch"
    r"|port (?:trunk (?:allow-pass|permit)|hybrid (?:un)?tagged) vlan(?! 1$))(?: |$)",
    side_effects={
        r"(?:undo )?vlan |port (?:access|default) vlan ": "vlan",
        r"(?:undo )?snmp-agent": "snmp-agent",
        r"eth-trunk |port link-aggregation |interface (?i:eth-trunk|bridge-agg)": "interface",
        r"undo (?:interface|bgp|ospf|isis|ip vpn-instance|vlan|acl|stp|mpls)\b": "",
    },
    keywords={"": "description interface shutdown sysname"},
    stored_forms={
        rf"^(ip address [\d.]+) {length}\b(?!\.)": rf"\1 {mask}" for length, mask in MASKS.items()
    },
    negations={
        r"(rule \d+ (?:description|comment)) ": r"undo \1",
        rf"({_ROUTE})(?: tag \d+)? description ": r"undo \1",
        r"(route-policy \S+) (?:permit|deny) (node \d+)": r"undo \1 \2",
        r"(acl number \d+) name ": r"undo \1",
        r"(ospf \d+) (?:router-id|vpn-instance) ": r"undo \1",
        r"(traffic classifier \S+) (?:operator|type) ": r"undo \1",
        r"(bgp) [\d.]+$": r"undo \1",
    },
    unnumbered_entries=r"(rule) ((?:permit|deny)\b.*)",
    # A rule that is typed again keeps the conditions that the new line does not name.
    exclusive_lines=(r"(rule \d+) (?:permit|deny)", r"(route-policy \S+) \w+ (node \d+)$"),
    named=(
        Named(r"ip vpn-instance (\S+)$", r"vpn-instance "),
        Named(r"vlan (\d+)$", r"vlan "),
        Named(r"acl (?:ipv6 )?(?:number |name |basic |advanced )*(\S+)", r" acl |^acl |filter "),
        Named(r"ip (?:ip-prefix|prefix-list) (\S+)", r"prefix(?:-list)? "),
        Named(r"route-policy (\S+)", r" route-policy "),
        Named(r"traffic classifier (\S+)", r"^classifier "),
        Named(r"traffic behavior (\S+)", r" behavior "),
        Named(r"(?:traffic|qos) policy (\S+)", r"traffic-policy |apply policy "),
    ),
    fixed_sections=r"interface (?!(?i:loopback|vlan|eth-trunk|tunnel|\w+-aggregation))[^.]+$",
    foundations=r"vlan batch |ip address (?!.* sub$)|peer \S+ as-number |local-user \S+ password ",
    resets={
        r"(?:undo )?ip binding vpn-instance ": r"ip(?:v6)? address ",
        r"(?:undo )?port link-type": r"(?:undo )?port (?:trunk|hybrid|access|default) ",
    },
    accounts=(r"local-user (\S+)", r"ssh user (\S+)"),
    never_typed=r".* \*{5,}(?: |$)",
)
