"""net.reload, judged by when the device last started."""

import random
import threading
import time

import pytest

from sproxy import UsageError
from sproxy.changes.maintenance.reload import Sighting, has_restarted
from sproxy.config.keys import Config

NTP = {"ios": "ntp server 192.0.2.9", "junos": "set system ntp server 192.0.2.9"}
NTP["eos"] = NTP["ios"]
each_vendor = pytest.mark.parametrize("driver", NTP)


def restarts(device):
    return device.record.writes.count("reload")


@each_vendor
def test_it_goes_and_comes_back_and_is_checked(one, driver):
    device, run = one(driver)
    device.inject(boot_time=0.6)
    preview = run("net.reload", test=True)
    assert preview.value["comment"] == "Would restart the device." and not device.record.writes
    began = time.time()
    result = run("net.reload", wait="10s", verify="check.interfaces ignore='*[1-9]*'")
    assert result.ok and result.effect == "changed", result.error
    assert "Verified with check.interfaces" in result.value["comment"]
    assert restarts(device) == 1 and device.booted > began and not device.booting
    assert "less than a minute" in run("net.reload").error and restarts(device) == 1


@each_vendor
def test_a_dropped_session_is_no_proof(one, driver):
    device, run = one(driver)
    device.inject(no_restart=True)
    result = run("net.reload", wait="2s")
    assert (result.status, result.effect) == ("timeout", "unknown") and restarts(device) == 1
    assert "it answers, and has been up for" in result.error and not result.value["changed"]


@pytest.mark.parametrize("driver", ["ios", "eos"])
@pytest.mark.parametrize("way", ["save", "discard"])
def test_unsaved_work_stops_it_even_our_own(one, driver, way):
    device, run = one(driver)
    assert run("net.load_config", text=NTP[driver], save=False).ok
    for test in (True, False):
        result = run("net.reload", test=test)
        assert "+ntp server 192.0.2.9" in result.error and result.effect == "unchanged"
    assert run("net.reload", test=True, **{way: True}).ok
    assert not restarts(device) and not device.record.saves
    assert run("net.reload", **{way: True}).ok
    assert ("192.0.2.9" in device.running_config) == (way == "save")


def test_a_junos_candidate_is_unsaved_work(one):
    device, run = one("junos")
    system = device.system
    system.candidate = system._merged(system.running.copy(), NTP["junos"])
    assert "192.0.2.9" in run("net.reload").error
    assert "commits nobody's" in run("net.reload", save=True).error and not restarts(device)


@each_vendor
def test_a_running_timer_stops_it(one, driver):
    device, run = one(driver)
    assert run("net.load_config", text=NTP[driver], revert_in="5m").ok
    assert "net.confirm_commit" in run("net.reload", discard=True).error and not restarts(device)


def test_an_unfinished_change_stops_it(one):
    device, run = one("eos")
    device.replies = lambda line: device.inject(refuse=True) if line.endswith("commit") else None
    device.inject(drop_on_commit=True)
    assert run("net.load_config", text=NTP["eos"]).effect == "unknown"
    device.heal()
    assert "is unfinished here" in run("net.reload", discard=True).error and not restarts(device)


def test_a_strange_question_is_declined_with_all_that_follow(one, monkeypatch):
    device, run = one()
    monkeypatch.setattr("sproxy.lab.ios.changes._SAVE_FIRST", "Standby is down. Go on? [yes/no]: ")
    device.configure(NTP["ios"])
    result = run("net.reload", wait="10s", discard=True)
    assert "Standby is down" in result.error and result.effect == "unchanged"
    assert not restarts(device)


def test_a_refusal_changes_nothing(one):
    device, run = one()
    device.replies = {"reload": "Command authorization failed."}
    result = run("net.reload")
    assert "was not restarted" in result.error and result.effect == "unchanged"
    device.replies = {"show startup-config": "startup-config is not present"}
    assert "startup config is missing" in run("net.reload").error
    device.replies = {}
    assert "raise -t" in run("net.reload", options={"timeout": 30}).error
    with pytest.raises(UsageError, match="wait must be"):
        run("net.reload", wait="soon")
    assert not run("net.reload", verify="check.nothing").ok
    assert "all or none" in run("net.reload", options={"atomic": True}).error
    assert not restarts(device)


def test_the_wait_outlasts_the_default_timeout_and_the_devices_own(one, monkeypatch):
    device, run = one(proxy={"timeout": 2})
    assert run("net.facts").ok
    monkeypatch.setattr(Config, "names_timeout", False)  # 2 s stand in for the default minute
    device.inject(boot_time=3)
    result = run("net.reload", wait="30s", options={"timeout": 2})
    assert result.ok and result.duration > 3, result.error


def test_what_was_up_before_must_come_back(one):
    device, run = one()
    device.configure("interface Loopback9\n shutdown", save=True)
    device.configure("interface Loopback9\n no shutdown")
    result = run("net.reload", wait="2s", discard=True, verify="check.interfaces ignore='Gi*'")
    assert not result.ok and result.effect == "changed"
    assert "failed after the restart" in result.error and "Loopback9" in result.error


def test_a_refused_password_is_not_tried_for_the_whole_wait(one):
    device, run = one()
    device.replies = lambda line: device.inject(wrong_password=True) if line == "reload" else None
    result = run("net.reload", wait="5s")
    assert (result.status, result.effect) == ("auth_failed", "unknown")
    assert len(device.record.passwords) - device.record.logins <= 3


def test_an_interrupted_wait_ends_at_once(one):
    device, run = one()
    device.inject(boot_time=100)
    job = run.client.stream("r1", "net.reload")
    cancel = threading.Timer(0.5, job.cancel)
    device.replies = lambda line: cancel.start() if line == "reload" else None
    (result,) = job
    assert "interrupted" in result.error and result.effect == "unknown"


def test_a_canary_or_a_partner_that_stays_away_spares_the_rest(network):
    devices = {name: {"grains": {"pair": name[0]}} for name in ("a1", "a2", "b1")}
    lab, client = network(devices=devices)
    lab["a1"].inject(no_restart=True)
    job = client.run("*", "net.reload", kwargs={"wait": "2s"}, canary=1)
    assert [result.status for result in job.values()] == ["timeout", "skipped", "skipped"]
    job = client.run("*", "net.reload", kwargs={"wait": "2s"}, one_at_a_time_by="pair")
    assert [result.status for result in job.values()] == ["timeout", "skipped", "ok"]
    assert not restarts(lab["a2"])


def test_no_uptime_that_ran_on_passes_for_a_restart():
    rng = random.Random(17)
    for _ in range(5000):
        up, unit = rng.uniform(60, 10 ** rng.uniform(2, 8)), rng.choice([1, 60])
        first, asked = rng.uniform(0, 20), rng.uniform(20, 900)
        answered = asked + rng.uniform(0, 20)
        before = Sighting({"uptime": (up + rng.uniform(0, first)) // unit * unit}, 0, first)
        ran_on = (up + rng.uniform(asked, answered)) // unit * unit
        assert not has_restarted(before, Sighting({"uptime": ran_on}, asked, answered))
        anew = rng.uniform(0, asked - first) // unit * unit
        assert up < 120 or has_restarted(before, Sighting({"uptime": anew}, asked, answered))


@pytest.mark.parametrize("driver", ["ios", "junos"])
def test_a_modules_next_call_logs_in_again(one, driver):
    device, run = one(driver)

    def module(ctx):
        ctx.call("net.cli", "show version")
        device.record.clear()
        device.inject(drop_mid_reply=True)
        with pytest.raises(Exception, match="closed the connection"):
            ctx.call("net.cli", "show version")
        device.inject(drop_mid_reply=False, refuse=True)
        with pytest.raises(Exception, match="cannot connect"):
            ctx.call("net.cli", "show version")
        device.heal()
        return device.record.commands.count("show version"), ctx.call("net.facts")

    result = run(module)
    assert result.ok and result.value[0] == 1 and result.value[1]["out"]["hostname"] == "r1"


def test_a_session_that_dropped_in_config_mode_is_not_replaced_unnoticed(one):
    device, run = one()

    def drop(ctx):
        stream = ctx.netmiko.sproxy_target._stream
        device.disconnect()
        while stream.open:
            ctx.link.sleep(0.01)

    def module(ctx):
        drop(ctx)
        ctx.netmiko.config_mode()
        drop(ctx)
        with pytest.raises(Exception, match="closed the connection"):
            ctx.netmiko.send_command("show clock")
        return ctx.netmiko.find_prompt()

    assert run(module).value == "r1#" and device.record.logins == 3
