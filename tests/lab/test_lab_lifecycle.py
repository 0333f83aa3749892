"""Starting and stopping: in a thread, in a child process, and from the command line."""

import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import yaml

from sproxy.core.errors import UsageError
from sproxy.lab import Lab
from sproxy.lab.cli import apply_fault
from sproxy.lab.process import lab_folder
from tests.lab.helpers import console, eventually


def roster_in(folder):
    return yaml.safe_load((Path(folder) / "roster").read_text())


def answers(entry):
    try:
        with socket.create_connection((entry["host"], entry["port"]), 20) as sock:
            return sock.recv(4) == b"SSH-"
    except ConnectionError:
        return False


def test_the_default_devices(lab):
    roster = lab.roster()
    assert list(roster) == ["router1", "router2", "router3", "switch1", "switch2"]
    assert roster["router1"]["grains"] == {"role": "router", "site": "lon", "pair": "lon-router"}
    assert len({entry["port"] for entry in roster.values()}) == 5


def test_sessions_are_counted(lab):
    with console(lab["router1"]), console(lab["router1"]), console(lab["switch1"]):
        assert (lab["router1"].record.open_sessions, lab.record.open_sessions) == (2, 3)
    eventually(lambda: lab.record.open_sessions == 0)
    assert (lab.record.peak_sessions, lab.record.logins, len(lab.record.commands)) == (3, 3, 3)
    lab.record.clear()
    assert (lab.record.peak_sessions, lab.record.commands) == (0, [])


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs /proc")
def test_a_stopped_lab_leaves_nothing_behind():
    descriptors, threads = set(os.listdir("/proc/self/fd")), set(threading.enumerate())
    with Lab(50, devices={"router2": {"silent": True}}) as lab:
        clients = [socket.create_connection((lab.host, lab[f"router{n}"].port)) for n in (1, 2)]
        eventually(lambda: lab.record.connections == 2)
    for client in clients:
        client.close()
    assert len(os.listdir("/proc/self/fd")) <= len(descriptors)
    assert set(threading.enumerate()) <= threads


def test_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with Lab(1, ipv6=True) as lab:
        assert lab.host == "::1" and answers(lab.roster()["router1"])


@pytest.mark.parametrize(
    "options",
    [
        {"count": 0},
        {"count": 10_001},
        {"latency": -1},
        {"devices": ["../x"]},
        {"devices": {"r1": {"driver": "iso"}}},
        {"devices": {"r1": {"hnag": True}}},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(UsageError):
        Lab(**options)


def test_somebody_elses_config_is_not_overwritten(lab, tmp_path):
    assert roster_in(lab.write_config(lab.write_config(tmp_path))) == lab.roster()
    (tmp_path / "roster").write_text("mine: {}\n")
    with pytest.raises(UsageError, match="not written by the lab"):
        lab.write_config(tmp_path)
    assert roster_in(tmp_path) == {"mine": {}}


def test_fault_options():
    lab = Lab()
    for spec in ("hang:2", "wrong-password:1", "reject_config=a:b:router[12]"):
        apply_fault(lab, spec)
    assert [device.name for device in lab if device.faults.hang] == ["switch1", "switch2"]
    assert [device.name for device in lab if device.faults.wrong_password] == ["router3"]
    assert lab["router2"].faults.reject_config == "a:b"
    for spec in ("hang", "hang:1", "hang:nobody", "bogus:0"):
        with pytest.raises(UsageError):
            apply_fault(lab, spec)


def test_a_lab_in_a_child_process():
    with lab_folder(2, faults=["refuse:router2"]) as folder:
        roster = roster_in(folder)
        assert [answers(entry) for entry in roster.values()] == [True, False]
    assert not folder.exists() and not answers(roster["router1"])
    with pytest.raises(UsageError, match="no fault 'bogus'"), lab_folder(faults=["bogus:1"]):
        pass


def test_the_child_costs_its_parent_nothing_and_dies_with_it():
    script = """
import sys, threading
from sproxy.lab.process import lab_folder
with lab_folder(1) as folder:
    print(folder, "asyncssh" in sys.modules, threading.active_count(), sep="\\n", flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        folder, *costs = (parent.stdout.readline().strip() for _ in range(3))
        entry = roster_in(folder)["router1"]
        parent.kill()
    assert costs == ["False", "1"]
    eventually(lambda: not os.path.exists(folder) and not answers(entry))


def test_the_command_runs_until_it_is_stopped(tmp_path):
    command = [sys.executable, "-m", "sproxy.lab", "-n", "7", "--dir", str(tmp_path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().startswith(b"7 simulated devices")
            assert answers(roster_in(tmp_path)["router5"])
        finally:
            process.send_signal(signal.SIGTERM)
        assert (process.communicate()[1], process.returncode) == (b"", 0)


def test_too_few_descriptors_are_refused_clearly():
    command = ["sh", "-c", 'ulimit -n 128 && exec "$0" -m sproxy.lab -n 200', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "ulimit -Hn" in done.stderr
