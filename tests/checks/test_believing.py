"""A partial config is never believed, and a check cannot pass by accident."""

import json

import pytest

from sproxy.checks.compliance import compare

SECRET = "lab-enab1e"
SHUT = "interface GigabitEthernet0/2\n shutdown"


def on_router1(client, function, *args, **kwargs):
    return client.run("router1", function, args, kwargs)["router1"]


def test_below_full_privilege_nothing_believes_the_config(router, tmp_path):
    lab, run = router
    path = tmp_path / "router1.cfg"
    assert run("net.backup", str(tmp_path)).ok
    good = path.read_text()
    lab["router1"].inject(low_privilege=True)
    for result in (
        run("net.backup", str(tmp_path)),
        run("net.backup", str(tmp_path), force=True),
        run("net.save_config", path=str(path)),
        run("state.single", "netconfig.saved", name=str(path)),
        run("check.config", absent="lldp run"),
        run("net.replace_pattern", "lldp", "", search_only=True),
        run("state.single", "netntp.managed", name="ntp", servers=[]),
        run("ntp.servers"),
        run("snmp.config"),
        run("users.config"),
    ):
        assert not result.ok and "only part of its running config" in result.error
    assert path.read_text() == good


def test_the_enable_secret_gives_the_whole_config(network, tmp_path):
    lab, client = network(1, proxy={"secret": SECRET})
    lab["router1"].inject(low_privilege=True)
    assert on_router1(client, "net.backup", str(tmp_path)).ok
    assert "\nlldp run\n" in (tmp_path / "router1.cfg").read_text()
    assert on_router1(client, "check.config", "lldp run", test=True).ok
    assert lab.username in on_router1(client, "users.config").value["out"]


def test_a_wrong_enable_secret_fails_and_writes_nothing(network, tmp_path):
    lab, client = network(1, proxy={"secret": "not-the-secret"})
    lab["router1"].inject(low_privilege=True)
    result = on_router1(client, "net.backup", str(tmp_path))
    assert result.status == "auth_failed" and not (tmp_path / "router1.cfg").exists()


def test_save_config_keeps_a_good_file_when_the_config_is_cut_off(router, tmp_path):
    lab, run = router
    path = tmp_path / "one.cfg"
    assert run("net.save_config", path=str(path)).ok
    good = path.read_text()
    lab["router1"].replies = {"show running-config": good[:-200]}
    assert "cut off" in run("net.save_config", path=str(path)).error
    assert path.read_text() == good


@pytest.mark.parametrize("line", ["neighbor {} shutdown", "no neighbor {}"])
@pytest.mark.parametrize("check", ["check.bgp", "check.all"])
def test_verify_fails_for_a_session_that_the_change_took_down(router, line, check):
    lab, run = router
    before = lab["router1"].running_config
    section = next(row for row in before.splitlines() if row.startswith("router bgp"))
    address = run("check.bgp").value["checks"][0]["name"].split()[1]
    text = f"{section}\n {line.format(address)}"
    result = run("net.load_config", text=text, verify=check, pillar={"checks": {"bgp": True}})
    assert f"bgp {address}: it was up before the change" in result.error
    assert lab["router1"].running_config == before
    pillar = {"checks": {"bgp": {"ignore": [address]}}}
    assert run("net.load_config", text=text, verify=check, pillar=pillar).ok


def test_verify_fails_for_a_port_that_the_change_took_down(router):
    lab, run = router
    before = lab["router1"].running_config
    for check in ("check.interfaces", "check.interfaces Gi0/1"):
        result = run("net.load_config", text=SHUT, verify=check)
        assert "GigabitEthernet0/2: it was up before the change, and is disabled" in result.error
        assert lab["router1"].running_config == before
    assert run("net.load_config", text=SHUT, verify="check.interfaces ignore=Gi0/2").ok


def test_net_config_is_whole_or_fails(network):
    for proxy, whole in (({}, False), ({"secret": SECRET}, True)):
        lab, client = network(1, proxy=proxy)
        lab["router1"].inject(low_privilege=True)
        result = on_router1(client, "net.config")
        assert result.ok == whole
        assert "lldp run" in result.value["out"]["running"] if whole else "part" in result.error


def test_save_config_keeps_a_longer_file_where_no_line_marks_the_end(network, tmp_path):
    lab, client = network(1, proxy={"proxytype": "netmiko", "device_type": "cisco_nxos"})
    lines, path = [f"vlan {number}" for number in range(20)], tmp_path / "one.cfg"
    path.write_text("\n".join(lines))
    lab["router1"].replies = {"show running-config": "\n".join(lines[:15])}
    assert "may be cut off" in on_router1(client, "net.save_config", path=str(path)).error
    state = on_router1(client, "state.single", "netconfig.saved", name=str(path))
    assert "may be cut off" in state.error and "vlan 19" in path.read_text()
    assert on_router1(client, "net.save_config", path=str(path), force=True).ok
    assert "vlan 19" not in path.read_text()


def test_devices_cannot_share_one_file(network, shell, tmp_path):
    lab, _ = network(3)
    path = tmp_path / "one.cfg"
    command = ("sproxy", "-c", lab.write_config(tmp_path / "net"), "--processes", "3", "*")
    done = shell(*command, "net.save_config", f"path={path}")
    assert done.returncode == 2 and "give a folder" in done.stderr
    assert lab.record.logins == 0 and not path.exists()
    done = shell(*command, "state.single", "netconfig.saved", f"name={path}", "--out", "jsonl")
    saved = [r["device"] for r in map(json.loads, done.stdout.splitlines()) if r["status"] == "ok"]
    assert len(saved) == 1 and f"hostname {saved[0]}" in path.read_text()


@pytest.mark.parametrize(
    ("line", "passes"),
    [
        ("snmp-server community lab-read RO", False),  # an access list follows
        ("snmp-server community lab-read ro", False),
        ("snmp-server community lab-read", False),
        ("logging 192.0.2.250", False),  # stored as `logging host`
        ("int Gi0/1", False),
        ("snmp-server community lab-rea", True),
        ("snmp-server community lab-read RW", True),
        ("ip domain lookup", True),
    ],
)
def test_absent_finds_a_line_with_more_words_or_in_its_stored_form(router, line, passes):
    assert router[1]("check.config", absent=line).ok == passes


@pytest.mark.parametrize(
    "config",
    [
        "set system ntp server a\nset protocols lldp interface all\ndeactivate protocols lldp",
        "system {\n ntp {\n  server a;\n }\n}\n"
        "protocols {\n inactive: lldp {\n  interface all;\n }\n}",
    ],
)
def test_a_deactivated_line_is_not_present(network, config):
    lab, client = network(1, proxy={"proxytype": "netmiko", "device_type": "cisco_nxos"})
    lab["router1"].replies = {"show running-config": config}
    assert on_router1(client, "check.config", "set system ntp server a").ok
    for line in ("set protocols lldp interface all", "interface all"):
        assert "found absent" in on_router1(client, "check.config", line).error


@pytest.mark.parametrize(
    ("wanted", "found", "good"),
    [
        ("192.0.2.25", "192.0.2.250", False),
        ("92.0.2.25", "192.0.2.25", False),
        ("0.2.25", "192.0.2.25", False),
        ("192.0.2.25", "192a0b2c25", False),
        ("2001:db8::1", "2001:db8::1:5", False),
        ("router1", "router10", False),
        ("router1", "router1-old", False),
        ("Ethernet0/1", "Ethernet0/1.100", False),
        ("|| WAN ||", "anything", False),
        ("WAN | ISP1", "WAN | ISP2", False),
        ("x*", "anything", False),
        ("up|", "down", False),
        ("", "anything", False),
        ("192.0.2.25", "via 192.0.2.25.", True),
        ("router1", "router1.example.com", True),
        ("15.9", "Version 15.9(3)M", True),
        ("|| WAN ||", "|| WAN || to ISP", True),
        ("*** core ***", "*** core ***", True),
        ("^router", "router10", True),
        ("up|down", "down", True),
        ("^$", "", True),
        ("^(?!.*telnet)", "ssh", True),
    ],
)
def test_validation_text_matches_whole_words_and_no_pattern_matches_everything(wanted, found, good):
    assert [each.good for each in compare({"ip": wanted}, {"ip": found})] == [good]


def test_napalms_report_agrees_with_the_verdict(router):
    result = router[1]("napalm.compliance_report", string="- get_facts: {hostname: router}")
    entry = result.value["out"]["get_facts"]["present"]["hostname"]
    assert (result.ok, entry["complies"], entry["expected_value"]) == (False, False, "router")
