import logging
import time

import pytest
from nornir.core.plugins.connections import ConnectionPluginRegister
from nornir.core.task import Result

from sproxy import Client, Status
from sproxy.core.drift import changed

NTP = "ntp server 192.0.2.77"


def run(client, task, target="*", **kwargs):
    return client.run(target, "nornir.task", [task], kwargs)


@pytest.fixture
def dummy():
    device = {"proxytype": "dummy", "password": "hunter2-x", "grains": {"site": "lon"}}
    device["pillar"] = {"ntp": ["192.0.2.1"], "site": "ignored"}
    return Client(devices={"d1": device}, nodegroups={"london": "G@site:lon", "paris": "p*"})


@pytest.fixture
def other_plugin(monkeypatch):
    calls = []

    class Other:
        def open(self, hostname, **_):
            calls.append("open")
            self.connection = hostname

        def close(self):
            calls.append("close")

    monkeypatch.setitem(ConnectionPluginRegister.available, "other", Other)
    return calls


def test_napalm_and_netmiko_tasks_share_one_login(network):
    from nornir_napalm.plugins.tasks import napalm_get
    from nornir_netmiko.tasks import netmiko_send_command

    def both(task):
        facts = task.run(napalm_get, getters=["facts"]).result["facts"]
        task.host.close_connections()
        task.run(netmiko_send_command, command_string="show version")
        return facts["hostname"]

    lab, client = network(2)
    job = run(client, both)
    assert {name: result.value["out"] for name, result in job.items()} == {n: n for n in job}
    subtasks = job["router1"].value["subtasks"]
    assert [each["name"] for each in subtasks] == ["napalm_get", "netmiko_send_command"]
    assert "Cisco IOS" in subtasks[1]["out"] and not changed(job["router1"].value)
    assert [device.record.logins for device in lab] == [1, 1]


@pytest.mark.parametrize(
    ("task", "kwargs"),
    [
        ("netmiko_send_config", {"config_commands": [NTP]}),
        ("napalm_configure", {"configuration": NTP}),
    ],
)
def test_a_change_lands(network, task, kwargs):
    lab, client = network(1)
    result = run(client, task, **kwargs)["router1"]
    assert result.ok, result.error
    assert changed(result.value) and NTP in lab["router1"].running_config


def test_a_file_transfer(network, tmp_path):
    _, client = network(1)
    (tmp_path / "note").write_text("hello\n")
    files = {"source_file": str(tmp_path / "note"), "dest_file": "note"}
    result = run(client, "netmiko_file_transfer", **files)["router1"]
    assert result.ok and result.value["changed"], result.error
    assert "hello" in str(client.run("*", "net.cli", ["more flash:/note"])["router1"].value)


def test_a_change_that_stops_half_way_is_not_called_unchanged(network):
    lab, client = network(1)
    result = run(client, "netmiko_send_config", config_commands=[NTP, "bogus"])["router1"]
    assert "bogus" in result.error and result.value["changed"] is None
    assert NTP in lab["router1"].running_config


@pytest.mark.parametrize("how", [{"test": True}, {"dry_run": True}, {}])
def test_a_dry_run_changes_nothing(network, tmp_path, how):
    lab, client = network(1, test=not how)
    (tmp_path / "file").write_text("text")
    transfer = {"source_file": str(tmp_path / "file"), "dest_file": "f", "file_system": "flash:"}
    for task, kwargs in {
        "netmiko_send_config": {"config_commands": [NTP]},
        "napalm_configure": {"configuration": NTP, "dry_run": False},
        "netmiko_save_config": {},
        "netmiko_file_transfer": transfer,
        "napalm_cli": {"commands": ["write memory"]},
    }.items():
        result = run(client, task, **kwargs | how)["router1"]
        assert result.status is Status.FAILED and "dry" in result.error, task
    assert run(client, lambda task: task.is_dry_run(), **how)["router1"].value["out"] is True
    assert run(client, "napalm_cli", commands=["show clock"], **how).ok
    assert not lab.record.writes


def test_each_device_keeps_its_own_status(network):
    faults = {"router2": {"refuse": True}, "router3": {"wrong_password": True}}
    _, client = network(devices={"router1": {}, **faults, "router4": {"reject_show": True}})

    def nested(task):
        from nornir_netmiko.tasks import netmiko_send_command

        task.run(netmiko_send_command, command_string="show clock")

    job = run(client, nested)
    assert [r.status for r in job.values()] == ["ok", "unreachable", "auth_failed", "failed"]
    assert "Invalid input" in job["router4"].error


def test_the_deadline_holds(dummy):
    def spin(task):
        while True:
            time.sleep(0.01)

    assert dummy.run("*", "nornir.task", [spin], timeout=0.3)["d1"].status is Status.TIMEOUT


def test_a_failed_result_fails_the_device_even_if_its_parent_goes_on(dummy):
    def inner(task):
        return Result(task.host, result="no route", failed=True)

    def outer(task):
        with pytest.raises(Exception, match="inner"):
            task.run(inner)
        return "carried on"

    for task in (inner, outer):
        result = run(dummy, task)["d1"]
        assert (result.status, result.error) == ("failed", "inner failed: no route")
        assert result.value["result"] is False


def test_secrets_reach_no_log_and_no_result(dummy, caplog):
    def inner(task, token):
        raise ValueError(f"{task.host.password} {token}")

    def outer(task, token):
        task.nornir.run(inner, token=token)
        task.run(inner, token=token)

    with caplog.at_level(logging.DEBUG):
        result = run(dummy, outer, token="t0ken-xyz")["d1"]
    assert result.error.startswith("ValueError: ******** ********")
    assert "Running task 'inner'" in caplog.text
    for secret in ("hunter2-x", "t0ken-xyz"):
        assert secret not in caplog.text + repr(result)


def test_the_host_has_grains_pillar_and_groups(dummy):
    def look(task):
        return [task.host["site"], task.host.get("ntp"), [g.name for g in task.host.groups]]

    assert run(dummy, look)["d1"].value["out"] == ["lon", ["192.0.2.1"], ["london"]]


def test_other_connections_are_closed_and_are_refused_in_a_dry_run(dummy, other_plugin):
    def use(task):
        return task.host.get_connection("other", task.nornir.config)

    assert "cannot guard" in run(dummy, use, test=True)["d1"].error
    assert other_plugin == []
    assert run(dummy, use)["d1"].value["out"] == "d1"
    assert other_plugin == ["open", "close"]


def test_a_task_cannot_seem_to_change_the_credentials(network):
    def swap(task):
        task.host.username = "admin"
        task.host.get_connection("napalm", task.nornir.config)

    lab, client = network(1)
    assert "changes the username" in run(client, swap)["router1"].error
    assert lab.record.connections == 0


@pytest.mark.parametrize(
    ("task", "kwargs", "message"),
    [
        ("napalm_gte", {}, "did you mean 'napalm_get'"),
        ("backup", {}, "package.module.function"),
        ("no_such_package.backup", {}, "cannot be imported"),
        ("napalm_get", {}, "it takes getters"),
        ("nornir_netmiko.tasks:netmiko_save_config", {"cmnd": "x"}, "cmnd"),
    ],
)
def test_a_wrong_task_is_explained(dummy, task, kwargs, message):
    assert message in run(dummy, task, **kwargs)["d1"].error


def test_a_task_in_utils(tmp_path):
    (tmp_path / "_utils").mkdir()
    (tmp_path / "_utils/tasks.py").write_text("def greet(task, word):\n    return word * 2\n")
    client = Client(tmp_path, devices={"d1": {"proxytype": "dummy"}})
    assert run(client, "tasks.greet", word="hi")["d1"].value["out"] == "hihi"
