"""`credentials:`, an ordered list of logins, and `--user`."""

import asyncio
import json
import socketserver
import subprocess
import sys
import threading

import asyncssh
import pytest

from sproxy import Client
from sproxy.connections.pool import Pool
from sproxy.jobs.history.reading import History
from sproxy.lab import Lab
from sproxy.lab import ssh as lab_ssh

WRONG = {"username": "netops", "password": "tacacs-is-down"}
RIGHT = {"username": Lab.username, "password": Lab.password}


def listing(lab, *logins, **settings):
    own = ("username", "password", "secret")
    return {
        name: {k: v for k, v in entry.items() if k not in own}
        | {"credentials": list(logins), **settings}
        for name, entry in lab.roster().items()
    }


def run(devices, function="net.facts", *args, **settings):
    with Client(devices=devices, **settings) as client:
        return client.run("*", function, args)


@pytest.mark.parametrize(
    ("driver", "settings"),
    [
        ("ios", {}),
        ("ios", {"fast": False}),
        ("ios", {"driver": None, "device_type": "cisco_ios"}),
        ("junos", {}),
        ("eos", {}),
        ("eos", {"optional_args": {"transport": "ssh"}}),
    ],
    ids=["ssh", "paramiko", "netmiko", "netconf", "https", "eos-ssh"],
)
def test_a_refused_login_moves_on_and_second_logins_skip_it(driver, settings):
    def three_logins(ctx):
        ctx.call("net.facts")
        with ctx.link.beside() as other:
            other.napalm().get_facts()
        ctx.link.revive()
        ctx.call("net.facts")
        return ctx.settings.username

    with Lab(devices={"r1": {"driver": driver}}) as lab:
        result = run(listing(lab, WRONG, WRONG, RIGHT, **settings), three_logins)["r1"]
        assert (result.error, result.value, result.fallback) == (None, "lab", "login 2 (lab)")
        assert lab.record.passwords == [WRONG["password"], *[Lab.password] * 3]


def test_telnet():
    typed = []

    class Device(socketserver.StreamRequestHandler):
        def ask(self, prompt):
            self.wfile.write(prompt.encode())
            line = self.rfile.readline()
            if not line:
                raise ConnectionError
            return line.decode().strip()

        def handle(self):
            while not typed or typed[-1] != "second-pw":
                self.ask("\r\nUsername: ")
                typed.append(self.ask("\r\nPassword: "))
            reply = ""
            while True:
                command = self.ask(f"{reply}\r\nr1#")
                reply = command + "\r\nnoon" * (command == "show clock")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Device) as server:
        server.daemon_threads, server.handle_error = True, lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        entry = {"device_type": "cisco_ios_telnet", "host": "127.0.0.1", "username": "me"}
        entry["credentials"] = [{"password": "first-pw"}, {"password": "second-pw"}]
        entry["port"] = server.server_address[1]
        result = run({"r1": entry}, "net.cli", "show clock")["r1"]
        server.shutdown()
    assert (result.error, result.fallback) == (None, "login 2 (me)")
    assert typed == ["first-pw", "second-pw"]


def test_a_change_and_its_check_go_through_a_fallback():
    with Lab(1) as lab, Client(devices=listing(lab, WRONG, RIGHT, driver="auto")) as client:
        change = {"text": "ntp server 192.0.2.77", "verify": "test.ping"}
        result = client.run("*", "net.load_config", kwargs=change)["router1"]
        assert (result.error, result.fallback) == (None, "login 2 (lab)")
        assert change["text"] in lab["router1"].running_config
        assert lab.record.passwords.count(WRONG["password"]) == 1


@pytest.mark.parametrize("option", ["--processes=2", "--runner=nornir"])
def test_other_processes_and_runners(option, tmp_path):
    command = [sys.executable, "-m", "sproxy", "-c", tmp_path, "*", "net.arp", option]
    with Lab(6) as lab:
        lab.write_config(tmp_path)
        (tmp_path / "roster").write_text(json.dumps(listing(lab, WRONG, RIGHT, driver="auto")))
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "fell back to login 2 (lab) on 6 of 6" in done.stderr
        assert lab.record.passwords.count(WRONG["password"]) == 3


def test_a_key_and_an_enable_secret_belong_to_their_login(tmp_path):
    key = asyncssh.generate_private_key("ssh-ed25519")
    key.write_private_key(tmp_path / "key")
    options = {"enable": True, "authorized_keys": [key.export_public_key().decode()]}
    by_key = {"username": "lab", "key_file": str(tmp_path / "key"), "secret": Lab.secret}
    with Lab(devices={"r1": options}) as lab:
        devices = listing(lab, WRONG | {"secret": "other"}, by_key, password="not-for-the-key")
        result = run(devices, "net.config")["r1"]
        assert (result.error, result.fallback) == (None, "login 2 (lab)")
        assert "not-for-the-key" not in lab.record.passwords


def test_a_fallback_is_fetched_only_when_tried_and_is_masked(monkeypatch):
    def leak(ctx):
        ctx.call("net.facts")
        raise ValueError(ctx.settings.password)

    spare = {"username": "lab", "password": "sdb://env/SPARE_PW"}
    with Lab(1) as lab:
        result = run(listing(lab, RIGHT, spare))["router1"]
        assert (result.error, result.fallback) == (None, None)
        result = run(listing(lab, WRONG, spare))["router1"]
        assert result.status == "auth_failed" and "SPARE_PW" in result.error
        monkeypatch.setenv("SPARE_PW", Lab.password)
        result = run(listing(lab, WRONG, spare), leak)["router1"]
        assert result.error.startswith("ValueError: ********") and result.fallback


def test_the_lock_out_limit_holds_for_each_login():
    with Lab(8) as lab:
        job = run(listing(lab, WRONG, RIGHT))
        assert job.ok and {result.fallback for result in job.values()} == {"login 2 (lab)"}
        assert lab.record.passwords.count(WRONG["password"]) == 3
        job = run(listing(lab, WRONG, {"username": "lab", "password": "also-wrong"}))
        assert lab.record.passwords.count("also-wrong") == 3
    for result in job.values():
        assert result.status in ("auth_failed", "skipped") and result.fallback is None
        assert "Login 1: " in result.error and "Login 2: " in result.error


def test_nothing_but_a_refusal_moves_on():
    with Lab(devices={"r1": {"enable": True}, "r2": {}}) as lab:
        devices = listing(lab, RIGHT | {"secret": "wrong"}, WRONG)
        hop = {"host": lab.host, "port": lab["r2"].port, "username": "x", "password": "hop-pw"}
        devices["r2"]["jump_host"] = hop
        job = run(devices)
        assert "enable" in job["r1"].error and job["r2"].error.startswith("jump host: ")
        assert WRONG["password"] not in lab.record.passwords


def test_a_check_beside_a_change_does_not_fall_back():
    def lose_the_way_in(ctx):
        ctx.call("net.facts")
        lab["router1"].inject(wrong_password=True)
        with ctx.link.beside() as other:
            other.napalm()

    with Lab(1) as lab:
        assert run(listing(lab, RIGHT, WRONG), lose_the_way_in)["router1"].status == "auth_failed"
        assert WRONG["password"] not in lab.record.passwords


def test_a_login_that_hangs_is_explained(monkeypatch):
    async def waits_for_tacacs(self, username, password):
        await asyncio.Event().wait()

    with Lab(1) as lab:
        run(listing(lab, RIGHT))  # the libraries are imported outside the short deadline
        monkeypatch.setattr(lab_ssh._Login, "validate_password", waits_for_tacacs)
        result = run(listing(lab, WRONG, RIGHT), timeout=2)["router1"]
    assert result.status == "timeout"
    assert "neither accepted nor refused login 1 of 2 (netops)" in result.error
    assert "--user" in result.error


def test_a_pooled_session_still_says_that_it_is_a_fallback():
    class Pooled(Client):
        def context(self, **settings):
            ctx = super().context(**settings)
            ctx.pool = pool
            return ctx

    pool = Pool()
    pool.limit(10, 1, 60)
    with Lab(1) as lab, Pooled(devices=listing(lab, WRONG, RIGHT)) as client:
        results = [client.run("*", "net.facts")["router1"] for _ in range(2)]
        pool.close()
        assert [result.fallback for result in results] == ["login 2 (lab)"] * 2
        assert lab.record.passwords == [WRONG["password"], Lab.password]


def test_a_login_of_its_own_replaces_an_inherited_list():
    with Lab(1) as lab:
        result = run(lab.roster(), proxy={"credentials": [WRONG]})["router1"]
        assert result.ok and lab.record.passwords == [Lab.password]


def test_user_picks_one_login_and_beats_the_roster():
    with Lab(1) as lab:
        result = run(listing(lab, WRONG, RIGHT), login_user="lab")["router1"]
        assert (result.error, result.fallback) == (None, None)
        theirs = {"router1": lab.roster()["router1"] | WRONG}
        assert run(theirs, login_user="lab", proxy={"password": Lab.password}).ok
        assert WRONG["password"] not in lab.record.passwords
        assert "'nobody'" in run(lab.roster(), login_user="nobody")["router1"].error


@pytest.mark.parametrize("settings", [{}, {"login_user": "lab"}])
def test_every_listed_account_is_kept(settings):
    config = "username spare secret 5 $1$a$b\nusername old secret 5 $1$a$c"
    with Lab(devices=["r1"]) as lab:
        lab["r1"].configure(config, save=True)
        devices = listing(lab, RIGHT, {"username": "spare", "password": "sdb://env/UNSET"})
        with Client(devices=devices, **settings) as client:
            state = {"users": {"new": {"level": 15, "password": "$1$a$d"}}}
            job = client.run("*", "state.single", ["netusers.managed", "users"], state)
            assert job["r1"].error is None
            assert "is kept" in client.run("*", "users.delete_users", [{"spare": {}}])["r1"].error
            owning = {"text": "username lab secret 5 $1$a$e", "owns": "username"}
            for guard in ({}, {"revert_in": "5m"}):
                error = client.run("*", "net.load_config", kwargs=owning | guard)["r1"].error
                assert "would remove the account 'spare'" in error
        assert "username spare" in lab["r1"].running_config
        assert "username old" not in lab["r1"].running_config


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("tacacs", "credentials must be a list"),
        ([{"usrname": "a"}], "login 1: unknown key 'usrname'; did you mean 'username'"),
        ([RIGHT, {"password": True}], "login 2: password must be text"),
        ([RIGHT] * 11, "the most is 10"),
    ],
)
def test_a_bad_list_is_named(written, message):
    entry = {"driver": "ios", "host": "127.0.0.1", "credentials": written}
    assert message in run({"r1": entry}, lambda ctx: ctx.settings)["r1"].error


def test_the_terminal_and_the_history_tell_of_a_fallback(tmp_path):
    def sproxy(*words):
        command = [sys.executable, "-m", "sproxy", "-c", tmp_path, "*", "net.arp", *words]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    with Lab(1) as lab:
        lab.write_config(tmp_path)
        (tmp_path / "roster").write_text(json.dumps(listing(lab, WRONG, RIGHT)))
        fell_back, direct = sproxy("--out=jsonl"), sproxy("--out=jsonl", "--user", "lab")
    assert fell_back.stderr.endswith("sproxy: fell back to login 2 (lab) on 1 of 1: router1\n")
    assert "fallback" not in direct.stdout and not direct.stderr
    line = json.loads(fell_back.stdout)
    stored = History(Client(tmp_path).config).results(line["jid"])
    assert line["fallback"] == stored[0].fallback == "login 2 (lab)"


def test_a_rollback_takes_user_too(tmp_path):
    with Lab(1) as lab:
        lab.write_config(tmp_path)
        entry = lab.roster()["router1"] | {"username": "gone"}
        (tmp_path / "roster").write_text(json.dumps({"router1": entry}))
        change = {"text": "ntp server 192.0.2.77"}
        assert Client(tmp_path, login_user="lab").run("*", "net.load_config", kwargs=change).ok
        ctl = [sys.executable, "-c", "from sproxy.cli.ctl import main; main()", "-c", tmp_path]
        subprocess.run([*ctl, "jobs", "rollback", "last", "--user", "lab"], check=True)
        assert change["text"] not in lab["router1"].running_config
