"""What config lines mean to each other: which replaces which, and what takes one back.

hier_config's rules for the platform decide, after those of its definition.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any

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


def replaced(path: Sequence[str], text: str, section: Tree, platform: Platform) -> str | None:
    """The line of `section`, which is at `path`, that typing `text` would take the place of."""
    start = text.partition(" ")[0]
    name = setting(text, platform)
    if name is not None:
        start = name if text.startswith(name) else start
        alike = (key for key in section if key.startswith(start))
        return next((key for key in alike if setting(key, platform) == name), None)
    is_route = compiled(platform.meaning.route).match
    if route := is_route(text):
        same = (is_route(key) for key in section if key.startswith(route[1]))
        return next((each[0] for each in same if each and each[1] == route[1]), None)
    if platform.is_flat or text.startswith("ip address "):
        return None
    driver, line = _driver(platform.meaning.hier_config), _child(path, text, platform)
    if not any(line.is_lineage_match(r.match_rules) for r in driver.rules.idempotent_commands):
        return None
    others = [line.parent.add_child(k) for k in section if k.startswith(start) and k != text]
    other = driver.idempotent_for(line, others) if line.is_idempotent_command(others) else None
    return None if other is None else str(other.text)


def negated(path: Sequence[str], key: str, platform: Platform, *, briefly: bool = False) -> str:
    """The command that removes a line. `briefly` names only the setting, where that is known."""
    text = shown(key)
    if platform.is_flat:
        return platform.meaning.negation + text.removeprefix("set ")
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
