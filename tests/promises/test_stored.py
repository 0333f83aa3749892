"""Files that a release wrote still open. Those in cachedir-1/ are never written again.

Jobs, snapshots and scheduled commits have such a test beside their others.
"""

import shutil
from pathlib import Path

import pytest

from sproxy import Client
from sproxy.changes.backends.base import Config
from sproxy.changes.journal import format1
from sproxy.configtree import tree
from sproxy.configtree.merge import without_change
from sproxy.connections.transport.known_hosts import KnownHosts, UntrustedHost

DEVICES = {
    "r1": {"driver": "ios", "host": "192.0.2.1"},
    "edge/r2": {"driver": "ios", "host": "2001:db8::2", "port": 2222},
}
BEFORE = "hostname r\ninterface Gi0/1\n description old\nntp server 192.0.2.123\n"
AFTER = {
    "r1": BEFORE.replace("old", "new"),
    "edge/r2": BEFORE + "snmp-server community hush RO\n",  # a secret, so the record is sealed
}
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"


@pytest.fixture
def client(tmp_path):
    cachedir = shutil.copytree(Path(__file__).with_name("cachedir-1"), tmp_path / "cache")
    return Client(devices=DEVICES, cachedir=cachedir, no_connect=True)


def test_grains(client):
    job = client.run("*", "grains.get", ["serial"], grains_cache_ttl=10**10)
    assert [result.value for result in job.values()] == ["SN-r1", "SN-edge/r2"]


@pytest.mark.parametrize("name", DEVICES)
def test_rollback_records(client, name):
    def earlier(ctx):
        now = Config(AFTER[name], ctx.platform)
        record = format1.record(format1.read(ctx), now)
        merged = without_change(now.tree, record.before, record.after, ctx.platform)
        return list(tree.render(merged.tree))

    result = client.run([name], earlier)[name]
    assert sorted(result.value or ()) == sorted(BEFORE.splitlines()), result.error


@pytest.mark.parametrize(
    ("file", "key"), [("known_hosts", KEY), ("known_certificates", "x509 AAECAw==")]
)
def test_host_keys_and_certificates(client, file, key):
    ctx = client.context(host_key_policy="strict")
    known = KnownHosts(ctx, ctx.config.cachedir / file)
    for address in (("192.0.2.1", 22), ("2001:db8::2", 2222)):
        known.verify(*address, key)
        with pytest.raises(UntrustedHost, match="has changed"):
            known.verify(*address, key.replace("AA", "BB", 1))
