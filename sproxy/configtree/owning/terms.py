"""A term of an access list: a remark that names it, further remarks, and the entries after them."""

from __future__ import annotations

from dataclasses import replace

from sproxy.configtree.access_lists import is_remark, numbered
from sproxy.configtree.owning.patterns import Pattern
from sproxy.configtree.tree import GROUP, Tree, is_access_list, numbered_copies, shown
from sproxy.core.errors import Refused
from sproxy.platforms.definition import Platform

_TAGS = ("remark $", 'remark "$')


def with_whole_lists(
    config: Tree, said: Tree, patterns: list[Pattern], platform: Platform
) -> tuple[Tree, list[Pattern]]:
    """Where a pattern owns a term, own its list, and add the list's other entries to `said`.

    `said` is what the text alone amounts to.
    """
    said, result = dict(said), []
    spliced: dict[str, list[str]] = {}
    for pattern in patterns:
        names = [
            key
            for key in (said | config if len(pattern.steps) > 1 else ())
            if is_access_list(key, platform) and pattern.matches(0, key)
        ]
        if not names:
            result.append(pattern)
            continue
        start = pattern.steps[1][0]
        is_term = len(start) > 1 and start[0] == "remark" and "*" not in start
        if not is_term or len(names) > 1 or names[0].startswith(GROUP):
            raise Refused(
                f"owns {pattern.text!r} steps into an access list; own the whole list, or one "
                "term of one list, as in 'LIST > remark NAME'"
            )
        name, heading = names[0], " ".join(start)
        old, new = spliced.get(name, _texts(config.get(name, {}))), _texts(said.get(name, {}))
        spliced[name] = old = list(old)
        old[_place(old, heading)] = new[_place(new, heading)]
        result.append(replace(pattern, steps=pattern.steps[:1]))
    return said | {name: numbered_copies(texts) for name, texts in spliced.items()}, result


def _texts(entries: Tree) -> list[str]:
    return [numbered(shown(key))[1] for key in entries]


def _place(texts: list[str], heading: str) -> slice:
    """Where a term stands. One that is not there would go last."""
    for start, text in enumerate(texts):
        # After another remark it is a comment, unless that one is a tag such as `$Id: 7 $`.
        earlier = texts[start - 1] if start else ""
        if text == heading and (not is_remark(earlier) or earlier.startswith(_TAGS)):
            end = start
            while end < len(texts) and is_remark(texts[end]):
                end += 1
            while end < len(texts) and not is_remark(texts[end]):
                end += 1
            return slice(start, end)
    return slice(len(texts), len(texts))
