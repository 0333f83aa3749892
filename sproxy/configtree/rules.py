"""What config lines mean to each other: which replaces which, and what takes one back.

The platform's definition decides. hier_config is imported only for a definition that names it.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from sproxy.configtree.draft import Index
from sproxy.configtree.tree import Tree, shown
from sproxy.platforms.definition import Platform, compiled


def setting(text: str, platform: Platform) -> str | None:
    """What a line sets, if the section can hold only one such line."""
    if "\n" in text and text.rpartition("\n")[2] in platform.config.blocks.values():
        return re.split(r" ?\(|\n", text)[0]
    for pattern in platform.meaning.settings:
        if found := compiled(pattern).match(text):
            return " ".join(found.groups()) or found[0]
    return None


def replaced(
    path: Sequence[str], text: str, section: Tree | Index, platform: Platform
) -> str | None:
    """The line of `section`, which is at `path`, that typing `text` would take the place of."""
    lines = section if isinstance(section, Index) else Index(section)
    if (name := setting(text, platform)) is not None:
        start = takewhile(
            lambda pair: pair[0] == pair[1], zip(name.split(), text.split(), strict=False)
        )
        alike = lines.under(" ".join(word for word, _ in start)).keys
        return next((key for key in alike if setting(key, platform) == name), None)
    is_route = compiled(platform.meaning.route).match
    if route := is_route(text):
        same = map(is_route, lines.under(route[1]).keys)
        return next((each[0] for each in same if each and each[1] == route[1]), None)
    if platform.meaning.hier_config == "GENERIC" or text.startswith("ip address "):
        return None
    siblings = [key for key in lines.under(text.partition(" ")[0]).keys if key != text]
    if not siblings:
        return None
    driver, line = _driver(platform.meaning.hier_config), _child(path, text, platform)
    if not any(line.is_lineage_match(r.match_rules) for r in driver.rules.idempotent_commands):
        return None
    others = [line.parent.add_child(key) for key in siblings]
    other = driver.idempotent_for(line, others) if line.is_idempotent_command(others) else None
    return None if other is None else str(other.text)


def negated(path: Sequence[str], key: str, platform: Platform, *, briefly: bool = False) -> str:
    """The command that removes a line. `briefly` names only the setting, where that is known."""
    text = shown(key)
    if platform.is_flat:
        for mark, opposite in platform.meaning.marks.items():
            if text.startswith(mark):
                return opposite + text.removeprefix(mark)
        return platform.meaning.negation + text.removeprefix("set ")
    for pattern, form in platform.meaning.negations.items():
        if found := compiled(pattern).match(text):
            return found.expand(form)
    name = setting(text, platform)
    if name and name in platform.meaning.defaults:
        return platform.meaning.defaults[name]
    by_name = briefly or "\n" in text or compiled(platform.meaning.removed_by_name).match(text)
    if name and text.startswith(name) and by_name:
        return platform.meaning.negation + name
    if text.startswith(platform.meaning.negation) and briefly:
        return text.removeprefix(platform.meaning.negation)
    if platform.meaning.hier_config == "GENERIC":  # its rules would say `no`, whatever the platform
        negation = platform.meaning.negation
        return text.removeprefix(negation) if text.startswith(negation) else negation + text
    return str(_child(path, text, platform).negate().text)


def claims(text: str, platform: Platform) -> list[tuple[int, tuple[str, ...]]]:
    """What a line claims. The device refuses a second line with one of the same claims."""
    found = (compiled(pattern).match(text) for pattern in platform.meaning.exclusive_lines)
    return [(at, each.groups()) for at, each in enumerate(found) if each]


def reset_by(command: str, platform: Platform) -> re.Pattern[str] | None:
    """A pattern for the lines of its section that a command removes as a side effect."""
    for cause, victims in platform.meaning.resets.items():
        if compiled(cause).match(command):
            return compiled(victims)
    return None


@functools.cache
def _driver(name: str) -> Any:
    import hier_config

    known = hier_config.Platform
    return hier_config.get_hconfig_driver(known.__members__.get(name, known.GENERIC))


def _child(path: Sequence[str], text: str, platform: Platform) -> Any:
    from hier_config import HConfig

    node: Any = HConfig(_driver(platform.meaning.hier_config))
    for line in (*path, text):
        node = node.add_child(shown(line))
    return node
