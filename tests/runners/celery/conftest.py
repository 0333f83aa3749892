"""A real Redis, real workers and a lab, each worker with its own copy of the config folder."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sproxy import Client
from sproxy.lab import Lab
from tests.conftest import program, unavailable

BIN = Path(sys.executable).parent
BROKER_PASSWORD = "br0ker/pass@word"
MODULE = """
import os, time
from pathlib import Path
from sproxy import read_only

def _hold(ctx, folder):
    with open(Path(folder, "starts"), "a") as file:
        file.write(f"{ctx.name} {os.getpid()}\\n")
    while not Path(folder, "gate").exists():
        ctx.link.sleep(0.02)
    return os.getpid()

@read_only
def read(ctx, folder):
    return _hold(ctx, folder)

def change(ctx, folder):
    ctx.call("net.load_config", text="ntp server 192.0.2.9")
    return _hold(ctx, folder)

@read_only
def span(ctx):
    began = time.time()
    time.sleep(0.15)
    return {"result": not ctx.grains.get("bad"), "span": [began, time.time()]}

@read_only
def odd(ctx, given):
    ctx.notice("a word from the worker")
    return {1: given, None: "\\udc80", "inf": float("inf"), "seen": ctx.settings.password}

@read_only
def big(ctx):
    return {"r0": "x" * 2_000_000, "r1": 10**5000}.get(ctx.name)

@read_only
def render(ctx, name):
    return ctx.render("salt://" + name)
"""


def until(condition):
    limit = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < limit, "it never happened"
        time.sleep(0.02)
    return value


class Cluster:
    def __init__(self, root, stack, lab, config):
        import redis

        self.root, self.lab, self._stack, self._count = root, lab, stack, 0
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.port = spare.getsockname()[1]
        self.redis = stack.enter_context(redis.Redis("127.0.0.1", self.port, 0, BROKER_PASSWORD))
        self.start_broker()
        self.folder = lab.write_config(root / "caller")
        celery = {"broker": f"redis://127.0.0.1:{self.port}/0", "password": BROKER_PASSWORD}
        config = config | {"runner": "celery", "celery": celery | config.get("celery", {})}
        self.append("sproxy.yaml", "".join(f"{k}: {json.dumps(v)}\n" for k, v in config.items()))
        self.append("_modules/probe.py", MODULE)

    def append(self, name, text, folder=None):
        path = (folder or self.folder) / name
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            file.write(text)

    def spawn(self, *command, **variables):
        self._count += 1
        log = self.root / f"{self._count}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                list(map(str, command)), stdout=file, stderr=file, env=os.environ | variables
            )
        process.log = log.read_text
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def _ready(self, process, word):
        until(lambda: word in process.log() or process.poll() is not None)
        assert process.poll() is None, process.log()

    def start_broker(self, *options):
        self.broker = self.spawn(
            *(program("redis-server"), "--bind", "127.0.0.1", "--port", self.port),
            *("--dir", self.root, "--save", "", "--requirepass", BROKER_PASSWORD, *options),
        )
        self._ready(self.broker, "Ready to accept")

    def kill_broker(self):
        self.broker.kill()
        self.broker.wait()

    def workers(self, *queues, options=()):
        started = []
        for queue in queues:
            folder = shutil.copytree(self.folder, self.root / f"worker{self._count}")
            words = (BIN / "sproxyctl", "-c", folder, "worker", "--queue", queue, *options)
            home = self.root / f"home{self._count}"  # as on a machine of its own
            home.mkdir()
            started.append(self.spawn(*words, HOME=str(home)))
            started[-1].folder, started[-1].home = folder, home
        for worker in started:
            self._ready(worker, " serves ")
        return started

    def client(self, **settings):
        return self._stack.enter_context(Client(self.folder, **settings))

    def sproxy(self, *words):
        return self.spawn(BIN / "sproxy", "-c", self.folder, *words)

    def starts(self):
        """The device and process of each call of probe.read or probe.change so far."""
        path = self.root / "starts"
        lines = path.read_text().splitlines() if path.exists() else []
        return [(name, int(pid)) for name, pid in map(str.split, lines)]

    def open_gate(self):
        (self.root / "gate").touch()


@pytest.fixture
def cluster(tmp_path):
    """`cluster({"r1": {"site": "ams"}}, **config)`: the grains of each device, or a count."""
    try:
        import celery  # noqa: F401
    except ImportError:
        unavailable("the celery extra is not installed")
    with contextlib.ExitStack() as stack:

        def make(devices, **config):
            if isinstance(devices, int):
                devices = {f"r{n}": {} for n in range(devices)}
            options = {name: {"grains": grains} for name, grains in devices.items()}
            return Cluster(tmp_path, stack, stack.enter_context(Lab(devices=options)), config)

        yield make
