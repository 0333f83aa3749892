"""YAML. Events go straight to the emitter, because PyYAML's representer is most of its cost."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

import yaml

from sproxy.core.results import Result
from sproxy.output import Outputter, Style, sorted_keys
from sproxy.output.text import escape_hidden, has_hidden

_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
#: Text to PyYAML, but numbers to readers of YAML 1.2.
_NEWER_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?|0o[0-7]+")
_CACHED_LENGTH = 100


class Yaml(Outputter):
    sorts = True

    def __init__(self, style: Style) -> None:
        super().__init__(style)
        flow = style.indent is not None and style.indent < 0
        self._map = yaml.MappingStartEvent(None, None, True, flow_style=flow)
        self._list = yaml.SequenceStartEvent(None, None, True, flow_style=flow)
        self._map_end, self._list_end = yaml.MappingEndEvent(), yaml.SequenceEndEvent()
        self._resolver = yaml.resolver.Resolver()
        self._representer = yaml.representer.SafeRepresenter()
        self._cached = lru_cache(maxsize=4096, typed=True)(self._scalar)
        self._flow, self._started = flow, False

    def document(self, data: Any) -> str:
        events: list[yaml.Event] = [yaml.StreamStartEvent(), yaml.DocumentStartEvent()]
        self._walk(data, events)
        events += [yaml.DocumentEndEvent(), yaml.StreamEndEvent()]
        text: str = yaml.emit(
            events,
            Dumper=_DUMPER,
            allow_unicode=not self.style.ascii_only,
            indent=None if self._flow else self.style.indent,
            width=2**31 - 1 if self._flow else None,
        )
        if text.endswith("\n...\n"):
            text = text.removesuffix("...\n")
        return escape_hidden(text)

    def add(self, result: Result) -> str:
        text = super().add(result)
        if self._flow:
            text = (", " if self._started else "{") + text[1:-2]
        self._started = True
        return text

    def end(self) -> str:
        if not self._started:
            return "{}\n"
        return "}\n" if self._flow else ""

    def _walk(self, data: Any, events: list[yaml.Event]) -> None:
        if isinstance(data, str):
            events.append(self._cached(data) if len(data) < _CACHED_LENGTH else self._scalar(data))
        elif isinstance(data, dict):
            events.append(self._map)
            for key in sorted_keys(data):
                events.append(self._cached(key))
                self._walk(data[key], events)
            events.append(self._map_end)
        elif isinstance(data, (list, tuple)):
            events.append(self._list)
            for item in data:
                self._walk(item, events)
            events.append(self._list_end)
        else:
            events.append(self._cached(data))

    def _scalar(self, data: Any) -> yaml.ScalarEvent:
        if data is None or type(data) in (bool, int, float):
            node = self._representer.represent_data(data)
            return yaml.ScalarEvent(None, None, (True, False), node.value)
        text = str(data)
        if has_hidden(text):
            # Double quotes make the escapes that `document` adds valid.
            return yaml.ScalarEvent(None, None, (False, True), _encodable(text), style='"')
        tag = self._resolver.resolve(yaml.ScalarNode, text, (True, False))
        plain = tag == self._resolver.DEFAULT_SCALAR_TAG and not _NEWER_NUMBER.fullmatch(text)
        return yaml.ScalarEvent(None, None, (plain, True), text)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
