"""The config language of IOS, as far as the platforms that imitate it share it."""

from sproxy.platforms.definition import Additive, Meaning, Named

SETTINGS = r"""(?x)
    (?:hostname|sysname|description|name|mtu|bandwidth|speed|duplex|encapsulation|rd|state
      | load-interval|(?:bgp\ |ospf\ )?router-id|exec-timeout|session-timeout|password|path
      | privilege\ level|vrf\ forwarding|channel-group|frequency|threshold|maximum-paths
      | enable\ (?:secret|password)(?:\ level\ \d+)?|timers\ bgp|errdisable\ recovery\ interval
      | authentication\ (?:host-mode|event\ server\ dead\ action\ authorize\ vlan)
      | standby\ \d+\ (?:priority|authentication)|max-lsa|log-adjacency-changes|idle-timeout
      | (?:tacacs|radius)-server\ (?:key|timeout)|vlan\ internal\ allocation\ policy
      | ip\ (?:tftp|telnet|tacacs)(?:\ client)?\ source-interface(?=\ \S+$|$)
      | mac\ address-table\ aging-time(?=\ \d+$|$)|ip\ ospf\ message-digest-key\ \d+
      | ip\ (?:domain[ -]name|default-gateway|mtu|ssh\ [\w-]+(?=\ )|ospf\ [a-z-]+(?=\ ))
      | (?:ip|ipv6)\ prefix-list\ \S+\ seq\ \d+|access-list\ \S+\ seq\ \d+
      | clock\ (?:timezone|summer-time)|vtp\ (?:mode|domain)|spanning-tree\ mode
      | logging\ (?:buffered|console|monitor|trap|facility|source-interface)
      | snmp-server\ (?:location|contact|chassis-id|trap-source|community\ \S+(?!\S|\ use-))
      | ntp\ (?:source|master|(?:server|peer)(?:\ vrf\ \S+)?\ \S+)
      | switchport\ (?:mode|(?:access|voice|trunk\ native|trunk\ allowed)\ vlan)
      | transport\ (?:input|output|preferred)|tunnel\ (?:source|destination|mode)
      | aaa\ (?:authentication|authorization|accounting)\ (?:commands\ \d+|\S+)\ \S+
      | set\ (?:local-preference|metric|weight)
      | neighbor\ \S+\ (?:remote-as|local-as|description|password|update-source|ebgp-multihop
                        |maximum-prefix|timers(?!\ connect))
    )(?=\ |$)"""
BANNER = r"banner \S+"
#: The line that makes an account. Its keys, further roles and the like have lines of their own.
ACCOUNT = (
    r"username \S+(?=$| (?:privilege|secret|password|nopassword|algorithm-type|view)\b"
    r"| role \S+ (?:secret|nopassword))"
)
#: One filter for each direction.
FILTERS = r"(ip access-group|access-class|neighbor \S+ (?:route-map|prefix-list)) \S+ (in|out)$"
ADDRESS_WITH_MASK = r"(ip address) (?:dhcp|[\d.]+ [\d.]+)$"
ADDRESS_WITH_LENGTH = r"(ip address) [\d.]+/\d+$"

OFF_UNLESS_SHOWN = (
    r"(?:description|banner|username|interface(?! range)|router \S+|route-map|access-list"
    r"|vlan(?= \d+$)|name|network|neighbor \S+(?: (?:shutdown|description|password)|$)"
    r"|ntp (?:server|peer)|logging host|snmp-server (?:community|location|contact|chassis-id|host)"
    r"|(?:ip|ipv6) (?:access-list(?: standard| extended)?|prefix-list|route|helper-address"
    r"|name-server))(?: vrf \S+)?(?: |$)"
)
#: These are kept outside the running config, always or under VTP.
HIDDEN = r"(?:no )?(snmp-server user|crypto key|key config-key|vtp \w+|vlan(?= \d))"

#: What may follow `ip access-list` in a line that opens no list.
_NO_LIST = r"(?!(?:resequence|log-update|logging|helper|match-local-traffic|persistent)(?: |$))"
NAME_SERVERS = Additive(r"(ip name-server(?: vrf \S+)?) ((?:[\da-fA-F]*[.:][\da-fA-F.:]* ?)+)")
MATCHES = Additive(
    r"(match (?:ip(?:v6)? (?:address|next-hop|route-source)(?: prefix-list|(?! prefix-list))"
    r"|as-path|tag|community(?!.* exact-match))) (?!list )(.+)"
)
NAMED = (
    Named(r"(?:vrf (?:definition |context |instance )?|ip vrf )(\S+)$", r"vrf "),
    Named(r"vlan (\d+)$", r"vlan "),
    Named(r"time-range (\S+)", r"time-range "),
    Named(r"object \S+ (\S+)", r"object |^nat "),
    Named(r"object-group (?:ipv?[46]? )?\S+ (\S+)", r"group |group-object |^nat "),
    Named(
        r"(?:(?:ip|ipv4|ipv6|mac) access-list (?:standard |extended )?|access-list )(\S+)",
        r"access-(?:group|class) |traffic-filter |^match (?:ip(?:v6)? )?address (?!prefix-list)"
        r"|(?:distribute-| )list |^snmp-server (?:community \S+|group) |use-(?:ipv[46])?acl ",
    ),
    Named(r"(?:(?:ip|ipv6) prefix-list|prefix-set) (\S+)", r"prefix(?:-list)? | in "),
    Named(
        r"(?:ip (?:ext)?community-list (?:standard |expanded )?|community-set )(\S+)",
        r"comm(?:unity|-list) ",
    ),
    Named(r"(?:ip as-path access-list|as-path-set) (\S+)", r"as-path |filter-list "),
    Named(r"key chain (\S+)", r"key-?chain "),
    Named(r"track (\d+)", r"track "),
    Named(r"(?:route-map|route-policy) ([^\s(]+)", r"[ -]map |route-policy |apply "),
    Named(r"class-map (?:type \S+ )?(?:match-\S+ )?(\S+)", r"^class "),
    Named(r"policy-map (?:type \S+ )?(\S+)", r"service-policy "),
    Named(r"(?:tacacs|radius) server (\S+)", r"^server name "),
    Named(r"aaa group server \S+ (\S+)", r"group "),
    Named(r"interface (\S+)", r"source|interface |route |unnumbered ", comes_first=False),
)

MEANING = Meaning(
    settings=(FILTERS, ADDRESS_WITH_MASK, ADDRESS_WITH_LENGTH, BANNER, ACCOUNT, SETTINGS),
    # The whole line is rejected, or too long to type.
    removed_by_name=r"banner |username |enable |snmp-server |(?:neighbor \S+ )?description",
    # A route is the same up to its next hop or `track`, whatever its distance, tag or name.
    route=r"((?:ip|ipv6) route (?:vrf \S+ )?[\da-f.:/]+ .*?[\d:][\da-f]*)"
    r"(?: \d+| (?:tag|name) \S+)*$",
    route_start=r"(?:ip|ipv6) route .*?(?= (?:\d+|name|tag|track|permanent)(?: |$)|$)",
    access_lists=r"(?:ip|ipv4|ipv6|mac) access-list " + _NO_LIST,
    numbered_lists=r"(?:access-list \d+|ip as-path access-list \S+"
    r"|ip (?:ext)?community-list (?:standard |expanded |(?!standard |expanded ))\S+)"
    r"(?= (?!seq ))",
    ordered_sections=r"policy-map |aaa group server ",
    ordered_lines=r"""(?x)
        (?:access-list\ \S+(?!\ seq\ )|boot\ system|nat(?=\ \()|aaa-server\ \S+(?=\ .*host\ )
          | (?:tacacs|radius)(?:-server\ host|\ server)|dns\ server|ip\ domain[ -]list
          | (?:ip\ |domain\ )?name-server(?:\ vrf\ \S+)?
        )(?=\ )""",
    movable_lists=r"boot system|dns server|ip domain[ -]list|(?:ip |domain )?name-server",
    login_lists=r"aaa group server |aaa-server |tacacs|radius",
    sections=r"(?:interface|router|line|route-map|class-map|policy-map|key chain|vrf definition"
    rf"|ip vrf(?! f)|(?:ip|ipv6|mac) access-list(?= {_NO_LIST})|ip dhcp pool|aaa group server"
    r"|tacacs server"
    r"|radius server) |(?:vlan [\d,-]+|ip sla \d+|archive|control-plane|vrf context \S+)$",
    subsections=r"address-family ",
    global_lines=r"(?:hostname|banner|username|enable|aaa|access-list|snmp-server|clock|service"
    r"|vtp|alias|boot|errdisable|feature|tacacs-server|radius-server"
    r"|ntp (?!disable|broadcast|multicast)\S+"
    r"|logging (?!event|synchronous)\S+|(?:lldp|cdp) run|spanning-tree (?:mode|extend)"
    r"|(?:ip|ipv6) (?:route|routing|prefix-list|domain\S*|name-server|host|http|ssh|scp|sla"
    r"|community-list|as-path|default-gateway|unicast-routing))(?: |$)",
    # On NX-OS and FRRouting, a VRF has routes and name servers of its own.
    held_lines=r"vrf (?:context )?\S+\n(?:ip|ipv6) (?:route|domain|name-server|host)",
    shared_lines=r"(?:ip )?name-server .*[.:]",
    additive_lines=(NAME_SERVERS,),
    defining_lines=r"(neighbor \S+) remote-as",
    off_unless_shown=OFF_UNLESS_SHOWN,
    side_effects={
        r"(?i)channel-g|interface po": "interface",
        r"switchport access ": "vlan",
        r"(?:no )?username |snmp-server host ": "snmp-server",
        r"(?:no )?snmp-server user ": "username",
        r"(?:no|default|undo) (?:int|router |vrf [cdi]|ip vrf|vlan |ip routing|ipv6 unicast"
        r"|access-list |tacacs|radius|policy-map|class-map)"
        r"|(?:no )?(?:feature|aaa new|service password)": "",
    },
    keywords={
        # A keyword such as `address` or `net` is listed so that it is not taken for a short form.
        "": "address channel exec net route switch user "
        "access-list address-family bandwidth channel-group description duplex encapsulation "
        "exec-timeout hostname interface ip ipv6 line log logging name neighbor network ntp "
        "redistribute route-map router shutdown snmp snmp-server spanning-tree speed switchport "
        "transport username vlan",
        "interface": "range",
        "ip": "access-group access-list address helper-address name-server prefix-list",
        "ip access-list": "extended standard",
        "ntp": "peer server source",
        "snmp-server": "chassis-id community contact host location",
        "switchport": "access mode nonegotiate trunk voice",
        "switchport mode": "access trunk",
        "switchport trunk": "allowed encapsulation native",
    },
    interface_kinds=(
        *("Ethernet", "FastEthernet", "GigabitEthernet", "TenGigabitEthernet", "HundredGigE"),
        *("Loopback", "Management", "Port-channel", "Serial", "Tunnel", "Vlan"),
    ),
    list_entries=r"(?:permit|deny|remark|evaluate|dynamic) ",
    named=NAMED,
    fixed_sections=r"interface (?!(?i:loopback|vlan|port-channel|tunnel))[^.]+$"
    r"|line |control-plane",
    foundations=r"ip address (?!.*secondary)|neighbor \S+ (?:remote-as |peer.group$)|feature "
    r"|encapsulation |aaa new-model|(?:ip|ipv6) (?:unicast-)?routing$",
    exclusive_lines=(
        r"(route-map \S+) (?:permit|deny) (\d+)$",
        r"((?:ip|ipv6) prefix-list \S+) seq \d+ (.*)",
        r"(?:ip )?access-list (?:standard |extended )?(\S+)$",
        r"class-map (?:match-\S+ )?(\S+)$",
    ),
    resets={
        r"(?:no )?(?:ip )?vrf forwarding ": r"(?:ip|ipv6) address ",
        r"no switchport$": r"switchport ",
        r"switchport$": r"(?:no )?ip address",
    },
    # What `default` does is not known, so nothing takes it back.
    never_typed=r"no default |.* (?:\*{5,}|<removed>)(?: |$)",
    accounts=(
        r"(?:username|local-user) (\S+)",
        r"(?:username|local-user) (\S+) (?:.* )?(?:secret|password|nopassword|ssh-?key)\b",
    ),
    vlan_lists=True,
    trunk_vlans="switchport trunk allowed vlan",
    sequenced_lines=r"((?:ip|ipv6) prefix-list \S+) ((?:permit|deny) .*)",
)
