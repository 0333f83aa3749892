"""The whole command on dummy devices, in this process."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

import sproxy

DATA = Path(__file__).parents[1] / "data/salt"
MIXED = "good: {}\nbad: {grains: {broken: true}}\n"


def cases(name):
    return json.loads((DATA / name).read_text("utf-8"))


def test_arguments_reach_the_function_as_recorded(call, folder):
    for case in cases("args.json"):
        done = call("r1", "test.arg", *case["argv"], "--out", "json")
        got = json.loads(done.stdout)["r1"]
        assert repr((got["args"], got["kwargs"])) == repr((case["args"], case["kwargs"])), case


@pytest.mark.parametrize(
    "case", cases("targeting.json"), ids=lambda case: f"{case['flag']} {case['expression']}"
)
def test_targets_match_as_recorded(call, tmp_path, case):
    shutil.copy(DATA / "fleet.yaml", tmp_path / "roster")
    shutil.copy(DATA / "master.yaml", tmp_path / "sproxy.yaml")
    flags = [*case["flag"].split(), "--delimiter", case.get("delimiter", ":")]
    flags.append("--skip-missing")  # as Salt does
    done = call(*flags, case["expression"], "--preview-target", "--out", "json")
    if case.get("expected"):
        assert (done.returncode, sorted(json.loads(done.stdout))) == (0, case["expected"])
    else:
        assert (done.returncode, done.stdout) == (2, "")
        assert ("0 of 30" in done.stderr) != bool(case.get("error"))
        assert "--hard-crash" not in done.stderr


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_can_be_named_as_the_file(call, folder, name):
    done = call("r1", "test.ping", "--out-file", name)
    assert (done.returncode, done.stdout, done.stderr) == (0, "r1:\n    True\n", "")


def test_success_prints_results_and_nothing_else(call, folder):
    done = call("*", "test.ping", "--static")
    assert (done.returncode, done.stdout, done.stderr) == (0, "r1:\n    True\nr2:\n    True\n", "")


def test_a_listed_name_that_is_not_in_the_roster(call, folder):
    done = call("-L", "r1,rr2", "test.ping")
    assert (done.returncode, done.stdout) == (2, "") and "did you mean 'r2'" in done.stderr
    done = call("-L", "r1,rr2", "test.ping", "--skip-missing")
    assert (done.returncode, done.stdout) == (0, "r1:\n    True\n") and "rr2" in done.stderr


def test_static_json_is_in_roster_order(call, folder):
    folder("z: {grains: {nap: 0.2}}\na: {}\n")
    assert list(json.loads(call("*", "site.vary", "-s", "--out=json").stdout)) == ["z", "a"]
    assert list(json.loads(call("*", "site.vary", "--out=json").stdout)) == ["a", "z"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Examples:"),
        ("r1", "expected a function after 'r1'"),
        ("--preview-target", "expected a target"),
        ("-C r1 or r2 --preview-target", "put the whole target in quotes"),
        ("zz* test.ping", "0 of 2"),
        ("r1 test.pnig", "did you mean 'test.ping'"),
        ("r1 test.ping,test.ping", "one function at a time"),
        ("roster sproxy.yaml test.ping", "quote it"),
        ("r1 site.vary nope=1", "no argument 'nope'"),
        ("r1 site.vary --out jsno", "did you mean 'json'"),
        ("r1 site.vary -t soon", "timeout"),
        ("r1 site.vary -b 0", "batch_size"),
        ("r1 site.vary -c absent", "absent"),
        ("r1 site.vary --range", "not supported"),
        ("r1 site.vary --out-file absent/x", "cannot write to"),
        ("r1 site.vary --log-file absent/x", "cannot write to"),
        ("-d nope", "nope"),
    ],
)
def test_exit_2_means_that_nothing_ran(call, folder, tmp_path, line, message):
    done = call(*line.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(tmp_path.glob("*.done"))


def test_hard_crash_shows_the_traceback(call, folder):
    assert "Traceback" in call("r1", "test.pnig", "--hard-crash").stderr


@pytest.mark.parametrize("flags", ["-q", "--out table", "--out csv", "--out-file results"])
def test_failures_reach_standard_error(call, folder, flags):
    folder(MIXED)
    done = call("*", "site.vary", *flags.split())
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert line.startswith("sproxy: bad: failed: ") and "bad ?[2J news" in line


def test_out_file_is_replaced_or_added_to_but_survives_a_typo(call, folder, tmp_path):
    flags = ["--out", "txt", "--out-file", "results"]
    call("r2", "test.ping", *flags)
    assert call("r1", "test.ping", *flags).stdout == ""
    call("r2", "test.ping", *flags, "--out-file-append")
    call("r1", "test.pnig", *flags)
    assert (tmp_path / "results").read_text() == "r1: True\nr2: True\n"


def test_summary_and_jid_go_to_standard_error(call, folder):
    folder(MIXED)
    done = call("*", "site.vary", "--summary", "--show-jid", "--out", "jsonl")
    jid, title, *counts = done.stderr.splitlines()
    assert {f"jid: {json.loads(line)['jid']}" for line in done.stdout.splitlines()} == {jid}
    assert title.startswith("Summary: 2 devices in ")
    assert [line.split() for line in counts] == [["ok", "1"], ["failed", "1", "bad"]]
    assert "good" in call("*", "site.vary", "-v").stderr


def test_hidden_timeouts_still_count(call, folder):
    folder("quick: {}\nslow: {grains: {nap: 3}}\n")
    done = call("*", "site.vary", "-t", "0.5", "--hide-timeout", "--out", "json")
    assert (done.returncode, list(json.loads(done.stdout))) == (1, ["quick"])
    assert "1 of 2 timed out" in done.stderr


def test_config_dump_shows_flags_and_hides_secrets(call, folder, tmp_path):
    (tmp_path / "sproxy.yaml").write_text("proxy: {user: me, passwd: hunter2}\ntimeout: 5\n")
    flags = ["--config-dump", "-t", "7", "--no-host-keys", "--priv-passwd", "hunter3"]
    done = call(*flags)
    dump = yaml.safe_load(done.stdout)
    assert (dump["timeout"], dump["host_key_policy"]) == (7, "ignore")
    assert dump["proxy"]["username"] == "me" and "hunter" not in done.stdout
    assert "hunter2" in call(*flags, "--show-secrets").stdout


def test_processes_are_automatic_unless_something_sets_them(call, folder, monkeypatch):
    assert call("r1", "site.workers", "--out=txt").stdout == "r1: 0\n"
    monkeypatch.setenv("SPROXY_PROCESSES", "1")
    assert call("r1", "site.workers", "--out=txt").stdout == "r1: 1\n"


def test_the_config_chooses_the_outputter(call, folder, monkeypatch):
    monkeypatch.setenv("SPROXY_OUTPUT", "raw")
    assert call("r1", "test.ping").stdout == "{'r1': True}\n"


def test_module_dirs_add_to_the_configs(call, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("SPROXY_MODULE_DIRS", "c")
    for name in "ab":
        (tmp_path / name).mkdir()
    dump = yaml.safe_load(call("--config-dump", "-m", "a", "-m", "b").stdout)
    assert dump["module_dirs"] == [str(tmp_path / name) for name in "abc"]


@pytest.mark.parametrize(
    "words",
    [
        "--pillar-root absent",
        "--file-root absent*",
        "--states-dir roster",
        "--module-dirs absent",
        "--lab --runner celery",
    ],
)
def test_a_flag_that_would_have_no_effect_is_refused(call, folder, words):
    done = call("r1", "test.ping", *words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"sproxy: {words.split()[0]}")


def test_a_relative_path_in_a_deleted_folder(call, tmp_path, monkeypatch):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir("gone")
    (tmp_path / "gone").rmdir()
    assert "current folder is gone" in call("r1", "test.ping", "--out-file", "x").stderr


def test_pillar_flags(call, folder, tmp_path):
    for name in "pillar", "other":
        (tmp_path / name).mkdir()
        (tmp_path / name / "top.sls").write_text("base: {'*': [data]}")
        (tmp_path / name / "data.sls").write_text(f"from: {name}")
    command = ["r1", "pillar.items", "--out=txt"]
    assert call(*command).stdout == "r1: {'from': 'pillar'}\n"
    assert call(*command, "--pillar-root", "other").stdout == "r1: {'from': 'other'}\n"
    assert call(*command, "--no-pillar").stdout == "r1: {}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_unread_saltfile_is_pointed_out(call, folder, tmp_path, encoding):
    (tmp_path / "Saltfile").write_text("salt-sproxy: {output: raw}", encoding)
    assert "Saltfile is not read" in call("r1", "test.ping").stderr
    done = call("r1", "test.ping", "--saltfile", "Saltfile")
    assert (done.stdout, done.stderr) == ("{'r1': True}\n", "")


def test_questions_that_run_nothing(call, folder):
    assert call("--version").stdout == f"sproxy {sproxy.__version__}\n"
    assert "napalm: " in call("-V").stdout
    assert Path(call("--installation-path").stdout.strip()) == Path(sproxy.__file__).parent
    assert call("-H").stdout == "- r2\n- r1\n"
    assert call("r1", "site.vary", "--preview-target").stdout == "- r1\n"
    assert "leave a mark" in call("-d", "site.vary").stdout
    assert call("*", "-d", "site.vary").stdout == call("-d", "site.vary").stdout
    assert {"net.arp", "site.vary"} <= json.loads(call("-d", "--out", "json").stdout).keys()
