import json

import pytest

from sproxy.core.errors import ConfigError

ROSTER = "r1: {driver: ios, grains: {role: edge}}\nr2: {driver: eos, pillar: {own: 1}}"


def pillar(site, top, **files):
    files = {f"pillar/{name.replace('__', '/')}.sls": text for name, text in files.items()}
    return site.write({"roster": ROSTER, "pillar/top.sls": top, **files})


def test_top_matchers_order_and_includes(site):
    top = """
        base:
          '*': [a, site]
          'role:edge': [match: grain, b]
          'G@os:eos and I@own:1': [c, absent, ignore_missing: true]
          r2: ['site.l*']
    """
    pillar(
        site,
        top,
        a="x: {a: 1, list: [1]}",
        b="x: {b: {{ grains.id }}, list: [2]}",
        c="c: {{ opts.id }}",
        site__init="include: [.lon, site, b: {key: 'k:j'}, d: {defaults: {n: 5}}]\nwho: site",
        site__lon="who: lon",
        d="d: {{ n }}",
    )
    r1, r2 = site.device().pillar, site.device("r2", pillar={"d": 6, "e": 7}).pillar
    assert r2["e"] == 7
    assert r1["x"] == {"a": 1, "b": "r1", "list": [2]}
    assert (r1["who"], r1["d"], r1["k"]["j"]["x"]["b"], "c" in r1) == ("site", 5, "r1", False)
    assert (r2["who"], r2["d"], r2["c"], r2["own"], r2["proxy"]) == (
        "lon",
        5,
        "r2",
        1,
        {"driver": "eos"},
    )


def test_pillar_targets_follow_the_files(site):
    for gold, tin in (("r1", "r2"), ("r2", "r1")):
        pillar(site, f"base: {{{gold}: [g], {tin}: [t]}}", g="tier: gold", t="tier: tin")
        assert (
            site.select("tier:gold", "pillar") == site.select("tier:g.l", "pillar_pcre") == [gold]
        )


def test_common_files_run_once_and_devices_share_nothing(site):
    script = "#!py\ndef run():\n    open('runs', 'a').write('x')\n    return {'ntp': [1]}"
    each = "{% import 'map.j2' as m %}{% do m.seen.append(grains.id) %}seen: {{ m.seen | json }}"
    pillar(site, "base: {'*': [a, b]}", a=script, b=each)
    ctx = site.write({"pillar/map.j2": "{% set seen = [grains.os] %}"}).context()
    r1, r2 = map(ctx.for_device, ctx.inventory.devices.values())
    r1.pillar["ntp"].append(2)
    assert (r2.pillar["ntp"], r2.pillar["seen"]) == ([1], ["eos", "r2"])
    assert (site.home / "runs").read_text() == "x"


@pytest.mark.parametrize(
    "text",
    [
        "model: {{ grains.model }}",
        "model: {{ grains.get('model') }}",
        "model: {{ grains['model'] | default('none') }}",
        "model: {{ salt['grains.get']('model') }}",
        "model: {{ salt.grains.get('model', 'none') }}",
        "#!py\ndef run(): return {'model': __grains__.get('model')}",
        "model: {{ grains.model }}\nproxy: {port: 22}",
        "proxy:\n  port: 22\n{% if grains.model == 'C9300' %}\nmodel: C9300\n{% endif %}",
    ],
)
def test_a_device_grain_is_real_or_an_error_that_names_it(site, text):
    pillar(site, "base: {'*': [a, login]}", a=text, login="proxy: {password: {{ grains.os }}-pw}")
    assert site.device().settings.password == "ios-pw"
    with pytest.raises(ConfigError, match="grain 'model' of r1"):
        _ = site.device().pillar["model"]
    assert site.select("not I@model:x", "compound") == []
    dctx = site.online()
    assert (dctx.pillar["model"], len(dctx.logins)) == ("C9300", 1)
    assert site.device().pillar["model"] == "C9300"


def test_the_driver_may_come_from_the_pillar_that_reads_it(site):
    top = """
        base:
          '*': [driver]
          'G@os:junos': [junos]
          'G@model:C9*': [big]
        {% if grains.vendor == 'Cisco' %}
          r1: [cisco]
        {% endif %}
    """
    pillar(
        site,
        top,
        driver="proxy: {os: junos}",
        junos="proxy: {port: 830}",
        big="big: 1",
        cisco="c: 1",
    )
    dctx = site.write({"roster": "r1:"}).online()
    assert (dctx.settings.port, dctx.logins) == (830, [])
    assert (dctx.pillar["big"], dctx.pillar["c"]) == (1, 1)


@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("*", "proxy: {password: {{ grains.model }}}"),
        (
            "*",
            "proxy:\n{% if grains.model == 'x' %}\n  port: 1\n{% else %}\n  port: 2\n{% endif %}",
        ),
        ("*", "{% if grains.model == 'x' %}\nproxy: {port: 1}\n{% endif %}"),
        ("*", "{% set m = grains.model %}\nproxy: {port: {{ 1 if m == 'x' else 2 }}}"),
        ("G@model:x", "proxy: {port: 1}"),
    ],
)
def test_settings_that_need_a_login_are_refused(site, target, text):
    dctx = pillar(site, f"base: {{'{target}': [a]}}", a=text).online()
    with pytest.raises(ConfigError, match=r"a\.sls: 'proxy:' depends on the grain 'model'"):
        _ = dctx.settings


@pytest.mark.parametrize(
    ("top", "text", "message"),
    [
        ("base: {'*': [b]}", "", "top.sls: there is no pillar file 'b'"),
        ("'*': [a]", "", "must start with 'base:'"),
        ("base: {'r1 or': [a]}", "", "top.sls: bad target"),
        ("base: {'*': [a]}", "- 1", "a.sls: must be a map"),
        ("base: {'*': [a]}", "#!mako|yaml\na: 1", "'mako.yaml' is not supported"),
        ("base: {'*': [a]}", "a: 1\nb: {{ grains.rol }}", "a.sls:2: grains has no attribute 'rol'"),
        ("base: {'*': [a]}", "#!py\ndef run():\n    1 / 0", "a.sls:3: ZeroDivisionError"),
    ],
)
def test_bad_pillar(site, top, text, message):
    with pytest.raises(ConfigError, match=message):
        dict(pillar(site, top, a=text).device().pillar)


def test_grains_are_fetched_on_demand_and_cached_privately(site):
    site.write(
        {"roster": "../r1: {driver: ios, host: 192.0.2.1, password: hunter2, grains: {model: old}}"}
    )
    assert site.device("../r1").grains["model"] == "old"
    dctx = site.online("../r1")
    assert (dctx.grains["os"], dctx.grains["host"], dctx.grains.get("x"), dctx.logins) == (
        "ios",
        "192.0.2.1",
        None,
        [],
    )
    assert dict(dctx.grains).items() >= {"model": "C9300", "id": "../r1", "kernel": "proxy"}.items()
    [path] = [path for path in (site.home / ".local").rglob("*") if path.is_file()]
    assert (path.parent, path.stat().st_mode & 0o77) == (dctx.config.cachedir / "grains", 0)
    assert json.loads(path.read_text())["version"] == 1
    assert "hunter2" not in path.read_text()
    assert site.device("../r1").grains["model"] == "C9300"
    for settings in ({"use_cached_grains": False}, {"grains_cache_ttl": 0}, {"proxy": {"port": 2}}):
        assert site.device("../r1", **settings).grains["model"] == "old"
    path.write_text("[")
    assert site.device("../r1").grains["model"] == "old"


def test_an_unwritable_cache_is_only_a_notice(site):
    dctx = site.write({"roster": ROSTER}).online(cachedir=site.folder / "roster")
    assert dctx.grains["serial"] == "X1"
    assert "cannot cache grains" in dctx.notices[0]


@pytest.mark.parametrize("prefix", ["", "default_", "sproxy_"])
def test_the_masters_grains_and_pillar_are_defaults(site, prefix):
    master = f"{prefix}grains: {{g: 1}}\n{prefix}pillar: {{a: config, b: config, c: config}}"
    (site.folder / "sproxy.yaml").unlink(missing_ok=True)
    site.write({"master": master, "roster": "r1: {pillar: {c: roster}}"})
    site.write({"pillar/top.sls": "base: {'*': [p]}", "pillar/p.sls": "{b: file, c: file}"})
    device = site.device()
    assert [device.grains["g"], *map(device.pillar.get, "abc")] == [1, "config", "file", "roster"]
