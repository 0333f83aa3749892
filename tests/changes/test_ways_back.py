"""Changes whose way back is awkward. The device is the judge."""

import logging
import re

import pytest

from sproxy import Client
from tests.changes.judging import Held, Tap
from tests.changes.test_journal import ntp, site  # noqa: F401
from tests.changes.test_platforms import device  # noqa: F401

EOS_OVER_SSH = {"proxytype": "netmiko", "device_type": "arista_eos", "optional_args": {}}
NAME_SERVERS = "\n".join(f"ip name-server 192.0.2.{n}" for n in (1, 2, 3))
ACL = "ip access-list extended A"
RULE = "permit tcp any host 192.0.2.1 eq 800{}".format


def name_servers(config):
    return [line[0][-1] for line in Held.of(config).lists.get("ip name-server", ())]


def test_a_session_whose_opening_got_no_reply_is_discarded(router, monkeypatch):
    r, tap = router("eos", proxy=EOS_OVER_SSH), Tap(monkeypatch)
    r.load("vlan 30", test=True)
    opening = next(n for n, c in enumerate(r.record.commands, 1) if "configure session" in c)
    cut = 0
    for at in range(opening, opening + 6):
        r.record.clear()
        tap.arm(fault="drop after", at=at)
        result = r.load("vlan 30", test=True)
        cut += "configure session" in result.error
        assert not r.device.pending, result.error
    assert cut


@pytest.mark.parametrize("next_step", ["rollback", "accept"])
def test_the_file_of_a_killed_replace_is_deleted(site, next_step):  # noqa: F811
    here = site()
    r1 = here.lab["r1"]
    text = r1.running_config.replace("\nend", "\nvlan 30\nend")
    r1.system.flash["flash:sproxy-of-somebody-else.cfg"] = b""
    files = set(r1.system.flash)
    jid = here.killed_at("verify /md5", "net.load_config", f"text={text}", "replace=true")
    assert set(r1.system.flash) > files
    assert here.ctl(next_step, jid) == 0
    assert next_step == "rollback" or here.done("r1", "vlan 31")
    assert set(r1.system.flash) == files


def test_a_name_server_goes_back_to_its_place_and_the_list_is_never_empty(router):
    r, counts = router(), []
    r.device.configure(NAME_SERVERS, save=True)
    first = r.config
    r.done("no ip name-server 192.0.2.1")
    r.device.replies = lambda _: counts.append(len(name_servers(r.device.system.running_config())))
    result = r.run("net.rollback")
    assert result.ok and not result.value["comment"], result.error
    assert r.config == r.device.startup_config == first and min(counts) == 2


@pytest.mark.parametrize(
    "command", [f"^{no}ip name-server 192.0.2.{n}" for no, n in [("", 2), ("no ", 3), ("", 3)]]
)
def test_a_rollback_that_is_cut_between_two_name_servers_loses_none(router, command):
    r = router()
    r.device.configure(NAME_SERVERS, save=True)
    first = r.config
    r.done("no ip name-server 192.0.2.1")
    r.device.inject(drop_on_config=command)
    assert not r.run("net.rollback").ok
    r.device.heal()
    assert r.run("net.rollback").ok
    assert r.config == r.device.startup_config == first


@pytest.mark.parametrize(
    ("later", "order"),
    [("ip name-server 192.0.2.4", "2341"), ("no ip name-server 192.0.2.2", "31")],
)
def test_name_servers_that_have_changed_since_are_not_moved(router, later, order):
    r = router()
    r.device.configure(NAME_SERVERS, save=True)
    r.done("no ip name-server 192.0.2.1")
    r.device.configure(later, save=True)
    result = r.run("net.rollback")
    assert result.ok and "The order differs" in result.value["comment"], result.error
    assert name_servers(r.device.startup_config) == list(order)


@pytest.mark.parametrize(
    ("head", "row"), [([], "tacacs-server host"), (["aaa group server tacacs+ G"], " server")]
)
def test_a_login_server_comes_back_last_and_the_others_stay(device, head, row):  # noqa: F811
    first, *others = [f"{row} 192.0.2.{n}" for n in "123"]
    r, box = device("nxos_ssh")
    r.done("\n".join([*head, first, *others]), save=False)
    r.done("\n".join([*head, f"{' ' * len(head)}no {first.strip()}"]), save=False)
    result = r.run("net.rollback")
    assert result.ok and "The order differs" in result.value["comment"], result.error
    assert box.lines[-3:] == [*others, first]
    assert sum(line.strip().startswith("no ") and "server" in line for line in box.typed) == 1


@pytest.mark.parametrize("test", [True, False])
def test_an_entry_is_previewed_by_the_number_that_the_device_has(router, test):
    r = router()
    r.device.configure(f"{ACL}\n 5 {RULE(1)}\n 10 {RULE(2)}\n 40 {RULE(3)}", save=True)
    value = r.done(f"{ACL}\n no 10\n 30 {RULE(4)}", test=test)
    assert value["diff"] == f" {ACL}\n- {RULE(2)}\n+ {RULE(4)}"
    assert "not known" not in value["comment"]


def test_a_preview_says_when_it_assumes_the_numbers(router):
    r = router()
    r.device.configure(f"{ACL}\n 5 {RULE(1)}\n 10 {RULE(2)}", save=True)
    r.device.replies = {"show ip access-lists A": "Command authorization failed."}
    assert f"numbers of {ACL} are not known" in r.done(f"{ACL}\n no 10", test=True)["comment"]


@pytest.mark.parametrize("edit", ["no 10", f"no {RULE(1)}", f"15 {RULE(9)}"])
def test_a_list_that_is_edited_and_retyped_stays_in_force(router, monkeypatch, edit):
    r, tap = router(), Tap(monkeypatch)
    r.device.configure(f"{ACL}\n {RULE(1)}\n {RULE(2)}\n {RULE(3)}", save=True)
    tap.arm({(ACL, RULE(1)), (ACL, RULE(2))})
    retyped = f"no {ACL}\n{ACL}\n {RULE(1)}\n {RULE(2)}\n {RULE(4)}\n {RULE(5)}"
    r.done(f"{ACL}\n {edit}\n{retyped}\n{ACL}\n no {RULE(5)}\n no {RULE(3)}\n no 70")
    assert Held.of(r.config).lists[(ACL,)] == [(ACL, RULE(n)) for n in (1, 2, 4)]
    assert not tap.lost


@pytest.mark.parametrize("way_back", ["undo", "rollback"])
def test_latin1_and_utf8_lines_go_back_byte_for_byte(router, way_back):
    r = router()
    r.device.configure(
        "snmp-server location Z\udcfcrich\nsnmp-server contact Jürg\n"
        "banner motd ^\nAcc\udce8s r\udce9serv\udce9\n^",
        save=True,
    )
    r.device.inject(split=7)
    first, text = r.config, "snmp-server location a\nsnmp-server contact b\nbanner motd ^\nc\n^"
    if way_back == "undo":
        assert r.load(f"{text}\nbogus").effect == "undone"
    else:
        assert r.done(text) and r.run("net.rollback").ok
    assert r.config == r.device.startup_config == first


@pytest.mark.parametrize(
    ("function", "args", "reachable"),
    [
        ("ntp.set_servers", [], True),
        ("ntp.set_servers", ["192.0.2.1"], False),
        ("users.delete_users", [{"u": {}}], False),
        ("net.load_template", ["salt://absent.j2"], True),
        ("net.load_config", [], True),
        ("net.replace_pattern", ["(", "x"], True),
        ("net.commit", [], True),
    ],
)
def test_a_change_that_fails_before_it_begins_has_an_outcome(router, function, args, reachable):
    r = router()
    r.device.inject(wrong_password=not reachable)
    result = r.run(function, *args)
    assert not result.ok and result.value["outcome"] == "unchanged"


def test_an_undo_after_a_rejection_is_shown_as_a_clean_up(router, monkeypatch, caplog):
    monkeypatch.setattr("sproxy_runners.local.watch._CLEAN_UP_REPORTS", 0.01)
    r = router()
    r.device.replies = lambda line: (
        r.device._set_faults(r.device.faults.changed(slow=0.1)) if line == "bogus" else None
    )
    with caplog.at_level(logging.WARNING, "sproxy"):
        assert r.load("vlan 30\nbogus").effect == "undone"
    assert "still cleaning up router1" in caplog.text


@pytest.fixture(params=["ios", "eos", "junos"])
def anothers_timer(request, site, tmp_path):  # noqa: F811
    """Gives a job whose timer somebody has ended from elsewhere, to start one of their own."""

    def start(ending):
        here = site(request.param)
        job = here.load("r1", ntp(request.param, 1), revert_in=5)
        other = Client(here.folder, cachedir=tmp_path / "elsewhere")
        assert other.run("r1", ending).ok
        theirs = {"text": ntp(request.param, 2), "revert_in": 5}
        assert other.run("r1", "net.load_config", kwargs=theirs).ok
        return here, job

    return start


def test_a_jobs_rollback_does_not_cancel_anothers_timer(anothers_timer):
    here, job = anothers_timer("net.confirm_commit")
    r1 = here.lab["r1"]
    assert "somebody else's" in here.client.run("r1", "net.rollback", [job.jid])["r1"].error
    assert r1.pending == ["timer"]
    assert (
        "still on the device" in here.client.run("r1", "net.cancel_commit")["r1"].value["comment"]
    )
    assert here.ctl("rollback", job.jid) == 0
    assert not re.search(r"server 192.0.2.[12]\b", r1.running_config)


@pytest.mark.parametrize("function", ["net.confirm_commit", "net.cancel_commit"])
def test_the_id_of_a_reverted_commit_does_not_settle_anothers(anothers_timer, function):
    here, job = anothers_timer("net.cancel_commit")
    result = here.client.run("r1", function, [job["r1"].value["commit_id"]])["r1"]
    assert "no longer on the device" in result.error and here.lab["r1"].pending == ["timer"]


@pytest.mark.parametrize(
    ("texts", "named"),
    [
        (["vlan 30", "no vlan 30", "vlan 30"], "+vlan 30"),
        (["no vlan 9", "vlan 9", "no vlan 9"], "-vlan 9"),
        (
            [f"no {ACL}\n{ACL}\n {RULE(2)}\n {RULE(1)}", f"{ACL}\n no {RULE(1)}\n no {RULE(2)}"],
            "- permit",
        ),
    ],
)
def test_an_old_jobs_rollback_does_not_reverse_a_later_one(site, texts, named):  # noqa: F811
    here = site()
    r1 = here.lab["r1"]
    r1.configure(f"vlan 8\nvlan 9\n{ACL}\n {RULE(1)}\n {RULE(2)}", save=True)
    first, *_ = [here.done("r1", text) for text in texts]
    last = r1.running_config
    assert named in here.client.run("r1", "net.rollback", [first])["r1"].error
    assert r1.running_config == last


def test_what_a_device_writes_by_itself_is_nobodys_unsaved_work(router):
    r = router()
    port = "interface GigabitEthernet0/4\n"
    own = (
        "license udi pid C8000V sn 9ABCDEFGHIJ\nmemory free low-watermark processor 63709\n"
        "crypto pki trustpoint TP-self-signed-1234\n enrollment selfsigned\nno ipv6 forwarding\n"
        f"{port} switchport port-security mac-address sticky 0000.5e00.5301\n"
    )
    assert port in r.config
    r.device.replies = {"show startup-config": r.device.startup_config.replace(port, own)}
    assert "refused" not in r.done("vlan 30", test=True)["comment"]
    r.device.configure(f"{port} description theirs")
    assert "+ description theirs" in r.load("vlan 30").error
