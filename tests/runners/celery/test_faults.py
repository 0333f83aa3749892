import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.runners.celery.conftest import until


@pytest.fixture
def begin():
    """Start a job that holds each device until the gate opens. Gives a future of its results."""
    runs = []

    def start(here, function, **settings):
        runs.append(here.client().stream("*", function, [str(here.root)], **settings))
        return pool.submit(list, runs[-1])

    with ThreadPoolExecutor() as pool:
        yield start
        for run in runs:
            run.cancel()


def by_name(future, count):
    results = future.result(120)
    assert sorted(result.device for result in results) == [f"r{n}" for n in range(count)]
    return {result.device: result for result in results}


def test_a_read_moves_when_its_worker_dies(cluster, begin):
    here = cluster(4)
    workers = {worker.pid: worker for worker in here.workers("default", "default")}
    job = begin(here, "probe.read")
    until(lambda: len(here.starts()) == 4)
    workers.pop(here.starts()[0][1]).kill()
    here.open_gate()
    assert {result.value for result in by_name(job, 4).values()} == set(workers)


def test_a_change_is_not_repeated_when_its_worker_dies(cluster, begin):
    here = cluster(3)
    workers = {worker.pid: worker for worker in here.workers("default", "default")}
    job = begin(here, "probe.change", batch_size=1)
    [(_, pid)] = until(here.starts)
    workers[pid].kill()
    workers[pid].wait()
    here.open_gate()
    results = by_name(job, 3)
    assert "the outcome is unknown" in results["r0"].error
    assert (results["r1"].error, results["r2"].error) == (None, None)
    assert [name for name, _ in here.starts()] == ["r0", "r1", "r2"]
    assert [device.record.commits for device in here.lab] == [1, 1, 1]


def test_only_a_function_that_is_declared_read_only_is_run_again(cluster, begin):
    here = cluster(1)
    workers = {worker.pid: worker for worker in here.workers("default", "default")}
    job = begin(here, "probe.change", test=True)
    [(_, pid)] = until(here.starts)
    workers[pid].kill()
    workers[pid].wait()
    here.open_gate()
    assert "it is not run again" in by_name(job, 1)["r0"].error
    assert len(here.starts()) == 1


def test_leave_to_start_counts_once_and_not_when_it_is_late(cluster, monkeypatch):
    here = cluster(2)
    from sproxy_runners.celery import worker_job
    from sproxy_runners.celery.journal_client import JournalClient

    here.open_gate()
    ctx, said = here.client().context(), []
    call = ctx.loader.function("probe.read").bind([str(here.root)], {})
    journal = JournalClient(lambda *words: False, None, 0)
    work = worker_job.WorkerJob(ctx, call, journal, lambda *w: said.append(w), lambda: None)
    for wait, name in ((-1, "r0"), (600, "r1")):
        monkeypatch.setattr(worker_job, "CLAIM_WAIT", wait)
        work.claim(0, [name])
        token = said[-1][1]
        for _ in range(2):
            work.hear("go", token)
            until(lambda: not work.load)
    work.end()
    until(lambda: work.over)
    assert [words[0] for words in said] == ["claim", "dropped", "claim", "results"]
    assert [name for name, _ in here.starts()] == ["r1"]


def test_work_that_no_worker_has_room_for_expires(cluster, begin):
    here = cluster(1)
    here.workers("default", options=("--concurrency", 1))
    job = begin(here, "probe.read")
    until(here.starts)
    late = by_name(begin(here, "probe.change", celery={"queue_timeout": 1}), 1)["r0"]
    assert late.error.startswith("not started: no worker of the queue 'default' took it within 1 s")
    here.open_gate()
    assert by_name(job, 1)["r0"].ok and here.client().run("r0", "test.ping").ok
    assert here.lab.record.commits == 0


def test_queue_timeout_counts_only_the_wait_for_a_worker(cluster):
    here = cluster({"r0": {}, "r1": {}, "r2": {"site": "lon"}}, celery={"route_by": "site"})
    here.workers("default", "lon")
    assert here.client().run("*", "test.version").ok
    run = here.client().stream("*", "test.version", batch_size=1, celery={"queue_timeout": 3})
    next(run)
    time.sleep(4)  # nobody reads the job, and the queue lon is not yet needed
    assert [result.error for result in run] == [None, None]
    job = here.client().run(
        ["r1", "r2"], "test.sleep", [3.6], batch_size=1, celery={"queue_timeout": 3}
    )
    assert job.ok


def test_a_result_that_cannot_travel_fails_alone(cluster):
    here = cluster(3)
    here.redis.config_set("proto-max-bulk-len", "1mb")
    here.workers("default")
    job = here.client().run("*", "probe.big")
    assert job["r0"].error.startswith("it ended as ok, but the broker refuses its result")
    assert "a number of over 4,000 digits" in job["r1"].error
    assert job["r2"].ok


def test_changes_that_waited_for_a_dead_worker_are_said_not_to_have_started(cluster, begin):
    here = cluster(3)
    [worker] = here.workers("default", options=("--concurrency", 1))
    job = begin(here, "probe.change")
    until(here.starts)
    worker.kill()
    results = by_name(job, 3)
    assert "the outcome is unknown" in results.pop("r0").error
    assert all(r.error.startswith("not started: the queue 'default'") for r in results.values())
    here.open_gate()
    here.workers("default")
    assert here.client().run("r0", "test.ping").ok  # it stood behind whatever was left over
    assert len(here.starts()) == here.lab.record.commits == 1


@pytest.mark.parametrize("snapshot", [False, True], ids=["data lost", "old data restored"])
def test_a_broker_restart_repeats_nothing_and_loses_nothing(cluster, begin, snapshot):
    here = cluster(4)
    [worker] = here.workers("default", options=("--concurrency", 2))
    worker.send_signal(signal.SIGSTOP)
    job = begin(here, "probe.change")
    until(lambda: here.redis.llen("sproxy2.default") >= 2)
    if snapshot:
        here.redis.save()
    worker.send_signal(signal.SIGCONT)
    until(lambda: len(here.starts()) == 2)
    here.kill_broker()
    here.open_gate()
    until(lambda: here.lab.record.open_sessions == 0)  # their results have nowhere to go
    here.start_broker()
    assert all(result.ok for result in by_name(job, 4).values())
    assert len(here.starts()) == 4
    assert [device.record.commits for device in here.lab] == [1] * 4


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "frozen"])
def test_a_broker_that_stays_away_ends_the_job(cluster, begin, fate):
    here = cluster(2, celery={"broker_timeout": 2})
    here.workers("default")
    job = begin(here, "probe.change", batch_size=1)
    until(here.starts)
    here.broker.send_signal(fate)
    results = by_name(job, 2)
    assert "the broker at" in results["r0"].error and "unknown" in results["r0"].error
    assert results["r1"].error.startswith("not started: the broker at")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "killed"])
def test_nothing_starts_once_the_caller_has_gone(cluster, number):
    here = cluster(4)
    here.workers("default", options=("--concurrency", 1))
    command = here.sproxy("*", "probe.read", here.root)
    until(here.starts)
    command.send_signal(number)
    command.wait(90)
    if number == signal.SIGINT:
        assert command.returncode == 130
        assert command.log().count("not started: the job was interrupted") >= 3
        assert "interrupted while" in command.log()
    here.open_gate()
    assert here.client().run("r0", "test.ping").ok
    assert len(here.starts()) == 1


def test_a_stopped_worker_finishes_what_it_began(cluster, begin):
    here = cluster(1)
    [worker] = here.workers("default")
    for junk in ("not json", '{"body": "x"}'):
        here.redis.lpush("sproxy2.default", junk)
    job = begin(here, "probe.change")
    until(here.starts)
    worker.terminate()
    time.sleep(1)
    here.open_gate()
    assert by_name(job, 1)["r0"].ok
    assert worker.wait(60) == 0
