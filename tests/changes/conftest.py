import contextlib
import sqlite3
import zlib

import pytest


class Router:
    """One lab device, with a client that runs one job for each call."""

    def __init__(self, lab, client):
        self.lab, self.client, self.name = lab, client, next(iter(lab.roster()))
        self.device = lab[self.name]
        self.record = self.device.record

    @property
    def config(self):
        return self.device.running_config

    def run(self, function, *args, job=None, **kwargs):
        return self.client.run(self.name, function, args, kwargs, **(job or {}))[self.name]

    def load(self, text, **kwargs):
        return self.run("net.load_config", text=text, **kwargs)

    def done(self, text, **kwargs):
        result = self.load(text, **kwargs)
        assert result.ok, result.error
        return result.value


@pytest.fixture
def router(network):
    def start(driver="ios", *, minute=60, proxy=None, settings=None, **options):
        devices = {"router1": {"driver": driver, **options}}
        return Router(
            *network(devices=devices, lab={"minute": minute}, proxy=proxy, **settings or {})
        )

    return start


def readable_journal(home):
    """All that the journal gives away to somebody who has its files and not its key."""
    (path,) = home.rglob("journal.sqlite")
    files = list(path.parent.iterdir())
    assert not any(file.stat().st_mode & 0o077 for file in files)
    raw = b"".join(file.read_bytes() for file in files)
    with contextlib.closing(sqlite3.connect(path)) as db:
        return raw + b"".join(
            zlib.decompress(p) for (p,) in db.execute("SELECT public FROM records")
        )
