"""The journal is the caller's, and the lock holds among callers, workers and local jobs."""

import queue
import re
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest

from sproxy import Client
from sproxy.changes.journal.entry import Entry, Record, Records, State
from sproxy.changes.journal.locks import Loan
from sproxy.changes.journal.store import Store
from sproxy.cli import ctl
from tests.runners.celery.conftest import until

VLANS = "vlan 30\nvlan 31\nvlan 32"


def jobs(here, *words):
    return ctl.run(["-c", str(here.folder), "jobs", *words])


def load(client, text, target="r0", **settings):
    return client.run(target, "net.load_config", kwargs={"text": text}, **settings)


def at(device, command, act):
    """Call `act` once, before the device acts on a command. Gives an event that is then set."""
    done = threading.Event()

    def watch(line):
        if re.search(command, line) and not done.is_set():
            act()
            done.set()

    device.replies = watch
    return done


def waits(client, **settings):
    result = load(client, "vlan 40", timeout=1.5, **settings)["r0"]
    return result.status == "timeout" and "waiting for another job" in result.error


def test_the_record_is_with_the_caller_first_and_either_runner_rolls_back(cluster):
    here = cluster(2)
    workers = here.workers("default", "default")
    client, r0 = here.client(), here.lab["r0"]
    first, seen = [device.running_config for device in here.lab], []
    store = Store(client.config.cachedir)
    at(r0, "^configure", lambda: seen.append(store.latest({"r0"}, str(here.folder))))
    secret = load(client, "snmp-server community hush-hush RO", "*")
    assert secret.ok and (seen[0].jid, seen[0].state) == (secret.jid, State.UNFINISHED)
    assert not any(list(worker.home.rglob("*journal*")) for worker in workers)

    assert load(client, "vlan 30", runner="local").ok
    latest = client.run("*", "net.rollback")
    assert latest.ok and "Left alone" in latest["r1"].value["comment"]
    assert "vlan 30" not in r0.running_config
    assert jobs(here, "rollback", secret.jid) == 0
    assert [device.startup_config for device in here.lab] == first

    assert load(client, VLANS, "*").ok and jobs(here, "rollback", "last", "--runner=local") == 0
    assert [device.startup_config for device in here.lab] == first

    shutil.rmtree(client.config.cachedir / "changes")
    (client.config.cachedir / "changes").write_text("in the way")
    refused = load(client, VLANS)["r0"]
    assert "on the caller, the journal" in refused.error and r0.running_config == first[0]


def test_a_dead_workers_change_is_unfinished_and_its_lock_is_freed(cluster):
    here = cluster(1)
    [worker] = here.workers("default")
    client, r0 = here.client(), here.lab["r0"]
    first = r0.running_config
    at(r0, "vlan 31", worker.kill)
    job = load(client, VLANS)
    assert job["r0"].effect == "unknown" and "vlan 30" in r0.running_config
    assert f"sproxyctl jobs rollback {job.jid}" in job["r0"].error
    here.workers("default")
    assert f"sproxyctl jobs rollback {job.jid}" in load(client, "vlan 40")["r0"].error
    assert jobs(here, "accept", job.jid) == jobs(here, "rollback", job.jid) == 0
    assert r0.running_config == r0.startup_config == first


@pytest.mark.parametrize("last", ["vlan 33", "bogus"])
def test_a_worker_whose_caller_is_killed_keeps_the_device_and_finishes_or_undoes(cluster, last):
    here = cluster(1, celery={"broker_timeout": 2})
    [worker] = here.workers("default")
    r0, first = here.lab["r0"], here.lab["r0"].running_config
    killed = at(r0, "vlan 31", lambda: (command.kill(), worker.send_signal(signal.SIGSTOP)))
    command = here.sproxy("r0", "net.load_config", f"text={VLANS}\n{last}")
    assert killed.wait(60) and command.wait()
    assert waits(here.client(), runner="local") and jobs(here, "accept", "last") == 1
    worker.send_signal(signal.SIGCONT)
    until(lambda: not r0.record.open_sessions)
    assert r0.running_config == first if last == "bogus" else last in r0.startup_config
    assert jobs(here, "rollback", "last", "--runner=local") == 0
    assert r0.running_config == r0.startup_config == first


def test_a_lent_lock_is_not_taken_while_the_broker_cannot_be_asked(cluster):
    here = cluster(1)
    client, r0 = here.client(), here.lab["r0"]
    store = Store(client.config.cachedir)
    assert store.try_lock("r0", f"127.0.0.1:{r0.port}", "gone", Loan("celery", str(here.folder)))
    store.unlock("r0", "gone", keep_loan=True)
    here.kill_broker()
    error = load(client, VLANS, runner="local")["r0"].error
    assert "may still be changing this device" in error and not r0.record.writes
    for path in re.search(r"delete (.*)", error)[1].split(" and "):
        Path(path).unlink()
    assert load(client, VLANS, runner="local").ok


def test_no_answer_from_the_caller_means_no_change(cluster):
    here = cluster(1, celery={"broker_timeout": 2})
    here.workers("default")
    r0 = here.lab["r0"]
    r0.configure("vlan 9", save=True)
    stopped = at(r0, "show startup-config", lambda: command.send_signal(signal.SIGSTOP))
    command = here.sproxy("r0", "net.load_config", f"text={VLANS}")
    assert stopped.wait(60)
    until(lambda: not r0.record.open_sessions)
    command.send_signal(signal.SIGCONT)
    assert command.wait(60) == 1 and "the caller that keeps it is silent" in command.log()
    assert not r0.record.writes and load(here.client(), VLANS).ok


def test_a_live_holder_keeps_the_device_from_everybody(cluster, tmp_path, monkeypatch):
    here = cluster(1)
    [holder] = here.workers("default")
    client = here.client()
    with ThreadPoolExecutor() as pool:
        try:
            job = pool.submit(client.run, "r0", "probe.change", [str(here.root)], timeout=120)
            until(here.starts)
            assert waits(client, runner="local")
            monkeypatch.setenv("HOME", str(tmp_path / "another machine"))
            with Client(here.folder) as other:
                assert waits(other), "on the same worker"
                here.kill_broker()
                here.start_broker()
                until(lambda: here.redis.smembers("sproxy2:holders"))
                holder.send_signal(signal.SIGSTOP)
                here.workers("default")
                until(lambda: len(here.redis.keys("sproxy2:worker:*")) == 1)
                assert waits(other), "on another worker, while the holder misses its beats"
                assert "vlan 40" not in here.lab["r0"].running_config
                holder.kill()
                assert load(other, "vlan 40").ok
        finally:
            holder.kill()
    assert job.result()["r0"].effect == "unknown"


def test_a_worker_waits_for_a_local_job(cluster):
    here = cluster(1)
    here.workers("default")
    client = here.client()

    def hold(ctx):
        ctx.call("net.load_config", text="vlan 30")
        return waits(client)

    assert client.run("r0", hold, runner="local")["r0"].value is True
    assert load(client, "vlan 40").ok


@pytest.fixture
def served():
    """A caller's journal, in a job on r1 of which `worker` has been given r1."""
    from sproxy_runners.celery.journal_server import JournalServer

    ctx = Client(devices={}).context()
    ctx.jid, ctx.targets = "2", ["r1"]
    store, server, answers = Store(ctx.config.cachedir), JournalServer(ctx), queue.Queue()
    server.allow("worker", ["r1"])

    def ask(number, device, *call, worker="worker"):
        server.hear(worker, [number, device, msgspec.to_builtins(list(call))], answers.put)
        return answers.get(timeout=30)[1:]

    assert ask(0, "r1", "lock", "a1") == [None, True]
    yield store, ask
    server.close()
    store.close()


EMPTY = Records(Record(), Record())


def test_the_caller_serves_only_the_devices_that_it_gave_to_that_worker(served):
    store, ask = served
    others = Entry(id="c2", jid="1", device="r2", address="a2")
    earlier = Entry(id="c1", jid="1", device="r1", address="a1")
    for entry in (earlier, others):
        store.put(entry, EMPTY)
    refused = [
        ("r2", "lock", "a2"),
        ("r2", "entries", "a2"),
        ("r1", "lock", "a2"),
        ("r1", "record", "c2"),
        ("r1", "remove", "c2"),
        ("r1", "remove", "c1"),
        ("r1", "put", others, None),
        ("r1", "put", earlier, EMPTY),
        ("r1", "put", Entry(id="c2", jid="2", device="r1", address="a1"), EMPTY),
        ("r1", "put", Entry(id="c3", jid="1", device="r1", address="a1"), EMPTY),
        ("r1", "put", "nonsense", None),
        ("r1", "close"),
    ]
    for number, call in enumerate(refused, 1):
        assert ask(number, *call)[0], call
    assert ask(20, "r1", "entries", "a1", worker="stranger")[0]
    assert ask(21, None, "latest", worker="stranger")[0]
    assert [entry["id"] for entry in ask(22, None, "of_job", "1")[1]] == ["c1"]
    assert store.of_job("1") == [earlier, others] and not store.of_job("2")


def test_a_call_that_the_broker_brings_back_does_not_count(served):
    store, ask = served
    begun = Entry(id="c1", jid="2", device="r1", address="a1")
    ask(1, "r1", "put", begun, EMPTY)
    ask(2, "r1", "put", msgspec.structs.replace(begun, state=State.APPLIED), EMPTY)
    ask(1, "r1", "put", begun, EMPTY)
    assert store.find("c1").state is State.APPLIED


def test_a_plan_lands_on_all_or_none(cluster):
    here = cluster(2)
    here.workers("default", "default")
    client, plan = here.client(), here.root / "plan.json"
    assert load(client, "vlan 30", "*", save_plan=plan).ok
    here.lab["r1"].inject(reject_config="vlan 30")
    assert client.apply_plan(plan, atomic=True)["r0"].effect == "undone"
    assert not any("vlan 30" in device.running_config for device in here.lab)
    here.lab["r1"].heal()
    client.apply_plan(plan, atomic=True, verify="check.interfaces Gi0/0").raise_on_error()
    assert all("vlan 30" in device.startup_config for device in here.lab)


def test_a_worker_removes_strays_and_the_caller_takes_that_back(cluster):
    here = cluster(1)
    here.workers("default")
    client, r0 = here.client(), here.lab["r0"]
    first = r0.running_config
    owning = {"text": "ntp server 192.0.2.1", "owns": ["ntp server"]}
    assert client.run("r0", "net.load_config", kwargs=owning).ok
    assert re.findall("ntp server .*", r0.running_config) == ["ntp server 192.0.2.1"]
    assert client.run("r0", "net.rollback").ok and r0.running_config == first
