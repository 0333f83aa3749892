"""Hosts, groups and the order in which their variables apply."""

from __future__ import annotations

import re
import string
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sproxy.core.data import deep_merge
from sproxy.core.errors import ConfigError

MAX_HOSTS = 500_000
_RANGE = re.compile(r"\[([^\[\]]*)\]")
#: What follows the file's name in a place.
_WITHIN = re.compile(r":([0-9]+| group .*)$")
_BOUNDS = re.compile(
    r"(?:([0-9]{0,18}):([0-9]{1,18})|([a-zA-Z]):([a-zA-Z]))(?::([1-9][0-9]{0,8}))?"
)


@dataclass
class Group:
    place: str
    variables: dict[str, Any] = field(default_factory=dict)
    parents: set[str] = field(default_factory=set)
    priority: int = 1


@dataclass
class Host:
    place: str
    variables: dict[str, Any] = field(default_factory=dict)
    groups: set[str] = field(default_factory=set)
    #: Where `ansible_host` was last given.
    addressed_at: str = ""


class Model:
    """What the inventory files say. With `merge`, maps merge (Ansible's `hash_behaviour`)."""

    def __init__(self, *, merge: bool = False) -> None:
        self.groups = {"all": Group(""), "ungrouped": Group("")}
        self.hosts: dict[str, Host] = {}
        self._merge = merge

    def combine(self, layers: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
        """Lay variables over each other, later ones winning."""
        if self._merge:
            return deep_merge(*layers)
        combined: dict[str, Any] = {}
        for layer in layers:
            combined.update(layer)
        return combined

    def owners(self) -> list[Group | Host]:
        """Give everything that has variables."""
        return [*self.groups.values(), *self.hosts.values()]

    def group(self, name: str, place: str) -> Group:
        """Give a group, which is made if it is new."""
        if name not in self.groups:
            self.groups[name] = Group(place)
        return self.groups[name]

    def set_variables(self, name: str, variables: Mapping[str, Any], place: str) -> None:
        group, variables = self.group(name, place), dict(variables)
        try:
            group.priority = int(variables.pop("ansible_group_priority", group.priority))
        except (TypeError, ValueError):
            raise ConfigError(f"{place}: ansible_group_priority must be a whole number") from None
        group.variables = self.combine((group.variables, variables))

    def add_hosts(self, pattern: str, group: str, variables: Mapping[str, Any], place: str) -> None:
        """Add the hosts of a pattern such as `sw[01:24]:2222` to a group."""
        pattern, port = _split_port(pattern)
        for name in _expand(pattern, MAX_HOSTS - len(self.hosts), place):
            if name not in self.hosts:
                self.hosts[name] = Host(place, {"ansible_port": port} if port else {})
            host = self.hosts[name]
            if address := variables.get("ansible_host"):
                # A later file may override an address. Within one file it is a second device.
                same_file = _WITHIN.sub("", host.addressed_at) == _WITHIN.sub("", place)
                if same_file and address != host.variables["ansible_host"]:
                    raise ConfigError(
                        f"{place}: {name} has another ansible_host at {host.addressed_at}; "
                        "give each device a name of its own"
                    )
                host.addressed_at = place
            host.groups.add(group)
            host.variables = self.combine((host.variables, variables))

    def memberships(self) -> dict[str, tuple[str, ...]]:
        """Give all the groups of each host, from the weakest ("all") to the strongest."""
        depths = self._depths()
        chains: dict[frozenset[str], tuple[str, ...]] = {}
        found = {}
        for name, host in self.hosts.items():
            direct = frozenset(host.groups - {"all", "ungrouped"} or {"ungrouped"})
            if direct not in chains:
                members, fresh = {"all"}, set(direct)
                while fresh:
                    members |= fresh
                    fresh = {up for group in fresh for up in self.groups[group].parents} - members
                chains[direct] = tuple(
                    sorted(members, key=lambda g: (depths[g], self.groups[g].priority, g))
                )
            found[name] = chains[direct]
        return found

    def _depths(self) -> dict[str, int]:
        import graphlib

        graph = {name: group.parents | ({"all"} - {name}) for name, group in self.groups.items()}
        try:
            order = list(graphlib.TopologicalSorter(graph).static_order())
        except graphlib.CycleError as exc:
            loop = exc.args[1]
            place = next((self.groups[name].place for name in loop if name != "all"), "all")
            raise ConfigError(f"{place}: groups contain each other: {' > '.join(loop)}") from None
        depths: dict[str, int] = {}
        for name in order:
            depths[name] = max((depths[parent] + 1 for parent in graph[name]), default=0)
        return depths


def _split_port(pattern: str) -> tuple[str, int | None]:
    head, _, port = pattern.rpartition(":")
    if not head or not re.fullmatch("[0-9]{1,9}", port):
        return pattern, None
    if head[0] == "[" and head[-1] == "]" and not _BOUNDS.fullmatch(head[1:].partition("]")[0]):
        return head[1:-1], int(port)
    bare_ipv6 = ":" in _RANGE.sub("", head)
    return (pattern, None) if bare_ipv6 else (head, int(port))


def _expand(pattern: str, room: int, place: str) -> list[str]:
    text, *rest = _RANGE.split(pattern)
    names = [text]
    for bounds, tail in zip(rest[::2], rest[1::2], strict=True):
        found = _BOUNDS.fullmatch(bounds)
        if not found:
            raise ConfigError(f"{place}: a host range is written [01:24], [a:f] or [0:8:2]")
        first, last, first_letter, last_letter, step = found.groups("")
        width = len(first) if first.startswith("0") and len(first) > 1 else 0
        if width and width != len(last):
            raise ConfigError(f"{place}: both ends of [{bounds}] need the same number of digits")
        items: range | str
        if last:
            items = range(int(first or 0), int(last) + 1, int(step or 1))
        else:
            letters = string.ascii_letters
            items = letters[letters.index(first_letter) : letters.index(last_letter) + 1]
            items = items[:: int(step or 1)]
        if not items:
            raise ConfigError(f"{place}: the range [{bounds}] is empty; put the lower end first")
        if len(names) * len(items) > room:
            raise ConfigError(f"{place}: [{bounds}] makes more than {MAX_HOSTS:,} hosts")
        names = [f"{name}{str(item).zfill(width)}{tail}" for name in names for item in items]
    if not names[0].strip() or "[" in names[0] or "]" in names[0]:
        raise ConfigError(f"{place}: a host's name is empty, or has a bracket that is not closed")
    return names
