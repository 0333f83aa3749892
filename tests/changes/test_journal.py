"""Whatever ends a change, one command takes it back, and nothing else with it."""

import json
import os
import re
import signal
import subprocess
import sys
import threading

import pytest

from sproxy import Client
from sproxy.cli import ctl
from tests.changes.conftest import readable_journal

VLANS = "vlan 30\nvlan 31\nvlan 32"


class Site:
    """A config folder for a lab, so that real processes can work on it."""

    def __init__(self, lab, folder):
        self.lab, self.folder = lab, folder
        (folder / "roster").write_text(json.dumps(lab.roster()))
        (folder / "sproxy.yaml").write_text("timeout: 20\n")
        self.client = Client(folder)

    def load(self, target, text, **options):
        return self.client.run(target, "net.load_config", kwargs={"text": text, **options})

    def done(self, target, text, **options):
        job = self.load(target, text, **options)
        job.raise_on_error()
        return job.jid

    def ctl(self, *words):
        return ctl.run(["-c", str(self.folder), "jobs", *words])

    def killed_at(self, command, *words, device="r1", target=None, number=signal.SIGKILL):
        """Run sproxy, and kill it when the device gets a command. Give the job's id."""

        def kill(line):
            if re.search(command, line):
                self.lab[device].replies = {}
                os.killpg(process.pid, number)

        self.lab[device].replies = kill
        sproxy = [sys.executable, "-m", "sproxy", "-c", self.folder, "--show-jid"]
        process = subprocess.Popen(
            [*sproxy, target or device, *words],
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        said = process.communicate()[1]
        assert process.returncode in (-number, 128 + number, 130), said
        self.lab[device].replies = {}
        self.lab[device].disconnect()
        return re.search(r"jid: (\d+)", said)[1]


@pytest.fixture
def site(network, tmp_path):
    def start(*drivers):
        devices = {f"r{n}": {"driver": d} for n, d in enumerate(drivers or ["ios"], 1)}
        return Site(network(devices=devices)[0], tmp_path)

    return start


def ntp(driver, host):
    return f"{'set system ' if driver == 'junos' else ''}ntp server 192.0.2.{host}"


def test_a_killed_change_blocks_others_and_goes_back_alone(site, capfd):
    here = site()
    r1 = here.lab["r1"]
    here.done("r1", ntp("ios", 1))
    good = r1.running_config
    text = f"username u secret plain\nint gi0/4\n desc half\n{VLANS}"
    jid = here.killed_at("vlan 31", "net.load_config", f"text={text}")
    assert "vlan 30" in r1.running_config and r1.startup_config == good

    assert f"sproxyctl jobs rollback {jid}" in here.load("r1", "vlan 40")["r1"].error
    assert jid in here.load("r1", "vlan 40", test=True)["r1"].value["comment"]
    read = [sys.executable, "-m", "sproxy", "-c", here.folder, "r1", "test.ping"]
    assert (
        f"job {jid} is unfinished on r1"
        in subprocess.run(read, capture_output=True, text=True).stderr
    )

    r1.configure("vlan 77\ninterface GigabitEthernet0/4\n mtu 1477")
    result = here.client.run("r1", "net.rollback")["r1"]
    assert result.ok and "+vlan 77" in result.value["comment"], result.error
    r1.configure("no vlan 77\ninterface GigabitEthernet0/4\n no mtu 1477")
    assert r1.running_config == r1.startup_config == good
    assert here.done("r1", "vlan 40")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_rollback_after_an_interrupted_change_spares_the_one_before(site, number):
    here = site()
    r1 = here.lab["r1"]
    here.done("r1", ntp("ios", 1))
    good = r1.running_config
    r1.inject(slow=0.02)
    text = "\n".join(f"vlan {n}" for n in range(30, 70))
    jid = here.killed_at("vlan 31", "net.load_config", f"text={text}", number=number)
    assert f"job {jid}, is already taken back" in here.client.run("r1", "net.rollback")["r1"].error
    assert r1.running_config == r1.startup_config == good


def test_an_accepted_change_stays_and_can_still_be_rolled_back(site):
    here = site()
    r1, first = here.lab["r1"], here.lab["r1"].running_config
    jid = here.killed_at("vlan 31", "net.load_config", f"text={VLANS}")
    assert here.ctl("accept", jid) == 0
    later = here.done("r1", ntp("ios", 1))
    assert "vlan 30" in r1.startup_config
    assert here.ctl("rollback", jid) == 0 and "vlan 30" not in r1.startup_config
    assert here.ctl("rollback", later) == 0 and r1.running_config == r1.startup_config == first


def test_a_change_that_is_killed_as_it_saves_leaves_the_startup_config_too(site):
    here = site()
    r1, first = here.lab["r1"], here.lab["r1"].running_config
    jid = here.killed_at("write memory", "net.load_config", f"text={VLANS}")
    assert here.ctl("rollback", jid) == 0 and r1.running_config == r1.startup_config == first


def test_a_rollback_that_is_killed_is_run_again_and_saves(site):
    here = site()
    r1, first = here.lab["r1"], here.lab["r1"].running_config
    here.done("r1", "\n".join(ntp("ios", host) for host in (1, 2, 3)))
    here.killed_at("no ntp server 192.0.2.2", "net.rollback")
    assert r1.running_config not in (first, r1.startup_config)
    assert "the rollback of job" in here.load("r1", "vlan 40")["r1"].error
    assert here.client.run("r1", "net.rollback").ok
    assert r1.running_config == r1.startup_config == first


@pytest.mark.parametrize("test", ["true", "false"])
def test_the_session_of_a_killed_run_is_cleared(site, test):
    here = site("eos")
    here.killed_at("show session-config", "net.load_config", "text=vlan 30", f"test={test}")
    assert here.lab["r1"].pending
    assert here.load("r1", "vlan 31", test=test == "true").ok and not here.lab["r1"].pending


@pytest.mark.parametrize("fault", ["a file", "damaged"])
def test_no_journal_no_change(site, tmp_path, fault):
    here = site()
    place = tmp_path / ("cache/changes" if fault == "a file" else "cache/changes/journal.sqlite")
    place.parent.mkdir(parents=True)
    place.write_text("not a database, and longer than its header. " * 9)
    client = Client(here.folder, cachedir=tmp_path / "cache")
    result = client.run("r1", "net.load_config", kwargs={"text": "vlan 30"})["r1"]
    assert "the journal" in result.error and result.effect == "unchanged"
    assert not here.lab["r1"].record.writes
    assert client.run("r1", "net.load_config", kwargs={"text": "vlan 30", "test": True}).ok


def test_the_second_of_two_changes_waits(site, tmp_path):
    here = site()
    r1, typing = here.lab["r1"], threading.Event()
    r1.replies = lambda line: typing.set() if line == "vlan 30" else None
    r1.inject(slow=0.03)
    first = threading.Thread(target=here.done, args=("r1", VLANS))
    first.start()
    assert typing.wait(20)
    other = Client(here.folder, cachedir=tmp_path / "another")
    assert other.run("r1", "net.load_config", kwargs={"text": "vlan 40"}).ok
    first.join()
    typed = [line for line in r1.record.commands if re.match("vlan|write", line)]
    assert typed == [*VLANS.split("\n"), "write memory", "vlan 40", "write memory"]


def test_the_wait_ends_at_the_deadline(site):
    here = site()

    def hold(ctx):
        ctx.call("net.load_config", text="vlan 30")
        return here.client.run("r1", "net.load_config", kwargs={"text": "vlan 40"}, timeout=0.5)[
            "r1"
        ]

    second = here.client.run("r1", hold)["r1"].value
    assert (second["status"], second["effect"]) == ("timeout", "unchanged")
    assert "waiting for another job" in second["error"]


def test_a_rollback_leaves_alone_what_the_latest_job_did_not_change(site):
    here = site("ios", "ios")
    here.done("r1", "vlan 30")
    here.done("*", "vlan 30")
    job = here.client.run("*", "net.rollback")
    assert job.ok and "Left alone" in job["r1"].value["comment"]
    assert ["vlan 30" in here.lab[name].running_config for name in job] == [True, False]
    assert all(
        "no change to roll" in r.error for r in here.client.run("*", "net.rollback").values()
    )


@pytest.mark.parametrize("driver", ["ios", "eos", "junos"])
@pytest.mark.parametrize("later", [False, True])
def test_all_of_a_jobs_commits_go_back_and_later_work_stays(site, driver, later):
    here = site(driver)
    r1, first = here.lab["r1"], here.lab["r1"].running_config

    def three(ctx):
        for host in (1, 2, 3):
            ctx.call("net.load_config", text=ntp(driver, host))

    jid = here.client.run("r1", three).jid
    after = here.done("r1", ntp(driver, 4)) if later else None
    changed = r1.running_config
    assert here.ctl("rollback", jid, "--test") == 0 and r1.running_config == changed
    assert here.ctl("rollback", jid) == 0
    kept = re.findall(r"server 192.0.2.(\d)\b", r1.startup_config)
    assert kept == (["4"] if later else [])
    assert here.ctl("rollback", after or jid) == 0 and r1.running_config == first


def test_overlapping_work_is_named_and_other_devices_go_back(site, capfd):
    here = site("ios", "ios")
    jid = here.done("*", "interface Gi0/4\n description ours")
    here.done("r2", "interface Gi0/4\n description theirs")
    assert here.ctl("rollback", jid) == 1 and "description theirs" in capfd.readouterr().out
    assert "ours" not in here.lab["r1"].running_config
    assert "theirs" in here.lab["r2"].running_config


def test_a_job_that_the_journal_lacks_is_an_error(site, capfd):
    here = site()
    assert here.ctl("rollback", "123") == here.ctl("accept", "last") == 2
    assert "has no change of job 123" in capfd.readouterr().err
    assert "no change of job 123" in here.client.run("r1", "net.rollback", ["123"])["r1"].error


@pytest.mark.parametrize("driver", ["ios", "eos"])
def test_a_colleagues_unsaved_work_is_not_saved_by_default(site, driver):
    here = site(driver)
    r1 = here.lab["r1"]
    here.done("r1", "vlan 29", save=False)
    r1.configure("interface Loopback7\n shutdown")
    refused = here.load("r1", ntp(driver, 1))["r1"]
    assert "+ shutdown" in refused.error and "vlan 29" not in refused.error
    assert refused.effect == "unchanged" and ntp(driver, 1) + "\n" not in r1.running_config
    assert "+ shutdown" in here.load("r1", ntp(driver, 1), test=True)["r1"].value["comment"]
    assert here.done("r1", ntp(driver, 1), save=False) and not r1.record.saves
    assert here.done("r1", ntp(driver, 2), save=True) and "Loopback7" in r1.startup_config

    r1.configure("vlan 77")
    assert "+vlan 77" in here.client.run("r1", "net.rollback")["r1"].error
    assert here.ctl("rollback", "last", "--save", "false") == 0 and r1.record.saves == 1


def test_the_rollback_of_a_swap_in_a_list_is_saved(site):
    here = site()
    r1, acl = here.lab["r1"], "ip access-list standard A\n permit 192.0.2.{}\n permit 192.0.2.{}"
    r1.configure(acl.format(1, 2), save=True)
    first = r1.running_config
    here.done("r1", f"no ip access-list standard A\n{acl.format(2, 1)}")
    assert here.client.run("r1", "net.rollback").ok
    assert r1.running_config == r1.startup_config == first


def test_our_own_unsaved_changes_and_stored_certificates_do_not_stop_a_save(site):
    here = site()
    r1 = here.lab["r1"]
    chain = "crypto pki certificate chain TP\n certificate self-signed 01 nvram:TP#1.cer\n"
    r1.replies = {"show startup-config": r1.startup_config.replace("\nend", f"\n{chain}end")}
    here.done("r1", "vlan 29", save=False)
    assert here.done("r1", "vlan 30") and "vlan 29" in r1.startup_config


def test_without_the_key_the_other_lines_still_go_back(site, private_home, monkeypatch):
    here = site()
    r1, first = here.lab["r1"], here.lab["r1"].running_config
    monkeypatch.setenv("SPROXY_KEY", "the first key, long enough")
    jid = here.done("r1", "snmp-server community hush-hush RO\nvlan 30")
    assert b"hush" not in readable_journal(private_home)
    monkeypatch.delenv("SPROXY_KEY")
    result = here.client.run("r1", "net.rollback")["r1"]
    assert result.effect == "left" and "SPROXY_KEY" in result.error
    assert "vlan 30" not in r1.running_config and "hush-hush" in r1.running_config
    monkeypatch.setenv("SPROXY_KEY", "the first key, long enough")
    assert here.ctl("rollback", jid) == 0 and r1.running_config == r1.startup_config == first


def test_a_push_that_cannot_finish_in_the_given_time_is_not_begun(site):
    here = site()
    here.lab["r1"].inject(slow=0.05)
    text = "\n".join(f"ip prefix-list P seq {n} permit 192.0.2.{n}/32" for n in range(1, 250))
    result = here.client.run("r1", "net.load_config", kwargs={"text": text}, timeout=8)["r1"]
    assert "typing 249 lines takes at least" in result.error and not here.lab["r1"].record.writes


@pytest.mark.parametrize("test", [True, False])
def test_many_states_read_the_config_once_and_once_more_for_each_commit(site, test):
    here = site()
    states = {
        f"s{n}": {"netconfig.managed": [{"template_source": f"vlan {100 + n}"}]} for n in range(20)
    }
    (here.folder / "many.sls").write_text(json.dumps(states))
    client = Client(here.folder, file_roots=[here.folder], state_aggregate=False)
    assert client.run("r1", "state.apply", ["many"], test=test).ok
    sent = here.lab["r1"].record.commands
    assert sent.count("show running-config") == (1 if test else 21)
    assert sent.count("show startup-config") == 1


@pytest.mark.parametrize("driver", ["ios", "eos"])
def test_a_change_may_reverse_unsaved_work(site, driver):
    here = site(driver)
    r1, first = here.lab["r1"], here.lab["r1"].running_config
    r1.configure("vlan 77")
    assert "refused" not in here.load("r1", "no vlan 77", test=True)["r1"].value["comment"]
    assert here.done("r1", "no vlan 77") and r1.running_config == r1.startup_config == first


def test_the_timer_of_a_verified_push_outlasts_its_typing(router):
    r = router()
    text = "\n".join(f"ip prefix-list P seq {n} permit 192.0.2.0/24 le 32" for n in range(1, 501))
    r.device.inject(reject_config="seq 1 ")
    r.load(text, verify="test.ping")
    assert "configure terminal revert timer 4" in r.record.commands


@pytest.mark.parametrize("save", [True, False])
def test_a_job_can_decide_about_saving_for_functions_with_no_save(site, save):
    here = site()
    here.lab["r1"].configure("vlan 77")
    assert "--save true" in here.client.run("r1", "ntp.set_servers", ["192.0.2.1"])["r1"].error
    assert here.client.run("r1", "ntp.set_servers", ["192.0.2.1"], save=save).ok
    assert ("vlan 77" in here.lab["r1"].startup_config) == save
    here.lab["r1"].configure("vlan 78")
    assert here.client.run("r1", "net.rollback", save=save).ok
    assert "server 192.0.2.1\n" not in here.lab["r1"].startup_config
