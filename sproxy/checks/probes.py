"""The ready checks. Each takes its expectations, and gives a probe that reads the device."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from sproxy.checks.expected import names, texts
from sproxy.checks.verdict import Case, Probe, case
from sproxy.connections import getters
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, Rejected
from sproxy.platforms.ports import port_name
from sproxy.platforms.versions import bare_version, bounds_in, is_within

#: The checks that, as a change's `verify`, also fail for what was up before it.
WATCHED = ("bgp", "interfaces")


def missing(name: str, what: str, example: str) -> DeviceError:
    return DeviceError(f"give {what}, as in `{example}`, or set checks:{name} in the pillar")


def state(item: Mapping[str, Any]) -> str:
    """The state of a port or a BGP session."""
    return "up" if item["is_up"] else "down" if item["is_enabled"] else "disabled"


def _address(text: str) -> str:
    try:
        return str(ipaddress.ip_address(text))
    except ValueError:
        return text


def bgp_sessions(ctx: DeviceContext) -> dict[str, Any]:
    """Each session, named by its neighbour's address, after `VRF/` unless it is global."""
    return {
        ("" if vrf in ("global", "default") else f"{vrf}/") + _address(address): peer
        for vrf, table in getters.read(ctx.link, "get_bgp_neighbors").data.items()
        for address, peer in table.get("peers", {}).items()
    }


def _is_session(session: str, pattern: str) -> bool:
    vrf, _, address = pattern.rpartition("/")
    its_vrf, _, its_address = session.rpartition("/")
    in_vrf = not vrf or fnmatchcase(its_vrf or "global", "global" if vrf == "default" else vrf)
    return in_vrf and fnmatchcase(its_address, _address(address))


def _is_glob(pattern: str) -> bool:
    return bool(re.search(r"[*?\[]", pattern))


def unread(name: str, reading: getters.Reading) -> Iterator[Case]:
    """A check of all rows cannot pass for those that it has not seen."""
    if reading.unreadable:
        yield case(f"{name} unreadable", False, None, reading.unreadable, reading.remark)


def _chosen(
    items: Mapping[str, Any], wanted: list[str], ignore: list[str], matches: Any
) -> Iterator[tuple[str, Any]]:
    """The items to judge, and None for a wanted one that is absent. A glob skips disabled ones."""
    seen = set()
    for pattern in wanted or [""]:
        exact = bool(pattern) and not _is_glob(pattern)
        hits = [
            name
            for name, item in items.items()
            if (not pattern or matches(name, pattern)) and (exact or item["is_enabled"])
        ]
        if pattern and not hits and not any(matches(pattern, other) for other in ignore):
            yield pattern, None
        for name in hits:
            if name not in seen and not any(matches(name, other) for other in ignore):
                seen.add(name)
                yield name, items[name]


def up_now(ctx: DeviceContext, check: str, ignore: Any) -> list[str]:
    """The sessions or ports that are up and not ignored, for one of the `WATCHED` checks."""
    ignored, matches = names(ignore, "ignore"), _is_session if check == "bgp" else _is_port
    try:
        if check == "bgp":
            items = bgp_sessions(ctx)
        else:
            items = getters.read(ctx.link, "get_interfaces").data
    except Rejected:  # the change may be the one that switches the protocol on
        return []
    return [
        name
        for name, item in items.items()
        if item["is_up"] and not any(matches(name, pattern) for pattern in ignored)
    ]


def _lost(
    kind: str, items: Mapping[str, Any], was_up: Sequence[str], judged: Container[str]
) -> Iterator[Case]:
    """A failed case for each item that was up before a change, and that has no case yet."""
    for name in was_up:
        found = state(items[name]) if name in items else "gone"
        if found != "up" and name not in judged:
            comment = f"it was up before the change, and is {found}; if that is meant, ignore it"
            yield case(f"{kind} {name}", False, "up", found, comment)


def bgp(
    ctx: DeviceContext,
    *,
    neighbors: Any = None,
    ignore: Any = None,
    min_prefixes: int = 0,
    _was_up: Sequence[str] = (),
) -> Probe:
    wanted, ignored = names(neighbors, "neighbors"), names(ignore, "ignore")

    def probe() -> Iterator[Case]:
        sessions = bgp_sessions(ctx)
        chosen = list(_chosen(sessions, wanted, ignored, _is_session))
        yield from _lost("bgp", sessions, _was_up, dict(chosen))
        if not chosen:
            yield case("bgp", False, "a session", None, "there is no enabled neighbour to check")
        for name, peer in chosen:
            found = state(peer) if peer else "not configured"
            yield case(f"bgp {name}", found == "up", "up", found)
            if found == "up" and min_prefixes:
                count = sum(map(_prefixes, peer["address_family"].values()))
                enough = f"at least {min_prefixes}"
                yield case(f"bgp {name} prefixes", count >= min_prefixes, enough, count)

    return probe


def _prefixes(family: Mapping[str, int]) -> int:
    """NAPALM gives -1 for a count that the platform does not keep."""
    counts = (family.get(key, -1) for key in ("accepted_prefixes", "received_prefixes"))
    return next((count for count in counts if count >= 0), 0)


def _is_port(name: str, pattern: str) -> bool:
    return fnmatchcase(port_name(name), port_name(pattern)) or fnmatchcase(
        name.lower(), pattern.lower()
    )


def interfaces(
    ctx: DeviceContext, *, up: Any = None, ignore: Any = None, _was_up: Sequence[str] = ()
) -> Probe:
    wanted, ignored = names(up, "up"), names(ignore, "ignore")

    def probe() -> Iterator[Case]:
        reading = getters.read(ctx.link, "get_interfaces")
        ports = reading.data
        if not wanted or any(map(_is_glob, wanted)):  # a port that is named fails by itself
            yield from unread("interfaces", reading)
        chosen = list(_chosen(ports, wanted, ignored, _is_port))
        yield from _lost("interface", ports, _was_up, dict(chosen))
        for name, port in chosen:
            found = state(port) if port else "no such interface"
            yield case(f"interface {name}", found == "up", "up", found)

    return probe


def _far_ends(port: str, written: Any) -> list[tuple[str, str]]:
    ends = []
    for end in written if isinstance(written, list) else [written]:
        if isinstance(end, str):
            end = dict(zip(("hostname", "port"), end.split(":", 1), strict=False))
        if not isinstance(end, Mapping) or end.keys() - {"port"} != {"hostname"}:
            raise DeviceError(
                f"the link of {port} must be HOST:PORT, or a map of hostname and port"
            )
        ends.append((str(end["hostname"]).strip(), str(end.get("port") or "").strip()))
    if not ends:
        raise DeviceError(f"the link of {port} names no neighbour")
    return ends


def _is_end(seen: Mapping[str, Any], host: str, port: str) -> bool:
    short, long = sorted((str(seen["hostname"] or "").lower(), host.lower()), key=len)
    same_host = bool(short) and (short == long or long.startswith(short + "."))
    return same_host and (not port or port_name(str(seen["port"] or "")) == port_name(port))


def lldp_text(neighbors: list[Mapping[str, Any]]) -> str:
    return ", ".join(sorted(f"{each['hostname']}:{each['port']}" for each in neighbors))


def lldp(ctx: DeviceContext, *, links: Any = None, strict: bool = False) -> Probe:
    if not links or not isinstance(links, Mapping):
        raise missing("lldp", "the cabling plan", "check.lldp links='{Gi0/1: router2:Gi0/1}'")
    plan = [(str(port), *end) for port, ends in links.items() for end in _far_ends(port, ends)]

    def probe() -> Iterator[Case]:
        reading = getters.read(ctx.link, "get_lldp_neighbors")
        table = reading.data
        if strict:
            yield from unread("lldp", reading)
        by_port = {port_name(name): seen for name, seen in table.items()}
        for port, host, far in plan:
            seen = by_port.get(port_name(port), [])
            there = any(_is_end(each, host, far) for each in seen)
            wanted = f"{host}:{far}" if far else host
            yield case(f"lldp {port}", there, wanted, lldp_text(seen) or None)
        for name, seen in table.items() if strict else ():
            ends = [end for port, *end in plan if port_name(port) == port_name(name)]
            if extra := [each for each in seen if not any(_is_end(each, *end) for end in ends)]:
                yield case(f"lldp {name} unplanned", False, None, lldp_text(extra))

    return probe


def ntp(ctx: DeviceContext, *, servers: Any = None, max_offset: float | None = None) -> Probe:
    allowed = [_address(server) for server in names(servers, "servers")]
    wanted = "in sync" + (f" with {' or '.join(allowed)}" if allowed else "")

    def probe() -> Iterator[Case]:
        stats = getters.read(ctx.link, "get_ntp_stats").data
        # A device that follows its own oscillator reports that as being in sync.
        sources = [
            peer
            for peer in stats
            if peer["synchronized"] and not re.match(r"127\.127\.|LOCAL\b", peer["remote"])
        ]
        if not sources:
            yield case("ntp", False, wanted, "not in sync" if stats else "no associations")
            return
        source = next((peer for peer in sources if _address(peer["remote"]) in allowed), sources[0])
        good = not allowed or _address(source["remote"]) in allowed
        yield case("ntp", good, wanted, f"in sync with {source['remote']}")
        if max_offset is not None:
            offset, limit = source["offset"], f"within {max_offset:g} ms"
            yield case("ntp offset", abs(offset) <= max_offset, limit, f"{offset:g} ms")

    return probe


def version(ctx: DeviceContext, *, allowed: Any = None) -> Probe:
    patterns = texts(allowed, "the version")
    if not patterns:
        raise missing("version", "the allowed versions", "check.version '17.9.*'")
    bounds = {text: bounds_in(text) for text in patterns}
    if len(lone := [text for text in bounds if len(bounds[text]) == 1]) > 1:
        raise DeviceError(
            f"a version would pass by either of {lone[0]!r} and {lone[1]!r}; "
            "write a range as one argument, such as '>=17.9,<18'"
        )

    def fits(whole: str, text: str) -> bool:
        if bounds[text]:
            return is_within(bare_version(whole), bounds[text])
        with_build = found[1] if (found := re.search(r"\bVersion ([^\s,]+)", whole)) else whole
        forms = (whole, with_build, bare_version(whole))
        return any(form == text or fnmatchcase(form, text) for form in forms)

    def probe() -> Iterator[Case]:
        whole = str(getters.read(ctx.link, "get_facts").data["os_version"])
        good = any(fits(whole, text) for text in patterns)
        yield case("version", good, " or ".join(patterns), bare_version(whole))

    return probe
