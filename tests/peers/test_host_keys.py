"""sproxy trusts no host that the real `ssh` refuses."""

import base64
import getpass
import hmac
import os
import random
import subprocess
import sys
import time
from types import ModuleType, SimpleNamespace

import pytest

from sproxy import Client
from sproxy.connections.transport import host_files, ssh_config
from tests.conftest import program
from tests.peers.servers import free_port, keygen, run, serving, sshd_command

PATHS = {
    "ours": {"proxytype": "ssh"},
    "paramiko": {"proxytype": "netmiko", "device_type": "terminal_server", "fast": False},
}


def public(path):
    return " ".join(path.with_name(path.name + ".pub").read_text().split()[:2])


def hashed(name, salt=b"s" * 20):
    parts = (salt, hmac.digest(salt, name.encode(), "sha1"))
    return "|1|" + "|".join(base64.b64encode(part).decode() for part in parts)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It has two host keys and a certificate for one, and takes a user's key or certificate."""
    folder, port = tmp_path_factory.mktemp("sshd"), free_port()
    ca, user, certified, other = (keygen(folder / name) for name in ("ca", "user", "id", "other"))
    command = sshd_command(
        folder,
        port,
        AuthorizedKeysFile=f"{user}.pub",
        TrustedUserCAKeys=f"{ca}.pub",
        HostCertificate=folder / "host_key-cert.pub",
        StrictModes="no",
        SetEnv=f"HOME={folder}",
    )
    sign = [program("ssh-keygen"), "-q", "-s", ca, "-I", "test", "-n"]
    run(*sign, "127.0.0.1,named", "-h", folder / "host_key.pub")
    run(*sign, getpass.getuser(), f"{certified}.pub")
    (folder / "id-cert.pub").rename(folder / "issued")
    run(program("ssh-keygen"), "-k", "-f", folder / "krl", folder / "host_key.pub")
    run(program("ssh-keygen"), "-k", "-f", folder / "other_krl", f"{other}.pub")
    keys = {name: public(folder / name) for name in ("host_key", "other_host_key", "ca", "other")}
    entry = {"host": "127.0.0.1", "port": port, "username": getpass.getuser()}
    with serving(command, port, folder / "log"):
        yield SimpleNamespace(
            folder=folder, keys=keys, entry=entry, key=str(user), name=f"[127.0.0.1]:{port}"
        )


@pytest.fixture
def dot_ssh(private_home):
    (private_home / ".ssh").mkdir()
    return private_home / ".ssh"


def ping(server, path="ours", config=None, **settings):
    entry = server.entry | {"key_file": server.key} | PATHS[path] | settings
    client = Client(devices={"h": entry}, connect_retries=0, **config or {})
    return client.run("h", "test.ping")["h"]


def test_random_records_get_the_verdict_of_ssh(server, tmp_path):
    keys, name, folder = server.keys, server.name, server.folder
    names = [name, name, hashed(name), "127.0.0.1", hashed("127.0.0.1"), "named", "unnamed"]
    names += ["*", "[127.0.0.?]:*", f"*,!{name}", f"elsewhere,{name}", "NAMED", "[127.0.0.1]:1"]
    options = [
        *("HostKeyAlias named", "HostKeyAlias Unnamed", "CASignatureAlgorithms -ssh-ed25519"),
        *("HostKeyAlgorithms ecdsa-sha2-nistp256", "HostKeyAlgorithms -*ed25519*"),
        *("HostKeyAlgorithms rsa-sha2-512", "HostKeyAlgorithms ssh-ed25519"),
        *(f"RevokedHostKeys {folder}/{file}" for file in ("krl", "other_krl", "ca.pub", "gone")),
        f"KnownHostsCommand /bin/echo %H {keys['host_key']}",
        f"KnownHostsCommand /bin/echo %H {keys['other']}",
    ]
    verdicts = []
    for seed in range(int(os.environ.get("SPROXY_TEST_SEEDS", 40))):
        pick, here = random.Random(seed), tmp_path / str(seed)
        here.mkdir()
        for file in ("user", "global"):
            lines = []
            for _ in range(pick.randrange(3)):
                marker = pick.choice(["", "", "", "@cert-authority ", "@revoked "])
                # We refuse a revoked key for every host, and `ssh` only for those on its line.
                hosts = "*" if "revoked" in marker else pick.choice(names)
                key = pick.choice(["ca", "ca", "other"] if "cert" in marker else [*keys])
                lines.append(f"{marker}{hosts} {keys[key]} a comment\n")
            (here / file).write_text("".join(lines))
        config = [
            f"StrictHostKeyChecking {pick.choice(['yes', 'accept-new'])}",
            f"UserKnownHostsFile {here}/none {here}/user\nGlobalKnownHostsFile {here}/global",
            *pick.sample(options, pick.randrange(3)),
        ]
        (here / "config").write_text("\n".join(config) + "\n")
        settings = {"ssh_config_file": str(here / "config")}
        path = "paramiko" if seed % 4 == 0 else "ours"
        ours = ping(server, path, {"cachedir": here / "cache"}, **settings)
        command = [program("ssh"), "-vF", here / "config", "-oBatchMode=yes", "-i", server.key]
        command += ["-p", str(server.entry["port"]), "127.0.0.1", "true"]
        theirs = subprocess.run(command, capture_output=True, text=True)
        case = (seed, config, ours.error, theirs.stderr)
        # For a host with a certificate, `ssh` tries the bare name before the keys of this port.
        stricter = "has changed" in (ours.error or "") and "key w/out port" in theirs.stderr
        # It may also ask for a plain key, and so never see that the certificate's CA is revoked.
        stricter |= "revoked" in (ours.error or "") and "Server host cert" not in theirs.stderr
        assert ours.ok == (theirs.returncode == 0) or (stricter and not ours.ok), case
        verdicts.append(ours.ok)
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


@pytest.mark.parametrize("path", PATHS)
def test_a_key_that_ssh_has_pinned_beats_our_own_record(server, dot_ssh, path):
    assert ping(server, path).ok
    (dot_ssh / "known_hosts").write_text(f"{hashed(server.name)} {server.keys['other']}\n")
    assert f"-f {dot_ssh}/known_hosts" in ping(server, path).error
    assert ping(server, path, {"host_key_policy": "ignore"}).ok
    (dot_ssh / "known_hosts").write_text(f"{server.name} {server.keys['other_host_key']}\n")
    assert ping(server, path, {"host_key_policy": "strict"}).ok  # we recorded its other key


def test_the_systems_files_count(server, tmp_path, monkeypatch):
    monkeypatch.setattr(ssh_config, "SYSTEM_FOLDER", str(tmp_path))
    (tmp_path / "ssh_config").write_text("Include more\nProxyCommand false\n")
    (tmp_path / "more").write_text("Host *\n StrictHostKeyChecking yes\n")
    assert "StrictHostKeyChecking" in ping(server).error
    (tmp_path / "ssh_known_hosts").write_text(f"@cert-authority 127.* {server.keys['ca']}\n")
    assert ping(server).ok


def test_the_address_is_checked_on_request(server, dot_ssh):
    (dot_ssh / "known_hosts").write_text(f"{server.name} {server.keys['other']}\n")
    assert ping(server, host="localhost").ok
    (dot_ssh / "config").write_text("CheckHostIP yes\n")
    assert "has changed" in ping(server, host="localhost").error


def test_a_jump_host_is_judged_too(server, dot_ssh, network):
    (dot_ssh / "known_hosts").write_text(f"{server.name} {server.keys['other']}\n")
    lab, client = network(1, proxy={"jump_host": server.entry | {"key_file": server.key}})
    assert "has changed" in client.run("*", "test.ping")["router1"].error
    assert lab.record.connections == 0


@pytest.mark.parametrize("driver", ["ios", "junos"])
@pytest.mark.parametrize("file", ["known_hosts", "config"])
def test_no_password_goes_to_a_host_that_ssh_refuses(server, dot_ssh, network, driver, file):
    lab, client = network(devices={"d": {"driver": driver}})
    texts = {"known_hosts": f"* {server.keys['other']}", "config": "StrictHostKeyChecking yes"}
    (dot_ssh / file).write_text(texts[file])
    assert "host key" in client.run("d", "net.facts")["d"].error
    assert lab.record.passwords == []


@pytest.mark.parametrize("path", PATHS)
def test_certificate_file(server, dot_ssh, path):
    key = str(server.folder / "id")
    assert ping(server, path, key_file=key).status == "auth_failed"
    (dot_ssh / "config").write_text(f"CertificateFile gone\nCertificateFile {server.folder}/issued")
    assert ping(server, path, key_file=key).ok


def test_identity_agent(server, dot_ssh, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = [program("ssh-agent"), "-D", "-a", "agent"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as agent:
        try:
            while not os.path.exists("agent"):
                time.sleep(0.02)
            add = ["env", "SSH_AUTH_SOCK=agent", program("ssh-add")]
            run(*add, server.folder / "id")
            config = f"IdentityAgent agent\nCertificateFile {server.folder}/issued"
            (dot_ssh / "config").write_text(config)
            assert ping(server, key_file=None).ok
            run(*add, server.key)
            assert ping(server, "paramiko", key_file=None).ok
            monkeypatch.setenv("SSH_AUTH_SOCK", "agent")
            (dot_ssh / "config").write_text("IdentityAgent none")
            assert ping(server, key_file=None).status == "auth_failed"
        finally:
            agent.kill()


def test_hashed_names_are_searched_once_until_the_file_changes(tmp_path, monkeypatch):
    text = "".join(f"{hashed(f'r{n}', b'%20d' % n)} kind key{n}\n" for n in range(300))

    def keys(text, name):
        file = host_files.HostFile(text.encode(), "known_hosts", tmp_path / "index")
        return [entry.key for entry in file.entries(name)]

    assert (keys(text, "r7"), keys(text, "new")) == (["kind key7"], [])
    with monkeypatch.context() as patch:
        patch.delattr(host_files._Hashes, "_search")
        assert (keys(text, "r7"), keys(text, "new")) == (["kind key7"], [])
    assert keys(f"{hashed('new')} kind fresh\n{text}", "new") == ["kind fresh"]
    assert len(os.listdir(tmp_path / "index")) == 1


COMMUNITY = {
    "netmiko": "netmiko.ConnectHandler(device_type='terminal_server', **login).disconnect()",
    "ncclient": "ncclient.manager.connect(hostkey_verify=False, **login)._session.close()",
    "https": "requests.post('https://{host}:{port}/command-api'.format(**login), verify=False)",
}
DRIVER = """
import ncclient.manager, netmiko, requests
import napalm.base

class OwnDriver(napalm.base.NetworkDriver):
    def __init__(self, host, username, password, timeout, optional_args):
        self.login = dict(host=host, username=username, password=password, port={port})
    def open(self):
        login = self.login
        {code}
    def close(self):
        pass
    def is_alive(self):
        return dict(is_alive=True)
"""


def community(monkeypatch, device, code, **names):
    module = ModuleType("napalm_own")
    vars(module).update(names)
    exec(DRIVER.format(port=device["port"], code=code), vars(module))
    monkeypatch.setitem(sys.modules, "napalm_own", module)
    return Client(devices={"d": device | {"driver": "own"}})


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
@pytest.mark.parametrize("library", COMMUNITY)
def test_a_community_drivers_own_connection_is_checked(network, monkeypatch, library):
    driver = {"netmiko": "ios", "ncclient": "junos", "https": "eos"}[library]
    lab, _ = network(devices={"d": {"driver": driver}})
    client = community(monkeypatch, lab.roster()["d"], COMMUNITY[library])
    client.run("d", "napalm.alive").raise_on_error()
    lab["d"].inject(host_key=1)
    lab.record.clear()
    assert "has changed" in client.run("d", "napalm.alive")["d"].error
    assert lab.record.passwords == []


def test_a_community_driver_that_cannot_be_checked_is_refused(network, monkeypatch):
    lab, _ = network(devices={"d": {}})
    client = community(monkeypatch, lab.roster()["d"], "pass", scrapli=ModuleType("scrapli"))
    assert "--no-host-keys" in client.run("d", "napalm.alive")["d"].error
    assert client.run("d", "napalm.alive", host_key_policy="ignore").ok
