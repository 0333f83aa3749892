import json
import os
import random
import shutil
import socket
import subprocess
import time
import urllib.request

import pytest

from sproxy import Client
from sproxy.config.secrets import MASK
from sproxy.core.errors import ConfigError

TOKEN = "dev-root-token"


def test_env_file_and_yaml_references(site, monkeypatch):
    monkeypatch.setenv("LAB_USER", "netops")
    monkeypatch.setenv("LAB_PASSWORD", "123456")
    entry = "user: sdb://env/LAB_USER, pass: sdb://osenv/LAB_PASSWORD, secret: sdb://file/enable"
    site.write(
        {
            "sproxy.yaml": "osenv: {driver: env}\nstore: {driver: yaml, files: [store.yml]}",
            "roster": f"r1: {{driver: ios, {entry}, optional_args: {{k: 'sdb://store/a:b'}}}}",
            "enable": "open sesame\r\n",
            "store.yml": "a: {b: stored}",
        }
    )
    dctx = site.device()
    settings = dctx.settings
    assert (settings.username, settings.password, settings.secret) == (
        "netops",
        "123456",
        "open sesame",
    )
    assert dctx.secrets.mask("netops 123456 open sesame stored") == f"netops {MASK} {MASK} {MASK}"


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("sdb://env/SPROXY_ABSENT", "is not set"),
        ("sdb://file/absent", "cannot be read"),
        ("sdb://nope/x", "no profile 'nope'"),
        ("sdb://env", "must look like"),
        ("sdb://vault/secret/a/b", "VAULT_ADDR"),
    ],
)
def test_a_missing_secret_is_an_error(site, uri, message):
    with pytest.raises(ConfigError, match=f"{uri}: .*{message}"):
        site.context().secrets.resolve(uri)


def test_config_roster_and_pillar_secrets_are_masked(site):
    site.write(
        {
            "sproxy.yaml": "proxy: {password: from-config}",
            "roster": "r1: {driver: ios, secret: 'from\\roster'}",
            "pillar/top.sls": "base: {'*': [a]}",
            "pillar/a.sls": "snmp: {community: from-pillar}\nbgp: {community: '1:2', md5_key: 7}",
        }
    )
    dctx = site.device()
    masked = dctx.secrets.mask_data(dctx.pillar)
    assert (masked["snmp"], masked["bgp"]) == (
        {"community": MASK},
        {"community": "1:2", "md5_key": MASK},
    )
    assert dctx.secrets.mask(str(["from-config", "from\\roster", "from-pillar"])) == str([MASK] * 3)
    assert site.context(show_secrets=True).secrets.mask("from-config") == "from-config"


@pytest.mark.parametrize("count", [5, 2000])
def test_no_secret_survives_masking(site, count):
    rng, secrets = random.Random(count), site.context().secrets
    known = ["".join(rng.choices("abcdef", k=rng.randint(4, 9))) for _ in range(count)]
    for secret in [*known, "xy"]:
        secrets.add(secret)
    for _ in range(50):
        glued = "".join(rng.choices(known, k=3))
        assert secrets.mask(f"<{glued}> xy xyz").replace(MASK, "") == "<>  xyz"


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _call(url, path, body=None):
    data = json.dumps(body).encode() if body is not None else None
    request = urllib.request.Request(f"{url}/v1/{path}", data, {"X-Vault-Token": TOKEN})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        request, timeout=10
    ) as reply:
        return json.loads(reply.read() or "{}")


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    program = shutil.which("vault")
    if program is None:
        (pytest.fail if os.environ.get("SPROXY_TEST_PEERS") else pytest.skip)(
            "vault is not on PATH"
        )
    address, home = f"127.0.0.1:{_free_port()}", tmp_path_factory.mktemp("vault")
    options = [
        "-dev",
        "-dev-no-store-token",
        f"-dev-root-token-id={TOKEN}",
        f"-dev-listen-address={address}",
    ]
    with open(home / "log", "wb") as log:
        environ = {"HOME": str(home), "PATH": os.environ["PATH"]}
        server = subprocess.Popen(
            [program, "server", *options], env=environ, stdout=log, stderr=log
        )
    try:
        url, deadline = f"http://{address}", time.monotonic() + 60
        while True:
            try:
                _call(url, "secret/data/net/routers", {"data": {"password": "from-vault"}})
                break
            except OSError:
                assert server.poll() is None and time.monotonic() < deadline, (
                    home / "log"
                ).read_text()
                time.sleep(0.1)
        yield url
    finally:
        server.kill()
        server.wait()


def test_vault(site, vault, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", TOKEN)
    auth = "auth: {method: token, token: sdb://env/MY_TOKEN}"
    site.write({"master": f"myvault: {{driver: vault}}\nvault: {{url: '{vault}', {auth}}}"})
    secrets = site.context().secrets
    for path in (
        "secret/net/routers/password",
        "secret/net/routers?password",
        "secret/data/net/routers/password",
    ):
        assert secrets.resolve(f"sdb://myvault/{path}") == "from-vault"
    assert secrets.mask(f"from-vault {TOKEN}") == f"{MASK} {MASK}"
    for path, message in (
        ("net/routers/nope", "no field 'nope'"),
        ("nope/x", "no secret at secret/nope"),
    ):
        with pytest.raises(ConfigError, match=message):
            secrets.resolve(f"sdb://myvault/secret/{path}")
    _call(vault, "sys/mounts/old", {"type": "kv"})
    _call(vault, "old/a", {"b": "version-one"})
    assert secrets.resolve("sdb://myvault/old/a/b") == "version-one"
    monkeypatch.setenv("MY_TOKEN", "wrong-token")
    with pytest.raises(ConfigError, match="403") as caught:
        site.context().secrets.resolve("sdb://myvault/secret/net/routers/password")
    assert "wrong-token" not in str(caught.value)


def test_a_vault_folder_named_data(site, vault):
    _call(vault, "secret/data/lab", {"data": {"password": "of-the-parent"}})
    _call(vault, "secret/data/data/lab", {"data": {"password": "in-the-folder", "blank": None}})
    secrets = site.context(vault={"url": vault, "auth": {"token": TOKEN}}).secrets
    assert secrets.resolve("sdb://vault/secret/data/lab/password") == "in-the-folder"
    with pytest.raises(ConfigError, match="blank: is empty"):
        secrets.resolve("sdb://vault/secret/data/lab/blank")


def test_vault_approle(site, vault):
    _call(vault, "sys/auth/approle", {"type": "approle"})
    _call(vault, "sys/policy/net", {"policy": 'path "secret/data/net/*" {capabilities = ["read"]}'})
    _call(vault, "auth/approle/role/net", {"token_policies": "net"})
    auth = _call(vault, "auth/approle/role/net/role-id")["data"]
    auth |= _call(vault, "auth/approle/role/net/secret-id", {})["data"] | {"method": "approle"}
    secrets = site.context(vault={"server": {"url": vault}, "auth": auth}).secrets
    assert secrets.resolve("sdb://vault/secret/net/routers/password") == "from-vault"


def test_a_silent_vault_is_tried_once(site):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        secrets = site.context(vault={"url": url, "timeout": 0.2, "auth": {"token": TOKEN}}).secrets
        for name in "ab":
            with pytest.raises(ConfigError, match="cannot reach Vault"):
                secrets.resolve(f"sdb://vault/secret/{name}/password")
        server.setblocking(False)
        server.accept()[0].close()
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "call", [("pillar.items",), ("pillar.get", "snmp:community"), ("pillar.keys", "snmp:community")]
)
def test_a_community_that_is_a_key_is_not_shown(site, call):
    pillar = {"snmp": {"community": {"hush1": {"mode": "ro"}, "hush2": {"mode": "rw"}}}}
    devices = {"r1": {"proxytype": "dummy", "pillar": pillar}}
    with Client(devices=devices, cachedir=site.home) as client:
        shown = str(client.run("r1", call[0], call[1:])["r1"].value)
    assert "hush" not in shown and shown.count("'********") >= 2
