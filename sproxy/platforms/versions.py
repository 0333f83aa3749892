"""Software versions: the bare one in a vendor's text, and how two compare."""

from __future__ import annotations

import operator
import re

from sproxy.core.errors import DeviceError

_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_BOUND = re.compile(r"\s*([<>=!]=|[<>])\s*([A-Za-z.]*\d[\w.()-]*)\s*")
#: A run of digits, or of letters. Any number sorts before any letters.
_Part = tuple[str, int]
#: A comparison's sign, and a version.
Bound = tuple[str, str]


def bare_version(text: str) -> str:
    """IOS gives a sentence, and EOS may add the number of the build."""
    if found := re.search(r"\bVersion ([^\s,]+)", text):
        text = found[1]
    return re.sub(r"-\d{6,}\..*|\[.*\]$| \(.*\)$", "", text.strip())


def bounds_in(text: str) -> list[Bound]:
    """The bounds in a text such as `>=17.9,<18`. A plain version or a glob has none."""
    if not re.search("[<>=]", text):
        return []
    bounds = []
    for piece in re.split(r",|(?<=[\w)])\s+(?=[<>=!])", text):
        if not (found := _BOUND.fullmatch(piece)):
            raise DeviceError(f"{text!r} is not a bound, such as '>=17.9' or '>=17.9,<18'")
        bounds.append((found[1], found[2]))
    return bounds


def is_within(version: str, bounds: list[Bound]) -> bool:
    """Only as many parts count as a bound has, so 17.9.4 is `<=17.9`, and is not `>17.9`."""
    own = _parts(version)
    for sign, text in bounds:
        limit = _parts(text)
        if not re.search(r"\d", version) or own[0][0] != limit[0][0]:
            return False  # they are not of one scheme
        padded = own + [("", 0)] * len(limit)
        if not _COMPARISONS[sign](padded[: len(limit)], limit):
            return False
    return True


def _parts(version: str) -> list[_Part]:
    # The letters of `FL.10.11` name the hardware, and the one of `v2.0` says nothing.
    version = re.sub(r"^(?:[a-z]+\.|v(?=\d+\.))", "", version.lower())
    runs = re.findall(r"[0-9]{1,40}|[a-z]+", version)
    return [("", int(run)) if run.isdigit() else (run, 0) for run in runs]
