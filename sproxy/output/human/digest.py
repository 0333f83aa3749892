"""Each distinct error, diff and note once, under the devices that have it."""

from __future__ import annotations

import textwrap
from collections import Counter
from dataclasses import dataclass, field, replace

from sproxy.output import Style
from sproxy.output.findings import general, plural
from sproxy.output.human.hunks import without_context
from sproxy.output.human.points import Point
from sproxy.output.order import name_ranges, natural
from sproxy.output.text import CYAN, GREEN, RED, RESET, YELLOW, clean_line, diff_color

_FAILURES = ("failed", "unreachable", "auth failed", "timeout", "skipped", "left", "unknown")
_FINE = ("unchanged", "passed", "ok")
_INDENT = "  "


@dataclass
class _Shared:
    #: As the first device has it, or without names and addresses once another's differs.
    point: Point
    devices: list[str] = field(default_factory=list)
    #: The latest place that it has among a device's points.
    place: int = 0


class Digest:
    def __init__(self, style: Style) -> None:
        self._style = style
        self._shared: dict[tuple[str, Point], _Shared] = {}
        self.counts: Counter[str] = Counter()

    def add(self, device: str, label: str, points: list[Point]) -> None:
        self.counts[label] += 1
        if not points and label not in _FINE:
            points = [Point()]
        for place, point in enumerate(points):
            point = replace(point, diff=without_context(point.diff)) if point.diff else point
            common = replace(point, text=general(point.text, device, label.replace(" ", "_")))
            shared = self._shared.setdefault((label, common), _Shared(point))
            if shared.point != point:
                shared.point = common
            if shared.devices[-1:] != [device]:
                shared.devices.append(device)
            shared.place = max(shared.place, place)

    def blocks(self) -> list[str]:
        """Failures first, then changes; and within each, what most devices have."""
        together: dict[tuple[str, tuple[str, ...]], list[Point]] = {}
        for (label, _), shared in sorted(self._shared.items(), key=lambda pair: pair[1].place):
            together.setdefault((label, tuple(shared.devices)), []).append(shared.point)

        def order(key: tuple[str, tuple[str, ...]]) -> tuple[object, ...]:
            label, devices = key
            rank = _FAILURES.index(label) if label in _FAILURES else len(_FAILURES)
            return rank, label in _FINE, label, -len(devices), min(map(natural, devices))

        return [self._block(*key, together[key]) for key in sorted(together, key=order)]

    def summary(self) -> str:
        """Such as `28 would change, 1 unchanged, 1 unreachable`."""
        labels = sorted(self.counts, key=lambda each: (each in _FAILURES, each in _FINE, each))
        return ", ".join(self.paint(_color(x), f"{self.counts[x]:,} {x}") for x in labels)

    def _block(self, label: str, devices: tuple[str, ...], points: list[Point]) -> str:
        count = f" ({plural(len(devices))})" if len(devices) > 3 else ""
        heading = clean_line(f"{label}: {name_ranges(devices)}{count}")
        lines = [self.paint(_color(label), line) for line in self.wrap(heading, "", 2 * _INDENT)]
        for point in points:
            for line in point.text.splitlines():
                lines += self.wrap(line, _INDENT, 2 * _INDENT)
            margin = _INDENT
            if point.title:
                lines.append(self.paint(CYAN, f"{_INDENT}{point.title}:"))
                margin = 2 * _INDENT
            lines += [margin + self.paint(diff_color(x), x) for x in point.diff.splitlines()]
        return "\n".join(lines)

    def wrap(self, line: str, first: str = "", later: str = _INDENT) -> list[str]:
        width = self._style.width
        if not width or len(first + line) <= width:
            return [first + line]
        wrapper = textwrap.TextWrapper(
            width, first, later, break_long_words=False, break_on_hyphens=False
        )
        return wrapper.wrap(line)

    def paint(self, color: str, text: str) -> str:
        return f"{color}{text}{RESET}" if self._style.color and color else text


def _color(label: str) -> str:
    return RED if label in _FAILURES else GREEN if label in _FINE else YELLOW
