"""A table that fits the terminal. It wraps cells and leaves out columns, but never cuts a value."""

from __future__ import annotations

import textwrap
from itertools import zip_longest
from typing import Any

from sproxy.output.columns import Record, Shape, joined
from sproxy.output.tables import MAX_WIDTH, align, text_width
from sproxy.output.text import clean_block, clean_line

_GAP = 2
#: A column is not wrapped to less than this. An IPv4 prefix or a MAC address stays whole.
_NARROWEST = 18
#: Of a function that has no shape, so many columns are shown whatever the width.
_ALWAYS = 3


def fit(
    rows: list[Record], columns: list[str], shape: Shape | None, width: int
) -> tuple[list[str], list[str]]:
    """The table's lines, header first, and the columns that had no room.

    With no shape, the user chose the columns, and all are shown. A width of 0 is no limit.
    """
    texts: dict[str, list[str]] = {}
    widths: dict[str, int] = {}

    def measure(name: str) -> int:
        texts[name] = [clean_line(name), *(_text(row.get(name)) for row in rows)]
        widths[name] = min(max(map(_widest_line, set(texts[name]))), MAX_WIDTH)
        return widths[name]

    shown, optional = _by_importance(rows, columns, shape)
    used = sum(measure(name) + _GAP for name in shown) - _GAP
    left_out: list[str] = []
    for name in optional:
        if width and (left_out or used + _GAP + measure(name) > width):
            left_out.append(name)
        else:
            shown.append(name)
            used += _GAP + (widths.get(name) or measure(name))
    sizes = [widths[name] for name in shown]
    while width and used > width and max(sizes) > _NARROWEST:
        sizes[sizes.index(max(sizes))] -= 1
        used -= 1
    lines = []
    for cells in zip(*(texts[name] for name in shown), strict=True):
        line = align(list(cells), sizes)
        if line.isascii() and "\n" not in line and not any(map(_overflows, cells, sizes)):
            lines.append(line)
        else:
            parts = zip_longest(*map(_wrap, cells, sizes), fillvalue="")
            lines.append("\n".join(align(list(part), sizes) for part in parts))
    return [line for line in lines if line], left_out


def _by_importance(
    rows: list[Record], columns: list[str], shape: Shape | None
) -> tuple[list[str], list[str]]:
    """The columns that must be shown, and the others that hold anything."""
    if shape is None:
        return list(columns), []
    main = [name for name in ("device", *shape.main.split()) if name in columns]
    if len(main) < 2:
        main = columns[:_ALWAYS]
    others = dict.fromkeys([*shape.extra.split(), *columns])
    filled = (name for name in others if any(row.get(name) not in (None, "", []) for row in rows))
    return main, [name for name in filled if name not in main]


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = value if isinstance(value, str) else str(joined(value))
    return text if text.isprintable() else clean_block(text).expandtabs().rstrip()


def _widest_line(text: str) -> int:
    return max(map(text_width, text.split("\n"))) if "\n" in text else text_width(text)


def _overflows(text: str, size: int) -> bool:
    return len(text) > size


def _wrap(text: str, size: int) -> list[str]:
    lines = []
    for line in text.split("\n"):
        if text_width(line) <= size:
            lines.append(line)
        else:
            # Wide characters take two places each.
            room = size if text_width(line) <= len(line) else size // 2
            lines += textwrap.wrap(line, max(room, 1), break_on_hyphens=False)
    return lines
