"""Brings the rows of an indented config into the plain layout that the parser reads."""

from __future__ import annotations

from collections.abc import Iterator

from sproxy.core.errors import Refused
from sproxy.platforms.definition import ConfigText, compiled


def plain_rows(rows: Iterator[tuple[int, str]], config: ConfigText) -> Iterator[tuple[int, str]]:
    """Outermost lines lose their indentation, and a delimited text becomes one row."""
    is_noise, opens_text = compiled(config.not_config).match, compiled(config.delimited).match
    is_outside, has_root = False, False
    for number, row in rows:
        bare = row.strip()
        if config.separator and row.rstrip() == config.separator:
            is_outside = True
        if not bare or bare[0] in config.comments or is_noise(bare):
            continue
        if bare == config.root and not has_root:
            has_root = True
            continue
        is_outside = is_outside and row[0].isspace()
        if is_outside:
            row = bare
        for pattern, form in config.typed_forms.items():
            if compiled(pattern).match(bare):
                row = compiled(pattern).sub(form, bare)
        if (found := opens_text(bare)) and found[1] not in bare[found.end() :]:
            row = "\n".join([row.rstrip(), *_text(rows, found[1], number)])
        yield number, row


def _text(rows: Iterator[tuple[int, str]], delimiter: str, number: int) -> Iterator[str]:
    for _, row in rows:
        yield row
        if delimiter in row:
            return
    raise Refused(f"line {number} starts a text that has no closing {delimiter!r}")
