"""Fixtures for every test: a home folder of its own, the lab, and the real peers."""

import contextlib
import functools
import os
import shutil
import signal
import sys
from importlib import metadata
from pathlib import Path

import pytest

from sproxy import Client
from sproxy.lab import Lab

SHARED = Path(__file__).resolve().parents[2] / "shared"
#: The files that take longest, longest first. They start first, so that the workers end together.
SLOWEST = (
    "test_docs.py",
    "platforms/test_everyday.py",
    "runners/celery/test_faults.py",
    "runners/test_local.py",
    "runners/test_time.py",
    "platforms/test_vendor_faults.py",
    "changes/maintenance/test_restore.py",
    "jobs/test_plans.py",
    "server/test_api.py",
    "runners/celery/test_journal.py",
    "connections/test_credentials.py",
    "connections/test_plain_devices.py",
    "changes/test_ownership.py",
    "server/test_warm.py",
    "connections/test_login.py",
    "server/test_limits.py",
    "changes/test_vendors.py",
    "jobs/test_secrets.py",
    "checks/test_pipelines.py",
    "server/reactions/test_commits.py",
    "runners/celery/test_jobs.py",
    "roster/test_damaged.py",
    "server/reactions/test_live.py",
    "states/test_devices.py",
)


def pytest_collection_modifyitems(items):
    place = {Path(__file__).parent / name: number for number, name in enumerate(SLOWEST)}
    items.sort(key=lambda item: place.get(item.path, len(place)))


def pytest_configure():
    """Tests interrupt their children, which would inherit what `nohup` or `&` has us ignore."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def unavailable(reason):
    """Skip a test whose peer is absent, unless this run promised to have all of them."""
    (pytest.fail if os.environ.get("SPROXY_TEST_PEERS") else pytest.skip)(reason)


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or unavailable(
        f"{name} is not installed"
    )


@pytest.fixture(scope="session", autouse=True)
def installed_once():
    """Each job reads every package's entry points. They change only if a test changes the path."""
    read, path = metadata.entry_points, list(sys.path)
    read_once = functools.cache(read)

    def entry_points(**chosen):
        return read(**chosen) if chosen or sys.path != path else read_once()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metadata, "entry_points", entry_points)
        yield


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    for name in list(os.environ):
        ours = name.startswith(("SPROXY_", "SALT_", "XDG_", "SSH_AUTH_"))
        if ours and not name.startswith("SPROXY_TEST_"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def network():
    """Start a lab, and give it with a client: `lab, client = network(3, timeout=5)`.

    `devices` and `lab` go to the lab, `proxy` on top of each roster entry, the rest to the client.
    """
    with contextlib.ExitStack() as stack:

        def start(count=None, *, devices=None, lab=None, proxy=None, **settings):
            running = stack.enter_context(Lab(count, devices=devices, **(lab or {})))
            roster = {name: entry | (proxy or {}) for name, entry in running.roster().items()}
            return running, stack.enter_context(Client(devices=roster, **settings))

        yield start


def platform(name):
    """A built-in definition, by a NAPALM driver's name or netmiko's."""
    known = Client(devices={}).context().platforms
    found = known.by_driver(name)
    return found if found.name else known.by_device_type(name)
