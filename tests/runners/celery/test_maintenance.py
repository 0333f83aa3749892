"""Copies, restarts and backups in git, on real workers."""

import os
import subprocess

import pytest

from sproxy import UsageError


def test_each_is_right_or_refused(cluster, tmp_path, monkeypatch):
    (tmp_path / "workers").mkdir()
    monkeypatch.chdir(tmp_path / "workers")
    here = cluster(2)
    here.workers("default")
    monkeypatch.chdir(tmp_path)
    client, image = here.client(), tmp_path / "os.bin"
    image.write_bytes(os.urandom(1000))
    assert client.run("*", "net.file_copy", [str(image)]).ok
    assert all(device.files == {"flash:os.bin": image.read_bytes()} for device in here.lab)
    restarted = client.run("r0", "net.reload", kwargs={"wait": "20s"})["r0"]
    assert restarted.ok and restarted.effect == "changed", restarted.error

    shared = tmp_path / "shared"
    assert client.run("*", "net.backup", [str(shared)], {"git": True}).ok
    log = subprocess.check_output(["git", "-C", shared, "log", "--format=%s"], text=True)
    assert log == "Back up r0, r1\n"
    apart = client.run("r0", "net.backup", ["the-workers-own"], {"git": True})
    assert "need to share that folder" in apart["r0"].error
    for function in ("net.restore", "napalm.scp_get", "napalm.scp_put"):
        with pytest.raises(UsageError, match="--runner local"):
            client.run("r0", function, [str(shared)])
