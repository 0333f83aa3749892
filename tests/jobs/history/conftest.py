import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

MODULE = '''
import os, time

def work(ctx, note=""):
    """Files in the config folder say whether a device waits or fails, and count its runs."""
    folder = ctx.config.folder
    with open(folder / f"{ctx.name}.runs", "a") as file:
        file.write("x")
    while (folder / f"{ctx.name}.wait").exists():
        time.sleep(0.02)
    if (folder / f"{ctx.name}.fail").exists():
        raise ValueError("it broke")
    text = folder / f"{ctx.name}.text"
    return text.read_text() if text.exists() else ctx.name

def leak(ctx, note=""):
    password = ctx.settings.password
    if ctx.name == "r2":
        raise ValueError(f"refused {password}")
    return {"running": f"username ops password {password}\\n", password: [1], "psk": "other-key"}

def drift(ctx):
    return {"result": True, "comment": "", "already_configured": False, "diff": "+ntp server x"}
'''


def until(condition):
    limit = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < limit, "it never happened"
        time.sleep(0.02)
    return found


class Site:
    """A config folder of dummy devices, and the installed commands run in it."""

    def __init__(self, folder):
        self.folder, self.started = folder, []
        self.store = folder / "cache/jobs/jobs.sqlite"
        self.write("sproxy.yaml", "proxy: {proxytype: dummy}\ncachedir: cache\n")
        self.write("roster", "r1: {}\nr2: {}\nr3: {}\n")
        self.write("_modules/site.py", MODULE)

    def write(self, name, text=""):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text, "utf-8")

    def remove(self, pattern):
        for path in self.folder.glob(pattern):
            path.unlink()

    def runs(self):
        return {path.stem: len(path.read_text()) for path in self.folder.glob("*.runs")}

    def start(self, *argv, program="sproxy", **options):
        process = subprocess.Popen(
            [Path(sys.executable).with_name(program), *argv],
            cwd=self.folder, encoding="utf-8", start_new_session=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options,
        )  # fmt: skip
        self.started.append(process)
        return process

    def run(self, *argv, **options):
        process = self.start(*argv, **options)
        out, err = process.communicate(timeout=90)
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    def jobs(self, *argv):
        return self.run("jobs", *argv, program="sproxyctl")

    def json(self, *argv):
        return json.loads(self.jobs(*argv, "--out", "json").stdout)

    @property
    def history(self):
        from sproxy.config.keys import load_config
        from sproxy.jobs.history.reading import History

        return History(load_config(self.folder))

    def await_results(self, count):
        def reached():
            job = next(self.history.jobs(), None)
            return job and job.total - job.counts["unfinished"] >= count and job

        return until(reached)


@pytest.fixture
def site(tmp_path):
    made = Site(tmp_path)
    yield made
    made.remove("*.wait")
    for process in made.started:
        with process, suppress(ProcessLookupError):
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
