"""net.file_copy, judged by the files that the device holds afterwards."""

import hashlib
import random
import re
import threading

import pytest

from sproxy.changes.maintenance.storage import free_on_mount
from sproxy.config.keys import Config
from sproxy.lab import flash

DATA = random.Random(17).randbytes(300_000)
PLACES = {"ios": "flash:", "eos": "flash:", "junos": "/var/tmp/"}
each_vendor = pytest.mark.parametrize("driver", PLACES)


@pytest.fixture
def image(tmp_path):
    path = tmp_path / "os-2.bin"
    path.write_bytes(DATA)
    return str(path)


@each_vendor
def test_a_file_is_copied_once_and_another_is_kept(one, image, driver):
    device, run = one(driver)
    path = PLACES[driver] + "os-2.bin"
    preview = run("net.file_copy", image, test=True)
    assert preview.value["comment"] == f"Would copy 300,000 bytes to {path}."
    assert not device.record.writes and preview.effect == "unchanged"
    done = run("net.file_copy", image)
    assert done.ok and done.effect == "changed" and device.files == {path: DATA}
    assert done.value["md5"] == hashlib.md5(DATA).hexdigest()
    device.record.clear()
    again = run("net.file_copy", image)
    assert again.ok and not again.value["changed"] and again.effect == "unchanged"
    device.files[path] = b"theirs"
    refused = run("net.file_copy", image)
    assert "add overwrite=true" in refused.error and refused.effect == "unchanged"
    assert not device.record.writes
    assert run("net.file_copy", image, overwrite=True).ok and device.files == {path: DATA}


@each_vendor
@pytest.mark.parametrize("fault", ["corrupt_copy", "drop_on_copy"])
def test_a_bad_copy_leaves_the_old_file_and_nothing_else(one, image, driver, fault):
    device, run = one(driver)
    device.files[PLACES[driver] + "os-2.bin"] = b"theirs"
    device.inject(**{fault: True})
    result = run("net.file_copy", image, overwrite=True)
    assert not result.ok and result.effect == "undone", result.error
    assert list(device.files.values()) == [b"theirs"]


@each_vendor
def test_a_file_that_does_not_fit_is_not_begun(one, image, driver):
    device, run = one(driver)
    device.files["full"] = bytes(flash.SIZE - 204_800)
    for test in (True, False):
        error = run("net.file_copy", image, test=test).error
        assert "has 204,800 bytes free, and the file needs 300,000" in error
    assert not device.record.writes


def test_nxos_gets_its_own_commands(one, image):
    device, run = one("nxos_ssh")

    def reply(command):
        if found := re.fullmatch(r"show file (\S+) md5sum", command):
            return flash.md5(device.system, found[1]) or "No such file or directory"
        if found := re.fullmatch(r"move (\S+) (\S+)", command):
            return "" if flash.rename(device.system, *found.groups()) else "No such file"
        if found := re.fullmatch(r"delete (\S+) no-prompt", command):
            return "" if flash.delete(device.system, found[1]) else "No such file"
        usage = "Usage for bootflash://\n 1000 bytes used\n 900000 bytes free\n 901000 bytes total"
        return usage if command == "dir bootflash:" else None

    device.replies, device.files["bootflash:os-2.bin"] = reply, b"theirs"
    assert run("net.file_copy", image, overwrite=True, test=True).ok
    assert run("net.file_copy", image, overwrite=True).ok
    assert device.files == {"bootflash:os-2.bin": DATA}


def test_what_cannot_be_checked_is_refused(one, image):
    device, run = one()
    for destination in ("nvram:startup-config", "flash:a b", "flash:x;reload", "flash:../x", "-x"):
        assert not run("net.file_copy", image, destination).ok
    assert "no such file" in run("net.file_copy", image + "x").error
    device.replies = {"verify /md5 flash:os-2.bin": "Flash is busy"}
    assert "shows no checksum" in run("net.file_copy", image).error
    device.replies = {}
    device.inject(no_scp=True)
    result = run("net.file_copy", image)
    assert "ip scp server enable" in result.error and result.effect == "unchanged"
    assert not device.record.writes
    _, run = one(proxy={"proxytype": "netmiko", "device_type": "hp_comware"})
    assert "hp_comware does not say how" in run("net.file_copy", image).error


def test_a_rename_that_does_nothing_is_no_success(one, image):
    device, run = one()
    device.replies = lambda command: "Not now" if command.startswith("rename") else None
    assert run("net.file_copy", image).effect == "undone" and not device.files
    device.files["flash:os-2.bin"] = b"theirs"
    result = run("net.file_copy", image, overwrite=True)
    assert result.effect == "left" and "rename the verified copy" in result.error
    assert list(device.files.values()) == [DATA]


def test_only_silence_or_the_users_timeout_ends_a_copy(one, tmp_path, caplog, monkeypatch):
    device, run = one()
    big = tmp_path / "big.bin"
    big.write_bytes(bytes(12 << 20))
    assert run("net.facts").ok  # so that no import falls into the short timeouts
    monkeypatch.setattr(Config, "names_timeout", False)  # 2 s stand in for the default minute
    short = {"timeout": 2}
    device.inject(slow_copy=0.3)
    result = run("net.file_copy", str(big), options=short)
    assert result.ok and result.duration > 3, result.error
    assert re.search(r"r1: big.bin \d+%", caplog.text)
    device.files.clear()
    device.inject(slow_copy=0, hang_on_copy=True)
    silent = run("net.file_copy", str(big), options=short)
    assert (silent.status, silent.effect) == ("timeout", "undone") and not device.files
    monkeypatch.setattr(Config, "names_timeout", True)
    device.inject(slow_copy=0.3, hang_on_copy=False)
    limited = run("net.file_copy", str(big), options={"timeout": 1.5})
    assert limited.status == "timeout" and not device.files


def test_an_interrupted_copy_is_deleted(one, image):
    device, run = one()
    device.inject(hang_on_copy=True)
    job = run.client.stream("r1", "net.file_copy", [image])
    store = device.record.note

    def note(kind, text):
        store(kind, text)
        if kind == "writes":
            threading.Thread(target=job.cancel).start()

    device.record.note = note
    (result,) = job
    assert "interrupted" in result.error and result.effect == "undone" and not device.files


def test_the_longest_mount_holds_the_folder():
    table = """fpc0:
Filesystem  1024-blocks   Used  Avail  Capacity   Mounted on
/dev/a      1000   100   900   10%  /.mount
/dev/b      1000   500   500   50%  /.mount/var
/dev/c      1000   990    10   99%  /.mount/var/tmpfs
fpc1:
/dev/b      1000  1080   -80  108%  /.mount/var
"""
    assert free_on_mount(table, "/var/tmp/") == 0
    assert free_on_mount(table, "/root/") == 900 * 1024
    assert free_on_mount("error", "/var/tmp/") is None
