"""A term's fields, checked and in aerleon's forms. One that was skipped would widen the term."""

from __future__ import annotations

import contextlib
import datetime
import re
import socket
from collections.abc import Mapping
from typing import Any

from aerleon.lib import nacaddr, policy

from sproxy.changes.netacl.policy import Fields, checked_word
from sproxy.core.errors import UsageError, suggest

_SERVICES = ("source_service", "destination_service")
_PORTS = ("port", "source_port", "destination_port")
_NUMBERS = ("icmp_code", "precedence", "ttl", "priority", "timeout")
_LOGGING = ("true", "syslog", "local", "disable")
#: aerleon's own bookkeeping, and fields whose values are its own objects.
_INTERNAL = re.compile(r"name$|translated|flattened|stateless_reply|inactive|.*fqdn|vpn|flexible")
_MAX_PORT = 65535


def term_of(name: str, fields: Fields) -> Any:
    term: Any = policy.Term([])
    term.name = name
    known = [key for key in vars(term) if not _INTERNAL.match(key)]
    for key, given in fields.items():
        if key not in known and key not in _SERVICES:
            raise UsageError(f"there is no field {key!r}{suggest(str(key), [*known, *_SERVICES])}")
        if given in (None, "", []) and re.search(r"(?:address|port|prefix|protocol|service)$", key):
            raise UsageError(f"{key} is empty, which would match everything; leave it out for that")
        if given in (None, "", []) or given is False:
            continue
        values = given if isinstance(given, list) else [given]
        if key in _SERVICES:
            for service in values:
                found = _service(service)
                _extend(term, key.replace("service", "port"), [(n, n) for n in found.values()])
                _extend(term, "protocol", list(found))
        elif isinstance(getattr(term, key), list):
            _extend(term, key, [each for value in values for each in _converted(key, value)])
        elif len(values) == 1:
            setattr(term, key, _converted(key, values[0])[0])
        else:
            raise UsageError(f"{key} takes one value")
    term.SanityCheck()
    _refuse_what_is_ignored(term)
    return term


def _refuse_what_is_ignored(term: Any) -> None:
    for key in ("address", "source_address", "destination_address"):
        if getattr(term, f"{key}_exclude") and not getattr(term, key):
            raise UsageError(f"{key}_exclude needs {key}; for all others, give 0.0.0.0/0")
    if term.icmp_type and term.protocol not in (["icmp"], ["icmpv6"]):
        raise UsageError("icmp_type needs the protocol icmp or icmpv6, and no other")


def refuse_in_entries(term: Any, options: list[str]) -> None:
    """What an entry of an access list cannot say, although a term of a Junos filter can."""
    if term.address and "standard" not in options:
        raise UsageError(
            "address would match everything; use source_address or destination_address"
        )
    if (term.source_port or term.destination_port) and not term.protocol:
        raise UsageError("a port needs a protocol, such as tcp")


def _extend(term: Any, key: str, values: list[Any]) -> None:
    """Each value stands once, where it first came, so that the same data gives the same lines."""
    setattr(term, key, list(dict.fromkeys([*getattr(term, key), *values])))


def _converted(key: str, value: Any) -> list[Any]:
    if key in _PORTS:
        return [_ports(value)]
    if key == "next_ip" or key.endswith(("address", "address_exclude")):
        if not isinstance(value, str):
            raise UsageError(f"{key} must be an address or a network, not {value!r}")
        return [nacaddr.IP(value)]
    if key in ("comment", "owner"):
        if "*/" in str(value):
            raise UsageError(f"{key} cannot hold */, which would end a comment")
        return [row for row in str(value).splitlines() if row.strip()] or [""]
    if key == "verbatim":
        if not isinstance(value, Mapping):
            raise UsageError("verbatim must map a generator to a line, as in {cisco: LINE}")
        return [(str(generator), str(line)) for generator, line in value.items()]
    if key == "expiration":
        return [datetime.date.fromisoformat(str(value))]
    if key in _NUMBERS:
        return [int(value)]
    word = checked_word(str(value).lower() if key == "logging" else value, key)
    choices = {"action": sorted(policy.ACTIONS), "logging": _LOGGING}.get(key)
    if choices and word not in choices:
        raise UsageError(f"{key} must be one of {', '.join(choices)}, not {word!r}")
    return [word]


def _ports(value: Any) -> tuple[int, int]:
    """A port is a number or a service's name, and a range is a pair of them or `LOW-HIGH`."""
    if isinstance(value, str) and re.fullmatch(r"\d+-\d+", value):
        value = value.split("-")
    ends = value if isinstance(value, list | tuple) else [value, value]
    numbers = [int(end) if str(end).isdecimal() else min(_service(end).values()) for end in ends]
    if len(numbers) != 2 or not numbers[0] <= numbers[1] <= _MAX_PORT:
        raise UsageError(f"{value!r} is no port, and no range such as [1000, 2000]")
    return numbers[0], numbers[1]


def _service(name: Any) -> dict[str, int]:
    """The port for each protocol of a service."""
    found = {}
    for protocol in ("tcp", "udp"):
        with contextlib.suppress(OSError):
            found[protocol] = socket.getservbyname(checked_word(name, "a service"), protocol)
    if not found:
        raise UsageError(f"/etc/services has no service {name!r}; give its port and protocol")
    return found
