"""Lines up two versions of an ordered list, in time that grows with their length."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence


def aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int | None, int | None]]:
    """The positions of each line in both lists, in order. A list that lacks the line has None."""
    at_old = at_new = 0
    for next_old, next_new in (*_anchors(old, new), (len(old), len(new))):
        # Between two anchors, only repeated lines can still be the same.
        while at_old < next_old and at_new < next_new and old[at_old] == new[at_new]:
            yield at_old, at_new
            at_old, at_new = at_old + 1, at_new + 1
        tail = 0
        while tail < min(next_old - at_old, next_new - at_new):
            if old[next_old - tail - 1] != new[next_new - tail - 1]:
                break
            tail += 1
        for at in range(at_old, next_old - tail):
            yield at, None
        for at in range(at_new, next_new - tail):
            yield None, at
        for back in range(tail, 0, -1):
            yield next_old - back, next_new - back
        if next_old < len(old):
            yield next_old, next_new
        at_old, at_new = next_old + 1, next_new + 1


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run of lines that stand once in each list, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(old) if in_old[line] == 1}
    pairs = [
        (places[line], at) for at, line in enumerate(new) if line in places and in_new[line] == 1
    ]
    # For each length, the run that ends lowest: where it ends in `old`, and its last pair.
    ends: list[int] = []
    lasts: list[int] = []
    previous: list[int] = []
    for number, (place, _) in enumerate(pairs):
        length = bisect_left(ends, place)
        previous.append(lasts[length - 1] if length else -1)
        ends[length : length + 1], lasts[length : length + 1] = [place], [number]
    run, number = [], lasts[-1] if lasts else -1
    while number >= 0:
        run.append(pairs[number])
        number = previous[number]
    return run[::-1]
