"""What a read imports, and that what is put off still works when somebody wants it."""

import json
import subprocess
import sys

import pytest

from sproxy.connections.drivers import netmiko_sessions
from sproxy.lab import Lab

MODULE = """
def use(ctx):
    ctx.link.napalm()
    import netmiko
    from napalm.base import helpers
    from netmiko.utilities import get_structured_data_ttp

    found = [netmiko.arista.AristaSSH.__name__, "juniper_junos" in netmiko.platforms]
    from netmiko import ConnectHandler, ssh_dispatcher

    session = ConnectHandler(device_type="linux", host="192.0.2.1", auto_connect=False)
    found += [ssh_dispatcher("cisco_xr").__name__, type(session).__name__]
    found += [helpers.jinja2.Template("{{ 1 + 1 }}").render(), hasattr(netmiko, "nothing")]
    found += [helpers.netutils_parse_objects("ntp", "ntp server 192.0.2.1\\n")]
    return [*found, get_structured_data_ttp("vlan 10", "vlan {{ id }}")]
"""
#: A read over SSH needs none of these.
NEEDLESS = {
    *("netmiko.ssh_dispatcher", "netmiko.arista", "napalm.junos", "napalm.eos", "ncclient"),
    *("jinja2", "invoke", "ttp", "pydoc", "requests", "msgspec", "sproxy.lab", "sproxy.server"),
    *("sproxy.changes.engine", "sproxy.configtree.predict", "sproxy.states.engine"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "_modules").mkdir()
    (folder / "_modules/probe.py").write_text(MODULE)
    with Lab(devices={"ios": {}, "nxos": {"driver": "nxos_ssh"}}) as lab:
        (folder / "roster").write_text(json.dumps(lab.roster()))
        (folder / "sproxy.yaml").write_text("roster: file\nroster_file: roster\ncachedir: cache\n")
        yield folder


def python(*words):
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_a_read_imports_no_more_than_it_needs(folder):
    log = python("-X", "importtime", "-m", "sproxy", "-c", folder, "ios", "net.arp").stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert {"asyncssh", "napalm.ios.ios"} <= loaded
    assert not NEEDLESS & loaded
    assert sum(name.startswith("sproxy") for name in loaded) < 200


def test_what_was_put_off_works_when_it_is_used(folder):
    done = python("-m", "sproxy", "-c", folder, "*", "probe.use", "--out", "json")
    wanted = ["AristaSSH", True, "CiscoXrSSH", "LinuxSSH", "2", False, ["ntp server 192.0.2.1"]]
    wanted.append([[{"id": "10"}]])
    assert json.loads(done.stdout) == {"ios": wanted, "nxos": wanted}


def test_a_callers_process_gets_no_stand_ins(folder):
    script = (
        f"import sproxy, sys; assert sproxy.Client({str(folder)!r}).run('ios', 'net.arp').ok;"
        "import netmiko; print(netmiko.ConnectHandler.__module__, type(netmiko).__name__)"
    )
    assert python("-c", script).stdout.split() == ["netmiko.ssh_dispatcher", "module"]


def test_the_common_classes_are_those_that_netmiko_picks():
    from netmiko.ssh_dispatcher import CLASS_MAPPER

    assert {
        name: CLASS_MAPPER[name] for name in netmiko_sessions._COMMON
    } == netmiko_sessions._COMMON


def test_the_version_needs_no_outputter_and_no_job():
    log = python("-X", "importtime", "-m", "sproxy", "--version").stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "sproxy.cli.main" in loaded
    assert not {"sproxy.output", "sproxy.core.results", "sproxy.context", "logging"} & loaded
