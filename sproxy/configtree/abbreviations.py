"""Turns a line as people type it into the line that an IOS-like config shows."""

from __future__ import annotations

import re
from collections.abc import Iterable

from sproxy.configtree.tree import Tree, vlan_sections
from sproxy.platforms.dialects import IOS, Dialect

#: The keywords that may follow some others. One is expanded where its start fits only it.
_KEYWORDS = {
    "": "access-list address-family bandwidth channel-group description duplex encapsulation "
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
}
_INTERFACES = (
    *("Ethernet", "FastEthernet", "GigabitEthernet", "TenGigabitEthernet", "HundredGigE"),
    *("Loopback", "Management", "Port-channel", "Serial", "Tunnel", "Vlan"),
)
_INTERFACE = re.compile(r"interface ([A-Za-z-]+) ?(\d[\d/.:]*)")
_SPAN = re.compile(r" ?([A-Za-z][A-Za-z-]* ?)?((?:\d+/)*)(\d{1,4})(?: ?- ?(\d{1,4}))? ?")
#: What IOS shows for a line that it takes in another form.
_IOS_FORMS = (
    (re.compile(r"^logging (?=[\d.]+$)"), "logging host "),
    (re.compile(r"^line console "), "line con "),
    (re.compile(r"^(snmp-server community \S+)$"), r"\1 RO"),
    (re.compile(r"^(snmp-server community \S+) ro\b"), r"\1 RO"),
    (re.compile(r"^(snmp-server community \S+) rw\b"), r"\1 RW"),
    (re.compile(r"^(username \S+) privilege 1 "), r"\1 "),
    (re.compile(r"^ip domain-(name|lookup)"), r"ip domain \1"),
    (re.compile(r"^(address-family ipv[46]) unicast$"), r"\1"),
)
_PREFIX_ENTRY = re.compile(r"((?:ip|ipv6) prefix-list \S+) ((?:permit|deny) .*)")


def spelt(text: str, section: Tree, dialect: Dialect, *, negated: bool = False) -> str:
    """`section` is where the line goes: a form that it already holds is the right one."""
    if text in section or dialect.flat or "\n" in text:
        return text
    words = text.split(" ")
    for at, word in enumerate(words[:3]):
        known = _KEYWORDS.get(" ".join(words[:at]), "").split()
        words[at] = (len(word) > 1 and _only(word, known)) or word
    text = " ".join(words)
    if text in section:
        return text
    if found := _INTERFACE.fullmatch(text):
        return _interface(found[1], found[2], section) or text
    if found := _PREFIX_ENTRY.fullmatch(text):
        return _sequenced(found[1], found[2], section)
    if dialect.name == IOS.name and not (negated and text.startswith("snmp-server")):
        for pattern, form in _IOS_FORMS:
            text = pattern.sub(form, text)
    return text


def sections(text: str, root: Tree, dialect: Dialect) -> list[str]:
    """What an outermost line stands for: each of a list of VLANs or interfaces, or else itself."""
    listed = text.removeprefix("interface ")
    # FRRouting, which passes for IOS, has interfaces with such names as `eth0-1`.
    if listed == text or not (listed.startswith("range ") or dialect.name in ("eos", "nxos")):
        return vlan_sections(text)
    found, kind, slot = [], "", ""
    for part in listed.removeprefix("range ").split(","):
        span = _SPAN.fullmatch(part)
        if span is None or not (span[1] or (kind and bool(slot) == bool(span[2]))):
            return [text]
        kind, slot = (span[1] or kind).strip(), span[2]
        for number in range(int(span[3]), int(span[4] or span[3]) + 1):
            found.append(spelt(f"interface {kind}{slot}{number}", root, dialect))
    return found or [text]


def _only(start: str, words: Iterable[str]) -> str | None:
    fitting = {word for word in words if word.lower().startswith(start.lower())}
    return fitting.pop() if len(fitting) == 1 else None


def _interface(kind: str, number: str, root: Tree) -> str | None:
    present = (_INTERFACE.fullmatch(key) for key in root if key.endswith(number))
    full = _only(kind, (found[1] for found in present if found and found[2] == number))
    if not full and not (kind == "eth" and number.isdecimal()):  # Linux's name is no short form
        full = _only(kind, _INTERFACES)
    return full and f"interface {full}{number}"


def _sequenced(name: str, entry: str, section: Tree) -> str:
    """A prefix list's entry keeps its number, or gets the next."""
    start = f"{name} seq "
    rows = (key[len(start) :].partition(" ") for key in section if key.startswith(start))
    numbers = {text: int(number) for number, _, text in rows if number.isdecimal()}
    return f"{start}{numbers.get(entry) or max(numbers.values(), default=0) + 5} {entry}"
