"""MAC addresses, as vendors and people write them."""

from __future__ import annotations

import re

_HEX = "[0-9A-Fa-f]"
#: Finds one in a device's text.
MAC = "|".join(("(?:XX[:-]){5}XX", "(?:X{4}[.-]){2}X{4}", "X{6}-X{6}")).replace("X", _HEX)
_DIGITS = re.compile(f"{_HEX}{{12}}")


def as_mac(text: str) -> str:
    """The address in NAPALM's notation, or "" if the text is none."""
    groups = re.split(r"[-:. ]", text.strip())
    if len(groups) == 6 and all(groups):  # some systems leave out a leading zero
        groups = [group.zfill(2) for group in groups]
    digits = "".join(groups)
    is_even = len(groups) in (1, 2, 3, 6) and len(set(map(len, groups))) == 1
    return bytes.fromhex(digits).hex(":").upper() if is_even and _DIGITS.fullmatch(digits) else ""
