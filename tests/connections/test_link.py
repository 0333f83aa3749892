"""A link's waits, where another thread gets in at the worst moment."""

import asyncio
import threading

import pytest

from sproxy import Client, DeviceError
from sproxy.connections.transport.loop import SessionLoop


@pytest.fixture
def loop():
    loop = SessionLoop(Client(devices={}).context())
    yield loop
    loop.close()


def test_work_that_the_loop_has_not_started_is_cancelled_too(loop):
    started, busy = [], threading.Event()

    async def work():
        started.append(True)

    loop.event_loop.call_soon_threadsafe(busy.wait)
    link = loop.link("r1", 60, False)
    link.begin(work())
    link.interrupt(DeviceError("stopped"))
    with pytest.raises(DeviceError, match="stopped"):
        link.begin(work())
    busy.set()
    loop.link("r2", 60, False).wait(asyncio.sleep(0))
    assert not started


def test_a_value_can_be_waited_for_twice(loop):
    link = loop.link("r1", 60, False)
    finish = link.begin(asyncio.sleep(0, "value"))
    assert finish() == finish() == "value"


def test_a_thread_that_is_given_up_while_it_wakes_the_loop_stops_no_other(loop, monkeypatch):
    def thrown(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(loop.event_loop, "call_soon_threadsafe", thrown)
        loop.soon(int)
    woken = threading.Event()
    loop.soon(woken.set)
    assert woken.wait(30)
