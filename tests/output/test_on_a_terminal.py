"""The commands on a real terminal and in a pipe, against the lab."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sproxy.lab import Lab
from tests.output.terminal import terminal

CHANGE = ("net.load_config", "text=ntp server 192.0.2.123")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with Lab(30) as lab:
        yield lab.write_config(tmp_path_factory.mktemp("lab") / "network")


@pytest.fixture
def run(folder, tmp_path):
    def run(*words, program="sproxy", tty=True, code=0, **variables):
        command = [Path(sys.executable).with_name(program), "-c", folder, *words]
        options = {"env": os.environ | {"TERM": "dumb"} | variables, "stderr": subprocess.PIPE}
        with open(tmp_path / "screen", "w") as copy, terminal(copy) as screen:
            done = subprocess.run(command, stdout=screen if tty else copy, text=True, **options)
        assert done.returncode == code, done.stderr
        return (tmp_path / "screen").read_text(), done.stderr

    return run


def test_thirty_passing_checks_and_thirty_like_previews_are_short(run):
    text, _ = run("*", "check.interfaces")
    assert len(text.splitlines()) <= 15 and text.startswith("30 passed")
    text, _ = run("*", *CHANGE, "--test")
    assert len(text.splitlines()) <= 15 and text.count("+ntp server 192.0.2.123") == 1
    assert text.endswith("Preview, nothing was changed: 30 would change\n")
    assert run("jobs", "show", "last", program="sproxyctl")[0] == text


def test_eos_devices_share_a_preview_whatever_stands_around_it(run, tmp_path):
    devices = {name: {"driver": "eos"} for name in ("router1", "router2", "switch1")}
    with Lab(devices=devices) as lab:
        lab["router2"].configure("ntp server 192.0.2.9", save=True)
        text, _ = run("*", *CHANGE, "--test", "-c", lab.write_config(tmp_path / "eos"))
    assert text.startswith("would change: router1, router2, switch1\n  +ntp server 192.0.2.123\n\n")


def test_the_list_of_jobs_fits_and_still_shows_a_dry_run(run):
    run("-L", "router1,router2,router3", "net.load_config", "text=ntp server 192.0.2.123", "--test")
    lines = run("jobs", "list", program="sproxyctl")[0].splitlines()
    assert max(map(len, lines)) <= 80 and lines[2].endswith("... --test")


def test_a_pipe_a_file_and_the_config_are_not_given_human(run, tmp_path):
    nested = "router1:\n    True\n"
    assert run("router1", "test.ping")[0] == "router1: True\n"
    assert run("router1", "test.ping", tty=False)[0] == nested
    assert run("router1", "test.ping", SPROXY_OUTPUT="nested")[0] == nested
    run("router1", "test.ping", "--out-file", tmp_path / "file")
    assert (tmp_path / "file").read_text() == nested


def test_a_warm_run_and_a_rollback_are_for_people_too(run):
    try:
        text, _ = run("router2", *CHANGE, "--warm")
    finally:
        run("serve", "--stop", program="sproxyctl")
    assert text == "changed: router2\n  +ntp server 192.0.2.123\n\n1 changed\n"
    text, _ = run("jobs", "rollback", "last", program="sproxyctl")
    assert text == "changed: router2\n  -ntp server 192.0.2.123\n\n1 changed\n"


def test_a_question_has_the_same_answer_in_each_format(run):
    words = ["-L", "router2,router10", "net.interfaces", "--where", "'Loop' in interface"]
    words += ["--columns", "device,interface", "--sort", "device:desc"]
    wanted = [{"device": name, "interface": "Loopback0"} for name in ("router10", "router2")]
    assert json.loads(run(*words, "--out", "json")[0]) == wanted
    assert list(csv.DictReader(run(*words, "--out", "csv")[0].splitlines())) == wanted
    assert run(*words)[0].startswith("device    interface\nrouter10  Loopback0\nrouter2   Loop")


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["net.arp", "--where", "macs"], 1, "columns are device, interface, mac, ip, age"),
        (["net.arp", "--where", "mac = 1"], 2, "write an expression"),
        (["net.arp", "--where", "mac.__class__"], 1, "unsafe"),
        (["net.arp", "--sort", "ip", "--out", "junit"], 2, "an outputter of rows"),
        ([*CHANGE, "--where", "device == 'r1'"], 2, "use a target"),
        (["state.apply", "--where", "device == 'r1'"], 2, "use a target"),
        (["net.arp", "--out", "dot"], 2, "draw the results of net.lldp"),
    ],
)
def test_a_wrong_question_is_an_error_and_prints_no_rows(run, words, code, said):
    text, error = run("router1", *words, code=code)
    assert not text and said in error


def test_states_are_described(run):
    assert run("-d", "netntp.managed")[0].startswith("netntp.managed (state):\n")
    assert "did you mean 'netntp.managed'" in run("-d", "netntp.manged", code=2)[1]
