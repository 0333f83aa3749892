"""net.backup."""

import json
import os
import random
import re

import pytest

from sproxy import Client
from sproxy.platforms.sanitize import sanitized
from sproxy.platforms.volatile import steady
from tests.conftest import SHARED


def test_only_a_real_change_touches_the_file(router, tmp_path):
    lab, run = router
    folder = tmp_path / "backups"
    path = folder / "router1.cfg"
    assert run("net.backup", str(folder), test=True).value["changed"] and not folder.exists()
    value = run("net.backup", str(folder)).value
    assert value == {"result": True, "comment": "Created.", "path": str(path), "changed": True}
    text, first = path.read_text(), path.stat()
    assert text.startswith("version ") and text.endswith("\nend\n") and "secret 5 $1$" in text
    assert first.st_mode & 0o777 == 0o600
    for line in ("ntp server 192.0.2.7", "no ntp server 192.0.2.7"):
        assert run("net.load_config", text=line).ok
    assert run("net.backup", str(folder)).value["changed"] is False
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (first.st_ino, first.st_mtime_ns)
    path.chmod(0o640)
    lab["router1"].configure("ntp server 192.0.2.7")
    assert run("net.backup", str(folder)).value["comment"] == "Updated."
    assert set(path.read_text().split("\n")) - set(text.split("\n")) == {"ntp server 192.0.2.7"}
    assert path.stat().st_mode & 0o777 == 0o640 and os.listdir(folder) == ["router1.cfg"]
    run("net.backup", str(folder), source="startup", sanitized=True)
    startup = (folder / "router1.startup").read_text()
    assert "$1$" not in startup and "lab-read" not in startup and "192.0.2.7" not in startup


@pytest.mark.parametrize("how", ["reject_show", "drop_mid_reply", "empty", "notice", "half"])
def test_a_bad_read_never_replaces_a_backup(router, tmp_path, how):
    lab, run = router
    run("net.backup", str(tmp_path))
    good = (tmp_path / "router1.cfg").read_text()
    replies = {"empty": "", "notice": "Config is locked\ntry later", "half": good[:-200]}
    if how in replies:
        lab["router1"].replies = {"show running-config": replies[how]}
    else:
        lab["router1"].inject(**{how: True})
    assert not run("net.backup", str(tmp_path)).ok
    assert (tmp_path / "router1.cfg").read_text() == good
    assert run("net.backup", str(tmp_path), force=True).ok == (how == "half")


def test_a_netmiko_platform_with_no_last_line_and_a_hostile_name(network, tmp_path):
    lab, _ = network(1)
    entry = lab.roster()["router1"] | {"proxytype": "netmiko", "device_type": "cisco_nxos"}
    lines = [f"vlan {number}" for number in range(20)]
    with Client(devices={"../sw": entry}) as client:

        def backup(shown):
            lab["router1"].replies = {"show running-config": "\n".join(shown)}
            return client.run("*", "net.backup", [str(tmp_path / "b")])["../sw"]

        assert backup(["!Time: Fri Dec 25 06:00:00 2026", *lines]).ok
        assert "may be cut off" in backup(lines[:17]).error
        assert "may be cut off" in backup(lines[::4]).error
        assert backup(["!Time: Sat Dec 26 06:00:00 2026", *lines]).value["changed"] is False
        assert backup(lines[1:]).value["changed"] is True
    assert [path.parent.name for path in tmp_path.rglob("*.cfg")] == ["b"]


def test_a_folder_that_cannot_be_written_is_named(router, tmp_path):
    (tmp_path / "file").touch()
    assert "cannot write" in router[1]("net.backup", str(tmp_path / "file")).error


VOLATILE = """\
Building configuration...
Current configuration : 1701 bytes
Using 1701 out of 262144 bytes
Load for five secs: 1%/0%; one minute: 1%; five minutes: 1%
Time source is NTP, 06:00:00.000 UTC Fri Dec 25 2026
! Last configuration change at 02:36:40 UTC Wed Dec 16 2026 by lab
! NVRAM config last updated at 02:36:40 UTC Wed Dec 16 2026 by lab
! No configuration change since last restart
ntp clock-period 17179869
!Command: show running-config
!Running configuration last done at: Fri Dec 25 06:00:00 2026
!Startup config saved at: Fri Dec 25 06:00:00 2026
!Time: Fri Dec 25 06:00:00 2026
Fri Dec 25 06:00:00.123 UTC
!! Last configuration change at Fri Dec 25 06:00:00 2026 by lab
! Startup-config last modified at  Fri Dec 25 06:00:00 2026 by lab
## Last commit: 2026-12-25 06:00:00 UTC by lab
## Last changed: 2026-12-25 06:00:00 UTC
: Written by lab at 06:00:00.000 UTC Fri Dec 25 2026
Cryptochecksum:0123456789abcdef
!Last configuration was updated at 2026-12-25 06:00:00+00:00
#conf_file_ver=12345678
# 2026-12-25 06:00:00 by RouterOS 7.14
# Generated FRI DEC 25 06:00:00 2026 UTC
""".splitlines()


def test_volatile_lines_go_wherever_they_stand():
    kept = ["hostname r1", "!", "interface Gi0/1", " description Last commit: never", "end"]
    chance = random.Random(2)
    for _ in range(50):
        lines = list(kept)
        for line in VOLATILE:
            lines.insert(chance.randint(0, len(lines)), line)
        assert steady(chance.choice(["\n", "\r\n"]).join(["", "!", *lines])) == "\n".join(
            [*kept, ""]
        )


@pytest.mark.parametrize("driver", ["ios", "eos", "junos", "nxos_ssh"])
def test_configs_recorded_from_real_devices_lose_their_secrets_and_stamps(driver):
    path = SHARED / "conformance/napalm" / driver / "test_get_config/normal/expected_result.json"
    if not path.exists():
        pytest.skip("NAPALM's recordings are not beside this repository")
    config = steady(json.loads(path.read_text())["running"])
    assert not re.search(r"\$\d\$|Last c|Time:", sanitized(config))


@pytest.mark.parametrize(
    "banner", ["banner motd ^C\n{}\n^C", "banner login\n{}\nEOF", "banner motd @Hi\n{}\nbye@"]
)
def test_a_banner_is_kept_whole(banner):
    config = (
        "hostname r1\nbanner exec ^CHi^C\n{0}" + banner.format("# Generated by x") + "\n{0}end\n"
    )
    assert steady(config.format("ntp clock-period 17\n")) == config.format("")


def test_show_secrets_does_not_reach_a_sanitized_backup(network, tmp_path):
    lab, client = network(1, show_secrets=True, pillar={"password": "hunter22"})
    lab["router1"].configure("snmp-server location hunter22")
    assert client.run("*", "net.backup", [str(tmp_path)], {"sanitized": True}).ok
    assert "snmp-server location ********" in (tmp_path / "router1.cfg").read_text()


def test_fail_on_change_sees_a_changed_backup(network, shell, tmp_path):
    folder = network(1)[0].write_config(tmp_path / "net")
    command = ("sproxy", "-c", folder, "*", "net.backup", "backups", "--fail-on-change")
    assert [shell(*command).returncode for _ in range(2)] == [3, 0]
