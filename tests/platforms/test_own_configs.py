"""A real device's config, loaded on a scripted device that shows it, is no change."""

import pytest

from sproxy.changes.vetting import vet
from sproxy.configtree.text import checked
from tests.configtree.test_real_configs import SOURCES, configs
from tests.platforms.kit import cases


@pytest.mark.parametrize("name", SOURCES)
def test_no_line_is_refused_and_none_differs(scripted, name):
    def module(ctx):
        changes = ctx.platform.changes
        for text in found:
            last = ctx.platform.config.last_line
            is_whole = text.rstrip().endswith(last)
            box.replies[ctx.platform.config.running] = text if is_whole else f"{text}\n{last}"
            if changes.candidate:  # the device gives the diff, so only the refusals are ours
                assert checked(vet(ctx, text), ctx.platform)
            else:
                assert ctx.call("net.load_config", text=text, test=True)["diff"] == ""

    found = configs(name)
    r, box = scripted(next(case for case in cases() if case.name == name))
    result = r.run(module)
    assert result.ok, result.error
