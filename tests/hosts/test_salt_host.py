"""What needs no Salt. The runner itself is tested on real releases, in tests/compat/."""

import importlib.util
import subprocess
import sys

import pytest

from sproxy import Client, DeviceError, UsageError
from sproxy.hosts.salt.job import read_request
from sproxy.hosts.salt.runners import proxy
from sproxy.jobs.events import Events
from sproxy.jobs.request import Request
from sproxy.jobs.run import start


@pytest.fixture
def runner(tmp_path, monkeypatch):
    """The runner's module, with the globals of a master that is not running."""
    (tmp_path / "master").write_text(f"pillar_roots: {{base: [{tmp_path}]}}\nfile_roots: []\n")
    (tmp_path / "top.sls").write_text("base: {'known': [known]}\n")
    (tmp_path / "known.sls").write_text("proxy: {proxytype: dummy}\n")
    opts = {"conf_file": str(tmp_path / "master"), "sock_dir": str(tmp_path)}
    for name, value in {"__opts__": opts, "__salt__": {}, "__context__": {}}.items():
        monkeypatch.setattr(proxy, name, value, raising=False)
    return proxy


def test_arguments_are_sorted_between_the_job_and_the_function():
    request = read_request(
        {
            "tgt": "role:edge",
            "tgt_type": "pillar_target",
            "salt_function": "net.cli",
            "args": ["a", {"__kwarg__": True, "x": 1}],
            "y": 2,
            "__pub_user": "ops",
            "timeout": 5,
            "sync_all": True,
            "with_pillar": False,
            "returner": "",
        }
    )
    assert (request.tgt_type, request.args, request.kwargs) == ("pillar", ["a"], {"x": 1, "y": 2})
    given = {key: value for key, value in request.settings.items() if value is not None}
    assert given == {"timeout": 5, "pillar_roots": ()}
    assert request.labels == {"user": "ops"}


def test_a_command_in_the_place_of_tgt_type_is_explained():
    with pytest.raises(UsageError, match="args="):
        read_request({"tgt": "*", "salt_function": "net.cli", "tgt_type": "show version"})


def test_pillar_alone_can_describe_a_device_but_a_typo_is_not_dialled(runner):
    answer = runner.execute_devices(["known", "knwon"], "test.ping")
    assert answer["known"] is True and "in no roster" in answer["knwon"]["comment"]
    assert runner.__context__["retcode"] == 1
    assert runner.execute("known", "test.ping") == {"known": True}
    assert runner.__context__["retcode"] == 0


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"salt_function": "test.pnig"}, "did you mean 'test.ping'"),
        ({"salt_function": None}, "expected a function"),
        ({"tgt": "*", "roster": "file"}, "there is no roster file"),
        ({"events": True}, "no Salt master takes events"),
        ({"events": "maybe"}, "events must be"),
        ({"roster_targets": {"a": {}}}, "not supported"),
        ({"timeout": 0}, "more than 0"),
    ],
)
def test_a_wrong_request_runs_nothing(runner, kwargs, message):
    answer = runner.execute(**{"tgt": "known", "salt_function": "test.ping", **kwargs})
    assert answer["result"] is False and message in answer["comment"]
    assert runner.__context__["retcode"] == 2


def test_events_have_salt_sproxys_tags_and_no_secrets():
    def login(ctx, user, password):
        if ctx.name == "b":
            raise DeviceError(f"{password} is wrong")
        return user

    client = Client(devices={name: {"proxytype": "dummy"} for name in "ab"}, batch_size=1)
    call, events = (["ops"], {"password": "hunter2-x"}), {}
    observers = [Events(events.__setitem__, summary=True)]
    run = start(client.context(), Request("*", login, *call, user="me"), observers)
    assert [result.device for result in run] == ["a", "b"]
    prefix = f"proxy/runner/{run.jid}"
    assert list(events) == [
        run.jid,
        *(f"{prefix}/{e}" for e in ("new", "ret/a", "ret/b", "summary")),
    ]
    arg = ["ops", {"__kwarg__": True, "password": "********"}]
    assert events[f"{prefix}/new"] == {
        "fun": "login",
        "jid": run.jid,
        "minions": ["a", "b"],
        "arg": arg,
        "tgt": "*",
        "tgt_type": "glob",
        "user": "me",
    }
    assert events[f"{prefix}/ret/a"] == {
        "fun": "login",
        "jid": run.jid,
        "id": "a",
        "fun_args": arg,
        "return": "ops",
        "retcode": 0,
        "success": True,
        "status": "ok",
    }
    assert events[f"{prefix}/ret/b"]["success"] is False
    assert events[f"{prefix}/summary"]["failed_minions"] == ["b"]
    assert "hunter2-x" not in repr(events)


def test_the_events_flag_is_refused_with_the_reason(runner, tmp_path):
    (tmp_path / "roster").write_text("known: {}\n")
    with (tmp_path / "master").open("a") as master:
        master.write(f"root_dir: {tmp_path}\ninterface: 127.0.0.1\nid: master\n")
    words = ["-c", tmp_path, "--events", "known", "test.ping"]
    done = subprocess.run(
        [sys.executable, "-m", "sproxy", *words], capture_output=True, text=True, cwd=tmp_path
    )
    reason = "no Salt master takes" if importlib.util.find_spec("salt") else "--events needs Salt"
    assert (done.returncode, done.stdout) == (2, "") and reason in done.stderr
