"""Folders as salt-sproxy's users write them. The values are what salt-sproxy gives on Salt 3007."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sproxy import Client
from sproxy.core.errors import ConfigError, UsageError

MASTER = "file_roots: {base: [srv]}\npillar_roots: {base: [pillar]}\n"


@pytest.fixture
def salty(site):
    return site.write(
        {
            "master": MASTER + "id: salt\nproxy: {proxytype: dummy, user: all}\nmine: {a: 1}",
            "roster": "r1: {username: own, grains: {site: 'lon[1]'}}\nr2:",
            "pillar/top.sls": "base: {'*': [net.ntp]}",
            "pillar/net/ntp.sls": """
                ntp: [192.0.2.1]
                mine: {a: 2, b: 2}
                me: {{ salt['config.get']('id') }} {{ opts.proxy.username }} {{ tplfile }}
                """,
            "srv/ntp/part.j2": "part\n",
            "srv/ntp/defaults.yaml": "site: {{ grains.site }}\n",
            "srv/ntp/map.jinja": "{% import_yaml tpldir ~ '/defaults.yaml' as ntp %}",
            "srv/clock.fsm": "Value ZONE (\\w+)\n\nStart\n  ^12:00 ${ZONE} -> Record\n",
        }
    )


@pytest.fixture
def web():
    """Serves `web.pages` as JSON, and notes each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append((self.command, self.path, self.headers.get("Authorization")))
            page = server.pages.get(self.path)
            self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
            self.send_header("Location", page if isinstance(page, str) else "")
            self.end_headers()
            self.wfile.write(json.dumps(page).encode())

        do_POST = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{% include 'ntp/part.j2' %}|{% import_text 'ntp/part.j2' as t %}{{ t }}|", "part|part|"),
        ("{% from 'ntp/map.jinja' import ntp with context %}{{ ntp.site }}", "lon[1]"),
        ("{{ opts.proxy.username }} {{ opts.grains.site }} {{ opts.id }}", "own lon[1] r1"),
        ("{{ salt.config.get('id') }} {{ salt.config.get('proxy:username') }}", "r1 own"),
        ("{{ salt.config.get('mine', merge='recurse') | json }}", '{"a": 1, "b": 2}'),
        ("{{ salt.config.get('mine:a') }}{{ salt.config.get('mine:a', omit_opts=True) }}", "12"),
        ("{{ pillar.me }}", "r1 own net/ntp.sls"),
        ("{{ salt.pillar.get('ntp', ['x'], merge=True) }}", "['x', '192.0.2.1']"),
        (
            "{{ salt.grains.filter_by({'default': {'a': 1}, 'lon[1]': {'b': 2}}, 'site', "
            "merge=salt.pillar.get('ntp:lookup'), base='default') }}",
            "{'a': 1, 'b': 2}",
        ),
        (
            "{{ pillar.ntp is list | string }} {{ odict([(1, 2)])[1] }} "
            "{{ 'on' | to_bool | string }}",
            "True 2 False",
        ),
        (
            "{{ {} | update_dict_key_value('a:b', {'c': 1}) | append_dict_key_value('l', 1) "
            "| extend_dict_key_value('l', [2]) }}",
            "{'a': {'b': {'c': 1}}, 'l': [1, 2]}",
        ),
        ("{{ [1, 2] | compare_lists([2, 3]) }}", "{'new': [3], 'old': [1]}"),
        ("{{ ['192.0.2.1', '::1'] | filter_by_networks(['192.0.2.0/24']) }}", "['192.0.2.1']"),
        (
            "{% set d = {'a': {'b': 1}} %}{% do salt.defaults.merge(d, {'a': {'c': 2}}) %}"
            "{% do salt.defaults.merge(d, {'z': 1}, in_place=False) %}"
            "{% do salt.slsutil.update(d, {'e': 3}) %}{% do salt.log.debug(d) %}{{ d }}",
            "{'a': {'b': 1, 'c': 2}, 'e': 3}",
        ),
        ("{{ salt.slsutil.merge_all([{'a': [1]}, {'a': [2]}], merge_lists=True).a }}", "[1, 2]"),
        ("{{ salt.slsutil.renderer('salt://ntp/defaults.yaml') }}", "{'site': 'lon[1]'}"),
        ("{{ salt.slsutil.renderer(string='{{ x }}: 1', default_renderer='jinja', x=2) }}", "2: 1"),
        ("{{ salt.cp.get_file_str('salt://ntp/part.j2') }}", "part\n"),
        (
            "{{ salt.cp.get_file_str('salt://no') | string }} "
            "{{ salt.file.file_exists('no') | string }}",
            "False False",
        ),
        (
            "{{ salt.file.apply_template_on_contents('{{ a }}{{ opts.id }}', 'jinja', {'a': 1}) }}",
            "1r1",
        ),
        ("{{ salt.textfsm.extract('salt://clock.fsm', '12:00 UTC').out }}", "[{'zone': 'UTC'}]"),
    ],
)
def test_templates_give_what_salt_does(salty, text, expected):
    assert salty.device().render(text) == expected


def test_a_file_that_reads_the_devices_options_is_rendered_for_each(salty):
    salty.write({"pillar/net/ntp.sls": "who: {{ opts.proxy.username }}"})
    assert salty.select("who:all", "pillar") == ["r2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ salt.slsutil.serialize(1) }}", r"'slsutil.serialize'.* can call slsutil.merge, "),
        ("{{ salt.dnsutil.A('x') }}", "no function 'dnsutil.A'"),
        ("\n{{ salt.pillar.get('a', nope=1) }}", "<template>:2: pillar.get has no argument"),
        ("{{ '192.0.2.1/24' | ipaddr('address') }}", "only tests for .*; not 'address'"),
    ],
)
def test_what_is_missing_is_named(salty, text, message):
    with pytest.raises((ConfigError, UsageError), match=message):
        salty.device().render(text)


def test_functions_are_attributes_too(salty):
    salty.write({"srv/_modules/site.py": "def me():\n    return __salt__.config.get('id')"})
    assert salty.device().call("site.me") == "r1"


def test_included_files_merge_with_each_other_and_replace_the_masters_keys(site):
    files = {
        "master": "mine: {gone: 1}",
        "master.d/a.conf": "file_roots: {base: [a]}\nmine: {a: 1}",
        "master.d/b.conf": "file_roots: {base: [b]}\ninclude: more",
        "master.d/more": "mine: {b: 2}",
    }
    config = site.write(files).config()
    assert [root.name for root in config.file_roots] == ["a", "b"]
    assert config.raw["mine"] == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("key", "in_pillar", "in_template"),
    [("jinja_env", "a b", "ab"), ("jinja_sls_env", "ab", "a b")],
)
def test_sls_files_have_jinja_options_of_their_own(salty, key, in_pillar, in_template):
    text = "a{% if true %}{% endif %}\nb"
    salty.write({"master.d/j.conf": key + ": {trim_blocks: true}"})
    salty.write({"pillar/net/ntp.sls": "{v: " + text + "}"})
    dctx = salty.device()
    assert (dctx.pillar["v"], dctx.render(text).replace("\n", " ")) == (in_pillar, in_template)


def test_the_masters_pillar_options(salty):
    salty.write(
        {
            "master": "pillar_roots: {base: [pillar], dev: [dev]}\nproxy: {proxytype: dummy}\n"
            "pillarenv_from_saltenv: true\npillar_merge_lists: true",
            "pillar/top.sls": "base: {'*': [a, b]}",
            "pillar/a.sls": "ntp: {servers: [1, 2]}",
            "pillar/b.sls": "ntp: {servers: [2, 3]}",
            "dev/top.sls": "dev: {'*': [c]}",
            "dev/c.sls": "ntp: {servers: [9]}",
        }
    )
    assert salty.device().pillar["ntp"] == {"servers": [1, 2, 3]}


def test_salt_sproxys_own_package_in_the_roots_is_passed_over(salty):
    broken = "import salt.loader"
    salty.write(
        {
            "master.d/saved.conf": "file_roots: {base: [lib/salt_sproxy]}\n"
            "runner_dirs: [lib/salt_sproxy/_runners]",
            "lib/salt_sproxy/_roster/file.py": broken,
            "lib/salt_sproxy/_runners/proxy.py": broken,
        }
    )
    assert salty.context().call("proxy.execute", "*", preview_target=True) == ["r1", "r2"]


def test_with_no_roster_the_top_file_names_the_devices(site):
    site.write(
        {
            "master": MASTER,
            "pillar/top.sls": "base: {r1: [login], 'L@r2,r3': [login], web1: [web], 'x*': [login]}",
            "pillar/login.sls": "proxy: {proxytype: dummy}",
            "pillar/web.sls": "nginx: {proxy: on}",
        }
    )
    assert site.select("*") == ["r1", "r2", "r3"]
    assert site.write({"roster": "# Sample\n#web1:\n"}).select("*") == ["r1", "r2", "r3"]
    assert site.select("*", roster="file") == []
    assert site.write({"roster": "{% if false %}r1:{% endif %}"}).select("*") == []


def test_a_roster_from_an_http_query(salty, web):
    web.pages["/?role=edge"] = {"e1": {"grains": {"site": "lon"}}}
    query = f"__salt__.http.query('{web.url}', params={{'role': 'edge'}}, decode=true)"
    assert salty.write({"roster": "{{ " + query + ".dict }}"}).select("site:lon", "grain") == ["e1"]


def test_http_failures_redirects_and_dry_runs(salty, web):
    web.pages |= {"/old": "/new", "/new": {}}
    module = """
        import salt.utils.http

        def get(url):
            return salt.utils.http.query(url, username="u", password="p", status=True)

        def post(url):
            return __salt__["http.query"](url, method="POST", data="x")
        """
    dctx = salty.write({"srv/_modules/site.py": module}).device()
    assert dctx.call("site.get", f"{web.url}/old") == {"body": "{}", "status": 200}
    assert web.asked == [("GET", "/old", "Basic dTpw"), ("GET", "/new", None)]
    failed = dctx.call("site.get", f"{web.url}/hook?token=hush")
    assert failed["status"] == 404 and "hush" not in failed["error"]
    assert (
        "http:// or https://" in dctx.call("site.get", (salty.folder / "master").as_uri())["error"]
    )
    with Client(salty.folder, cachedir=salty.home, test=True) as client:
        assert "sends no HTTP POST" in client.run("r1", "site.post", [web.url])["r1"].error
        assert not client.run("r1", "site.post", [web.url], no_connect=True).ok
    assert len(web.asked) == 3


def test_a_pillar_roster_from_ext_pillar_over_http(site, web):
    web.pages["/all"] = {"devices": [{"name": "e1"}, {"name": "e2"}], "proxy": {"passwd": "hush1"}}
    master = f"roster: pillar\next_pillar:\n- http_json: {{url: '{web.url}/all'}}"
    ctx = site.write({"master": MASTER + master}).context()
    assert [device.name for device in ctx.inventory.select("proxy:passwd:h*", "pillar")] == [
        "e1",
        "e2",
    ]
    assert ctx.secrets.mask("hush1") != "hush1"
    assert len(web.asked) == 2  # for the roster, and for all devices


def test_an_ext_pillar_that_fails_fails_the_device(salty, web):
    web.pages["/r1"] = {"asn": 1}
    salty.write({"master.d/e.conf": f"ext_pillar: [http_yaml: {{url: '{web.url}/%s'}}]"})
    assert salty.device("r1").pillar["asn"] == 1
    with pytest.raises(ConfigError, match=r"ext_pillar http_yaml: .* HTTP 404"):
        salty.device("r2").pillar  # noqa: B018


@pytest.mark.parametrize(("first", "asn"), [("false", 2), ("true", 1)])
def test_an_ext_pillar_of_ones_own(site, first, asn):
    site.write(
        {
            "master": MASTER + f"ext_pillar_first: {first}\next_pillar: [cmdb: [2], facts: {{}}]",
            "roster": "r1:",
            "pillar/top.sls": "base: {'*': [a]}",
            "pillar/a.sls": "asn: 1",
            "srv/_pillar/cmdb.py": """
                def ext_pillar(minion_id, pillar, asn):
                    return {"asn": asn, "proxy": {"driver": "ios", "host": minion_id + ".test"}}
                """,
            "srv/_pillar/facts.py": """
                def ext_pillar(minion_id, pillar):
                    return {"kind": pillar["proxy"]["driver"] + __grains__["model"]}
                """,
        }
    )
    dctx = site.online()
    assert (dctx.pillar["asn"], dctx.pillar["kind"]) == (asn, "iosC9300")
    assert [login.host for login in dctx.logins] == ["r1.test"]
    site.write({"srv/_pillar/cmdb.py": "def ext_pillar(*args):\n    return {}['x']"})
    with pytest.raises(ConfigError, match=r"cmdb\.py:2: KeyError"):
        site.device().pillar  # noqa: B018


def test_nothing_is_stored_among_the_masters_own_cache(site):
    site.write({"master": "cachedir: cache"})
    assert site.config().cachedir == site.folder / "cache/sproxy"
    assert site.config(cachedir=site.home).cachedir == site.home


def test_the_proxy_options_hold_what_a_login_of_ones_own_needs(site):
    site.write({"roster": "r1: {driver: ios, ip: h, passwd: p, optional_args: {port: 2222}}"})
    text = "{{ opts.proxy.ip }} {{ opts.proxy.get('passwd') }} {{ opts.proxy.optional_args.port }}"
    assert site.device().render(text) == "h p 2222"


@pytest.mark.parametrize(
    ("written", "message"),
    [("x", "must be a list"), ("[http_json: {uri: x}]", "mean 'url'"), ("[mine: {}]", "define")],
)
def test_a_malformed_ext_pillar_runs_nothing(salty, written, message):
    salty.write({"master.d/e.conf": f"ext_pillar: {written}", "srv/_pillar/mine.py": ""})
    with pytest.raises(ConfigError, match=message):
        salty.select("*")


def test_settings_may_be_references(site, monkeypatch):
    site.write(
        {
            "master": """
                vars: {driver: env}
                roster_file: sdb://vars/DEVICES
                timeout: sdb://vars/SECONDS
                file_roots: {base: [sdb://vars/FILES]}
                proxy: {passwd: sdb://vars/NOT_NEEDED_YET}
                """
        }
    )
    monkeypatch.setenv("SECONDS", "7")
    monkeypatch.setenv("FILES", "/srv/files")
    with pytest.raises(ConfigError, match=r"master:2: roster_file: .* DEVICES is not set"):
        site.config()
    assert site.config(roster_file="/srv/other").roster_file.name == "other"
    monkeypatch.setenv("DEVICES", "devices.yaml")
    config = site.config()
    assert (config.roster_file, config.timeout) == (site.folder / "devices.yaml", 7)
    assert list(map(str, config.file_roots)) == ["/srv/files"]
