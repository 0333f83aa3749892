"""The session pool, in the test's own process."""

import gc
import threading
import time
import weakref

import pytest

from sproxy import Client, read_only
from sproxy.connections import pool as pooling
from sproxy.connections.pool import Pool
from sproxy.lab import Lab
from tests.peers import servers
from tests.server.conftest import until


class Pooled(Client):
    def context(self, **settings):
        ctx = super().context(**settings)
        ctx.pool = self.pool
        return ctx


class Rig:
    def __init__(self, lab, pool):
        self.lab, self.pool, self.device = lab, pool, lab["router1"]

    def job(self, function, *args, target="router1", proxy=None, kwargs=None, **settings):
        roster = {name: entry | (proxy or {}) for name, entry in self.lab.roster().items()}
        client = Pooled(devices=roster, job_history=False)
        client.pool = self.pool
        return client.run(target, function, args, kwargs, **settings)

    def run(self, function, *args, **options):
        return self.job(function, *args, **options)["router1"]

    def logins_after(self, function, *args, **options):
        result = self.run(function, *args, **options)
        assert result.ok, result.error
        return self.device.record.logins


@pytest.fixture
def rig(request):
    pool = Pool(lock_out=300)
    pool.limit(100, 3, 300)
    with Lab(3, devices={"router1": {"driver": getattr(request, "param", "ios")}}) as lab:
        yield Rig(lab, pool)
        pool.close()
        until(lambda: lab.record.open_sessions == 0)


both = pytest.mark.parametrize("rig", ["ios", "junos"], indirect=True)


@both
def test_reads_share_one_login_and_give_the_same_value(rig):
    first = rig.run("net.arp").value
    assert first["out"]
    assert rig.logins_after("net.facts") == rig.logins_after("test.ping") == 1
    assert rig.logins_after("net.cli", "show version") == 1
    assert [e["ip"] for e in rig.run("net.arp").value["out"]] == [e["ip"] for e in first["out"]]
    assert rig.device.record.logins == 1


@both
def test_a_pooled_session_remembers_no_facts(rig):
    assert rig.run("net.facts").value["out"]["hostname"] == "router1"
    junos = rig.lab.roster()["router1"]["driver"] == "junos"
    rig.device.configure("set system host-name other" if junos else "hostname other")
    assert rig.run("net.facts").value["out"]["hostname"] == "other"
    assert rig.device.record.logins == 1


@both
def test_a_closed_session_is_replaced(rig):
    rig.logins_after("net.arp")
    rig.device.disconnect()
    assert rig.logins_after("test.ping") == 2


@both
def test_a_session_that_has_gone_silent_is_replaced_before_the_function_sends(rig, monkeypatch):
    monkeypatch.setattr(pooling, "_FRESH", 0)
    monkeypatch.setattr(pooling, "_PROBE_SECONDS", 0.5)
    calls = []

    @read_only
    def counted(ctx):
        calls.append(ctx.name)
        return ctx.napalm.get_arp_table()

    @read_only
    def deafen(ctx):
        """What is written from now on is lost, as to a device that has restarted."""
        ctx.napalm  # noqa: B018
        sessions = ctx.link._sessions
        (sessions.get("netconf") or sessions["cli"])._stream._send = lambda data: None

    rig.logins_after(deafen)
    assert rig.logins_after(counted) == 2
    assert calls == ["router1"]


def in_config_mode(ctx):
    ctx.netmiko.config_mode()


def with_unread_output(ctx):
    ctx.netmiko.write_channel("show version\n")


def with_half_a_line(ctx):
    ctx.netmiko.write_channel("reload")


def in_user_mode(ctx):
    ctx.netmiko.send_command("disable")


@pytest.mark.parametrize(
    "spoil", [in_config_mode, with_unread_output, with_half_a_line, in_user_mode]
)
def test_a_spoilt_session_is_not_handed_on_whatever_its_function_claims(rig, spoil):
    rig.logins_after(read_only(spoil))
    assert len(rig.pool) == 0
    assert rig.logins_after("net.arp") == 2


@pytest.mark.parametrize("rig", ["junos"], indirect=True)
def test_a_session_with_a_lock_and_a_candidate_is_not_handed_on(rig):
    @read_only
    def load(ctx):
        ctx.napalm.load_merge_candidate(config="set system host-name other")

    rig.logins_after(load)
    assert len(rig.pool) == 0


def test_a_change_uses_a_pooled_session_and_ends_it(rig):
    rig.logins_after("net.arp")
    assert rig.logins_after(lambda ctx: ctx.netmiko.send_command("terminal length 5")) == 1
    assert rig.logins_after("net.cli", "terminal length 5") == 2
    assert rig.logins_after("net.arp") == 3


def test_the_deadline_is_the_new_jobs_and_a_timeout_ends_the_session(rig):
    rig.logins_after("net.arp", timeout=100)
    rig.device.inject(hang_mid_reply=True)
    result = rig.run("net.arp", timeout=1)
    assert (result.status, rig.device.record.logins) == ("timeout", 1)
    assert "after 1 s" in result.error
    rig.device.heal()
    assert rig.logins_after("net.arp") == 2


def test_the_dry_run_guard_is_the_new_jobs(rig):
    def save(ctx):
        return ctx.netmiko.send_command("write memory")

    rig.logins_after("net.arp")
    assert "dry run" in rig.run(save, test=True).error
    assert (rig.device.record.logins, rig.device.record.saves) == (1, 0)
    rig.logins_after("net.arp", test=True)
    assert rig.logins_after(save) == 2
    assert rig.device.record.saves == 1


def test_other_credentials_or_another_policy_never_get_the_session(rig, tmp_path):
    rig.logins_after("net.arp")
    assert rig.run("net.arp", proxy={"password": "not-the-one"}).status == "auth_failed"
    assert rig.logins_after("net.arp") == 2
    assert rig.logins_after("net.arp", proxy={"optional_args": {"canonical_int": True}}) == 3
    assert rig.logins_after("net.arp", host_key_policy="ignore") == 4
    assert rig.logins_after("net.arp", host_key_policy="strict") == 5
    strict = {"host_key_policy": "strict", "known_hosts": tmp_path / "known"}
    assert "strict" in rig.run("net.arp", **strict).error


def test_a_host_key_that_is_struck_out_ends_its_session(rig, tmp_path):
    known = tmp_path / "known"
    rig.logins_after("net.arp", known_hosts=known)
    assert rig.logins_after("net.arp", known_hosts=known) == 1
    known.write_text("@revoked " + known.read_text().splitlines()[-1] + "\n")
    assert "revoked" in rig.run("net.arp", known_hosts=known).error


def test_a_transcript_gets_a_login_of_its_own(rig, tmp_path):
    rig.logins_after("net.arp")
    assert rig.logins_after("net.arp", session_log=tmp_path) == 2
    assert "terminal length 0" in (tmp_path / "router1.log").read_text()


def test_the_cap_and_the_idle_timeout_close_sessions(rig):
    rig.pool.limit(2, 3, 300)
    assert rig.job("net.arp", target="*").ok
    until(lambda: rig.lab.record.open_sessions == 2)
    assert rig.job("net.arp", target="*").ok
    assert rig.lab.record.logins == 4
    rig.pool.limit(2, 3, 0.1)
    until(lambda: rig.lab.record.open_sessions == 0)


def test_each_session_serves_one_job_and_a_device_gets_only_a_few(rig):
    using, clashes, results = set(), [], []

    @read_only
    def hold(ctx):
        session = id(ctx.netmiko.sproxy_target)
        clashes.append(session in using)
        using.add(session)
        time.sleep(0.05)
        using.discard(session)

    threads = [threading.Thread(target=lambda: results.append(rig.run(hold))) for _ in range(12)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [result.ok for result in results] == [True] * 12
    assert not any(clashes)
    assert rig.device.record.logins <= 3


def test_the_lock_out_guard_spans_jobs_and_then_lets_go(rig, monkeypatch):
    rig.device.inject(wrong_password=True)
    assert [rig.run("net.arp").status for _ in range(4)] == ["auth_failed"] * 3 + ["skipped"]
    rig.device.heal()
    assert rig.run("net.arp").status == "skipped"
    monkeypatch.setattr(rig.pool, "_lock_out", 0)
    assert rig.run("net.arp").ok


def test_a_kept_session_does_not_keep_its_job_in_memory(rig):
    seen = []

    @read_only
    def note(ctx):
        seen.append(weakref.ref(ctx.inventory))
        return ctx.napalm.get_arp_table()

    assert rig.logins_after(note) == rig.logins_after(note) == 1
    gc.collect()
    assert [inventory() for inventory in seen] == [None, None]


def test_a_jump_host_stays_open_for_as_long_as_a_session_needs_it(rig, tmp_path):
    with servers.openssh(tmp_path / "sshd") as sshd:
        route = {"proxy": {"jump_host": sshd.entry}, "target": "*"}
        assert rig.job("net.arp", **route).ok and rig.job("test.ping", **route).ok
        assert (sshd.logins, rig.lab.record.logins) == (1, 3)
        loop = rig.pool._idle["router1"][0].release.__self__
        assert len(loop.open) == 4
        rig.pool.limit(0, 3, 0)
        until(lambda: not loop.open)


def test_a_unix_host_keeps_its_login_until_that_fails(rig, tmp_path, monkeypatch):
    def run(function, *args, **settings):
        client = Pooled(devices={"h": sshd.entry | {"proxytype": "ssh"}}, job_history=False)
        client.pool = rig.pool
        return client.run("h", function, args, **settings)["h"]

    with servers.openssh(tmp_path / "sshd") as sshd:
        assert run("test.ping").ok and run("cmd.run", "cd /usr; export X=1; false").error
        assert run("cmd.run", "echo $PWD/$X").value != "/usr/1"
        (login,) = rig.pool._idle["h"]
        assert (sshd.logins, len(login.handle._cuts)) == (1, 1)
        # What is sent from now on is lost, as to a host that has restarted.
        login.handle._sessions["unix"]._send = lambda data: None
        monkeypatch.setattr(pooling, "_PROBE_SECONDS", 0.5)
        assert run("cmd.run", "echo up").value == "up" and sshd.logins == 2
        assert "dry run" in run("cmd.run", "true", test=True).error
        assert run("cmd.run", "sleep 3", timeout=1).status == "timeout" and len(rig.pool) == 0
