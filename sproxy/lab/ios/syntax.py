"""The configuration commands that the device knows, mode by mode, in the order that they print.

The words before a `/` are the line's key: a new line replaces the one with the same key, and
`no` or `default` needs only the key. `> mode` marks a line that opens a section, and `;` another
spelling. A line that starts with `no` here is accepted only in that form, and removes every line
that starts with its words.
"""

from __future__ import annotations

from functools import cache
from types import MappingProxyType
from typing import NamedTuple

from sproxy.lab.ios.grammar import Grammar

_GLOBAL = """
version / <word>
service timestamps debug|log / [<text>]
service password-encryption|tcp-keepalives-in|tcp-keepalives-out|pad|sequence-numbers|config
hostname / <word>
boot-start-marker|boot-end-marker
boot system <text>
vrf definition <word> > vrf
logging buffered|console|monitor / [<text>]
enable secret|password level <1-15> / <text>; enable secret|password / <text>
aaa new-model
aaa group server tacacs+|radius <word> > server-group
aaa authorization console|config-commands
aaa authorization|accounting commands <0-15> <word> / <text>
aaa authentication|authorization|accounting <word> <word> / <text>
aaa session-id / <word>
login on-failure|on-success|block-for|delay / <text>
clock timezone|summer-time / <text>
ip routing|cef|classless|subnet-zero|source-route
ip domain list <word>
ip domain name / <word>; ip domain-name / <word>
ip domain lookup
ip domain-lookup
ip name-server <text>
ip host <word> / <ip>
ip dhcp|multicast-routing <text>
ipv6 unicast-routing|cef
archive > archive
file prompt / quiet|alert|noisy
username <word> / [privilege <0-15>] [secret|password <text>]
username <word> / [privilege <0-15>] nopassword
spanning-tree mode / pvst|rapid-pvst|mst
spanning-tree vlan <word> priority / <0-61440>
spanning-tree extend|portfast|loopguard <text>
vtp mode|domain / <word>
errdisable <text>
vlan <1-4094> > vlan
lldp|cdp run
lldp timer|holdtime / <0-65535>
interface <if> > if
router ospf <1-65535> > ospf
router bgp <1-4294967295> > bgp
ip default-gateway / <ip>
ip forward-protocol <text>
ip http server|secure-server
ip route <ip> <mask> <ip>|<if> / [<1-255>] [tag <1-4294967295>] [name <word>]
ip route vrf <word> <ip> <mask> <text>
no ip route <ip> <mask>
ip ssh version|time-out|authentication-retries|source-interface / <word>
ip scp server enable
ip access-list standard <word> > std-nacl
ip access-list extended <word> > ext-nacl
ip access-list resequence <word> <1-2147483647> <1-2147483647>
ip prefix-list <word> seq <1-4294967294> / permit|deny <word> [ge <0-32>] [le <0-32>]
ip prefix-list <word> permit|deny <word> [ge <0-32>] [le <0-32>]
no ip prefix-list <word>
ip community-list|as-path <text>
ip sla <1-2147483647> > ip-sla
ip sla schedule <1-2147483647> / <text>
logging trap|facility|history / <word>
logging origin-id|rate-limit / <text>
logging source-interface / <if>
logging host <word> / [<text>]; logging <ip>
logging on
access-list <1-2699> permit|deny|remark <text>
no access-list <1-2699>
ipv6 route <text>
route-map <word> permit|deny <0-65535> > route-map
no route-map <word>
snmp-server community <word> / [view <word>] [RO|RW] [<word>]
snmp-server trap-source / <if>
snmp-server source-interface traps|informs / <if>
snmp-server engineID local / <word>
snmp-server location|contact|chassis-id / <text>
snmp-server enable traps [<text>]
snmp-server host <word> / <text>
snmp-server group|user|view|ifindex <text>
no snmp-server
ip tacacs|radius source-interface / <if>
tacacs-server|radius-server <text>
tacacs|radius server <word> > server
control-plane > cp
banner motd|login|exec|incoming / <text>
alias <word> <word> / <text>
line con|console|aux <0-0> > line
line vty <0-15> [<0-15>] > line
ntp authentication-key <1-65535> / <text>
ntp authenticate|logging|update-calendar
ntp trusted-key <1-65535>
ntp source / <if>
ntp master / [<1-15>]
ntp access-group <word> / <word> [kod]
ntp server|peer vrf <word> <word> / [key <1-65535>] [prefer] [source <if>] [version <1-4>]
ntp server|peer <word> / [key <1-65535>] [prefer] [source <if>] [version <1-4>]
no ntp
"""

_INTERFACE = """
description / <text>
switchport
switchport access|voice vlan / <1-4094>
switchport trunk encapsulation / dot1q
switchport trunk native vlan / <1-4094>
switchport trunk allowed vlan / [add|remove] <word>
switchport mode / access|trunk
switchport nonegotiate
switchport port-security [<text>]
encapsulation / dot1Q <1-4094>
mtu / <64-9216>
bandwidth / <1-10000000>
vrf forwarding / <word>
ip address <ip> <mask> secondary
ip address / <ip> <mask>
ip address / dhcp
ip access-group <word> in|out
ip helper-address <ip>
ip mtu / <68-9216>
ip redirects|unreachables|proxy-arp
ip ospf cost|network|priority|hello-interval|dead-interval / <word>
ip ospf <1-65535> area / <word>
ip nat|pim <text>
standby|vrrp|storm-control <text>
service-policy input|output / <word>
logging event <text>
load-interval / <30-600>
shutdown
duplex / auto|full|half
speed / auto|10|100|1000
negotiation auto
ipv6 address <ipv6>
no ipv6 address
ipv6 enable
cdp enable
lldp transmit|receive
channel-group / <1-255> mode active|passive|on
spanning-tree portfast|bpduguard|guard / [<text>]
tunnel source|destination|mode / <text>
"""

_ORIGINS = """
network <ip> [mask <mask>] / [route-map <word>]
aggregate-address <ip> <mask> / [<text>]
redistribute connected|static|ospf / [<text>]
"""

_NEIGHBOR_POLICY = """
neighbor <word> activate|next-hop-self|route-reflector-client|remove-private-as
neighbor <word> send-community|default-originate|soft-reconfiguration / [<text>]
neighbor <word> route-map|prefix-list <word> in|out
neighbor <word> maximum-prefix / <text>
maximum-paths / <1-32>
"""

_BGP = f"""
bgp router-id / <ip>
bgp log-neighbor-changes|graceful-restart|always-compare-med|deterministic-med
bgp default|bestpath <text>
timers bgp / <0-65535> <0-65535>
{_ORIGINS}
neighbor <word> peer-group / [<word>]
neighbor <word> remote-as|local-as / <1-4294967295>
neighbor <word> description|password|timers / <text>
neighbor <word> shutdown
neighbor <word> ebgp-multihop / [<1-255>]
neighbor <word> update-source / <if>
no neighbor <word>
{_NEIGHBOR_POLICY}
address-family ipv4|ipv6|vpnv4 / [unicast] > bgp-af
"""

_OSPF = """
router-id / <ip>
log-adjacency-changes
auto-cost reference-bandwidth / <1-4294967>
area|redistribute|default-information <text>
passive-interface default|<if>
network <ip> <ip> / area <word>
"""

_LINE = """
access-class <word> in|out
exec-timeout / <0-35791> [<0-2147483>]
session-timeout|length|width|stopbits / <0-35791>
privilege level / <0-15>
password / <text>
logging synchronous
authorization|accounting exec / <word>
authorization|accounting commands <0-15> / <word>
login / [local]
login authentication / <word>
transport input|output|preferred / <text>
"""

_IP_SLA = """
icmp-echo / <word> [source-ip <ip>] [source-interface <if>]
tag / <text>
threshold|timeout|frequency / <0-604800>
history buckets-kept|lives-kept|filter / <word>
"""

_SERVER = """
address ipv4|ipv6 / <text>
key / <text>
timeout|port|retransmit / <1-65535>
single-connection
"""
_SERVER_GROUP = """
server name <word>
server <ip>
server-private <ip> / [<text>]
ip vrf forwarding / <word>
ip tacacs|radius source-interface / <if>
"""
_VRF = "description|rd / <text>\nroute-target <text>\naddress-family ipv4|ipv6 > vrf-af"
_ACL = "remark <text>\n[<1-2147483647>] permit|deny {}\nno <1-2147483647>"
_PROTOCOLS = "ip|tcp|udp|icmp|gre|esp|ospf|pim|<0-255>"

# Each mode's name in the prompt, and its commands.
MODES = MappingProxyType(
    {
        "config": ("config", _GLOBAL),
        "if": ("config-if", _INTERFACE),
        "vlan": ("config-vlan", "name / <word>\nstate / active|suspend"),
        "vrf": ("config-vrf", _VRF),
        "vrf-af": ("config-vrf-af", "route-target <text>"),
        "bgp": ("config-router", _BGP),
        "bgp-af": ("config-router-af", _ORIGINS + _NEIGHBOR_POLICY),
        "ospf": ("config-router", _OSPF),
        "line": ("config-line", _LINE),
        "archive": ("config-archive", "path|maximum|time-period / <word>\nwrite-memory"),
        "ip-sla": ("config-ip-sla", _IP_SLA),
        "route-map": ("config-route-map", "description / <text>\nmatch|set <text>"),
        "server": ("config-server", _SERVER),
        "server-group": ("config-sg", _SERVER_GROUP),
        "cp": ("config-cp", "service-policy input|output / <word>"),
        "std-nacl": ("config-std-nacl", _ACL.format("any|host|<ip> [<ip>] [log]")),
        "ext-nacl": ("config-ext-nacl", _ACL.format(f"{_PROTOCOLS} any|host|<ip> <text>")),
    }
)

# Features that are on until a `no` line, which then shows in the config.
ON_BY_DEFAULT = (
    *("service pad", "ip domain lookup", "ip domain-lookup", "ip source-route", "cdp run"),
    *("ip http server", "ip http secure-server", "logging console", "logging monitor"),
    *("ip redirects", "ip unreachables", "ip proxy-arp", "cdp enable", "switchport"),
    *("lldp transmit", "lldp receive", "exec-timeout 10 0", "logging console debugging"),
)


class Rule(NamedTuple):
    rank: int
    opens: str = ""  # the mode that the line enters
    action: str = "set"  # or no, purge, or the name of a command that changes no line


def entries(mode: str) -> list[tuple[int, str]]:
    """Each spelling of each of a mode's commands, with the command's place in the config."""
    commands = enumerate(filter(None, MODES[mode][1].splitlines()))
    return [(rank, entry) for rank, command in commands for entry in command.split("; ")]


@cache
def grammar(mode: str) -> Grammar[Rule]:
    patterns = [(word, Rule(0, action=word)) for word in ("exit", "end")]
    patterns.append(("do <text>", Rule(0, action="do")))
    if mode.endswith("-af"):
        patterns.append(("exit-address-family", Rule(0, action="exit")))
    for rank, entry in entries(mode):
        pattern, _, opens = entry.partition(" > ")
        if pattern.startswith("no "):
            patterns.append((pattern, Rule(rank, action="purge")))
            continue
        patterns.append((pattern, Rule(rank, opens)))
        for form in (pattern, pattern.partition(" / ")[0]):
            patterns.append((f"no {form}", Rule(rank, opens, "no")))
        if not mode.endswith("nacl"):
            patterns.append((f"default {form}", Rule(rank, opens, "no")))
    return Grammar(patterns)
