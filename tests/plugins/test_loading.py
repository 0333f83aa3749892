"""Where extensions are found, and what is said when they do not load."""

import gc
import sys
import tracemalloc

import pytest

from sproxy import ConfigError, UsageError

RACK = "def rack():\n    return 12\n"


def test_a_new_module_needs_no_sync_and_a_typo_is_caught_early(site):
    site.write({"_modules/site.py": RACK})
    assert site.values("site.rack") == [12, 12]
    with pytest.raises(UsageError, match=r"did you mean 'site\.rack'"):
        site.client().stream("*", "site.rak")
    with pytest.raises(UsageError, match="too many positional"):
        site.client().stream("*", "site.rack", [1])
    assert not list(site.folder.rglob("__pycache__"))


def test_native_and_salt_style_functions_share_a_file(site):
    site.write({"_modules/site.py": '''
        from os.path import join
        from sproxy import DeviceContext, read_only

        __func_alias__ = {"show_": "view"}

        def native(ctx: DeviceContext, count: int = 1):
            return [ctx.name] * count

        @read_only
        def salty(word: str, ctx=None):
            """Say a word."""
            return [__opts__["id"], word]

        async def later(ctx):
            return ctx.name

        def show_(): return 1
        def list_(): return 2
        def _private(): pass
        class Thing: pass
    '''})  # fmt: skip
    assert site.values("site.native", count="2") == [["r1"] * 2, ["r2"] * 2]
    assert site.values("site.salty", 10) == [["r1", "10"], ["r2", "10"]]
    assert site.values("site.later") == ["r1", "r2"]
    docs = site.client().doc("site")
    assert list(docs) == [f"site.{name}" for name in ("later", "list", "native", "salty", "view")]
    assert docs["site.salty"] == "site.salty(word, ctx=None)\n\nSay a word."
    assert site.client().context().loader.function("site.salty").trait("read_only")


def test_an_edit_counts_from_the_next_job(site):
    client = site.write({"_modules/site.py": "import h\ndef f(): return h.N, 1"}).client()
    for number in "123":  # the same size, within one tick of the clock
        site.write({"_utils/h.py": f"N = {number}"})
        assert client.run("r1", "site.f")["r1"].value == [int(number), 1]


def test_jobs_leave_nothing_behind(site):
    site.write({
        "_modules/site.py": "import h\nBIG = bytes(100_000)\ndef f(): return __grains__['id']",
        "_utils/h.py": "import logging\nlog = logging.getLogger(__name__)\nBIG = bytes(100_000)",
    })  # fmt: skip
    client = site.client()
    client.run("*", "site.f")
    modules = set(sys.modules)
    tracemalloc.start()
    try:
        for _ in range(10):
            assert client.run("*", "site.f").ok
        gc.collect()
        held = sum(trace.size >= 100_000 for trace in tracemalloc.take_snapshot().traces)
    finally:
        tracemalloc.stop()
    assert held <= 6  # the last job's threads may still be ending
    assert set(sys.modules) == modules


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x = 1\nimport no_such_library", r"bad\.py:2: ModuleNotFoundError: .*no_such_library"),
        ("x = 1\ndef f(:\n", r"bad\.py:2: SyntaxError"),
        ("import sys\nsys.exit(3)", r"bad\.py:2: SystemExit: 3"),
        ("import h", r"h\.py:3: ZeroDivisionError.*reached from .*bad\.py:1"),
        ("import salt.client", r"bad\.py:1: .*has no salt\.client"),
        ("from salt.utils import minions", r"bad\.py:1: .*has no salt\.utils\.minions"),
        ("OS = __grains__['os']", r"bad\.py:1: KeyError: 'os'; .* only inside a function"),
        ("def __virtual__():\n  return False, 'no lxml'", r"bad\.py:1: __virtual__ .*no lxml"),
        ("def __virtual__():\n  return 1 / 0", r"bad\.py:2: ZeroDivisionError"),
        ("def __virtual__():\n  pass\ndef f(): pass", r"bad\.py:1: __virtual__ returned None"),
        ("__virtualname__ = 'other'\nimport nope", r"bad\.py:2: .*nope"),
        ("__virtualname__ = 'other'\ndef __virtual__(:", r"bad\.py:2: SyntaxError"),
        (b"x = '\xe9'", r"bad\.py:1: SyntaxError"),
        (b"\0\0", r"bad\.py.*null bytes"),
    ],
)
def test_load_errors_are_honest_and_affect_nothing_else(site, text, expected):
    site.write({"_modules/bad.py": text, "_modules/site.py": RACK, "_utils/h.py": "\n\n1 / 0"})
    with pytest.raises(ConfigError, match=expected):
        site.client().stream("*", "bad.f")
    assert site.values("site.rack") == [12, 12]
    assert "site.rack" in site.client().doc()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(site, encoding):
    site.write({"_modules/site.py": RACK.replace("\n", "\r\n").encode(encoding)})
    assert site.values("site.rack") == [12, 12]


def test_only_the_chosen_module_runs(site):
    spy = f"open({str(site.folder / 'ran')!r}, 'w').close()\n"
    virtual = "__virtualname__ = 'x'\ndef __virtual__(): return __virtualname__"
    site.write({"_modules/a.py": spy, "_modules/b.py": spy + virtual, "_modules/site.py": RACK})
    assert site.values("site.rack") == [12, 12]
    assert site.values("test.ping") == [True, True]
    assert not (site.folder / "ran").exists()


def test_a_module_overrides_a_built_in_function_by_function(site):
    site.write({"_modules/test.py": "def ping(): return 'mine'"})
    assert site.values("test.ping") == ["mine", "mine"]
    assert site.values("test.echo", "hi") == ["hi", "hi"]


@pytest.mark.parametrize("file", ["test.py", "mine.py"])
def test_a_broken_override_never_falls_back(site, file):
    site.write({f"_modules/{file}": "__virtualname__ = 'test'\ndef ping(:"})
    with pytest.raises(ConfigError, match=f"{file}:2"):
        site.run("test.ping")


def test_a_declining_override_gives_way_and_says_so(site, caplog):
    site.write({"_modules/test.py": """
        def __virtual__(): return __grains__["os"] == "eos"
        def ping(): return "mine"
    """})  # fmt: skip
    assert site.values("test.ping") == ["mine", True]
    assert "the test.ping that it overrides runs instead" in caplog.text


@pytest.mark.parametrize("place", ["", "modules/", "_modules/"])
def test_module_dirs_beat_the_file_roots(site, place):
    site.write({
        "_modules/site.py": RACK,
        f"more/{place}site.py": "from h import N\ndef rack(): return N",
        "more/_utils/h.py": "N = 13",
    })  # fmt: skip
    client = site.client(module_dirs=[site.folder / "more"])
    assert client.run("r1", "site.rack")["r1"].value == 13


def test_a_module_may_be_a_package(site):
    site.write({
        "_modules/site/__init__.py": "from .racks import rack\nfrom .._shared import more\n"
        "__all__ = ['more']",
        "_modules/site/racks.py": "def rack(): return __grains__['site']",
        "_modules/_shared.py": "def more(): return 1",
    })  # fmt: skip
    assert site.values("site.rack") == ["lon", "par"]
    assert site.values("site.more") == [1, 1]


def test_a_failure_names_the_users_line(site):
    site.write({"_modules/site.py": "def f():\n    return __pillar__['nope']"})
    assert site.run("site.f")["r1"].error.endswith("site.py, line 2)")


def test_installed_plugins(site, tmp_path, monkeypatch):
    site.write({
        "lib/acme-1.dist-info/METADATA": "Name: acme\nVersion: 1\n",
        "lib/acme-1.dist-info/entry_points.txt": "[sproxy.modules]\nplain = acme_x.plain\n"
        "salty = acme_x.salty\nbad = acme_x.bad\n",
        "lib/acme_x/__init__.py": "N = 5",
        "lib/acme_x/plain.py": "def f(ctx): return ctx.name\ndef g(a=1): return a",
        "lib/acme_x/salty.py": "import salt.exceptions\nfrom . import N\n"
        "def f(): return __grains__['site'], N",
        "lib/acme_x/bad.py": "\nimport nope",
    })  # fmt: skip
    monkeypatch.syspath_prepend(site.folder / "lib")
    assert site.values("plain.f") == ["r1", "r2"]
    assert site.values("plain.g", 2) == [2, 2]
    assert site.values("salty.f") == [["lon", 5], ["par", 5]]
    with pytest.raises(ConfigError, match=r"bad\.py:2: ModuleNotFoundError"):
        site.run("bad.f")


@pytest.mark.parametrize("kind", ["states", "returners", "beacons", "runners"])
def test_other_kinds_and_their_hooks(site, kind):
    site.write({
        f"_{kind}/x.py": "import h\ndef f(a): return a, h.N, __utils__['h.g']()\n"
        "def mod_aggregate(): return __opts__['id']",
        "_utils/h.py": "N = 1\ndef g(): return 2",
    })  # fmt: skip
    ctx = site.client().context()
    device = ctx.for_device(ctx.inventory.devices["r2"])
    assert list(ctx.loader.module("x", kind)) == ["f"]
    assert ctx.invoke(ctx.loader.function("x.f", kind).bind([0], {})) == (0, 1, 2)
    assert ctx.loader.hook("x", "mod_aggregate", kind).func(device) == "r2"
    assert ctx.loader.hook("x", "validate", kind) is None


def test_a_salt_sproxy_roster_wraps_each_entry_in_minion_opts(site):
    site.write({"_roster/cmdb.py": """
        import salt.utils.yaml
        from salt.roster import get_roster_file

        def targets(tgt, tgt_type="glob", **kwargs):
            with open(get_roster_file(__opts__)) as file:
                listed = salt.utils.yaml.safe_load(file)
            return {name: {"minion_opts": entry} for name, entry in listed.items()}
    """})  # fmt: skip
    job = site.client(roster="cmdb").run("site:par", "test.ping", tgt_type="grain")
    assert {name: result.value for name, result in job.items()} == {"r2": True}
