"""Changes over the command line, on the lab's IOS."""

import re

import pytest

from sproxy import Client
from tests.changes.conftest import readable_journal

BARE = {"no_scp": True, "no_archive": True, "enable": True}
NETMIKO = {"proxytype": "netmiko", "device_type": "cisco_ios"}
ACL = "no ip access-list extended EDGE\nip access-list extended EDGE\n{}\n"
WEB, DENY = " permit tcp any any eq 443", " deny ip any any"


@pytest.mark.parametrize("proxy", [None, NETMIKO, {"fast": False}], ids=str)
def test_a_merge_needs_neither_scp_nor_archive(router, proxy):
    r = router(proxy=proxy, **BARE)
    first, text = r.config, "ntp server 192.0.2.1\ninterface Loopback5\n description five"
    value = r.done(text, debug=True)
    assert value == {
        "result": True,
        "comment": "",
        "already_configured": False,
        "loaded_config": text,
        "diff": "+interface Loopback5\n+ description five\n+ntp server 192.0.2.1",
        "diff_kind": "observed",
    }
    assert r.device.startup_config == r.config != first
    assert r.done(text)["comment"] == "Already configured."
    assert (r.record.commits, r.record.saves) == (1, 1)
    assert r.run("net.rollback").ok and r.config == first


def test_a_replace_is_refused_with_what_is_missing(router):
    r = router(**BARE)
    result = r.load(r.config + "\n", replace=True)
    assert "ip scp server enable" in result.error and "archive" in result.error
    assert "archive" in r.load("vlan 5", revert_in=1).error
    assert not r.record.writes


def test_a_replace_removes_lines_and_leaves_no_file(router):
    r = router()
    r.done("banner motd ^\nKeep\n\nout\n^")
    first = r.config
    wanted = first.replace("ntp server 192.0.2.250", "ntp server 192.0.2.9")
    diff = "-ntp server 192.0.2.250\n+ntp server 192.0.2.9"
    assert r.done(wanted, replace=True, test=True)["diff"] == diff
    assert r.done(wanted, replace=True)["diff"] == diff and r.config == wanted
    bad = r.load(first.replace("lldp run", "lldp walk"), replace=True)
    assert "lldp walk" in bad.error and r.config == wanted
    assert "No files" in r.run("net.cli", "dir").value["out"]["dir"]
    assert r.run("net.rollback").ok and r.config == first


def test_a_rename_in_the_middle_of_a_push(router):
    def push(ctx):
        ctx.call("net.load_config", text="hostname edge-9\nntp server 192.0.2.1")
        return ctx.call("net.cli", "show running-config | include ^hostname|192.0.2.1$")["out"]

    (shown,) = router(long_hostname=True).run(push).value.values()
    assert shown.splitlines() == ["hostname edge-9", "ntp server 192.0.2.1"]


@pytest.mark.parametrize(
    "body", ["\nKeep out\n\n  ! you too\n", "One line", "\nend\nrouter1>\n^ ?\n"]
)
def test_a_banner_lands_once(router, body):
    r = router()
    first, text = r.config, f"banner motd #{body}#\nntp server 192.0.2.1"
    r.done(text)
    assert f"banner motd ^C{body}^C" in r.config and "ntp server 192.0.2.1\n" in r.config
    assert r.done(text)["already_configured"] and r.record.commits == 1
    assert r.run("net.rollback").ok and r.config == first


def test_the_text_of_a_rejected_banner_is_never_typed(router):
    r = router(reject_config="^banner")
    result = r.load("banner motd ^\nhostname oops\n^")
    assert "line 1" in result.error and "Invalid input" in result.error
    assert "hostname oops" not in r.record.commands


def test_a_rejected_line_stops_the_push_and_is_undone(router):
    r = router()
    first = r.config
    result = r.load("vlan 30\nsnmp-server location here\nntp sirver x\nntp server 192.0.2.4")
    assert result.status == "failed" and result.value["outcome"] == "undone"
    assert "line 3 ('ntp sirver x')" in result.error and "% Invalid input" in result.error
    assert "ntp server 192.0.2.4" not in r.record.commands
    assert r.config == first and not r.record.saves and result.value["diff"] == ""


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("ntp server", "Incomplete"),
        ("router bgp 9", "already running"),
        ("interface Loopback3\n ip address 192.0.2.0 255.255.255.0", "Bad mask"),
        ("ip route 192.0.2.1 255.255.255.0 192.0.2.9", "Inconsistent"),
        ("no interface GigabitEthernet0/4", "not permitted"),
    ],
)
def test_every_kind_of_rejection_fails(router, line, reply):
    r = router()
    first = r.config
    assert reply in r.load(f"vlan 9\n{line}").error and r.config == first


def test_what_cannot_be_undone_is_named(router):
    r = router(reject_config="^(no vlan|lldp timer)")
    value = r.load("vlan 30\nntp server 192.0.2.4\nlldp timer 5").value
    assert (value["outcome"], value["diff"]) == ("left", "+vlan 30")
    assert "left on the device:\n+vlan 30\nNo other change is made" in value["comment"]


@pytest.mark.parametrize(
    ("ours", "theirs", "kept"),
    [
        ("ntp server 192.0.2.4\nusername u secret plain", "ntp server 192.0.2.77", True),
        ("int gi0/4\n desc ours", "interface Loopback77", True),
        ("int gi0/4\n desc ours", "interface GigabitEthernet0/4\n mtu 1477", False),
        ("no router bgp 65001", "vlan 77", False),
    ],
)
def test_somebody_elses_change_is_kept_or_named(router, ours, theirs, kept):
    r = router()
    first = r.config
    r.device.replies = lambda line: r.device.system.configure(theirs) if line == "stop" else None
    value = r.load(f"{ours}\nstop").value
    line = theirs.splitlines()[-1]
    assert f"+{line}" in value["comment"].partition("left alone" if kept else "undone too")[2]
    assert (value["outcome"], value["diff"]) == (("left", f"+{line}") if kept else ("undone", ""))
    assert (line in r.config) == kept
    r.device.configure(f"no {theirs}" if kept else "")
    assert r.config == first


def test_a_privilege_that_outlives_the_first_undo_is_undone_too(router):
    r = router()
    r.device.configure("username u secret 5 $1$a$b", save=True)
    first = r.config
    assert r.load("username u privilege 15 secret 5 $1$a$c\nstop").value["outcome"] == "undone"
    assert r.config == first


def test_an_acl_that_is_built_anew_ends_as_written(router):
    r = router()
    r.done(ACL.format(f"{DENY}\n{WEB}"))
    before = r.config
    reordered = ACL.format(f"{WEB}\n{DENY}")
    assert r.done(reordered, test=True)["diff"] == r.done(reordered)["diff"] != ""
    assert f"EDGE\n{WEB}\n{DENY}\n" in r.config
    assert r.done(reordered)["comment"] == "Already configured." and r.record.commits == 2
    assert r.run("net.rollback").ok and r.config == before


def test_other_spellings_are_no_change(router):
    r = router()
    text = (
        "int gi 0/4\ndesc spare  port\nno shut\nexit\nlogging 192.0.2.250\nno ntp server 192.0.2.9"
    )
    r.done(f"conf t\n{text}\nsnmp-server  community  watch ro\nend")
    assert r.done(f"{text}\nsnmp-server community watch")["comment"] == "Already configured."


def test_the_diff_is_what_really_changed(router):
    r = router()
    assert r.done("ip domain lookup\nip source-route", test=True)["diff_kind"] == "computed"
    assert r.done("ip domain lookup\nip source-route")["diff"] == "-no ip domain lookup"
    assert r.done("ip source-route")["already_configured"] and r.record.saves == 1


@pytest.mark.parametrize("line", ["end", "do write memory", "wr", "reload", "a\x1a"])
def test_text_cannot_run_commands(router, line):
    r = router()
    assert "line 2" in r.load(f"vlan 5\n{line}\nvlan 6").error
    assert not r.record.writes


def test_an_exit_too_many_stays_in_config_mode(router):
    r = router()
    r.done("vlan 5\nexit\nexit\nexit\nvlan 6")
    assert "vlan 6" in r.config and r.record.commits == 1


def test_a_rollback_keeps_unsaved_and_later_work(router):
    r = router()
    r.device.configure("vlan 77")
    r.done("vlan 88", save=False)
    r.device.configure("vlan 99")
    assert r.run("net.rollback", test=True).value["diff"] == "-vlan 88" and "vlan 88" in r.config
    assert r.run("net.rollback").ok and not r.record.saves
    assert [f"vlan {n}" in r.config for n in (77, 88, 99)] == [True, False, True]
    assert "no change to roll back" in r.run("net.rollback").error


@pytest.mark.parametrize(
    ("text", "later"),
    [("vlan 88", "vlan 88\n name theirs"), ("no snmp-server location", "snmp-server location x")],
)
def test_a_rollback_is_refused_over_later_work(router, text, later):
    r = router()
    r.done(text)
    r.device.configure(later)
    before = r.config
    assert "has changed since" in r.run("net.rollback").error and r.config == before


def test_secrets_are_neither_shown_nor_stored(router, private_home):
    r = router(settings={"pillar": {"snmp": {"community": "hush-hush"}}})
    first = r.config
    source = (
        "no snmp-server community lab-read\nsnmp-server community {{ pillar.snmp.community }} RO"
    )
    value = r.run("net.load_template", template_source=source, debug=True).value
    assert "hush-hush" in r.config and "hush-hush" not in str(value)
    assert "+snmp-server community ******** RO" in value["diff"]
    assert not re.search(b"hush|lab-read", readable_journal(private_home))
    assert r.run("net.rollback").ok and r.config == first


@pytest.mark.parametrize(("fault", "status"), [("hang", "timeout"), ("drop", "failed")])
def test_a_push_that_is_cut_is_undone_and_not_repeated(router, fault, status):
    r = router(**{f"{fault}_on_config": "vlan 31"})
    first = r.config
    result = r.load("vlan 30\nvlan 31\nvlan 32", job={"timeout": 3})
    assert (result.status, result.value["outcome"]) == (status, "undone")
    assert r.config == first and r.record.commands.count("vlan 31") == 1


def test_ctrl_c_stops_a_push_and_undoes_it(router):
    r = router()
    first = r.config
    with r.client.stream(
        r.name, "net.load_config", kwargs={"text": "vlan 30\nvlan 31\nvlan 32"}
    ) as run:
        r.device.replies = lambda command: run.cancel() if command == "vlan 31" else None
        r.device.inject(slow=0.05)
        (result,) = run
    assert "interrupted" in result.error and result.value["outcome"] == "undone"
    assert r.config == first


def test_a_timer_that_runs_out_during_the_push_is_no_success(router):
    r = router()
    first = r.config
    r.device.replies = lambda command: r.device.system.revert() if command == "vlan 31" else None
    result = r.load("vlan 30\nvlan 31", revert_in=1)
    assert not result.ok and result.value["outcome"] == "undone" and r.config == first


def test_a_device_that_stays_away_has_an_unknown_outcome(router):
    r = router(no_archive=True)
    result = r.load("interface GigabitEthernet0/0\n shutdown", job={"timeout": 3})
    assert result.status == "timeout" and "outcome is unknown" in result.error


@pytest.mark.parametrize("function", ["net.cli", "netmiko.send_command", "module"])
def test_a_command_that_is_cut_has_an_unknown_outcome(router, function):
    def module(ctx, command):
        ctx.netmiko.send_config_set(["vlan 31"])

    r = router(hang_on_config="vlan 31")
    r.device.replies = lambda line: r.device.disconnect() if line == "clear counters" else None
    result = r.run(
        module if function == "module" else function, "clear counters", job={"timeout": 3}
    )
    assert not result.ok and "outcome is unknown" in result.error


def test_send_config_returns_the_session_and_saves_nothing(router):
    r = router(proxy=NETMIKO)
    sent = r.run(
        "netmiko.send_config", config_commands=["vlan {{ n }}", "name x"], context={"n": 7}
    )
    assert sent.value == "router1(config)#vlan 7\nrouter1(config-vlan)#name x"
    assert not r.record.saves and "has no commit" in r.run("netmiko.commit").error
    assert r.run("napalm.netmiko_config", "vlan 8", "nonsense").value["outcome"] == "undone"


def test_a_platform_that_hier_config_does_not_know(router):
    r = router(proxy={"proxytype": "netmiko", "device_type": "cisco_s300"})
    first = r.config
    assert r.done("vlan 7\nsnmp-server location x", save=False)["diff_kind"] == "observed"
    assert r.run("net.rollback").ok and r.config == first


def test_without_a_readable_config_only_send_config_works(router):
    r = router(
        proxy={"proxytype": "netmiko", "device_type": "cisco_s300", "config_command": "show x"}
    )
    assert "config_command" in r.load("vlan 7").error and not r.record.writes
    result = r.run("netmiko.send_config", config_commands=["vlan 7", "nonsense", "vlan 8"])
    assert "line 2" in result.error and result.error.endswith("not undone:\nvlan 7")
    assert "vlan 8" not in r.config


def test_a_rejected_read_is_not_saved_as_a_backup(router, tmp_path):
    r = router()
    assert r.run("net.save_config", path=f"{tmp_path}/").value["out"] == f"{tmp_path}/router1.cfg"
    backup = (tmp_path / "router1.cfg").read_text()
    r.device.inject(reject_show=True)
    assert not r.run("net.save_config", path=str(tmp_path)).ok
    assert "hostname router1" in backup == (tmp_path / "router1.cfg").read_text()


def test_patterns_and_blocks(router):
    r = router()
    assert r.run("net.replace_pattern", "noc@", "x", search_only=True).value["out"] is True
    assert r.run("net.replace_pattern", r"contact (\w+)@", r"contact \1-2@").ok
    assert r.run("net.replace_pattern", "^vlan 5$", "vlan 5", append_if_not_found=True).ok
    assert r.run("net.blockreplace", "standard MANAGEMENT", "!", " permit any").ok
    for part in ("noc-2@example.com", "vlan 5", "MANAGEMENT\n permit any\n!"):
        assert part in r.config
    assert "no line with marker_start" in r.run("net.blockreplace", "absent", "!").error
    assert "regular expression" in r.run("net.replace_pattern", "(", "x").error


def test_templates(network, tmp_path):
    lab, _ = network(1)
    folder = lab.write_config(tmp_path)
    (tmp_path / "ntp.j2").write_text(
        "ntp server {{ server }}\nsnmp-server location {{ grains.os }}\n"
    )

    def run(**kwargs):
        with Client(config_dir=folder) as client:
            return client.run("*", "net.load_template", ["salt://ntp.j2"], kwargs)["router1"]

    assert "server" in run().error and "digest" in run(server="a", template_hash="0" * 32).error
    assert not lab.record.writes
    diff = run(defaults={"server": "a"}, context={"server": "192.0.2.1"}).value["diff"]
    assert "+ntp server 192.0.2.1" in diff and "+snmp-server location ios" in diff


@pytest.mark.parametrize(
    "options",
    [
        {"commit_in": "5m"},
        {"commit_at": "1am"},
        {"revert_at": "1am"},
        {"revert_in": "soon"},
        {"revert_in": "90s"},
        {"revert_in": 5, "commit": False},
        {"verify": "net.fax"},
    ],
    ids=str,
)
def test_what_would_not_happen_is_refused(router, options):
    r = router()
    assert r.load("vlan 5", **options).value["outcome"] == "unchanged" and not r.record.writes
