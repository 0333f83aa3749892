"""A link between two real FRRouting routers is renumbered at both ends, or at neither."""

import json

import pytest

from sproxy import Client

FIRST = """
{% set me, peer = (1, 2) if grains.id == "r1" else (2, 1) %}
interface eth0
 ip address 192.0.2.{{ me }}/30
router bgp 6500{{ me }}
 bgp router-id 198.51.100.{{ me }}
 no bgp ebgp-requires-policy
 neighbor 192.0.2.{{ peer }} remote-as 6500{{ peer }}
 neighbor 192.0.2.{{ peer }} timers connect 1
"""
RENUMBERED = """
{% set me, peer = (1, 2) if grains.id == "r1" else (2, 1) %}
interface eth0
 no ip address 192.0.2.{{ me }}/30
 ip address 203.0.113.{{ me }}/30
router bgp 6500{{ me }}
 no neighbor 192.0.2.{{ peer }}
 neighbor 203.0.113.{{ peer }} remote-as {{ 65009 if me == 2 and wrong_as else 65000 + peer }}
 neighbor 203.0.113.{{ peer }} timers connect 1
{{ " nonsense" if me == 2 and bad_line else "" }}
"""
CHECK = """
import json, time

def up(ctx, wait: float):
    command, limit = "show bgp ipv4 unicast summary json", time.monotonic() + wait
    while time.monotonic() < limit:
        peers = json.loads(ctx.call("net.cli", command)["out"][command]).get("peers", {})
        if found := [name for name, peer in peers.items() if peer["state"] == "Established"]:
            return found
        time.sleep(0.1)
    return False
"""


@pytest.fixture
def client(frr, tmp_path):
    (tmp_path / "_modules").mkdir()
    (tmp_path / "_modules/peering.py").write_text(CHECK)
    (tmp_path / "roster").write_text(json.dumps(frr))
    with Client(tmp_path) as client:
        yield client


def test_a_link_is_renumbered_at_both_ends_or_at_neither(client):
    def values(function, *args, **kwargs):
        job = client.run("*", function, args, kwargs)
        job.raise_on_error()
        return [result.value for result in job.values()]

    def renumber(wait, wrong_as=False, bad_line=False):
        options = {"template_source": RENUMBERED, "wrong_as": wrong_as, "bad_line": bad_line}
        check = {"verify": f"peering.up {wait}", "verify_on": "r2"}
        return client.run("*", "net.load_template", (), options, atomic=True, **check)

    values("net.load_template", template_source=FIRST)
    assert values("peering.up", 30) == [["192.0.2.2"], ["192.0.2.1"]]
    first = values("net.cli", "show running-config")
    for fault, said in (("bad_line", "nonsense"), ("wrong_as", "r2 failed the check")):
        job = renumber(2, **{fault: True})
        assert said in job["r2"].error and not job["r1"].ok, job["r2"].error
        assert values("net.cli", "show running-config") == first
        assert values("peering.up", 30) == [["192.0.2.2"], ["192.0.2.1"]]
    renumber(30).raise_on_error()
    assert values("peering.up", 30) == [["203.0.113.2"], ["203.0.113.1"]]
