"""`owns`, judged by what the lab's devices hold afterwards."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sproxy.lab import Lab
from tests.states.conftest import site  # noqa: F401

EXAMPLE = Path(__file__).parents[2] / "examples" / "ownership"
STRAYS = {
    "ios": """ntp server 192.0.2.99
logging host 192.0.2.99
logging buffered 9000
snmp-server community stray-one RW
ip access-list extended EDGE
 permit tcp host 192.0.2.11 any eq 22
 permit tcp host 192.0.2.99 any eq 22
 deny ip any any""",
    "junos": """set system ntp server 192.0.2.99 prefer
set system syslog host 192.0.2.99 any notice
set system syslog file messages any notice
set snmp community stray-one authorization read-write
set firewall family inet filter EDGE term rest then discard
set firewall family inet filter EDGE term old from source-address 192.0.2.99/32
set firewall family inet filter EDGE term old then accept
set firewall family inet filter EDGE term ssh then accept""",
}
STRAYS["eos"] = STRAYS["ios"].replace("extended ", "").replace("RW", "rw")
SYSLOG = {
    "ios": ("logging host {}", "logging host"),
    "eos": ("logging host {}", "logging host"),
    "junos": ("set system syslog host {} any notice", "system syslog host"),
}


@pytest.fixture
def fleet(tmp_path):
    """A device of each vendor with strays, the example's states, and the two commands."""
    with Lab(devices={name: {"driver": name} for name in STRAYS}) as lab:
        lab.write_config(tmp_path)
        shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
        for name, text in STRAYS.items():
            lab[name].configure(text, save=True)

        def run(program, *words):
            command = [Path(sys.executable).parent / program, "-c", tmp_path, *words]
            return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

        yield lab, run


def configs(lab):
    return {name: lab[name].running_config for name in STRAYS}


def test_a_state_tree_removes_the_strays_and_nothing_else_and_rolls_back(fleet):
    lab, run = fleet
    first = configs(lab)
    assert run("sproxy", "*", "state.apply", "--test", "--fail-on-change").returncode
    assert configs(lab) == first
    done = run("sproxy", "*", "state.apply")
    assert done.returncode == 0, done.stdout + done.stderr
    for name, config in configs(lab).items():
        assert "192.0.2.99" not in config and "stray-one" not in config and "lab-read" not in config
        assert all(word in config for word in ("192.0.2.251", "192.0.2.240", "example-read"))
        edge = config[config.index("EDGE") :]
        last = "term rest" if name == "junos" else "deny ip any any"
        assert edge.index("192.0.2.10") < edge.index(last) > edge.index("192.0.2.11")
        gone = set(first[name].splitlines()) - set(config.splitlines())
        owned = ("192.0.2.99", "community", "logging host", "term old", "authorization", "prefer")
        assert all(any(word in line for word in owned) for line in gone if line[:1] != "!"), gone
    assert run("sproxy", "*", "state.apply", "--test", "--fail-on-change").returncode == 0
    back = run("sproxyctl", "jobs", "rollback", "last")
    assert back.returncode == 0, back.stdout + back.stderr
    assert {name: sorted(config.splitlines()) for name, config in configs(lab).items()} == {
        name: sorted(config.splitlines()) for name, config in first.items()
    }
    assert configs(lab)["junos"].index("term rest") < configs(lab)["junos"].index("term ssh")


def test_a_stray_after_the_review_stops_a_plan_and_an_apply_can_be_repeated(fleet, tmp_path):
    lab, run = fleet
    assert run("sproxy", "*", "state.apply", "--save-plan", "plan.json").returncode == 0
    plan = (tmp_path / "plan.json").read_text()
    assert "delete system ntp server 192.0.2.99" in plan and "stray-one" not in plan
    lab["junos"].configure("set system ntp server 192.0.2.98")
    first = configs(lab)
    stopped = run("sproxy", "--apply-plan", "plan.json")
    assert stopped.returncode == 1 and "192.0.2.98" in stopped.stdout + stopped.stderr
    assert configs(lab) == first
    lab["junos"].configure("delete system ntp server 192.0.2.98")
    for _ in range(2):
        done = run("sproxy", "--apply-plan", "plan.json", "--atomic")
        assert done.returncode == 0, done.stdout + done.stderr
        assert not any("192.0.2.99" in config for config in configs(lab).values())
    lab["eos"].configure("ntp server 192.0.2.98", save=True)
    assert run("sproxy", "--apply-plan", "plan.json").returncode == 1
    assert "192.0.2.98" in lab["eos"].running_config


@pytest.mark.parametrize("driver", SYSLOG)
def test_an_empty_text_needs_allow_empty(router, driver):
    device, (line, owns) = router(driver), SYSLOG[driver]
    device.done(line.format("192.0.2.9"))
    assert "allow_empty=true" in device.load("", owns=owns).error
    assert "192.0.2.9" in device.config
    assert device.done("", owns=owns, allow_empty=True)["diff"]
    assert "192.0.2.9" not in device.config
    assert device.done("", owns=owns, allow_empty=True)["already_configured"]


def test_eos_over_ssh(router):
    device = router("eos", proxy={"optional_args": {"transport": "ssh"}})
    device.done("logging host 192.0.2.8")
    device.done("logging host 192.0.2.9", owns="logging host")
    assert "192.0.2.9" in device.config and "192.0.2.8" not in device.config


@pytest.mark.parametrize("driver", SYSLOG)
def test_a_staged_load_owns_what_earlier_loads_add(router, driver):
    device, (line, owns) = router(driver), SYSLOG[driver]

    def staged(ctx):
        ctx.call("net.load_config", text=line.format("192.0.2.8"), commit=False)
        ctx.call("net.load_config", text=line.format("192.0.2.9"), owns=owns, commit=False)
        return ctx.call("net.commit")

    assert device.run(staged).ok
    assert "192.0.2.9" in device.config and "192.0.2.8" not in device.config


@pytest.mark.parametrize(
    ("driver", "text", "owns"),
    [
        ("ios", "username other secret 5 $1$abcd$efgh", "username"),
        ("eos", "username other nopassword", "username"),
        ("junos", "set system login user other class operator", "system login user"),
    ],
)
def test_the_account_in_use_goes_only_under_a_timer(router, driver, text, owns):
    device = router(driver)
    first = device.config
    assert "which sproxy comes in by" in device.load(text, owns=owns).error
    assert device.config == first
    assert device.done(text, owns=owns, revert_in="5m", test=True)["diff"]


@pytest.mark.parametrize(
    ("driver", "line", "owns"),
    [
        ("ios", "interface Loopback9\n ip address {} 255.255.255.0", "interface Loopback9"),
        ("eos", "interface Loopback9\n ip address {}/24", "interface Loopback9 > ip address"),
        ("junos", "set interfaces lo0 unit 9 family inet address {}/24", "interfaces lo0 unit 9"),
    ],
)
def test_the_address_in_use_goes_only_under_a_timer(router, driver, line, owns):
    device = router(driver)
    device.done(line.format("127.0.0.1"))
    assert "the address 127.0.0.1" in device.load(line.format("203.0.113.201"), owns=owns).error
    device.done(line.format("203.0.113.201"), owns=owns, verify="net.facts")
    assert "127.0.0.1" not in device.config


@pytest.mark.parametrize("driver", ["ios", "eos"])
def test_an_account_whose_secret_is_hashed_stays(router, driver):
    device = router(driver)
    device.done("username stray secret hunter22")
    own = f"username {device.lab.username} privilege 15 secret {device.lab.password}"
    device.done(own, owns="username")
    assert "stray" not in device.config
    assert device.run("net.facts").ok


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ({"owns": "ntp", "replace": True}, "cannot be combined with replace"),
        ({"allow_empty": True}, "needs owns"),
        ({"owns": []}, "must be a pattern"),
        ({"owns": [{"ntp": 1}]}, "must be a pattern"),
    ],
)
def test_arguments_that_cannot_work(router, arguments, why):
    assert why in router().load("ntp server 192.0.2.1", **arguments).error


@pytest.mark.parametrize("name", ["dell_os10", "fortinet"])
def test_a_platform_whose_lines_are_unknown_is_refused(router, name):
    device = router(proxy={"proxytype": "netmiko", "device_type": name})
    assert "owns is refused" in device.load("ntp server 192.0.2.1", owns="ntp").error


@pytest.mark.parametrize(
    ("second", "why"),
    [
        ({"owns": "logging"}, "give those lines to one state"),
        ({}, "move the line to that state"),
        ({"owns": "ntp"}, "give those lines to one state"),
    ],
)
def test_states_that_would_undo_each_other_are_an_error_before_any_change(site, second, why):  # noqa: F811
    device = site.on("ios")
    first = device.running_config
    states = {
        "one": {"template_source": "logging host 192.0.2.1", "owns": "logging host"},
        "two": {"template_source": "logging host 192.0.2.2", **second},
    }
    sls = {
        name: {"netconfig.managed": [{k: v} for k, v in args.items()]}
        for name, args in states.items()
    }
    first_state = {"ntp": {"netntp.managed": [{"servers": ["192.0.2.1"]}]}}
    site.write({"main.sls": json.dumps(first_state | sls)})
    assert why in site.run("state.apply", "main").error
    assert device.running_config == first


def test_a_state_with_no_text_empties_what_it_owns(site):  # noqa: F811
    device = site.on("ios")
    arguments = '{template_source: "! none"}, {owns: logging host}, {allow_empty: true}'
    states = site.apply(f"syslog: {{netconfig.managed: [{arguments}]}}")
    assert "-logging host" in states["syslog"]["changes"]["diff"]
    assert "logging host" not in device.running_config
