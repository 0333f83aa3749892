"""Code in `_utils`."""

import json
import sys

import pytest

from sproxy import UsageError


def test_every_way_to_reach_a_helper(site):
    site.write({
        "_utils/helpers.py": "import other\nVLAN = 7\nclass Port: speed = other.SPEED\n"
        "def func(): return other.back()",
        "_utils/other.py": "SPEED = 10\nimport helpers\ndef back(): return helpers.VLAN",
        "_utils/pkg/__init__.py": "from .deep import one",
        "_utils/pkg/deep.py": "from .. import other\ndef one(): return other.SPEED + 1",
        "_utils/bare/sub/leaf.py": "def two(): return 2",
        "_modules/site.py": """
            import helpers, pkg, bare.sub.leaf
            import bare.sub.leaf as leaf
            from bare.sub import leaf as same
            from helpers import *

            def f():
                import other
                return [
                    VLAN, Port.speed, other.SPEED, pkg.one(), bare.sub.leaf.two(), leaf is same,
                    __utils__["helpers.func"](), __utils__["pkg.one"](),
                    __utils__["bare.sub.leaf.two"](), __utils__["helpers.func"] is helpers.func,
                    "helpers.nope" in __utils__, "bare.nope.f" in __utils__,
                ]
        """,
    })  # fmt: skip
    assert site.values("site.f")[0] == [7, 10, 10, 11, 2, True, 7, 11, 2, True, False, False]
    assert not {"helpers", "other", "pkg", "bare"} & sys.modules.keys()
    assert not list(site.folder.rglob("__pycache__"))
    for name in ("helpers.func", "site.func"):
        with pytest.raises(UsageError, match="there is no function"):
            site.run(name)


def test_a_helper_named_like_a_library_or_a_module_breaks_neither(site):
    site.write({
        "_utils/json.py": "import json\ndef mine(): return json.dumps([1])",
        "_utils/yaml.py": "def mine(): return 'y'",
        "_utils/net.py": "N = 3",
        "_utils/test.py": "def ping(): return 'helper'",
        "_modules/site.py": """
            import json, yaml, net
            from _utils import yaml as own

            def f():
                return json.loads("1"), yaml.safe_load("2"), net.N, own.mine(), \\
                    __utils__["json.mine"]()
        """,
    })  # fmt: skip
    assert site.values("site.f")[0] == [1, 2, 3, "y", "[1]"]
    assert site.values("test.ping") == [True, True]
    assert "net.arp" in site.client().doc("net")
    assert sys.modules["json"] is json


def test_clients_do_not_see_each_others_helpers(make_site):
    module = "def f():\n    import h\n    return h.N"
    sites = [make_site(str(n)).write({"_modules/m.py": module}) for n in range(3)]
    sites[0].write({"_utils/h.py": "N = 0"})
    sites[1].write({"_utils/h.py": "N = 1"})
    runs = [site.client().stream("r1", "m.f") for site in sites]
    first, second, third = (next(iter(list(run))) for run in runs)
    assert (first.value, second.value) == (0, 1)
    assert "No module named 'h'" in third.error


def test_a_helper_with_dunders_follows_the_device(site):
    site.write({
        "_utils/outer.py": "from inner import where",
        "_utils/inner.py": "def where(): return __grains__['site']",
        "_modules/site.py": "import outer\ndef f(ctx): return outer.where()",
    })  # fmt: skip
    assert site.values("site.f") == ["lon", "par"]


def test_a_broken_or_declining_helper_is_named(site):
    site.write({
        "_utils/h.py": "\nimport nope",
        "_utils/v.py": "def __virtual__(): return False, 'no licence'\ndef f(): pass",
        "_utils/w.py": "__virtualname__ = 'named'\ndef __virtual__(): return True\n"
        "def f(): return 1",
        "_modules/site.py": "def f(name): return __utils__[name]()",
    })  # fmt: skip
    assert "h.py:2: ModuleNotFoundError" in site.run("site.f", "h.f")["r1"].error
    assert "no licence" in site.run("site.f", "v.f")["r1"].error
    assert site.values("site.f", "named.f") == [1, 1]
    assert "did you mean 'named.f'" in site.run("site.f", "named.g")["r1"].error


def test_decorators_that_hide_a_function(site):
    site.write({
        "_utils/h.py": "def twice(f): return lambda *a, **k: [f(*a, **k)] * 2",
        "_modules/site.py": """
            import functools
            from h import twice

            @twice
            def native(ctx): return ctx.name

            @twice
            def salty(): return __grains__["id"]

            @functools.lru_cache
            def cached(): return __grains__["id"]
        """,
    })  # fmt: skip
    assert site.values("site.native") == site.values("site.salty") == [["r1"] * 2, ["r2"] * 2]
    assert site.values("site.cached") == ["r1", "r2"]


def test_libraries_that_look_a_class_up_in_sys_modules(site):
    site.write({"_modules/site.py": """
        from __future__ import annotations
        import dataclasses, pickle, sys, time, typing
        from typing import ClassVar

        @dataclasses.dataclass
        class Port:
            count: ClassVar[int] = 0
            name: str
            peer: Port | None = None

        def f():
            port = pickle.loads(pickle.dumps(Port(__grains__["id"])))
            assert type(port) is Port is sys.modules[__name__].Port
            assert typing.get_type_hints(Port)["peer"] == Port | None
            assert time.strptime("2001", "%Y").tm_year == 2001
            return port
    """})  # fmt: skip
    assert site.values("site.f")[1] == {"name": "r2", "peer": None}
