import os
import subprocess
import time

import pytest

from sproxy import Client
from tests.conftest import program
from tests.peers import servers
from tests.peers.servers import free_port, keygen, openssh, run, takes_dsa


def unix(sshd, **settings):
    return Client(devices={"h": sshd.entry | {"proxytype": "ssh"} | settings})


def test_commands_on_a_unix_host(sshd):
    client = unix(sshd)
    assert client.run("h", "cmd.run", ["printf 'caf\\351\\n'; echo e >&2"])["h"].value == "café\ne"
    assert client.run("h", "cmd.run", ["cat"], {"stdin": "a b"})["h"].value == "a b"
    failed = client.run("h", "cmd.run", ["echo oops >&2; exit 3"])["h"]
    assert (failed.status, failed.value["retcode"]) == ("failed", 3) and "oops" in failed.error
    slow = client.run("h", "cmd.run", ["sleep 5"], timeout=1)["h"]
    assert slow.status == "timeout" and "outcome is unknown" in slow.error
    assert client.run("h", "cmd.run", ["kill -9 $$"])["h"].status == "failed"


def test_a_dry_run_runs_no_shell_command(sshd, tmp_path):
    result = unix(sshd).run("h", "cmd.run", [f"touch {tmp_path}/made"], test=True)["h"]
    assert "dry run" in result.error and not (tmp_path / "made").exists()


def test_netmikos_linux_platform_on_a_real_shell(sshd):
    entry = sshd.entry | {"proxytype": "netmiko", "device_type": "linux"}

    def three(ctx):
        return [ctx.netmiko.send_command(c) for c in ("echo one", "printf two", "true", "seq 3")]

    assert Client(devices={"h": entry}).run("h", three)["h"].value == ["one", "two", "", "1\n2\n3"]
    assert sshd.logins == 1


@pytest.mark.parametrize("kind", ["ed25519", "rsa", "ecdsa"])
def test_an_encrypted_key(sshd, tmp_path, kind):
    key = keygen(tmp_path / "locked", "open-sesame", kind)
    sshd.authorized.write_text((tmp_path / "locked.pub").read_text())
    assert unix(sshd, key_file=str(key), passphrase="open-sesame").run("h", "test.ping").ok
    wrong = unix(sshd, key_file=str(key), passphrase="not-this").run("h", "test.ping")["h"]
    assert wrong.status == "auth_failed" and "passphrase" in wrong.error
    assert unix(sshd).run("h", "test.ping")["h"].status == "auth_failed"


def test_a_dsa_key_logs_in_with_legacy_ssh(sshd, tmp_path):
    if not takes_dsa():
        pytest.skip("this OpenSSH has dropped DSA")
    key = keygen(tmp_path / "old", kind="dsa")
    sshd.authorized.write_text((tmp_path / "old.pub").read_text())
    unix(sshd, key_file=str(key), legacy_ssh=True).run("h", "test.ping").raise_on_error()


def test_the_agent(sshd, tmp_path, monkeypatch, private_home):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SSH_AUTH_SOCK", "agent")
    command = [program("ssh-agent"), "-D", "-a", "agent"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as agent:
        try:
            while not os.path.exists("agent"):
                time.sleep(0.02)
            run(program("ssh-add"), sshd.key)
            assert unix(sshd, key_file=None).run("h", "test.ping").ok
            refused = unix(sshd, key_file=None, allow_agent=False).run("h", "test.ping")
            assert refused["h"].status == "auth_failed"
            run(program("ssh-add"), "-D")
            run(program("ssh-add"), *(keygen(tmp_path / f"k{n}") for n in range(6)), sshd.key)
            crowded = unix(sshd, key_file=None).run("h", "test.ping")["h"]
            assert crowded.status == "auth_failed" and "too many keys" in crowded.error
            (private_home / ".ssh").mkdir()
            config = f"IdentityFile {sshd.key}.pub\nIdentitiesOnly yes"
            (private_home / ".ssh/config").write_text(config)
            unix(sshd, key_file=None).run("h", "test.ping").raise_on_error()
        finally:
            agent.kill()


@pytest.mark.parametrize("fast", [True, False])
def test_identity_files_that_are_locked_or_absent_are_passed_over(sshd, tmp_path, fast):
    locked = tmp_path / "locked"
    run(program("ssh-keygen"), "-q", "-t", "ed25519", "-a", "1", "-N", "open-sesame", "-f", locked)
    config = tmp_path / "config"
    config.write_text("".join(f"IdentityFile {path}\n" for path in (locked, "gone", sshd.key)))
    entry = {"proxytype": "netmiko", "device_type": "terminal_server", "fast": fast}
    client = unix(sshd, key_file=None, ssh_config_file=str(config), **entry)
    client.run("h", "test.ping").raise_on_error()


@pytest.mark.parametrize("fast", [True, False])
def test_two_hops_share_one_login_each(sshd, tmp_path, network, fast):
    with openssh(tmp_path / "inner") as inner:
        proxy = {"jump_host": [sshd.entry, inner.entry], "fast": fast}
        lab, client = network(8, proxy=proxy)
        client.run("*", "net.arp").raise_on_error()
        assert (sshd.logins, inner.logins, lab.record.logins) == (1, 1, 8)


def test_faults_beyond_and_at_the_jump_host(sshd, network, tmp_path):
    devices = {"up": {}, "down": {"refuse": True}}
    _, client = network(devices=devices, proxy={"jump_host": sshd.entry})
    job = client.run("*", "net.arp")
    assert job["up"].ok and job["down"].status == "unreachable"
    assert "jump host" in job["down"].error
    stranger = sshd.entry | {"key_file": str(keygen(tmp_path / "stranger"))}
    lab, client = network(4, proxy={"jump_host": stranger})
    for result in client.run("*", "net.arp").values():
        assert result.status == "auth_failed" and result.error.startswith("jump host:")
    assert lab.record.connections == 0
    _, client = network(2, proxy={"jump_host": sshd.entry | {"port": free_port()}})
    assert {r.status for r in client.run("*", "net.arp").values()} == {"unreachable"}


@pytest.mark.parametrize(
    "route",
    ["ProxyJump gate", "ProxyCommand ssh -F $HOME/.ssh/config -W %h:%p gate 2>~/log"],
    ids=["jump", "command"],
)
def test_the_users_ssh_config(sshd, network, private_home, route):
    lab, _ = network(1)
    config = private_home / ".ssh/config"
    config.parent.mkdir()
    config.write_text(
        f"Host gate\n HostName 127.0.0.1\n Port {sshd.port}\n IdentityFile {sshd.key}\n"
        " StrictHostKeyChecking no\n UserKnownHostsFile /dev/null\n"
        f"Host localhost\n HostName 127.0.0.1\n Port {lab['router1'].port}\n User lab\n"
        f" {route}\n"
    )
    client = Client(devices={"localhost": {"driver": "ios", "password": lab.password}})
    client.run("*", "net.arp").raise_on_error()
    assert sshd.logins == 1


def test_known_hosts_are_openssh_s_own(sshd, tmp_path):
    path = tmp_path / "known"
    client = unix(sshd)
    path.write_text(f"127.0.0.1 {sshd.authorized.read_text()}")  # another server's, on port 22
    run(program("ssh-keygen"), "-H", "-f", path)
    (tmp_path / "damaged").write_text(f"{path.read_text()}|9|a|b {sshd.authorized.read_text()}")
    client.run("h", "test.ping", known_hosts=tmp_path / "damaged").raise_on_error()
    assert client.run("h", "test.ping", known_hosts=path).ok
    run(program("ssh-keygen"), "-H", "-f", path)
    assert "127.0.0.1" not in path.read_text()
    assert client.run("h", "test.ping", known_hosts=path, host_key_policy="strict").ok


@pytest.mark.parametrize("fast", [True, False])
def test_a_server_with_several_keys_is_asked_for_the_recorded_one(sshd, tmp_path, fast):
    known = tmp_path / "known"
    key = (sshd.key.parent / "other_host_key.pub").read_text()
    known.write_text(f"[127.0.0.1]:{sshd.port} {key}")
    entry = sshd.entry | {"proxytype": "netmiko", "device_type": "terminal_server", "fast": fast}
    Client(devices={"h": entry}, known_hosts=known).run("h", "test.ping").raise_on_error()


def test_a_bastions_max_startups_fails_no_device(network, private_home, tmp_path):
    lab, client = network(20)
    with servers.openssh(tmp_path / "gate", MaxStartups=4) as gate:
        config = private_home / ".ssh/config"
        config.parent.mkdir()
        config.write_text(
            f"Host gate\n HostName 127.0.0.1\n Port {gate.port}\n IdentityFile {gate.key}\n"
            " StrictHostKeyChecking no\n UserKnownHostsFile /dev/null\n"
            f"Host 127.0.0.1\n ProxyCommand ssh -F {config} -W %h:%p gate\n"
        )
        client.run("*", "test.ping").raise_on_error()
        assert "past MaxStartups" in gate.log.read_text() and gate.logins == 20
    assert len(lab.record.passwords) == 20
