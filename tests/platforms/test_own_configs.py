"""A real device's config, loaded on a scripted device that shows it, is no change."""

import re
from dataclasses import replace
from itertools import takewhile

import pytest
import yaml

from sproxy.changes.vetting import vet
from sproxy.configtree.text import checked
from tests.configtree.test_real_configs import SOURCES, configs
from tests.conftest import SHARED
from tests.platforms.devices import ios
from tests.platforms.kit import cases


def unmasked(text):
    """Some recordings had their secrets taken out, and sproxy refuses to type a mask."""
    return re.sub(r"\*{5,}|<removed>", "word", text)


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

    found = list(map(unmasked, configs(name)))
    r, box = scripted(next(case for case in cases() if case.name == name))
    result = r.run(module)
    assert result.ok, result.error


def paged(start):
    """A config that was recorded page by page, as a terminal shows it."""
    configs("cisco_ios")  # it skips where the recordings are absent
    (path,) = SHARED.glob(f"conformance/transcripts/{start}*.yaml")
    steps = [pair for each in yaml.safe_load(path.read_text())["commands"] for pair in each.items()]
    first = next(at for at, (keys, _) in enumerate(steps) if keys == "show running-config\n")
    later = (reply for _, reply in takewhile(lambda step: step[0] == " ", steps[first + 1 :]))
    rows = [row for page in (steps[first][1], *later) for row in page.split("\n")[:-1]]
    noise = r"\\e\[[?\d]*\w|\\e=|\\r|\\x20| \\b"
    return re.sub(noise, "", "\n".join(rows[1:]))


@pytest.mark.parametrize(("name", "files"), [("aruba_os", "aosw_"), ("mellanox_mlnxos", "mlnxos_")])
def test_so_it_is_where_sproxy_does_not_know_the_config_language(scripted, name, files):
    text = unmasked(paged(files) if name == "mellanox_mlnxos" else configs(name, files)[0])
    r, box = scripted(replace(ios.CASES[0], name=name))
    box.replies["show running-config"] = text
    assert r.done(text, test=True)["diff"] == ""
