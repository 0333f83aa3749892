"""The network in the languages of Graphviz and Mermaid. A device's text is only ever a label."""

from __future__ import annotations

import re
from typing import Any

from sproxy.core.errors import UsageError
from sproxy.core.results import Result
from sproxy.jobs.redaction import masked
from sproxy.output import Outputter, Style
from sproxy.output.network.links import FUNCTION, Network, network

_ONLY = f"dot and mermaid draw the results of {FUNCTION}, as in: sproxy '*' {FUNCTION} --out dot"
_SPECIAL = re.compile(r"[^A-Za-z0-9 ./,()-]")


class _Graph(Outputter):
    collects = True
    shows_failures = takes_rows = False

    def __init__(self, style: Style) -> None:
        super().__init__(style)
        self._results: list[Result] = []

    @classmethod
    def vet(cls, function: str) -> None:
        if function != FUNCTION:
            raise UsageError(_ONLY)

    def document(self, data: Any) -> str:
        raise UsageError(_ONLY)

    def add(self, result: Result) -> str:
        self._results.append(masked(result))
        return ""

    def end(self) -> str:
        found = network(self._results)
        ids = {name: f"n{number}" for number, name in enumerate(found.nodes, start=1)}
        return "\n".join(self._lines(found, ids)) + "\n"

    def _lines(self, found: Network, ids: dict[str, str]) -> list[str]:
        raise NotImplementedError


class Dot(_Graph):
    def _lines(self, found: Network, ids: dict[str, str]) -> list[str]:
        lines = [
            "graph lldp {",
            "  graph [rankdir=LR, ranksep=1.2, overlap=false];",
            "  node [shape=box, fontname=Helvetica];",
            "  edge [fontname=Helvetica, fontsize=9, color=gray50];",
        ]
        for name, status in found.nodes.items():
            look = {"ok": "", "": ", style=dashed"}.get(status, ", color=red, fontcolor=red")
            lines.append(f"  {ids[name]} [label={_dot(_label(name, status))}{look}];")
        for link in found.links:
            ends = f"{ids[link.device]} -- {ids[link.neighbor]}"
            lines.append(f"  {ends} [label={_dot(f'{link.port} - {link.remote_port}')}];")
        return [*lines, "}"]


class Mermaid(_Graph):
    def _lines(self, found: Network, ids: dict[str, str]) -> list[str]:
        lines = ["flowchart LR"]
        for name, status in found.nodes.items():
            look = {"ok": "", "": ":::seen"}.get(status, ":::failed")
            lines.append(f"  {ids[name]}[{_mermaid(_label(name, status))}]{look}")
        for link in found.links:
            ports = _mermaid(f"{link.port} - {link.remote_port}")
            lines.append(f"  {ids[link.device]} ---|{ports}| {ids[link.neighbor]}")
        return [
            *lines,
            "  classDef seen stroke-dasharray:4",
            "  classDef failed stroke:red,color:red",
        ]


def _label(name: str, status: str) -> str:
    return name if status in ("ok", "") else f"{name} ({status})"


def _dot(text: str) -> str:
    """Graphviz reads backslashes and entities in a label."""
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + text.encode("ascii", "xmlcharrefreplace").decode() + '"'


def _mermaid(text: str) -> str:
    """Mermaid reads HTML and Markdown in a label, so all but plain characters are entities."""
    return '"' + _SPECIAL.sub(lambda match: f"#{ord(match[0])};", text) + '"'
