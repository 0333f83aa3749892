"""Turns a line as people type it into the line that the config shows."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby

from sproxy.configtree.tree import Tree, vlan_sections, vlan_set
from sproxy.platforms.definition import Platform, compiled

_INTERFACE = re.compile(r"interface ([A-Za-z-]+) ?(\d[\d/.:]*)")
_SPAN = re.compile(r" ?([A-Za-z][A-Za-z-]* ?)?((?:\d+/)*)(\d{1,4})(?: ?- ?(\d{1,4}))? ?")


def spelt(
    text: str, section: Tree, platform: Platform, *, negated: bool = False, inner: bool = False
) -> str:
    """`section` is where the line goes: a form that it already holds is the right one."""
    if text in section or platform.is_flat or "\n" in text:
        return text
    words = text.split(" ")
    for at, word in enumerate(words[:3]):
        known = platform.meaning.keywords.get(" ".join(words[:at]), "").split()
        words[at] = (len(word) > 1 and _only(word, known)) or word
    # Inside a section, `host` is a word of its own and no short form of a global line.
    if (
        inner
        and not text.startswith(words[0])
        and compiled(platform.meaning.global_lines).match(" ".join(words))
    ):
        return text
    text = " ".join(words)
    if text in section:
        return text
    if found := _INTERFACE.fullmatch(text):
        return _interface(found[1], found[2], section, platform) or text
    if not (negated and text.startswith("snmp-server")):
        for pattern, form in platform.meaning.stored_forms.items():
            text = compiled(pattern).sub(form, text)
    return text


def sections(text: str, root: Tree, platform: Platform) -> list[str]:
    """What an outermost line stands for: each of a list of VLANs or interfaces, or else itself."""
    listed = text.removeprefix("interface ")
    if listed == text or not (listed.startswith("range ") or platform.meaning.bare_ranges):
        return vlan_sections(text, platform)
    found, kind, slot = [], "", ""
    for part in listed.removeprefix("range ").split(","):
        span = _SPAN.fullmatch(part)
        if span is None or not (span[1] or (kind and bool(slot) == bool(span[2]))):
            return [text]
        kind, slot = (span[1] or kind).strip(), span[2]
        for number in range(int(span[3]), int(span[4] or span[3]) + 1):
            found.append(spelt(f"interface {kind}{slot}{number}", root, platform))
    return found or [text]


def _only(start: str, words: Iterable[str]) -> str | None:
    fitting = {word for word in words if word.lower().startswith(start.lower())}
    return fitting.pop() if len(fitting) == 1 else None


def _interface(kind: str, number: str, root: Tree, platform: Platform) -> str | None:
    if kind in platform.meaning.interface_kinds:
        # A full name needs no search of the config, though related platforms differ in its case.
        forms = [f"interface {each}{number}" for each in (kind, kind.lower(), kind.title())]
        return next((form for form in forms if form in root), forms[0])
    present = (_INTERFACE.fullmatch(key) for key in root if key.endswith(number))
    full = _only(kind, (found[1] for found in present if found and found[2] == number))
    if not full and not (kind == "eth" and number.isdecimal()):  # Linux's name is no short form
        full = _only(kind, platform.meaning.interface_kinds)
    return full and f"interface {full}{number}"


def with_vlans(text: str, section: Tree, start: str) -> str:
    """Resolve a trunk's `add` or `remove` against the VLANs that it has."""
    if not start or not text.startswith(f"{start} "):
        return text
    line = next((key for key in section if key.startswith(start)), "all")
    *verb, listed = text[len(start) :].split()
    have, given = vlan_set(line.split()[-1]), vlan_set(listed)
    if have is None or given is None or verb not in ([], ["add"], ["remove"]):
        return text
    vlans = given if not verb else have | given if verb == ["add"] else have - given
    if vlans == have and line != "all":
        return line
    spans = []
    for _, pairs in groupby(enumerate(sorted(vlans)), lambda pair: pair[1] - pair[0]):
        run = [str(vlan) for _, vlan in pairs]
        spans += run if len(run) < 3 else [f"{run[0]}-{run[-1]}"]
    return f"{start} {','.join(spans) or 'none'}"
