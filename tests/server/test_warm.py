"""`sproxy --warm`, as whole processes."""

import json
import os
import pty
import signal
import socket
import subprocess
import sys
from subprocess import PIPE

import pytest

from sproxy.ipc.address import Address
from sproxy.ipc.wire import NoServer
from tests.server.conftest import PATIENCE, until

MODULE = """
import os, re, sys, tempfile

def caller(ctx):
    print("printed by a module")
    return [os.getcwd(), os.environ.get("FAVOURITE"), os.umask(0o22), tempfile.gettempdir()]

def crash(ctx):
    os._exit(7)

def impatient(ctx):
    sys.modules["sproxy.cli.warm.worker"]._FROZEN = 1

def freeze(ctx):
    re.match("(a+)+$", "a" * 60 + "b")
"""


def outcome(done):
    return done.returncode, done.stdout, done.stderr


def waiting(here):
    """Start a warm run that waits for a device which will never answer."""
    here.lab["router2"].inject(hang_mid_reply=True)
    words = ("--warm", "-L", "router1,router2", "net.arp", "--out=jsonl")
    process = here.start("sproxy", *words, stdout=PIPE, stderr=PIPE)
    assert json.loads(process.stdout.readline())["device"] == "router1"
    until(lambda: any("arp" in line for line in here.lab["router2"].record.commands))
    return process


def test_a_warm_run_is_a_cold_one_without_the_login(site, tmp_path):
    here = site(3)
    here.write("_modules/mine.py", MODULE)
    here.write("_modules/broken.py", "import no_such_library\n\ndef f(ctx): ...\n")
    here.write("_modules/parts/tool.py", "def f(ctx):\n    return 1\n")
    assert here.sproxy("--warm", "*", "net.arp", env=os.environ | {"FAVOURITE": "stale"}).stdout
    assert here.sproxy("--warm", "*", "net.facts").returncode == 0
    assert here.lab.record.logins == 3
    here.lab["router3"].inject(reject_show=True)
    (tmp_path / "other").write_text("elsewhere: {proxytype: dummy}\n")
    cases = [
        (("*", "net.lldp", "--static", "--force-color"), {}, 1),
        (("router1", "mine.caller"), {"umask": 0o27}, 0),
        (("router1", "mine.caller"), {"env": os.environ | {"TMPDIR": str(tmp_path)}}, 0),
        (("router1", "broken.f"), {}, 2),
        (("router1", "net.ARP"), {}, 2),
        (("--skip-missing", "-L", "router1,absent", "test.echo", "é\udcff", "--out=json"), {}, 0),
        (("*", "test.ping", "--roster-file", "other"), {}, 0),
        (("router1", "test.arg", "/dev/ttyS0", "--args-stdin"), {"input": "a\nb=2\n"}, 0),
        (("router1", "test.echo", "é"), {"env": os.environ | {"SPROXY_OUTPUT": "yaml"}}, 0),
        (("router1", "test.echo", "é"), {"env": os.environ | {"PYTHONIOENCODING": "ascii"}}, 0),
    ]
    for words, options, code in cases:
        cold, warm = (
            outcome(here.sproxy(*flag, *words, cwd=tmp_path, **options))
            for flag in ([], ["--warm"])
        )
        assert warm == cold
        assert warm[0] == code, warm


def test_edits_and_the_callers_secrets_take_effect_on_the_next_run(site, tmp_path):
    here = site(1)
    password = here.lab.roster()["router1"]["password"]
    entry = here.lab.roster()["router1"] | {"password": "sdb://env/NET_PASSWORD"}
    here.write("roster", json.dumps({"router1": entry}))

    def warm(*words, secret=password, **options):
        env = os.environ | ({"NET_PASSWORD": secret} if secret else {})
        return here.sproxy("--warm", "router1", *words, "--out=txt", env=env, **options)

    assert warm("test.ping").returncode == 0
    assert "NET_PASSWORD is not set" in warm("test.ping", secret=None).stdout
    assert "auth_failed" in warm("test.ping", secret="another").stdout
    for number in (1, 2):
        here.write("_modules/mine.py", f"def f(ctx):\n    return [{number}, ctx.pillar['n']]\n")
        here.write("pillar/top.sls", "base: {'*': [data]}\n")
        here.write("pillar/data.sls", f"n: {number}\n")
        assert warm("mine.f").stdout == f"router1: [{number}, {number}]\n"
    assert warm("test.echo", "x", "--out-file=out.txt", cwd=tmp_path).stdout == ""
    assert (tmp_path / "out.txt").read_text() == "router1: x\n"

    del entry["password"]
    here.write("roster", json.dumps({"router1": entry}))
    here.configure(proxy={})
    asked = warm("test.ping", "--ask-pass", input=password + "\n", start_new_session=True)
    assert asked.stdout == "router1: True\n"


def test_a_job_cannot_alter_the_roster_of_the_next(site):
    here = site(1)
    grow = "def f(ctx):\n    ctx.device.grains['tags'].append('b')\n    return ctx.device.grains\n"
    here.write("_modules/grow.py", grow)
    for tag in ("a", "a", "z", "z"):
        here.write("roster", f"r1: {{proxytype: dummy, grains: {{tags: [{tag}]}}}}\n")
        done = here.sproxy("--warm", "r1", "grow.f", "--out=json")
        assert json.loads(done.stdout) == {"r1": {"tags": [tag, "b"]}}


def test_the_callers_terminal_gets_colour(site):
    here = site(1)
    shown = []
    for flag in ([], ["--warm"]):
        master, terminal = pty.openpty()
        env = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
        options = {"capture_output": False, "stdout": terminal, "env": env | {"TERM": "xterm"}}
        here.sproxy(*flag, "router1", "test.echo", "x", **options)
        shown.append(os.read(master, 1000))
        os.close(master)
        os.close(terminal)
    assert shown[0] == shown[1] and b"\x1b[" in shown[1]


def test_ctrl_c_and_a_client_that_dies_stop_the_job(site):
    here = site(2)
    process = waiting(here)
    # Meanwhile, another run is not kept waiting.
    assert here.sproxy("--warm", "router1", "test.echo", "x").returncode == 0
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, err) == (130, "sproxy: interrupted\n")
    assert "interrupted while" in json.loads(out)["error"]

    here.lab["router2"].record.clear()
    waiting(here).kill()
    until(lambda: here.lab["router2"].record.open_sessions == 0)
    until(lambda: here.ask("status")["jobs"] == 0)


def test_a_server_that_is_killed_gives_a_clear_error_and_is_replaced(site):
    here = site(2)
    process = waiting(here)
    first = here.ask("status")["pid"]
    os.kill(first, signal.SIGKILL)
    _, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 1
    assert "the server ended during the run" in err
    until(lambda: here.lab.record.open_sessions == 0)  # its worker has gone too
    assert os.path.exists(Address(here.folder).socket)
    assert here.sproxy("--warm", "router1", "test.ping").returncode == 0
    assert here.ask("status")["pid"] != first

    here.write("_modules/mine.py", MODULE)
    crashed = here.sproxy("--warm", "router1", "mine.crash")
    assert crashed.returncode == 1 and "exited with code 7" in crashed.stderr
    assert here.sproxy("--warm", "router1", "mine.impatient").returncode == 0
    frozen = here.sproxy("--warm", "router1", "mine.freeze", "-t", "1")
    assert frozen.returncode == 1 and "froze, and was stopped" in frozen.stderr
    assert here.sproxy("--warm", "router1", "test.echo", "x").returncode == 0


def test_clients_that_start_together_get_one_server_which_ends_when_idle(site):
    here = site(1)
    here.write("_modules/mine.py", "import os\n\ndef server(ctx):\n    return os.getppid()\n")
    words = ("--warm", "router1", "mine.server", "--out=json")
    clients = [here.start("sproxy", *words, stdout=PIPE) for _ in range(3)]
    pids = {json.loads(client.communicate(timeout=PATIENCE)[0])["router1"] for client in clients}
    assert pids == {here.ask("status")["pid"]}
    here.configure(server={"idle_exit": 0.1})
    until(lambda: not os.path.exists(Address(here.folder).socket))
    with pytest.raises(NoServer):
        here.ask("status")


def test_serve_takes_over_from_an_on_demand_server_but_not_from_its_like(site):
    here = site(1)
    assert here.ctl("serve", "--status").returncode == 1
    here.sproxy("--warm", "router1", "test.echo", "x")
    server = here.serve()
    assert f"pid: {server.pid}\n" in here.ctl("serve", "--status").stdout
    second = here.ctl("serve")
    assert second.returncode == 2 and "already running" in second.stderr
    process = here.start("sproxy", "--warm", "router1", "test.sleep", "100", "-v", stderr=PIPE)
    assert process.stderr.readline().startswith("jid")
    assert here.ctl("serve", "--stop").returncode == 0
    assert server.wait(PATIENCE) == 0
    assert "the server was stopped" in process.stderr.read()
    assert process.wait(PATIENCE) == 130


def test_a_broken_config_is_reported_as_it_is_cold(site):
    here = site(1, timeuot=5)
    warm = outcome(here.sproxy("--warm", "*", "test.ping"))
    assert warm == outcome(here.sproxy("*", "test.ping"))
    assert warm[0] == 2 and "did you mean 'timeout'" in warm[2]
    assert here.ctl("serve").returncode == 2


def test_versions_that_differ_say_so_and_can_still_stop(site):
    here = site(1)
    here.serve()

    def older(module, *words):
        code = f"import sproxy; sproxy.__version__ = '0.0.1'; import {module} as m; m.main()"
        command = [sys.executable, "-c", code, "-c", here.folder, *words]
        return subprocess.run(command, capture_output=True, text=True)

    done = older("sproxy.cli.main", "--warm", "*", "test.ping")
    assert done.returncode == 2
    assert "this is sproxy 0.0.1, but the running server is" in done.stderr
    assert older("sproxy.cli.ctl", "serve", "--stop").returncode == 0
    assert here.server.wait(PATIENCE) == 0


@pytest.mark.parametrize(
    "flag",
    ["--lab", "--processes=2", "--async", "--roster-file=/dev/fd/63", "--report=json:/dev/fd/3"],
    ids=str,
)
def test_what_cannot_work_warm_is_refused_before_a_server_starts(site, flag):
    here = site(1)
    done = here.sproxy("--warm", flag, "*", "test.ping")
    assert done.returncode == 2 and "--warm" in done.stderr
    assert not os.path.exists(Address(here.folder).socket)


def test_the_socket_is_private_and_survives_nonsense(site):
    here = site(1)
    here.serve()
    address = Address(here.folder)
    assert [os.stat(path).st_mode & 0o777 for path in (address.home, address.socket)] == [
        0o700,
        0o600,
    ]
    for nonsense in (b"[]\n", b"\xff\n", b'{"op": "warm"}\n'):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(address.socket)
            connection.sendall(nonsense)
            assert "error" in json.loads(connection.makefile().readline())
    os.chmod(address.home, 0o755)
    done = here.sproxy("--warm", "*", "test.ping")
    os.chmod(address.home, 0o700)
    assert done.returncode == 2 and "nobody else can open" in done.stderr


def test_a_long_home_folder_still_gives_a_usable_path(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ("long" * 30)))
    first = Address(tmp_path).socket
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ("wide" * 30)))
    assert len(first) <= 100 and first != Address(tmp_path).socket


def test_the_client_imports_nothing_heavy(site):
    here = site(1)
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    here.serve()
    lines = here.sproxy("--warm", "router1", "test.echo", "x", env=env).stderr.splitlines()
    names = [line.rpartition("|")[2].strip() for line in lines]
    ours = names[: names.index("sproxy.cli.warm.client") + 1]
    assert not {"yaml", "asyncio", "logging", "sproxy.config.keys", "subprocess"} & set(ours)


def test_every_event_has_the_one_envelope(site):
    here = site(1)
    absent = here.sproxy("router1", "event.send", "a/b")
    assert absent.returncode == 1 and "no server is running" in absent.stdout
    here.serve()
    follower = here.start("sproxyctl", "events", "--count=6", stdout=PIPE, stderr=PIPE)
    assert "following" in follower.stderr.readline()
    assert here.sproxy("router1", "event.send", "a/dry", "--test").returncode == 0
    here.sproxy("router1", "event.send", "a/b", "{state: down}", "password=hunter22")
    here.sproxy("--warm", "router1", "test.echo", "x")
    here.configure(timeout=7)
    events = [json.loads(line) for line in follower.communicate(timeout=PATIENCE)[0].splitlines()]
    assert {tuple(event) for event in events} == {("tag", "id", "data", "_stamp")}
    jid = events[1]["tag"]
    assert [(event["tag"], event["id"]) for event in events] == [
        ("a/b", "router1"),
        (jid, "sproxy"),
        (f"proxy/runner/{jid}/new", "sproxy"),
        (f"proxy/runner/{jid}/ret/router1", "router1"),
        (f"proxy/runner/{jid}/summary", "sproxy"),
        ("sproxy/config/reloaded", "sproxy"),
    ]
    assert events[0]["data"] == {"state": "down", "password": "********"}
    assert events[3]["data"]["return"] == "x"
    errors = here.events("sproxy/config/*")
    here.configure(server={"max_job": 1})
    assert "did you mean 'max_jobs'" in errors.next()["data"]["error"]
