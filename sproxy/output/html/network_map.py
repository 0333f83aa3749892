"""The map of `net.lldp` in the page: an SVG that is laid out here, so it needs no script."""

from __future__ import annotations

from collections import defaultdict
from html import escape

from sproxy.output.findings import plural
from sproxy.output.network.layout import layout
from sproxy.output.network.links import Link, Network
from sproxy.output.tables import text_width

#: In pixels. A name is drawn at one size however many there are, and the map scrolls.
_LETTER, _PADDING, _HEIGHT, _PITCH, _MARGIN = 7.3, 16, 22, 27, 44
_TIER_GAP, _ROW_GAP = 170, 64
_MAX_LABEL = 40
#: So few devices are set further apart.
_FEW = 15
#: With more tiers than this, as in a ring, and few devices in each, the tiers run downwards.
_ACROSS = 5


class _Drawing:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._ids = {name: number for number, name in enumerate(network.nodes)}
        self._labels = {name: _label(name, status) for name, status in network.nodes.items()}
        self._box = _PADDING + _LETTER * max(map(text_width, self._labels.values()))
        places = layout(network)
        tiers = max(tier for tier, _ in places.values()) + 1
        self._downwards = tiers > max(_ACROSS, max(place for _, place in places.values()))
        self._pitch = _PITCH if len(places) > _FEW else _ROW_GAP
        self._tiers = {name: tier for name, (tier, _) in places.items()}
        self._centres = {name: self._centre(*place) for name, place in places.items()}

    def _centre(self, tier: int, place: float) -> tuple[float, float]:
        x, y = tier * (self._box + _TIER_GAP), place * self._pitch
        if self._downwards:
            x, y = place * (self._box + _MARGIN), tier * _ROW_GAP
        return x + _MARGIN + self._box / 2, y + _MARGIN / 2 + _HEIGHT / 2

    def svg(self) -> str:
        bundles = defaultdict(list)
        for link in self._network.links:
            bundles[frozenset((link.device, link.neighbor))].append(link)
        width = max(x for x, _ in self._centres.values()) + self._box / 2 + _MARGIN
        height = max(y for _, y in self._centres.values()) + _MARGIN
        shapes = [*map(self._bundle, bundles.values()), *map(self._node, self._network.nodes)]
        return f'<svg width="{width:.0f}" height="{height:.0f}">{"".join(shapes)}</svg>'

    def _bundle(self, links: list[Link]) -> str:
        """The links between two devices are one line, which is thick if there are several."""
        one, other = sorted((links[0].device, links[0].neighbor), key=self._tiers.__getitem__)
        (x1, y1), (x2, y2) = self._centres[one], self._centres[other]
        beside = self._tiers[one] == self._tiers[other]
        if self._downwards and not beside:
            path = f"M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}"
        elif self._downwards:
            path = f"M{x1:.0f} {y1:.0f}Q{(x1 + x2) / 2:.0f} {y1 + _ROW_GAP:.0f} {x2:.0f} {y2:.0f}"
        else:
            x1 += -self._box / 2 if beside else self._box / 2
            x2 -= self._box / 2
            bend = x1 - min(_MARGIN, 18 + abs(y2 - y1) / 6) if beside else (x1 + x2) / 2
            path = f"M{x1:.0f} {y1:.0f}C{bend:.0f} {y1:.0f} {bend:.0f} {y2:.0f} {x2:.0f} {y2:.0f}"
        title = escape("\n".join(" ".join(_cells(link)) for link in links))
        kind = "link several" if len(links) > 1 else "link"
        return (
            f'<path class="{kind}" {self._ends(links[0])} d="{path}"><title>{title}</title></path>'
        )

    def _ends(self, link: Link) -> str:
        return f'data-ends="{self._ids[link.device]} {self._ids[link.neighbor]}"'

    def _node(self, name: str) -> str:
        x, y = self._centres[name]
        tone = {"ok": "good", "": "idle"}.get(self._network.nodes[name], "bad")
        return (
            f'<g class="node {tone}" data-id="{self._ids[name]}" tabindex="0">'
            f'<title>{escape(name)}</title><rect x="{x - self._box / 2:.0f}"'
            f' y="{y - _HEIGHT / 2:.0f}" width="{self._box:.0f}" height="{_HEIGHT}" rx="4"/>'
            f'<text x="{x:.0f}" y="{y + 4:.0f}">{escape(self._labels[name])}</text></g>'
        )

    def table(self) -> str:
        head = "<tr><th>device</th><th>port</th><th>neighbour</th><th>its port</th></tr>"
        rows = (
            f"<tr {self._ends(link)}>"
            + "".join(f"<td>{escape(cell)}</td>" for cell in _cells(link))
            + "</tr>\n"
            for link in self._network.links
        )
        return f"<table>{head}{''.join(rows)}</table>"


def network_map(network: Network) -> str:
    if not network.nodes:
        return ""
    drawing = _Drawing(network)
    return (
        f'<section id="map"><p>{plural(len(network.nodes))}, {plural(len(network.links), "link")}.'
        " Press a device to see only its links. A dashed device was not targeted, and a thick line"
        f' is several links.</p><div class="sheet picture">{drawing.svg()}</div>'
        f'<div class="sheet links">{drawing.table()}</div></section>'
    )


def _cells(link: Link) -> tuple[str, ...]:
    return link.device, link.port, link.neighbor, link.remote_port


def _label(name: str, status: str) -> str:
    name = name if len(name) <= _MAX_LABEL else name[: _MAX_LABEL - 3] + "..."
    return name if status in ("ok", "") else f"{name} ({status})"
