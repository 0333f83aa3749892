"""Renders a reactor file so that an event's text never reaches the YAML parser.

Conditions and filters see the real values. But what a `{{ }}` prints, unless it is provably the
author's own, is replaced by a mark. The value goes back in after parsing, as data.
"""

from __future__ import annotations

import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
from jinja2 import nodes
from jinja2.runtime import Macro

from sproxy.config.yamlio import load_entries
from sproxy.core.data import lookup
from sproxy.core.errors import ConfigError
from sproxy.plugins.tables import anywhere
from sproxy.server.reactor.trust import Trust
from sproxy.templates import filters
from sproxy.templates.sandbox import Sandbox

if TYPE_CHECKING:
    from sproxy.context import Context

#: Filters whose text YAML would read back as the value that they were given, or as that as text.
_DUMPS = ("json", "tojson", "yaml", "yaml_encode")
_QUOTES = ("yaml_dquote", "yaml_squote")


class Held(NamedTuple):
    #: What it is as part of a longer text.
    text: str
    #: What it is where it stands alone.
    value: Any


class Marks:
    """The values that one rendering holds back. No event can guess a mark."""

    def __init__(self) -> None:
        self._prefix = f"\ue000{secrets.randbelow(10**18):018d}"
        self.pattern = re.compile(f"{self._prefix}[0-9]+\ue001")
        self.held: dict[str, Held] = {}

    def hold(self, text: str, value: Any) -> str:
        mark = f"{self._prefix}{len(self.held)}\ue001"
        # A block that was captured with `set` has marks in it already.
        self.held[mark] = Held(self.text(text), self.fill(filters.plain(value)))
        return mark

    def found_in(self, data: Any) -> bool:
        if isinstance(data, Mapping):
            return self.found_in([*data, *data.values()])
        if isinstance(data, list | tuple):
            return any(map(self.found_in, data))
        return isinstance(data, str) and self._prefix in data

    def text(self, text: str) -> str:
        return self.pattern.sub(self._as_text, text)

    def _as_text(self, mark: re.Match[str]) -> str:
        if self.held[mark[0]] == Held("None", None):
            raise ConfigError("a value is null, and would be printed as 'None'; test it with 'if'")
        return self.held[mark[0]].text

    def fill(self, data: Any) -> Any:
        if isinstance(data, dict):
            keys = (self.text(key) if isinstance(key, str) else key for key in data)
            return dict(zip(keys, map(self.fill, data.values()), strict=True))
        if isinstance(data, list):
            return [self.fill(item) for item in data]
        if not isinstance(data, str):
            return data
        return self.held[data].value if data in self.held else self.text(data)

    def note_quoted(self, rendered: str) -> None:
        for found in re.finditer(f"['\"]({self.pattern.pattern})", rendered):
            text = self.held[found[1]].text
            self.held[found[1]] = Held(text, text)


class Shield(Sandbox):
    """For one thread. Its templates can call nothing that reaches a device."""

    def __init__(self, ctx: Context) -> None:
        super().__init__(ctx, ctx.templates)
        self.marks = Marks()
        self._top = ""
        self.filters["sproxy_hold"] = jinja2.pass_context(lambda _, *args: self._hold(*args))

    def compile_file(self, path: Path) -> None:
        """Raise if the file's Jinja is malformed."""

        def load() -> jinja2.Template:
            self.get_template(self._top)
            return self.from_string("")

        self._begin(path)
        self._run(load, {}, self._top)

    def load(self, path: Path, tag: str, data: Mapping[str, Any]) -> list[tuple[str, int, Any]]:
        """The file's entries, with `self.marks` standing for the event's values."""
        ctx = self._ctx
        self._begin(path)
        raw = filters.plain(ctx.config.raw)
        salt = anywhere(ctx) | {"config.get": lambda key, default="": lookup(raw, key, default)}
        text = self.render_file(path, {"tag": tag, "data": data, "opts": raw, "salt": salt})
        self.marks.note_quoted(text)
        return load_entries(text, f"{path} (as rendered)")

    def _begin(self, path: Path) -> None:
        first = self._ctx.templates.text(path).partition("\n")[0].replace(" ", "")
        if first.startswith("#!") and first != "#!jinja|yaml":
            raise ConfigError(f"{path}:1: a reactor file is Jinja and YAML; remove the '#!' line")
        self.marks, self._top = Marks(), str(path)
        if self.cache:  # a file is compiled differently when it is included
            self.cache.clear()

    def _hold(self, printed: Any, how: str, other: Any) -> Any:
        if how == "call" and isinstance(other, Macro):  # its own `{{ }}` have been held back
            return printed
        value = other if how == "dump" else str(other) if how == "quote" else printed
        return self.marks.hold(str(printed), value)

    def _guard(self, template: nodes.Template) -> None:
        """Values keep their types through the marks, which refuse a null inside a text."""

    def _parse(self, source: str, name: str | None, filename: str | None) -> nodes.Template:
        tree = super()._parse(source, name, filename)
        trust = Trust(tree)
        if name != self._top:
            trust.distrust_names()
        for node in tree.find_all((nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)):
            if not trust.trusts(getattr(node, "template", None)):
                problem = "an event cannot choose a file to include; choose with {% if %}"
                raise jinja2.TemplateSyntaxError(problem, node.lineno, name, filename)
        for block in tree.find_all(nodes.FilterBlock):
            if not trust.trusts(block.filter):
                problem = "a {% filter %} block cannot take a value from the event"
                raise jinja2.TemplateSyntaxError(problem, block.lineno, name, filename)
        for output in list(tree.find_all(nodes.Output)):
            output.nodes = [part if trust.trusts(part) else _held(part) for part in output.nodes]
        tree.set_environment(self)
        return tree


def _held(part: nodes.Expr) -> nodes.Expr:
    how, inner = "plain", part
    other: nodes.Expr = nodes.Const(None)
    while isinstance(inner, nodes.Filter) and inner.name in ("indent", "trim") and inner.node:
        if not all(isinstance(arg, nodes.Const) for arg in inner.args) or inner.dyn_args:
            break
        if not all(isinstance(keyword.value, nodes.Const) for keyword in inner.kwargs):
            break
        inner = inner.node
    if isinstance(inner, nodes.Filter) and inner.name in _DUMPS + _QUOTES and inner.node:
        how, other = "dump" if inner.name in _DUMPS else "quote", inner.node
    elif isinstance(inner, nodes.Call) and not any(True for _ in inner.node.find_all(nodes.Call)):
        how, other = "call", inner.node
    args = [nodes.Const(how), other]
    return nodes.Filter(part, "sproxy_hold", args, [], None, None, lineno=part.lineno)
