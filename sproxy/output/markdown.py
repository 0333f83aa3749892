"""Markdown for a merge request's comment.

Text from a device or a user stands only in code spans and fences, where it can make no link,
mention, image or tag.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from sproxy.output.findings import Group, Reporter, as_text, case_text, grouped, plural

#: Bytes. GitHub takes 65,536 characters in a comment, and a pipeline may add some of its own.
MAX_SIZE = 60_000
#: For the heading and the closing note.
_RESERVED = 2_000
#: Ever tighter limits on the bytes of a block and of a list of names, until everything fits.
_LIMITS = ((MAX_SIZE, MAX_SIZE), (20_000, 4_000), (6_000, 1_500), (2_000, 600), (600, 300))
_MAX_NAME = 200
_CUT = "\n_Cut to fit a comment: {}. The html and json formats have more._\n"


class Markdown(Reporter):
    _shortened = False

    def document(self, data: Any) -> str:
        return self._block(as_text(data), MAX_SIZE - _RESERVED)

    def end(self) -> str:
        groups = grouped(self.findings)
        notable = [group for group in groups if group.first.verdict != "ok"]
        fine = groups[len(notable) :]
        names = [member.device for group in fine for member in group.members]
        room = MAX_SIZE - _RESERVED
        for limits in _LIMITS:
            self._shortened = False
            parts = _fitting((self._group(group, *limits) for group in notable), room)
            if len(parts) == len(notable):
                break
        cuts = ["long texts and lists are shortened"] if self._shortened else []
        if dropped := notable[len(parts) :]:
            count = sum(len(group.members) for group in dropped)
            cuts.append(f"{plural(count)} that changed or are not ok are left out")
        room -= sum(map(_size, parts))
        if fine:
            self._shortened = False
            shown = _fitting((self._fine(group) for group in fine), 0 if dropped else room)
            if len(shown) < len(fine) or self._shortened:
                shown = [self._names(names, 0 if dropped else room - 100)]
                cuts.append(f"the values of the {plural(len(names))} that are ok are left out")
            parts.append(f"\n<details><summary>ok: {plural(len(names))}</summary>\n")
            parts += [*shown, "\n</details>\n"]
        return self._heading() + "".join(parts) + (_CUT.format("; ".join(cuts)) if cuts else "")

    def _heading(self) -> str:
        counts = " · ".join(
            f"{count:,} ok" if verdict == "ok" else f"**{count:,} {self.label(verdict)}**"
            for verdict, count in self.counts().items()
        )
        dry = " (dry run)" if self.style.test else ""
        job = f" · job {_code(self.style.jid)}" if self.style.jid else ""
        return f"## {_code(self.title)} on {plural(len(self.findings))}{dry}\n\n{counts}{job}\n"

    def _group(self, group: Group, block: int, names: int) -> str:
        first = group.first
        alike = all(member.value == first.value for member in group.members)
        told = [group.error, first.faults, first.value * alike]
        return (
            f"\n### {self.label(first.verdict).capitalize()}: {plural(len(group.members))}\n"
            + self._names([member.device for member in group.members], names)
            + self._block("\n\n".join(filter(None, told)), block)
            + self._block(first.diff, block, "diff")
            + ("" if alike else "\n_The details in which these devices differ are not shown._\n")
        )

    def _fine(self, group: Group) -> str:
        text = group.first.value or "\n".join(map(case_text, group.first.cases))
        names = [member.device for member in group.members]
        return self._names(names, MAX_SIZE) + self._block(text, MAX_SIZE)

    def _names(self, names: list[str], room: int) -> str:
        shown = _fitting((f"{_code(name)}, " for name in names), room)
        text = "".join(shown).removesuffix(", ")
        if len(shown) < len(names):
            self._shortened = True
            text += f" and {len(names) - len(shown):,} more" if shown else plural(len(names))
        return f"\n{text}\n"

    def _block(self, text: str, room: int, language: str = "text") -> str:
        if not text:
            return ""
        # The fence must be longer than any run of backticks, so break up very long runs.
        text = re.sub(r"`{40}(?=`)", r"\g<0> ", text)
        # GitLab would obey a line such as `/merge`, unless it is indented.
        text = re.sub(r"^(?=/|```|>>>)", " ", text, flags=re.MULTILINE)
        note = ""
        if _size(text) > room:
            kept = text.encode()[:room].decode(errors="ignore")
            kept = kept.rpartition("\n")[0] or kept
            lines = text.count("\n", len(kept))
            rest = plural(lines, "more line") if lines else "The rest of this line"
            text, note, self._shortened = kept, f"\n_{rest} not shown._\n", True
        fence = _delimiter(text, 3)
        return f"\n{fence}{language}\n{text}\n{fence}\n{note}"


def _code(text: str) -> str:
    text = text if len(text) <= _MAX_NAME else text[:_MAX_NAME] + "..."
    mark = _delimiter(text, 1)
    pad = " " if "`" in text or text != text.strip() or not text else ""
    return f"{mark}{pad}{text}{pad}{mark}"


def _delimiter(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _size(text: str) -> int:
    return len(text.encode())


def _fitting(parts: Iterable[str], room: int) -> list[str]:
    """The leading parts that fit."""
    kept = []
    for part in parts:
        room -= _size(part)
        if room < 0:
            break
        kept.append(part)
    return kept
