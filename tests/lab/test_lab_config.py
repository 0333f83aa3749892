"""Stateful config, typed at the command line and through stock NAPALM."""

import random
import socket

import pytest
from napalm.base import exceptions

from sproxy.core.errors import UsageError
from sproxy.lab import Lab
from sproxy.lab.ios import config, shell, syntax
from sproxy.lab.ios.text import lines
from tests.lab.helpers import console, eventually, stock_napalm, stock_netmiko

NTP = "ntp server 192.0.2.1"


def test_napalm_merges_and_rolls_back(router):
    before = router.running_config
    with stock_napalm(router) as driver:
        driver.load_merge_candidate(config=f"{NTP}\nlldp run\nno logging host 192.0.2.250\nend\n")
        assert driver.compare_config() == f"-no logging host 192.0.2.250\n+{NTP}"
        assert (router.running_config, router.record.commits) == (before, 0)
        driver.commit_config()
        assert NTP in router.startup_config and router.record.commits == 1
        assert driver.compare_config() == ""
        driver.rollback()
    assert router.running_config == before


def test_napalm_replaces_and_confirms(router):
    with stock_napalm(router) as driver:
        wanted = driver.get_config()["running"].replace("to router2", "uplink")
        driver.load_replace_candidate(config=wanted)
        assert driver.compare_config().splitlines() == [
            "interface GigabitEthernet0/1",
            " +description uplink",
            "interface GigabitEthernet0/1",
            " -description to router2",
        ]
        driver.commit_config(revert_in=120)
        assert driver.has_pending_commit() and "uplink" not in router.startup_config
        driver.confirm_commit()
        assert not driver.has_pending_commit() and "uplink" in router.startup_config


def test_napalm_cancels_a_timed_merge(router):
    with stock_napalm(router) as driver:
        driver.load_merge_candidate(config=NTP)
        driver.commit_config(revert_in=60)
        assert NTP in router.running_config
        driver.rollback()
    assert NTP not in router.running_config and router.record.reverts == 1


def test_napalm_is_told_of_a_bad_line(router):
    before = router.running_config
    with stock_napalm(router) as driver:
        driver.load_replace_candidate(config=before.replace("lldp run", "lldp walk"))
        with pytest.raises(exceptions.ReplaceConfigException, match="successfully restored"):
            driver.commit_config()
        driver.load_merge_candidate(config=f"{NTP}\nbogus line\n")
        with pytest.raises(exceptions.MergeConfigException, match="bogus line"):
            driver.commit_config()
    assert router.running_config == before


def test_a_device_without_scp_or_archive(router):
    router.inject(no_scp=True, no_archive=True)
    with stock_napalm(router) as driver:
        with pytest.raises(exceptions.CommandErrorException, match="SCP"):
            driver.load_merge_candidate(config=NTP)
        with pytest.raises(exceptions.CommitConfirmException, match="archive"):
            driver.commit_config(revert_in=60)
        assert "Invalid input" in driver.device.send_config_set(["ip scp server enable"])


def test_scp_both_ways(router, tmp_path):
    from netmiko import SCPConn

    data = random.Random(1).randbytes(100_000)
    (tmp_path / "up").write_bytes(data)
    with stock_netmiko(router) as session:
        scp = SCPConn(session)
        scp.scp_put_file(str(tmp_path / "up"), "flash:/blob")
        scp.scp_get_file("flash:blob", str(tmp_path / "down"))
        scp.close()
    assert (tmp_path / "down").read_bytes() == data
    assert router.record.writes == ["flash:blob"]


def test_a_change_that_cuts_off_access_is_reverted_by_the_timer(router):
    before, router.lab.minute = router.running_config, 2
    with console(router) as session:
        session.run("configure terminal revert timer 1", "interface gi 0/0")
        assert session.send("shutdown\n", timeout=0.2) == b""
        eventually(lambda: router.cut_off)
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((router.lab.host, router.port))
        eventually(lambda: router.record.reverts and session.channel.closed)
    with console(router) as session:
        assert "No Rollback" in session.run("show archive config rollback timer")
    assert router.running_config == before


def test_modes_and_the_record(router):
    with console(router) as session:
        for typed, prompt in [
            ("conf t\n", "router1(config)#"),
            ("int lo 1\n", "router1(config-if)#"),
            ("router bgp 65001\n", "router1(config-router)#"),
            ("address-family ipv4 unicast\n", "router1(config-router-af)#"),
            ("exit\n", "router1(config-router)#"),
            ("do show privilege\n", "15\r\nrouter1(config-router)#"),
            ("hostname core\n", "core(config)#"),
            ("ntp server\n", "% Incomplete command.\r\n\r\ncore(config)#"),
            ("\x1a", "\ncore#"),
        ]:
            assert session.send(typed).decode().endswith(prompt)
        assert "hostname router1" in router.startup_config
        assert "[OK]" in session.run("wr")
    assert "hostname core" in router.startup_config
    assert (router.record.commits, router.record.saves) == (1, 1)
    assert router.record.writes[0] == "interface Loopback1"


def test_a_banner_has_no_prompts_and_keeps_its_blank_lines(router):
    with console(router) as session:
        session.run("conf t")
        reply = session.send(f"banner motd $one\n\nend\n$\n{NTP}\nend\n", b"router1#")
    assert b"'$'.\r\n\r\nend\r\n$\r\nrouter1(config)#ntp" in reply
    assert "banner motd ^Cone\n\nend\n^C\n" in router.running_config
    assert NTP in router.running_config


@pytest.mark.parametrize(
    ("typed", "present", "absent"),
    [
        ("snmp-server location a\nsnmp loc b  c", "location b  c\n", "location a"),
        ("int gi0/4\nno shut\nlogging host 192.0.2.9", "\nlogging host 192.0.2.9", "shutdown"),
        ("int gi0/1\nno ip address\nno descr", "GigabitEthernet0/1\n!", "100.1 255"),
        ("int gi0/1\nip access-group A in\nip access-group B in", "group B in", "group A"),
        ("router bgp 65001\nno neighbor 198.51.100.6", "100.2 remote-as", "neighbor 198.51.100.6"),
        ("username u priv 5 secret pw1\nusername u secret 9 x", "u privilege 5 secret 9 x", "pw1"),
        ("username u secret 9 x\nusername u priv 7", "u privilege 7 secret 9 x", "u secret"),
        ("no ip http server\nip domain lookup", "no ip http server", "lookup"),
        ("access-list 5 permit any\naccess-list 5 deny any", "any\naccess-list 5 deny", "5 remark"),
        ("access-list 5 deny any\nno access-list 5 permit any", "end", "access-list 5"),
        (
            "ip access-l ext A\npermit ip any any\ndeny ip any any\n5 deny tcp any any\nno 20",
            "extended A\n deny tcp any any\n permit ip any any\n!",
            "deny ip",
        ),
        (
            "int gi0/4\nswitchport trunk allowed vlan 5,1-2\nswitchport trunk allowed vlan add 3",
            "allowed vlan 1-3,5\n",
            "add 3",
        ),
    ],
)
def test_how_lines_combine(typed, present, absent):
    device = Lab(1)["router1"]
    device.configure(typed)
    assert present in device.running_config and absent not in device.running_config


@pytest.mark.parametrize(
    "typed",
    [
        "interface Gi0/9",
        "no interface Gi0/1",
        "vlan 5000",
        "router bgp 1",
        "ip route 192.0.2.1 255.255.255.0 Null0",
        "int lo1\nip address 192.0.2.300 255.255.255.0",
        "int lo1\nip address 192.0.2.0 255.255.255.0",
    ],
)
def test_bad_lines_are_rejected(typed):
    with pytest.raises(UsageError, match="rejects"):
        Lab(1)["router1"].configure(typed)


@pytest.mark.parametrize("fault", ["reject_config", "hang_on_config", "drop_on_config"])
def test_faults_of_a_config_line(router, fault):
    router.inject(**{fault: "^vlan 7"})
    with console(router) as session:
        session.run("conf t", "vlan 6")
        reply = session.send("vlan 7\n", b"vlan 7") + session.read(timeout=0.3)
        assert (b"Invalid input" in reply) == (fault == "reject_config")
        assert session.channel.closed == (fault == "drop_on_config")
    assert "vlan 6" in router.running_config and "vlan 7" not in router.running_config


def random_line(rng, mode):
    """A line that fits one of a mode's patterns, or nearly does."""
    samples = {"<ip>": "192.0.2.0 192.0.2.9", "<mask>": "255.255.255.0", "<if>": "Gi0/1 lo7 vl20"}
    samples |= {"<word>": "A 7 192.0.2.9", "<text>": "any 1 ^x^", "<ipv6>": "2001:db8::1/64"}
    _, pattern = rng.choice(syntax.entries(mode))
    pattern, _, opens = pattern.partition(" > ")
    words = ["no"] if rng.random() < 0.2 else []
    for word in pattern.replace("[", "").replace("]", "").replace(" / ", " ").split():
        word = rng.choice(word.split("|"))
        if word.startswith("<"):
            word = rng.choice(samples.get(word, word[1:-1].replace("-", " ")).split())
        words += [word] if rng.random() < 0.95 else []
    return " ".join(words), opens


@pytest.mark.parametrize("seed", range(8))
def test_any_config_reads_back_as_itself_and_can_be_shown(seed):
    rng, device = random.Random(seed), Lab()["switch1" if seed % 2 else "router1"]
    typed = []
    for _ in range(300):
        line, opens = random_line(rng, "config")
        if not line.startswith("banner") or line.endswith("^"):
            typed += [line, *(random_line(rng, opens)[0] for _ in range(8 if opens else 0))]
    system = device.system
    system.load(lines(typed), system.running)
    system.adopt(system.running)
    again, complaints = system.parse(device.running_config)
    assert not complaints
    assert config.render(again) == device.running_config
    session = shell.IosShell(system)
    for what in ("arp", "interfaces", "ip route", "bgp all neighbors", "vlan", "access-lists"):
        assert "Invalid input" not in session.run(f"show {what}").text
