"""JSON as one streamed document, and JSON Lines."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from itertools import chain
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import Any

from sproxy.core.results import Result, printed
from sproxy.output import Outputter, Style
from sproxy.output.text import escape_hidden

_SCALARS = frozenset((str, int, float, bool, type(None)))


class Json(Outputter):
    def __init__(self, style: Style) -> None:
        super().__init__(style)
        indent = 4 if style.indent is None else style.indent
        self._step, self._newline = " " * indent, "\n" if indent >= 0 else ""
        self._comma = "," if indent >= 0 else ", "
        self._quote = encode_basestring_ascii if style.ascii_only else encode_basestring
        self._started = False

    def document(self, data: Any) -> str:
        return escape_hidden(self._encode(data, self._newline)) + "\n"

    def add(self, result: Result) -> str:
        pad = self._newline + self._step
        entry = f"{pad}{self._quote(result.device)}: {self._encode(printed(result), pad)}"
        lead = self._comma if self._started else "{"
        self._started = True
        return lead + escape_hidden(entry)

    def end(self) -> str:
        return self._newline + "}\n" if self._started else "{}\n"

    def _encode(self, data: Any, pad: str) -> str:
        """Unlike `json.dumps`, this is quick when indenting, and never writes NaN or fails."""
        quote = self._quote
        if isinstance(data, str):
            return quote(data)
        if isinstance(data, float):
            return repr(data) if math.isfinite(data) else "null"
        deeper = pad + self._step
        if isinstance(data, dict):
            brackets = "{}"
            items = [
                f"{quote(key if isinstance(key, str) else _key(key))}: "
                f"{quote(item) if isinstance(item, str) else self._encode(item, deeper)}"
                for key, item in data.items()
            ]
        elif isinstance(data, (list, tuple)):
            if table := self._table(data, pad):
                return table
            brackets, items = "[]", [self._encode(item, deeper) for item in data]
        elif data is None or isinstance(data, int):
            return _key(data)
        else:
            return quote(str(data))
        if not items:
            return brackets
        return f"{brackets[0]}{deeper}{(self._comma + deeper).join(items)}{pad}{brackets[1]}"

    def _table(self, rows: Sequence[Any], pad: str) -> str | None:
        """A list of flat maps, in one call of the C encoder, which cannot indent by itself."""
        if not self._newline or set(map(type, rows)) != {dict} or not all(rows):
            return None
        if not _SCALARS.issuperset(map(type, chain.from_iterable(map(dict.values, rows)))):
            return None
        outer, inner = pad + self._step, pad + 2 * self._step
        options: dict[str, Any] = {"ensure_ascii": self.style.ascii_only, "allow_nan": False}
        try:
            text = json.dumps(rows, separators=("," + inner, ": "), check_circular=False, **options)
        except (TypeError, ValueError):
            return None
        # A raw newline is never part of a string, so this finds only the gaps between rows.
        body = text[2:-2].replace(f"}},{inner}{{", f"{outer}}},{outer}{{{inner}")
        return f"[{outer}{{{inner}{body}{outer}}}{pad}]"


def _key(key: object) -> str:
    if key is None:
        return "null"
    return str(key).lower() if isinstance(key, bool) else str(key)


class JsonLines(Outputter):
    def __init__(self, style: Style) -> None:
        super().__init__(style)
        self._line = Json(Style(indent=-1, ascii_only=style.ascii_only)).document

    def document(self, data: Any) -> str:
        return "".join(map(self._line, data if isinstance(data, list) else [data]))

    def add(self, result: Result) -> str:
        return self._line(
            {
                "jid": self.style.jid,
                "device": result.device,
                "status": result.status.value,
                "value": printed(result),
                "error": result.error,
                "duration": round(result.duration, 3),
                **({"fallback": result.fallback} if result.fallback else {}),
            }
        )
