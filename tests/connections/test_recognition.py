"""`driver: auto`."""

import asyncio
import json
import re
import subprocess
import sys
import threading

import asyncssh
import pytest
import yaml

from sproxy import Client
from sproxy.connections.pool import Pool
from sproxy.connections.readonly import is_read_only
from sproxy.lab import Lab
from sproxy.platforms.recognition import is_recognised, version_commands
from tests.conftest import SHARED

THREE = {"r1": {"driver": "ios"}, "r2": {"driver": "junos"}, "r3": {"driver": "eos"}}
NTP = {"text": "ntp server 192.0.2.77"}
RECORDED = SHARED / "conformance"
#: By the first word of a transcript's name. No definition covers Mellanox's Onyx.
TRANSCRIPTS = {
    "aoscx": "aruba_aoscx", "aosw": "aruba_os", "asa": "cisco_asa", "eos": "arista_eos",
    "fortigate": "fortinet", "h3c": "hp_comware", "ios": "cisco_ios", "junos": "juniper_junos",
    "mlnxos": None, "nxos": "cisco_nxos", "routeros": "mikrotik_routeros", "vyos": "vyos",
}  # fmt: skip


def auto(lab):
    login = {"username": lab.username, "password": lab.password, "secret": lab.secret}
    return {d.name: {"driver": "auto", "host": lab.host, "port": d.port, **login} for d in lab}


def values(job):
    return {name: result.error or result.value for name, result in job.items()}


def os_of(ctx):
    return ctx.grains["os"]


def test_one_login_recognises_and_does_the_work_and_a_read_then_uses_the_cache():
    with Lab(devices=THREE) as lab, Client(devices=auto(lab)) as client:
        assert client.run("*", "net.arp").ok
        assert lab.record.logins == 3 and lab["r1"].record.commands.count("show version") == 1
        assert client.run("*", "net.arp").ok
        assert lab.record.logins == 6 and lab["r1"].record.commands.count("show version") == 1
        assert not lab.record.writes
        offline = client.run("*", os_of, no_connect=True)
        assert values(offline) == {"r1": "ios", "r2": "junos", "r3": "eos"}
        assert list(client.run("os:junos", "net.arp", tgt_type="grain")) == ["r2"]
        assert client.run("r[13]", "net.load_config", kwargs=NTP).ok
        assert NTP["text"] in lab["r1"].running_config and NTP["text"] in lab["r3"].running_config


@pytest.mark.parametrize("fault", ["single_channel", "pager", "enable", "fake_prompts", "logs"])
def test_awkward_terminals(fault):
    with Lab(devices={"r1": {fault: True}}) as lab, Client(devices=auto(lab)) as client:
        assert client.run("*", "net.config")["r1"].error is None
        assert lab.record.logins == 1


def test_an_unseen_device_is_not_guessed():
    with Lab(devices=THREE) as lab, Client(devices=auto(lab)) as client:
        assert "not cached" in client.run("r1", os_of, no_connect=True)["r1"].error
        assert client.run("os:ios", "net.arp", tgt_type="grain")["r1"].status == "skipped"
        assert lab.record.connections == 0
        found = client.run("os:eos", "net.arp", tgt_type="grain", invasive_targeting=True)
        assert list(found) == ["r3"] and found.ok


def test_an_unknown_platform_fails_and_says_what_to_set():
    with Lab(devices={"r1": {"replies": {"show version": "Frobnitz OS 4.2\n"}}}) as lab:
        with Client(devices=auto(lab)) as client:
            error = client.run("*", "net.load_config", kwargs=NTP)["r1"].error
        assert "'Frobnitz OS 4.2'" in error and "set `driver`" in error
        assert lab.record.logins == 1 and not lab.record.writes


def test_a_reply_that_fits_two_platforms_is_not_guessed():
    reply = "Cisco IOS Software, Version 15\nArista DCS-7050\n"
    with Lab(devices={"r1": {"replies": {"show version": reply}}}) as lab:
        error = Client(devices=auto(lab)).run("*", "net.arp")["r1"].error
    assert "fits arista_eos and cisco_ios" in error


def replace_with_eos(lab):
    from sproxy.lab.eos.system import Eos

    device = lab["r1"]
    device.driver, device.system = "eos", Eos(device)
    vars(device).pop("model", None)


@pytest.mark.parametrize(
    ("target", "function", "args"),
    [
        ("r1", "net.load_config", [None, NTP["text"]]),
        ("r1", "net.cli", ["write"]),
        ("G@os:ios or G@os:eos", "net.load_config", [None, NTP["text"]]),
    ],
)
def test_a_change_does_not_go_to_a_device_that_was_replaced(target, function, args):
    with Lab(devices=["r1"]) as lab, Client(devices=auto(lab)) as client:
        assert client.run("*", "grains.items").ok
        replace_with_eos(lab)
        result = client.run(target, function, args, tgt_type="compound")["r1"]
        assert "was cisco_ios when it was last seen, and is now arista_eos" in result.error
        assert result.effect == "unchanged" and not lab.record.writes
        assert client.run("*", "grains.get", ["vendor"])["r1"].value == "Arista"


def test_a_read_that_fails_has_the_next_ask_again():
    with Lab(devices=["r1"]) as lab, Client(devices=auto(lab)) as client:
        assert client.run("*", "net.facts").ok
        replace_with_eos(lab)
        assert "is now arista_eos" in client.run("*", "net.facts")["r1"].error
        assert client.run("*", "net.facts")["r1"].value["out"]["vendor"] == "Arista"


def test_with_several_logins_and_a_pool():
    class Pooled(Client):
        def context(self, **settings):
            ctx = super().context(**settings)
            ctx.pool = pool
            return ctx

    pool = Pool()
    pool.limit(10, 1, 60)
    logins = [{"password": "tacacs-is-down"}, {"password": Lab.password}]
    with Lab(devices=THREE) as lab:
        devices = {name: entry | {"credentials": logins} for name, entry in auto(lab).items()}
        with Pooled(devices=devices) as client:
            for _ in range(3):
                job = client.run("*", "net.arp")
                assert job.ok and all(result.fallback for result in job.values())
        pool.close()
        assert lab["r1"].record.logins == 2


def test_check_the_pillar_and_the_lab(tmp_path):
    def command(module, *words):
        code = f"from sproxy.cli.{module} import main; main()"
        done = subprocess.run(
            [sys.executable, "-c", code, "-c", tmp_path, *words], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    with Lab(devices=THREE) as lab:
        lab.write_config(tmp_path)
        (tmp_path / "roster").write_text(json.dumps(auto(lab)))
        assert "3 devices, no problems" in command("ctl", "check")
        assert lab.record.connections == 0
        (tmp_path / "pillar").mkdir()
        (tmp_path / "pillar/top.sls").write_text("base: {'*': [kind]}")
        (tmp_path / "pillar/kind.sls").write_text("kind: {{ grains.os }}")
        job = Client(tmp_path).run("*", "pillar.get", ["kind"])
        assert values(job) == {"r1": "ios", "r2": "junos", "r3": "eos"}
    printed = command("main", "--lab", "-G", "os:junos", "grains.get", "vendor", "--out=json")
    assert json.loads(printed) == {"r2": "Juniper"}


def test_every_version_command_is_read_only():
    for command, platforms in version_commands(
        Client(devices={}).context().platforms.all()
    ).items():
        assert is_read_only(command, platforms[0]), command


def recorded(pattern):
    if not RECORDED.exists():
        pytest.skip("the recorded replies are not beside this repository")
    return sorted(RECORDED.glob(pattern))


def test_each_recorded_table_fits_its_own_platform_alone():
    platforms = Client(devices={}).context().platforms.all()
    files = {
        "huawei_vrp": "display_version",
        "fortinet": "get_system_status",
        "paloalto_panos": "show_system_info",
        "mikrotik_routeros": "system_resource_print",
    }
    for name, file in files.items():
        reply = recorded(f"tables/{name}/{file}.txt")[0].read_text()
        assert [each.name for each in platforms if is_recognised(each, reply)] == [name]


def replaying(transcript):
    """A shell that gives a recording's banner and replies, and rejects all other commands."""

    def unescaped(text):
        text = text.replace("\\e", "\x1b").replace("\\r", "").replace("\n", "\r\n")
        return re.sub(r"\\x([0-9A-Fa-f]{2})", lambda code: chr(int(code[1], 16)), text)

    data = yaml.safe_load(transcript.read_text())
    listed = data["commands"] if isinstance(data["commands"], list) else [data["commands"]]
    replies = {key.strip(): unescaped(text) for each in listed for key, text in each.items()}
    banner = unescaped(data["init_prompt"] or "")
    prompt, ends = "device# ", ("#", "# ", ">", "> ", "$ ")  # a reply may end with a prompt

    async def shell(process):
        process.stdout.write(banner.rpartition("\n")[0] + "\n" + prompt)
        async for line in process.stdin:
            command = line.strip()
            lines = replies.get(command, "% Invalid input\r\n").split("\r\n")
            body = [each for each in lines if command not in each and not each.endswith(ends)]
            process.stdout.write("\n".join([*(body if command else ()), prompt]))

    return shell, replies


def test_real_banners_and_versions_over_ssh():
    class Anybody(asyncssh.SSHServer):
        def begin_auth(self, username):
            return False

    def platform_of(ctx):
        return ctx.platform.name

    async def listen(shell):
        options = {"server_host_keys": [key], "process_factory": shell}
        return await asyncssh.create_server(Anybody, "127.0.0.1", 0, **options)

    loop, key = asyncio.new_event_loop(), asyncssh.generate_private_key("ssh-ed25519")
    commands = version_commands(Client(devices={}).context().platforms.all())
    devices, servers = {}, []
    for path in recorded("transcripts/*.yaml"):
        shell, replies = replaying(path)
        whole = [c for c in commands if c in replies and "output stripped" not in replies[c]]
        if path.name.split("_")[0] in TRANSCRIPTS and whole:
            servers.append(loop.run_until_complete(listen(shell)))
            port = servers[-1].get_port()
            devices[path.stem] = {"driver": "auto", "host": "127.0.0.1", "port": port}
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    job = Client(devices=devices, proxy={"password": "any"}, timeout=30).run("*", platform_of)
    for server in servers:
        loop.call_soon_threadsafe(server.close)
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.run_until_complete(loop.shutdown_default_executor())
    loop.close()
    assert len(job) >= 15
    for name, result in job.items():
        assert result.value == TRANSCRIPTS[name.split("_")[0]], (name, result.error)
