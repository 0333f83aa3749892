"""A result's effect and the job's id, through the runners and the history."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sproxy import Client, DeviceError, Effect, read_only
from sproxy.jobs.history import database
from sproxy.jobs.history.reading import History
from sproxy.jobs.observer import Observer
from sproxy.jobs.request import Request
from sproxy.jobs.run import start


@pytest.fixture
def client(tmp_path, monkeypatch):
    # `processes` refuses a caller with threads, and earlier tests may have left idle ones.
    monkeypatch.setattr("threading.active_count", lambda: 1)
    return Client(devices={name: {"proxytype": "dummy"} for name in "ab"}, cachedir=tmp_path)


@pytest.mark.parametrize("settings", [{"processes": 1}, {"processes": 2}, {"runner": "nornir"}])
def test_the_links_effect_joins_the_errors_and_is_stored(client, settings):
    def work(ctx):
        ctx.link.note_effect(Effect.CHANGED)
        if ctx.name == "a":
            return ctx.for_device(ctx.device).jid
        error = DeviceError("half of it")
        error.effect = Effect.LEFT
        raise error

    job = client.run("*", work, **settings)
    assert (job["a"].value, job["a"].effect, job["b"].effect) == (job.jid, "changed", "left")
    assert {r.device: r for r in History(client.config).results(job.jid)} == dict(job)


def test_words_decide_nothing(client):
    def work(ctx):
        raise DeviceError("the outcome is unknown")

    jid = client.run("a", work).jid
    assert History(client.config).results(jid)[0].effect is Effect.UNCHANGED


@pytest.mark.parametrize("kind", ["change", "read", "dry"])
@pytest.mark.parametrize("fault", ["timeout", "death"])
def test_only_a_function_that_may_change_is_unknown_when_cut_off(client, kind, fault):
    def work(ctx):
        os._exit(1) if fault == "death" else ctx.link.sleep(60)

    function = read_only(work) if kind == "read" else work
    job = client.run("*", function, timeout=0.2, processes=2, test=kind == "dry")
    assert job["a"].effect == ("unknown" if kind == "change" else "unchanged")


@pytest.mark.parametrize(
    ("status", "error", "value", "effect"),
    [
        ("timeout", "timed out after 9 s while connecting to 192.0.2.1:22", None, "unchanged"),
        ("timeout", "timed out after 9 s while typing 'end'", None, "unknown"),
        ("timeout", "timed out after 9 s while typing 'end'", {"outcome": "undone"}, "undone"),
        ("failed", "its worker died; the outcome is unknown", None, "unknown"),
        ("ok", None, {"already_configured": True}, "unchanged"),
        ("ok", None, {"already_configured": False}, "changed"),
    ],
)
def test_format_1_reads_the_same_before_and_after_migration(client, status, error, value, effect):
    history, jid = History(client.config), "20260102030505000456"
    history.path.parent.mkdir()
    with closing(sqlite3.connect(history.path)) as db, db:
        db.executescript((Path(__file__).parent / "history" / "format-1.sql").read_text("utf-8"))
        row = (2 * database.SPAN + 1, status, json.dumps(error), json.dumps(value))
        db.execute("INSERT INTO results VALUES (?, 1, ?, 0, 0, ?, ?)", row)
    before = {job.jid: history.results(job.jid) for job in history.jobs()}
    assert before[jid][1].effect == effect
    new = client.run("a", "test.ping").jid
    with closing(sqlite3.connect(history.path)) as db:
        assert database.version(db) == 2
    assert {old: history.results(old) for old in before} == before
    assert history.results(new)[0].ok


def test_every_observer_hears_of_the_end_once_even_if_another_raises(client):
    heard = []

    class Broken(Observer):
        def on_end(self, run):
            raise OSError("no bus")

    class Listener(Observer):
        def on_end(self, run):
            heard.append(run.finished)

    run = start(client.context(), Request("*", "test.ping"), [Broken(), Listener()])
    with pytest.raises(OSError, match="no bus"), run:
        list(run)
    assert (heard, History(client.config).job(run.jid).status) == ([True], "ok")
