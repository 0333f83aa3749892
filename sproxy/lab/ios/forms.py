"""What IOS does to a well-formed config line before it keeps it: checks, spelling and order."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection
from ipaddress import IPv4Interface
from itertools import groupby

from sproxy.lab.ios.grammar import Match, Refusal
from sproxy.lab.ios.syntax import Rule
from sproxy.lab.tree import Key, Node

_ALL_VLANS = range(1, 4095)
_NEIGHBOR_RANK = 100  # after the other lines of a BGP section, but for its address families


def check(section: Node, words: list[str], line: str, ports: Collection[str]) -> None:
    """Refuse what the grammar cannot tell is wrong."""
    if words[0] == "hostname" and not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,62}", words[1]):
        raise Refusal("% Hostname contains one or more illegal characters.")
    if words[0] == "interface":
        port = words[1].partition(".")[0]
        if port.startswith(("Gigabit", "Null")) and port not in ports:
            raise Refusal(column=line.rindex(line.split()[1]))
    elif words[:2] == ["router", "bgp"] and section.value("router bgp", words[2]) != words[2]:
        raise Refusal(f"BGP is already running; AS is {section.value('router bgp')}")
    elif words[:2] == ["ip", "address"] and len(words) > 3:
        address = IPv4Interface(f"{words[2]}/{words[3]}")
        network = address.network
        if network.prefixlen < 31 and address.ip in (network[0], network[-1]):
            raise Refusal(f"Bad mask /{network.prefixlen} for address {address.ip}")
    elif words[:2] == ["ip", "route"] and words[2] != "vrf":
        address = IPv4Interface(f"{words[2]}/{words[3]}")
        if address.ip != address.network.network_address:
            raise Refusal("%Inconsistent address and mask")


def members(line: str) -> list[str]:
    """A line for each VLAN or interface of a list, such as `vlan 10,20-22`. Others give none."""
    if found := re.fullmatch(r" *((?:no )?vlan) (\d+[,-][\d,-]+) *", line):
        return [f"{found[1]} {vlan}" for vlan in sorted(_vlan_set(found[2]))]
    found = re.fullmatch(r" *((?:no |default )?int\w*) (?:ran\w* |(?=[Ee]t.*\d[,-]))(.+)", line)
    lines, kind = [], ""
    for part in found[2].split(",") if found else ():
        span = re.fullmatch(r" *([A-Za-z-]* ?(?:\d/)?)(\d{1,3})(?: ?- ?(\d{1,3}))? *", part)
        if not (found and span and int(span[2]) <= int(span[3] or span[2])):
            raise Refusal(column=line.rindex(part))
        kind = span[1] or kind
        lines += [f"{found[1]} {kind}{n}" for n in range(int(span[2]), int(span[3] or span[2]) + 1)]
    return lines


def key_of(words: Key) -> Key:
    """One key for two spellings of a line, and for a policy that is one to a direction."""
    if words[:2] == ("line", "console"):
        return ("line", "con", *words[2:])
    if words == ("ip", "domain-name"):
        return ("ip", "domain", "name")
    if len(words) == 2 and words[0] == "logging" and words[1][0].isdigit():
        return ("logging", "host", words[1])
    if len(words) > 2 and words[-1] in ("in", "out"):
        return (*words[:-2], words[-1])
    return words


def as_kept(match: Match[Rule], replaced: Node | None) -> str:
    """The line as the config will show it."""
    words, key = match.words, key_of(match.key)
    before = replaced.line if replaced else ""
    if words[0] in ("username", "enable"):
        return _account(words, before)
    if key[:3] == ("switchport", "trunk", "allowed"):
        return f"{' '.join(key)} {allowed_vlans(words[4:], before.rpartition(' ')[2] or 'all')}"
    if words[:2] == ["snmp-server", "community"] and len(words) == 3:
        return " ".join([*words, "RO"])
    if words[0] in ("line", "address-family") or key[:2] == ("logging", "host") != match.key[:2]:
        return " ".join(key)
    if words[:2] == ["ip", "domain-name"]:
        return " ".join([*key, words[2]])
    return " ".join(words)


def rank_of(match: Match[Rule]) -> tuple[int, ...]:
    """Interfaces, VLANs and the like print by their numbers; other lines, as they came."""
    rank, words = match.target.rank, match.words
    if words[0] == "interface":
        return (rank, ord(words[1][0]), *map(int, re.findall(r"\d+", words[1])))
    if words[0] == "vlan":
        return (rank, int(words[1]))
    if words[0] == "neighbor":  # peer groups first, then addresses, each with all its lines
        parts = words[1].split(".")
        if all(part.isdecimal() and len(part) < 4 for part in parts):
            return (_NEIGHBOR_RANK, 1, *map(int, parts), rank)
        return (_NEIGHBOR_RANK, 0, *map(ord, words[1]), 0, rank)
    if words[0] == "address-family":
        return (_NEIGHBOR_RANK + 1,)
    if words[0] == "route-map" or words[:2] == ["ip", "prefix-list"]:
        name, number = match.values[0], match.values[1]
        return (rank, *map(ord, name), 0, int(number) if number.isdecimal() else 0)
    return (rank,)


def _account(words: list[str], before: str) -> str:
    """Hash a secret, and keep the privilege or password that a user's new line leaves out."""
    *start, last = words
    typed = re.fullmatch(r"([05789]) (.+)", last)
    has_password = start[-1] in ("secret", "password")
    is_secret = start[-1] == "secret" or start[:3] == ["enable", "secret", "level"]
    if is_secret and (not typed or typed[1] == "0"):
        digest = hashlib.sha256((typed[2] if typed else last).encode(errors="surrogateescape"))
        last = f"5 $1$lab0${digest.hexdigest()[:22]}"  # only the shape of a type 5 hash
    elif start[-1] == "password" and start[0] == "username" and not typed:
        last = f"0 {last}"
    words = [*start, last]
    if old := re.fullmatch(r"username \S+( privilege \d+)?(.*)", before):
        if words[2:3] != ["privilege"]:
            words[1] += old[1] or ""
        if not has_password and last != "nopassword":
            words[-1] += old[2]
    return re.sub(r"^(username \S+) privilege 1(?= |$)", r"\1", " ".join(words))


def _vlan_set(text: str) -> set[int]:
    if text in ("all", "none"):
        return set(_ALL_VLANS if text == "all" else ())
    vlans: set[int] = set()
    for part in text.split(","):
        span = re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", part)
        if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= _ALL_VLANS[-1]:
            raise Refusal("Command rejected: Bad VLAN list")
        vlans.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return vlans


def allowed_vlans(words: list[str], before: str) -> str:
    vlans = _vlan_set(words[-1])
    if len(words) > 1:
        vlans = _vlan_set(before) | vlans if words[0] == "add" else _vlan_set(before) - vlans
    spans = []
    for _, group in groupby(enumerate(sorted(vlans)), lambda pair: pair[1] - pair[0]):
        run = [str(vlan) for _, vlan in group]
        spans += run if len(run) < 3 else [f"{run[0]}-{run[-1]}"]
    return ",".join(spans) or "none"
