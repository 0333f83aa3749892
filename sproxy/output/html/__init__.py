"""One self-contained page. Its policy lets nothing load, and no script or style run but its own."""

from __future__ import annotations

import base64
import hashlib
from datetime import datetime
from html import escape
from pathlib import Path
from typing import Any

from sproxy.core.results import Result
from sproxy.jobs.redaction import masked
from sproxy.output import Style
from sproxy.output.findings import Case, Finding, Group, Reporter, grouped, plural, tidy
from sproxy.output.html.network_map import network_map
from sproxy.output.network import links
from sproxy.output.rows import data_rows, grid

#: Only so many failures and changes start unfolded, to keep the page short and quick.
_UNFOLDED = 12
_MAX_HEADLINE = 200
_TONES = {"ok": "good", "changed": "change", "skipped": "idle"}
_DIFF_LINES = ((("+++", "---", "@@", "[edit"), "hunk"), ("+", "add"), ("-", "del"))


class Html(Reporter):
    def __init__(self, style: Style) -> None:
        super().__init__(style)
        self._mapped: list[Result] = []

    def add(self, result: Result) -> str:
        if self.style.function == links.FUNCTION:
            self._mapped.append(masked(result))
        return super().add(result)

    def document(self, data: Any) -> str:
        header, cells = grid(list(data_rows(data)))
        rows = [_row(header, "th"), *(_row(row, "td") for row in cells)]
        table = f'<div class="sheet"><table>{"".join(rows)}</table></div>'
        return self._page(self.title, f"<header><h1>{escape(self.title)}</h1></header>{table}")

    def end(self) -> str:
        groups = grouped(self.findings)
        sections = "\n".join(
            self._group(
                group, place < _UNFOLDED and (group.first.verdict != "ok" or len(groups) < 4)
            )
            for place, group in enumerate(groups)
        )
        body = (
            f'{self._header()}<main>\n{sections}\n<p id="none" hidden>No device matches.</p></main>'
        )
        return self._page(f"{self.title}: {self._verdict()}", body)

    def _verdict(self) -> str:
        counts, total = self.counts(), plural(len(self.findings))
        changed = counts.get("changed", 0)
        if bad := len(self.findings) - counts.get("ok", 0) - changed:
            return f"{bad:,} of {total} not ok"
        return f"{changed:,} of {total} {self.label('changed')}" if changed else f"{total} ok"

    def _header(self) -> str:
        counts, jid = self.counts(), self.style.jid
        facts = [self._verdict()]
        if jid:
            facts += filter(None, [_moment(jid), f"job {escape(jid)}"])
        dry = '<span class="badge change">dry run</span>' if self.style.test else ""
        tiles, bars, start = [], [], 0.0
        for verdict, count in counts.items():
            tiles.append(
                f'<button type="button" class="tile {_tone(verdict)}" data-verdict="{verdict}"'
                f' aria-pressed="false"><b>{count:,}</b> {self.label(verdict)}</button>'
            )
            width = 100 * count / len(self.findings)
            bars.append(
                f'<rect class="{_tone(verdict)}" x="{start:.2f}%" width="{width:.2f}%" height="8"/>'
            )
            start += width
        return (
            f"<header><h1>{escape(self.title)} {dry}</h1><p>{' · '.join(facts)}</p>"
            f'<div class="tiles">{"".join(tiles)}</div>'
            f'<svg width="100%" height="8" aria-hidden="true">{"".join(bars)}</svg></header>'
            '<nav hidden><input id="filter" type="search" aria-label="Filter" autocomplete="off"'
            ' placeholder="Filter by device, error, diff or output"><output id="shown"></output>'
            '<button type="button" id="unfold">Expand all</button>'
            '<button type="button" id="fold">Collapse all</button></nav>'
            f"{network_map(links.network(self._mapped))}"
        )

    def _group(self, group: Group, unfolded: bool) -> str:
        first, members = group.first, group.members
        same_value = all(member.value == first.value for member in members)
        shared = _pre(group.error, "error") + self._cases(group)
        shared += "" if first.cases else _diff(first.diff)
        shared += _pre(first.value) if same_value else ""
        owns = [
            _pre("" if member.error == group.error else member.error)
            + _pre("" if same_value else member.value)
            for member in members
        ]
        listed = "".join(map(_member, members, owns))
        title = escape(first.device) if len(members) == 1 else plural(len(members))
        return (
            f'<details class="group {_tone(first.verdict)}" data-verdict="{first.verdict}"'
            f"{' open' if unfolded else ''}><summary>"
            f'<span class="badge">{self.label(first.verdict)}</span><b>{title}</b>'
            f'<span class="gist">{escape(_gist(group))}</span></summary>'
            f'<div class="shared">{shared}</div>'
            f'<ul class="members"{" hidden" if len(members) == 1 else ""}>{listed}</ul></details>'
        )

    def _cases(self, group: Group) -> str:
        """Of the states and checks that passed, only those are shown that every member has."""
        cases = group.first.cases
        passed = {(c.name, c.text) for c in cases if c.verdict == "ok"}
        for member in group.members[1:]:
            passed &= {(c.name, c.text) for c in member.cases}
        ordered = [c for verdict in ("failed", "changed") for c in cases if c.verdict == verdict]
        ordered += [c for c in cases if c.verdict == "ok" and (c.name, c.text) in passed]
        return f'<ul class="cases">{"".join(map(self._case, ordered))}</ul>' if ordered else ""

    def _case(self, case: Case) -> str:
        text = _pre(case.text) if case.verdict == "failed" or not case.diff else ""
        text += _diff(case.diff)
        if case.verdict == "ok":
            text = f'<span class="gist">{escape(_line(case.text))}</span>'
        badge = f'<span class="badge {_tone(case.verdict)}">{self.label(case.verdict)}</span>'
        return f"<li>{badge} <code>{escape(case.name)}</code> {text}</li>"

    def _page(self, title: str, body: str) -> str:
        style, script = (
            Path(__file__).with_name(name).read_text("ascii") for name in ("page.css", "page.js")
        )
        policy = (
            f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
            "base-uri 'none'; form-action 'none'"
        )
        text = (
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"<title>{escape(title)}</title>\n<style>{style}</style></head>\n"
            f"<body>{body}\n<script>{script}</script></body></html>\n"
        )
        return text.encode("ascii", "xmlcharrefreplace").decode() if self.style.ascii_only else text


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _tone(verdict: str) -> str:
    return _TONES.get(verdict, "bad")


def _moment(jid: str) -> str:
    try:
        return f"{datetime.strptime(jid[:14] + 'Z', '%Y%m%d%H%M%S%z'):%Y-%m-%d %H:%M:%S} UTC"
    except ValueError:
        return ""


def _line(text: str) -> str:
    return " ".join(text[: 2 * _MAX_HEADLINE].split())[:_MAX_HEADLINE]


def _gist(group: Group) -> str:
    first = group.first
    if group.error:
        return _line(group.error)
    if first.diff:
        kinds = [_kind(line) for line in first.diff.split("\n")]
        return f"{plural(kinds.count('add'), 'line')} added, {kinds.count('del'):,} removed"
    if first.cases:
        return _line(", ".join(case.name for case in first.cases if case.verdict == first.verdict))
    lines = first.value.count("\n") + 1
    return plural(lines, "line") if lines > 1 else _line(first.value)


def _member(member: Finding, own: str) -> str:
    name = f'<span class="name">{escape(member.device)}</span>'
    return (
        f"<li><details><summary>{name}</summary>{own}</details></li>" if own else f"<li>{name}</li>"
    )


def _pre(text: str, kind: str = "value") -> str:
    return f'<pre class="{kind}">{escape(text)}</pre>' if text else ""


def _kind(line: str) -> str:
    line = line.lstrip()
    return next((kind for start, kind in _DIFF_LINES if line.startswith(start)), "same")


def _diff(text: str) -> str:
    lines = (f'<span class="{_kind(line)}">{escape(line)}\n</span>' for line in text.split("\n"))
    return f'<pre class="diff">{"".join(lines)}</pre>' if text else ""


def _row(cells: list[Any], tag: str) -> str:
    texts = ("" if cell is None else escape(tidy(str(cell))) for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>\n"
