"""The outputters that print Python's own notation, or nothing."""

from __future__ import annotations

from typing import Any

from sproxy.core.results import Result, printed
from sproxy.output import Outputter, Style, sorted_keys
from sproxy.output.columns import unwrap
from sproxy.output.text import clean_block, clean_line


class Txt(Outputter):
    """Every line starts with its device's name, for grep."""

    takes_rows = False

    def add(self, result: Result) -> str:
        replies, remarks = unwrap(result.value)
        is_texts = isinstance(replies, dict) and all(isinstance(r, str) for r in replies.values())
        if not (self.style.function == "net.cli" and result.ok and is_texts):
            return super().add(result)
        if len(replies) == 1:
            texts = {result.device: next(iter(replies.values()))}
        else:
            texts = {f"{result.device}: {command}": reply for command, reply in replies.items()}
        texts |= {f"{result.device}: {key}": remark for key, remark in remarks.items()}
        return self.document(texts)

    def document(self, data: Any) -> str:
        if not isinstance(data, dict):
            return clean_block(str(data)) + "\n"
        out = []
        for name, value in data.items():
            if text := clean_block(str(value)):
                label = f"{clean_line(str(name))}: "
                out += [label, text.removesuffix("\n").replace("\n", "\n" + label), "\n"]
        return "".join(out)


class Raw(Outputter):
    _started = False

    def document(self, data: Any) -> str:
        return clean_block(str(data)) + "\n"

    def add(self, result: Result) -> str:
        lead = ", " if self._started else "{"
        self._started = True
        return f"{lead}{result.device!r}: {printed(result)!r}"

    def end(self) -> str:
        return "}\n" if self._started else "{}\n"


class Pretty(Outputter):
    collects = sorts = True

    def __init__(self, style: Style) -> None:
        super().__init__(style)
        self._values: dict[str, Any] = {}

    def document(self, data: Any) -> str:
        from pprint import PrettyPrinter

        class Printer(PrettyPrinter):
            def format(self, object: object, *_: Any, **__: Any) -> tuple[str, bool, bool]:
                # Plain data has no cycles and is sorted already, so the far quicker repr will do.
                return repr(object), True, False

        indent = 1 if self.style.indent is None else max(self.style.indent, 0)
        return Printer(indent=indent, sort_dicts=False).pformat(_sorted(data)) + "\n"

    def add(self, result: Result) -> str:
        self._values[result.device] = printed(result)
        return ""

    def end(self) -> str:
        return self.document(self._values)


def _sorted(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _sorted(data[key]) for key in sorted_keys(data)}
    return [_sorted(item) for item in data] if isinstance(data, list) else data


class Quiet(Outputter):
    shows_failures = False

    def document(self, data: Any) -> str:
        return ""
