"""Junos over NETCONF and EOS over eAPI, through sproxy, against the lab."""

import random
import socket
import threading
import time

import pytest
from jnpr.junos.utils.fs import FS
from jnpr.junos.utils.ftp import FTP
from jnpr.junos.utils.scp import SCP
from jnpr.junos.utils.ssh_client import open_ssh_client
from jnpr.junos.utils.start_shell import StartShell
from lxml import etree

from sproxy.connections.drivers.netconf import Frames
from sproxy.core.errors import DeviceError, DryRun
from tests.lab.helpers import eventually

BOTH = pytest.mark.parametrize("driver", ["junos", "eos"])
LINE = {"eos": "ntp server 192.0.2.7", "junos": "set system ntp server 192.0.2.7"}


@pytest.fixture
def one(network):
    def start(driver, options=None, **settings):
        lab, client = network(devices={"d": {"driver": driver, **(options or {})}}, **settings)
        return lab["d"], lambda *args, **more: client.run("d", *args, **more)["d"]

    return start


@BOTH
def test_a_read_takes_one_login_and_leaves_nothing(one, driver, recwarn):
    device, run = one(driver)
    threads = threading.active_count()
    result = run(lambda ctx: [ctx.call(name) for name in ("net.facts", "net.arp", "ntp.stats")])
    assert result.ok, result.error
    assert all(each["result"] and each["out"] for each in result.value)
    assert device.record.logins == len(device.record.passwords) == 1
    eventually(lambda: not device.hang_ups and threading.active_count() <= threads)
    assert not [each for each in recwarn if each.category is RuntimeWarning]


@BOTH
@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("refuse", "unreachable", "refused"),
        ("silent", "timeout", ""),
        ("wrong_password", "auth_failed", "was refused"),
        ("hang", "timeout", "waiting for"),
        ("hang_mid_reply", "timeout", "waiting for"),
        ("drop_mid_reply", "failed", "closed the connection"),
    ],
)
def test_faults_give_their_status(one, driver, fault, status, words):
    device, run = one(driver, {fault: True})
    result = run("net.arp", timeout=2 if status == "timeout" else 60)
    assert result.status == status and words in result.error
    assert len(device.record.passwords) <= 1
    eventually(lambda: not device.hang_ups)


@pytest.mark.parametrize(
    ("driver", "function"),
    [
        ("junos", "net.lldp"),  # NAPALM answers {} to a refusal here
        ("eos", "net.arp"),  # and [] here
    ],
)
def test_a_rejection_that_napalm_hides_is_a_failure(one, driver, function):
    device, run = one(driver)

    def read(ctx):
        ctx.napalm  # noqa: B018
        device.inject(reject_show=True)
        return ctx.call(function)

    assert "rejected" in run(read).error


def test_a_drop_that_pyez_hides_is_a_failure(one):
    _, run = one("junos", {"drop_mid_reply": True})
    assert "closed the connection" in run(lambda ctx: ctx.napalm.get_vlans()).error


def test_a_failed_table_does_not_spoil_later_text(one):
    device, run = one("junos")  # it has no RPC for power supplies, which the getter can do without
    result = run(lambda ctx: ctx.napalm.get_environment() and ctx.napalm.get_config()["running"])
    assert result.value.strip() == device.running_config.strip()


@BOTH
def test_ipv6(one, driver):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    assert one(driver, lab={"ipv6": True})[1]("net.arp").ok


@BOTH
def test_a_changed_identity_gets_no_password(one, driver):
    device, run = one(driver)
    assert "strict" in run("net.arp", host_key_policy="strict").error
    assert not device.record.passwords
    assert run("net.arp").ok and run("net.arp", host_key_policy="strict").ok
    device.inject(host_key=1)
    device.record.clear()
    error = run("net.arp").error
    assert "has changed" in error and error.count("SHA256:") == 2
    assert not device.record.passwords
    assert run("net.arp", host_key_policy="ignore").ok


@BOTH
def test_a_wrong_password_locks_nobody_out(network, driver):
    lab, client = network(
        devices={f"r{n}": {"driver": driver} for n in range(6)}, proxy={"password": "no"}
    )
    statuses = sorted(result.status for result in client.run("*", "net.arp").values())
    assert statuses == ["auth_failed"] * 3 + ["skipped"] * 3
    assert len(lab.record.passwords) == 3


def test_login_rate_counts_logins_and_not_requests(one, monkeypatch):
    from sproxy.connections.transport.loop import SessionLoop

    turns = []
    monkeypatch.setattr(SessionLoop, "login_delay", lambda loop: turns.append(loop) or 0)
    device, run = one("eos")

    def read(ctx):
        ctx.napalm.get_facts()
        device.disconnect()  # as an idle timer would
        eventually(lambda: not device.hang_ups)
        time.sleep(0.5)
        return ctx.napalm.get_arp_table()

    assert run(read).ok
    assert len(turns) == 1 and device.record.connections == 3


def test_netconf_reaches_old_devices_and_any_split(one):
    _, run = one("junos", {"sha1_only": True, "split": 3})
    assert run("ntp.servers").value["out"] == ["192.0.2.250"]


@BOTH
def test_transcripts_mask_secrets(one, driver, tmp_path):
    device, run = one(driver, session_log=tmp_path, proxy={"secret": 'a<b"c&d9'})
    line = {"eos": 'snmp-server contact a<b"c&d9', "junos": 'set snmp contact a<b"c&d9'}[driver]
    assert run(lambda ctx: ctx.napalm.load_merge_candidate(config=line)).ok
    text = (tmp_path / "d.log").read_text()
    assert "contact" in text and "&d9" not in text and ";d9" not in text
    assert device.lab.password not in text


@BOTH
def test_a_dry_run_may_load_and_compare(one, driver):
    device, run = one(driver, test=True)

    def preview(ctx):
        ctx.napalm.load_merge_candidate(config=LINE[driver])
        if driver == "junos":
            ctx.napalm.device.cu.commit_check()
        ctx.napalm.ping("192.0.2.250"), ctx.napalm.traceroute("192.0.2.250")
        return ctx.napalm.compare_config()  # and never discards

    assert "192.0.2.7" in run(preview).value
    eventually(lambda: not device.pending)
    assert not device.record.writes


def rpc(text):
    return lambda device: device.execute(etree.fromstring(text))


def locked(text):
    return lambda device: (device.cu.lock(), device.cu.load(text, format="set"))


def eapi(*commands):
    return lambda device: device.run_commands(list(commands))


@pytest.mark.parametrize(
    ("driver", "attempt"),
    [
        ("junos", lambda device: (locked(LINE["junos"])(device), device.cu.commit())),
        ("junos", lambda device: device.cu.load(LINE["junos"], format="set")),
        ("junos", lambda device: device.cu.rollback(0)),
        ("junos", lambda device: device.cli("request system reboot")),
        ("junos", lambda device: device.cli("show configuration | save x")),
        ("junos", locked("set system host-name x\ncommit")),
        ("junos", locked("set system host-name x\nru request system reboot")),
        ("junos", rpc("<commit-configuration><check/><confirmed/></commit-configuration>")),
        ("junos", rpc("<open-configuration><ephemeral/></open-configuration>")),
        ("junos", rpc("<edit-config><target><running/></target></edit-config>")),
        ("junos", lambda device: StartShell(device).open()),
        ("junos", lambda device: SCP(device).open()),
        ("junos", lambda device: FS(device).symlink("a", "b")),
        ("junos", lambda device: open_ssh_client(device)),
        ("eos", lambda device: device.config("hostname x")),
        ("eos", eapi("write memory")),
        ("eos", eapi("configure session s", "hostname x", "commit")),
        ("eos", eapi("configure session s", "hostname x", "comm")),
        ("eos", eapi("configure session s", "end", "hostname x")),
        ("eos", eapi("configure session s", "exit", "conf t", "hostname x")),
        ("eos", eapi("configure session s", "wr")),
        ("eos", eapi("configure session s", "zerotouch cancel")),
        ("eos", eapi("configure session s", "ag Bgp anything-new")),
        ("eos", eapi("configure session s", "hostname x\ncommit")),
        ("eos", eapi("configure session s", "show run > flash:x")),
        ("eos", eapi("configure session s commit")),
        ("eos", eapi("bash timeout 5 traceroute x; reboot")),
    ],
)
def test_no_object_gets_a_change_past_a_dry_run(one, driver, attempt, recwarn):
    device, run = one(driver, test=True)

    def misuse(ctx):
        library = ctx.napalm.device
        with pytest.raises(DryRun):
            attempt(library)
        return ctx.napalm.get_facts()["hostname"]

    result = run(misuse)
    assert result.value == "d", result.error
    eventually(lambda: not device.pending)
    assert not device.record.writes and device.record.logins == 1
    assert not [each for each in recwarn if each.category is RuntimeWarning]


def test_pyez_cannot_start_ftp_in_a_dry_run(one, monkeypatch):
    monkeypatch.setattr(FTP, "connect", lambda *_: pytest.fail("it has dialled"))
    _, run = one("junos", test=True)
    assert "dry run" in run(lambda ctx: FTP(ctx.napalm.device)).error


def test_pyez_logs_in_again_only_to_the_same_device(one):
    device, run = one("junos")

    def copy(ctx, host_key):
        library = ctx.napalm.device
        device.inject(host_key=host_key)
        with SCP(library) as scp:
            return scp.transport.is_authenticated()

    assert run(copy, [0]).value is True and device.record.logins == 2
    eventually(lambda: not device.hang_ups)
    device.record.clear()
    assert "has changed" in run(copy, [1]).error
    assert len(device.record.passwords) == 1


@pytest.mark.parametrize("line", ["refresh interval 30 seconds", "format ipfix version 10"])
def test_config_that_starts_like_a_command_is_previewed(one, line):
    device, run = one("eos", test=True)
    run(lambda ctx: eapi("configure session s", line)(ctx.napalm.device))
    assert line in device.record.commands


@BOTH
def test_fast_false_changes_nothing_for_an_api(one, driver):
    device, run = one(driver, {}, proxy={"fast": False})
    assert run("net.arp").value["out"] and device.record.logins == 1


@BOTH
def test_a_timed_commit_outlives_its_session_and_a_dry_run(one, driver):
    device, run = one(driver)

    def commit(ctx):
        ctx.napalm.load_merge_candidate(config=LINE[driver])
        ctx.napalm.commit_config(revert_in=600)

    def settle(ctx):
        if driver == "junos":
            return ctx.napalm.device.cu.commit_check()
        return ctx.napalm.device.run_commands(
            [f"configure session {device.system.timed_session} abort"]
        )

    assert run(commit).ok and device.pending == ["timer"]
    assert "dry run" in run(settle, test=True).error
    assert device.pending == ["timer"]


def test_eos_over_ssh_reports_rejections(one):
    device, run = one("eos", proxy={"optional_args": {"transport": "ssh"}})
    assert run("net.arp").ok and run("bgp.neighbors").ok
    assert "Invalid input" in run("net.cli", ["show bogus"]).error

    def commit(ctx):
        ctx.napalm.load_merge_candidate(config=LINE["eos"])
        ctx.napalm.commit_config()

    device.inject(reject_commit=True)
    assert "Failed to commit" in run(commit).error
    assert device.record.saves == 0 and not device.pending


class Pieces:
    def __init__(self, text, rng):
        self.text, self.rng = text, rng

    def read(self):
        assert self.text, "it read past the last message"
        size = self.rng.choice([0, 1, 2, 5, 40])
        piece, self.text = self.text[:size], self.text[size:]
        return piece


@pytest.mark.parametrize("seed", range(20))
def test_any_split_gives_the_same_messages(seed):
    rng = random.Random(seed)
    messages = ["<" + "".join(rng.choices("]>#\n1a", k=rng.randrange(60))) + "/>" for _ in range(5)]
    plain = [message.replace("]]>]]>", "") for message in messages]
    frames = Frames(Pieces("".join(f"{message}]]>]]>" for message in plain), rng))
    assert [frames.delimited() for _ in plain] == plain
    wire = "\n" * (seed % 2)
    for message in messages:
        at = rng.randrange(1, len(message))
        wire += (
            "".join(f"\n#{len(part)}\n{part}" for part in (message[:at], message[at:])) + "\n##\n"
        )
    frames = Frames(Pieces(wire + "x" * 80, rng))
    assert [frames.chunked() for _ in messages] == messages
    with pytest.raises(DeviceError, match="misframed"):
        frames.chunked()


def test_eos_tells_an_unknown_vrf_or_neighbour_from_a_fault(one):
    _, run = one("eos")
    assert run("net.arp", [], {"vrf": "default"}).ok
    assert "no VRF 'nope'" in run("net.arp", [], {"vrf": "nope"}).error
    assert run("bgp.neighbors", ["192.0.2.250"]).value == {"out": {}, "result": True, "comment": ""}
