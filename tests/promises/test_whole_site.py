"""A config folder and its cachedir, as the first release left them, open whole today.

That release ran the jobs in `JOBS` on the lab, whose configs before them are in site-1/configs/.
The files are never written again. They differ from its own only where they named their place: the
job store is an SQL dump with the folder as /srv/network, and `moved_in` restores the names that
are a hash of the folder.
"""

import contextlib
import hashlib
import json
import shutil
import sqlite3
import time
from pathlib import Path

import pytest
import yaml

from sproxy import Client
from sproxy.lab import Lab
from tests.server.conftest import Site, until

STORED = Path(__file__).with_name("site-1")
#: The records are filed by address. This port is below those that the system hands out.
PORT = 22509
DEVICES = {
    "router1": {},
    "router2": {},
    "switch1": {"driver": "eos"},
    "router3": {"driver": "junos"},
}
JOBS = ["grains.get", "snapshot.save", "net.load_template", "net.load_config", "net.load_config"]
CHANGES = {
    "router1": "ntp server 192.0.2.77",
    "router2": "snmp-server community hush-hush RO",  # a secret, so the record is sealed
    "switch1": "ntp server 192.0.2.77",
    "router3": "set system ntp server 192.0.2.77",
}


def first_config(name):
    return (STORED / "configs" / f"{name}.cfg").read_text()


def edit(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def moved_in(folder):
    shutil.copytree(STORED / "network", folder, dirs_exist_ok=True)
    cache, owner = folder / "cache", hashlib.sha256(bytes(folder)).hexdigest()[:16]
    for kind in ("snapshots", "scheduled"):
        (cache / kind / "FOLDER").rename(cache / kind / owner)
    for name in DEVICES:
        digest = hashlib.sha256(json.dumps([str(folder), name]).encode()).hexdigest()[:32]
        path = (cache / "grains" / f"{name}.json").rename(cache / "grains" / f"{digest}.json")
        edit(path, time=time.time() - 60)
    dump = cache / "jobs/jobs.sql"
    with contextlib.closing(sqlite3.connect(dump.with_suffix(".sqlite"))) as db:
        db.executescript(dump.read_text().replace("/srv/network", str(folder)))
    dump.unlink()


@pytest.fixture
def here(tmp_path):
    """The stored folder, and devices that hold what the release left on them."""
    with Lab(devices=DEVICES, port=PORT) as lab, contextlib.ExitStack() as stack:
        for name, change in CHANGES.items():
            if lab[name].running_config != first_config(name):  # the lab's own has changed since
                with Client(devices=lab.roster(), cachedir=tmp_path / "other") as client:
                    whole = {"text": first_config(name), "replace": True}
                    assert client.run(name, "net.load_config", [], whole).ok
            lab[name].configure(change, save=True)
        site = Site(tmp_path.resolve() / "network", lab, stack)
        moved_in(site.folder)
        yield site


def printed(process):
    assert (process.returncode, "Traceback" in process.stderr) == (0, False), process
    return json.loads(process.stdout)


def test_jobs_are_listed_and_shown_before_and_after_a_new_one(here):
    old = printed(here.ctl("jobs", "list", "--here", "--out", "json"))
    assert [job["function"] for job in reversed(old)] == JOBS
    assert {(job["status"], job["user"]) for job in old} == {("ok", "ops")}
    show = ("jobs", "show", old[2]["jid"], "--out", "json")
    shown = printed(here.ctl(*show))
    assert shown.keys() == {"router1", "switch1", "router3"}
    assert all("server 192.0.2.77" in value["diff"] for value in shown.values())

    assert Client(here.folder).run("router1", "test.version").ok  # this migrates the store
    assert printed(here.ctl("jobs", "list", "--here", "--out", "json"))[1:] == old
    assert printed(here.ctl(*show)) == shown


def test_grains_and_pillar_are_read_with_no_login(here):
    words = ("-C", "N@routers and I@ntp_server:192.0.2.77", "grains.get", "serial", "--no-connect")
    serials = printed(here.sproxy(*words, "--out", "json", "--static"))
    assert serials == {name: here.lab[name].serial for name in ("router1", "router2", "router3")}


def test_keys_are_trusted_and_the_snapshot_compares(here):
    with Client(here.folder, host_key_policy="strict") as client:
        same = client.run("*", "snapshot.diff", ["before"])
        assert same.ok and same.keys() == DEVICES.keys(), same
    here.lab["router1"].configure("interface GigabitEthernet0/1\n shutdown")
    here.lab["router2"].inject(host_key=1)
    with Client(here.folder) as client:
        job = client.run("router[12]", "snapshot.diff", ["before"])
    assert not job["router1"].ok and "GigabitEthernet0/1" in str(job["router1"].value)
    assert "has changed" in job["router2"].error


def test_each_record_rolls_its_device_back(here):
    assert all(device.running_config != first_config(device.name) for device in here.lab)
    results = printed(here.sproxy("*", "net.rollback", "--out", "json", "--static"))
    assert results.keys() == DEVICES.keys()
    for device in here.lab:
        assert device.running_config == device.startup_config == first_config(device.name)


def test_the_scheduled_commit_is_listed_and_made(here):
    [listed] = yaml.safe_load(here.ctl("serve", "--status").stdout)["scheduled_commits"]
    assert (listed["device"], listed["text"]) == ("router1", "ntp server 192.0.2.88")
    [waiting] = here.folder.glob(f"cache/scheduled/*/{listed['commit_id']}.waiting")
    edit(waiting, due=time.time())
    here.serve()
    until(waiting.with_suffix(".done").exists)
    assert "ntp server 192.0.2.88" in here.lab["router1"].startup_config
