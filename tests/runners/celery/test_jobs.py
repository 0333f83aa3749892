import base64
import itertools
import json
import math
import re
import socket

import pytest

import sproxy
from sproxy import Client
from sproxy.core.errors import SproxyError, UsageError
from sproxy.jobs.events import Events
from sproxy.jobs.history.reading import History
from sproxy.jobs.request import Request
from sproxy.jobs.run import start
from sproxy.server.api.confinement import Confinement
from sproxy.server.api.tokens import Token
from tests.conftest import program
from tests.runners.celery.conftest import BIN, BROKER_PASSWORD, until
from tests.server.test_api import TOKENS, Api

SITES = {f"{site}{n}": {"site": site, "pair": n} for site in ("ams", "lon") for n in range(3)}


def overlap(results):
    spans = sorted(result.value["span"] for result in results)
    return any(first[1] > second[0] for first, second in itertools.pairwise(spans))


def test_two_sites_work_as_one_local_run(cluster):
    here = cluster(SITES | {"par0": {"site": "par"}}, celery={"route_by": "site"})
    ams, lon = here.workers("ams", "LON")
    client, names = here.client(), list(SITES)
    here.open_gate()
    job = client.run("*", "probe.read", [str(here.root)])
    assert {name: job[name].value for name in names} == {
        name: {"ams": ams.pid, "lon": lon.pid}[grains["site"]] for name, grains in SITES.items()
    }
    assert job["par0"].error.startswith("not started: the queue 'par' has no worker")
    assert here.redis.llen("sproxy2.par") == 0

    remote, local = (client.run(names, "net.arp", runner=name) for name in ("celery", "local"))
    assert remote.ok and [r.value for r in remote.values()] == [r.value for r in local.values()]
    assert History(client.config).job(remote.jid).counts["ok"] == 6

    assert not overlap(client.run(names, "probe.span", batch_size=1).values())
    paired = client.run(names, "probe.span", one_at_a_time_by="pair")
    assert not any(overlap([paired[f"ams{n}"], paired[f"lon{n}"]]) for n in range(3))
    late = client.run("ams0", "test.sleep", [60], timeout=0.3)["ams0"]
    assert late.status == "timeout"

    command = here.sproxy("ams*", "test.ping", "--out", "json")
    assert command.wait(90) == 0
    assert json.loads(command.log()) == {"ams0": True, "ams1": True, "ams2": True}


def test_a_failure_stops_devices_that_wait_for_a_worker(cluster):
    here = cluster({f"r{n}": {"bad": n == 0} for n in range(6)})
    here.workers("default", options=("--concurrency", 1))
    canary = here.client().run("*", "probe.span", canary=1)
    assert [r.status for r in canary.values()] == ["failed"] + ["skipped"] * 5
    job = here.client().run("*", "probe.span", failhard=True)
    assert job["r5"].error == "not started: r0 failed, and --failhard is set"


def test_login_rate_holds_across_workers(cluster):
    here = cluster(9)
    here.workers("default", "default")
    assert here.client().run("*", "test.version").ok
    job = here.client().run("*", "probe.span", login_rate=4)
    starts = [result.value["span"][0] for result in job.values()]
    assert max(starts) - min(starts) > 1.2  # 2 s; each worker at that rate would take 1 s


def test_every_kind_of_dry_run_is_dry_on_the_worker(cluster, monkeypatch):
    here = cluster(1)
    here.workers("default")
    here.open_gate()
    client, words = here.client(), ("r0", "probe.change", str(here.root))
    assert client.run(*words[:2], words[2:], test=True).ok
    assert client.run(*words[:2], words[2:], {"test": True}).ok
    assert here.client(test=True).run(*words[:2], words[2:], test=False).ok
    for flag in ("--test", "test=true"):
        assert here.sproxy(*words, flag).wait(90) == 0
    with monkeypatch.context() as patch:
        patch.setenv("SPROXY_TEST", "true")
        assert here.sproxy(*words).wait(90) == 0
    here.append("sproxy.yaml", "test: true\n")  # the caller's alone
    assert here.sproxy(*words).wait(90) == 0
    assert (len(here.starts()), here.lab.record.commits) == (7, 0)
    assert client.run(*words[:2], words[2:]).ok
    assert here.lab.record.commits == 1


def test_the_server_runs_its_jobs_on_workers(cluster):
    here = cluster(2, api={"tokens": TOKENS})
    [worker] = here.workers("default")
    server = here.spawn(BIN / "sproxyctl", "-c", here.folder, "serve", "--listen", "0")
    here.url = until(lambda: re.search(r"http://\S+", server.log()))[0]
    api, change = Api(here), {"kwarg": {"text": "ntp server 192.0.2.9"}}
    held = api.run("*", "probe.read", str(here.root), wait=False)[1]
    until(lambda: len(here.starts()) == 2)
    results = api.call("DELETE", f"/jobs/{held['jid']}")[1]["results"]
    assert all("interrupted while" in results[name]["error"] for name in ("r0", "r1"))
    here.open_gate()
    assert here.sproxy("--warm", "r0", "probe.change", here.root, "--test").wait(90) == 0
    assert [pid for _, pid in here.starts()] == [worker.pid] * 3
    assert api.run("*", "net.load_config", **change, test=True)[1]["ok"]
    assert here.lab.record.commits == 0
    assert api.run("*", "net.load_config", **change)[1]["ok"]
    assert here.lab.record.commits == 2
    assert worker.log().count("net.load_config") == 2


def test_tls_is_verified(cluster):
    here = cluster(1)
    key, certificate = here.root / "key.pem", here.root / "ca.pem"
    made = here.spawn(
        *(program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=b"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate),
    )
    assert made.wait(60) == 0
    here.kill_broker()
    here.start_broker(
        *("--port", 0, "--tls-port", here.port, "--tls-auth-clients", "no"),
        *("--tls-cert-file", certificate, "--tls-key-file", key),
    )
    path = here.folder / "sproxy.yaml"
    path.write_text(path.read_text().replace("redis://", "rediss://"))
    with pytest.raises(SproxyError, match="certificate verify failed"):
        here.client().run("*", "test.ping")
    path.write_text(path.read_text().replace('"broker"', f'"ca_file": "{certificate}", "broker"'))
    here.workers("default")
    assert here.client().run("*", "test.ping").ok


def test_values_survive_and_nothing_is_readable_in_the_broker(cluster, caplog):
    here = cluster({"edge-r0": {}, "edge-r1": {}})
    here.append("pillar/top.sls", "base: {'*': [keys]}")
    here.append("pillar/keys.sls", "tacacs_secret: tac-s3cret\n")
    [worker] = here.workers("default")
    client = here.client()
    with socket.create_connection(("127.0.0.1", here.port), 60) as monitor:
        monitor.sendall(f"AUTH {BROKER_PASSWORD}\r\nMONITOR\r\n".encode())
        lines = monitor.makefile()
        assert [lines.readline() for _ in range(2)] == ["+OK\n"] * 2
        odd = client.run("edge-r0", "probe.odd", [{2: math.nan}])
        assert client.run("*", "pillar.items").ok
        text = "username bob secret typed-s3cret\nsnmp-server community tac-s3cret RO"
        assert client.run("*", "net.load_config", kwargs={"text": text}).ok
        config = client.run("*", "net.config")["edge-r0"].value
        here.redis.echo("the-end")
        traffic = "".join(itertools.takewhile(lambda line: "the-end" not in line, lines))
    whole = {1: {2: math.nan}, None: "\udc80", "inf": math.inf, "seen": here.lab.password}
    assert repr(odd["edge-r0"].value) == repr(whole)
    assert here.lab.password not in str(History(client.config).job(odd.jid).as_dict())
    assert "community tac-s3cret" in str(config)
    assert "a word from the worker" in caplog.text
    assert '"LPUSH"' in traffic and '"RPUSH"' in traffic and '"HSET"' in traffic
    readable = traffic
    for _ in range(2):  # Celery wraps a task in Base64, and ours holds more of it
        words = re.findall(r"(?:[A-Za-z0-9+/]{4}){6,}", readable)
        readable += " ".join(base64.b64decode(word).decode("latin-1") for word in words)
    for word in ("edge-r0", "net.config", "hostname", "tacacs_secret", "a word from", "results"):
        assert word not in readable
    for secret in (here.lab.password, "tac-s3cret", "typed-s3cret", BROKER_PASSWORD):
        assert secret not in readable + worker.log()


def test_a_typed_secret_that_only_the_worker_knows_is_not_stored(cluster, monkeypatch):
    here = cluster(1)
    roster = here.folder / "roster"
    roster.write_text(roster.read_text().replace(here.lab.password, "sdb://env/WORKERS_OWN"))
    with monkeypatch.context() as patch:
        patch.setenv("WORKERS_OWN", here.lab.password)
        here.workers("default")
    client, events = here.client(), []
    asked = ("r0", "probe.odd", [f"say {here.lab.password}"])
    observers = [Events(lambda *event: events.append(event))]
    with start(client.context(), Request(*asked), observers) as run:
        [result] = run
    assert result.ok
    assert events[-1][1]["fun_args"] == ["say ********"]
    assert History(client.config).job(run.jid).as_dict()["args"] == ["say ********"]


def test_a_worker_that_differs_says_how(cluster, monkeypatch):
    here = cluster(2)
    here.append("pillar/top.sls", "base: {'*': [keys]}")
    here.append("pillar/keys.sls", "token: one-secret\n")
    here.append("motd.j2", "{% include 'part.txt' %}")
    for name in ("part.txt", "acl", "inline.txt", "by-pillar.cfg"):
        here.append(name, "hello")
    here.append("pillar/keys.sls", "source: salt://by-pillar.cfg\n")
    [worker] = here.workers("default")

    def errors(name="", old="", new="", function="test.version", **settings):
        path = worker.folder / (name or "roster")
        before = path.read_text()
        path.write_text(before.replace(old, new))
        try:
            return [r.error for r in here.client().run("*", function, **settings).values()]
        finally:
            path.write_text(before)

    assert errors("pillar/keys.sls", "one-secret", "another") == [None, None]
    assert errors("roster", here.lab.password, "another") == [None, None]
    first, second = errors("roster", str(here.lab["r0"].port), "1")
    assert "its roster entry differs" in first and second is None
    assert "its roster lacks this device" in errors("roster", '"r1"', '"r9"')[1]
    assert "the pillar file keys.sls differs" in errors("pillar/keys.sls", "token", "other")[0]
    assert "the file part.txt differs" in errors("part.txt", "hello", "bye")[0]
    assert "the _modules file probe.py differs" in errors("_modules/probe.py", "0.15", "1")[0]
    assert "config key grains" in errors("sproxy.yaml", "runner:", "grains: {a: 1}\nrunner:")[0]
    here.append("stale.cfg", "hostname old", worker.folder)
    stale = errors(function="net.load_config", kwargs={"filename": "salt://stale.cfg"})
    assert "only it has the file salt://stale.cfg" in stale[0]
    stale = errors(function="net.load_config", args=["stale.cfg"])
    assert "only it has the file stale.cfg" in stale[0]
    assert "the file acl differs" in errors("acl", "hello", "", "net.load_config", args=["acl"])[0]
    inline = {"kwargs": {"template_source": "{% include 'inline.txt' %}"}}
    assert "inline.txt differs" in errors("inline.txt", "h", "", "net.load_template", **inline)[0]
    assert "the file by-pillar.cfg differs" in errors("by-pillar.cfg", "hello", "bye")[0]
    assert errors("acl", "hello", "bye", "test.echo", args=["acl"]) == [None, None]

    dry = ("sproxy.yaml", "runner:", "test: true\nrunner:", "net.load_config")
    change = {"kwargs": {"text": "ntp server 192.0.2.9"}}
    assert "makes only dry runs" in errors(*dry, **change)[0]
    assert errors(*dry, **change, test=True) == [None, None]
    assert here.lab.record.commits == 0

    monkeypatch.setattr("sproxy_runners.celery.spec.TRAVELLING", ("timeout", "roster"))
    assert "a job cannot set roster" in errors()[0]
    monkeypatch.setattr(sproxy, "__version__", "0.0.0")
    assert "and the caller 0.0.0" in errors()[0]


def test_the_confinement_of_an_api_caller_travels(cluster):
    here = cluster(1)
    here.workers("default")
    client = here.client()
    assert client.run("*", "probe.render", ["roster"]).ok
    ctx = client.context()
    Confinement(ctx, Token("ci"))
    [result] = start(ctx, Request("*", "probe.render", ["roster"]))
    assert "cannot be read through the API" in result.error


def test_what_cannot_travel_is_refused(cluster):
    here = cluster(1)
    client = here.client()
    for reason, function, settings in (
        ("--show-secrets", "test.ping", {"show_secrets": True}),
        ("--ask-pass", "test.ping", {"proxy": {"password": "typed-one"}}),
        ("`pillar` for one job", "test.ping", {"pillar": {"a": 1}}),
        ("`host_key_policy` for one job", "test.ping", {"host_key_policy": "ignore"}),
        ("--processes", "test.ping", {"processes": 4}),
        ("the callable <lambda>", lambda ctx: 1, {}),
        ("an argument with a set", "test.arg", {"args": [{1}]}),
    ):
        with pytest.raises(UsageError, match=reason):
            client.run("*", function, **settings)
    with pytest.raises(UsageError, match="devices that are given in code"):
        Client(here.folder, devices=here.lab.roster()).run("*", "test.ping")
    with pytest.raises(SproxyError, match="cannot be used") as refusal:
        client.run("*", "test.ping", celery={"password": "wr0ng-one"})
    assert "wr0ng-one" not in str(refusal.value)


def test_a_password_in_the_url_is_never_printed(cluster):
    here = cluster(1)
    text = (here.folder / "sproxy.yaml").read_text().replace("redis://", "redis://:in-the-url@")
    (here.folder / "sproxy.yaml").write_text(text)
    here.kill_broker()
    dump, job = here.sproxy("--config-dump"), here.sproxy("*", "test.ping")
    worker = here.spawn(BIN / "sproxyctl", "-c", here.folder, "worker")
    until(lambda: all(process.poll() is not None for process in (dump, job, worker)))
    assert (dump.returncode, job.returncode, worker.returncode) == (0, 2, 2)
    assert "redis://:********@" in dump.log() and "cannot be used" in job.log()
    assert "in-the-url" not in dump.log() + job.log() + worker.log()


def test_the_effect_comes_back_from_a_worker_that_knows_the_jobs_id(cluster):
    here = cluster(1)
    module = "def go(ctx):\n    ctx.call('net.load_config', text='ntp server 192.0.2.9')\n"
    here.append("_modules/mark.py", module + "    return ctx.jid\n")
    here.workers("default")
    job = here.client().run("r0", "mark.go")
    assert (job["r0"].value, job["r0"].effect) == (job.jid, "changed")


def test_a_worker_refuses_its_own_copy_of_a_file_whose_name_is_computed(cluster):
    here = cluster(3)
    state = "own:\n  netconfig.managed:\n    - template_name: salt://configs/{{ grains.id }}.cfg\n"
    here.append("own.sls", state)
    here.append("part.j2", "{% include 'configs/' ~ grains.id ~ '.cfg' %}")
    for name in ("r0", "r1"):
        here.append(f"configs/{name}.cfg", "ntp server 192.0.2.9\n")
    [worker] = here.workers("default")
    for name in ("r1", "r2"):
        here.append(f"configs/{name}.cfg", "ntp server 192.0.2.66\n", worker.folder)
    for function, argument in (("state.apply", "own"), ("net.load_template", "salt://part.j2")):
        job = here.client().run("*", function, [argument])
        assert job["r0"].ok
        assert "the file configs/r1.cfg differs" in job["r1"].error
        assert "only it has the file configs/r2.cfg" in job["r2"].error
    assert "ntp server 192.0.2.9" in here.lab["r0"].running_config
    assert not any("192.0.2.66" in here.lab[name].running_config for name in ("r1", "r2"))


def test_a_fallback_login_is_told_through_a_worker(cluster):
    here = cluster(SITES)
    logins = [{"password": "tacacs-is-down"}, {"password": here.lab.password}]
    entry = here.lab.roster()["ams0"] | {"password": None, "credentials": logins}
    (here.folder / "roster").write_text(json.dumps({"ams0": entry}))
    here.workers("default")
    result = here.client().run("ams0", "net.facts")["ams0"]
    assert (result.error, result.fallback) == (None, "login 2 (lab)")
