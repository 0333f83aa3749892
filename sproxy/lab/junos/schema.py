"""The statements that the device knows, in the order that they print.

`name` is a flag or a container, `name TYPE` a leaf, `name TYPE...` a leaf with several values, and
`name [TYPE]` a list. The name of a list that starts with `~` appears only in XML.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from ipaddress import IPv4Address, IPv4Interface, IPv4Network, IPv6Interface, ip_network

_KEYS = """encrypted-password text; plain-text-password-value text;
    ssh-rsa [text]; ssh-dsa [text]; ssh-ecdsa [text]; ssh-ed25519 [text];"""
_NTP = "key number; version number; prefer;"
_SERVER = "port number; secret text; timeout number; source-address ip;"
_LOGGED = """any text; authorization text; daemon text; kernel text; change-log text;
    interactive-commands text;"""
_PEER = """description text; local-address ip; import text...; authentication-key text;
    export text...; peer-as number; shutdown;"""
_TERM = """from { protocol text...; prefix-list [text]; } then { local-preference number;
    next-hop text; accept; reject; }"""
_FILTER = """interface-specific; term [text] {
    from {
        source-address { ~item [network] { except; } }
        destination-address { ~item [network] { except; } }
        source-prefix-list { ~item [text]; } destination-prefix-list { ~item [text]; }
        protocol text...; next-header text...; icmp-type text...; icmp-code text...;
        source-port text...; destination-port text...; port text...; tcp-established;
    }
    then { policer text; count text; log; syslog; accept; discard; reject; }
}"""
_SCHEMA = """
version text;
system {
    host-name host; authentication-order text...; root-authentication { KEYS }
    radius-server [ip] { SERVER } tacplus-server [ip] { SERVER single-connection; }
    accounting { events text...; destination {
        radius { server [ip] { SERVER } } tacplus { server [ip] { SERVER single-connection; } }
    } }
    login {
        class [host] { idle-timeout number; permissions text...; }
        user [host] { full-name text; uid number; class text; authentication { KEYS } }
        message text; announcement text;
    }
    services { ssh { root-login text; } netconf { ssh; } }
    domain-name host; time-zone text; name-server [ip];
    syslog {
        user [text] { LOGGED } host [host] { LOGGED port number; source-address ip; }
        file [text] { LOGGED } source-address ip;
    }
    ntp {
        boot-server host; authentication-key [number] { type text; value text; }
        peer [host] { NTP } server [host] { NTP } trusted-key number...; source-address ip;
    }
}
services { rpm { probe [text] { test [text] {
    probe-type text; target { address ip; url text; }
    probe-count number; test-interval number; source-address ip;
} } } }
interfaces { ~interface [interface] {
    description text; disable; vlan-tagging; mtu number;
    unit [number] { description text; disable; vlan-id number; family {
        inet { filter { input text; output text; } address [address] { primary; } }
        inet6 { address [address6]; }
        ethernet-switching { interface-mode text; vlan { members text...; } }
    } }
} }
snmp {
    name text; description text; location text; contact text;
    community [text] { authorization access; clients [text]; client-list-name text; }
    trap-options { source-address ip; }
    trap-group [text] {
        version text; categories { authentication; chassis; link; routing; } targets [ip];
    }
}
policy-options {
    prefix-list [text] { ~prefix-list-item [prefix]; }
    policy-statement [text] { term [text] { TERM } TERM }
}
routing-options {
    router-id ip; autonomous-system number;
    static { route [prefix] { next-hop ip; discard; } }
}
protocols {
    bgp { group [text] { type text; PEER neighbor [ip] { PEER } } }
    lldp { interface [text] { disable; } }
}
firewall { family { inet { filter [text] { FILTER } } inet6 { filter [text] { FILTER } } } }
vlans { ~vlan [text] { description text; vlan-id vlan; l3-interface text; } }
"""
_PATTERNS = (
    ("text", r"[^\x00]*"),
    ("number", r"[0-9]{1,10}"),
    ("host", r"[A-Za-z0-9][\w.:-]{0,254}"),
    ("interface", r"(ge|xe|et)-\d/\d/\d\d?|fxp0|lo0|irb|ae\d{1,3}"),
    ("access", "read-only|read-write"),
)
_ADDRESSES: tuple[tuple[str, Callable[[str], object]], ...] = (
    ("ip", IPv4Address),
    ("address", IPv4Interface),
    ("address6", IPv6Interface),
    ("prefix", IPv4Network),
    ("network", ip_network),
)


@dataclass
class Statement:
    name: str = ""
    kind: str = "container"  # or leaf, values or list
    type: str = ""
    rank: int = 0
    unnamed: bool = False
    children: dict[str, Statement] = field(default_factory=dict)

    def accepts(self, value: str) -> bool:
        if self.type == "vlan":
            return bool(re.fullmatch("[0-9]{1,4}", value)) and 1 <= int(value) <= 4094
        if parse := dict(_ADDRESSES).get(self.type):
            try:
                parse(value)
            except ValueError:
                return False
            return True
        return re.fullmatch(dict(_PATTERNS)[self.type], value) is not None


@cache
def root() -> Statement:
    text = _SCHEMA
    parts = {"KEYS": _KEYS, "NTP": _NTP, "PEER": _PEER, "TERM": _TERM, "FILTER": _FILTER}
    for name, part in (parts | {"SERVER": _SERVER, "LOGGED": _LOGGED}).items():
        text = text.replace(name, part)
    stack = [Statement()]
    for name, value, end in re.findall(r"\s*([~\w-]*) *([][\w.]*) *([{};])", text):
        if end == "}":
            stack.pop()
            continue
        kind = {"": "container", "]": "list", ".": "values"}.get(value[-1:], "leaf")
        siblings = stack[-1].children
        statement = Statement(
            name.lstrip("~"), kind, value.strip("[]."), len(siblings), "~" in name
        )
        siblings[statement.name] = statement
        if end == "{":
            stack.append(statement)
    return stack[0]
