"""Finds devices from their addresses and their LLDP neighbours, and writes them as a roster."""

from __future__ import annotations

import ipaddress
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sproxy.config.addresses import is_cut_short, plain_host
from sproxy.connections.drivers.neighbors import neighbors
from sproxy.context import DeviceContext
from sproxy.core.errors import UsageError
from sproxy.core.results import Result
from sproxy.jobs.execution import ordinary_failure

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_PLACE = re.compile(
    r"(?:\[(?P<bracketed>[0-9a-f:.]+)\]|(?P<host>\w[\w.-]*))(?::(?P<port>[0-9]{1,5}))?"
    r"|(?P<bare>[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*)",
    re.ASCII | re.IGNORECASE,
)
_LONGEST_NAME = 63


class Place(NamedTuple):
    host: str
    port: int | None

    def __str__(self) -> str:
        if self.port is None:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def place_in(text: str, where: str = "") -> Place:
    """Read an address that the user gave."""
    found = _PLACE.fullmatch(text)
    host = found and (found["host"] or found["bracketed"] or found["bare"])
    port = int(found["port"]) if found and found["port"] else None
    if not host or is_cut_short(host) or not (port is None or 0 < port < 65536):
        hint = "; a network goes after --within" if "/" in text else ""
        raise UsageError(f"{where}{text[:80]!r} is not an address, a name or HOST:PORT{hint}")
    return Place(plain_host(host), port)


def survey(ctx: DeviceContext, with_neighbors: bool) -> dict[str, Any]:
    """Runs on each device. One that is recognised goes into the roster, whatever else fails."""
    found: dict[str, Any] = {"platform": ctx.platform.name, "neighbors": [], "gaps": []}
    try:
        facts = ctx.fetch_grains()
    except Exception as exc:
        facts = {}
        found["gaps"].append(f"its name was not read: {ordinary_failure(ctx, exc)}")
    found |= {key: str(facts.get(key) or "") for key in ("hostname", "serial")}
    try:
        for each in neighbors(ctx.link) if with_neighbors else ():
            if not each.is_end_host:
                found["neighbors"].append({"name": each.name, "addresses": list(each.addresses)})
    except Exception as exc:
        found["gaps"].append(f"its neighbours were not read: {ordinary_failure(ctx, exc)}")
    return found


@dataclass(frozen=True)
class Found:
    place: Place
    platform: str


@dataclass
class Discovery:
    """A walk over the network, one hop at a time."""

    within: Sequence[Network]
    max_devices: int
    max_hops: int
    devices: dict[str, Found] = field(default_factory=dict)
    #: What was tried and failed, or was cut short by a limit: the roster may be incomplete.
    problems: list[str] = field(default_factory=list)
    #: Why each neighbour was not followed, by the name that it gave.
    _passed_over: dict[str, str] = field(default_factory=dict)
    _followed: set[str] = field(default_factory=set)
    _tried: set[Place] = field(default_factory=set)
    _identities: set[tuple[str, str]] = field(default_factory=set)

    def walk(
        self, seeds: Iterable[Place], ask: Callable[[list[Place]], Mapping[str, Result]]
    ) -> None:
        """`ask` runs `survey` on the places, and gives each result under its place as text."""
        wave = dict.fromkeys(seeds, "")
        for hop in range(self.max_hops + 1):
            room = self.max_devices - len(self._tried)
            places = list(wave)[:room]
            self._give_up(wave, list(wave)[room:], f"--max-devices {self.max_devices}")
            if not places:
                return
            self._tried.update(places)
            results = ask(places)
            following: dict[Place, str] = {}
            for place in places:
                result = results[str(place)]
                if result.ok:
                    following |= self._take(place, result.value)
                else:
                    self.problems.append(f"{place}{wave[place]}: {result.status}: {result.error}")
            wave = following
            if hop == self.max_hops:
                self._give_up(wave, list(wave), f"--max-hops {self.max_hops}")

    @property
    def passed_over(self) -> list[str]:
        """The neighbours that were sent nothing, and that no other way led to."""
        known = self._followed | {name.lower() for name in self.devices}
        return [
            f"{name}: {why}"
            for name, why in sorted(self._passed_over.items())
            if known.isdisjoint((name.lower(), name.lower().partition(".")[0]))
        ]

    def _give_up(self, wave: Mapping[Place, str], places: list[Place], limit: str) -> None:
        self.problems += [f"{place}{wave[place]}: not tried, as {limit}" for place in places]

    def _take(self, place: Place, told: Mapping[str, Any]) -> dict[Place, str]:
        """Note a device, and give the places to go to next, each with how it became known."""
        identity = (told["hostname"], told["serial"])
        if told["serial"] and identity in self._identities:  # it has several addresses
            return {}
        self._identities.add(identity)
        name = self._free_name(told["hostname"], place)
        self.devices[name] = Found(place, told["platform"])
        self.problems += [f"{name}: {gap}" for gap in told["gaps"]]
        following = {}
        for neighbor in told["neighbors"]:
            called = _tidy(neighbor["name"]) or f"a neighbour of {name}"
            if address := next(filter(None, map(self._allowed, neighbor["addresses"])), None):
                self._followed.add(called.lower())
                if (there := Place(address, place.port)) not in self._tried:
                    following[there] = f" ({called}, next to {name})"
            elif usable := [str(ip) for ip in map(_literal, neighbor["addresses"]) if ip]:
                self._passed_over[called] = f"{usable[0]} is outside --within"
            else:
                self._passed_over[called] = "it advertises no management address"
        return following

    def _allowed(self, advertised: str) -> str | None:
        address = _literal(advertised)
        if address is not None and any(address in network for network in self.within):
            return str(address)
        return None

    def _free_name(self, hostname: str, place: Place) -> str:
        name = _tidy(hostname) or _tidy(str(place))
        if name not in self.devices:
            return name
        free = f"{name}-{_tidy(str(place))}"
        self.problems.append(f"{free}: it has the name of {self.devices[name].place}; check both")
        return free

    def roster(self, settings_for: Callable[[str], Mapping[str, Any]]) -> str:
        """The text of a file roster. It holds no login."""
        lines = ["# Written by sproxyctl discover. Logins belong under `proxy:` in sproxy.yaml."]
        for name, found in sorted(self.devices.items()):
            entry = {**settings_for(found.platform), **found.place._asdict()}
            if "device_type" in entry:
                entry = {"proxytype": "netmiko", **entry}
            lines.append(f"{_yaml(name)}:")
            lines += [f"  {key}: {_yaml(value)}" for key, value in entry.items() if value]
        return "\n".join(lines) + "\n"


def _literal(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """One host's IP address. A name is never looked up, and no address may stand for another."""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    is_indirect = address.version == 6 and (address.scope_id or address.ipv4_mapped)
    is_no_host = address.is_unspecified or address.is_multicast
    return None if is_indirect or is_no_host else address


def _tidy(name: str) -> str:
    """A device's text as a name that is safe in Jinja, YAML, a target and a terminal."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip(".-")[:_LONGEST_NAME]


def _yaml(value: Any) -> str:
    """Quotes go around whatever YAML could take for a number, a date or a truth value."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_yaml(item)}" for key, item in value.items()) + "}"
    is_plain = re.fullmatch(r"[A-Za-z][\w.-]*|[0-9]+(\.[0-9]+){3}", str(value))
    is_keyword = re.fullmatch("(?i)y|n|yes|no|on|off|true|false|null", str(value))
    return str(value) if is_plain and not is_keyword else json.dumps(value)
