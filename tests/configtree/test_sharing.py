"""Readings of one config share their sections."""

import pytest

from sproxy.configtree.sharing import parse_shared
from sproxy.configtree.tree import parse, render
from sproxy.platforms.cisco_ios import PLATFORM as IOS

CONFIG = "interface Gi1\n shutdown\nip access-list extended A\n permit ip any any\n deny ip any any"


def test_only_sections_with_the_same_lines_in_the_same_order_are_shared():
    swapped = "\n".join(CONFIG.split("\n")[at] for at in (0, 1, 2, 4, 3))
    first = parse_shared(CONFIG, IOS, {})
    second = parse_shared(swapped, IOS, first)
    assert list(render(second)) == list(render(parse(swapped, IOS))) != list(render(first))
    assert second["interface Gi1"] is first["interface Gi1"]
    assert parse_shared(CONFIG, IOS, first) is first
    with pytest.raises(TypeError):
        first["interface Gi1"]["shutdown"]["x"] = {}
