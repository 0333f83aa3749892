"""Each way of reaching a device, on this environment's asyncssh, netmiko, NAPALM and Jinja."""

import json
import queue
import subprocess
import sys
from pathlib import Path

import pytest

from sproxy.core.queues import take

NTP = "ntp server 192.0.2.77"
TRANSPORTS = {"fast": {}, "stock": {"fast": False}}


def value(client, function, *args, **kwargs):
    (result,) = client.run("*", function, args, kwargs).values()
    assert result.ok, result.error
    return result.value


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_getters(network, transport):
    _, client = network(devices={"router1": {"enable": True}}, proxy=TRANSPORTS[transport])

    def getters(ctx):
        names = ("facts", "arp", "interfaces", "ipaddrs", "lldp", "config")
        return {name: ctx.call(f"net.{name}")["out"] for name in names}

    out = value(client, getters)
    assert out["facts"]["hostname"] == "router1" and out["arp"] and out["ipaddrs"]
    assert "hostname router1" in out["config"]["running"]


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("device_type", ["cisco_ios", "cisco_xr"])
def test_netmiko_platforms(network, device_type, transport):
    """cisco_xr stands for the platforms that log in by netmiko's own steps."""
    proxy = {"proxytype": "netmiko", "device_type": device_type, **TRANSPORTS[transport]}
    lab, client = network(1, proxy=proxy)
    assert "Cisco IOS" in value(client, "netmiko.send_command", "show version")
    refused = client.run("*", "netmiko.send_command", ["write memory"], test=True)["router1"]
    assert "dry run" in refused.error and not lab.record.writes
    assert "Invalid input" in client.run("*", "netmiko.send_command", ["show x"])["router1"].error


def test_textfsm(network):
    _, client = network(1)
    rows = value(client, "netmiko.send_command", "show ip interface brief", use_textfsm=True)
    assert any("192.0.2.11" in row.values() for row in rows)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_template_is_previewed_and_then_applied(network, transport):
    lab, client = network(1, proxy=TRANSPORTS[transport])
    template = {"template_source": "ntp server 192.0.2.{{ last | int }}", "last": 77}
    assert NTP in value(client, "net.load_template", **template, test=True)["diff"]
    assert not lab.record.writes
    value(client, "net.load_template", **template)
    assert NTP in lab["router1"].running_config


@pytest.mark.parametrize(
    ("driver", "text"),
    [("eos", f"banner motd\nKeep out\nEOF\n{NTP}"), ("junos", f"set system {NTP}")],
)
def test_a_change_through_a_candidate(network, driver, text):
    lab, client = network(devices={"router1": {"driver": driver}})
    first = lab["router1"].running_config
    assert value(client, "net.arp")["out"]
    assert "192.0.2.77" in value(client, "net.load_config", text=text, test=True)["diff"]
    assert not lab.record.writes
    value(client, "net.load_config", text=text, revert_in="5m")
    value(client, "net.confirm_commit")
    assert "192.0.2.77" in lab["router1"].running_config
    value(client, "net.rollback")
    assert lab["router1"].running_config == first


def test_awkward_logins(network):
    faults = ["latin1", "sha1_only", "keyboard_interactive", "wrong_password", "weakest_only"]
    _, client = network(devices={fault: {fault: True} for fault in faults})
    job = client.run("*", "net.cli", ["show clock"])
    assert {name: result.status for name, result in job.failed.items()} == {
        "wrong_password": "auth_failed",
        "weakest_only": "unreachable",
    }
    _, client = network(devices={"old": {"weakest_only": True}}, proxy={"legacy_ssh": True})
    assert value(client, "net.cli", "show clock")["out"]


@pytest.mark.parametrize("output", ["json", "table", "yaml"])
def test_the_installed_command(output):
    command = [Path(sys.prefix, "bin/sproxy"), "--lab", "router*", "net.arp", f"--out={output}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and "192.0.2.11" in done.stdout
    if output == "json":
        assert sorted(json.loads(done.stdout)) == ["router1", "router2", "router3"]


@pytest.mark.timeout(60)
def test_looking_into_an_empty_queue_never_blocks():
    """With SimpleQueue.get(timeout=0), Python 3.10 hangs within a few thousand turns."""
    inbox = queue.SimpleQueue()
    for _ in range(50_000):
        inbox.put(1)
        assert take(inbox, 0) == 1
        with pytest.raises(queue.Empty):
            take(inbox, 0)
