"""What a server holds is bounded: results by their bytes, and connections by time."""

import contextlib
import json
import signal
import socket
from urllib.parse import urlsplit

from tests.server.conftest import PATIENCE, until
from tests.server.test_api import served  # noqa: F401

BIG = """
from sproxy import read_only

@read_only
def text(ctx):
    return "some text " * 300_000
"""


def test_results_are_bounded_by_bytes(served):  # noqa: F811
    here, api = served(3, job_history_mb=20)
    here.write("_modules/big.py", BIG)
    change = api.run("router1", "net.load_config", kwarg={"text": "ntp server 192.0.2.1"})[1]
    reads = [api.run("*", "big.text")[1]["jid"] for _ in range(6)]  # 9 MB each

    def held():
        listed = json.dumps(api.call("GET", "/jobs")[1])
        return [jid for jid in reads if jid in listed]

    until(lambda: held() == reads[-3:])
    stored = here.ctl("jobs", "list").stdout
    assert [jid for jid in reads if jid in stored] == reads[-2:] and change["jid"] in stored


def test_connections_that_send_no_request_are_closed(served):  # noqa: F811
    here, api = served(1)
    url = urlsplit(here.url)
    whole, half = b"GET /health HTTP/1.1\r\nHost: x\r\n\r\n", b"GET /health HTTP/1.1\r\nHo"
    with contextlib.ExitStack() as stack:
        events = stack.enter_context(api.open("GET", "/events"))
        idle = []
        for sent in (b"", half, whole + half):
            idle.append(socket.create_connection((url.hostname, url.port), PATIENCE))
            stack.enter_context(idle[-1]).sendall(sent)
        for connection in idle:
            while connection.recv(4096):
                pass
        assert api.run("router1", "test.echo", "x")[0] == 200
        assert any(line.startswith(b"data: ") for line in events)  # a long response is not cut


def test_sighup_stops_the_server_once_its_change_is_undone(served):  # noqa: F811
    here, api = served(1)
    device = here.lab["router1"]
    before = device.running_config
    device.inject(slow=0.03)
    text = "\n".join(f"ip prefix-list P seq {n + 1} permit 10.{n}.0.0/16" for n in range(200))
    api.run("router1", "net.load_config", kwarg={"text": text}, wait=False)
    until(lambda: len(device.record.writes) > 20)
    here.server.send_signal(signal.SIGHUP)
    assert here.server.wait(PATIENCE) == 0 and device.running_config == before
