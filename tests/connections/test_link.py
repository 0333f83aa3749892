"""A link's waits, where another thread gets in at the worst moment."""

import asyncio
import threading

import pytest

from sproxy import Client, DeviceError
from sproxy.connections.transport.loop import Hub


@pytest.fixture
def hub():
    hub = Hub(Client(devices={}).context())
    yield hub
    hub.close()


def test_work_that_the_loop_has_not_started_is_cancelled_too(hub):
    started, busy = [], threading.Event()

    async def work():
        started.append(True)

    hub.loop.call_soon_threadsafe(busy.wait)
    link = hub.link("r1", 60, False)
    link.begin(work())
    link.interrupt(DeviceError("stopped"))
    with pytest.raises(DeviceError, match="stopped"):
        link.begin(work())
    busy.set()
    hub.link("r2", 60, False).wait(asyncio.sleep(0))
    assert not started


def test_a_value_can_be_waited_for_twice(hub):
    link = hub.link("r1", 60, False)
    finish = link.begin(asyncio.sleep(0, "value"))
    assert finish() == finish() == "value"


def test_a_thread_that_is_given_up_while_it_wakes_the_loop_stops_no_other(hub, monkeypatch):
    def thrown(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(hub.loop, "call_soon_threadsafe", thrown)
        hub.soon(int)
    woken = threading.Event()
    hub.soon(woken.set)
    assert woken.wait(30)
