"""Getters on platforms with no NAPALM driver, over SSH, from real devices' replies."""

import random
import re
import sys
import types

import pytest

from sproxy import Client
from sproxy.connections.getters.rows import Parsed
from sproxy.lab import Lab
from sproxy.platforms.tables import tables_of
from tests.connections.getters.boxes import recorded, serve

#: The ARP command, and the last entry's interface and age, read off the recording by eye.
ARP = {
    "allied_telesis_awplus": ("show arp", "vlan954", -1),
    "aruba_aoscx": ("show arp all-vrfs", "2/1/28", -1),
    "aruba_os": ("show arp", "vlan10", 1376 * 60),
    "checkpoint_gaia": ("show arp dynamic all", "", -1),
    "cisco_asa": ("show arp", "INSIDE", 12074),
    "cisco_ftd": ("show arp", "outside", -1),
    "dell_force10": ("show arp", "Vl 10", -1),
    "extreme_exos": ("show iparp", "Default", 7 * 60),
    "fortinet": ("get system arp", "lan", 4 * 60),
    "hp_comware": ("display arp", "XGE1/0/48", -1),
    "hp_procurve": ("show arp", "4", -1),
    "huawei_vrp": ("display arp all", "XGE0/0/1", -1),
    "mikrotik_routeros": ("/ip arp print without-paging", "vlan-2", -1),
    "paloalto_panos": ("show arp all", "vlan.1", -1),
    "ruckus_fastiron": ("show arp", "1/1/6", 4 * 60),
    "ubiquiti_edgerouter": ("show arp", "eth7", -1),
    "ubiquiti_edgeswitch": ("show arp", "4/1", -1),
    "vyatta_vyos": ("show arp", "eth0.42", -1),
    "zte_zxros": ("show arp", "mgmt_eth", -1),
}
#: The command, and the first entry's interface and VLAN.
MAC = {
    "allied_telesis_awplus": ("show mac address-table", "sa1", 900),
    "aruba_aoscx": ("show mac-address-table", "lag100", 1),
    "extreme_exos": ("show fdb", "1:2", 101),
    "hp_comware": ("display mac-address", "Bridge-Aggregation1", 1),
    "hp_procurve": ("show mac-address", "Trk1", 17),
    "huawei_vrp": ("display mac-address", "XGE0/0/1", 10),
    "ruckus_fastiron": ("show mac-address", "1/2/1", 3),
}
#: The command, what marks a neighbour in its reply, and one port with its far end.
LLDP = {
    "allied_telesis_awplus": (
        "show lldp neighbors detail",
        r"Chassis ID \.",
        "port1.0.24 6F-SH210-1 port1.0.16",
    ),
    "aruba_aoscx": ("show lldp neighbor-info detail", "Chassis-ID", "2/1/52 rtr-agg-0620-b 1/1/1"),
    "fortinet": (
        "diagnose lldprx port neighbor details mgmt",
        "chassis.data",
        "lan1 Switch GigabitEthernet1/0/5",
    ),
    "hp_comware": (
        "display lldp neighbor-information verbose",
        "Chassis ID +:",
        "GigabitEthernet0/0 Test-Router GigabitEthernet0/0",
    ),
    "hp_procurve": (
        "show lldp info remote-device detail",
        "ChassisId",
        "1 65432p-swi006-abcd-srvroom-4asd 1",
    ),
    "huawei_vrp": (
        "display lldp neighbor",
        "Chassis ID +:",
        "GigabitEthernet0/0/8 tsa-2960-sw01 Gi1/0/2",
    ),
    "paloalto_panos": ("show lldp neighbors all", "Chassis ID:", "ethernet1/16 SWITCH-3 21"),
}
#: The command, and what marks in its reply an interface, one that is up, and one that is shut.
INTERFACES = {
    "alcatel_sros": (
        "show port",
        r"^\S+ +(?:Up|Down) ",
        r"^\S+ +Up +(?:Yes +)?(?:Link )?Up",
        r"^\S+ +Down ",
    ),
    "allied_telesis_awplus": ("show interface", "^Interface ", "Link is UP", "state is DOWN"),
    "aruba_aoscx": (
        "show interface",
        "^Interface ",
        r"^Interface \S+ is up",
        "Admin state is down",
    ),
    "checkpoint_gaia": ("show interfaces all", "^Interface ", " state on", " state off"),
    "cisco_asa": ("show interface", "^Interface ", "protocol is up", "administratively"),
    "fortinet": ("get system interface physical", r"==\[", "status: up", None),
    "hp_comware": (
        "display interface",
        "^ ?Current state",
        "Current state: UP",
        "Administratively",
    ),
    "hp_procurve": ("show interfaces brief", r"\| (?:Yes|No) ", " Up ", r"\| \w+ +No "),
    "huawei_vrp": (
        "display interface",
        r"^\S+ current state",
        r"^\S+ current state : UP.*\n(?!.*DOWN)",
        "Administratively",
    ),
    "mikrotik_routeros": (
        "/interface print terse without-paging",
        " name=",
        r"^ ?\d+ +D?RS? ",
        r"^ ?\d+ +D?XS? ",
    ),
    "paloalto_panos": ("show interface all", r"/(?:up|down)", "/up/", "power-down"),
    "ruckus_fastiron": ("show interfaces brief", " (?:Up|Down) ", " Up ", " Disab"),
    "ubiquiti_edgerouter": ("show interfaces", " [uA]/[uD]", " u/u", " A/"),
    "vyatta_vyos": ("show interfaces", " [uA]/[uD]", " u/u", " A/"),
    "zte_zxros": ("show interface", "ifindex", "is up, ifindex", "administratively"),
}
DAY, HOUR = 86400, 3600
#: The host name, model, version, serial number and uptime. "box" is from the prompt.
FACTS = {
    "allied_telesis_awplus": ("6F-SH210-5", "AT-SH210-24GT", "5.4.5-1.3", "G22TG6001", -1),
    "aruba_aoscx": ("6300", "JL665A 6300F 48G CL4 PoE 4SFP56 Sw", "FL.10.11.1021", "X" * 10, 720),
    "aruba_os": ("box", "", "WC.16.05.0007", "", -1),
    "cisco_asa": ("asa1", "ASAv10", "9.5(2)204", "9AT1L9EX0DF", 41 * DAY + 19 * HOUR),
    "dell_force10": ("box", "S4820T", "9.9(0.0)", "", 9 * DAY + 9 * HOUR + 300),
    "fortinet": ("MYCOOLEFIREWALLNAME", "FortiGate-1500D", "6.0.7", "FG1K501234567890", -1),
    "hp_procurve": ("HP_Procurve-01", "JL254A", "K.15.06.0017", "AB12CDE3FG", 15 * DAY),
    "huawei_vrp": ("box", "NE40E-X2-M8A", "V800R011C00SPC200", "", 161 * DAY + 1200),
    "mikrotik_routeros": (
        "Mikrotik-Device_Name",
        "hEX PoE lite",
        "6.48.6",
        "",
        47 * DAY + 11 * HOUR + 55 * 60 + 45,
    ),
    "paloalto_panos": ("pa1", "PA-VM", "7.0.1", "unknown", 2 * DAY + 2 * HOUR + 38 * 60 + 49),
    "ruckus_fastiron": (
        "box",
        "ICX7150-48-POEF",
        "08.0.90T211",
        "FEE3816Q018",
        24 * DAY + 4 * HOUR + 661,
    ),
    "ubiquiti_edgerouter": (
        "box",
        "EdgeRouter 6P",
        "2.0.6",
        "FCECDA47BF8A",
        11 * DAY + 6 * HOUR + 900,
    ),
    "ubiquiti_edgeswitch": ("box", "ES-48-500W", "1.9.1", "18E8292278F5", -1),
    "zte_zxros": ("box", "6120H-S", "V5.10.00.50", "", 23 * DAY + 10 * HOUR + 59 * 60),
}
PLATFORMS = sorted({*ARP, *INTERFACES})
GETTERS = ("arp", "mac", "lldp", "interfaces", "facts")
A_MAC = re.compile(r"(?i)(?:\w\w:){5}\w\w|\b(?:[0-9a-f]{4}[.-]){2}[0-9a-f]{4}|\b\w{6}-\w{6}\b")
AN_IP = re.compile(r"\d+\.\d+\.\d+\.\d+")


def colons(mac):
    return ":".join(re.findall("..", re.sub("[^0-9A-F]", "", mac.upper())))


def arp_in(text):
    rows = [line for line in text.splitlines() if A_MAC.search(line) and "00:" * 5 not in line]
    return [(AN_IP.search(row)[0], colons(A_MAC.search(row)[0])) for row in rows]


def envelope(ctx, name):
    """`ctx.call` would raise for a failure."""
    return ctx.loader.function(f"net.{name}").func(ctx)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Each platform's replies, which a test may edit, and a way to run a function on them."""
    replies = {platform: recorded(platform) for platform in PLATFORMS}
    folder = tmp_path_factory.mktemp("fleet")
    with Lab(len(PLATFORMS)) as lab:
        logins = {}
        for platform, (name, entry) in zip(PLATFORMS, lab.roster().items(), strict=True):
            serve(lab[name], platform, replies[platform])
            logins[platform] = {key: entry[key] for key in ("host", "port", "username", "password")}

        def run(target, function, *args, proxy=None, **kwargs):
            devices = {name: logins[name] | (proxy or {"device_type": name}) for name in logins}
            settings = {"cachedir": str(folder), "host_key_policy": "ignore", "timeout": 90}
            with Client(devices=devices, **settings) as client:
                job = client.run(target, function, args, kwargs)
            return job if target == "*" else job[target]

        yield replies, run


@pytest.fixture
def boxes(fleet):
    yield fleet
    for platform, replies in fleet[0].items():
        replies.clear()
        replies.update(recorded(platform))


@pytest.fixture(scope="module")
def answers(fleet):
    """All five getters, in a dry run, as each must be known to change nothing."""

    def read(ctx):
        assert ctx.netmiko.is_alive()
        with ctx.link.dry():
            return {name: envelope(ctx, name) for name in GETTERS}

    job = fleet[1]("*", read)

    def answer(platform, getter):
        assert job[platform].ok, job[platform].error
        found = job[platform].value[getter]
        assert found["result"], found["comment"]
        assert getter == "facts" or "unreadable" not in found
        return found["out"]

    return answer


@pytest.mark.parametrize("platform", ARP)
def test_arp(answers, platform):
    command, interface, age = ARP[platform]
    table = answers(platform, "arp")
    assert [(row["ip"], row["mac"]) for row in table] == arp_in(recorded(platform)[command]) != []
    assert list(table[-1]) == ["interface", "mac", "ip", "age"]
    assert (table[-1]["interface"], table[-1]["age"]) == (interface, age)


@pytest.mark.parametrize("platform", MAC)
def test_mac(answers, platform):
    command, interface, vlan = MAC[platform]
    table = answers(platform, "mac")
    macs = [colons(mac) for mac in A_MAC.findall(recorded(platform)[command])]
    assert [row["mac"] for row in table] == macs
    fixed = {"static": False, "active": True, "moves": -1, "last_move": -1.0}
    assert table[0] == {"mac": macs[0], "interface": interface, "vlan": vlan, **fixed}


@pytest.mark.parametrize("platform", LLDP)
def test_lldp(answers, platform):
    from napalm.base.models import LLDPNeighborDetailDict

    command, mark, link = LLDP[platform]
    table = answers(platform, "lldp")
    assert sum(map(len, table.values())) == len(re.findall(mark, recorded(platform)[command]))
    port, *far_end = link.split()
    assert [table[port][0]["remote_system_name"], table[port][0]["remote_port"]] == far_end
    assert table[port][0].keys() == LLDPNeighborDetailDict.__annotations__.keys()


@pytest.mark.parametrize("platform", INTERFACES)
def test_interfaces(answers, platform):
    from napalm.base.models import InterfaceDict

    command, *marks = INTERFACES[platform]
    text = recorded(platform)[command]
    every, up, shut = (mark and len(re.findall(mark, text, re.M)) for mark in marks)
    ports = answers(platform, "interfaces").values()
    assert (len(ports), sum(port["is_up"] for port in ports)) == (every, up)
    assert shut in (None, sum(not port["is_enabled"] for port in ports))
    for port in ports:
        assert {key: type(value) for key, value in port.items()} == InterfaceDict.__annotations__


@pytest.mark.parametrize("platform", FACTS)
def test_facts(answers, platform):
    from napalm.base.models import FactsDict

    facts = answers(platform, "facts")
    keys = ("hostname", "model", "os_version", "serial_number", "uptime")
    assert tuple(facts[key] for key in keys) == FACTS[platform]
    assert facts.keys() == FactsDict.__annotations__.keys()
    if platform in INTERFACES:
        assert facts["interface_list"] == list(answers(platform, "interfaces"))


def test_an_odd_row_costs_only_itself_and_nonsense_is_no_table(boxes):
    replies, run = boxes
    odd, chance = "192.0.2.9 ?? 0000.5e00.53zz", random.Random(7)

    def read(ctx):
        mine, command, found = replies[ctx.name], ARP.get(ctx.name, [""])[0], {}
        lines = mine.get(command, "").splitlines()
        rows = [at for at, line in enumerate(lines) if A_MAC.search(line)] or [0]
        at = chance.choice(rows)
        heading = [line for line in lines[: rows[0]] if not AN_IP.search(line)]
        texts = {
            "odd": [*lines[:at], odd, *lines[at:]],
            "only odd": [*heading, odd],
            "nonsense": ["The system is busy.", "Try again later."],
            "heading": heading,
        }
        for kind, text in texts.items():
            mine[command] = "\n".join(text) if command else ""
            found[kind] = envelope(ctx, "arp")
        return found

    job = run("*", read)
    for platform, (command, *_) in ARP.items():
        found = job[platform].value
        rows = [(row["ip"], row["mac"]) for row in found["odd"]["out"]]
        assert rows == arp_in(recorded(platform)[command]), platform
        assert found["odd"].get("unreadable") == [odd], platform
        assert not found["only odd"]["result"], platform
        assert not found["nonsense"]["result"] and "busy" in found["nonsense"]["raw"], platform
        assert found["heading"] == {"out": [], "result": True, "comment": ""}, platform


def test_nonsense_is_no_table_for_any_getter(boxes):
    replies, run = boxes

    def read(ctx):
        assert ctx.netmiko.is_alive()  # one login reads a reply
        replies[ctx.name].update(dict.fromkeys(replies[ctx.name], "System busy\nTry again later."))
        return [name for name in GETTERS if envelope(ctx, name)["result"]]

    job = run("*", read)
    assert {name: job[name].value for name in job} == {name: [] for name in PLATFORMS}


def test_a_mapping_names_only_values_that_its_template_has():
    """Some commands have no recording."""
    for platform in Client(devices={}).context().platforms.all():
        if (tables := tables_of(platform)) is None:
            continue
        every = (tables.arp, tables.mac, tables.lldp, *tables.interfaces, *tables.facts)
        for table in filter(None, every):
            names = Parsed(tables.templates, table, "", "").names
            for field in table.fields.values():
                if isinstance(field, str):
                    assert field in names, (platform.name, table.command)
                else:
                    field(dict.fromkeys([*names, "line"], "1"))


def test_an_unreadable_interface_lends_nothing_to_its_neighbour_and_fails_a_check(boxes):
    replies, run = boxes
    replies["cisco_asa"]["show interface"] = (
        'Interface GigabitEthernet0/0 "a", is up, line protocol is up\n'
        "\tDescription: first\n\tA line from a later release\n"
        "Interface GigabitEthernet0/1 has no state\n\tDescription: second\n"
        'Interface GigabitEthernet0/2 "c", is administratively down, line protocol is down\n'
    )
    found = run("cisco_asa", "net.interfaces").value
    assert [(p["description"], p["is_enabled"]) for p in found["out"].values()] == [
        ("first", True),
        ("", False),
    ]
    assert found["unreadable"] == ["Interface GigabitEthernet0/1 has no state"]
    assert "1 row could not be read" in run("cisco_asa", "check.interfaces").error
    assert run("cisco_asa", "check.interfaces", "Gi0/0").ok


def test_checks_snapshots_and_grains(boxes):
    replies, run = boxes
    box = "huawei_vrp"
    assert run(box, "check.lldp", links={"GE0/0/1": "tsa-2960-sw01:GigabitEthernet1/0/1"}).ok
    assert "found down" in run(box, "check.interfaces", "GE0/0/1").error
    assert run(box, "check.version", ">=V800R010").ok
    grains = run(box, "grains.item", "os", "vendor", "os_version").value
    assert grains == {"os": box, "vendor": "Huawei", "os_version": "V800R011C00SPC200"}

    assert run(box, "snapshot.save", "before").ok
    before = replies[box]["display interface"]
    replies[box]["display interface"] = before.replace(
        "0/0/2 current state : UP", "0/0/2 current state : DOWN"
    )
    assert "GigabitEthernet0/0/2" in run(box, "snapshot.diff", "before").error


def test_what_a_platform_cannot_give_is_refused(boxes):
    run = boxes[1]
    assert "no table for get_mac_address_table on cisco_ftd" in run("cisco_ftd", "net.mac").error
    assert "shows no VRF" in run("cisco_ftd", "net.arp", vrf="red").error
    assert "they are in default" in run("aruba_aoscx", "net.arp", vrf="red").error
    assert len(run("aruba_aoscx", "net.arp", vrf="default").value["out"]) == 2


def test_a_community_driver_is_not_needed_and_wins_if_it_is_there(boxes, monkeypatch):
    from importlib.machinery import ModuleSpec

    from napalm.base import NetworkDriver

    def arp():
        return boxes[1]("aruba_aoscx", "net.arp", proxy={"driver": "aoscx"}).value["out"]

    assert [row["ip"] for row in arp()] == ["172.25.0.185", "172.25.0.189"]
    for call in (["test.ping"], ["net.cli", "show system"], ["net.connected"]):
        assert boxes[1]("aruba_aoscx", *call, proxy={"driver": "aoscx"}).ok

    row = {"interface": "own", "mac": "00:00:5E:00:53:01", "ip": "192.0.2.1", "age": 0.0}

    class Driver(NetworkDriver):
        def __init__(self, *args, **kwargs):
            pass

        open = close = __init__

        def get_arp_table(self, vrf=""):
            return [row]

    module = types.ModuleType("napalm_aoscx")
    module.Driver, module.__spec__ = Driver, ModuleSpec("napalm_aoscx", None)
    monkeypatch.setitem(sys.modules, "napalm_aoscx", module)
    assert arp() == [row]
