"""`--lab` with a config folder, and the pytest fixture."""

import json
import os
import subprocess
import sys

import pytest

from sproxy.lab import Lab

pytest_plugins = ["pytester"]

SITE = """\
def describe(ctx):
    return [ctx.grains["site"], ctx.pillar["ntp"], ctx.grains["host"], ctx.grains["vendor"]]

def port():
    return __opts__["proxy"]["port"]
"""


def sproxy(shell, *args, code=0, **options):
    done = shell("sproxy", *args, "--out", "json", **options)
    assert done.returncode == code, done
    return json.loads(done.stdout or "null"), done.stderr


def test_nothing_real_is_reached_or_written(shell, write, tmp_path, private_home, monkeypatch):
    (private_home / ".ssh").mkdir()
    (private_home / ".ssh" / "config").write_text(f"Host *\n ProxyCommand touch {tmp_path}/ran\n")
    monkeypatch.setenv("SPROXY_RUNNER", "celery")
    with Lab(1) as real:
        port = real["router1"].port
        there = {"host": "127.0.0.1", "port": port}
        proxy = {
            **there,
            "username": "sdb://env/NO_USER",
            "jump_host": f"127.0.0.1:{port}",
            "ssh_config_file": "~/.ssh/config",
            "key_file": "absent",
            "optional_args": {"port": port, "transport": "telnet"},
        }
        roster = {
            "edge 1/é": {"driver": "ios", "grains": {"site": "ams"}},
            "edge-1": {"driver": "eos", "ssh_port": port, **there, "grains": {"site": "lon"}},
            "../j": {"grains": {"site": "par"}},
            "old": {"proxytype": "netmiko", "device_type": "cisco_ios_telnet"},
            "nexus": {"driver": "nxos_ssh"},
            "server": {"proxytype": "ssh"},
            "dummy": {"proxytype": "dummy"},
        }
        common = "ntp: 192.0.2.9\nkey: {{ salt['sdb.get']('sdb://env/NO_KEY') }}\n"
        folder = write(
            {
                "sproxy.yaml": "cachedir: cache\nknown_hosts: hosts\nhost_key_policy: strict\n"
                "proxy: {password: sdb://file/absent}",
                "roster": json.dumps(roster),
                "pillar/top.sls": "base: {'*': [common], '*j': [junos]}",
                "pillar/common.sls": f"{common}proxy: {json.dumps(proxy)}",
                "pillar/junos.sls": "proxy: {driver: junos}",
                "_modules/site.py": SITE,
            }
        )
        before = sorted(folder.rglob("*"))
        values, _ = sproxy(shell, "-c", "net", "--lab", "-G", "site:*", "site.describe")
        assert values == {
            "edge 1/é": ["ams", "192.0.2.9", "127.0.0.1", "Cisco"],
            "edge-1": ["lon", "192.0.2.9", "127.0.0.1", "Arista"],
            "../j": ["par", "192.0.2.9", "127.0.0.1", "Juniper"],
        }
        values, _ = sproxy(shell, "--lab", "*", "test.ping", cwd=folder, code=1)
        failed = {name: value["comment"] for name, value in values.items() if value is not True}
        assert sorted(failed) == ["nexus", "server"] and len(values) == 7
        assert "cannot simulate the driver 'nxos_ssh'" in failed["nexus"]
        assert sproxy(shell, "--lab", "edge-1", "site.port", cwd=folder)[0]["edge-1"] != port
        command = ["netmiko.send_command", "show version"]
        sproxy(shell, "--lab", "-L", "edge-1,old", *command, cwd=folder)
        sproxy(shell, "--lab", "router*", "net.arp")
        assert real.record.connections == 0
    assert not (tmp_path / "ran").exists() and os.listdir(private_home) == [".ssh"]
    assert [path for path in sorted(folder.rglob("*")) if "__pycache__" not in str(path)] == before


def test_which_folder_the_lab_stands_in_for(shell, write, private_home, monkeypatch):
    def names(*args, **options):
        return sproxy(shell, "--lab", *args, "--preview-target", **options)

    routers = ["router1", "router2", "router3"]
    own = write({"sproxy.yaml": "", "roster": "edge1: {proxytype: dummy}"})
    assert names("*", cwd=own) == (["edge1"], "")
    found, said = names("router*", cwd=own)
    assert found == routers and "lab's own devices" in said
    assert "0 of 1" in names("router*", "-c", own, code=2)[1]
    assert "0 of 1" in names("egde*", cwd=own, code=2)[1]
    assert names("*", "--roster-file", own / "roster")[0] == ["edge1"]

    broken = write({"sproxy.yaml": "rostr: x"}, "broken")
    assert "unknown key" in names("*", cwd=broken, code=2)[1]
    assert names("router*", cwd=broken)[0] == routers
    (private_home / ".config" / "sproxy").mkdir(parents=True)
    assert len(names("*")[0]) == 5
    monkeypatch.setenv("SPROXY_CONFIG_DIR", str(write({"roster": "router9: {driver: ios}"}, "env")))
    assert names("router*") == (["router9"], "")


def test_the_fixture(pytester):
    pytester.makefile("", **{"net/roster": "edge1: {driver: ios, host: 127.0.0.1, port: 1}"})
    pytester.makepyfile(
        **{"net/_modules/site": "def name(ctx): return ctx.call('net.facts')['out']['hostname']"},
        test_mine="""
        import sys
        import pytest
        import sproxy

        def test_nothing_heavy_is_imported_until_it_is_used():
            assert not {"sproxy.jobs.client", "yaml", "asyncssh", "napalm"} & set(sys.modules)

        @pytest.mark.parametrize("again", [1, 2])
        def test_changes_last_for_one_test(sproxy_lab, again):
            client = sproxy_lab("net")
            assert isinstance(client, sproxy.Client)
            assert client.run("*", "site.name")["edge1"].value == "edge1"
            assert client.run("*", "check.bgp").ok
            for already in (False, True):
                job = client.run("*", "net.load_config", kwargs={"text": "ntp server 192.0.2.1"})
                assert job["edge1"].value["already_configured"] is already

        def test_without_a_folder(sproxy_lab):
            client = sproxy_lab(file_roots="net")
            assert len(client.preview("*")) == 5
            assert client.run("switch1", "site.name")["switch1"].value == "switch1"
            client = sproxy_lab(devices={"a": {"driver": "junos", "host": "127.0.0.1", "port": 1}})
            assert client.run("a", "net.facts")["a"].value["out"]["vendor"] == "Juniper"
        """,
    )
    pytester.run(sys.executable, "-m", "pytest", "test_mine.py").assert_outcomes(passed=4)


@pytest.mark.parametrize("runner", ["local", "nornir"])
def test_a_device_added_later_is_not_reached(sproxy_lab, write, runner):
    with Lab(1) as real:
        folder = write({"roster": "a: {proxytype: dummy}"})
        client = sproxy_lab(folder, runner=runner)
        write({"roster": json.dumps(real.roster())})
        assert "no stand-in" in client.run("*", "net.facts")["router1"].error
        assert real.record.connections == 0


def test_a_stand_in_does_not_replace_a_real_backup(sproxy_lab, tmp_path):
    client = sproxy_lab(devices={"r1": {"driver": "ios"}})
    path = tmp_path / "r1.cfg"
    path.write_text("hostname real\nend\n")
    assert "was kept" in client.run("r1", "net.backup", [str(tmp_path)])["r1"].error
    assert path.read_text() == "hostname real\nend\n"
    assert client.run("r1", "net.backup", [str(tmp_path)], {"force": True}).ok
    assert client.run("r1", "net.backup", [str(tmp_path)]).ok


def test_a_module_that_returns_failed_states_fails(sproxy_lab, write):
    files = {
        "_modules/site.py": "def deploy():\n    return __salt__['state.apply']('bad')\n",
        "bad.sls": "x: {test.fail_without_changes: []}\n",
    }
    client = sproxy_lab(devices={"r1": {"proxytype": "dummy"}}, file_roots=write(files))
    assert client.run("r1", "site.deploy")["r1"].error.startswith("1 of 1 states failed; x: ")


def test_the_lab_adds_nothing_to_the_folders_trusted_identities(tmp_path):
    pins = "known_hosts: hosts\nknown_certificates: certificates\n"
    (tmp_path / "sproxy.yaml").write_text(pins)
    (tmp_path / "roster").write_text("a: {driver: eos}\nb: {driver: ios}\n")
    command = [sys.executable, "-m", "sproxy", "-c", tmp_path, "--lab", "*", "test.ping"]
    subprocess.run(command, check=True, capture_output=True)
    assert not (tmp_path / "hosts").exists() and not (tmp_path / "certificates").exists()
