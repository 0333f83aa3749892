"""Saved plans, `--confirm` and all-or-none, judged by what the devices hold afterwards."""

import json
import os
import pty
import random
import re
import shutil
import signal
import subprocess
import sys

import pytest

from sproxy import Client, UsageError
from sproxy.cli import ctl, main
from tests.changes.test_journal import Site

TEMPLATE = """
{%- set start = "set system " if grains.kind == "junos" else "" %}
{{ start }}ntp server {{ pillar.server }}
"""
STATES = {
    "ntp": {"netconfig.managed": [{"template_name": "salt://ntp.j2"}]},
    "snmp": {"netsnmp.managed": [{"config": {"community": {"{{ pillar.community }}": {}}}}]},
}
VENDORS = ("ios", "eos", "junos")


class Fleet(Site):
    def __init__(self, lab, folder):
        super().__init__(lab, folder)
        roster = {n: e | {"grains": {"kind": e["driver"]}} for n, e in lab.roster().items()}
        (folder / "roster").write_text(json.dumps(roster))
        (folder / "files").mkdir()
        (folder / "files/ntp.j2").write_text(TEMPLATE)
        (folder / "files/base.sls").write_text(json.dumps(STATES))
        self.configure()
        self.plan = folder / "plan.json"
        self.first = self.configs()

    def configure(self, server="192.0.2.1"):
        pillar = {"server": server, "community": "hush-hush"}
        (self.folder / "sproxy.yaml").write_text(
            json.dumps({"file_roots": "files", "pillar": pillar})
        )
        self.client = Client(self.folder)

    def configs(self):
        return [(device.running_config, device.startup_config) for device in self.lab]

    def sproxy(self, *words):
        return main.run(["-c", str(self.folder), *map(str, words)])

    def apply(self, **options):
        return self.client.run("*", "state.apply", ["base"], **options)

    def assert_all_changed(self):
        for device in self.lab:
            assert "192.0.2.1" in device.startup_config and "hush-hush" in device.startup_config
            assert device.running_config == device.startup_config and not device.pending

    def assert_none_changed(self):
        assert self.configs() == self.first and not any(device.pending for device in self.lab)


@pytest.fixture
def fleet(network, tmp_path):
    def start(*drivers, **options):
        devices = {f"r{n}": {"driver": d} for n, d in enumerate(drivers or VENDORS, 1)}
        (tmp_path / "site").mkdir()
        return Fleet(network(devices=devices, lab=options)[0], tmp_path / "site")

    return start


def test_a_plan_is_applied_from_another_checkout_and_again(fleet, tmp_path, capfd):
    here = fleet()
    assert here.sproxy("*", "state.apply", "base", "--save-plan", here.plan) == 0
    here.assert_none_changed()
    text = here.plan.read_text()
    assert "hush" not in text and "ntp server 192.0.2.1" in text
    here.lab["r1"].configure("vlan 77", save=True)  # an unrelated edit
    other = shutil.copytree(here.folder, tmp_path / "elsewhere")
    (other / "files/ntp.j2").write_bytes(TEMPLATE.replace("\n", "\r\n").encode())
    words = ["-c", str(other), "--apply-plan", str(here.plan), "--comment", "CHG0042"]
    assert main.run(words) == 0
    here.assert_all_changed()
    commits = here.lab.record.commits
    assert main.run(words) == 0 and here.lab.record.commits == commits
    capfd.readouterr()
    assert ctl.run(["-c", str(other), "jobs", "show", "last"]) == 0
    assert "CHG0042" in capfd.readouterr().err


def test_the_comment_reaches_the_commit(fleet):
    here, requests = fleet("junos"), []
    here.lab["r1"].replies = requests.append
    assert here.apply(comment="CHG <42>").ok
    assert any("<log>CHG &lt;42&gt;</log>" in request for request in requests)


@pytest.mark.parametrize("what", ["data", "template", "no change", "device"])
def test_if_one_device_would_get_other_commands_none_gets_any(fleet, what):
    here = fleet()
    here.client.run(
        "*", "net.load_template", ["salt://ntp.j2"], save_plan=here.plan
    ).raise_on_error()
    if what == "data":
        here.configure(server="192.0.2.2")
    elif what == "template":
        (here.folder / "files/ntp.j2").write_text(TEMPLATE + '{{ "vlan 9" if grains.id == "r2" }}')
    elif what == "no change":
        here.configure(server="192.0.2.250")
    else:
        here.lab["r1"].configure("ntp server 192.0.2.1 prefer", save=True)
        here.first = here.configs()
    job = here.client.apply_plan(here.plan)
    assert not any(result.ok for result in job.values())
    culprit = job["r2" if what == "template" else "r1"]
    shown = {"data": "+ntp server 192.0.2.2", "template": "+vlan 9", "device": "prefer"}
    assert shown.get(what, "-ntp server 192.0.2.1") in culprit.error
    here.assert_none_changed()


def test_a_device_that_changes_after_the_comparison_is_not_sent_the_new_commands(fleet):
    here, reads = fleet("ios"), []
    here.client.run("*", "net.load_config", kwargs={"text": "hostname new"}, save_plan=here.plan)

    def rename_at_the_second_read(line):
        reads.extend([line] if line == "show running-config" else [])
        if len(reads) == 2 and line == "show running-config":
            here.lab["r1"].system.configure("hostname theirs")

    here.lab["r1"].replies = rename_at_the_second_read
    assert "not the planned one" in here.client.apply_plan(here.plan)["r1"].error
    assert "hostname theirs" in here.lab["r1"].running_config


def test_no_plan_is_left_unless_every_device_has_one(fleet, capfd):
    here = fleet("ios", "ios")
    here.plan.write_text("an earlier plan")
    here.lab["r2"].inject(wrong_password=True)
    assert here.sproxy("*", "state.apply", "base", "--save-plan", here.plan) == 1
    assert not here.plan.exists() and "not every device has a plan" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda text: text.replace("192.0.2.1", "192.0.2.9"), "have been edited"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "has format 2"),
        (lambda text: text[:-20], "is not a plan"),
        (lambda text: "[]", "is not a plan"),
        (lambda text: text.replace('"r1"', '"r9"'), "r9 is not in the roster"),
        (lambda text: text.replace("127.0.0.1", "192.0.2.5"), "which is now at"),
    ],
)
def test_a_plan_that_cannot_be_trusted_is_refused(fleet, edit, said):
    here = fleet("ios")
    here.apply(save_plan=here.plan)
    here.plan.write_text(edit(here.plan.read_text()))
    with pytest.raises(UsageError, match=said):
        here.client.apply_plan(here.plan)


def test_what_cannot_be_planned_is_refused(fleet):
    here = fleet("ios")
    with pytest.raises(UsageError, match="holds no secret"):
        text = "snmp-server community s3cr3t RO"
        here.client.run("*", "net.load_config", kwargs={"text": text}, save_plan=here.plan)
    with pytest.raises(UsageError, match="nothing to plan"):
        here.client.run("*", "net.arp", atomic=True)
    with pytest.raises(UsageError, match="needs --atomic"):
        here.apply(verify="test.ping")
    assert "cannot be part" in here.client.run("*", "net.rollback", atomic=True)["r1"].error
    timed = here.client.run(
        "*", "net.load_config", (), {"text": "vlan 5", "revert_in": 5}, atomic=True
    )
    assert "its own timer" in timed["r1"].error
    (here.folder / "files/base.sls").write_text("x: {module.run: [net.cli: [clear counters]]}")
    assert "cannot be taken back" in here.apply(atomic=True)["r1"].error
    assert not here.plan.exists() and not here.lab.record.commits


@pytest.mark.parametrize(("answer", "code"), [("yes", 0), ("", 1)])
def test_confirm_shows_asks_and_applies(fleet, answer, code):
    here = fleet("ios", "eos")
    ours, theirs = pty.openpty()
    words = [sys.executable, "-m", "sproxy", "-c", here.folder, "*", "state.apply", "base"]
    with subprocess.Popen(
        [*words, "--confirm"], stdin=theirs, stdout=theirs, stderr=theirs
    ) as child:
        os.close(theirs)
        screen = b""
        while b"Apply this to 2 devices?" not in screen:
            screen += os.read(ours, 4096)
        assert b"ntp server 192.0.2.1" in screen and b"hush" not in screen
        here.assert_none_changed()
        os.write(ours, f"{answer}\n".encode())
        with pytest.raises(OSError):  # it has closed the terminal
            while os.read(ours, 4096):
                pass
    os.close(ours)
    assert child.returncode == code
    here.assert_none_changed() if code else here.assert_all_changed()


def test_confirm_needs_a_terminal(fleet, capfd):
    assert fleet("ios").sproxy("*", "state.apply", "base", "--confirm") == 2
    assert "--save-plan" in capfd.readouterr().err


@pytest.mark.parametrize("flags", [[], ["-b", "1"], ["--canary", "1"]])
def test_all_are_changed_in_one_commit_each_and_saved_last(fleet, flags):
    here, saved_at_the_check = fleet(), []

    def look(line):
        if line == "show clock":
            saved_at_the_check.append(here.lab["r2"].record.saves + here.lab["r1"].record.saves)
            assert all("timer" in device.system.unfinished() for device in here.lab)

    here.lab["r1"].replies = look
    check = ["--verify", "net.cli 'show clock'", "--verify-on", "r1"]
    assert here.sproxy("*", "state.apply", "base", "--atomic", *check, *flags) == 0
    here.assert_all_changed()
    assert saved_at_the_check == [0] and here.lab["r1"].record.commits == 1
    assert here.ctl("rollback", "last") == 0
    here.assert_none_changed()


def test_the_plan_says_which_devices_have_no_timer(fleet):
    here = fleet("ios", "ios")
    here.lab["r2"].inject(no_archive=True)
    job = here.apply(atomic=True, save_plan=here.plan)
    assert ["no timer" in str(result.value) for result in job.values()] == [False, True]
    devices = json.loads(here.plan.read_text())["devices"].values()
    assert [device["steps"][0]["timer"] for device in devices] == [True, False]
    assert here.client.apply_plan(here.plan, atomic=True).ok
    here.assert_all_changed()


def test_a_neighbour_that_loses_a_session_vetoes(fleet):
    here = fleet("ios", "ios", "ios")
    text = "interface Gi0/1\n shutdown"
    job = here.client.run(
        "r1", "net.load_config", (), {"text": text}, atomic=True, verify="check.bgp", verify_on="r2"
    )
    assert "r2 failed the check check.bgp" in job["r1"].error and job["r1"].effect == "undone"
    here.assert_none_changed()


def test_after_a_kill_the_rollback_finishes_what_the_timers_do_not(fleet):
    here = fleet("ios", "ios", "junos")
    here.lab["r2"].inject(no_archive=True)
    here.first = here.configs()
    words = [
        "state.apply",
        "base",
        "--atomic",
        "--verify",
        "net.cli 'show clock'",
        "--verify-on",
        "r1",
    ]
    jid = here.killed_at("show clock", *words, target="*")
    assert all("192.0.2.1" in device.running_config for device in here.lab)
    assert "is unfinished" in here.load("r2", "vlan 5")["r2"].error
    assert here.ctl("rollback", jid) == 0
    here.assert_none_changed()


#: A device's fault, and the command of the phase from which it has it.
FAULTS = {
    "planning": ("show running-config", {"wrong_password": True}),
    "a rejected line": ("show running-config", {"reject_config": "hush"}),
    "a dropped commit": ("show running-config", {"drop_on_config": "hush"}),
    "the check": ("", {}),
    "the save": ("", {}),
    "gone for good": ("end", {"wrong_password": True}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_any_phase_changes_none_or_tells_what_is_left(fleet, fault):
    here = fleet(*VENDORS * 10)
    victim = random.Random(fault).choice([d for d in here.lab if d.driver == "ios"])
    trigger, faults = FAULTS[fault]
    seen = []

    def sabotage(line):
        if line == trigger and not seen:
            seen.append(line)
            victim.faults = victim.faults.changed(**faults)
        if fault == "the check" and line == "show version":
            return "% Invalid input detected at '^' marker."
        if fault == "the save" and line == "write memory":
            return "% Error opening nvram:startup-config"
        return None

    victim.replies = sabotage
    if fault == "planning":
        victim.inject(**faults)
    job = here.apply(atomic=True, verify="net.facts", max_auth_failures=0)
    assert not any(result.ok for result in job.values())
    for device, first in zip(here.lab, here.first, strict=True):
        result = job[device.name]
        if result.effect in ("left", "unknown"):
            assert device is victim and f"jobs rollback {job.jid}" in result.error
        else:
            assert (device.running_config, device.startup_config) == first, result
        assert device is victim or re.search(rf"as .*\b{victim.name}\b|not started", result.error)
    assert (job[victim.name].effect == "unknown") == (fault == "gone for good")
    victim.heal()
    victim.replies = {}
    if fault == "gone for good":
        assert here.ctl("rollback", job.jid) == 0
    here.assert_none_changed()


def test_each_phase_is_told_and_a_device_that_never_started_says_why(fleet, capfd):
    here = fleet("ios", "ios", "ios")
    here.lab["r2"].inject(reject_config="hush")
    assert here.sproxy("*", "state.apply", "base", "--atomic", "-b", "1") == 1
    out, err = capfd.readouterr()
    assert "not started, as r2 failed" in out and "failhard" not in out and "hush" not in err
    assert re.search("planning on 3.*committing.*back on 1 device, as r2 failed", err, re.DOTALL)


def test_ctrl_c_in_a_python_program_takes_all_back(fleet):
    here = fleet("ios", "ios")
    here.lab["r2"].inject(no_archive=True)
    here.first = here.configs()

    def press(line):
        if line == "show clock":
            os.kill(os.getpid(), signal.SIGINT)

    here.lab["r1"].replies = press
    with pytest.raises(KeyboardInterrupt):
        here.apply(atomic=True, verify="net.cli 'show clock'")
    assert here.lab["r1"].record.commits
    here.assert_none_changed()


def test_a_setting_that_the_plan_would_override_is_refused(fleet, capfd):
    here = fleet("ios")
    here.apply(save_plan=here.plan)
    assert here.sproxy("--apply-plan", here.plan, "--saltenv", "dev") == 2
    assert "made with saltenv 'base'" in capfd.readouterr().err


def test_ctrl_c_ends_the_wait_for_a_device_that_the_commit_cut_off(fleet, caplog):
    here = fleet("ios", "ios")
    text = '{{ "interface Gi0/0\\n shutdown" if grains.id == "r2" else "vlan 5" }}'
    (here.folder / "files/ntp.j2").write_text(text)
    run = here.client.stream("*", "net.load_template", ["salt://ntp.j2"], atomic=True, timeout=3)

    def cancel_once_told(record):
        if "r2: out of reach; waiting for its timer of 10" in record.getMessage():
            run.cancel()
        return True

    caplog.handler.addFilter(cancel_once_told)
    try:
        results = {result.device: result for result in run}
    finally:
        caplog.handler.removeFilter(cancel_once_told)
    assert results["r1"].effect == "undone" and here.configs()[0] == here.first[0]
    assert results["r2"].effect == "unknown" and "reverts it within" in results["r2"].error
