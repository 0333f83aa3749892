"""The REST API of a real server process."""

import datetime
import http.client
import ipaddress
import json
import re
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from sproxy import Client
from tests.server.conftest import PATIENCE, until

TOKENS = [
    {"name": "admin", "token": "admin-0123456789"},
    {"name": "noc", "token": "noc-0123456789", "read_only": True},
    {
        "name": "lon",
        "token": "lon-0123456789",
        "targets": ["G@site:lon and router*"],
        "functions": ["test.*", "net.arp", "net.load_config"],
    },
]


class Api:
    def __init__(self, here, name="admin"):
        self.here, self.headers = here, {"Authorization": f"Bearer {name}-0123456789"}

    def open(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection(urlsplit(self.here.url).netloc, timeout=PATIENCE)
        body = body if isinstance(body, (str, bytes, type(None))) else json.dumps(body)
        headers = {"Connection": "close"} | (self.headers if headers is None else headers)
        connection.request(method, path, body, headers)
        return connection.getresponse()

    def call(self, *request, **options):
        with self.open(*request, **options) as response:
            return response.status, json.load(response)

    def run(self, tgt, fun, *arg, **fields):
        return self.call("POST", "/run", {"tgt": tgt, "fun": fun, "arg": arg} | fields)


def next_event(stream):
    line = next(line for line in stream if line.startswith(b"data: "))
    return json.loads(line.removeprefix(b"data: "))


@pytest.fixture
def served(site):
    def start(count=3, **config):
        here = site(count, **{"api": {"tokens": TOKENS}} | config)
        here.serve("--listen", "0")
        assert here.url.startswith("http://127.0.0.1:")
        return here, Api(here)

    return start


def test_jobs_are_run_streamed_read_and_cancelled(served):
    here, api = served()
    status, job = api.run("router*", "net.arp")
    assert (status, job["ok"], job["devices"]) == (200, True, ["router1", "router2", "router3"])
    assert job["results"]["router2"]["value"]["out"][0]["ip"]
    assert api.call("GET", f"/jobs/{job['jid']}") == (200, job)
    preview = api.call("POST", "/preview", {"tgt": "site:par", "tgt_type": "grain"})
    assert preview == (200, {"devices": ["router3"]})

    here.lab["router2"].inject(hang_mid_reply=True)
    status, slow = api.run(["router1", "router2"], "net.arp", wait=False)
    assert (status, slow["ok"]) == (202, None)
    with api.open("GET", f"/jobs/{slow['jid']}/results") as stream:
        assert json.loads(stream.readline())["device"] == "router1"
        assert api.call("GET", f"/jobs/{slow['jid']}?wait=0.05")[1]["state"] == "running"
        cancelled = api.call("DELETE", f"/jobs/{slow['jid']}")[1]
        assert [json.loads(line)["status"] for line in stream] == ["failed"]
    assert (cancelled["state"], cancelled["cancelled"], cancelled["ok"]) == (
        "finished",
        True,
        False,
    )
    assert [each["jid"] for each in api.call("GET", "/jobs")[1]["jobs"]] == [
        slow["jid"],
        job["jid"],
    ]
    assert here.lab.record.logins == 3

    cut = api.run("router2", "net.cli", "show ip arp", wait=False)[1]["jid"]
    here.server.kill()
    here.server.wait()
    here.serve("--listen", "127.0.0.1:0")
    lost = api.call("GET", f"/jobs/{cut}/results")[1]
    assert lost["status"] == "failed" and "the outcome is unknown" in lost["error"]
    assert api.call("GET", f"/jobs/{cut}")[1]["results"] == {"router2": lost}
    with Client(here.folder).stream("router1", "test.version") as elsewhere:
        path = f"/jobs/{elsewhere.jid}"
        assert api.call("GET", f"{path}?wait=0.05")[1]["state"] == "running"
        threading.Timer(0.3, list, [elsewhere]).start()
        assert api.call("GET", f"{path}?wait=60")[1]["ok"]
    stored = api.call("GET", f"/jobs/{job['jid']}")[1]
    assert stored["user"] == "api:admin"
    assert stored["results"]["router2"]["value"] == job["results"]["router2"]["value"]
    assert api.call("DELETE", f"/jobs/{job['jid']}") == (200, stored)
    for method, rest in (("GET", ""), ("GET", "/results"), ("DELETE", "")):
        assert Api(here, "lon").call(method, f"/jobs/{job['jid']}{rest}")[0] == 404


def test_salt_sapis_requests_are_answered_in_its_shape(served):
    _, api = served()
    token = {"X-Auth-Token": "admin-0123456789"}
    form = token | {"Content-Type": "application/x-www-form-urlencoded"}
    body = "client=sproxy&tgt=router1&fun=test.arg&arg=007&arg=5&arg=a%3Dtrue&eauth=pam"
    wanted = {"router1": {"args": ["007", 5], "kwargs": {"a": True}}}
    assert api.call("POST", "/run", body, form) == (200, {"return": [wanted]})
    ping = {"client": "sproxy", "tgt": "router1,router2", "tgt_type": "list", "fun": "test.ping"}
    chunks = [
        ping | {"arg": None, "kwarg": None},
        ping | {"fun": "no.such"},
        ping | {"client": "sproxy_async"},
    ]
    first, second, third = api.call("POST", "/run", chunks, token)[1]["return"]
    assert first == {"router1": True, "router2": True}
    assert "there is no function" in second["error"]
    assert api.call("GET", f"/jobs/{third['jid']}?wait=60")[1]["ok"]


def test_every_route_but_health_needs_a_token_and_is_described(served):
    here, api = served()
    paths = api.call("GET", "/openapi.json")[1]["paths"]
    routes = [(method.upper(), path) for path in paths for method in paths[path]]
    assert len(routes) == 8
    for method, path in [*routes, ("GET", "/openapi.json"), ("GET", "/absent")]:
        for headers in ({}, {"X-Auth-Token": "admin"}, {"Authorization": "Bearer "}):
            status, _ = api.call(method, path.replace("{jid}", "1" * 20), headers=headers)
            assert status == (200 if path == "/health" else 401)
    for method, path in routes:
        described = paths[path][method.lower()]
        assert described["description"] and ("security" in described) == (path != "/health")
        assert all(kind["schema"] for kind in described["responses"]["200"]["content"].values())
        errors = described["responses"].get("4XX", {"content": ["application/json"]})
        assert list(errors["content"]) == ["application/json"]
        for parameter in (p for p in described.get("parameters", ()) if p["in"] == "query"):
            with api.open(method, f"{path.replace('{jid}', '1' * 20)}?{parameter['name']}=1") as r:
                assert r.status in (200, 404)
    assert [paths[path][method.lower()]["operationId"] for method, path in routes] == [
        *("health", "run", "preview", "list_jobs", "read_job", "cancel_job", "stream_results"),
        "follow_events",
    ]

    with api.open("GET", "/events") as stream:
        here.configure(api={"tokens": [{"name": "admin", "token": "sdb://file/token"}]})
        assert api.call("GET", "/jobs")[0] == 503
        here.write("token", "fresh-0123456789\n")
        assert api.call("GET", "/jobs")[0] == 401
        assert Api(here, "fresh").call("GET", "/jobs")[0] == 200
        stream.read()  # it ends by itself
    assert "0123456789" not in here.log.read_text()


def test_a_limited_token_is_refused_outside_its_limits(served):
    here, admin = served(5)
    lon, noc = Api(here, "lon"), Api(here, "noc")
    change = {"kwarg": {"text": "ntp server 192.0.2.9"}}
    for status, body in (
        lon.run("router3", "test.ping"),
        lon.run(["router1", "switch1"], "test.ping"),
        lon.run("switch*", "test.ping"),
        lon.run("router1", "net.facts"),
        lon.run("router1", "net.load_config", kwarg=change["kwarg"] | {"verify": "net.config"}),
        lon.call("POST", "/preview", {"tgt": "router3"}),
        noc.run("router1", "net.load_config", **change),
        noc.run("router1", "net.cli", "write memory"),
        noc.run("router1", "event.send", "a/b", test=True),
    ):
        assert status == 403, body
    assert here.lab.record.connections == 0
    assert "dry run" in str(noc.run("router1", "net.cli", "write memory", test=True)[1])
    assert here.lab.record.saves == 0

    with lon.open("GET", "/events") as stream, noc.open("GET", "/events?tag=*/ret/*") as reads:
        assert stream.readline() == reads.readline() == b": following\n"
        hidden = [
            admin.run("router3", "net.arp")[1],
            admin.run("router1", "event.send", "a/b")[1],
            admin.run("router1", "net.facts")[1],
        ]
        own = lon.run("*", "test.ping")[1]
        assert own["devices"] == ["router1", "router2"]
        assert next_event(stream)["tag"] == own["jid"]
        assert [next_event(reads)["data"]["fun"] for _ in range(2)] == ["net.arp", "net.facts"]
    assert lon.call("POST", "/preview", {"tgt": "*"})[1] == {"devices": ["router1", "router2"]}
    assert [job["jid"] for job in lon.call("GET", "/jobs")[1]["jobs"]] == [own["jid"]]
    for job in hidden:
        for method, rest in (("GET", ""), ("GET", "/results"), ("DELETE", "")):
            assert lon.call(method, f"/jobs/{job['jid']}{rest}")[0] == 404
    assert noc.call("DELETE", f"/jobs/{own['jid']}")[0] == 403


def test_templates_and_extensions_work_but_stay_confined(served):
    here, api = served()
    here.write("templates/ntp.j2", "ntp server {{ server }}\n")
    here.write("templates/any.j2", "{% include part %}")
    here.write("_modules/mine.py", "def show(ctx, name):\n    return ctx.render(name)\n")
    here.write("_modules/broken.py", "import no_such_library\n\ndef f(ctx): ...\n")
    template = ("router1", "net.load_template")
    assert api.run(*template, "salt://templates/ntp.j2", kwarg={"server": "192.0.2.9"})[1]["ok"]
    assert "ntp server 192.0.2.9" in here.lab["router1"].running_config
    for job in (
        api.run(*template, "salt://templates/any.j2", kwarg={"part": "roster", "debug": True})[1],
        api.run("router1", "mine.show", "salt://sproxy.yaml")[1],
    ):
        assert "cannot be read through the API" in job["results"]["router1"]["error"]
    ended = here.events("sproxy/commit/*/failed")
    later = {"commit_in": "1s", "verify": "net.load_template salt://templates/any.j2 part=roster"}
    assert api.run("router1", "net.load_config", kwarg={"text": "vlan 7"} | later)[1]["ok"]
    assert "cannot be read through the API" in ended.next()["data"]["comment"]
    assert api.run("router1", "mine.show", "{{ opts }}")[0] == 403
    here.write("pillar/top.sls", "base: {'*': [data]}\n")
    here.write("pillar/data.sls", "bgp: {secret: hunter22, secrets: {peer: hunter33}}\n")
    for function in ("pillar.get", "pillar.item", "pillar.items"):
        for key in ("bgp", "bgp:secret", "bgp:secrets:peer"):
            shown = str(api.run("router1", function, key)[1])
            assert "****" in shown and "hunter" not in shown
    here.write("pillar/data.sls", "snmp: {community: {hunter44: {mode: ro}}}\n")
    for function in ("pillar.get", "pillar.item", "pillar.keys"):
        shown = str(api.run("router1", function, "snmp:community")[1])
        assert "****" in shown and "hunter" not in shown
    status, body = api.run("router1", "broken.f")
    assert status == 500 and body["error"] in here.sproxy("router1", "broken.f").stderr


def test_bad_requests_get_a_short_reason(served):
    here, api = served(server={"max_jobs": 1, "max_queued_jobs": 1})
    ping = {"tgt": "*", "fun": "test.ping"}
    for body, reason in (
        ("{", "JSON"),
        ("[" * 100_000, "body"),
        (b"\xff", "body"),
        ([], "at least 1"),
        ({"tgt": "*"}, "fun: Field required"),
        (ping | {"pillar_roots": "/"}, "pillar_roots: Extra inputs"),
        (ping | {"timeout": 1e9}, "timeout: "),
        (ping | {"batch_size": "x"}, "batch_size must be"),
        (ping | {"client": "local"}, "client: "),
        (ping | {"tgt": "absent\ud800"}, ""),
        (ping | {"tgt": "absent"}, "0 of 3"),
        (ping | {"arg": [1]}, "too many"),
        (ping | {"fun": "net.cli", "arg": ["write memory", "test=True"]}, "give test in `kwarg`"),
        (ping | {"fun": "ntp.set_servers", "arg": ["192.0.2.9", "commit=False"]}, "no keywords"),
    ):
        status, reply = api.call("POST", "/run", body)
        assert status == 400 and reason in reply["error"], reply
    change = {"tgt": "*", "fun": "net.load_config", "kwarg": {"text": "vlan 7"}}
    status, reply = api.call("POST", "/run?test=true", change)
    assert (status, here.lab.record.commits) == (400, 0) and "in the body" in reply["error"]
    assert api.call("GET", "/jobs/")[0] == 404
    with api.open("PUT", f"/jobs/{'1' * 20}") as wrong:
        assert (wrong.status, wrong.headers["Allow"]) == (405, "GET, DELETE")
    form = api.headers | {"Content-Type": "application/x-www-form-urlencoded"}
    assert api.call("POST", "/run", "kwarg=" + "[" * 100_000, form)[0] == 400
    large = api.headers | {"Content-Length": str(5 << 20)}
    assert api.call("POST", "/run", headers=large)[0] == 413
    running, queued, refused = (api.run("router1", "test.sleep", 100, wait=False) for _ in range(3))
    assert [running[0], queued[0], refused[0]] == [202, 202, 429]
    skipped = api.call("DELETE", f"/jobs/{queued[1]['jid']}")[1]
    assert skipped["results"]["router1"]["status"] == "skipped"
    assert "Traceback" not in here.log.read_text()


def test_a_withdrawn_tokens_queued_job_does_not_start(served):
    here, api = served(1, server={"max_jobs": 1})
    running = api.run("router1", "test.sleep", 100, wait=False)[1]
    change = {"kwarg": {"text": "vlan 7"}, "wait": False}
    withdrawn = Api(here, "lon").run("router1", "net.load_config", **change)[1]
    kept = Api(here, "noc").run("router1", "test.ping", wait=False)[1]
    here.configure(api={"tokens": TOKENS[:2]})
    api.call("DELETE", f"/jobs/{running['jid']}")
    ended = api.call("GET", f"/jobs/{withdrawn['jid']}?wait=60")[1]
    assert ended["cancelled"] and ended["results"]["router1"]["status"] == "skipped"
    assert api.call("GET", f"/jobs/{kept['jid']}?wait=60")[1]["ok"]
    assert "vlan 7" not in str(api.run("router1", "net.config"))


def test_fifty_clients_at_once_get_their_own_results(served):
    here, api = served(5)
    names = list(here.lab.roster())
    for name in names:
        here.lab[name].replies = lambda line, name=name: (
            f"{name} heard {line}" if line.startswith("show mine") else None
        )

    def ask(number):
        name, command = names[number % 5], f"show mine {number}"
        job = api.run(name, "net.cli", command)[1]
        assert job["results"][name]["value"]["out"] == {command: f"{name} heard {command}"}
        return job["jid"]

    with ThreadPoolExecutor(50) as clients:
        assert len(set(clients.map(ask, range(100)))) == 100
    assert here.lab.record.logins <= 15


def test_a_server_that_stops_still_answers_its_waiting_callers(served):
    here, api = served()
    with ThreadPoolExecutor(1) as client:
        waiting = client.submit(api.run, "router1", "test.sleep", 100)
        until(lambda: here.ask("status")["jobs"])
        here.server.terminate()
        assert "interrupted" in waiting.result()[1]["results"]["router1"]["error"]
    assert here.server.wait(PATIENCE) == 0


@pytest.mark.parametrize(
    ("listen", "api", "reason"),
    [
        ("192.0.2.1:8080", {"tokens": TOKENS}, "is not loopback"),
        ("0", {}, "has no tokens"),
        ("::1", {"tokens": TOKENS}, "--listen takes"),
        ("0", {"tokens": TOKENS, "tls_cert": "roster", "tls_key": "roster"}, "cannot use"),
    ],
)
def test_an_unsafe_or_unusable_api_does_not_start(site, listen, api, reason):
    done = site(1, api=api).ctl("serve", "--listen", listen)
    assert done.returncode == 2 and reason in done.stderr


def test_tls(site):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(1)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(names, False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    here = site(1, api={"tokens": TOKENS, "tls_cert": "api.crt", "tls_key": "api.key"})
    trusted = here.write("api.crt", certificate.public_bytes(pem).decode())
    here.write("api.key", key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain).decode())
    here.serve("--listen", "0")
    address = re.fullmatch("https://(.*)", here.url)[1]
    context = ssl.create_default_context(cafile=trusted)
    connection = http.client.HTTPSConnection(address, context=context, timeout=PATIENCE)
    connection.request("GET", "/health", headers={"Connection": "close"})
    assert json.load(connection.getresponse()) == {"status": "ok"}


def test_a_key_that_is_given_twice_is_refused(served):
    here, api = served(1)
    start = '{"tgt": "router1", "fun": "net.load_config", '
    dry, real = '{"text": "ntp server 192.0.2.9", "test": true}', '{"text": "ntp server 192.0.2.9"}'
    both = dry.replace("}", ', "test": false}')
    form = api.headers | {"Content-Type": "application/x-www-form-urlencoded"}
    for key, body, headers in (
        ("kwarg", f'{start}"kwarg": {dry}, "kwarg": {real}}}', None),
        ("tgt", f'{start}"kwarg": {real}, "tgt": "*"}}', None),
        ("test", f'[{start}"client": "sproxy", "kwarg": {both}}}]', form),
        ("test", f"client=sproxy&tgt=router1&fun=net.load_config&kwarg={both}", form),
    ):
        status, answer = api.call("POST", "/run", body, headers)
        assert status == 400 and f"{key} is given twice" in answer["error"]
    assert here.lab.record.logins == 0


def test_a_listed_name_that_is_not_in_the_roster(served):
    _, api = served()
    status, refusal = api.run(["router1", "ruoter3"], "test.ping")
    assert status == 400 and "did you mean 'router3'" in refusal["error"]
    assert api.run(["router1", "ruoter3"], "test.ping", skip_missing=True)[1]["ok"]


def test_a_devices_secrets_go_only_to_a_full_token_that_asked(served):
    here, api = served(1)
    noc, line = Api(here, "noc"), "snmp-server community hush-hush RO"
    change = api.run("*", "net.load_config", kwarg={"text": line})[1]
    assert change["ok"] and "hush-hush" not in str(change)
    own = api.run("*", "net.config")[1]
    assert line in str(own)
    assert line in str(api.run("*", "net.config", client="sproxy"))
    for status, reply in (
        noc.run("*", "net.config"),
        noc.run("*", "net.config", client="sproxy"),
        noc.call("GET", f"/jobs/{own['jid']}"),
    ):
        assert status == 200 and "community <removed> RO" in str(reply)
        assert "hush-hush" not in str(reply)
    assert "hush-hush" not in str(noc.run("*", "snmp.config"))


def test_all_or_none_within_a_tokens_limits(served):
    here, api = served()
    change = {"kwarg": {"text": "vlan 30"}, "atomic": True, "comment": "CHG1"}
    here.lab["router2"].inject(reject_config="vlan 30")
    job = api.run("router*", "net.load_config", **change)[1]
    assert job["results"]["router1"]["value"]["outcome"] == "undone"
    assert not any("vlan 30" in device.running_config for device in here.lab)
    here.lab["router2"].heal()
    limited = Api(here, "lon")
    assert limited.run("router1", "net.load_config", verify="net.config", **change)[0] == 403
    assert (
        limited.run(
            "router1", "net.load_config", verify="test.ping", verify_on="router3", **change
        )[0]
        == 400
    )
    assert api.run("router*", "net.load_config", verify="net.facts", **change)[1]["ok"]
    assert all("vlan 30" in device.startup_config for device in here.lab)


def test_a_caller_may_own_lines(served):
    here, admin = served(1)
    owning = {"text": "ntp server 192.0.2.9", "owns": "ntp server"}
    assert admin.run("router1", "net.load_config", kwarg=owning)[1]["ok"]
    assert here.lab["router1"].running_config.count("ntp server") == 1
