import random
from pathlib import Path

import pytest

from sproxy.config.keys import KEYS, load_config
from sproxy.context import build_context
from sproxy.core.device import Device
from sproxy.core.errors import ConfigError, DeviceError, UsageError


def test_flags_beat_variables_which_beat_the_file(site):
    site.write({"sproxy.yaml": "timeout: 1\nbatch_wait: 1\nconcurrency: 1\nroster_file: a/b"})
    config = site.config({"SPROXY_TIMEOUT": "2", "SPROXY_BATCH_WAIT": "2.5"}, timeout=3)
    assert (config.timeout, config.batch_wait, config.concurrency) == (3, 2.5, 1)
    assert config.roster_file == site.folder / "a/b"
    assert config.cachedir == site.home / ".local/state/sproxy"
    assert (
        config.replace(batch_size=5, timeout=None).raw.items()
        >= {"batch_size": "5", "timeout": 3}.items()
    )


def test_the_folder_is_the_first_that_applies(site, monkeypatch):
    usual = site.home / ".config/sproxy"
    usual.mkdir(parents=True)
    environ = {"HOME": str(site.home)}
    assert load_config(environ=environ).folder == usual
    monkeypatch.chdir(site.write({"sproxy.yaml": ""}).folder)
    assert load_config(environ=environ).folder == site.folder
    assert load_config(environ=environ, search=False).folder is None
    environ["SALT_CONFIG_DIR"] = str(site.home)
    assert load_config(environ=environ).folder == site.home
    environ["SPROXY_CONFIG_DIR"] = "absent"
    with pytest.raises(ConfigError, match=r"SPROXY_CONFIG_DIR .*absent does not exist"):
        load_config(environ=environ)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\ntest: no\ntimout: 3", "sproxy.yaml:2: unknown key 'timout'; did you mean 'timeout'"),
        ("prxy: {driver: ios}", "did you mean 'proxy'"),
        ("proxy: {drivr: ios}", "did you mean 'driver'"),
        ("timeout: soon", "timeout must be a number"),
        ("timeout: 0", "more than 0"),
        ("test: maybe", "true or false"),
        ("batch_size: 0%", "a count"),
        ("host_key_policy: lax", "one of accept-new"),
        ("- a", "must be a map"),
    ],
)
def test_bad_config(site, text, message):
    with pytest.raises(ConfigError, match=message):
        site.write({"sproxy.yaml": text}).config()


def test_bad_flags_are_usage_errors(site):
    for settings in ({"timout": 1}, {"concurrency": 1.5}):
        with pytest.raises(UsageError):
            site.config().replace(**settings)


def test_a_salt_folder(site):
    site.write(
        {
            "master": "open_mode: true\ninclude: more\nproxy: {passwd: a}\next_pillar: [mongo: x]",
            "master.d/10.conf": "file_roots: {base: [a, b], dev: c}\nnodegroups: [one: r1]",
            "more": "include: master\ntimeout: 9",
            "proxy": "timeout: 1\nproxy: {driver: EOS, password: b}\ngrains: {site: lon, rack: 1}",
            "proxy.d/r1/grains": "rack: 2",
            "roster": "r1:\n",
        }
    )
    dctx = site.device(proxy={"pass": "flag"})
    config = dctx.config
    assert (config.timeout, config.raw["open_mode"]) == (9, True)
    assert config.file_roots == (site.folder / "a", site.folder / "b")
    assert config.replace(saltenv="dev").file_roots == (site.folder / "c",)
    assert config.pillar_roots == (site.folder / "pillar", Path("/srv/pillar"))
    assert (dctx.settings.driver, dctx.settings.password) == ("eos", "flag")
    assert (dctx.grains["site"], dctx.grains["rack"]) == ("lon", 2)
    assert site.select("one", "nodegroup") == ["r1"]
    assert "ext_pillar is not supported" in dctx.notices[0]


def test_aliases_are_resolved_in_each_layer(site):
    site.write(
        {
            "sproxy.yaml": "proxy: {os: ios, port: 1, optional_args: {a: 1, b: 1}}",
            "pillar/top.sls": "base: {'*': [login]}",
            "pillar/login.sls": "proxy: {passwd: low, username: low, optional_args: {b: 2}}",
            "roster": "r1: {pass: no, proxy: {user: 007}, optional_args: {port: 22, secret: 12}}",
        }
    )
    settings = site.device().settings
    assert (settings.host, settings.username, settings.password) == ("r1", "007", "no")
    assert settings.optional_args == {"a": 1, "b": 2, "port": 22, "secret": "12"}
    assert (settings.port, settings.secret) == (22, "12")
    assert "password" not in repr(settings)


def test_keys_that_salt_users_have_are_no_typos(site):
    keys = "multiprocessing always_alive provider ports cost post hosts password2 sudo user_id"
    entry = ", ".join(f"{key}: 1" for key in keys.split())
    site.write({"roster": f"r1: {{device_type: linux, ip: 192.0.2.1, fast_cli: no, {entry}}}"})
    settings = site.device().settings
    assert (settings.proxytype, settings.optional_args) == ("netmiko", {"fast_cli": False})
    assert list(settings.extra) == keys.split()


@pytest.mark.parametrize(
    "key", ["drivr", "Driver", "pasword", "usernmae", "prot", "jump-host", "grain"]
)
def test_typos_fail_as_the_roster_loads(site, key):
    with pytest.raises(ConfigError, match=f"roster:2: r2: unknown key '{key}'; did you mean"):
        site.write({"roster": f"r1:\nr2: {{{key}: x}}"}).select("r1")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{}", "r1 has no driver"),
        ("{proxytype: junos}", "proxytype must be one of"),
        ("{driver: ios, port: 70000}", "between 1 and 65535"),
        ("{driver: ios, host: -oProxyCommand}", "not an address"),
        ("{driver: ios, password: {hunter2}}", "password must be text"),
        ("{driver: ios, jump_host: 'me:hunter2@example.com'}", "jump_host must be"),
    ],
)
def test_bad_settings(site, entry, message):
    dctx = site.write({"roster": f"r1: {entry}"}).device()
    with pytest.raises(ConfigError, match=message) as caught:
        _ = dctx.settings
    assert "hunter2" not in str(caught.value)


def test_jump_hosts_in_every_form(site):
    rng = random.Random(2)
    for _ in range(50):
        hosts = ["example.com", "192.0.2.1", "2001:db8::1"]
        hops = [
            (rng.choice([None, "a@b"]), rng.choice(hosts), rng.choice([None, 22])) for _ in "12"
        ]
        texts = [
            (f"{user}@" if user else "")
            + (f"[{host}]" if port and ":" in host else host)
            + (f":{port}" if port else "")
            for user, host, port in hops
        ]
        maps = [dict(zip(("user", "ip", "port"), hop, strict=True)) for hop in hops]
        written = rng.choice([", ".join(texts), texts, maps, [texts[0], maps[1]]])
        ctx = build_context(site.config(), {"r1": {"driver": "ios", "jump_host": written}})
        found = ctx.for_device(ctx.inventory.devices["r1"]).settings.jump_host
        assert [(hop.username, hop.host, hop.port) for hop in found] == hops


def test_roster_files(site):
    with pytest.raises(ConfigError, match=str(site.folder / "roster")):
        site.select("*")
    site.write({"roster": "192.0.2.7:\n192.0.2.8:\n"})
    assert site.select("*") == ["192.0.2.7", "192.0.2.8"]
    assert site.device("192.0.2.8", proxy={"driver": "ios"}).settings.host == "192.0.2.8"
    site.write(
        {
            "roster": "{% import_yaml 'n.yml' as n %}{% for i in n %}r{{ i }}:\n{% endfor %}",
            "n.yml": "[1, 2]",
        }
    )
    assert site.select("*") == ["r1", "r2"]
    site.write({"roster": '#!json\n{"007": {"password": 12}}'})
    assert site.device("007").device.proxy == {"password": "12"}
    with pytest.raises(ConfigError, match="r1 must be a map"):
        site.write({"roster": "r1: eos"}).select("*")


def test_several_rosters_merge(site, monkeypatch):
    listed = {
        "a": [
            Device("r1", {"passwd": "a", "os": "ios"}, {"x": 1}, groups=("lon",)),
            Device("r2", problem="no platform"),
        ],
        "b": [Device("r1", {"password": "b"}, {"y": 2}, groups=("edge",))],
        "twice": [Device("gw", source="lon"), Device("gw", source="par")],
    }

    def context(roster):
        ctx = site.context(roster=roster, nodegroups={"lon": "r2"})
        monkeypatch.setattr(ctx.loader, "roster", lambda name: lambda ctx: listed[name])
        return ctx

    ctx = context("a,b")
    r1, r2 = map(ctx.for_device, ctx.inventory.select("lon", "nodegroup"))
    assert (r1.settings.password, r1.settings.driver, r1.grains["x"], r1.grains["y"]) == (
        "b",
        "ios",
        1,
        2,
    )
    assert ctx.inventory.select("N@edge", "compound") == [r1.device]
    with pytest.raises(DeviceError, match="no platform"):
        _ = r2.settings
    with pytest.raises(ConfigError, match="par: 'gw' is already in lon"):
        context("twice").inventory.select("*")


def test_every_key_is_documented():
    manual = "".join(
        page.read_text() for page in (Path(__file__).parents[2] / "docs").rglob("*.md")
    )
    assert [key for key in KEYS if f"`{key}`" not in manual and f"{key}:" not in manual] == []
