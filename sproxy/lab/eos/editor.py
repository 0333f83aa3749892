"""The config lines that the device knows, and how each changes a tree.

Patterns are written as in `sproxy.lab.ios.syntax`: the words before a `/` are the line's key.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection
from functools import cache
from ipaddress import IPv4Interface, IPv4Network
from types import MappingProxyType

from sproxy.lab.ios import forms
from sproxy.lab.ios.grammar import Grammar, Match, Refusal
from sproxy.lab.ios.syntax import Rule
from sproxy.lab.tree import Key, Node

_GLOBAL = """
service routing protocols model / multi-agent|ribd
logging host <word> / [<text>]
logging vrf <word> host <word> / [<text>]
logging vrf <word> source-interface / <text>
logging format timestamp|hostname / <text>
logging buffered|console|monitor|trap|facility|source-interface / <text>
hostname / <word>
ip name-server <text>
dns domain / <word>
ntp authentication-key <1-65534> / <text>
ntp trusted-key|local-interface|source / <text>
ntp authenticate
ntp server vrf <word> <word> / [prefer] [iburst] [version <1-4>] [key <1-65534>]
ntp server <word> / [prefer] [iburst] [version <1-4>] [key <1-65534>]
no ntp
snmp-server chassis-id|contact|location / <text>
snmp-server community <word> / [view <word>] [ro|rw] [<word>]
snmp-server host <word> / <text>
snmp-server enable traps [<text>]
snmp-server group|user|view|vrf <text>
snmp-server local-interface|source-interface / <text>
tacacs-server|radius-server key|timeout / <text>
tacacs-server|radius-server host <word> / [<text>]
ip tacacs|radius source-interface / <text>
aaa group server tacacs+|radius <word> > sg
spanning-tree mode / mstp|rstp|rapid-pvst|none
aaa authorization serial-console|config-commands
aaa authorization|accounting commands <word> <word> / <text>
aaa authentication|authorization|accounting <word> <word> / <text>
username <word> ssh-key|sshkey / <text>
username <word> / [privilege <0-15>] [role <word>] [secret <text>]
username <word> / [privilege <0-15>] [role <word>] nopassword
clock timezone / <word>
lldp run
vlan <1-4094> > vlan
vrf instance <word> > vrf
banner login|motd
interface <word> > if
ip access-list [standard] <word> > acl
ip routing
ip prefix-list <word> seq <1-65535> / permit|deny <text>
no ip prefix-list <word>
ip route <word> <ip>|Null0 / [<1-255>] [name <word>]
no ip route <word>
route-map <word> permit|deny <0-65535> > route-map
no route-map <word>
router bgp <1-4294967295> > router-bgp
management api http-commands > mgmt-api-http-cmds
"""
_INTERFACE = """
description / <text>
shutdown
mtu / <68-9214>
speed / <text>
switchport access vlan / <1-4094>
switchport trunk native vlan / <1-4094>
switchport trunk allowed vlan / [add|remove] <word>
switchport mode / access|trunk
switchport
vrf / <word>
ip address / <word>
ip address <word> secondary
ip access-group <word> in|out
channel-group / <1-2000> mode active|passive|on
spanning-tree portfast|bpduguard / [<text>]
"""
_BGP = """
router-id / <ip>
maximum-paths / <text>
neighbor <word> peer group / [<word>]
neighbor <word> remote-as / <1-4294967295>
neighbor <word> description|password|update-source|maximum-routes / <text>
neighbor <word> shutdown|next-hop-self|send-community
neighbor <word> route-map <word> in|out
no neighbor <word>
network <word>
redistribute connected|static / [<text>]
"""
_MODES = MappingProxyType(
    {
        "": _GLOBAL,
        "if": _INTERFACE,
        "vlan": "name / <word>\nstate / active|suspend",
        "vrf": "description|rd / <text>",
        "acl": "<1-4294967295> / permit|deny|remark <text>\npermit|deny|remark <text>\n"
        "resequence <1-4294967295> <1-4294967295>",
        "route-map": "description / <text>\nmatch|set <text>",
        "sg": "server <word> / [vrf <word>]",
        "router-bgp": _BGP,
        "mgmt-api-http-cmds": "protocol http|https / [port <1-65535>]\nshutdown",
    }
)
_ON_BY_DEFAULT = (("lldp", "run"), ("switchport",))
_INTERFACE_LINE = re.compile(r"\s*(no )?int\w* +([a-z-]+) *(\d{1,4})\s*", re.IGNORECASE)
_VIRTUAL = ("Loopback", "Vlan", "Port-Channel")


@cache
def _grammar(mode: str) -> Grammar[Rule]:
    patterns = []
    for rank, entry in enumerate(_MODES[mode].strip().splitlines()):
        pattern, _, opens = entry.partition(" > ")
        if not pattern.startswith("no "):
            patterns.append((pattern, Rule(rank, opens)))
        whole = pattern.removeprefix("no ")
        for form in (whole, whole.partition(" / ")[0]):
            patterns.append((f"no|default {form}", Rule(rank, action="no")))
    return Grammar(patterns)


class Editor:
    """The position in config mode. `feed` raises Refusal for a line that it does not take."""

    def __init__(self, ports: Collection[str]) -> None:
        self._ports = ports
        self.mode = ""
        self._section: Key = ()
        self._range: list[Key] = []  # the open sections, where a list opened several

    def feed(self, root: Node, line: str, text: str = "") -> None:
        """Apply a line. `text` is the body of a banner."""
        if members := forms.members(line):
            opened = []
            for member in members:
                self._apply(root, member, text)
                opened.append(self._section)
            self._range = opened if self.mode else []
            return
        for key in self._range or [self._section]:
            self._section = key
            if self._apply(root, line, text) is root:
                self._range = []
                return

    def _apply(self, root: Node, line: str, text: str) -> Node:
        """Give the section that took the line."""
        match, section = self._match(root, line)
        words, key = match.words, match.key
        if "access-group" in key[:3]:  # a port has one list for each direction
            key = (*key[:-2], key[-1])
        if match.target.action == "no":
            self._remove(section, key[1:], match.target.rank)
        elif key in _ON_BY_DEFAULT:
            section.remove(key) if key[0] == "lldp" else section.children.pop(key, None)
        elif words[0] == "resequence":
            entries, section.children = list(section), {}
            for at, entry in enumerate(entries):
                number = int(words[1]) + at * int(words[2])
                section.put((str(number),), f"{number} {entry.line.partition(' ')[2]}", (number,))
        elif section is not root and self.mode == "acl":
            if not words[0].isdecimal():
                last = max((node.rank[0] for node in section), default=0)
                words = [str(last + 10), *words]
            section.put((words[0],), " ".join(words), (int(words[0]),))
        else:
            kept = _as_kept(section, words, line) + (f"\n{text}\nEOF" * (words[0] == "banner"))
            section.put(key, kept, _rank(match))
        if section is root:
            self.mode, self._section = match.target.opens, key
        return section

    def _match(self, root: Node, line: str) -> tuple[Match[Rule], Node]:
        """A line that its own mode does not know is tried at the top."""
        first = None
        if self.mode:
            try:
                return _grammar(self.mode).match(line), root.get(*self._section) or Node()
            except Refusal as refusal:
                first = refusal if refusal.column is None else None
        if found := _INTERFACE_LINE.fullmatch(line):
            kinds = ("Ethernet", "Management", *_VIRTUAL)
            kind = next((one for one in kinds if one.lower().startswith(found[2].lower())), "")
            line = f"{found[1] or ''}interface {kind}{int(found[3])}"
        try:
            match = _grammar("").match(line)
        except Refusal as refusal:
            raise first or refusal from None
        if "interface" in match.words[:2]:
            name = match.words[-1]
            if not found or not (name in self._ports or name.startswith(_VIRTUAL)):
                raise Refusal(column=line.rindex(name))
        return match, root

    def _remove(self, section: Node, key: Key, rank: int) -> None:
        if key in _ON_BY_DEFAULT or (key == ("shutdown",) and self.mode.startswith("mgmt")):
            section.put(key, f"no {' '.join(key)}", (rank,))
        elif key[0] == "interface" and key[1] in self._ports:
            section.children[key].children.clear()
        elif self.mode == "acl" and key[0] in ("permit", "deny", "remark"):
            for entry in section:
                if entry.line.partition(" ")[2] == " ".join(key):
                    section.remove((str(entry.rank[0]),))
        else:
            section.remove(key)


def _rank(match: Match[Rule]) -> tuple[int, ...]:
    words, rank = match.words, match.target.rank
    if words[0] in ("interface", "vlan"):
        return (rank, ord(words[1][0]) * (words[0] != "vlan"), int(re.sub(r"\D", "", words[1])))
    if words[0] == "neighbor":
        return (2, *map(ord, words[1]), 0, rank)
    return (rank,)


def _as_kept(section: Node, words: list[str], line: str) -> str:
    """The line as the config will show it, if what the grammar cannot check is right too."""
    prefix = words[1] if words[0] == "network" else None
    if words[:2] in (["ip", "address"], ["ip", "route"]):
        prefix = words[2]
    if prefix:
        try:
            (IPv4Interface if words[1] == "address" else IPv4Network)(prefix)
        except ValueError:
            raise Refusal(column=line.index(prefix)) from None
        if "/" not in prefix:
            raise Refusal("% Incomplete command")
    if words[0] == "hostname" and not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,62}", words[1]):
        raise Refusal("% Host name is invalid")
    if words[:2] == ["router", "bgp"] and section.value("router bgp", words[2]) != words[2]:
        raise Refusal(f"% BGP is already running with AS number {section.value('router bgp')}")
    if words[1:3] == ["trunk", "allowed"]:
        start = " ".join(words[:4])
        return f"{start} {forms.allowed_vlans(words[4:], section.value(start, 'all'))}"
    if words[:2] == ["snmp-server", "community"] and len(words) == 3:
        return " ".join([*words, "ro"])
    if words[0] == "username" and words[-2] == "secret" and not re.match("(5|sha512) ", words[-1]):
        digest = hashlib.sha256(words[-1].removeprefix("0 ").encode(errors="replace")).hexdigest()
        words = [*words[:-1], f"sha512 $6$lab0${digest}"]  # only the shape of such a hash
    return " ".join(words)
