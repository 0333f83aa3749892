"""Real server processes, on a lab that runs in the test's own process."""

import contextlib
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from sproxy.ipc import wire
from sproxy.ipc.address import Address
from sproxy.lab import Lab
from sproxy.server import launch

SCRIPTS = Path(sys.executable).parent
PATIENCE = 60


def until(condition):
    """Wait for something to become true, and give it."""
    limit = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < limit, "it did not happen in time"
        time.sleep(0.02)
    return value


class Events:
    """The envelopes published since it was made."""

    def __init__(self, folder, pattern):
        self.channel, _ = wire.call(Address(folder), "events", {"pattern": pattern})

    def next(self, timeout=PATIENCE):
        """The next envelope, or None if there is none in time."""
        self.channel.socket.settimeout(timeout)
        with contextlib.suppress(TimeoutError):
            return (self.channel.receive() or {}).get("event")


class Site:
    """A config folder for a lab, and the commands that run on it."""

    def __init__(self, folder, lab, stack):
        self.folder, self.lab, self._stack = folder, lab, stack
        self.log = folder.parent / f"{folder.name}.log"
        self.server = self.url = None
        lab.write_config(folder)
        stack.callback(self.stop)

    def write(self, name, text):
        """Replace a file in one step, so that a server never reads half of it."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.folder.parent / "draft"
        draft.write_text(text)
        draft.replace(path)
        return path

    def configure(self, **keys):
        written = yaml.safe_load((self.folder / "sproxy.yaml").read_text()) or {}
        self.write("sproxy.yaml", yaml.safe_dump(written | keys, sort_keys=False))

    def command(self, program, *words):
        return [str(SCRIPTS / program), "-c", str(self.folder), *map(str, words)]

    def run(self, program, *words, **options):
        options = {"capture_output": True, "text": True, "timeout": PATIENCE * 2} | options
        return subprocess.run(self.command(program, *words), **options)

    def sproxy(self, *words, **options):
        return self.run("sproxy", *words, **options)

    def ctl(self, *words, **options):
        return self.run("sproxyctl", *words, **options)

    def start(self, program, *words, **options):
        process = subprocess.Popen(self.command(program, *words), text=True, **options)
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def serve(self, *words, **options):
        """Start `sproxyctl serve`, and return its process once it is ready."""
        with self.log.open("w") as log:
            self.server = self.start("sproxyctl", "serve", *words, stderr=log, **options)
        until(lambda: "sproxyctl: serving" in self.log.read_text() or self.server.poll())
        assert self.server.poll() is None, self.log.read_text()
        url = re.search(r"https?://\S+", self.log.read_text())
        self.url = url and url[0]
        return self.server

    def ask(self, op, **fields):
        return wire.ask(self.folder, op, **fields)

    def events(self, pattern="*"):
        events = Events(self.folder, pattern)
        self._stack.enter_context(events.channel)
        return events

    def stop(self):
        address = Address(self.folder)
        with launch.starting(address):
            launch.stop_server(address)


@pytest.fixture
def site(tmp_path_factory, private_home):
    """`here = site(3, timeout=5)`: `devices` and `lab` go to the lab, the rest to sproxy.yaml."""
    with contextlib.ExitStack() as stack:

        def make(count=None, *, devices=None, lab=None, **config):
            running = stack.enter_context(Lab(count, devices=devices, **(lab or {})))
            made = Site(tmp_path_factory.mktemp("site") / "config", running, stack)
            made.configure(**config)
            return made

        yield make
