"""`sproxyctl run` and `check`, and `sproxy` with extensions, as processes."""

import json
import socket

import pytest

from sproxy.core.errors import cannot_import

RUNNERS = {
    "_runners/cmdb.py": '''
        def add(a: int, b: int = 0):
            """Add two numbers."""
            print("noise")
            return {"sum": a + b, "password": "hunter22"}

        def native(ctx): return list(ctx.inventory.devices)
        def refuses(): return {"result": False, "comment": "closed"}
        def raises(): return 1 / 0
    '''
}


def test_run(site):
    site.write(RUNNERS)
    done = site.command("sproxyctl", "run", "cmdb.add", "--out", "json", "1", "b=2")
    assert (done.returncode, json.loads(done.stdout)) == (0, {"sum": 3, "password": "********"})
    assert "noise" in done.stderr
    assert site.command("sproxyctl", "run", "cmdb.native").stdout == "- r1\n- r2\n"
    assert "- cmdb.add\n" in site.command("sproxyctl", "run").stdout
    assert "Add two numbers." in site.command("sproxyctl", "run", "-d", "cmdb").stdout


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("cmdb.refuses", 1, "cmdb.refuses failed: closed"),
        ("cmdb.raises", 1, "cmdb.py, line 9"),
        ("proxy.execute * cmd.run args=[true]", 1, "2 of 2 devices are not ok"),
        ("proxy.execute * state.apply mods=absent", 1, "2 of 2 devices are not ok"),
        ("proxy.execute r1 test.ping minions=r2", 1, "is for proxy.execute_devices"),
        ("cmdb.ad", 2, "did you mean 'cmdb.add'"),
        ("cmdb.add x", 2, "must be a whole number"),
        ("cmdb.add 1 test=true", 2, "no dry run"),
    ],
)
def test_run_failures(site, words, code, said):
    done = site.write(RUNNERS).command("sproxyctl", "run", *words.split())
    assert done.returncode == code
    assert said in done.stderr
    assert "Traceback" not in done.stderr


def test_a_nested_job_with_failures_is_a_value_to_salt_style_code(site):
    source = "def f(): return __salt__['proxy.execute']('r1', 'state.apply', mods='absent')"
    ctx = site.write({"_runners/nest.py": source}).client().context()
    assert "there is no SLS" in ctx.call("nest.f")["r1"][0]
    template = "{{ salt['proxy.execute']('r1', 'state.apply', mods='absent').r1 }}"
    assert "there is no SLS" in ctx.templates.render(template, ctx.template_variables())


def test_check_passes_a_good_folder_and_contacts_nothing(site):
    with socket.create_server(("127.0.0.1", 0)) as server:
        site.write({
            "roster": f"r1: {{driver: ios, host: 127.0.0.1, port: {server.getsockname()[1]}}}",
            "pillar/top.sls": "base: {'*': [x]}",
            "pillar/x.sls": "model: {{ grains.model }}",
            "_modules/site.py": "def __virtual__(): return __grains__['model'] == 'x'",
            "_grains/live.py": "def f(ctx): return ctx.napalm.get_facts()",
        })  # fmt: skip
        done = site.command("sproxyctl", "check")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (done.returncode, done.stdout) == (0, f"{site.folder}: 1 device, no problems\n")


def test_check_lists_every_problem(site):
    site.write({
        "sproxy.yaml": "roster: [file, gone]\nrunner: locl\noutput: jsn\nnodegroups: {g: 'a and'}",
        "roster": """
            r1: {driver: ioss, password: hunter22}
            r2: {proxytype: netmiko, device_type: cisco_iso}
            r3: {proxytype: dummy}
            r4: {driver: ios, port: hunter22}
        """,
        "pillar/top.sls": "base: {r3: [x]}",
        "pillar/x.sls": "a: 1\nb: {{ nope }}",
        "_modules/a.py": "import nope",
        "_runners/b.py": "def f(:",
        "_returners/c.py": "def __virtual__(): return False, 'no database'",
        "_grains/d.py": "def f(): return 1 / (__grains__['id'] != 'r1') and {}",
        "_grains/e.py": "import nope",
        "_utils/pkg/deep.py": "\n1 / 0",
    })  # fmt: skip
    done = site.command("sproxyctl", "check")
    assert done.returncode == 2
    for part in (
        "'locl'", "'jsn'", "'gone'", "nodegroup 'g'", "'ioss'", "'cisco_iso'", "x.sls:2",
        "r4: port", "a.py:1", "b.py:1", "no database", "deep.py:2", "d.py:1", "e.py:1",
    ):  # fmt: skip
        assert done.stdout.count(part) == 1, (part, done.stdout)
    assert "14 problems" in done.stderr
    assert "hunter22" not in done.stdout


def test_a_module_runs_from_the_command_line(site):
    site.write({"more/site.py": "def rack(): return 12, __grains__['id']"})
    done = site.command("sproxy", "*", "site.rack", "-m", site.folder / "more", "--out", "json")
    assert json.loads(done.stdout) == {"r1": [12, "r1"], "r2": [12, "r2"]}


def test_a_napalm_that_cannot_be_imported_fails_only_its_devices(site, network):
    lab, _ = network(1)
    (entry,) = lab.roster().values()
    site.write({
        "stub/napalm/__init__.py": "raise ImportError('No module named lxml', name='lxml')",
        "roster": json.dumps({"real": entry, "fake": {"proxytype": "dummy"}}),
    })  # fmt: skip
    done = site.command("sproxy", "*", "test.ping", "--out", "json", path=site.folder / "stub")
    values = json.loads(done.stdout)
    assert (done.returncode, values["fake"]) == (1, True)
    assert "No module named lxml" in values["real"]["comment"]
    assert "pip install --upgrade lxml" in values["real"]["comment"]
    assert "Traceback" not in done.stderr
    checked = site.command("sproxyctl", "check", path=site.folder / "stub")
    assert "real: napalm cannot be imported: No module named lxml" in checked.stdout


@pytest.mark.parametrize(
    ("module", "advice"),
    [
        ("jnpr.junos", "`pip install --upgrade junos-eznc`"),
        ("sproxy.x", "reinstalling what gives sproxy"),
    ],
)
def test_a_modules_name_is_not_taken_for_a_packages(module, advice):
    assert cannot_import("napalm", ImportError("gone", name=module)).endswith(advice)


def test_a_retcode_in_the_context_is_a_failure(site):
    code = """
        def f():
            __context__["retcode"] = int(__opts__["id"] != "r1")
            return "as it is"
    """
    job = site.write({"_modules/site.py": code, "_runners/site.py": code}).run("site.f")
    assert [(r.status, r.value) for r in job.values()] == [
        ("ok", "as it is"),
        ("failed", "as it is"),
    ]
    done = site.command("sproxyctl", "run", "site.f")
    assert done.returncode == 1 and "retcode to 1" in done.stderr


def test_a_salt_style_returner_finds_its_options(site):
    (site.folder / "sproxy.yaml").unlink()
    master = "note.a: flat\nnote: {b: nested, c: usual}\nalt.note.c: other\nnote.d: usual"
    site.write({"master": master, "_returners/note.py": """
        import salt.returners, salt.utils.jid, salt.utils.json
        from salt._compat import ipaddress
        from salt.defaults import DEFAULT_TARGET_DELIM

        def returner(ret):
            options = salt.returners.get_returner_options(
                "note", ret, {key: key for key in "abcdef"}, defaults={"e": 5},
                __salt__=__salt__, __opts__=__opts__,
            )
            rest = __salt__["config.option"]("note.a"), len(salt.utils.jid.gen_jid(__opts__))
            with open(__file__ + ".json", "w") as file:
                file.write(salt.utils.json.dumps([options, *rest], sort_keys=True))
    """})  # fmt: skip
    flags = ["--return", "note", "--return-config", "alt", "--return-kwargs", "{d: 4}"]
    assert site.command("sproxy", "r1", "test.ping", *flags).stderr == ""
    assert (site.folder / "_returners" / "note.py.json").read_text() == (
        '[{"a": "flat", "b": "nested", "c": "other", "d": 4, "e": 5}, "flat", 20]'
    )
