"""What config lines mean to each other: which replaces which, and what takes one back.

hier_config's rules for the platform decide, after the ones here, which fill in its gaps.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any

from sproxy.configtree.tree import Tree, shown
from sproxy.platforms.dialects import IOS, Dialect

#: The start of a line that has one value: a new line with the same start replaces it.
_SETTING = re.compile(
    r"""(?:hostname|sysname|description|name|mtu|bandwidth|speed|duplex|encapsulation|rd|state
      | load-interval|(?:bgp\ |ospf\ )?router-id|exec-timeout|session-timeout|password|path
      | privilege\ level|vrf\ forwarding|channel-group|frequency|threshold|maximum-paths
      | banner\ \S+|enable\ (?:secret|password)|username\ \S+(?!\S|\ ssh-?key)|timers\ bgp
      | ip\ (?:domain[ -]name|default-gateway|mtu|ssh\ [\w-]+(?=\ )|ospf\ [a-z-]+(?=\ ))
      | (?:ip|ipv6)\ prefix-list\ \S+\ seq\ \d+|access-list\ \S+\ seq\ \d+
      | clock\ (?:timezone|summer-time)|vtp\ (?:mode|domain)|spanning-tree\ mode
      | logging\ (?:buffered|console|monitor|trap|facility|source-interface)
      | snmp-server\ (?:location|contact|chassis-id|trap-source|community\ \S+(?!\S|\ use-))
      | ntp\ (?:source|master|(?:server|peer)(?:\ vrf\ \S+)?\ \S+)
      | switchport\ (?:mode|(?:access|voice|trunk\ native|trunk\ allowed)\ vlan)
      | transport\ (?:input|output|preferred)|tunnel\ (?:source|destination|mode)
      | aaa\ (?:authentication|authorization|accounting)\ (?:commands\ \d+|\S+)\ \S+
      | set\ (?:local-preference|metric|weight|system\ host-name)
      | neighbor\ \S+\ (?:remote-as|local-as|description|password|update-source|ebgp-multihop
                        |maximum-prefix|timers(?!\ connect))
    )(?=\ |$)""",
    re.VERBOSE,
)
_DIRECTED = re.compile(
    r"(ip access-group|access-class|neighbor \S+ (?:route-map|prefix-list)) \S+ (in|out)"
)
_ADDRESS = re.compile(r"ip address (?:dhcp|[\d.]+ [\d.]+|([\d.]+/\d+))")
#: A static route up to its next hop or `track`. Another distance, tag or name takes its place.
_ROUTE = re.compile(
    r"((?:ip|ipv6) route (?:vrf \S+ )?[\da-f.:/]+ .*?[\d:][\da-f]*)(?: \d+| (?:tag|name) \S+)*"
)
#: These are taken back by their start alone: the whole line is rejected, or too long to type.
_BY_START = re.compile(r"banner |username |enable |snmp-server |(?:neighbor \S+ )?description")
#: `no` would not bring back the default: sessions would never time out, or none could start.
_IOS_DEFAULTS = {
    "exec-timeout": "exec-timeout 10 0",
    "transport input": "default transport input",
    "transport output": "default transport output",
}


def setting(text: str, dialect: Dialect) -> str | None:
    """What a line sets, if the section can hold only one such line."""
    if text.endswith(("\nend-policy", "\nend-set")):
        return re.split(r" ?\(|\n", text)[0]
    if found := _DIRECTED.fullmatch(text):
        return f"{found[1]} {found[2]}"
    if found := _ADDRESS.fullmatch(text):  # FRRouting, which passes for IOS, takes many prefixes
        return None if found[1] and dialect.name == IOS.name else "ip address"
    found = _SETTING.match(text)
    return found[0] if found else None


def replaced(path: Sequence[str], text: str, section: Tree, dialect: Dialect) -> str | None:
    """The line of `section`, which is at `path`, that typing `text` would take the place of."""
    start = text.partition(" ")[0]
    name = setting(text, dialect)
    if name is not None:
        start = name if text.startswith(name) else start
        alike = (key for key in section if key.startswith(start))
        return next((key for key in alike if setting(key, dialect) == name), None)
    if route := _ROUTE.fullmatch(text):
        same = (_ROUTE.fullmatch(key) for key in section if key.startswith(route[1]))
        return next((each[0] for each in same if each and each[1] == route[1]), None)
    if dialect.flat or text.startswith("ip address "):
        return None
    driver, line = _driver(dialect.rules), _child(path, text, dialect)
    if not any(line.is_lineage_match(r.match_rules) for r in driver.rules.idempotent_commands):
        return None
    others = [line.parent.add_child(k) for k in section if k.startswith(start) and k != text]
    other = driver.idempotent_for(line, others) if line.is_idempotent_command(others) else None
    return None if other is None else str(other.text)


def negated(path: Sequence[str], key: str, dialect: Dialect, *, briefly: bool = False) -> str:
    """The command that removes a line. `briefly` names only the setting, where that is known."""
    text = shown(key)
    if dialect.flat:
        return dialect.negation + text.removeprefix("set ")
    name = setting(text, dialect)
    if name in _IOS_DEFAULTS and dialect.name == IOS.name:
        return _IOS_DEFAULTS[name]
    if name and text.startswith(name) and (briefly or "\n" in text or _BY_START.match(text)):
        return dialect.negation + name
    if text.startswith(dialect.negation) and briefly:
        return text.removeprefix(dialect.negation)
    return str(_child(path, text, dialect).negate().text)


@functools.cache
def _driver(platform: str) -> Any:
    from hier_config import Platform, get_hconfig_driver

    return get_hconfig_driver(Platform.__members__.get(platform, Platform.GENERIC))


def _child(path: Sequence[str], text: str, dialect: Dialect) -> Any:
    from hier_config import HConfig

    node: Any = HConfig(_driver(dialect.rules))
    for line in (*path, text):
        node = node.add_child(shown(line))
    return node
