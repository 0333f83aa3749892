"""net.restore."""

import pytest

from tests.platforms.conftest import scripted  # noqa: F401
from tests.platforms.kit import cases

DRIFT = {
    "ios": "ntp server 192.0.2.9\nno ip domain name\ninterface Loopback9\n description new",
    "eos": "ntp server 192.0.2.9\nno snmp-server contact\ninterface Loopback9",
    "junos": "set system ntp server 192.0.2.9\ndelete snmp contact",
}


@pytest.mark.parametrize(
    ("driver", "faults"), [("ios", {}), ("eos", {}), ("junos", {}), ("ios", {"no_scp": True})]
)
def test_a_backup_is_previewed_restored_and_taken_back(one, tmp_path, driver, faults):
    device, run = one(driver)
    device.inject(**faults)
    if driver == "ios":
        device.configure("banner motd ^\nKeep out\n^", save=True)
    folder, good = str(tmp_path), device.running_config
    assert run("net.backup", folder).ok
    assert run("net.restore", folder).value["already_configured"]
    device.configure(DRIFT[driver] + "\nno banner motd" * (driver == "ios"), save=True)
    drifted = device.running_config
    preview = run("net.restore", folder, test=True)
    assert "192.0.2.9" in preview.value["diff"] and not device.record.writes
    result = run("net.restore", folder)
    assert result.ok and result.effect == "changed", result.error
    assert device.running_config == device.startup_config == good
    assert ("the difference is typed" in result.value["comment"]) == bool(faults)
    assert run("net.rollback").ok and device.running_config == drifted


def test_a_backup_that_is_missing_sanitized_or_cut_off_is_refused(one, tmp_path):
    device, run = one()
    folder, path = str(tmp_path), tmp_path / "r1.cfg"
    assert "r1.cfg cannot be restored: there is no such file" in run("net.restore", folder).error
    assert not device.record.logins
    run("net.backup", folder, sanitized=True)
    assert "it is sanitized" in run("net.restore", folder).error
    run("net.backup", folder)
    path.write_text(path.read_text()[:-300])
    assert "cut off" in run("net.restore", folder).error and not device.record.writes


def test_typed_commands_that_fall_short_are_no_success(one, tmp_path):
    device, run = one()
    device.inject(no_scp=True)
    run("net.backup", str(tmp_path))
    device.configure("ntp server 192.0.2.8\nntp server 192.0.2.9", save=True)
    device.replies = {"no ntp server 192.0.2.9": ""}
    result = run("net.restore", str(tmp_path))
    assert not result.ok and "192.0.2.9" in result.error


@pytest.mark.parametrize("case", cases(), ids=lambda case: case.name)
def test_each_platform_is_restored(scripted, tmp_path, case):  # noqa: F811
    router, box = scripted(case)
    good = sorted(box.lines)
    assert router.run("net.backup", str(tmp_path)).ok
    assert router.run("net.load_config", text=case.change).ok
    assert sorted(box.lines) != good
    result = router.run("net.restore", str(tmp_path))
    assert result.ok and sorted(box.lines) == good, result.error


def test_what_no_command_is_proven_to_undo_is_refused(one, tmp_path):
    device, run = one(proxy={"proxytype": "netmiko", "device_type": "generic"})
    device.replies = {"show running-config": "hostname r1\nlldp run\nvlan 5\nvlan 6\nvlan 7"}
    assert run("net.backup", str(tmp_path)).ok
    device.replies["show running-config"] += "\nvlan 8"
    result = run("net.restore", str(tmp_path))
    assert "no commands are proven" in result.error and not device.record.writes
