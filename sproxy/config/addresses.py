"""A device's address as people write it, and the names that they give its column or key."""

from __future__ import annotations

import re

_DOTTED_NUMBERS = re.compile(r"[0-9]{1,12}(\.[0-9]{1,12})+")
_KEY = re.compile(
    r"(mgmt|mgt|management|primary|device|host|ssh)?"
    r"(ip(v?[46])?(addr|address)?|addr|address)(mgmt|management)?|(ansible|mgmt|ssh)host"
)
_ADDRESS = re.compile(r"localhost|[\w-]+(\.[\w-]+)+\.?|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*")


def plain_host(host: str) -> str:
    """Drop an IPv4 address's padding. The resolver would read `010` as octal, and dial 8."""
    if _DOTTED_NUMBERS.fullmatch(host):
        return ".".join(str(int(part)) for part in host.split("."))
    return host


def is_cut_short(host: str) -> bool:
    """Whether this is a broken IPv4 address. The resolver would take 192.0.2 as 192.0.0.2."""
    return bool(_DOTTED_NUMBERS.fullmatch(host)) and host.count(".") != 3


def names_an_address(key: object) -> bool:
    """Whether a key or a header, such as `Management Address`, says where a device is."""
    return bool(_KEY.fullmatch(re.sub(r"[\W_]", "", str(key).lower())))


def looks_like_address(value: object) -> bool:
    """Whether a value is an IP address or a name with a domain, and so no street or town."""
    return bool(_ADDRESS.fullmatch(str(value).partition("/")[0]))
