"""Logins that are turned away for their number, and those whose refusal is meant."""

import contextlib
import socket
import subprocess
import sys
import threading
from collections import Counter

import pytest

from sproxy import Client
from sproxy.connections.transport.pace import QUIET, SLOW_FOR, Pace
from sproxy.lab.process import lab_folder


def test_logins_are_not_paced_until_one_is_refused():
    pace = Pace()
    assert [pace.take_turn(100.0) for _ in range(500)] == [0] * 500


def test_a_refusal_brings_a_pause_and_then_half_the_rate():
    pace = Pace()
    for _ in range(40):
        pace.note_accepted(99.5)
    pace.note_refusal(100.0)
    assert pace.take_turn(100.0) == pytest.approx(QUIET)
    moments = [100 + QUIET + tick / 1000 for tick in range(1990)]
    assert sum(pace.take_turn(now) == 0 for now in moments) == 40
    assert [pace.take_turn(100 + SLOW_FOR) for _ in range(500)] == [0] * 500


def test_a_refusal_that_is_repeated_slows_nothing():
    pace = Pace()
    pace.note_refusal(100.0)
    pace.note_meant()
    assert pace.take_turn(100.1) == 0


def test_an_overloaded_login_server_fails_no_device(network):
    lab, client = network(36, lab={"login_rate": 20})
    client.run("*", "test.ping").raise_on_error()
    assert lab.record.throttled > 0
    assert max(len(lab[name].record.passwords) for name in lab.roster()) == 2


def test_workers_share_one_pace():
    with lab_folder(50, login_rate=30) as folder:
        done = subprocess.run(
            [sys.executable, "-m", "sproxy", "-c", folder, "*", "test.ping", "--processes", "2"],
            capture_output=True,
            text=True,
            timeout=60,
        )
    assert done.returncode == 0, done.stdout + done.stderr


def test_few_devices_that_mean_it_are_asked_again(network):
    devices = {f"d{n}": {"wrong_password": n >= 15} for n in range(30)}
    lab, client = network(devices=devices, max_auth_failures=2, canary=1)
    statuses = Counter(result.status for result in client.run("*", "test.ping").values())
    assert statuses == {"ok": 15, "auth_failed": 15}
    assert len(lab.record.passwords) == 30 + 2


def test_a_password_that_never_worked_is_not_tried_again(network):
    lab, client = network(30, proxy={"password": "wrong"})
    assert not any(result.ok for result in client.run("*", "test.ping").values())
    assert len(lab.record.passwords) == 3


@pytest.mark.parametrize(("count", "most_calls"), [(1, 1), (30, 30 + 22)])
def test_a_gateway_that_always_hangs_up_is_given_up(count, most_calls):
    calls = []
    with socket.create_server(("127.0.0.1", 0)) as server:

        def hang_up():
            with contextlib.suppress(OSError):
                while True:
                    with server.accept()[0]:
                        calls.append(1)

        threading.Thread(target=hang_up, daemon=True).start()
        entry = {"driver": "ios", "host": "127.0.0.1", "port": server.getsockname()[1]}
        entry |= {"username": "netops", "password": "secret"}
        job = Client(devices={f"d{n}": entry for n in range(count)}).run("*", "test.ping")
        server.shutdown(socket.SHUT_RDWR)
    assert {result.status for result in job.values()} == {"unreachable"}
    assert count <= len(calls) <= most_calls
