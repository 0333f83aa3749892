import json
import os
import re
import signal

import pytest

from sproxy import Client
from sproxy.cli import ctl
from sproxy.connections.transport.stream import ConnectionLost
from sproxy.core.errors import DeviceError, TimedOut
from sproxy.output import OUTPUTTERS
from tests.jobs.history.conftest import until

RETURNER = """
import json, os

def returner(ret):
    with open("returned", "a") as file:
        print(json.dumps(ret | {"grain": __grains__["id"]}), file=file)
"""


@pytest.fixture
def jobs(site, capfd):
    """`sproxyctl jobs`, in this process."""

    def call(*argv):
        return (ctl.run(["jobs", *argv, "-c", str(site.folder)]), *capfd.readouterr())

    return call


def returned(site):
    lines = (site.folder / "returned").read_text().splitlines()
    return {record["id"]: record for record in map(json.loads, lines)}


def test_list_is_newest_first_and_show_repeats_the_output(site):
    assert site.json("list") == []
    site.write("r2.fail")
    first = site.run("*", "site.work", "--show-jid", "--out", "json", "--static")
    site.run("r1", "test.ping")
    jid = re.search(r"jid: (\d{20})", first.stderr)[1]
    newest, oldest = site.json("list")
    assert (newest["function"], oldest["jid"], oldest["status"]) == ("test.ping", jid, "failed")
    shown = site.jobs("show", jid, "--out", "json")
    assert (shown.returncode, shown.stdout) == (0, first.stdout)
    assert "2 ok, 1 failed" in shown.stderr
    assert site.jobs("show", jid, "--wait").returncode == 1


def test_the_default_list_is_short_and_says_so(site, jobs):
    client = Client(site.folder)
    for _ in range(31):
        client.run("r1", "test.ping")
    _, out, err = jobs("list")
    assert (out.count("test.ping"), "newest 30" in err) == (30, True)
    assert len(json.loads(jobs("list", "--out", "json")[1])) == 31
    assert len(json.loads(jobs("list", "--out", "json", "-n", "2")[1])) == 2


def test_csv_is_not_cut_and_a_diff_has_the_later_jid(site, jobs):
    client = Client(site.folder)
    old, new = (client.run("r1", "test.echo", [text]).jid for text in ("a", "b" * 100))
    header, row, _ = jobs("list", "--out", "csv")[1].splitlines()
    assert header == "jid,started,status,ok,total,duration,user,target,command"
    assert row.endswith("test.echo " + "b" * 100) and "b" * 100 not in jobs("list")[1]
    assert json.loads(jobs("diff", old, new, "--out", "jsonl")[1])["jid"] == new


def test_diff_names_only_the_devices_that_differ(site, jobs):
    client = Client(site.folder)
    site.write("r1.text", "a\nb\nc")
    old = client.run("r[12]", "site.work").jid
    site.write("r1.text", "a\nB\nc")
    new = client.run("*", "site.work").jid
    code, out, err = jobs("diff", old, new, "--out", "json")
    found = json.loads(out)
    assert (code, list(found), err) == (0, ["r1", "r3"], "2 of 3 devices differ\n")
    assert re.findall("^[+-].*", found["r1"]["diff"], re.MULTILINE) == ["-  b", "+  B"]
    assert (found["r3"]["before"], found["r3"]["after"]) == ("absent", "ok")
    assert json.loads(jobs("diff", new, "last", "--out", "json")[1]) == {}


@pytest.mark.parametrize("name", sorted(OUTPUTTERS.keys() - {"quiet", "dot", "mermaid"}))
def test_every_outputter_serves_every_action(site, jobs, name):
    assert jobs("list", "--out", name)[0] == 0
    client = Client(site.folder)
    old, new = (client.run("r1", "test.echo", [word]).jid for word in ("apple", "cherry"))
    for argv, wanted in (["list"], old), (["show", old], "apple"), (["diff", old, new], "cherry"):
        code, out, _ = jobs(*argv, "--out", name)
        assert (code, wanted in out) == (0, True), argv
    assert jobs("diff", old, old, "--out", name)[0] == 0


@pytest.mark.parametrize(
    "argv", ["show 1", "show \udc80", "diff last 2", "list -n 0", "list --out x"]
)
def test_bad_requests_exit_2(site, jobs, argv):
    Client(site.folder).run("r1", "test.ping")
    code, out, err = jobs(*argv.split())
    assert (code, out, err.count("\n")) == (2, "", 1)


def test_retry_runs_only_what_was_not_ok_and_a_target_narrows_it(site):
    site.write("roster", "r1: {}\nr2: {}\ncore.ams: {}\ngone: {}\n")
    for name in ("r2", "core.ams", "gone"):
        site.write(f"{name}.fail")
    jid = Client(site.folder).run("*", "site.work").jid
    site.write("roster", "r1: {}\nr2: {}\ncore.ams: {}\n")
    site.remove("*.fail")
    site.remove("*.runs")
    preview = site.run("--retry-failed", jid, "--preview-target", "--out", "json")
    assert json.loads(preview.stdout) == ["r2", "core.ams"]
    done = site.run("--retry-failed", jid, "site.work", "a.b")
    assert (done.returncode, site.runs()) == (0, {"r2": 1, "core.ams": 1})
    assert "not retried: gone" in done.stderr
    site.run("--retry-failed", jid, "core.ams", "site.work")
    site.run("r*", "site.work", "--retry-failed", jid)
    assert site.runs() == {"r2": 2, "core.ams": 2}
    for argv, cause in (
        ([jid], f"sproxy --retry-failed {jid} site.work"),
        ([jid, "r1", "site.work"], "0 of 2 devices matched"),
        (["last", "site.work"], "nothing to retry"),
        (["7", "site.work"], "there is no job"),
    ):
        refused = site.run("--retry-failed", *argv)
        assert (refused.returncode, cause in refused.stderr) == (2, True), refused.stderr


def test_a_change_of_unknown_outcome_is_retried_only_with_a_target(site):
    site.write("r2.wait")
    process = site.start("*", "site.work")
    jid = site.await_results(2).jid
    until(lambda: site.runs().get("r2"))
    assert "still running" in site.run("--retry-failed", jid, "site.work").stderr
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    site.remove("*.wait")
    refused = site.run("--retry-failed", jid, "site.work")
    assert (refused.returncode, site.runs()["r2"]) == (2, 1)
    assert "may already have changed r2" in refused.stderr
    assert site.run("--retry-failed", jid, "test.ping", "--out", "txt").stdout == "r2: True\n"
    done = site.run("--retry-failed", jid, "*", "site.work")
    assert "may already have changed r2" in done.stderr
    assert site.runs() == {"r1": 1, "r2": 2, "r3": 1}


def test_async_returns_at_once_and_the_job_goes_on(site):
    site.write("r2.wait")
    site.write("_returners/keep.py", RETURNER)
    done = site.run("*", "site.work", "--async", "--return", "keep", "--report", "json:all.json")
    jid = re.fullmatch(r"Executed command with job ID: (\d{20})\n", done.stdout)[1]
    assert (done.returncode, done.stderr, site.await_results(2).status) == (0, "", "running")
    assert site.json("show", jid) == {"r1": "r1", "r3": "r3"}
    waiting = site.start("jobs", "show", jid, "--wait", "--out", "json", program="sproxyctl")
    site.remove("*.wait")
    assert len(json.loads(waiting.communicate(timeout=60)[0])) == 3
    assert waiting.returncode == 0
    until((site.folder / "all.json").exists)
    until(lambda: len(returned(site)) == 3)


def test_an_async_job_stops_on_sigterm(site):
    site.write("r2.wait")
    jid = json.loads(site.run("*", "site.work", "--async", "--out", "json").stdout)["jid"]
    os.kill(site.await_results(2).pid, signal.SIGTERM)
    until(lambda: site.history.job(jid).status == "interrupted")
    assert site.history.job(jid).counts["unfinished"] == 0


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ("zz site.work --async", "0 of 3"),
        ("r1 site.work --async", "would lose the results"),
        ("r1 site.work --return kep", "did you mean 'keep'"),
        ("r1 site.work --return keep --return-kwargs 5", "takes a map"),
        ("r1 site.work --return-config x", "need --return"),
        ("r1 --preview-target --async", "need a job"),
        ("r1 site.work --report junit", "FORMAT:PATH"),
        ("r1 site.work --report junti:x", "did you mean 'junit'"),
        ("r1 site.work --report junit:_modules", "it is a folder"),
        ("r1 site.work --report junit:roster/x", "cannot write"),
        ("r1 site.work --report junit:-", "use --out junit"),
        ("r1 site.work --report junit:x --report html:./x", "named twice"),
        ("r1 site.work --report junit:x --out-file x", "named twice"),
    ],
)
def test_a_bad_request_runs_nothing(site, argv, cause):
    site.write("_returners/keep.py", RETURNER)
    off = {"SPROXY_JOB_HISTORY": "false"} if "lose" in cause else {}
    done = site.run(*argv.split(), env=os.environ | off)
    assert (done.returncode, done.stdout, site.runs()) == (2, "", {})
    assert cause in done.stderr


def test_a_returner_gets_salts_record_for_every_device_without_secrets(site):
    site.write("_returners/keep.py", RETURNER)
    site.write("roster", "r1: {password: sdb://env/PW}\nr2: {password: sdb://env/PW}\n")
    done = site.run(
        "*", "site.leak", "note=swordfish", "--return", "keep",
        "--return-config", "alt", "--returner-kwargs", "{room: noc}",
        env=os.environ | {"PW": "swordfish"},
    )  # fmt: skip
    found = returned(site)
    assert (done.returncode, "swordfish" in str(found)) == (1, False)
    assert found["r1"].pop("return")["running"] == "username ops password ********\n"
    assert found["r1"] == {
        "id": "r1", "grain": "r1", "jid": site.history.job("last").jid, "fun": "site.leak",
        "fun_args": [{"__kwarg__": True, "note": "********"}], "ret_config": "alt",
        "ret_kwargs": {"room": "noc"}, "success": True, "retcode": 0, "status": "ok",
    }  # fmt: skip
    assert (found["r2"]["success"], found["r2"]["return"]["result"]) == (False, False)


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("raise OSError('no route')", "3 of 3 results did not reach the returner bad"),
        ("__import__('time').sleep(600)", "no answer in 1 s"),
        ("__import__('os')._exit(3)", "process died"),
    ],
)
def test_a_broken_returner_costs_a_warning_and_no_result(site, body, told):
    site.write("_returners/bad.py", f"def returner(ctx, ret):\n    {body}\n")
    timeout = "1" if "sleep" in body else "60"
    done = site.run("*", "test.ping", "--return", "bad", "-t", timeout, "--out", "json")
    assert len(json.loads(done.stdout)) == 3
    assert told in done.stderr
    assert done.returncode == 0 or timeout == "1"


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (TimedOut("timed out after 9 s while connecting to 192.0.2.1:22"), 0),
        (TimedOut("timed out after 9 s while typing 'no shutdown'"), 2),
        (ConnectionLost("the device closed the connection while typing 'end'"), 2),
        (DeviceError("the device rejected the command 'x'"), 0),
    ],
)
def test_a_change_that_was_cut_off_after_its_login_is_in_doubt(site, error, code):
    def push(ctx):
        ctx.link.logging_in = "connecting" in str(error)
        raise error

    jid = Client(site.folder).run("r1", push).jid
    assert site.run("--retry-failed", jid, "site.work").returncode == code


def test_show_lays_states_out_as_the_config_says(site, jobs):
    site.write("sproxy.yaml", "proxy: {proxytype: dummy}\ncachedir: cache\nstate_output: terse\n")
    site.write("s.sls", "x: test.succeed_without_changes\n")
    Client(site.folder).run("r1", "state.apply", ["s"])
    assert "Result: Clean" in jobs("show", "last")[1]
