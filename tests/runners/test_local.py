"""The local runner: deadlines, windows, interruptions and worker processes."""

import gc
import json
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from sproxy import Client
from sproxy.lab import Lab
from sproxy.lab.process import lab_folder

DUMMIES = {f"d{n}": {"proxytype": "dummy"} for n in range(10)}
MODULE = """
import os, re, signal, time

def work(ctx):
    kind = ctx.grains.get("does")
    if kind == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if kind == "freeze":
        re.match("(a+)+$", "a" * 60 + "b")
    while kind == "spin":
        pass
    if kind == "sleep":
        time.sleep(600)
    return os.getpid()
"""


def sproxy(*argv, limit=None):
    command = [Path(sys.executable).with_name("sproxy"), *map(str, argv), "--out", "json"]
    if limit:
        command = ["sh", "-c", f'ulimit -n {limit}; exec "$@"', "sh", *command]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    return json.loads(done.stdout)


def statuses(document):
    return {
        name: value.get("status", "ok") if isinstance(value, dict) else "ok"
        for name, value in document.items()
    }


@pytest.fixture
def folder(tmp_path):
    def write(**does):
        entries = {name: {"proxytype": "dummy", "grains": {"does": k}} for name, k in does.items()}
        (tmp_path / "roster").write_text(json.dumps(entries))
        (tmp_path / "sproxy.yaml").touch()
        (tmp_path / "_modules").mkdir()
        (tmp_path / "_modules/site.py").write_text(MODULE)
        return tmp_path

    return write


@pytest.mark.parametrize("fast", [True, False])
def test_the_deadline_holds_against_every_kind_of_hang(network, fast):
    hangs = {"silent": True, "hang": True, "hang_mid_reply": True, "drip": 1}
    devices = {"good": {}} | {name: {name: value} for name, value in hangs.items()}
    _, client = network(devices=devices, proxy={"fast": fast}, timeout=4)
    job = client.run("*", "net.arp")
    assert {name: job[name].status for name in job} == {"good": "ok"} | dict.fromkeys(
        hangs, "timeout"
    )
    assert "logging in" in job["silent"].error and "'show arp" in job["drip"].error


def test_a_module_that_sleeps_or_spins_times_out(folder):
    found = sproxy("-c", folder(a="sleep", b="spin", c=None), "*", "site.work", "-t", 2)
    assert statuses(found) == {"a": "timeout", "b": "timeout", "c": "ok"}


def test_a_spinning_thread_is_ended_in_the_callers_process():
    def spin(ctx):
        while True:
            pass

    assert Client(devices=DUMMIES).run("d1", spin, timeout=0.2)["d1"].status == "timeout"
    for thread in threading.enumerate():
        if thread.name.startswith("sproxy"):
            thread.join(20)
            assert not thread.is_alive()


@pytest.mark.parametrize(("fault", "status"), [("die", "failed"), ("freeze", "timeout")])
def test_a_lost_worker_costs_only_its_devices_in_flight(folder, fault, status):
    found = sproxy("-c", folder(a=None, b=fault, c=None), "*", "site.work", "-b", 1, "-t", 2)
    assert statuses(found) == {"a": "ok", "b": status, "c": "ok"}
    assert "worker process" in found["b"]["comment"] and found["a"] != found["c"]


def test_work_spreads_over_processes(folder):
    found = sproxy("-c", folder(**dict.fromkeys("abcdef")), "*", "site.work", "--processes", 3)
    assert len(set(found.values())) == 3


def test_one_lockout_limit_holds_for_all_processes(tmp_path):
    with Lab(30) as lab:
        for device in lab:
            device.inject(wrong_password=True)
        found = sproxy("-c", lab.write_config(tmp_path), "*", "net.arp", "--processes", 3)
        assert Counter(statuses(found).values()) == {"auth_failed": 3, "skipped": 27}
        assert len(lab.record.passwords) == 3


@pytest.mark.parametrize("flags", [["--concurrency", 20], []])
def test_many_devices_under_a_low_descriptor_limit(tmp_path, flags):
    with Lab(600 if flags else 200) as lab:
        found = sproxy("-c", lab.write_config(tmp_path), "*", "net.arp", *flags, limit=128)
        assert Counter(value["result"] for value in found.values()) == {True: len(lab)}
        assert not flags or lab.record.peak_sessions <= 20


@pytest.mark.parametrize("batch", [3, "30%"])
def test_the_window_slides(batch):
    running, peaks, others_done = set(), [], threading.Event()

    def work(ctx):
        running.add(ctx.name)
        peaks.append(len(running))
        if ctx.name == "d9":
            others_done.set()
        slid = others_done.wait(20) if ctx.name == "d0" else time.sleep(0.02) is None
        running.remove(ctx.name)
        return slid

    job = Client(devices=DUMMIES).run("*", work, batch_size=batch)
    assert all(result.value for result in job.values()) and max(peaks) <= 3


def test_batch_wait_rests_each_slot():
    job = Client(devices=DUMMIES).run(
        "d[01]", lambda ctx: time.monotonic(), batch_size=1, batch_wait=0.3
    )
    assert job["d1"].value - job["d0"].value >= 0.3


def test_failhard_skips_what_has_not_started():
    job = Client(devices=DUMMIES).run(
        "*", lambda ctx: 1 / (ctx.name != "d2"), batch_size=1, failhard=True
    )
    assert [result.status for result in job.values()] == ["ok"] * 2 + ["failed"] + ["skipped"] * 7


def test_cancelling_keeps_finished_results_and_closes_sessions(network):
    lab, client = network(devices={"a": {}, "b": {"hang_mid_reply": True}, "c": {}, "d": {}})
    lab["c"].inject(hang=True)
    with client.stream("*", "net.arp", batch_size=2) as run:
        first = next(run)
        run.cancel()
        rest = {result.device: result.status for result in run}
    assert (first.device, first.status) == ("a", "ok")
    assert rest == {"b": "failed", "c": "skipped", "d": "skipped"}
    assert eventually(lambda: lab.record.open_sessions == 0)


def eventually(condition):
    return any(condition() or time.sleep(0.05) for _ in range(200))


def test_a_thousand_devices_a_fifth_of_them_faulty():
    faults = {
        "refuse": "unreachable",
        "weakest_only": "unreachable",
        "wrong_password": "auth_failed",
        "silent": "timeout",
        "hang": "timeout",
        "hang_mid_reply": "timeout",
        "drip": "timeout",
        "drop_mid_reply": "failed",
        "reject_show": "failed",
        "host_key": "failed",
    }
    with Lab(1000) as lab:
        client = Client(devices=lab.roster(), timeout=12, concurrency=200)
        wanted = dict.fromkeys(lab.devices, "ok")
        faulty = {name: list(faults)[n % 10] for n, name in enumerate(list(lab.devices)[4::5])}
        assert client.run([name for name in faulty if faulty[name] == "host_key"], "test.ping").ok
        for name, fault in faulty.items():
            lab[name].inject(**{fault: True})
            wanted[name] = faults[fault]
        gc.collect()
        gc.disable()  # nothing may depend on the collector to be closed
        try:
            eventually(lambda: lab.record.open_sessions == 0)
            before = threading.active_count(), len(os.listdir("/proc/self/fd"))
            job = client.run("*", "net.arp")
            assert {name: result.status for name, result in job.items()} == wanted
            assert eventually(lambda: lab.record.open_sessions == 0)
            assert eventually(
                lambda: (
                    threading.active_count() <= before[0]
                    and len(os.listdir("/proc/self/fd")) <= before[1]
                )
            )
        finally:
            gc.enable()


def test_the_lab_in_its_own_process_sees_a_prompt_exit():
    with lab_folder(5, faults=["hang:1", "drip:1"]) as config:
        found = sproxy("-c", config, "*", "net.arp", "-t", 3)
    assert Counter(statuses(found).values()) == {"ok": 3, "timeout": 2}


def test_a_partial_value_that_cannot_be_copied_does_not_stop_the_deadline():
    def work(ctx):
        endless = []
        endless.append(endless)
        ctx.link.partial = lambda error: endless
        ctx.call("test.sleep", 600)

    assert Client(devices=DUMMIES).run("d1", work, timeout=0.5)["d1"].status == "timeout"


def test_a_slow_signal_handler_does_not_hang_the_job():
    script = """
import signal, time
from sproxy import Client
signal.signal(signal.SIGALRM, lambda *_: time.sleep(0.08))
client = Client(devices=dict.fromkeys("ab", {"proxytype": "dummy"}), job_history=False)
signal.setitimer(signal.ITIMER_REAL, 0.1, 0.11)
job = client.run("*", "test.ping", batch_size=1, batch_wait=1)
signal.setitimer(signal.ITIMER_REAL, 0)
print(job.ok)
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60) == b"True\n"
