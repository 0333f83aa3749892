"""The single tests that targets are made of: names, grains, pillar and addresses."""

from __future__ import annotations

import fnmatch
import ipaddress
import re
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from sproxy.config.addresses import plain_host
from sproxy.config.yamlio import scalar
from sproxy.core.data import MISSING, child
from sproxy.core.device import Device
from sproxy.inventory.grains import UnknownGrain


class Subject(Protocol):
    """A device as a target sees it. An absent grain or pillar key is MISSING."""

    device: Device

    def grain(self, key: str) -> Any: ...
    def pillar_key(self, key: str) -> Any: ...
    def host(self) -> str: ...


#: Raises UnknownGrain when the answer takes a login.
Test = Callable[[Subject], bool]
_TextTest = Callable[[str], Any]
_PLAIN_KEY = re.compile(r"[\w ./-]+|\*")


class Malformed(Exception):
    """What is wrong with one word of a target."""


def is_literal(pattern: str) -> bool:
    return not any(char in pattern for char in "*?[")


def split_list(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _glob(pattern: str, flags: int = 0) -> _TextTest:
    if pattern.rfind("[") > pattern.rfind("]"):
        raise Malformed("'[' is never closed")
    return re.compile(fnmatch.translate(pattern), flags).match


def _regex(pattern: str, flags: int = 0) -> _TextTest:
    try:
        return re.compile(pattern, flags).match
    except (re.error, OverflowError, RecursionError) as exc:
        raise Malformed(f"bad regular expression: {exc}") from None


def by_glob(pattern: str) -> Test:
    test = _glob(pattern)
    return lambda subject: test(subject.device.name) is not None


def by_regex(pattern: str) -> Test:
    test = _regex(pattern)
    return lambda subject: test(subject.device.name) is not None


def by_address(text: str) -> Test:
    """Match the device's `host`, or its `ipv4` and `ipv6` grains. No name is ever resolved."""
    try:
        network = ipaddress.ip_network(text)
    except ValueError as exc:
        raise Malformed(f"{exc}; give an address or a prefix, such as 192.0.2.0/24") from None

    def within(address: Any) -> bool:
        try:
            return ipaddress.ip_interface(plain_host(str(address))).ip in network
        except ValueError:
            return False

    def test(subject: Subject) -> bool:
        more = subject.grain(f"ipv{network.version}")
        if more is MISSING:
            more = []
        elif not isinstance(more, list):
            more = [more]
        return any(map(within, [subject.host(), *more]))

    return test


def _truth(value: Any) -> bool | None:
    """`no`, `off` and `false` are one value in YAML, so each of them matches the others."""
    read = scalar(str(value).lower())
    return read if isinstance(read, bool) else None


def has_key(text: str, delimiter: str, *, pillar: bool) -> Test:
    """Test whether a device has the keys of `key:subkey:pattern`, whatever their value."""
    parts = text.split(delimiter)

    def reaches(value: Any, index: int) -> bool:
        if value is MISSING:
            return False
        if not value or index == len(parts) - 1 or parts[index] == "*":
            return True
        if isinstance(value, list | tuple):
            return any(reaches(item, index) for item in value) or parts[index].isdecimal()
        if not isinstance(value, Mapping) or delimiter.join(parts[index:]) in value:
            return True
        return reaches(child(value, parts[index]), index + 1)

    if pillar:
        return lambda subject: reaches(subject.pillar_key(parts[0]), 1)
    return lambda subject: reaches(subject.grain(parts[0]), 1)


def by_data(text: str, delimiter: str, *, pillar: bool, regex: bool) -> Test:
    """Match `key:subkey:pattern`. Keys are exact; the pattern ignores case.

    The pattern may itself hold the delimiter, so it starts wherever the data runs out of keys.
    """
    parts = text.split(delimiter)
    if len(parts) < 2 or not parts[0]:
        raise Malformed(f"must be KEY{delimiter}VALUE, such as role{delimiter}edge")
    if parts[0] == "*":
        raise Malformed("the first key must be a name, not '*'")
    last = len(parts) - 1
    rests = [delimiter.join(parts[index:]) for index in range(len(parts))]
    # Whatever follows the parts that look like keys has to be a valid pattern.
    required = next((i for i in range(1, last) if not _PLAIN_KEY.fullmatch(parts[i])), last)
    tests: dict[int, _TextTest] = {}
    for index in range(1, len(parts)):
        try:
            tests[index] = (_regex if regex else _glob)(rests[index], re.IGNORECASE)
        except Malformed:
            if index == required:
                raise

    truth = _truth(parts[last])

    def matches(value: Any, index: int) -> bool:
        if value is MISSING:
            return False
        if isinstance(value, list | tuple):
            if any(matches(item, index) for item in value):
                return True
        elif type(value) is str or not isinstance(value, Mapping):
            if index not in tests:
                return False
            if type(value) is str and "{{ " in value:
                raise UnknownGrain(f"{parts[0]} holds Jinja that was not rendered", parts[0])
            if index == last and truth is not None and _truth(value) is truth:
                return True
            return tests[index](str(value)) is not None
        elif parts[index] == "*":
            if index == last:
                return bool(value)
            return any(matches(item, index + 1) for item in value.values())
        elif child(value, rests[index]) is not MISSING:
            return True
        return index < last and matches(child(value, parts[index]), index + 1)

    if pillar:
        return lambda subject: matches(subject.pillar_key(parts[0]), 1)
    return lambda subject: matches(subject.grain(parts[0]), 1)
