"""A target means what it says."""

import json
import time

import pytest

from sproxy import Client
from sproxy.core.errors import UsageError

DEVICES = {
    "router1": {"proxytype": "dummy", "grains": {"managed": False, "at": {"site": "par"}}},
    "router2": {"proxytype": "dummy", "grains": {"managed": "no", "pair": "a"}},
    "router3": {"proxytype": "dummy", "grains": {"managed": True, "pair": "b"}},
}


@pytest.fixture
def client():
    return Client(devices=DEVICES, nodegroups={"old": ["router1", "ruoter3"]})


@pytest.mark.parametrize(
    ("target", "reason", "otherwise"),
    [
        ("L@router1,ruoter3", "ruoter3; did you mean 'router3'", 1),
        ("not L@ruoter3", "not in the roster: ruoter3", 3),
        ("router* and not ruoter3", "not in the roster: ruoter3", 3),
        ("not N@old", "not in the roster: ruoter3", 2),
        ("not G@stie:par", "'stie:par', so it excludes nothing", 3),
        ("not ( router1 or G@at:stie:par )", "excludes nothing", 2),
        ("not I@teir:gold", "excludes nothing", 3),
    ],
)
def test_an_unknown_name_or_key_stops_the_run(client, target, reason, otherwise):
    with pytest.raises(UsageError, match=reason):
        client.run(target, "test.echo", ["a"], tgt_type="compound")
    job = client.run(target, "test.echo", ["a"], tgt_type="compound", skip_missing=True)
    assert len(job) == otherwise


@pytest.mark.parametrize("target", ["not G@at:site:ams", "not lab*", "router* or G@stie:par"])
def test_what_merely_matches_nothing_is_no_fault(client, target):
    assert len(client.preview(target, tgt_type="compound")) == 3


@pytest.mark.parametrize("word", ["no", "false", "Off"])
def test_each_spelling_of_a_boolean_matches_it(client, word):
    assert client.preview(f"not G@managed:{word}", tgt_type="compound") == ["router3"]


def test_a_variable_that_was_not_rendered_decides_nothing():
    client = Client(devices={"r1": {"proxytype": "dummy", "grains": {"site": "{{ x }}"}}})
    assert not client.run("not G@site:lon", "test.echo", ["a"], tgt_type="compound")["r1"].ok


def test_a_device_without_the_grain_runs_alone(client):
    def span(ctx):
        began = time.monotonic()
        time.sleep(0.05)
        return [began, time.monotonic()]

    job = client.run("*", span, one_at_a_time_by="pair")
    assert job["router1"].value[1] <= min(job[name].value[0] for name in ("router2", "router3"))


def test_every_device_that_might_match_has_a_result(network):
    _, client = network(2)
    client.run("router1", "net.facts")
    job = client.run("vendor:Cisco", "net.facts", tgt_type="grain")
    assert [job[name].status for name in ("router1", "router2")] == ["ok", "skipped"]


def test_a_change_never_rests_on_a_cached_grain(network):
    lab, client = network(2)
    client.run("*", "net.facts")
    assert client.run("router1", "net.load_config", kwargs={"text": "hostname moved"}).ok
    source = {"template_source": "snmp-server location at-{{ grains.hostname }}"}
    with pytest.raises(UsageError, match="0 of 2"):
        client.run("hostname:router1", "net.load_template", kwargs=source, tgt_type="grain")
    assert client.run("router2", "net.load_config", kwargs={"text": "hostname other"}).ok
    assert client.run("*", "net.load_template", kwargs=source, one_at_a_time_by="hostname").ok
    assert "location at-other" in lab["router2"].running_config


def test_facts_refresh_the_cache_and_entries_expire(network):
    _, client = network(1)
    client.run("*", "grains.items")
    client.run("*", "net.load_config", kwargs={"text": "hostname moved"})
    client.run("*", "net.facts")
    assert client.preview("hostname:moved", tgt_type="grain") == ["router1"]
    for path in (client.config.cachedir / "grains").iterdir():
        path.write_text(json.dumps(json.loads(path.read_text()) | {"time": time.time() - 90000}))
    assert client.preview("hostname:moved", tgt_type="grain") == []
