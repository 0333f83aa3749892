import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest

from sproxy.core.errors import ConfigError, DeviceError

DATA = Path(__file__).parent.parent / "data" / "netbox"
TOKEN = "nbt_aaa.bbb"
FIELDS = {
    "name": lambda record: record["name"],
    "site": lambda record: record["site"]["slug"],
    "cf_ssh_port": lambda record: record["custom_fields"]["ssh_port"],
    "cf_managed": lambda record: "true",
    "airflow": lambda record: "passive",
}


def recorded(name):
    return json.loads((DATA / f"{name}.json").read_text())


class NetBox(ThreadingHTTPServer):
    """Serves the recorded devices three at a time. It has no schema, and ignores unknown keys."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.link = self.url
        self.records = [r for n in range(1, 5) for r in recorded(f"devices-page{n}")["results"]]
        self.requests = []
        self.intercept = lambda handler, query: None
        self.stopping = threading.Event()

    def named(self, name):
        return next(record for record in self.records if record["name"] == name)

    def answer(self, query):
        found = self.records
        for key, values in query.items():
            field, _, lookup = key.partition("__")
            if field not in FIELDS or lookup not in ("", "n"):
                continue
            if field == "cf_managed" and values[0] not in ("true", "false"):
                continue
            if field == "site" and not {"ams1", "fra1"}.issuperset(values):
                return 400, recorded("bad-filter-site")
            if field == "airflow" and values != ["passive"]:
                return 400, {key: ["Select a valid choice."]}
            found = [r for r in found if (str(FIELDS[field](r)) in values) != bool(lookup)]
        start = int(query.get("offset", [0])[0])
        end = start + min(3, int(query["limit"][0]))
        link = f"{self.link}/api/dcim/devices/?{urlencode(query | {'offset': end}, doseq=True)}"
        following = link if end < len(found) else None
        return 200, {"count": len(found), "next": following, "results": found[start:end]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        query = parse_qs(urlsplit(self.path).query)
        self.server.requests.append((self.headers["Authorization"], query))
        status, body = self.server.intercept(self, query) or self.server.answer(query)
        if status:
            self.send_response(status)
            if status == 302:
                self.send_header("Location", body)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def serving():
    with NetBox() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()


@pytest.fixture
def netbox():
    with serving() as server:
        yield server


@pytest.fixture
def load(site, netbox):
    def load(config=None, **options):
        options = {"url": netbox.url, "token": TOKEN, **options}
        return site.load(roster="netbox", netbox=options, **config or {})

    return load


def test_the_recordings_byte_for_byte(site, netbox, load):
    def replay(handler, query):
        page = int(query.get("offset", [0])[0]) // 3 + 1
        return 200, (DATA / f"devices-page{page}.json").read_bytes()

    netbox.intercept = replay
    devices = load({"proxy": {"driver": "junos"}}, settings={"port": "custom_fields:ssh_port"})
    assert len(devices) == 10
    edge = site.settings("edge1@ams1")
    assert (edge.driver, edge.host, edge.port) == ("ios", "192.0.2.1", 2222)
    assert site.settings("edge1@fra1").host != edge.host
    assert site.settings("no-ip").host == "no-ip"
    assert site.settings("no-platform").driver == "junos"
    assert site.settings("dual-stack").host.startswith("2001:db8:")
    assert site.select("netbox:config_context:ntp:source:Loopback0", "grain") == ["edge1@ams1"]
    assert "127.0.0.1" not in str(devices["edge1@ams1"].grains)
    assert site.ctx.notices == [
        "NetBox has 2 devices named edge1; they are edge1@ams1, edge1@fra1",
    ]


def test_a_device_with_no_name_goes_by_its_address(site, netbox, load):
    netbox.named(None)["primary_ip"] = {"address": "192.0.2.77/24"}
    assert "192.0.2.77" in load()
    assert site.settings("192.0.2.77").host == "192.0.2.77"
    netbox.named(None)["primary_ip"] = None
    assert len(load()) == 9
    assert "skipped 1 NetBox device(s) with no name or address: id 5" in site.ctx.notices


def test_addresses(site, netbox, load):
    netbox.named("v6-only")["primary_ip"]["address"] = "2001:db8::5/64"
    netbox.named("edge1")["primary_ip"] = None
    devices = load()
    assert site.settings("v6-only").host == "2001:db8::5"
    assert "needs a primary IP" in devices["edge1@ams1"].problem
    load(settings={"host": "primary_ip4:address"})
    assert site.settings("dual-stack").host.startswith("192.0.2.")


def test_namesakes_in_one_site_get_their_ids(netbox, load):
    twin = netbox.named("no-ip")
    twin["name"] = "edge1"
    assert {"edge1@ams1-1", f"edge1@ams1-{twin['id']}", "edge1@fra1"} < set(load())


@pytest.mark.parametrize("field", ["role", "device_role"])
def test_old_and_new_field_names(site, netbox, load, field):
    record = netbox.named("edge1")
    record[field] = record.pop("role")
    record["platform"].update(slug="eos-4-31", name="Spine image")
    netbox.records = [record, netbox.named("no-ip")]
    netbox.intercept = lambda handler, query: "platforms" in handler.path and (404, {})
    load()
    for target in ("role:slug:router", "device_role:slug:router", "role:router", "site:ams1"):
        assert site.select(f"netbox:{target}", "grain") == ["edge1", "no-ip"]
    assert site.select("netbox:tag:core", "grain") == ["edge1"]
    with pytest.raises(DeviceError, match=r"'eos-4-31'.*platform_map"):
        site.settings("edge1")
    assert site.settings("no-ip").driver == "ios"
    load({"platform_map": {"eos-4-31": "eos"}})
    assert site.settings("edge1").driver == "eos"


def test_an_old_platform_names_its_driver(site, netbox, load):
    record = netbox.named("no-ip")
    record["device_role"] = record.pop("role")
    platform = {"id": 1, "napalm_driver": "nxos", "napalm_args": {"transport": "http"}}
    page = {"count": 1, "next": None, "results": [platform]}
    netbox.intercept = lambda handler, query: "platforms" in handler.path and (200, page)
    load()
    found = site.settings("no-ip")
    assert (found.driver, found.optional_args) == ("nxos", {"transport": "http"})


def test_a_config_written_for_salt_sproxy(site, netbox):
    netbox.named("no-ip")["platform"].update(slug="odd", name="Odd")
    site.write(
        "master",
        f"roster: netbox\nnetbox: {{url: '{netbox.url}/', keyfile: /k, filters: {{site: ams1}}}}",
    )
    site.write("pillar/top.sls", "base: {'*': [proxy]}")
    site.write(
        "pillar/proxy.sls", "proxy: {driver: eos, fqdn: {{ grains.netbox.name }}.example.com}"
    )
    assert "edge1" in site.load()
    for name in ("edge1", "no-ip"):
        assert (site.settings(name).driver, site.settings(name).host) == (
            "eos",
            f"{name}.example.com",
        )
    site.write("pillar/proxy.sls", "proxy: {proxytype: napalm, username: u}")
    site.load()
    assert (site.settings("edge1").driver, site.settings("edge1").host) == ("ios", "192.0.2.1")


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({"site": ["ams1", "fra1"], "limit": 2}, 10),
        ({"site__n": "ams1"}, 1),
        ({"cf_ssh_port": 2222}, 1),
        ({"name": "nothing"}, 0),
        # Each of these is applied, and matches every device.
        ({"name__n": "nothing"}, 10),
        ({"cf_managed": True}, 10),
        ({"airflow": "passive", "exclude": "config_context"}, 10),
    ],
)
def test_filters_that_work(load, filters, count):
    assert len(load(filters=filters)) == count


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"stie": "lon"}, "ignores 'stie'.*did you mean 'site'"),
        ({"site": "ams1", "stie__n": "lon"}, "ignores 'stie__n'"),
        ({"site__nic": "ams"}, "ignores 'site__nic'"),
        ({"cf_ssh_prot": 22}, "ignores 'cf_ssh_prot'"),
        ({"cf_managed": "yes please"}, "ignores 'cf_managed'"),
        ({"device_role": "router"}, "did you mean 'role'"),
        ({"site": None}, "site needs a value"),
        ({"site": []}, "site needs a value"),
        ({"brief": True}, "cut the list short"),
        ({"site": "nowhere"}, "refused the filters.*nowhere is not one"),
    ],
)
def test_filters_that_are_refused(load, filters, message):
    with pytest.raises(ConfigError, match=message):
        load(filters=filters)


def test_a_device_added_during_the_check_does_not_let_a_typo_through(netbox, load):
    def grow(handler, query):
        if len(netbox.requests) == 2:
            netbox.records.append({**netbox.records[0], "id": 99})

    netbox.intercept = grow
    with pytest.raises(ConfigError, match="ignores 'stie'"):
        load(filters={"stie": "lon"})


@pytest.mark.parametrize(("token", "scheme"), [(TOKEN, "Bearer"), ("0123456789" * 4, "Token")])
def test_tokens(site, netbox, load, token, scheme):
    site.write("home/.netrc", "machine 127.0.0.1 login a password b").chmod(0o600)
    load(token=token)
    assert {header for header, _ in netbox.requests} == {f"{scheme} {token}"}
    netbox.intercept = lambda *_: (403, {"detail": f"Invalid token {token}"})
    with pytest.raises(ConfigError, match="authentication failed") as error:
        load(token=token)
    assert token not in str(error.value)


def test_no_request_goes_to_another_server(netbox, load):
    with serving() as other:
        netbox.link = other.url
        assert len(load()) == 10
        netbox.intercept = lambda handler, query: (302, other.url + handler.path)
        with pytest.raises(ConfigError, match="redirects to"):
            load()
        assert other.requests == []


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((502, b"<html>"), "HTTP 502"),
        ((200, b"<html>"), "did not answer as NetBox does"),
        ((200, {"detail": "odd"}), "did not answer as NetBox does"),
        ((200, recorded("empty")), "do not add up"),
        ((200, recorded("devices-page2")), "do not add up"),
        ((0, None), "cannot be read"),
    ],
)
def test_a_failed_page_fails_the_run(netbox, load, reply, message):
    netbox.intercept = lambda handler, query: query.get("offset") == ["6"] and reply
    with pytest.raises(ConfigError, match=message):
        load()


def test_empty_pages_that_never_end(netbox, load):
    page = {"count": 9, "next": f"{netbox.url}/api/dcim/devices/?offset=1", "results": []}
    netbox.intercept = lambda *_: (200, page)
    with pytest.raises(ConfigError, match="in a circle"):
        load()


def test_a_reply_that_trickles_times_out(netbox, load):
    def trickle(handler, query):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        while not netbox.stopping.wait(0.02):
            handler.wfile.write(b" ")
        return 0, None

    netbox.intercept = trickle
    with pytest.raises(ConfigError, match=r"did not answer in 0\.3 s"):
        load(timeout=0.3)


def test_the_cache(site, netbox, load):
    first = load(cache_ttl=60)
    (path,) = (site.ctx.config.cachedir / "netbox").iterdir()
    assert (path.stat().st_mode | path.parent.stat().st_mode) & 0o077 == 0
    assert TOKEN not in path.read_text()
    netbox.records.remove(netbox.named("no-ip"))
    assert load(cache_ttl=60) == first
    assert len(load()) == len(load(cache_ttl=60, token="another")) == 9
    stored = json.loads(path.read_text())
    for text in (json.dumps(stored | {"version": 2}), json.dumps(stored | {"time": 0}), "[", "1"):
        path.write_text(text)
        assert len(load(cache_ttl=60)) == 9


def test_an_answer_with_a_secret_is_not_cached(site, netbox, load):
    netbox.named("no-ip")["config_context"] = {"tacacs": [{"secret": "tac-key"}]}
    load(cache_ttl=60)
    assert not (site.ctx.config.cachedir / "netbox").exists()
    assert "no-ip has a secret in config_context" in site.ctx.notices[0]
    assert site.ctx.secrets.mask("tac-key") == "********"


def test_an_answer_that_holds_the_logins_is_not_cached(site, netbox, load):
    load(cache_ttl=60, settings={"password": "serial"})
    assert not (site.ctx.config.cachedir / "netbox").exists()
    assert "reads a password" in site.ctx.notices[0]


@pytest.mark.parametrize("path", ["custom_fields:ssh_prot", "custom_fields.ssh_port", 2222])
def test_a_path_that_no_record_has_is_refused(load, path):
    with pytest.raises(ConfigError, match="settings: port: no device's record"):
        load(settings={"port": path})


def test_a_path_that_is_only_unused_is_not(site, load):
    load(settings={"host": "oob_ip:address", "port": "config_context:ssh:port"})
    assert site.ctx.notices[0].startswith("netbox: settings: port")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"filter": {"site": "lon"}}, "did you mean 'filters'"),
        ({"url": ""}, "url must be like"),
        ({"token": "Token abc"}, "the token alone"),
        ({"ssl_verify": "absent.pem"}, "does not exist"),
    ],
)
def test_bad_options(netbox, load, options, message):
    with pytest.raises(ConfigError, match=message):
        load(**options)
    assert netbox.requests == []


def test_a_busy_server_is_asked_again_within_the_deadline(netbox, load):
    whole, busy = list(load()), (429, {"detail": "Request was throttled."})
    replies = iter([None, busy])
    netbox.intercept = lambda handler, query: next(replies, None)
    assert list(load()) == whole
    netbox.intercept = lambda handler, query: busy
    with pytest.raises(ConfigError, match="still busy"):
        load(timeout=0.4)
