"""The Python API, the functions' envelopes, and the checking of arguments."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Optional

import pytest

import sproxy
from sproxy import Client, DeviceError, JobFailed, UsageError
from sproxy.config.arguments import parse_words

DUMMY = {"d": {"proxytype": "dummy", "grains": {"site": {"city": "lon"}}}}


def test_the_public_names_all_exist():
    assert all(getattr(sproxy, name).__name__ == name for name in sproxy.__all__)


def test_a_job(network):
    lab, client = network()
    lab["router3"].inject(refuse=True)
    job = client.run("router*", "net.arp", kwargs={"interface": "Gi0/1"}, timeout=20)
    assert list(job) == ["router1", "router2", "router3"] and len(job.jid) == 20
    assert not job.ok and list(job.failed) == ["router3"] and job["router1"].status == "ok"
    assert [entry["ip"] for entry in job["router1"].value["out"]] == [
        "198.51.100.1",
        "198.51.100.2",
    ]
    with pytest.raises(JobFailed, match="router3: unreachable"):
        job.raise_on_error()
    streamed = client.stream("role:switch", "net.facts", tgt_type="grain")
    assert {result.value["out"]["hostname"] for result in streamed} == {"switch1", "switch2"}


def test_inside_a_running_loop(network):
    _, client = network(2)

    async def main():
        return client.run("*", "net.lldp"), await client.arun("*", "net.lldp")

    assert all(job.ok for job in asyncio.run(main()))


def test_the_library_prints_nothing():
    script = """
from sproxy import Client
from sproxy.lab import Lab
with Lab(devices={"a": {}, "b": {"sha1_only": True}, "c": {"refuse": True}}) as lab:
    for function in ("net.interfaces", "bgp.neighbors", "net.optics"):
        assert len(Client(devices=lab.roster()).run("*", function).failed) == 1
import logging, napalm
assert not logging.root.handlers and napalm.get_network_driver("eos") and napalm.__version__
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("function", "words", "says"),
    [
        ("net.apr", [], "did you mean 'net.arp'"),
        ("net.arp", ["intreface=x"], "did you mean 'interface'"),
        ("net.ping", [], "missing a required argument: 'destination'"),
        ("net.ping", ["x", "count=many"], "count must be a whole number, not 'many'"),
        ("net.facts", ["x"], "too many positional"),
        ("net.facts", ["test=maybe"], "test must be true or false"),
    ],
)
def test_mistakes_are_found_before_any_login(network, function, words, says):
    lab, client = network(1)
    with pytest.raises(UsageError, match=says):
        client.run("*", function, *parse_words(words))
    assert lab.record.connections == 0


def test_annotations_decide_what_arrives():
    def typed(ctx, a: str, b: int, c: bool, d: Optional[str], e, *more: "str"):  # noqa: UP045
        return a, b, c, d, e, more

    words = ["no", "010", "no", "10.0", "no", "1", "[x]"]
    value = Client(devices=DUMMY).run("d", typed, *parse_words(words))["d"].value
    assert value == ["no", 10, False, "10.0", False, ["1", "[x]"]]


def test_no_match_is_an_error():
    with pytest.raises(UsageError, match="0 of 1 devices matched"):
        Client(devices=DUMMY).run("zz*", "test.ping")


def test_outcomes_of_a_function():
    def raises(error):
        def function(ctx):
            raise error

        return function

    def outcome(function):
        result = Client(devices=DUMMY, proxy={"password": "hunter22"}).run("d", function)["d"]
        return result.status, result.error

    assert outcome(lambda ctx: {"result": False, "comment": "no"}) == ("failed", "no")
    assert outcome(lambda ctx: {"result": None}) == ("ok", None)
    assert outcome(raises(DeviceError("bad hunter22"))) == ("failed", "bad ********")
    assert outcome(raises(SystemExit(3)))[1].startswith("SystemExit: 3 (")
    assert "needs a NAPALM driver" in outcome(lambda ctx: ctx.call("net.arp")["out"])[1]


def test_devices_do_not_share_arguments():
    def grow(ctx, items):
        items.append(ctx.name)
        return items

    job = Client(devices=DUMMY | {"e": DUMMY["d"]}).run("*", grow, [[]])
    assert [result.value for result in job.values()] == [["d"], ["e"]]


@pytest.mark.parametrize(
    ("function", "words", "wanted"),
    [
        ("net.arp", ["macaddr=0200.0000.0201", "ipaddr=198.51.100.2"], lambda out: len(out) == 1),
        ("net.arp", ["Vlan99"], lambda out: out == []),
        ("net.lldp", ["nope"], lambda out: out == {"nope": None}),
        ("net.lldp", ["Gi0/1"], lambda out: out["Gi0/1"][0]["remote_system_name"][:7] == "router2"),
        ("net.config", ["running"], lambda out: out["running"] and out["startup"] == ""),
        ("net.ping", ["198.51.100.2", "count=2"], lambda out: out["success"]["probes_sent"] == 2),
        ("net.connected", [], lambda out: out is True),
        ("ntp.servers", [], lambda out: out == ["192.0.2.250"]),
        ("ntp.peers", [], lambda out: out == ["192.0.2.250"]),
        ("ntp.stats", ["192.0.2.9"], lambda out: out == []),
        ("napalm.get", ["facts", "get_users"], lambda out: list(out) == ["facts", "get_users"]),
    ],
)
def test_getters(network, function, words, wanted):
    result = network()[1].run("router1", function, *parse_words(words))["router1"]
    assert result.ok and wanted(result.value["out"]), result


def test_mac_filters(network):
    _, client = network()
    assert client.run("switch1", "net.mac", kwargs={"vlan": "20"})["switch1"].value["out"]
    assert client.run("switch1", "net.mac", kwargs={"vlan": 999})["switch1"].value["out"] == []


def test_data_functions_mask_results_but_not_calls():
    client = Client(devices=DUMMY, pillar={"tacacs": {"password": 123456, "port": 49}})

    def value(function, *args, **settings):
        return client.run("d", function, args, **settings)["d"].value

    assert value("pillar.items")["tacacs"] == {"password": "********", "port": 49}
    assert value("pillar.get", "tacacs:password") == "********"
    assert value("pillar.get", "tacacs:password", show_secrets=True) == 123456
    assert value(lambda ctx: ctx.call("pillar.get", "tacacs:password") + 1) == 123457
    assert value("pillar.keys", "tacacs") == ["password", "port"]
    assert (value("config.get", "site:city"), value("config.get", "tacacs:port")) == ("lon", 49)
    assert value("grains.filter_by", {"l*": 1, "default": 2}, "site:city") == 1
    assert value("grains.equals", "site:city", "lon") and "net" in value("sys.list_modules")
    assert value("sys.doc", "net.arp")["net.arp"].startswith("net.arp(interface=''")


def test_a_value_below_a_secret_key_is_masked():
    client = Client(devices=DUMMY, pillar={"secrets": {"pin": 123}})
    assert client.run("d", "pillar.get", ["secrets:pin"])["d"].value == "********"


def test_no_connect(network):
    lab, client = network(1, no_connect=True)
    assert client.run("*", "test.ping").ok
    assert "--no-connect" in client.run("*", "net.arp")["router1"].error
    assert lab.record.connections == 0


def test_invasive_targeting_asks_the_devices(network):
    lab, client = network(3)
    lab["router3"].inject(refuse=True)
    job = client.run("hostname:router2", "test.ping", tgt_type="grain")
    assert [job[name].status for name in job] == ["skipped"] * 3
    job = client.run("hostname:router2", "test.ping", tgt_type="grain", invasive_targeting=True)
    assert {name: job[name].status for name in job} == {"router2": "ok", "router3": "unreachable"}
    assert client.preview("hostname:router2", tgt_type="grain") == ["router2"]


def test_the_mock_driver_and_an_unknown_one(tmp_path):
    (tmp_path / "get_arp_table.1").write_text('[{"interface": "e1", "ip": "", "mac": ""}]')
    mock = {"driver": "mock", "host": "127.0.0.1", "optional_args": {"path": str(tmp_path)}}
    job = Client(devices={"a": mock, "b": mock | {"driver": "isoxr"}}).run("*", "net.arp")
    assert job["a"].value["out"][0]["interface"] == "e1"
    assert "did you mean 'iosxr'" in job["b"].error


def test_awaited_jobs_do_not_wait_for_each_other():
    count = 40  # more than the loop's own executor ever has threads
    together = threading.Barrier(count)

    async def main():
        client = Client(devices=DUMMY, job_history=False)
        jobs = [client.arun("d", lambda ctx: together.wait(30)) for _ in range(count)]
        return await asyncio.gather(*jobs)

    assert sorted(job["d"].value for job in asyncio.run(main())) == list(range(count))


def test_cancelling_the_task_cancels_the_job():
    started, names = threading.Event(), []

    def work(ctx):
        names.append(ctx.name)
        started.set()
        ctx.call("test.sleep", 600)

    async def main():
        client = Client(devices=DUMMY | {"e": DUMMY["d"]})
        task = asyncio.create_task(client.arun("*", work, batch_size=1))
        await asyncio.to_thread(started.wait, 30)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    before = set(threading.enumerate())
    assert asyncio.run(main())
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()
    assert names == ["d"]


def test_closing_a_client_leaves_another_threads_job_its_results():
    client = Client(devices=DUMMY | {"e": DUMMY["d"]}, batch_size=1)
    with ThreadPoolExecutor(1) as reader:
        run = reader.submit(client.stream, "*", "test.ping").result()
        assert reader.submit(next, run).result().ok
        client.close()
        assert [result.status for result in reader.submit(list, run).result()] == ["skipped"]


def test_a_nested_dry_run_guards_a_generator(tmp_path):
    (tmp_path / "_modules").mkdir()
    (tmp_path / "_modules/m.py").write_text("def steps(ctx):\n    yield ctx.test\n")
    client = Client(tmp_path, devices=DUMMY)
    job = client.run("d", lambda ctx: [*ctx.call("m.steps", test=True), ctx.test])
    assert job["d"].value == [True, False]


def test_async_work_is_run_or_fails():
    async def double(ctx, number: int):
        return 2 * number

    async def steps(ctx):
        yield 1

    client = Client(devices=DUMMY)
    assert client.run("d", double, ["4"])["d"].value == 8
    assert "never awaited" in client.run("d", steps)["d"].error


@pytest.mark.parametrize(
    "wrong",
    [
        lambda: Client(devices=["d"]),
        lambda: Client("", devices=DUMMY),
        lambda: Client(devices=DUMMY).run("d", None),
        lambda: Client(devices=DUMMY).run("d", "test.arg", kwargs=["a"]),
        lambda: Client(devices=DUMMY).run({"other": "as d failed"}, "test.ping"),
    ],
)
def test_a_request_of_the_wrong_type_is_refused(wrong):
    with pytest.raises((UsageError, sproxy.ConfigError)):
        wrong()
