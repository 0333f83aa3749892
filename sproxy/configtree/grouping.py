"""Lines that a device joins or splits as it likes, brought into one form to be compared."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from sproxy.configtree.tree import Tree
from sproxy.platforms.definition import Additive, Platform, compiled

_RANGES_ON_A_LINE = 10


def values(text: str, platform: Platform) -> tuple[str, list[str]] | None:
    """For a line whose values add up: its start, and one line for each value."""
    for kind in platform.meaning.additive_lines:
        if found := compiled(kind.pattern).fullmatch(text):
            start, listed = found[1], found[2]
            if listed == "all" and kind.everything:
                listed = kind.everything
            if kind.span:
                listed = _without_spans(listed, kind)
            return start, [f"{start} {value}" for value in listed.split(kind.separator)]
    return None


def _without_spans(listed: str, kind: Additive) -> str:
    """Both ends of a range may have the same prefix, as in `A1-A4` or `1/1-1/24`."""
    between = re.escape(kind.span)
    span = rf"(?<![\w/])([A-Za-z]*|\d+/[A-Z]?)(\d{{1,4}}){between}\1(\d{{1,4}})(?![\w/])"

    def members(found: re.Match[str]) -> str:
        numbers = range(int(found[2]), max(int(found[2]), int(found[3])) + 1)
        return kind.separator.join(f"{found[1]}{number}" for number in numbers)

    return re.sub(span, members, listed)


def numbered_value(text: str, platform: Platform) -> tuple[Additive, str, int] | None:
    """For a line with one number, of a kind that takes ranges: that kind, its start, the number."""
    for kind in platform.meaning.additive_lines:
        found = compiled(kind.pattern).fullmatch(text) if kind.span else None
        if found and found[2].isdecimal():
            return kind, found[1], int(found[2])
    return None


def in_ranges(numbers: Iterable[int], kind: Additive) -> Iterator[tuple[str, list[int]]]:
    """The values for as few lines as a device takes, each with the numbers that it covers."""
    pairs = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in run] for _, run in pairs]
    for at in range(0, len(runs), _RANGES_ON_A_LINE):
        some = runs[at : at + _RANGES_ON_A_LINE]
        texts = (f"{run[0]}{kind.span}{run[-1]}" if run[1:] else str(run[0]) for run in some)
        yield kind.separator.join(texts), [number for run in some for number in run]


def singly(section: Tree, platform: Platform) -> Tree:
    """The section with one value on each line whose values add up."""
    split: Tree = {}
    for key, below in section.items():
        found = None if below else values(key, platform)
        split.update(dict.fromkeys(found[1] if found else [key], below))
    return split


def span(text: str, platform: Platform) -> tuple[str, range] | None:
    """For a section such as `line vty 0 4`: its start, and the numbers that it covers."""
    found = compiled(platform.meaning.spans).fullmatch(text)
    if found is None or int(found[3] or found[2]) < int(found[2]):
        return None
    return found[1], range(int(found[2]), int(found[3] or found[2]) + 1)


def parts(text: str, others: Iterable[str], platform: Platform) -> list[str]:
    """A span, cut wherever one of the other spans starts or ends."""
    own = span(text, platform)
    if own is None:
        return [text]
    start, numbers = own
    cuts = {numbers.start, numbers.stop}
    for other in filter(None, (span(each, platform) for each in others)):
        if other[0] == start:
            cuts.update(cut for cut in (other[1].start, other[1].stop) if cut in numbers)
    if len(cuts) == 2:
        return [text]
    return [
        f"{start} {low}" if low == stop - 1 else f"{start} {low} {stop - 1}"
        for low, stop in pairwise(sorted(cuts))
    ]


def spans(keys: Iterable[str], platform: Platform) -> list[str]:
    return list(filter(compiled(platform.meaning.spans).fullmatch, keys))


def cut(section: Tree, others: list[str], platform: Platform) -> Tree:
    result: Tree = {}
    for key, below in section.items():
        for part in parts(key, others, platform):
            result[part] = result[part] | below if part in result else below
    return result


def joins(keys: list[str], platform: Platform) -> bool:
    """Whether any of these lines is of a kind that a device joins or splits."""
    return bool(keys) and (
        any(values(key, platform) for key in keys) or bool(spans(keys, platform))
    )


def comparable(sections: Iterable[Tree], platform: Platform) -> list[Tree]:
    """Versions of one section, in which the same setting has the same key."""
    versions = list(sections)
    differing = {key for other in versions[1:] for key in versions[0].keys() ^ other.keys()}
    if platform.meaning.additive_lines and any(values(key, platform) for key in differing):
        versions = [singly(each, platform) for each in versions]
    if spans(differing, platform):
        found = [key for each in versions for key in spans(each, platform)]
        versions = [cut(each, found, platform) for each in versions]
    return versions
