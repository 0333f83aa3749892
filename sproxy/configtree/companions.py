"""Lines that a device adds, moves or hides along with the one that was typed."""

from __future__ import annotations

from sproxy.configtree import grouping
from sproxy.configtree.draft import Draft, Path, section_at
from sproxy.configtree.tree import Tree
from sproxy.platforms.definition import Platform, compiled


def listing(key: str, platform: Platform) -> str | None:
    """For a VLAN's section, the line that lists the VLAN; and the other way round."""
    batch = platform.meaning.vlan_batch
    start, _, number = key.rpartition(" ")
    if not (batch and number.isdecimal() and start in (batch, "vlan")):
        return None
    return f"vlan {number}" if start == batch else f"{batch} {number}"


def displace(draft: Draft, path: Path, key: str, platform: Platform) -> None:
    """Remove what a new inner line takes the place of: its opposite, and itself elsewhere."""
    meaning = platform.meaning
    for pattern, form in meaning.opposites.items():
        if found := compiled(pattern).fullmatch(key):
            _take_out(draft, path, found.expand(form), platform)
    if len(path) == 1 and compiled(meaning.moving_lines).match(key):
        for other in [other for other in draft.tree if other != path[0]]:
            _take_out(draft, (other,), key, platform)


def _take_out(draft: Draft, path: Path, key: str, platform: Platform) -> None:
    if draft.index(path).under(key.partition(" ")[0]).keys:
        lines = grouping.singly(draft.section(path), platform)
        if key in lines:
            draft.refill(path, lines)
            draft.remove(path, key)


def hide_emptied(draft: Draft, shown: Tree, platform: Platform) -> None:
    """Drop the sections that show only while they have lines, unless `shown` has them empty."""
    if platform.meaning.emptied_sections:
        for key in list(filter(compiled(platform.meaning.emptied_sections).match, draft.tree)):
            if not section_at(draft.tree, (key,)) and shown.get(key) != {}:
                draft.remove((), key, noted=False)


def with_number(text: str, section: Tree, platform: Platform) -> str:
    """An entry that is typed without its number has one already, or gets the next step of five."""
    found = compiled(platform.meaning.unnumbered_entries).fullmatch(text)
    if found is None:
        return text
    highest = 0
    for key in section:
        start, number, rest = [*key.split(" ", 2), "", ""][:3]
        if start == found[1] and number.isdecimal():
            if rest == found[2]:
                return key
            highest = max(highest, int(number[:10]))
    return f"{found[1]} {highest // 5 * 5 + 5} {found[2]}"
