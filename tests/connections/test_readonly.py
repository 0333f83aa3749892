"""Which commands a dry run sends."""

import functools

import pytest

from sproxy.connections import readonly
from tests import conftest

ROUTERS = ("", "ios", "cisco_xe", "eos", "nxos", "junos", "iosxr", "huawei", "extreme_exos")
named = functools.cache(conftest.platform)


def is_read_only(command, platform):
    return readonly.is_read_only(command, named(platform))


@pytest.mark.parametrize(
    "command",
    [
        "show version",
        "SH RUN",
        "sh ip int br | i up|Gi0",
        "sh run | sec bgp",
        "ping 192.0.2.1",
        "trace 192.0.2.1",
        "show x | json",
        "show x | no-more | inclu a",
        r"show ip bgp | include \*>",
        "show configuration | d s | m ge-",
        'show log messages | match "link up|link down"',
        "show x | grep 'up|down'",
        "display current-configuration",
        "terminal length 0",
    ],
)
def test_reads_anywhere(command):
    assert [platform for platform in ROUTERS if not is_read_only(command, platform)] == []


@pytest.mark.parametrize(
    "command",
    [
        "reload",
        "shutdown",
        "SH",
        "conf t",
        "show run | redirect flash:x",
        "show run | r flash:x",
        "show run | t flash:x",
        "show run | i a|tee x",
        'show run | i "a|append x"',
        'show run "| redirect flash:x"',
        "show x ; reload",
        "show x > bootflash:y",
        "show x >> y",
        "show x || reboot",
        "show x | i a | reload",
        "show x | save y",
        "show x\nreload",
        "show x\x8dreload",
        "show x\u2028reload",
        "show x | grep a <(reboot)",
        "dir | find . -delete",
        "run sh -c reboot",
        "show tech-support all logto file",
        "display diagnostic-information report.txt",
        "show platform hardware qfp active statistics drop clear",
    ],
)
def test_writes_somewhere(command):
    assert [platform for platform in (*ROUTERS, "linux") if is_read_only(command, platform)] == []


@pytest.mark.parametrize(
    ("command", "reads", "writes"),
    [
        ("show run | s bgp", "ios", "junos"),
        ("show run | s bgp", "arista_eos", ""),
        ("dis ports 1", "huawei", "extreme_exos"),
        ("sh upgrade", "ios", "linux"),
        ("show run | i ^interface| ip address", "cisco_xe", "eos"),
        ("show log | i fan|run", "ios", "nxos"),
        ("show x | grep a|reboot", "ios", "eos"),
        (r"show x | grep \"a|reboot \"", "ios", "eos"),
        ("dir | include a|reboot", "eos", "linux"),
    ],
)
def test_the_platform_decides(command, reads, writes):
    assert is_read_only(command, reads) and not is_read_only(command, writes)
