"""`sproxyctl find`, and the other everyday questions, against simulated devices."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from sproxy import Client, UsageError
from sproxy.checks.locate import address_in, locate
from sproxy.lab import Lab
from sproxy.lab.platforms import THREE_VENDORS
from sproxy.platforms.versions import bare_version, bounds_in, is_within
from tests.peers.servers import free_port

HOST = "00:00:5E:00:53:01"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with Lab(devices=THREE_VENDORS) as lab:
        yield lab.write_config(tmp_path_factory.mktemp("finding") / "network")


@pytest.fixture
def run(folder):
    with Client(folder, timeout=60) as client:
        yield lambda target, function, *args, **kwargs: client.run(target, function, args, kwargs)


def find(folder, *words):
    command = [Path(sys.executable).with_name("sproxyctl"), "-c", str(folder), "find", *words]
    return subprocess.run(command, capture_output=True, text=True)


def test_find_names_the_edge_port_and_who_was_not_asked(folder):
    roster = folder / "roster"
    before = roster.read_text()
    roster.write_text(f"{before}\ngone: {{driver: ios, host: 127.0.0.1, port: {free_port()}}}\n")
    try:
        said = find(folder, "0200.0000.a002", "--out", "json")
    finally:
        roster.write_text(before)
    answer = json.loads(said.stdout)
    (host,) = answer["hosts"]
    assert host["ports"] == [{"device": "switch2", "port": "Ethernet3", "vlan": 20, "macs": 1}]
    assert host["ips"] == ["203.0.113.102"]
    assert [each["device"] for each in host["gateways"]] == ["router1", "router2"]
    assert list(answer["not_asked"]) == ["gone"] and said.returncode == 0


def test_find_does_not_call_an_uplink_the_port(folder):
    said = find(folder, "203.0.113.102", "*1")
    assert "port       none found\nbeyond     switch1 Gi0/2, VLAN 20, toward switch2" in said.stdout
    assert said.returncode == 1


def test_addresses_in_any_notation():
    for text in ("0000.5e00.5301", "00-00-5E-00-53-01", "00005e-005301", "0:0:5e:0:53:1"):
        assert address_in(text) == address_in("00005e005301") == HOST
    assert address_in("192.168.100.101/24") == "192.168.100.101"
    assert address_in("2001:DB8:0::1") == "2001:db8::1"
    for text in ("0000.5e00", "192.168.100.256", "router1", ""):
        with pytest.raises(UsageError):
            address_in(text)


def switch(macs, **lldp):
    rows = [(mac, port, 20) for port, found in macs.items() for mac in found]
    return {"arp": [], "mac": rows, "lldp": lldp}


def seen(name, *does, **more):
    return [{"remote_system_name": name, "remote_system_enable_capab": list(does), **more}]


@pytest.mark.parametrize(
    ("devices", "ports"),
    [
        ({"a": switch({"Gi1": [HOST]}, GigabitEthernet1=seen("b", "bridge"))}, []),
        ({"a": switch({"XGE1": [HOST]}, XGigabitEthernet1=seen("b", "bridge"))}, []),
        ({"a": switch({"Gi1": [HOST]}, Gi1=seen("phone", "bridge", "telephone"))}, ["a Gi1"]),
        ({"a": switch({"ae0.0": [HOST]}, xe1=seen("b", "bridge", parent_interface="ae0"))}, []),
        ({"a": switch({"Po1": [HOST, "x"]}, Gi1=seen("b", "bridge"))}, []),
        ({"a": switch({"Po1": [HOST]}), "b": switch({"Gi3": [HOST]})}, ["b Gi3"]),
        ({"a": switch({"vPC Peer-Link": [HOST], "CPU": [HOST]})}, []),
        (
            {
                "a": switch({"Po1": [HOST, "x"]}, Gi1=seen("b", "bridge")),
                "b": switch({"Po1": ["x"], "Po7": [HOST]}, Gi1=seen("a", "bridge")),
            },
            ["b Po7"],
        ),
        (
            {
                "a": switch({"Gi1": [HOST]}),
                "b": switch({"Gi3": [HOST]}, Gi1=seen("a.example.com", remote_port="Gi1")),
            },
            ["b Gi3"],
        ),
        ({"a": switch({"Gi1": [HOST, "x"]}), "b": switch({"Gi3": [HOST]})}, ["b Gi3", "a Gi1"]),
    ],
)
def test_uplinks_are_left_out(devices, ports):
    found = [port for host in locate(HOST, devices) for port in host["ports"]]
    assert [f"{port['device']} {port['port']}" for port in found] == ports


def test_counters_and_vlans(run):
    for name, port in {"switch1": "GigabitEthernet0/1", "switch2": "Ethernet1"}.items():
        vlans = run(name, "net.vlans")[name].value["out"]
        assert vlans["20"]["name"] == "servers" and port in vlans["20"]["interfaces"]
        counters = run(name, "net.counters", port[:2] + port.lstrip("GigabtEhern"))[name].value
        assert list(counters["out"]) == [port] and counters["out"][port]["rx_octets"] > 0
    assert "no counters" in run("switch1", "net.counters", "Gi9/9")["switch1"].error


def test_cli_picks_by_any_name_of_the_platform(run):
    job = run("router*", "net.cli", cisco_xe=["show clock"], juniper_junos="show version")
    assert list(job["router1"].value["out"]) == ["show clock"]
    assert list(job["router2"].value["out"]) == ["show version"]
    assert "add eos='COMMAND'" in job["router3"].error
    job = run("router[13]", "net.cli", "show version", ios="show clock", test=True)
    assert [list(job[name].value["out"]) for name in sorted(job)] == [
        ["show clock"],
        ["show version"],
    ]
    assert (
        "did you mean 'junos'"
        in run("router2", "net.cli", "show version", jnuos="x")["router2"].error
    )
    for slip in ({"dryrun": "yes"}, {"textfsm": "x"}, {"ios": True}):
        with pytest.raises(UsageError):
            run("router1", "net.cli", "reload", **slip)


def test_version_bounds_and_the_grain(run):
    versions = {
        name: each.value for name, each in run("router*", "grains.get", "os_version").items()
    }
    assert versions == {"router1": "15.9(3)M", "router2": "23.4R2.13", "router3": "4.32.2F"}
    job = run("router*", "check.version", ">=15.10", "4.32.*")
    assert sorted(name for name in job if job[name].ok) == ["router2", "router3"]
    assert "as one argument" in run("router1", "check.version", ">=17", "<18")["router1"].error
    assert "not a bound" in run("router1", "check.version", "=>17")["router1"].error


@pytest.mark.parametrize(
    ("version", "inside", "outside"),
    [
        ("Cisco IOS XE Software, Version 17.12.01", ">=17.9", "<17.9"),
        ("17.9.4a", ">=17.9.4, <18", ">=17.9.4b"),
        ("17.9.4", "<=17.9", ">17.9"),
        ("17.9", ">=17.9.0 <17.10", ">=17.9.1"),
        ("15.2(4)E10", ">15.2(4)E9", "<15.2(4)E2"),
        ("21.4R3-S10", ">=21.4R3-S5", ">=22.1"),
        ("4.28.3M-28837868.4283M (engineering build)", "==4.28.3M", ">=4.30"),
        ("FL.10.11.1021", ">=10.9", "!=10.11"),
        ("V800R011C00", ">V800R009", ">=8.1"),
    ],
)
def test_versions_compare_as_versions(version, inside, outside):
    assert is_within(bare_version(version), bounds_in(inside))
    assert not is_within(bare_version(version), bounds_in(outside))
    assert not is_within("Unknown", bounds_in(inside))
