"""Numbers for a prefix list that is written without any, so that its entries keep theirs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sproxy.configtree.alignment import aligned
from sproxy.configtree.draft import Index
from sproxy.configtree.owning.patterns import Pattern
from sproxy.configtree.parser import Line
from sproxy.configtree.tree import Tree, key_of
from sproxy.platforms.definition import Platform, compiled

_STEP = 5


def with_sequences(
    lines: Sequence[Line], config: Tree, patterns: Sequence[Pattern], platform: Platform
) -> list[Line]:
    unnumbered = compiled(platform.meaning.sequenced_lines).fullmatch
    by_name: dict[str, dict[str, int]] = {}
    for at, line in enumerate(lines):
        found = None if line.indent else unnumbered(key_of(line))
        if found and any(each.covers((found[1],)) for each in patterns):
            by_name.setdefault(found[1], {}).setdefault(found[2], at)
    result = list(lines)
    held, written = Index(config), Index(map(key_of, lines))
    for name, entries in by_name.items():
        start = f"{name} seq "
        if written.under(start).keys:  # the text has numbers of its own
            continue
        rows = (key[len(start) :].partition(" ") for key in held.under(start).keys)
        present = sorted((int(number), text) for number, _, text in rows if number.isdecimal())
        numbers = _numbers(present, list(entries))
        for number, (entry, at) in zip(numbers, entries.items(), strict=False):
            result[at] = replace(lines[at], text=f"{start}{number} {entry}")
    return result


def _numbers(present: list[tuple[int, str]], wanted: list[str]) -> list[int]:
    """Each new entry goes in the gap where it belongs. There are none if a gap is too small."""
    numbers: list[int] = []
    waiting = 0
    for old, new in aligned([text for _, text in present], wanted):
        if old is None:
            waiting += 1
        elif new is not None:
            low, high = numbers[-1] if numbers else 0, present[old][0]
            step = (high - low) // (waiting + 1)
            if waiting and not step:
                return []
            numbers += [*(low + step * (at + 1) for at in range(waiting)), high]
            waiting = 0
    last = numbers[-1] if numbers else 0
    return numbers + [last + _STEP * (at + 1) for at in range(waiting)]
