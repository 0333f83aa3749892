import json
import shlex

import pytest

from sproxy.cli.ctl import run


def test_the_commands_that_init_suggests_work(capfd, call):
    assert run(["init", "my net"]) == 0
    suggested = [line for line in capfd.readouterr().err.splitlines() if line.startswith("  ")]
    outputs = [call(*shlex.split(line)[1:], "--out=json") for line in suggested]
    assert [(json.loads(done.stdout), done.stderr) for done in outputs] == [
        ({"demo1": True, "demo2": True}, ""),
        ({"demo1": ["192.0.2.123"]}, ""),
    ]
    assert "192.0.2.123" in call("-c", "my net", "-N", "edge", "pillar.items").stdout


@pytest.mark.parametrize("name", ["roster", "master", "pillar/top.sls"])
def test_init_never_overwrites(tmp_path, capfd, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert run(["init"]) == 2
    assert "nothing was written" in capfd.readouterr().err
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


@pytest.mark.parametrize("argv", [["-c", "net", "init"], ["init", "-c", "net"]])
def test_the_config_folder_may_stand_on_either_side(tmp_path, argv):
    assert run(argv) == 0
    assert (tmp_path / "net/sproxy.yaml").exists()


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ([], "commands:"),
        (["inti"], "did you mean 'init'"),
        (["init", "--conf", "x"], "unrecognized arguments"),
        (["init", "file/net"], "cannot write"),
    ],
)
def test_bad_usage(tmp_path, capfd, argv, message):
    (tmp_path / "file").touch()
    assert run(argv) == 2
    assert message in capfd.readouterr().err


def test_only_the_chosen_command_is_imported(spawn):
    script = "from sproxy.cli.ctl import run; import sys; run(['init']); print(*sys.modules)"
    imported = spawn("-c", script, program="python").stdout.split()
    assert "sproxy.cli.commands.init" in imported
    assert not [name for name in imported if name.startswith(("sproxy.lab", "asyncssh"))]


def test_check_says_when_its_answer_is_lost(spawn, folder):
    with open("/dev/full", "w") as full:
        done = spawn("check", program="sproxyctl", stdout=full)
    assert done.returncode == 1 and "cannot write" in done.stderr
