"""Applying a plan sends all that was reviewed, and nothing else."""

import pytest

from tests.jobs.test_plans import fleet  # noqa: F401

NTP = "ntp: {netconfig.managed: [template_name: salt://ntp.j2]}\n"
MODULE = """
def vlan():
    if not __opts__["test"]:
        return __salt__["net.cli"]("configure terminal", "vlan 99", "end")
"""


@pytest.fixture
def planned(fleet):  # noqa: F811
    def start(states):
        here = fleet("ios")
        (here.folder / "files/base.sls").write_text(states)
        here.apply(save_plan=here.plan).raise_on_error()
        here.sent = []
        here.lab["r1"].replies = here.sent.append
        return here

    return start


@pytest.mark.parametrize(("driver", "port"), [("ios", "Gi0/"), ("eos", "Ethernet")])
def test_a_replacement_does_not_remove_the_same_line_elsewhere(fleet, driver, port):  # noqa: F811
    here = fleet(driver)
    here.done("r1", f"interface {port}3\n no shutdown\ninterface {port}4\n no shutdown")
    (here.folder / "files/whole.cfg").write_text(here.lab["r1"].running_config)
    here.done("r1", f"interface {port}3\n shutdown")
    here.client.run(
        "r1", "net.load_config", ["salt://whole.cfg"], {"replace": True}, save_plan=here.plan
    ).raise_on_error()
    here.done("r1", f"interface {port}3\n no shutdown\ninterface {port}4\n shutdown")
    here.first = here.configs()
    assert "not the reviewed ones" in here.client.apply_plan(here.plan)["r1"].error
    here.assert_none_changed()

    here.done("r1", f"interface {port}3\n shutdown\ninterface {port}4\n no shutdown")
    assert here.client.apply_plan(here.plan)["r1"].effect == "changed"


@pytest.mark.parametrize("call", ["net.cli: [write memory]", "net.reload: []"])
def test_a_call_that_only_a_failure_sets_off_is_refused(planned, call):
    here = planned(NTP + f"after: {{module.run: [{call}, onfail: [ntp]]}}")
    here.lab["r1"].inject(reject_config="ntp")
    result = here.client.apply_plan(here.plan)["r1"]
    assert "is not in the plan" in str(result.value)
    assert not {"write memory", "reload"} & set(here.sent)


def test_a_reviewed_call_is_made_once_and_the_apply_can_be_repeated(planned):
    here = planned(NTP + "after: {module.run: [net.cli: [copy run start], onchanges: [ntp]]}")
    here.lab["r1"].replies = lambda line: (
        here.sent.append(line) or ("" if "copy run s" in line else None)
    )
    assert here.client.apply_plan(here.plan).ok and here.client.apply_plan(here.plan).ok
    assert here.sent.count("copy run start") == 1


@pytest.mark.parametrize("atomic", [False, True])
def test_a_load_under_module_run_is_planned_by_its_commands(planned, atomic):
    here = planned("load: {module.run: [net.load_template: [salt://ntp.j2]]}")
    assert "ntp server 192.0.2.1" in here.plan.read_text()
    here.configure(server="192.0.2.2")
    assert "+ntp server 192.0.2.2" in here.client.apply_plan(here.plan, atomic=atomic)["r1"].error
    here.configure()
    assert here.client.apply_plan(here.plan, atomic=atomic).ok
    assert "ntp server 192.0.2.1" in here.lab["r1"].startup_config


def test_what_a_module_sends_only_outside_a_dry_run_is_refused(fleet):  # noqa: F811
    here = fleet("ios")
    (here.folder / "files/_modules").mkdir()
    (here.folder / "files/_modules/own.py").write_text(MODULE)
    here.client.run("*", "own.vlan", save_plan=here.plan).raise_on_error()
    assert "is not in the plan" in here.client.apply_plan(here.plan)["r1"].error
    assert "is not in the plan" in here.client.run("*", "own.vlan", atomic=True)["r1"].error
    here.assert_none_changed()


def test_a_file_is_written_only_as_it_was_planned(planned, tmp_path):
    file = tmp_path / "rendered"
    here = planned(f"{file}: {{file.managed: [source: salt://ntp.j2, template: jinja]}}")
    here.configure(server="192.0.2.2")
    assert not here.client.apply_plan(here.plan).ok and not file.exists()
    here.configure()
    assert here.client.apply_plan(here.plan).ok and here.client.apply_plan(here.plan).ok
    assert "192.0.2.1" in file.read_text()
