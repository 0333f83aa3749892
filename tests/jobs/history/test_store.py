import gc
import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import pytest

from sproxy import Client
from sproxy.core.errors import DeviceError
from sproxy.core.results import Result, Status
from sproxy.jobs.history import database, recording
from sproxy.jobs.history.database import HistoryError
from sproxy.jobs.history.reading import NoSuchJob
from sproxy.jobs.redaction import masked, redact, sealed
from sproxy.jobs.request import Request
from sproxy.jobs.run import start

DUMP = Path(__file__).with_name("format-1.sql")


def sql(site, script):
    site.store.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(site.store)) as db:
        db.executescript(script)


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "sproxy"]


def test_a_library_job_is_recorded_in_private_files(site):
    site.write("r2.fail")
    job = Client(site.folder).run("r[12]", "site.work", kwargs={"note": "hi"}, test=True)
    (record,) = site.history.jobs()
    assert (record.jid, record.status, record.function) == (job.jid, "failed", "site.work")
    assert (record.target, record.kwargs, record.test) == ("r[12]", {"note": "hi"}, True)
    assert (record.counts["ok"], record.counts["failed"], record.total) == (1, 1, 2)
    assert {result.device: result for result in site.history.results(job.jid)} == dict(job)
    assert os.listdir(site.store.parent) == ["jobs.sqlite"]
    assert [path.stat().st_mode & 0o777 for path in (site.store, site.store.parent)] == [
        0o600,
        0o700,
    ]


def test_the_time_is_utc_in_any_zone(site):
    site.run("r1", "test.ping", env=os.environ | {"TZ": "XYZ-13"})
    started = datetime.fromisoformat(site.json("list")[0]["started"])
    assert abs((datetime.now(timezone.utc) - started).total_seconds()) < 600


def test_who_asked_and_among_which_devices(site):
    client = Client(site.folder)
    with start(client.context(), Request("*", "test.ping", user="noc", among=["r3", "r9"])) as run:
        assert [result.device for result in run] == ["r3"]
    assert site.history.job("last").user == "noc"


def test_nothing_is_recorded_when_off_or_when_nothing_ran(site):
    Client(site.folder, job_history=False).run("*", "test.ping")
    assert not site.store.parent.exists()
    Client(site.folder).stream("*", "test.ping").close()
    assert list(site.history.jobs()) == []
    with pytest.raises(NoSuchJob):
        site.history.job("last")


def test_odd_text_values_and_arguments_are_stored(site):
    odd = "a\x00\udc80'\"; DROP TABLE jobs; --"
    values = {"odd": odd, "huge": 10**3000, "nan": float("inf")}
    devices = {name: {} for name in values}
    client, numbers = Client(site.folder, devices=devices), iter([1, 2])
    job = client.run("*", lambda ctx, *_: values[ctx.name], [odd, numbers, {(1, 2): 3}])
    assert job.ok and list(numbers) == [1, 2]
    assert site.history.job(job.jid).args == [odd, "<list_iterator>", {"(1, 2)": 3}]
    stored = {result.device: result.value for result in site.history.results(job.jid)}
    assert (stored["odd"], stored["nan"]) == (odd, float("inf"))


def test_a_value_past_the_limit_is_replaced(site, monkeypatch):
    monkeypatch.setattr(recording, "MAX_VALUE", 100)
    job = Client(site.folder).run("r1", "test.echo", ["x" * 200])
    assert job["r1"].value == "x" * 200
    assert "left out" in site.history.results(job.jid)[0].value


def test_a_job_is_followed_in_its_own_process_and_keeps_its_lock(site):
    site.write("r3.wait")
    with Client(site.folder).stream("*", "site.work") as run, ThreadPoolExecutor() as pool:
        following = pool.submit(lambda: [r.device for r in site.history.follow(run.jid)])
        first = [next(run).device, next(run).device]
        assert site.history.job(run.jid).status == "running"
        assert site.json("list")[0]["status"] == "running"
        site.remove("*.wait")
        list(run)
        assert following.result() == [*first, "r3"]


def test_a_run_that_is_dropped_is_interrupted(site):
    run = Client(site.folder).stream("*", "test.ping", batch_size=1)
    next(run)
    del run
    gc.collect()
    assert site.history.job("last").status == "interrupted"


def test_a_forked_child_that_exits_leaves_the_job_alone(site):
    script = """
import os, sys
from sproxy import Client
from sproxy.jobs.history.reading import History
client = Client()
with client.stream("*", "test.ping") as run:
    if not os.fork():
        sys.exit()
    os.wait()
    print(History(client.config).job(run.jid).status, len(list(run)))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=site.folder, capture_output=True)
    assert done.stdout == b"running 3\n", done.stderr
    assert site.history.job("last").counts["ok"] == 3


def test_kill_9_keeps_finished_results_even_if_the_pid_is_reused(site):
    site.write("r2.wait")
    process = site.start("*", "site.work")
    assert site.await_results(2).status == "running"
    process.kill()
    process.wait()
    sql(site, f"UPDATE jobs SET pid = {os.getpid()}")
    job = site.history.job("last")
    assert (job.status, job.counts["ok"], job.counts["unfinished"]) == ("interrupted", 2, 1)
    shown = site.json("show", job.jid)
    assert (shown["r1"], shown["r3"], shown["r2"]["result"]) == ("r1", "r3", False)
    assert "outcome is unknown" in shown["r2"]["comment"]


def test_ctrl_c_is_interrupted_with_every_result(site):
    site.write("r2.wait")
    process = site.start("*", "site.work")
    site.await_results(2)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    job = site.history.job("last")
    assert (job.status, job.counts["unfinished"]) == ("interrupted", 0)


def test_concurrent_processes_share_a_new_store(site):
    site.write("roster", "".join(f"r{n}: {{}}\n" for n in range(100)))
    processes = [site.start("*", "test.echo", f"job{n}", "-q") for n in range(6)]
    assert [process.communicate(timeout=120) for process in processes] == [("", "")] * 6
    jobs = list(site.history.jobs())
    assert len(jobs) == 6
    for job in jobs:
        assert [result.value for result in site.history.results(job.jid)] == job.args * 100


def test_jobs_that_draw_the_same_id_get_different_ones(site, monkeypatch):
    class Frozen(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime(2030, 1, 1, tzinfo=tz)

    monkeypatch.setattr("sproxy.jobs.plan.datetime", Frozen)
    client = Client(site.folder)
    with ThreadPoolExecutor(4) as pool:
        jobs = list(pool.map(lambda n: client.run("r1", "test.echo", [f"n{n}"]), range(120)))
    assert len({job.jid for job in jobs}) == 120 == len(list(site.history.jobs()))
    assert [site.history.job(job.jid).args for job in jobs] == [[f"n{n}"] for n in range(120)]


def test_old_jobs_go_but_running_and_kept_ones_stay(site, tmp_path_factory):
    client = Client(site.folder)
    other = Client(tmp_path_factory.mktemp("other"), devices={"x": {"proxytype": "dummy"}})
    elsewhere = {"cachedir": client.config.cachedir}
    client.run("*", "test.ping")
    other.run("*", "test.ping", **elsewhere)
    kept = other.run("*", "test.ping", job_history_days=0, **elsewhere)
    with client.stream("*", "test.ping") as running:
        sql(site, "UPDATE jobs SET started = started - 31 * 86400, expires = expires - 31 * 86400")
        new = [client.run("r1", "test.ping").jid]
        while len(list(site.history.jobs())) > len(new) + 2 and len(new) < 5:
            new.append(client.run("r1", "test.ping").jid)
        assert {job.jid for job in site.history.jobs()} == {*new, running.jid, kept.jid}
        assert kept.jid not in {job.jid for job in site.history.jobs(here=True)}
    with closing(sqlite3.connect(site.store)) as db:
        assert db.execute("SELECT count(*) FROM results").fetchone() == (len(new) + 1,)


def test_a_store_of_format_1_is_read_and_added_to(site):
    sql(site, DUMP.read_text("utf-8"))
    killed, failed = site.history.jobs()
    assert (killed.status, killed.counts["unfinished"]) == ("interrupted", 1)
    assert (failed.started, failed.duration) == ("2026-01-02T03:04:05+00:00", 1.5)
    assert site.history.results(failed.jid) == [
        Result("r2", Status.UNREACHABLE, None, "connection refused", 0.5),
        Result("r1", Status.OK, {"out": [], "result": True}, None, 1.25),
    ]
    job = Client(site.folder, job_history_days=0).run("r1", "test.ping")
    assert [record.jid for record in site.history.jobs()] == [job.jid, killed.jid, failed.jid]


def test_the_schema_does_not_change_without_its_version(site, tmp_path):
    def layout(db):
        with closing(db):
            tables = [db.execute(f"PRAGMA table_info({t})").fetchall() for t in ("jobs", "results")]
            return tables, database.version(db)

    sql(site, DUMP.read_text("utf-8"))
    assert layout(database.create(site.store)) == layout(database.create(tmp_path / "new/db"))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("newer", "format 3"), ("garbage", "damaged"), ("cut", "damaged"), ("tables", "damaged")],
)
def test_a_store_that_cannot_be_used_costs_one_warning_and_is_left_alone(
    site, caplog, fault, cause
):
    client = Client(site.folder)
    client.run("*", "test.ping")
    if fault in ("newer", "tables"):
        sql(site, "PRAGMA user_version = 3" if fault == "newer" else "DROP TABLE jobs")
    else:
        site.store.write_bytes(site.store.read_bytes()[:5000] if fault == "cut" else b"junk" * 999)
    before = site.store.read_bytes()
    assert client.run("*", "test.ping").ok
    (warning,) = warnings(caplog)
    assert cause in warning and str(site.store) in warning
    with pytest.raises(HistoryError, match=cause):
        list(site.history.jobs())
    assert site.store.read_bytes() == before
    assert not list(site.store.parent.glob("*.lock"))


def test_an_unwritable_store_costs_one_warning(site):
    site.write("cache", "a file, where a folder should be")
    done = site.run("*", "test.ping", "--out", "txt")
    assert (done.returncode, done.stdout.count("True"), done.stderr.count("\n")) == (0, 3, 1)
    assert "not recorded" in done.stderr


def test_a_disk_that_fills_up_costs_one_warning(site):
    site.write("roster", "".join(f"r{n}: {{}}\n" for n in range(100)))
    done = site.run(
        "*", "test.ping", "--out", "txt",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )  # fmt: skip
    assert (done.returncode, done.stdout.count("True"), done.stderr.count("\n")) == (0, 100, 1)
    assert "the rest of this job is not recorded" in done.stderr
    assert 0 < site.history.job("last").counts["ok"] < 100


@pytest.mark.parametrize("when", ["before", "throughout", "for a while"])
def test_a_locked_store_is_waited_for_once_and_not_for_each_result(site, caplog, monkeypatch, when):
    monkeypatch.setattr(database, "PATIENCE", 0.1)
    site.write("roster", "".join(f"r{n}: {{}}\n" for n in range(1000)))  # 250 s, if each waited
    client = Client(site.folder)
    client.run("r1", "test.ping")
    with closing(sqlite3.connect(site.store, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE" if when == "before" else "SELECT 1")
        with client.stream("*", "test.ping") as run:
            other.execute("SELECT 1" if when == "before" else "BEGIN IMMEDIATE")
            assert all(next(run).ok for _ in range(999))
            if when == "for a while":
                other.rollback()
            assert len(list(run)) == 1
    if when == "for a while":
        assert (warnings(caplog), len(site.history.results(run.jid))) == ([], 1000)
    else:
        (warning,) = warnings(caplog)
        assert "locked" in warning


@pytest.mark.parametrize("flags", [(), ("--show-secrets",)])
def test_secrets_that_only_a_worker_knows_reach_no_store_or_report(site, flags):
    secret = 'Zq7"w\\\xe9-Kx9v'
    site.write("roster", "r1: {password: sdb://env/PW}\nr2: {password: sdb://env/PW}\n")
    reports = [f"--report={name}:out/{name}" for name in ("junit", "html", "markdown", "json")]
    done = site.run(
        "*", "site.leak", f"note=it is {secret}", *flags, *reports, env=os.environ | {"PW": secret}
    )
    assert f"password {secret}" in done.stdout
    for path in (*site.store.parent.iterdir(), *(site.folder / "out").iterdir()):
        data = path.read_bytes()
        assert b"username ops password ********" in data
        assert not any(word in data for word in (b"Zq7", b"Kx9v", b"other-key")), path
    assert site.history.job("last").kwargs == {"note": "it is ********"}


def test_secret_arguments_and_values_are_masked_with_show_secrets(site):
    def login(ctx, password, token):
        raise DeviceError(f"{password} was refused")

    client = Client(site.folder, show_secrets=True, pillar={"tacacs": {"secret": 77}})
    job = client.run("r1", login, ["swordfish"], {"token": 5})
    assert job["r1"].error == "swordfish was refused"
    record = site.history.job(job.jid)
    assert (record.args, record.kwargs) == (["********"], {"token": "********"})
    assert site.history.results(job.jid)[0].error == "******** was refused"
    job = client.run("r1", "pillar.get", ["tacacs:secret"])
    assert (job["r1"].value, site.history.results(job.jid)[0].value) == (77, "********")


def test_the_quick_check_misses_nothing_that_the_full_walk_masks(site):
    rng, secrets = random.Random(6), Client(site.folder).context().secrets
    known = ["ab", "\xe9", 'q"\\x', "line\nbreak", "\U0001f511key", "123456"]
    for secret in known:
        secrets.add(secret)
    words = [*known, "x", " ", "\n", "\t", "mtu", "Password", "pwd", "md5_key", "snmp", "community"]

    def value(depth):
        text = "".join(rng.choices(words, k=rng.randint(1, 2)))
        if not depth:
            return rng.choice([text, text, 123456, 7, None])
        return rng.choice([{text: value(depth - 1)}, [value(depth - 1)]])

    for _ in range(3000):
        data = value(rng.randrange(4))
        assert masked(sealed(secrets, Result("r", Status.OK, data))).value == redact(secrets, data)
    snmp = {"community": {"s3cr": {"mode": "ro"}, "t0p": {"mode": "rw"}}}
    assert list(redact(secrets, snmp)["community"]) == ["********", "*********"]


def test_one_of_many_secrets_is_found_at_any_offset(site):
    rng, secrets = random.Random(7), Client(site.folder).context().secrets
    known = [rng.randbytes(rng.randint(2, 6)).hex() for _ in range(300)] + ["\xe9t\xe9!"]
    for secret in known:
        secrets.add(secret)
    assert [secrets.hide("z" * n) for n in range(9)] == ["z" * n for n in range(9)]
    for secret in known:
        before, after = ("z" * rng.randrange(6) for _ in range(2))
        assert secrets.hide(before + secret + after) == f"{before}********{after}"
