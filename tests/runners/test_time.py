"""Time in a change: progress, silence, signals and suspension, judged by what devices hold."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from subprocess import PIPE

import pytest

from sproxy import Client
from sproxy.config.keys import Config
from sproxy.lab import Lab
from tests.server.conftest import PATIENCE, until

SPROXY = Path(sys.executable).with_name("sproxy")


def prefixes(count):
    return "\n".join(f"ip prefix-list P seq {n + 1} permit 10.{n}.0.0/16" for n in range(count))


@pytest.fixture
def short_default(monkeypatch):
    """Whatever timeout a test gives stands in for the default of a minute."""
    monkeypatch.setattr(Config, "names_timeout", False)


def load(client, text, **job):
    return client.run("router1", "net.load_config", kwargs={"text": text}, **job)["router1"]


def compute(seconds):
    ends = time.monotonic() + seconds
    while time.monotonic() < ends:
        pass


def test_only_a_timeout_that_the_user_gave_is_a_time_limit(tmp_path, monkeypatch):
    def limited(ctx):
        with ctx.link.change(""):
            return ctx.link.has_time_limit

    def ask(entry=(), folder=None, **job):
        devices = {"d": {"proxytype": "dummy", **dict(entry)}}
        return Client(folder, devices=devices).run("d", limited, **job)["d"].value

    (tmp_path / "sproxy.yaml").write_text("timeout: 60")
    assert ask() is False
    assert ask(timeout=60) is ask({"timeout": 90}) is ask(folder=tmp_path) is True
    monkeypatch.setenv("SPROXY_TIMEOUT", "60")
    assert ask() is True


def test_a_push_outlasts_the_default_timeout(network, short_default):
    lab, client = network(1, lab={"latency": 0.05}, timeout=2)
    result = load(client, prefixes(60))
    assert result.ok and result.duration > 3, result.error
    assert lab["router1"].startup_config.count("prefix-list P ") == 60


def test_silence_still_ends_a_change(network, short_default):
    lab, client = network(devices={"router1": {"hang_on_config": "seq 3 "}}, timeout=2)
    before = lab["router1"].running_config
    result = load(client, prefixes(5))
    assert (result.status, result.value["outcome"]) == ("timeout", "undone")
    assert "without a reply" in result.error and lab["router1"].running_config == before


def test_output_that_never_ends_in_an_answer_is_silence(network, short_default):
    _, client = network(devices={"router1": {"drip": 0.2}}, timeout=2)
    result = load(client, prefixes(1))
    assert (result.status, result.value["outcome"]) == ("timeout", "unchanged")


def test_our_own_work_is_progress_only_in_a_change_and_not_for_ever(short_default):
    def work(ctx):
        with ctx.link.change(""):
            compute({"slow": 1, "endless": 600, "afterwards": 0}[ctx.name])
        compute(600 * (ctx.name == "afterwards"))

    devices = {name: {"proxytype": "dummy"} for name in ("slow", "endless", "afterwards")}
    client = Client(devices=devices, timeout=0.3)
    assert [result.status for result in client.run("*", work).values()] == [
        "ok",
        "timeout",
        "timeout",
    ]


def test_a_state_run_gets_the_timeout_for_each_state(tmp_path, short_default):
    (tmp_path / "sproxy.yaml").touch()
    (tmp_path / "_states").mkdir()
    (tmp_path / "_states/slow.py").write_text(
        "import time\ndef step(ctx, name):\n    time.sleep(0.5)\n"
        "    return {'name': name, 'result': True, 'changes': {}, 'comment': ''}\n"
    )
    (tmp_path / "many.sls").write_text("".join(f"s{n}:\n  slow.step: []\n" for n in range(5)))
    client = Client(tmp_path, devices={"d": {"proxytype": "dummy"}}, timeout=1.5)
    result = client.run("d", "state.apply", ["many"])["d"]
    assert result.ok, result.error


def test_an_undo_goes_on_past_a_time_limit(network):
    lab, client = network(1, timeout=3)
    device, before = lab["router1"], lab["router1"].running_config
    with client.stream("router1", slowed_push(device)) as run:
        result = next(run)
    assert (result.status, result.value["outcome"]) == ("timeout", "undone")
    assert result.duration > 6 and device.running_config == before


def slowed_push(device):
    """A push that looks quick enough, and slows down once most of it is typed."""

    def replies(command):
        if len(device.record.writes) >= 40:
            device.inject(slow=0.15)

    def push(ctx):
        device.replies = replies
        return ctx.call("net.load_config", text=prefixes(200))

    return push


class Push:
    """A `sproxy` process that is half way through a change on every device."""

    def __init__(self, lab, folder, stack, *flags, lines=150, **options):
        self.lab, self.folder = lab, lab.write_config(folder)
        self.before = {device.name: device.running_config for device in lab}
        words = ["*", "net.load_config", f"text={prefixes(lines)}", "--out=json", *flags]
        options = {"stdout": PIPE, "stderr": PIPE, "start_new_session": True} | options
        self.process = subprocess.Popen([SPROXY, "-c", self.folder, *words], text=True, **options)
        stack.enter_context(self.process)
        stack.callback(self.signal, signal.SIGKILL)
        until(lambda: all(len(device.record.writes) >= 30 for device in lab))

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def workers(self):
        pid = self.process.pid
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))

    def end(self):
        out, self.err = self.process.communicate(timeout=PATIENCE)
        return json.loads(out) if out else None

    @property
    def is_undone(self):
        return all(device.running_config == self.before[device.name] for device in self.lab)


@pytest.fixture
def push(tmp_path):
    with contextlib.ExitStack() as stack:

        def start(*flags, count=1, latency=0.02, **options):
            lab = stack.enter_context(Lab(count, latency=latency))
            return Push(lab, tmp_path, stack, *flags, **options)

        yield start


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_each_device_as_it_was(push, number):
    job = push("--processes=2", count=4)
    job.signal(number)
    assert [value["outcome"] for value in job.end().values()] == ["undone"] * 4
    assert job.process.returncode == 130 and job.is_undone


def test_a_long_clean_up_is_shown_and_not_cut(push):
    job = push()
    job.lab["router1"].inject(slow=0.15)
    job.signal(signal.SIGINT)
    assert job.end()["router1"]["outcome"] == "undone" and job.is_undone
    assert "still cleaning up router1" in job.err


def test_a_terminal_that_closes_stops_the_change(push):
    master, terminal = pty.openpty()
    job = push(count=2, stdout=terminal, stderr=terminal)
    os.close(terminal)
    os.close(master)
    for _ in range(2):  # from the shell, and from the kernel
        job.signal(signal.SIGHUP)
        time.sleep(0.1)
    assert job.process.wait(PATIENCE) == 130 and job.is_undone


def test_a_second_ctrl_c_ends_at_once_and_names_the_way_back(push):
    job = push()
    job.lab["router1"].inject(slow=0.3)
    job.signal(signal.SIGINT)
    assert "still cleaning up" in job.process.stderr.readline()
    job.signal(signal.SIGINT)
    job.end()
    assert job.process.returncode == 130 and not job.is_undone
    job.lab["router1"].heal()
    words = re.search(r"`sproxyctl (jobs rollback \d+)`", job.err)[1].split()
    subprocess.run([SPROXY.with_name("sproxyctl"), "-c", job.folder, *words], check=True)
    assert job.is_undone


@pytest.mark.parametrize("who", ["everybody", "the worker"])
def test_a_suspension_past_the_deadline_costs_nothing(push, who):
    job = push("-t", "6", lines=60)
    (worker,) = job.workers()
    job.signal(signal.SIGSTOP) if who == "everybody" else os.kill(worker, signal.SIGSTOP)
    time.sleep(6.5)
    job.signal(signal.SIGCONT)
    assert job.end()["router1"]["result"] is True
    assert job.lab["router1"].startup_config.count("prefix-list P ") == 60


def test_a_worker_whose_parent_is_killed_undoes_its_change(push):
    job = push()
    job.process.kill()
    job.end()  # the worker holds standard error open until it has finished
    assert job.is_undone


def test_a_change_whose_worker_dies_has_an_outcome(push):
    job = push()
    os.kill(job.workers()[0], signal.SIGKILL)
    assert job.end()["router1"]["outcome"] == "unknown"


def test_a_warm_run_is_stopped_by_sighup(push):
    job = push("--warm")
    try:
        job.signal(signal.SIGHUP)
        assert job.end()["router1"]["outcome"] == "undone" and job.is_undone
    finally:
        subprocess.run([SPROXY.with_name("sproxyctl"), "-c", job.folder, "serve", "--stop"])


def test_sighup_clears_the_session_of_a_preview(tmp_path):
    with Lab(devices={"r": {"driver": "eos"}}, latency=0.3) as lab:
        words = ["r", "net.load_config", "text=ntp server 192.0.2.1", "--test"]
        with subprocess.Popen([SPROXY, "-c", lab.write_config(tmp_path), *words]) as process:
            until(lambda: lab["r"].pending)
            process.send_signal(signal.SIGHUP)
        assert process.returncode == 130 and not lab["r"].pending


def test_changes_spread_over_the_cores(tmp_path):
    (tmp_path / "sproxy.yaml").touch()
    (tmp_path / "roster").write_text(
        json.dumps({f"d{n}": {"proxytype": "dummy"} for n in range(25)})
    )
    (tmp_path / "_modules").mkdir()
    (tmp_path / "_modules/site.py").write_text("import os\ndef work(ctx):\n    return os.getpid()")
    out = subprocess.check_output([SPROXY, "-c", tmp_path, "*", "site.work", "--out=json"])
    assert len(set(json.loads(out).values())) == min(len(os.sched_getaffinity(0)), 2)
