"""snapshot.*, and the stored format."""

import json
import random
from pathlib import Path

import pytest

from sproxy.checks.sections import differences, parse_routes, route_table
from tests.conftest import platform

FORMAT_1 = Path(__file__).parents[1] / "data" / "snapshots"
SHUT = "interface GigabitEthernet0/1\n shutdown"


def test_losses_fail_and_gains_are_reported(router):
    lab, run = router
    assert run("snapshot.save", "before").ok
    lab.booted -= 99999
    assert run("snapshot.diff", "before", strict=True).value["differences"] == {}
    lab["router2"].configure(SHUT)
    result = run("snapshot.diff", "before")
    found = result.value["differences"]
    assert not result.ok and "bgp: lost 198.51.100.2" in result.error
    assert found["interfaces"] == {
        "lost": {"GigabitEthernet0/1": {"before": "up", "after": "down"}}
    }
    assert len(found["lldp"]["lost"]) == 1 and "198.51.100.0/30" in found["routes"]["lost"]
    assert found["routes"]["changed"]["198.51.100.102/32"]["after"] == "B via 198.51.100.6"

    assert run("snapshot.save", "during", sections="bgp").ok
    logins = lab.record.logins
    assert not run("snapshot.diff", "before", "during", sections="bgp").ok
    gained = run("snapshot.diff", "during", "before")
    assert gained.ok and "gained 198.51.100.2" in gained.value["comment"]
    assert not run("snapshot.diff", "during", "before", strict=True).ok
    before, during = run("snapshot.list").value
    assert (before["name"], during["name"], during["sections"]) == ("before", "during", ["bgp"])
    assert during["time"] == gained.value["since"]
    assert run("snapshot.delete", "during").ok and run("snapshot.list").value == [before]
    assert lab.record.logins == logins and not lab.record.writes


def test_format_1_is_read_and_written(router):
    _, run = router
    assert run("snapshot.diff", "before", directory=str(FORMAT_1), strict=True).ok
    path = Path(run("snapshot.save", "before").value["path"])
    sample = json.loads((FORMAT_1 / "before" / "router1.json").read_text())
    assert json.loads(path.read_text()) | {"time": sample["time"]} == sample
    assert [each.stat().st_mode & 0o077 for each in (path, *path.parents[:4])] == [0] * 5


def test_a_failed_read_or_a_dry_run_keeps_the_snapshot(router):
    lab, run = router
    path = Path(run("snapshot.save", "before").value["path"])
    saved = path.read_bytes()
    lab["router2"].configure(SHUT)
    assert "dry run" in run("snapshot.save", "before", test=True, replace=True).value["comment"]
    assert run("snapshot.delete", "before", test=True).ok
    assert "pass replace=true" in run("snapshot.save", "before").error
    for fault in ("reject_show", "drop_mid_reply"):
        lab["router1"].heal()
        lab["router1"].inject(**{fault: True})
        assert not run("snapshot.save", "before", replace=True).ok
        assert not run("snapshot.diff", "before").ok
    assert path.read_bytes() == saved


def test_a_feature_that_is_off_is_named_and_one_that_went_off_fails(router):
    lab, run = router
    run("snapshot.save", "on")
    lab["router1"].replies = lambda c: "% Invalid input detected" if "lldp" in c else None
    assert "Left out lldp" in run("snapshot.save", "off").value["comment"]
    assert "Not in the snapshot: lldp" in run("snapshot.diff", "off").value["comment"]
    assert run("snapshot.save", "off", replace=True).ok
    assert "the older snapshot was kept" in run("snapshot.save", "on", replace=True).error
    assert "lldp: the device rejected" in run("snapshot.diff", "on").error
    assert "nothing was saved" in run("snapshot.save", "x", sections="bgp,lldp").error
    run("snapshot.save", "empty", sections="bgp", on="switch1")
    assert "nothing to compare" in run("snapshot.diff", "empty", on="switch1").error


def test_arguments_that_cannot_work_are_refused(router):
    _, run = router
    assert "itself" in run("snapshot.diff", "before", "before", directory=str(FORMAT_1)).error
    assert "no effect" in run("snapshot.diff", "before", "after", wait=5).error
    for directory in ("", "salt://saved"):
        assert "not a folder's path" in run("snapshot.save", "a", directory=directory).error


def test_names_stay_in_the_folder(network, tmp_path):
    from sproxy import Client

    lab, _ = network(1)
    folder = tmp_path / "a" / "b"
    with Client(devices={"../../r": lab.roster()["router1"]}) as client:
        for name in ("..", "../../x", "/abs", "*", "n" * 999):
            options = {"directory": str(folder), "sections": "interfaces"}
            assert client.run("*", "snapshot.save", [name], options).ok
            assert client.run("*", "snapshot.diff", [name], options).ok
        assert not client.run("*", "snapshot.save", [""], options).ok
    assert [path.parent.parent for path in tmp_path.rglob("*.json")] == [folder] * 5


@pytest.mark.parametrize(
    "change, said",
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: text.replace('"up"', "1"), "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "upgrade sproxy"),
    ],
)
def test_a_damaged_snapshot_is_refused(router, write, change, said):
    lab, run = router
    text = change((FORMAT_1 / "before" / "router1.json").read_text())
    folder = str(write({"before/router1.json": text}))
    assert said in run("snapshot.diff", "before", directory=folder).error
    assert "did you mean 'before'" in run("snapshot.diff", "befor", directory=str(FORMAT_1)).error
    assert lab.record.connections == 0


def test_routes_keep_their_vrf_and_every_hop_and_lose_their_age():
    reply = """Gateway of last resort is not set

O        192.0.2.0/24 [110/2] via 198.51.100.6, 00:01:02, GigabitEthernet0/2
                      [110/2] via 198.51.100.2, 3d04h, GigabitEthernet0/1

Routing Table: RED
Gateway of last resort is 203.0.113.1 to network 0.0.0.0

S*    0.0.0.0/0 [1/0] via 203.0.113.1
"""
    assert route_table(parse_routes(platform("cisco_ios"), reply)) == {
        "192.0.2.0/24": "O via 198.51.100.2 GigabitEthernet0/1, "
        "O via 198.51.100.6 GigabitEthernet0/2",
        "RED/0.0.0.0/0": "S via 203.0.113.1",
    }


def test_a_loss_is_a_gain_seen_backwards():
    chance = random.Random(1)
    for _ in range(200):
        a, b = (
            {key: chance.choice(["up", "down", "x"]) for key in chance.sample("abcde", 3)}
            for _ in range(2)
        )
        assert differences(a, a) == {}
        assert set(differences(a, b).get("lost", ())) == set(differences(b, a).get("gained", ()))
