"""The default outputter of pipes and files: an indented tree, laid out exactly as Salt's."""

from __future__ import annotations

from typing import Any

from sproxy.core.results import Result, printed
from sproxy.output import Outputter, Style, sorted_keys
from sproxy.output.text import CYAN, GREEN, RED, RESET, YELLOW, clean_block, clean_line, diff_color


class Nested(Outputter):
    sorts = True

    def __init__(self, style: Style) -> None:
        super().__init__(style)
        colors = (CYAN, GREEN, YELLOW, RED, RESET) if style.color else ("",) * 5
        self._key, self._text, self._number, self._failure, self._reset = colors
        self._margin = " " * (style.indent or 0)

    def document(self, data: Any) -> str:
        out: list[str] = []
        if isinstance(data, dict):
            self._entries(data, self._margin, self._key, self._text, out)
        else:
            self._node(data, self._margin, "", self._text, out)
        return "".join(out)

    def add(self, result: Result) -> str:
        out: list[str] = []
        name, ink = (self._key, self._text) if result.ok else (self._failure, self._failure)
        self._entries({result.device: printed(result)}, self._margin, name, ink, out)
        return "".join(out)

    def _entries(
        self, data: dict[Any, Any], pad: str, color: str, ink: str, out: list[str]
    ) -> None:
        deeper, reset = pad + "    ", self._reset
        for key in sorted_keys(data):
            out.append(f"{pad}{color}{clean_line(str(key))}{reset}:\n")
            if reset and key == "diff" and isinstance(data[key], str):
                lines = clean_block(data[key]).splitlines()
                out += (f"{deeper}{diff_color(line)}{line}{reset}\n" for line in lines)
            else:
                self._node(data[key], deeper, "", ink, out)

    def _node(self, data: Any, pad: str, bullet: str, ink: str, out: list[str]) -> None:
        reset = self._reset
        if isinstance(data, str):
            if not data.isprintable():
                between = f"{reset}\n{pad}{ink}{' ' * len(bullet)}"
                data = clean_block(data).removesuffix("\n").replace("\n", between)
            elif not data and not bullet:
                return
            out.append(f"{pad}{ink}{bullet}{data}{reset}\n")
        elif isinstance(data, dict):
            out.append(f"{pad}{self._key}----------{reset}\n")
            self._entries(data, pad, self._key, ink, out)
        elif isinstance(data, (list, tuple)):
            for item in data:
                if isinstance(item, (dict, list, tuple)):
                    out.append(f"{pad}{ink}|_{reset}\n")
                    self._node(item, pad + "  ", "", ink, out)
                else:
                    self._node(item, pad, "- ", ink, out)
        else:
            out.append(f"{pad}{self._number}{bullet}{clean_line(str(data))}{reset}\n")
