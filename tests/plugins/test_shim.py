"""Salt-style code, with no Salt."""

import random
import sys
import types

import pytest

from sproxy import ConfigError, UsageError
from sproxy.plugins.salt.source import claimed_names


def test_dunders_are_right_for_hundreds_of_devices_and_in_threads(site):
    site.write({"_modules/site.py": """
        import threading, time
        from concurrent.futures import ThreadPoolExecutor

        SEEN = []

        class Reader:
            def read(self, _=None):
                time.sleep(0.002)
                return (
                    __grains__["id"], __opts__["id"], __pillar__["me"], __context__["me"],
                    __salt__["grains.get"]("id"), __salt__["site.other"](), SEEN[0],
                )

        def other():
            return __context__["me"]

        def f():
            __context__["me"] = __opts__["id"]
            SEEN.append(__opts__["id"])
            got = []
            thread = threading.Thread(target=lambda: got.append(Reader().read()))
            thread.start()
            with ThreadPoolExecutor(2) as pool:
                got += pool.map(Reader().read, range(2))
            thread.join()
            return len(got), {name for names in got for name in names}
    """})  # fmt: skip
    devices = {f"d{n}": {"proxytype": "dummy", "pillar": {"me": f"d{n}"}} for n in range(300)}
    job = site.client(devices=devices, concurrency=300).run("*", "site.f")
    assert {name: result.value for name, result in job.items()} == {d: [3, [d]] for d in devices}


def test_what_one_device_writes_stays_its_own(site):
    site.write({"sproxy.yaml": "grains: {seen: []}", "_modules/site.py": """
        import copy

        def f():
            __opts__["nodegroups"][__opts__["id"]] = 1
            __grains__["seen"].append(1)
            __pillar__["new"] = 2
            del __pillar__["asn"]
            opts = copy.deepcopy(__opts__)
            return opts["nodegroups"], __grains__["seen"], sorted(__pillar__), type(opts) is dict
    """})  # fmt: skip
    assert site.values("site.f") == [[{n: 1}, [1], ["new", "proxy"], True] for n in ("r1", "r2")]


def test_salt_gives_envelopes_and_call_raises(site):
    site.write({"_modules/site.py": """
        from salt.exceptions import CommandExecutionError

        def bad(): return {"result": False, "comment": "no"}
        def salty(): return [__salt__["site.bad"]()]
        def native(ctx): return [ctx.call("site.bad")]
        def typo(): return __salt__["grains.gett"]("os")
        def raises(): raise CommandExecutionError("the rack is full")
        def probes(): return "grains.get" in __salt__, "a.b" in __salt__, __salt__.get("a.b")

        def catches():
            try:
                __salt__["pillar.keys"]("nope")
            except CommandExecutionError as exc:
                return exc.strerror
    """})  # fmt: skip
    assert site.values("site.salty")[0] == [{"result": False, "comment": "no"}]
    assert site.run("site.native")["r1"].error == "site.bad: no"
    assert "did you mean 'grains.get'" in site.run("site.typo")["r1"].error
    assert site.run("site.raises")["r1"].error == "the rack is full"
    assert site.values("site.probes")[0] == [True, False, None]
    assert site.values("site.catches")[0] == "the pillar has no map at 'nope'"


def for_os(name, body):
    return f"""
        __virtualname__ = "site"
        def __virtual__():
            if __grains__["os"] != "{name}":
                return False, "only for {name}"
            return __virtualname__
        {body}
    """


def test_virtual_chooses_for_each_device(site):
    site.write({
        "_modules/a.py": for_os("eos", "def f(n: int = 0): return 'eos', n"),
        "_modules/probe.py": "def f(): return 'site.f' in __salt__",
    })  # fmt: skip
    job = site.run("site.f")
    assert job["r1"].value == ["eos", 0]
    assert job["r2"].error.endswith("a.py:3: __virtual__ declined: only for eos")
    assert site.values("probe.f") == [True, False]
    with pytest.raises(UsageError, match="must be a whole number"):
        site.client().stream("*", "site.f", ["x"])
    with pytest.raises(UsageError, match=r"a\.py calls itself 'site'"):
        site.run("a.f")

    site.write({"_modules/b.py": for_os("junos", "def f(n=0, more=0): return 'junos', more")})
    assert site.values("site.f", 1) == [["eos", 1], ["junos", 0]]
    job = site.run("site.f", more=2)
    assert "no argument 'more'" in job["r1"].error
    assert job["r2"].value == ["junos", 2]

    site.write({"_modules/b.py": for_os("junos", "import nope")})
    job = site.run("site.f")
    assert job["r1"].ok
    assert "b.py:7: ModuleNotFoundError" in job["r2"].error


@pytest.mark.parametrize(
    "header",
    [
        "def __virtual__(): return 'site'",
        "NAME = 'site'\ndef __virtual__(): return NAME if NAME else (False, 'no')",
        "__virtualname__ = 'site'\ndef __virtual__(): return True",
        "__virtualname__ = 'SITE'.lower()\ndef __virtual__(): return __virtualname__",
        "__virtualname__ = 'site'\ndef __init__(opts): __context__['up'] = True\n"
        "def __virtual__(): return __context__['up']",
    ],
)
def test_ways_to_take_a_name(site, header):
    site.write({"_modules/file.py": f"{header}\ndef f(): return 1"})
    assert site.values("site.f") == [1, 1]


def test_the_name_that_a_file_takes_is_among_those_that_it_claims():
    rng = random.Random(4)
    atoms = ["True", "False", "'lit'", "NAME", "__virtualname__", "(False, 'why')", "(NAME, '')"]

    def expression(depth):
        if not depth or rng.random() < 0.3:
            return rng.choice(atoms)
        form = rng.choice(["({} if {} else {})", "({} and {})", "({} or {})"])
        return form.format(*(expression(depth - 1) for _ in range(3)))

    for _ in range(300):
        text = f"NAME = 'n'\n__virtualname__ = 'v'\ndef __virtual__(): return {expression(3)}"
        names = {}
        exec(text, names)
        answer = names["__virtual__"]()
        answer = answer[0] if isinstance(answer, tuple) else answer
        if answer:
            assert ("v" if answer is True else answer) in claimed_names(text.encode(), "stem"), text


IMPORTS = """
    import salt.utils.json, salt.utils.yaml, salt.utils.files, salt.utils.platform
    import salt.utils.args, salt.utils.dictupdate as dictupdate, salt.utils.path
    import salt.utils.stringutils, salt.utils.data
    from salt.exceptions import *
    from salt.ext import six
    from salt.ext.six.moves import range
    from salt.utils.decorators import depends, memoize

    try:
        import salt.cloud
    except ImportError:
        pass

    @depends("no_such_library")
    def needy(): return 1

    @depends("json", True)
    def f():
        with salt.utils.files.fopen(__opts__["roster_file"]) as file:
            roster = salt.utils.yaml.safe_load(file)
        return [
            list(roster),
            salt.utils.json.loads(salt.utils.json.dumps(__pillar__))["asn"],
            salt.utils.yaml.safe_dump({"a": (1,)}, default_flow_style=False),
            salt.utils.platform.is_proxy(),
            salt.utils.args.clean_kwargs(a=1, __pub_jid=2),
            dictupdate.merge({"a": {"b": [1]}}, {"a": {"b": [2], "c": 3}}, merge_lists=True),
            salt.utils.path.which("no-such-program"),
            salt.utils.stringutils.to_str(b"x"),
            salt.utils.data.traverse_dict_and_list({"a": [4]}, "a:0"),
            list(six.iteritems({1: 2})),
            isinstance("", six.string_types),
            issubclass(SaltInvocationError, SaltException),
            __utils__["dictupdate.update"]({}, {"a": 1}),
        ]
"""


@pytest.mark.parametrize("salt_installed", [False, True])
def test_common_imports(site, monkeypatch, salt_installed):
    if salt_installed:
        monkeypatch.setitem(sys.modules, "salt", types.ModuleType("salt"))
    before = {name for name in sys.modules if name.partition(".")[0] == "salt"}
    site.write({"_modules/site.py": IMPORTS})
    assert site.values("site.f")[0] == [
        ["r1", "r2"], 65001, "a:\n- 1\n", True, {"a": 1}, {"a": {"b": [1, 2], "c": 3}}, None, "x",
        4, [[1, 2]], True, True, {"a": 1},
    ]  # fmt: skip
    assert site.run("site.needy")["r1"].error == "needy needs no_such_library"
    assert {name for name in sys.modules if name.partition(".")[0] == "salt"} == before


NAPALM = """
    import salt.utils.napalm
    from salt.utils.napalm import proxy_napalm_wrap

    __virtualname__ = "site"
    __proxyenabled__ = ["napalm"]

    def __virtual__():
        return salt.utils.napalm.virtual(__opts__, __virtualname__, __file__)

    @proxy_napalm_wrap
    def names(**kwargs):
        replies = [
            salt.utils.napalm.call(napalm_device, "get_facts"),
            __proxy__["napalm.call"]("get_facts"),
            __salt__["net.facts"](inherit_napalm_device=napalm_device),
            {"out": napalm_device["DRIVER"].get_facts()},
            __proxy__["napalm.get_grains"](),
        ]
        prompt = __proxy__["netmiko.call"]("find_prompt")
        return {reply["out"]["hostname"] for reply in replies} | {prompt.rstrip("#")}

    def change(how):
        if how == "opts":
            __opts__["test"] = True
            return __salt__["site.change"]("netmiko")
        if how == "napalm":
            return __proxy__["napalm.call"]("load_merge_candidate", config="vlan 99")
        return __proxy__["netmiko.conn"]().send_config_set(["vlan 99"])
"""


def test_the_proxy_shares_one_session_and_obeys_the_dry_run(site, network):
    lab, _ = network(2)
    site.write({"_modules/napalm_site.py": NAPALM})
    client = site.client(devices=lab.roster() | {"fake": {"proxytype": "dummy"}})
    job = client.run("*", "site.names")
    assert {name: job[name].value for name in lab.roster()} == {n: [n] for n in lab.roster()}
    assert "needs a device with proxytype napalm" in job["fake"].error

    name = next(iter(lab.roster()))

    def has_vlan():
        return "vlan 99" in client.run(name, "net.config")[name].value["out"]["running"]

    for how, test in (("napalm", True), ("netmiko", True), ("opts", False)):
        assert "dry run" in client.run(name, "site.change", [how], test=test)[name].error
    assert not has_vlan()
    assert client.run(name, "site.change", ["netmiko"]).ok
    assert has_vlan()


def test_custom_grains(site, caplog):
    site.write({
        "_grains/a.py": "import h\ndef region(): return {'region': h.OF[__grains__['site']]}",
        "_grains/b.py": "def more(grains): return {'site': 'no', 'up': grains['region'].upper()}\n"
        "def native(ctx): return {'me': ctx.name}\ndef wrong():\n    return 1 / 0",
        "_grains/c.py": "import nope",
        "_utils/h.py": "OF = {'lon': 'uk', 'par': 'fr'}",
    })  # fmt: skip
    assert site.client().preview("region:fr", tgt_type="grain") == ["r2"]
    assert site.values("grains.item", "site", "up", "me")[0] == {
        "site": "lon", "up": "UK", "me": "r1",
    }  # fmt: skip
    assert "b.py:4: ZeroDivisionError" in caplog.text
    assert "c.py:1: ModuleNotFoundError" in caplog.text


def test_a_grain_that_takes_a_login_is_unknown_until_there_is_one(site, network):
    lab, _ = network(1)
    (name,) = lab.roster()
    site.write({
        "_grains/a.py": "def f(proxy):\n"
        "    return {'live': proxy['napalm.call']('get_facts')['out'].get('hostname')}",
        "pillar/top.sls": "base: {'*': [x]}",
        "pillar/x.sls": "seen: {{ grains.get('live', 'unset') }}",
    })  # fmt: skip
    client = site.client(devices=lab.roster())
    assert client.preview("not G@live:x", tgt_type="compound") == []
    job = client.run(f"live:{name}", "pillar.get", ["seen"], tgt_type="grain", invasive_targeting=1)
    assert job[name].value == name


def test_rosters(site):
    site.write({
        "_roster/salty.py": """
            import salt_sproxy._roster
            def targets(tgt, tgt_type="glob", **kwargs):
                pool = {name: {"proxytype": "dummy"} for name in __runner__["cmdb.names"]()}
                return salt_sproxy._roster.TGT_FUN[tgt_type](pool, tgt, opts=__opts__)
        """,
        "_roster/native.py": "from sproxy import Device\ndef devices(ctx): yield Device('n1')",
        "_roster/bad.py": "def targets(tgt, tgt_type):\n    return {}['x']",
        "_roster/none.py": "def devices(ctx): pass",
        "_roster/empty.py": "",
        "_runners/cmdb.py": "def names(): return ['s1', 's2']",
    })  # fmt: skip
    assert site.client(roster=["salty", "native"]).preview("*1") == ["s1", "n1"]
    for name, expected in [
        ("bad", r"bad\.py:2: KeyError"),
        ("none", "gave a NoneType"),
        ("empty", "must define devices"),
        ("saltyy", "did you mean 'salty'"),
    ]:
        with pytest.raises(ConfigError, match=expected):
            site.client(roster=name).preview("*")


def test_a_roster_template_calls_runners_and_the_hosts(site, monkeypatch):
    monkeypatch.setenv("EXTRA", "e1")
    site.write({
        "sproxy.yaml": "env: {driver: env}",
        "_runners/cmdb.py": "def name(n): return __salt__['cmdb.prefix']() + str(n)\n"
        "def prefix(): return 's'\ndef bad():\n    return 1 / 0",
        "_modules/site.py": "def name(n): return f'm{n}'",
        "roster": """
            {{ salt['cmdb.name'](1) }}:
            {{ salt.cmdb.name(2) }}:
            {{ salt['salt.cmd']('site.name', 1) }}:
            {{ salt.cmd('site.name', n=2) }}:
            {{ salt['environ.get']('EXTRA') }}:
            {{ salt['salt.cmd']('environ.get', 'ABSENT', 'e2') }}:
            v{{ salt['sdb.get']('sdb://env/EXTRA') }}:
            {% if 'host.name' in salt %}{{ salt['host.name']() }}:{% endif %}
        """,
    })  # fmt: skip
    client = site.client()
    assert client.preview("*") == ["s1", "s2", "m1", "m2", "e1", "e2", "ve1"]
    client.host_functions = {"host.name": lambda: "h1", "cmdb.name": lambda n: "never"}
    assert client.preview("*")[::7] == ["s1", "h1"]
    for call, expected in [
        ("salt['cmdb.bad']()", r"roster:1: cmdb\.bad failed: .*cmdb\.py:4: ZeroDivisionError"),
        ("salt['cmdb.nam'](1)", r"roster:1: .*did you mean 'cmdb\.name'"),
        ("salt['salt.cmd']('cmd.run', 'true')", r"roster:1: .*cmd\.run needs a device"),
    ]:
        with pytest.raises(ConfigError, match=expected):
            site.write({"roster": f"{{{{ {call} }}}}:"}).client().preview("*")


def test_pillar_and_device_templates_call_modules(site):
    site.write({
        "_modules/site.py": "def up(): return __grains__['site'].upper()\n"
        "def show(ctx): return ctx.render('{{ salt.site.up() }} {{ salt.grains.get(\"os\") }}')",
        "_utils/h.py": "def f(): return __opts__['id']",
        "pillar/top.sls": "base: {'*': [a, b]}",
        "pillar/a.sls": "a: {{ salt['site.up']() }}",
        "pillar/b.sls": """\
            #!py
            import h, salt.utils.json
            def run():
                return {"b": [h.f(), __utils__["h.f"](), __salt__["site.up"](), grains["os"]]}
        """,
    })  # fmt: skip
    assert site.values("site.show") == ["LON eos", "PAR junos"]
    assert site.values("pillar.item", "a", "b")[1] == {
        "a": "PAR",
        "b": ["r2", "r2", "PAR", "junos"],
    }


def test_a_runner_starts_jobs_and_a_dry_run_carries_through(site):
    site.write({
        "_runners/fleet.py": """
            def salty(**kwargs):
                return __salt__["proxy.execute"]("site:par", "site.dry", tgt_type="grain")

            def native(ctx, test=False):
                return ctx.call("proxy.execute_devices", ["r2"], "site.dry")
        """,
        "_modules/site.py": "def dry(ctx): return ctx.test\n"
        "def ask(): return __runner__['fleet.salty']()",
        "loop": "{{ salt['proxy.execute']('*', 'test.ping') }}",
    })  # fmt: skip
    for name in ("fleet.salty", "fleet.native"):
        ctx = site.client().context()
        assert ctx.call(name, test=True) == {"r2": True}
        assert ctx.call(name) == {"r2": False}
        assert site.client(test=True).context().call(name) == {"r2": True}
    assert site.values("site.ask") == [{"r2": False}] * 2
    assert site.values("site.ask", test=True) == [{"r2": True}] * 2
    with pytest.raises(ConfigError, match="while it is listing them"):
        site.client(roster_file="loop").preview("*")


def test_virtual_may_rest_on_a_helper_that_reads_the_device(site):
    module = "def __virtual__(): return 'eos.f' in __utils__\ndef f(): return 1"
    site.write({
        "_utils/eos.py": "def __virtual__(): return __grains__.get('os') == 'eos'\ndef f(): pass",
        "_modules/a.py": module,
        "_modules/b.py": module,
        "_modules/both.py": "def f(): return 'a.f' in __salt__, 'b.f' in __salt__",
    })  # fmt: skip
    assert site.values("both.f") == [[True, True], [False, False]]


def test_salts_keywords_work_or_are_refused(site):
    text = """
        import salt.utils.data
        def find():
            return salt.utils.data.traverse_dict_and_list(__pillar__, key="asn")
        def render():
            return __salt__["file.apply_template_on_contents"]("x", saltenv="prod")
        """
    site.write({"_modules/site.py": text})
    assert site.values("site.find") == [65001, 65002]
    assert "--saltenv prod" in site.run("site.render")["r1"].error
