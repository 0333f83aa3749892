"""The examples in the pages on checks and testing that are not command lines."""

import re
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs/reference" / page).read_text(), re.DOTALL
    )


def test_the_pillar_and_the_validation_file_pass(network, write):
    pillar, validation = blocks("checks.md", "yaml")
    folder = write({"validate.yml": validation})
    _, client = network(5, pillar=yaml.safe_load(pillar), file_roots=folder)
    result = client.run("router1", "check.all")["router1"]
    assert result.ok, result.error
    kinds = {re.split("[ :]", each["name"])[0] for each in result.value["checks"]}
    assert kinds >= {"bgp", "interface", "lldp", "ntp", "version", "config", "sessions", "ping"}


def test_the_pytest_example(sproxy_lab, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(blocks("testing.md", "python")[0], names)
    names["test_states_apply_and_come_to_rest"](sproxy_lab)
