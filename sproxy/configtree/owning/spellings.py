"""Tells a stray from a line of the text that the device shows in another spelling, or hashed."""

from __future__ import annotations

import ipaddress
import re
from types import MappingProxyType

from sproxy.configtree.abbreviations import spelt
from sproxy.configtree.access_lists import is_remark, numbered, section_for
from sproxy.configtree.draft import unquoted, words
from sproxy.configtree.list_edits import gist
from sproxy.configtree.scope import topic
from sproxy.configtree.tree import GROUP, Tree, is_access_list, numbered_copies, shown
from sproxy.platforms.definition import Platform
from sproxy.platforms.sanitize import REMOVED, sanitized


def _table(text: str) -> MappingProxyType[str, str]:
    pairs = (each.split("=") for each in text.split())
    return MappingProxyType({name: number.replace(",", " ") for name, number in pairs})


#: The names that devices show in access lists in place of numbers.
_PORTS = _table(
    "echo=7 discard=9 daytime=13 chargen=19 ftp-data=20 ftp=21 ssh=22 telnet=23 smtp=25 time=37 "
    "nameserver=42 whois=43 tacacs=49 domain=53 bootps=67 bootpc=68 tftp=69 gopher=70 finger=79 "
    "www=80 http=80 hostname=101 pop2=109 pop3=110 sunrpc=111 ident=113 nntp=119 ntp=123 "
    "msrpc=135 netbios-ns=137 netbios-dgm=138 netbios-ss=139 netbios-ssn=139 snmp=161 "
    "snmptrap=162 xdmcp=177 bgp=179 irc=194 dnsix=195 ldap=389 mobile-ip=434 https=443 "
    "microsoft-ds=445 pim-auto-rp=496 isakmp=500 exec=512 biff=512 login=513 who=513 cmd=514 "
    "syslog=514 lpd=515 talk=517 rip=520 uucp=540 klogin=543 kshell=544 ldaps=636 ldp=646 "
    "nfs=2049 non500-isakmp=4500"
)
_PROTOCOLS = _table(
    "icmp=1 igmp=2 ipinip=4 tcp=6 udp=17 gre=47 esp=50 ahp=51 eigrp=88 ospf=89 nos=94 pim=103 "
    "pcp=108 vrrp=112 sctp=132"
)
_ICMP = _table(
    "echo-reply=0 unreachable=3 net-unreachable=3,0 host-unreachable=3,1 port-unreachable=3,3 "
    "protocol-unreachable=3,2 packet-too-big=3,4 administratively-prohibited=3,13 source-quench=4 "
    "redirect=5 echo=8 router-advertisement=9 router-solicitation=10 time-exceeded=11 "
    "ttl-exceeded=11,0 parameter-problem=12 timestamp-request=13 timestamp-reply=14 "
    "information-request=15 information-reply=16 mask-request=17 mask-reply=18 traceroute=30"
)
_ICMP6 = _table(
    "unreachable=1 destination-unreachable=1 packet-too-big=2 time-exceeded=3 parameter-problem=4 "
    "echo-request=128 echo-reply=129 mld-query=130 mld-report=131 mld-reduction=132 "
    "router-solicitation=133 router-advertisement=134 nd-ns=135 nd-na=136 redirect=137"
)
_V4 = r"\d+\.\d+\.\d+\.\d+"
_WILDCARD = re.compile(rf"(?<!\S)(?:host ([\da-fA-F]*[.:]\S+)|({_V4})(?: ({_V4}))?)(?!\S)")
_MASKED = re.compile(rf"^((?:ip|ipv4) (?:route(?: vrf \S+)?|address) {_V4}) ({_V4})(?!\S)")
_FREE_TEXT = re.compile(r"(?:^| )(?:description|remark|location|contact|banner) |\n")
#: What tells how a secret is stored. It stands just before the secret, or just after.
_SECRET_TYPE = re.compile(rf"(?:(?:[05-9]|sha512) )?{REMOVED}(?: [07](?!\S))?")
_HASHED = re.compile(rf" (?:[5-9]|sha512) {REMOVED}|{REMOVED} 7(?!\S)")


def as_shown(wanted: Tree, now: Tree, platform: Platform, inner: bool = False) -> Tree:
    """`wanted`, with the config's own spelling of each line that the config has."""
    strays: dict[str, str] | None = None
    result: Tree = {}
    for key, below in wanted.items():
        if key not in now:
            if strays is None:
                unwanted = (each for each in now if each not in wanted)
                strays = {_plain(each, now, platform, inner): each for each in unwanted}
            known = strays.pop(_plain(key, now, platform, inner), key)
            below = _relisted(below, key, known)
            key = known
        if key in now and below and is_access_list(key, platform):
            below = _entries_as_shown(key, below, now[key])
        elif key in now and below:
            below = as_shown(below, now[key], platform, inner=True)
        result[key] = below
    return result


def _relisted(entries: Tree, old: str, new: str) -> Tree:
    """The entries of a numbered list that the text has as lines and the config as a section."""
    if old.startswith(GROUP) and not new.startswith(GROUP):
        return numbered_copies(shown(key).removeprefix(f"{shown(old)} ") for key in entries)
    if new.startswith(GROUP) and not old.startswith(GROUP):
        return numbered_copies(f"{shown(new)} {numbered(shown(key))[1]}" for key in entries)
    return entries


def _entries_as_shown(name: str, wanted: Tree, now: Tree) -> Tree:
    is_v6 = name.startswith("ipv6")
    texts = [numbered(shown(key))[1] for key in now]
    known = {_plain_entry(text, is_v6): text for text in texts}
    exact, lines = set(texts), []
    for line in map(shown, wanted):
        text = numbered(line)[1]
        spelling = text if text in exact else known.get(_plain_entry(text, is_v6), text)
        lines.append(line.removesuffix(text) + spelling)
    return {key: wanted.get(key, {}) for key in numbered_copies(lines)}


def _plain(key: str, section: Tree, platform: Platform, inner: bool = False) -> str:
    """A form that is equal only for lines which surely say the same."""
    if key.startswith(GROUP):
        return section_for(key, platform) or key
    if platform.is_flat:
        return "\n".join(_address(unquoted(word)) for word in words(key))
    if _FREE_TEXT.search(key):
        return key
    if platform.meaning.acl_lines and key.startswith("access-list "):
        return _with_numbers(key, False)
    if key.startswith("interface "):
        return spelt(key, section, platform)
    line = _MASKED.sub(_with_length, spelt(key, {}, platform, inner=inner))
    plain: list[str] = []
    for word in line.split():
        if plain and (plain[-1].endswith(("source", "interface")) or plain[1:2] == ["route"]):
            word = spelt(f"interface {word}", {}, platform).removeprefix("interface ")
        plain.append(_address(word))
    return " ".join(plain)


def _with_length(found: re.Match[str]) -> str:
    try:
        return f"{found[1]}/{ipaddress.IPv4Network(f'0.0.0.0/{found[2]}').prefixlen}"
    except ValueError:
        return found[0]


def _address(word: str) -> str:
    """IPv6 addresses have many spellings."""
    address, slash, length = word.partition("/")
    try:
        return f"{ipaddress.IPv6Address(address)}{slash}{length}" if ":" in address else word
    except ValueError:
        return word


def _plain_entry(text: str, is_v6: bool) -> str:
    return text if is_remark(text) else _with_numbers(_WILDCARD.sub(_network, text), is_v6)


def _network(found: re.Match[str]) -> str:
    if found[1]:
        return f"{found[1]}/{128 if ':' in found[1] else 32}"
    try:
        free = int(ipaddress.IPv4Address(found[3] or "0.0.0.0"))
        if free & (free + 1):  # a wildcard with gaps has no length
            return found[0]
        return str(ipaddress.IPv4Network((found[2], 32 - free.bit_length()), strict=False))
    except ValueError:
        return found[0]


def _with_numbers(entry: str, is_v6: bool) -> str:
    plain: list[str] = []
    in_ports = is_icmp = False
    for word in entry.split():
        if plain[-1:] in (["permit"], ["deny"]) and "/" not in word:
            is_icmp = word in ("icmp", "icmpv6", "1", "58")
            word = _PROTOCOLS.get(word, word)
        elif in_ports and (word in _PORTS or word.isdecimal()):
            word = _PORTS.get(word, word)
        else:
            in_ports = word in ("eq", "neq", "lt", "gt", "range")
            word = (_ICMP6 if is_v6 else _ICMP).get(word, word) if is_icmp else word
        word = _address(word)
        plain.append("any" if word in ("0.0.0.0/0", "::/0") else word)
    return " ".join(plain)


def without_hashed(now: Tree, wanted: Tree) -> Tree:
    """The config without each hashed secret that a line of `wanted` will be typed over."""
    coming = {_SECRET_TYPE.sub(REMOVED, sanitized(key)) for key in wanted if key not in now}
    result: Tree = {}
    for key, below in now.items():
        if key in wanted:
            is_same = below is wanted[key] or not below
            result[key] = below if is_same else without_hashed(below, wanted[key])
        elif below or not coming or not _is_typed_over(sanitized(key), coming):
            result[key] = below
    return result


def _is_typed_over(masked: str, coming: set[str]) -> bool:
    return bool(_HASHED.search(masked)) and _SECRET_TYPE.sub(REMOVED, masked) in coming


def may_be_same(one: str, other: str, platform: Platform) -> bool:
    """Whether a device might take two lines for one, in a way that no rule here knows."""
    if topic(one) != topic(other):
        return False
    first, second = (_plain(key, {}, platform).lower() for key in (one, other))
    ours, theirs = set(first.split()), set(second.split())
    has_same_networks = gist(first) == gist(second) and re.search(_V4, first)
    return ours <= theirs or theirs <= ours or bool(has_same_networks)
