"""Prompts, bytes and verdicts, against lab devices."""

import pytest

ODD = {
    "split": {"split": 1},
    "prompts": {"fake_prompts": True, "split": 2},
    "long_name": {"long_hostname": True, "split": 3},
    "pager": {"pager": True, "split": 4},
    "escapes": {"escapes": True, "split": 5},
    "logs": {"logs": True, "split": 6},
    "latin1": {"latin1": True, "split": 7},
    "enable": {"enable": True, "split": 8},
    "everything": dict.fromkeys(["fake_prompts", "pager", "escapes", "logs", "enable"], True),
}
HEADER = "Protocol  Address          Age (min)  Hardware Addr   Type   Interface\n"
ARP = "show arp | exclude Incomplete"


def as_platform(device_type):
    return {"proxytype": "netmiko", "device_type": device_type}


@pytest.mark.parametrize(
    "proxy",
    [{}, as_platform("dell_force10"), {"fast": False}],
    ids=["tuned", "netmiko", "paramiko"],
)
def test_odd_terminals_give_the_same_config(network, proxy):
    def read(ctx):
        return [ctx.netmiko.send_command(c) for c in ("show running-config", "show vlan", "")]

    lab, client = network(devices=ODD, proxy=proxy)
    job = client.run("*", read)
    job.raise_on_error()
    for device in lab:
        config, _, nothing = job[device.name].value
        wanted = device.running_config.encode(errors="surrogateescape").decode("latin-1")
        assert (
            config[config.index("version") :].strip() == wanted[wanted.index("version") :].strip()
        )
        assert nothing == "" and device.record.logins == 1


def test_odd_terminals_give_the_same_table(network):
    row = "Internet  192.0.2.1  5  0200.0000.0001  ARPA  Vlan20\n"
    replies = {"replies": {ARP: HEADER + row * 60}}
    _, client = network(devices={name: faults | replies for name, faults in ODD.items()})
    entry = {"interface": "Vlan20", "mac": "02:00:00:00:00:01", "ip": "192.0.2.1", "age": 5.0}
    for result in client.run("*", "net.arp").values():
        assert result.value == {"out": [entry] * 60, "result": True, "comment": ""}, result


@pytest.mark.parametrize("fast", [True, False])
def test_a_reply_that_is_cut_off_is_a_failure(network, fast):
    _, client = network(devices={"d": {"drop_mid_reply": True}}, proxy={"fast": fast})
    result = client.run("d", "net.arp")["d"]
    assert result.status == "failed" and "closed the connection" in result.error


@pytest.mark.parametrize("fast", [True, False])
def test_rejected_getters_fail(network, fast):
    _, client = network(devices={"d": {"reject_show": True}}, proxy={"fast": fast})
    for function in ("net.arp", "net.config", "ntp.servers", "net.facts", "net.mac")[
        : 5 if fast else 1
    ]:
        result = client.run("d", function)["d"]
        assert result.status == "failed" and "rejected the command" in result.error, function
        assert result.value["out"] == {} and result.value["result"] is False


def test_a_getter_may_do_without_an_optional_command_only(network):
    no = "% Invalid input detected at '^' marker."
    replies = {"show ipv6 interface": no, "show ip interface brief": no, "show startup-config": no}
    _, client = network(devices={"d": {"replies": replies}})
    assert client.run("d", "net.ipaddrs").ok
    assert not client.run("d", "net.facts").ok and not client.run("d", "net.config").ok


def arp_of(network, text):
    _, client = network(devices={"d": {"replies": {ARP: text}}})
    return client.run("d", "net.arp")["d"]


def test_odd_arp_rows_are_kept_or_reported(network):
    rows = [
        "Internet  192.0.2.1   5   0200.0000.0001  ARPA   Vlan20",
        "",
        "Internet  192.0.2.2   -   0200.0000.0002  ARPA   Vlan20 alias",
        "Internet  192.0.2.3   0   Incomplete      ARPA",
        "Internet  what is this",
    ]
    value = arp_of(network, HEADER + "\n".join(rows)).value
    assert [(entry["ip"], entry["interface"]) for entry in value["out"]] == [
        ("192.0.2.1", "Vlan20"),
        ("192.0.2.2", "Vlan20"),
    ]
    assert value["unreadable"] == rows[-1:] and value["result"] is True


def test_an_empty_table_is_not_unknown_text(network):
    assert arp_of(network, HEADER).value["out"] == []
    result = arp_of(network, "The system is going down")
    assert result.status == "failed" and result.value["raw"] == "The system is going down"


def test_textfsm_gives_a_list_or_fails(network):
    command = "show ip arp"
    texts = {"rows": None, "empty": HEADER, "junk": "The system is going down"}
    _, client = network(
        devices={name: {"replies": {command: text}} for name, text in texts.items()}
    )
    job = client.run("*", "netmiko.send_command", [command], {"use_textfsm": True})
    assert job["rows"].value[0]["ip_address"] == "192.0.2.11" and job["empty"].value == []
    assert job["junk"].status == "failed" and job["junk"].value["raw"] == texts["junk"]
    unknown = client.run("rows", "netmiko.send_command", ["show privilege"], {"use_textfsm": 1})
    assert "no TextFSM template" in unknown["rows"].error


def test_an_edited_textfsm_index_counts_in_the_next_job(network, tmp_path, monkeypatch):
    monkeypatch.setenv("NET_TEXTFSM", str(tmp_path))
    _, client = network(devices={"d": {"replies": {"show x": "noon"}}})
    for name in ("old", "new"):
        (tmp_path / name).write_text(f"Value {name} (.+)\n\nStart\n  ^${{{name}}} -> Record\n")
        (tmp_path / "index").write_text(f"Template, Platform, Command\n{name}, cisco_ios, show x\n")
        job = client.run("d", "netmiko.send_command", ["show x"], {"use_textfsm": True})
        assert job["d"].value == [{name: "noon"}]


@pytest.mark.parametrize("text", ["192.0.2.1\nreload", "192.0.2.1\rreload", "x ; reload", "x y"])
@pytest.mark.parametrize("fast", [True, False])
def test_an_argument_cannot_become_a_command(network, text, fast):
    lab, client = network(1, proxy={"fast": fast})
    assert client.run("*", "net.ping", [text])["router1"].status == "failed"
    assert not [command for command in lab.record.commands if "ping" in command or "rel" in command]


def test_a_large_reply_arrives_whole(network):
    _, client = network(devices={"d": {"big_reply": 3}})
    lines = client.run("d", "netmiko.send_command", ["show tech-support"])["d"].value.split("\n")
    assert sum(map(len, lines)) > 2_800_000 and len(set(lines)) == len(lines)


def test_one_login_serves_every_call(network):
    def everything(ctx):
        ctx.call("napalm.get", "facts", "arp_table")
        ctx.call("net.cli", "show clock", "show version", "show vlan")
        return ctx.netmiko.find_prompt(), ctx.grains["vendor"]

    lab, client = network(devices={"d": {"single_channel": True}})
    assert client.run("d", everything)["d"].value == ["d#", "Cisco"]
    assert lab.record.connections == 1
