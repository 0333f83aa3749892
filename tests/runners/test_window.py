"""The default window: the rules that size it, and what a job does with them."""

import random
import threading

import pytest

from sproxy.core.results import Result, Status
from sproxy.plugins.function import trait
from sproxy_runners import local
from sproxy_runners.local.window import MOST_MEGABYTES, Strain, Window


def waiting(logged_in):
    return [Strain(logged_in, busy=0.1)]


def test_it_grows_by_the_devices_that_have_logged_in():
    window = Window(100, 500)
    sizes = []
    for logged_in in (0, 30, 100, 250, 450):
        window.note_strain(waiting(logged_in))
        sizes.append(window.size)
    assert sizes == [100, 130, 200, 350, 500]


def test_it_shrinks_to_where_it_began_while_we_are_busy():
    window = Window(100, 500)
    window.note_strain(waiting(300))
    window.note_strain([Strain(400, busy=1.0)])
    assert 100 < window.size < 400
    for _ in range(400):
        window.note_strain([Strain(400, busy=1.0)])
    assert window.size == 100


def test_large_replies_end_the_growth():
    window = Window(100, 500)
    window.note_strain(waiting(300))
    window.note_strain([Strain(300, megabytes=MOST_MEGABYTES + 1), Strain()])
    window.note_strain(waiting(300))
    assert window.size == 100


@pytest.mark.parametrize(
    ("result", "size"),
    [
        (Result("d", Status.AUTH_FAILED), 400),
        (Result("d", Status.TIMEOUT), 400),
        (Result("d", Status.OK, fallback="login 2"), 400),
        (Result("d", Status.UNREACHABLE), 500),
        (Result("d", Status.OK), 500),
    ],
)
def test_signs_of_overload_shrink_it_for_good(result, size):
    window = Window(100, 500)
    window.note_result(result)
    window.note_strain(waiting(500))
    assert window.size == size


def test_it_keeps_its_bounds_whatever_happens():
    chance = random.Random(1)
    for _ in range(200):
        least, most = chance.randint(1, 300), chance.randint(1, 1000)
        window = Window(least, most)
        for _ in range(30):
            logged_in = chance.randint(0, window.size)
            window.note_strain([Strain(logged_in, chance.random())])
            window.note_result(Result("d", chance.choice(list(Status))))
            assert min(least, most) <= window.size <= min(most, least + logged_in)


def meeting(count, patience, *, read_only):
    """A function that logs in, and then succeeds only if `count` devices are in flight together."""
    barrier = threading.Barrier(count, timeout=patience)

    def meet(ctx):
        ctx.link.napalm()
        barrier.wait()

    return trait("read_only")(meet) if read_only else meet


def test_a_read_widens_while_its_devices_wait(network, monkeypatch):
    monkeypatch.setattr(local, "CONCURRENCY", 2)
    _, client = network(6)
    client.run("*", meeting(6, 30, read_only=True)).raise_on_error()


@pytest.mark.parametrize("limit", ["change", "concurrency", "batch_size", "descriptors"])
def test_limits_hold_however_idle_we_are(network, monkeypatch, limit):
    monkeypatch.setattr(local, "CONCURRENCY", 2)
    if limit == "descriptors":
        monkeypatch.setattr(local, "descriptor_room", lambda changes: 2)
    _, client = network(3, **({limit: 2} if limit in ("concurrency", "batch_size") else {}))
    job = client.run("*", meeting(3, 0.5, read_only=limit != "change"))
    assert all("BrokenBarrierError" in result.error for result in job.values())
