"""The order that people expect: Gi0/2 before Gi0/10, and addresses by value."""

from __future__ import annotations

import contextlib
import ipaddress
import math
import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any

_DIGITS = re.compile(r"([0-9]{1,30})")
_MAC = re.compile(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}|[0-9a-f]{4}(\.[0-9a-f]{4}){2}")
_DECIMAL = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")
_NUMBERED = re.compile(r"(.*?)([0-9]{1,9})")
#: So many names in a row are written as a range.
_SHORTEST_RANGE = 4


def natural(value: Any) -> tuple[Any, ...]:
    """A sort key for any value: numbers, then text and IPv4, then IPv6, then MAC addresses."""
    if isinstance(value, int) or (isinstance(value, float) and not math.isnan(value)):
        return 0, value
    text = str(value).lower()
    if _DECIMAL.fullmatch(text):
        return 0, float(text)
    if _MAC.fullmatch(text):
        return 3, re.sub("[:.-]", "", text)
    if text.count(":") > 1:
        with contextlib.suppress(ValueError):
            address = ipaddress.IPv6Interface(text)
            return 2, int(address), address.network.prefixlen
    parts: list[Any] = _DIGITS.split(text)
    parts[1::2] = map(int, parts[1::2])
    return 1, *parts


def name_ranges(names: Iterable[str]) -> str:
    """Every name, in order. `sw1..sw30` stands for those two and each one between them."""
    ordered = sorted(names, key=natural)
    numbers, run = [], 0
    for place, name in enumerate(ordered):
        if place and name != _following(ordered[place - 1]):
            run += 1
        numbers.append(run)
    words = []
    for _, pairs in groupby(zip(numbers, ordered, strict=True), key=lambda pair: pair[0]):
        row = [name for _, name in pairs]
        words += [f"{row[0]}..{row[-1]}"] if len(row) >= _SHORTEST_RANGE else row
    return ", ".join(words)


def _following(name: str) -> str | None:
    match = _NUMBERED.fullmatch(name)
    return match and match[1] + str(int(match[2]) + 1).zfill(len(match[2]))
