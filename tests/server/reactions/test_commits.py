"""`commit_in` and `commit_at`."""

import json
import shutil
import time
from datetime import datetime
from pathlib import Path

import pytest
import yaml

from sproxy import Client
from sproxy.changes.scheduled.store import Commit, Store
from sproxy.changes.scheduled.times import due_time
from sproxy.core.errors import ConfigError, Refused
from tests.server.conftest import until
from tests.server.test_api import Api

NOON = datetime(2030, 1, 15, 12).timestamp()


def run(here, function, *args, **kwargs):
    return Client(here.folder).run("router1", function, args, kwargs)["router1"].value


def load(here, n, **options):
    return run(here, "net.load_config", text=f"ntp server 192.0.2.{n}", **options)


def make_due(store, id, ago=0):
    path = store.path(id, "waiting")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"due": time.time() - ago}))


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("13:30", 1.5),
        ("1pm", 1),
        ("1am", 13),
        ("12am", 12),
        ("12:00", 24),
        ("2030-01-16 00:00", 12),
    ],
)
def test_times(text, hours):
    assert due_time(None, text, NOON) == NOON + hours * 3600


@pytest.mark.parametrize("text", ["5", "25:00", "13pm", "2030-01-16", "2020-01-01T00:00Z", "soon"])
def test_bad_times(text):
    with pytest.raises(Refused, match="commit_at"):
        due_time(None, text, NOON)


def test_format_1(folder):
    store = Store(folder("").config)
    shutil.copytree(Path(__file__).parent / "data", store.folder)
    assert store.read("0123456789ab", "waiting") == Commit(
        "0123456789ab", "router1", "192.0.2.11:22", 1893456000.5, ["ntp server 192.0.2.1"],
        False, None, "300s", "net.facts", 60, False,
    )  # fmt: skip
    store.path("0123456789ab", "waiting").write_text('{"version": 3}')
    with pytest.raises(ConfigError, match="format 3"):
        store.read("0123456789ab", "waiting")


def test_scheduling_refusing_and_cancelling(site):
    here = site(1)
    router, store = here.lab["router1"], Store(Client(here.folder).config)
    assert "no server is running" in load(here, 1, commit_in="1h")["comment"]
    here.sproxy("--warm", "router1", "test.version")
    assert "ends when it is idle" in load(here, 1, commit_in="1h")["comment"]
    here.serve()
    assert load(here, 1, commit_in="1h", test=True)["comment"] == "Configuration discarded."
    secret = run(here, "net.load_config", text="snmp-server community hush RO", commit_in="1h")
    assert "stored on disk" in secret["comment"] and not store.ids("waiting")

    later = {"text": "vlan 5", "commit_in": "1h"}
    for limit in ({"canary": 1}, {"max_failures": 1}, {"one_at_a_time_by": "site"}):
        result = Client(here.folder, **limit).run("router1", "net.load_config", (), later)
        assert f"{next(iter(limit))} cannot" in result["router1"].error
    assert not store.ids("waiting")

    id = load(here, 1, commit_in="1h")["commit_id"]
    [listed] = yaml.safe_load(here.ctl("serve", "--status").stdout)["scheduled_commits"]
    assert (listed["commit_id"], listed["device"]) == (id, "router1")
    assert listed["text"] == "ntp server 192.0.2.1"
    assert store.path(id, "waiting").stat().st_mode & 0o77 == 0
    assert "no scheduled commit was" in run(here, "net.cancel_commit", "0123")["comment"]
    assert run(here, "net.cancel_commit", id, test=True)["result"] and store.ids("waiting") == [id]
    assert run(here, "net.cancel_commit", id)["result"] and not store.ids("waiting")
    assert not run(here, "net.cancel_commit", id)["result"]

    here.write("s.sls", "a: {netconfig.managed: [template_source: vlan 5, commit_in: 1h]}")
    (state,) = run(here, "state.apply", "s").values()
    assert state["result"] is None and store.ids("waiting") == [state["commit_id"]]
    assert run(here, "net.cancel_commit")["result"] and not store.ids("waiting")
    assert not router.record.writes

    done = here.events("sproxy/commit/*/done")
    id = load(here, 2, commit_in="1s")["commit_id"]
    assert done.next()["data"]["commit_id"] == id and "192.0.2.2\n" in router.startup_config

    edits = here.events("sproxy/config/*")
    id = load(here, 3, commit_in="1h")["commit_id"]
    here.configure(cachedir="elsewhere")
    assert "cancel them" in edits.next()["data"]["error"]
    store.cancel("router1", id, False)
    assert edits.next(10)["tag"] == "sproxy/config/reloaded"


def test_many_devices_schedule_at_once_on_a_slow_roster(site):
    here = site(4)
    slow = (
        f"import time\n\ndef devices(ctx):\n    time.sleep(0.3)\n    return {here.lab.roster()}\n"
    )
    here.write("_roster/slow.py", slow)
    here.configure(roster="slow")
    here.serve()
    options = {"text": "ntp server 192.0.2.1", "commit_in": "1h"}
    Client(here.folder).run("*", "net.load_config", kwargs=options).raise_on_error()


def test_a_commit_that_is_given_up_on_ends_as_unknown(site):
    here = site(1)
    here.write("_modules/stuck.py", "import time\n\ndef check(ctx):\n    time.sleep(600)\n")
    here.serve()
    store = Store(Client(here.folder).config)
    id = load(here, 1, commit_in="1h", verify="stuck.check")["commit_id"]
    here.stop()
    path = store.path(id, "waiting")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"due": time.time(), "timeout": 4}))
    here.serve()
    until(lambda: store.state(id) not in ("waiting", "started"))
    if "192.0.2.1\n" in here.lab["router1"].running_config:  # unless time was up before that
        assert store.state(id) == "unknown"


def test_a_commit_is_made_only_if_its_token_still_allows_it(site):
    names = ("kept", "gone", "reader", "moved")
    here = site(1, api={"tokens": [{"name": n, "token": f"{n}-0123456789"} for n in names]})
    store, ids = Store(Client(here.folder).config), []
    server = here.serve("--listen", "0")
    for number, name in enumerate(names, start=101):
        later = {"text": f"ntp server 192.0.2.{number}", "commit_in": "1h"}
        job = Api(here, name).run("router1", "net.load_config", kwarg=later)[1]
        ids.append(job["results"]["router1"]["value"]["commit_id"])
    server.kill()
    server.wait()
    left = {"kept": {"targets": "r*"}, "reader": {"read_only": True}, "moved": {"targets": "s*"}}
    unset = {"token": "sdb://env/UNSET"}  # a server without the API has no need of the secrets
    here.configure(api={"tokens": [{"name": n} | unset | limit for n, limit in left.items()]})
    for id in ids:
        make_due(store, id)
    here.serve()
    until(lambda: all(store.state(id) not in ("waiting", "started") for id in ids))
    assert [store.state(id) for id in ids] == ["done", "failed", "failed", "failed"]
    assert here.lab.record.commits == 1 and "'gone' is withdrawn" in here.log.read_text()


def test_restarts(site):
    here = site(1)
    router, store = here.lab["router1"], Store(Client(here.folder).config)
    server = here.serve()
    kept, late, cut = (load(here, n, commit_in="1h")["commit_id"] for n in (101, 102, 103))
    server.kill()
    server.wait()
    left = here.ctl("serve", "--status")
    assert left.returncode == 1 and "each is missed unless" in left.stderr
    listed = yaml.safe_load(left.stdout)["scheduled_commits"]
    assert [each["commit_id"] for each in listed] == [kept, late, cut]
    make_due(store, kept, 5)
    make_due(store, late, 3600)
    make_due(store, cut)
    router.inject(hang_on_config="192.0.2.103")
    server = here.serve()
    until(lambda: any("192.0.2.103" in line for line in router.record.commands))
    server.kill()
    server.wait()
    assert f"{late} on router1: missed" in here.log.read_text()
    router.heal()
    here.serve()
    until(lambda: f"{cut} on router1: unknown" in here.log.read_text())
    assert [store.state(id) for id in (kept, late, cut)] == ["done", "missed", "unknown"]
    sent = [sum(f"192.0.2.{n}" in line for line in router.record.commands) for n in (101, 102, 103)]
    assert sent == [1, 0, 1]


def test_a_scheduled_commit_removes_the_strays_of_its_time(site):
    here = site(1)
    router, store = here.lab["router1"], Store(Client(here.folder).config)
    here.serve()
    id = load(here, 1, commit_in="1h", owns="ntp server")["commit_id"]
    router.configure("ntp server 192.0.2.99", save=True)
    here.stop()
    make_due(store, id)
    here.serve()
    until(lambda: store.state(id) == "done")
    servers = [row for row in router.running_config.splitlines() if row.startswith("ntp server")]
    assert servers == ["ntp server 192.0.2.1"]
