"""NAPALM's own getters, on replies that its parsers stumble over."""

import pytest

from tests.connections.getters.boxes import serve

HEADING = (
    "          Mac Address Table\n-------------------------------------------\n\n"
    "Vlan    Mac Address       Type        Ports\n----    -----------       --------    -----\n"
)
PORT = (
    "GigabitEthernet0/{} is up, line protocol is up\n"
    "  Hardware is iGbE, address is 0000.5e00.5301 (bia 0000.5e00.5301)\n"
    "  MTU 1500 bytes, BW 1000000 Kbit/sec, DLY 10 usec,\n"
)


@pytest.fixture
def ios(network):
    lab, client = network(1, timeout=20)
    (name,) = lab.roster()
    replies = {}
    serve(lab[name], "cisco_ios", replies)
    return replies, lambda function: client.run(name, function)[name]


def test_odd_mac_rows_cost_only_themselves(ios):
    replies, run = ios
    rows = [f"  20    0000.5e00.53{n:02x}    DYNAMIC     Gi0/{n}" for n in range(40)]
    odd = ["20 0000.5e00.53ff of a kind that nobody knows at all yet", "A stray line"]
    lines = [*rows[:7], odd[0], *rows[7:30], odd[1], *rows[30:]]
    replies["show mac address-table"] = HEADING + "\n".join(lines)
    found = run("net.mac").value
    assert [row["interface"] for row in found["out"]] == [f"Gi0/{n}" for n in range(40)]
    assert found["unreadable"] == odd and found["comment"] == "2 rows could not be read"

    replies["show mac address-table"] = HEADING + odd[0]
    assert "cannot read the reply to 'show mac address-table'" in run("net.mac").error
    replies["show mac address-table"] = HEADING
    assert run("net.mac").value["out"] == []


def test_an_odd_interface_costs_only_itself(ios):
    replies, run = ios
    odd = PORT.format(2).replace("MTU 1500", "MTU unknown")
    replies["show interfaces"] = PORT.format(1) + odd + PORT.format(3)
    found = run("net.interfaces").value
    assert list(found["out"]) == ["GigabitEthernet0/1", "GigabitEthernet0/3"]
    assert found["unreadable"] == [odd.splitlines()[0]]


@pytest.mark.parametrize(
    ("function", "command"),
    [
        ("net.arp", "show arp | exclude Incomplete"),
        ("net.mac", "show mac address-table"),
        ("net.lldp", "show lldp neighbors detail"),
        ("net.interfaces", "show interfaces"),
        ("net.vlans", "show vlan all-ports"),
    ],
)
def test_nonsense_is_no_empty_table(ios, function, command):
    replies, run = ios
    replies[command] = "The system is busy.\nTry again later."
    result = run(function)
    assert command in result.error and "busy" in result.value["raw"]
