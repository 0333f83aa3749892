"""The built-in states on the lab's three vendors."""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from sproxy import Client
from sproxy.core.drift import changed, diffs, state_results

EXAMPLES = Path(__file__).parents[2] / "examples"
ROOTS = {"file_roots": EXAMPLES / "states", "pillar_roots": EXAMPLES / "pillar"}
each_vendor = pytest.mark.parametrize("driver", ["ios", "eos", "junos"])
THREE = """
    a: {netntp.managed: [servers: [192.0.2.1]]}
    b: {netsnmp.managed: [config: {location: elsewhere}]}
    c:
      netconfig.managed:
        - template_source: {{ "set system " if grains.os == "junos" }}ntp server 192.0.2.2
"""


def sproxy(site, *words):
    command = [sys.executable, "-m", "sproxy", "-c", site.folder, "-t", "120", "router1", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=150)


def untouched(device):
    return (device.record.writes, device.record.commits, device.record.saves) == ([], 0, 0)


@each_vendor
def test_the_example_tree_is_previewed_applied_and_rolled_back(site, driver):
    device = site.on(driver)
    first = device.running_config

    preview = site.run("state.apply", test=True, settings=ROOTS)
    assert [state["result"] for state in preview.value.values()] == [None] * 10, preview.error
    assert len(diffs(preview.value)) == 10 and untouched(device)

    applied = site.run("state.apply", settings=ROOTS)
    assert applied.ok and device.record.commits == 1
    states = {state["__id__"]: state for state in applied.value.values()}
    assert all(state["carried_by"] == "ntp" and state["changes"] for state in states.values())
    share = states["prefix-list-USERS"]["changes"]["diff"]
    assert "USERS" in share and "SERVERS" not in share
    assert states["ntp"]["diff_kind"] == ("computed" if driver == "ios" else "device")
    assert "$demo$" in device.running_config and "$demo$" not in json.dumps(applied.value)

    device.record.clear()
    again = site.run("state.apply", settings=ROOTS)
    assert again.ok and not changed(again.value) and device.record.commits == 0

    assert site.run("net.rollback").ok
    assert device.running_config == first


@each_vendor
def test_change_counts_are_one_none_none(site, driver):
    device = site.on(driver)
    line = "set system " * (driver == "junos") + "ntp server 192.0.2.1"
    site.write({"main.sls": f"ntp: {{netconfig.managed: [template_source: {line}]}}"})
    runs = [site.apply(test=test)["ntp"] for test in (False, False, True)]
    assert [len(state["changes"]) for state in runs] == [1, 0, 0]
    assert [state["result"] for state in runs] == [True] * 3 and device.record.commits == 1
    assert [state["comment"] for state in runs[:2]] == [
        "Configuration changed!\n",
        "Already configured.",
    ]


@pytest.mark.parametrize(
    ("driver", "runner"),
    [("ios", "local"), ("eos", "local"), ("junos", "local"), ("ios", "nornir")],
)
def test_test_mode_from_the_cli_the_config_file_and_the_api(site, driver, runner):
    device = site.on(driver)
    site.write({"main.sls": THREE})
    file = site.folder / "sproxy.yaml"
    file.write_text(f"{file.read_text()}runner: {runner}\n")
    printed = sproxy(site, "state.apply", "main", "--test", "--fail-on-change", "--out", "json")
    assert printed.returncode == 3, printed.stdout + printed.stderr
    runs = [json.loads(printed.stdout)["router1"], site.apply(test=True)]
    runs.append(site.apply(settings={"test": True}, pillar={"any": 1}))
    file.write_text(f"{file.read_text()}test: true\n")
    runs.append(site.apply(THREE + "        - test: false\n", test=False))
    assert [[state["result"] for state in run.values()] for run in runs] == [[None] * 3] * 4
    assert untouched(device)


def test_rendering_cannot_change_the_device(site):
    device = site.on()
    site.apply("{% do salt['net.load_config'](text='vlan 101') %}\na: test.nop")
    assert untouched(device)


def test_fail_on_change_covers_envelopes(site):
    site.on()
    words = ["net.load_config", "text=ntp server 192.0.2.1", "--fail-on-change"]
    assert [sproxy(site, *words).returncode for _ in range(2)] == [3, 0]


@each_vendor
def test_ntp_snmp_and_users_converge(site, driver):
    device = site.on(driver)
    hashed = "$1$test$aaaa" if driver == "ios" else "$6$test$aaaa"
    text = """
        ntp: {netntp.managed: [servers: [%s], peers: [%s]]}
        snmp: {netsnmp.managed: [config: {contact: '', community: {s3cr3t-word: {mode: %s}}}]}
        users: {netusers.managed: [users: {%s: {level: %s, password: '%s'}}]}
    """
    for values in [
        ("192.0.2.1", "192.0.2.2", "ro", "ann", 1, hashed),
        ("192.0.2.1", "", "rw", "ann", 15, hashed + "b"),
        ("", "192.0.2.3", "ro", "bob", 1, hashed),
    ]:
        if driver == "eos":  # which has no NTP peers
            values = (values[0] and f"192.0.2.{values[4]}", "", *values[2:])
        states = site.apply(text % values, settings={"state_aggregate": True})
        assert all(state["result"] and state["changes"] for state in states.values()), states
        assert "s3cr3t" not in str(states) and "lab-read" not in str(states)
        assert not any(s["changes"] or not s["result"] for s in site.apply(test=True).values())
    config = device.running_config
    assert "bob" in config and "s3cr3t-word" in config
    assert ("peer 192.0.2.3" in config) == (driver != "eos")
    assert not any(gone in config for gone in ("ann", "lab-read", "noc@", "server 192.0.2."))
    assert "lab" in site.run("users.config").value["out"]


def test_an_ntp_server_in_a_vrf_is_removed_from_that_vrf(site):
    device = site.on()
    device.configure("ntp server vrf MGMT 192.0.2.9", save=True)
    assert site.apply("ntp: {netntp.managed: [servers: [192.0.2.250]]}")["ntp"]["result"]
    assert "192.0.2.9" not in device.running_config


@each_vendor
def test_saved_and_replace_pattern(site, driver):
    device, path = site.on(driver), site.folder / "backups" / "router1.cfg"
    text = f"""
        edit: {{netconfig.replace_pattern: [pattern: noc@, repl: ops@]}}
        {path}: {{netconfig.saved: [makedirs: true]}}
    """
    assert [state["result"] for state in site.apply(text, test=True).values()] == [None, None]
    assert untouched(device) and not path.parent.exists()
    assert all(state["result"] and state["changes"] for state in site.apply().values())
    assert "ops@example.com" in path.read_text() and path.stat().st_mode & 0o777 == 0o600
    assert not any(state["changes"] for state in site.apply().values())
    states = site.apply(f"{path}: {{netconfig.saved: [mode: 0640]}}")
    assert states[str(path)]["changes"] == {"mode": "0640"}


def test_a_file_that_is_written_but_not_given_away(site):
    site.on()
    path, arguments = site.folder / "a/b/c.cfg", "user: no-such, makedirs: true, dir_mode: 0770"
    (state,) = site.apply(f"{path}: {{netconfig.saved: [{arguments}]}}").values()
    assert (state["result"], state["changes"]) == (False, {"diff": "New file"})
    assert [folder.stat().st_mode & 0o777 for folder in path.parents[:2]] == [0o770] * 2


def test_replace_pattern_reads_its_arguments_as_the_function_does(site):
    device = site.on()
    arguments = r"pattern: noc@, repl: 'a\d', backslash_literal: true, commit: 'false'"
    state = site.apply(f"a: {{netconfig.replace_pattern: [{arguments}]}}")["a"]
    assert state["result"] is None and r"a\d" in state["comment"] and untouched(device)


def test_a_rejected_read_is_not_saved(site):
    site.on(reject_show=True)
    site.write({"old.cfg": "good\n"})
    site.apply(f"{site.folder}/old.cfg: netconfig.saved")
    assert not site.result.ok and (site.folder / "old.cfg").read_text() == "good\n"


def test_a_timed_change_is_confirmed_by_a_later_state(site):
    site.on("eos")
    state = site.apply("a: {netconfig.managed: [template_source: vlan 101, revert_in: 5m]}")["a"]
    confirmed = site.run("state.single", "netconfig.commit_confirmed", state["commit_id"])
    assert confirmed.ok and changed(confirmed.value), confirmed.error


def test_an_unreachable_device_keeps_its_status(site):
    site.on(refuse=True)
    site.write({"main.sls": THREE})
    result = site.run("state.apply", "main")
    assert (result.status, result.value) == ("unreachable", None)


STUCK = """
import time

def forever(ctx, name):
    (ctx.config.folder / "stuck").touch()
    while True:
        time.sleep(0.01)
"""
AROUND = "a: test.succeed_with_changes\nb: stuck.forever\nc: test.nop"


def cancelled_when(site, ready, timeout=120):
    with Client(site.folder, timeout=timeout) as client:
        run = client.stream("*", "state.apply", ["main"])

        def cancel():
            limit = time.monotonic() + 100
            while not ready() and time.monotonic() < limit:
                time.sleep(0.02)
            run.cancel()

        threading.Thread(target=cancel, daemon=True).start()
        (result,) = run
    return result


@pytest.mark.parametrize("how", ["timeout", "failed"])
def test_a_run_that_is_cut_short_keeps_what_finished(site, how):
    site.write({"_states/stuck.py": STUCK, "main.sls": AROUND})
    if how == "timeout":
        result = site.run("state.apply", "main", settings={"timeout": 4})
    else:
        result = cancelled_when(site, (site.folder / "stuck").exists)
    done, stuck, later = state_results(result.value)
    assert result.status == how and done["result"] and done["changes"]
    assert (stuck["result"], stuck["outcome"]) == (False, "unknown")
    assert (later["result"], later["__state_ran__"]) == (False, False)


def test_an_interrupted_commit_tells_what_became_of_it(site):
    device = site.on(hang_on_config="vlan 103")
    lines = (f"s{n}: {{netconfig.managed: [template_source: vlan {n}]}}\n" for n in (101, 103, 104))
    site.write({"main.sls": "".join(lines)})
    # The reply to the line that is under way is awaited, until the timeout.
    result = cancelled_when(site, lambda: "vlan 103" in device.record.commands, timeout=15)
    done, cut, later = state_results(result.value)
    assert "interrupted" in result.error and done["changes"] == {"diff": "+vlan 101"}
    assert cut["result"] is False and cut["outcome"] in ("unchanged", "undone")
    assert later["__state_ran__"] is False and "vlan 104" not in device.running_config
