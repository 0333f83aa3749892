"""SLS forms, requisites and faults, on a dummy device."""

import itertools
import json
import random

import pytest

from sproxy import Client
from sproxy.core.drift import state_results
from sproxy.states.engine.check import states as check

MARKER = """
def touch(ctx, name):
    (ctx.config.folder / "touched").touch()
    return {"name": name, "result": True, "changes": {"touched": True}, "comment": ""}
"""
OUTCOMES = """
changed: test.succeed_with_changes
clean: test.nop
broken: test.fail_without_changes
"""


def test_a_result_has_salts_shape(site):
    site.apply("hello:\n  test.succeed_with_changes:\n    - name: world\n")
    ((tag, state),) = site.result.value.items()
    assert tag == "test_|-hello_|-world_|-succeed_with_changes"
    keys = "name changes result comment __sls__ __run_num__ start_time duration __id__"
    assert set(state) == set(keys.split())
    assert (state["name"], state["__sls__"], state["__run_num__"]) == ("world", "main", 0)


def test_every_form_of_declaration(site):
    site.apply("""
        short: test.nop
        bare:
          test.nop:
        long:
          test:
            - show_notification
            - text: 10.10
        007:
          test.show_notification:
            - text: common
            - names:
              - one
              - two:
                - text: own
    """)
    found = [(s["__id__"], s["name"], s["comment"]) for s in state_results(site.result.value)]
    assert found == [
        ("short", "short", "Success!"),
        ("bare", "bare", "Success!"),
        ("long", "long", "10.10"),
        ("007", "one", "common"),
        ("007", "two", "own"),
    ]


def test_order(site):
    orders = {"z": "last", "y": -1, "x": -2, "plain": None, "c": 20, "b": 3, "a": "first"}
    text = {id_: {"test.nop": [{"order": order}]} for id_, order in orders.items()}
    assert list(site.apply(json.dumps(text))) == ["a", "b", "c", "plain", "x", "y", "z"]


def test_include_extend_and_exclude(site):
    site.write(
        {
            "ntp/init.sls": "include: [.peers, .old]\nntp: {test.show_notification: [text: a]}",
            "ntp/peers.sls": "include: [..main]\npeers-{{ slspath }}: test.nop\nunwanted: test.nop",
            "ntp/old.sls": "old: test.nop",
        }
    )
    states = site.apply("""
        mine: test.nop
        include: [ntp]
        extend:
          ntp:
            test:
              - text: b
              - require: [mine]
        exclude: [{sls: ntp.old}, {id: unwanted}]
    """)
    assert list(states) == ["peers-ntp", "mine", "ntp"]
    assert states["ntp"]["comment"] == "b"
    for name in ("ntp.peers", "ntp/peers"):
        assert list(site.apply(exclude=name)) == ["mine", "ntp"]
    assert "did you mean 'ntp.peers'" in site.run("state.apply", "main", exclude="ntp.peer").error


def test_top_file_and_pillar_override(site):
    site.write(
        {
            "top.sls": "base:\n  '*': [a]\n  'I@tier:gold': [b]\n  'sw*': [absent]\n",
            "a.sls": "a-{{ pillar.n.x }}-{{ salt['pillar.get']('n:y') }}: test.nop",
            "b.sls": "b: test.nop",
            "pillar/top.sls": "base: {'*': [data]}",
            "pillar/data.sls": "n: {x: 1, y: 2}",
        }
    )

    def ids(*args, **kwargs):
        return [state["__id__"] for state in state_results(site.run(*args, **kwargs).value)]

    assert ids("state.apply") == ids("state.highstate") == ["a-1-2"]
    assert ids("state.apply", pillar={"n": {"y": 3}, "tier": "gold"}) == ["a-1-3", "b"]
    assert ids("state.sls", "b, a") == ["b", "a-1-2"]
    assert site.run("state.show_top").value == {"base": ["a"]}


def test_single_sls_id_and_show_sls(site):
    site.write({"main.sls": "a: test.nop\nb: test.nop\nc: {test.nop: [require: [a]]}"})
    assert [s["__id__"] for s in site.run("state.sls_id", "c", "main").value.values()] == ["a", "c"]
    shown = site.run("state.show_sls", "main").value
    assert shown["c"] == {"__sls__": "main", "__env__": "base", "test": [{"require": ["a"]}, "nop"]}
    result = site.run("state.single", "test.fail_without_changes", "x", comment="no")
    assert (result.status, result.error) == ("failed", "1 of 1 states failed; x: no")


@pytest.mark.parametrize(
    ("requisite", "ran", "result"),
    [
        ("require: [changed, test: clean]", True, True),
        ("require: [clean, id: broken]", False, False),
        ("require: [test: c*]", True, True),
        ("require: [test: '*']", False, False),
        ("require: [sls: outcomes]", False, False),
        ("require: [sls: wrapper]", False, False),
        ("require_any: [broken, clean]", True, True),
        ("require_any: [broken]", False, False),
        ("onchanges: [clean, changed]", True, True),
        ("onchanges: [clean]", False, True),
        ("onchanges: [changed, broken]", False, False),
        ("onchanges_any: [changed, broken]", True, True),
        ("onfail: [clean, broken]", True, True),
        ("onfail: [clean]", False, True),
        ("onfail_all: [clean, broken]", False, True),
        ("onfail_all: [broken]", True, True),
        ("watch: [broken]", False, False),
        ("onlyif: [{fun: grains.get, args: [id]}]", True, True),
        ("onlyif: [{fun: grains.get, key: absent}]", False, True),
        ("unless: [{fun: grains.items, get_return: id}]", False, True),
        ("unless: [{fun: test.ping}, {fun: grains.get, key: absent}]", True, True),
    ],
)
@pytest.mark.parametrize("test", [False, True])
def test_requisites(site, requisite, ran, result, test):
    site.write({"outcomes.sls": OUTCOMES, "wrapper.sls": "include: [outcomes]"})
    text = f"include: [wrapper]\nit:\n  test.nop:\n    - order: first\n    - {requisite}\n"
    state = site.apply(text, test=test)["it"]
    assert (state.get("__state_ran__", True), state["result"]) == (ran, result)


def test_in_forms(site):
    states = site.apply("""
        a: test.nop
        b: test.nop
        c: test.nop
        x: {test.fail_without_changes: [require_in: [a], onfail_in: [test: b]]}
        y: {test.nop: [onchanges_in: [c]]}
    """)
    assert list(states) == ["x", "a", "b", "y", "c"]
    assert states["a"]["comment"] == "One or more requisite failed: main.x"
    assert [states[id_].get("__state_ran__", True) for id_ in "abc"] == [False, True, False]


def test_failhard_reports_what_it_left_out(site):
    states = site.apply("a: {test.fail_without_changes: [failhard: true]}\nb: test.nop")
    assert (states["b"]["result"], states["b"]["__state_ran__"]) == (False, False)


@pytest.mark.parametrize("seed", range(10))
def test_any_acyclic_graph_runs_each_state_once_after_its_requisites(site, seed):
    rng = random.Random(seed)
    ids = [f"s{n}" for n in range(30)]
    edges = [pair for pair in itertools.combinations(ids, 2) if rng.random() < 0.1]
    items = {id_: [{"order": rng.choice([None, 1, 5, "last"])}] for id_ in rng.sample(ids, 30)}
    for earlier, later in edges:
        if rng.random() < 0.5:
            items[later].append({"require": [earlier]})
        else:
            items[earlier].append({"require_in": [later]})
    ran = list(site.apply(json.dumps({id_: {"test.nop": v} for id_, v in items.items()}, indent=1)))
    assert sorted(ran) == sorted(ids)
    assert all(ran.index(earlier) < ran.index(later) for earlier, later in edges)


def test_a_long_chain_does_not_recurse(site):
    chain = "".join(f"s{n}: {{test.nop: [require: [s{n + 1}]]}}\n" for n in range(1500))
    assert next(iter(site.apply(chain + "s1500: test.nop"))) == "s1500"


CONFIG = "x:\n  netconfig.managed:\n    - template_source: ntp server 192.0.2.1\n    - "


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x: netconfig.manged", "main.sls:2: x: there is no function 'netconfig.manged'; did you"),
        ("x: {test: []}", "names no function"),
        ("x: {test.nop: [colour: red]}", "has no argument 'colour'"),
        ("x: {test.show_notification: []}", "missing a required argument: 'text'"),
        ("x: {test.nop: {name: y}}", "must be a list"),
        ("x: {test.nop: ['name:y']}", "with a space after"),
        ("x: {test.nop: [name: y, name: z]}", "name is given twice"),
        ("x: {test.nop: [names: [y, y]]}", "'y' is given twice"),
        ("x: {test.nop: [order: soon]}", "order must be"),
        ("x: {test.nop: [order: [1]]}", "order must be"),
        ("x:", "must have a state"),
        ("x: {test.nop: [require: [frist]]}", "no state 'frist'; did you mean 'first'?"),
        ("x: {test.nop: [require: [test: first]]}", "did you mean 'marker: first'?"),
        ("x: {test.nop: [require: [sls: other]]}", "'other' is not in this run"),
        ("x: {test.nop: [onchanges: [test: z*]]}", "no test state 'z*'"),
        ("x: {test.nop: [onchanges: []]}", "names no state"),
        ("x: {test.nop: [require: [x]]}", "cycle: 'x'"),
        ("x: {test.nop: [require: [y], onfail_in: [y]]}\ny: test.nop", "main.sls:2) needs 'y' ("),
        ("include: [absent]", "main.sls:2: there is no SLS 'absent'"),
        ("extend: {y: {test: []}}", "cannot extend 'y'"),
        ("x: {{ pillar.absent }}", "main.sls:2"),
        (
            "x: {netconfig.managed: [template_source: \"{{ '{{' }} nope }}\"]}",
            "'nope' is undefined",
        ),
        ("x: {netconfig.managed: [template_name: salt://no.j2]}", "no such file"),
        ("x: netconfig.managed", "give template_name"),
        (CONFIG + "context:\n      vlan: 1", "indent the lines"),
        (CONFIG + "unless: test -f /x", "runs no shell command"),
        (CONFIG + "onlyif: [fun: test.pnig]", "did you mean 'test.ping'"),
        (CONFIG + "prereq: [first]", "prereq is not supported"),
        (CONFIG + "retry: true", "never retried"),
        (CONFIG + "requires: [first]", "did you mean 'require'"),
        (CONFIG + "revertin: 5m", "did you mean 'revert_in'"),
        (CONFIG + "revert_in: soon", "revert_in must be"),
        (CONFIG + "commit_in: 5m", "commit_in is refused"),
        (CONFIG + "replace: maybe", "replace must be true or false"),
        (CONFIG + "aggregate: maybe", "aggregate must be true or false"),
        ("x: {netconfig.replace_pattern: [pattern: '(', repl: y]}", "main.sls:2: x: "),
        ("x: {netconfig.replace_pattern: [pattern: a, repl: b, cuont: 1]}", "'count'"),
        ("x: netconfig.saved", "absolute path"),
        ("x: {netntp.managed: [servers: 192.0.2.1]}", "must be a list"),
        ("x: netusers.managed", "would remove every account"),
        ("x: {module.run: [name: net.rolback]}", "did you mean 'net.rollback'"),
    ],
)
def test_a_fault_stops_the_device_before_any_state_runs(site, text, said):
    site.write({"_states/marker.py": MARKER, "main.sls": f"first: marker.touch\n{text}\n"})
    result = site.run("state.apply", "main")
    assert result.status == "failed" and said in result.error
    assert len(result.value) == 1 and said in result.value[0]
    assert not (site.folder / "touched").exists()


def test_a_duplicate_id_names_both_files(site):
    site.write({"a.sls": "\nntp: test.nop", "b.sls": "ntp: test.nop"})
    (reason,) = site.run("state.apply", "a,b").value
    assert "a.sls:2" in reason and "b.sls:1" in reason


def test_an_empty_name_never_means_the_highstate(site):
    site.write({"top.sls": "base: {'*': [a]}", "a.sls": "a: test.nop"})
    assert site.run("state.apply", "").value == ["the name of the SLS file is empty"]


def test_custom_states_that_misbehave_fail_alone(site):
    source = "def raises(name): raise KeyError('k')\ndef vague(name): return True\n"
    site.write({"_states/bad.py": source})
    states = site.apply("a: bad.raises\nb: bad.vague\nc: test.nop")
    assert [state["result"] for state in states.values()] == [False, False, True]
    assert "KeyError" in states["a"]["comment"] and "must return a map" in states["b"]["comment"]


def test_watch_and_module_run(site):
    source = """
        def up(name): return {"name": name, "result": True, "changes": {}, "comment": ""}
        def mod_watch(name, sfun): return {**up(name), "changes": {"restarted": sfun}}
    """
    site.write({"_states/service.py": source})
    text = """
        a: test.succeed_with_changes
        b: {service.up: [watch: [a]]}
        c: {module.run: [test.echo: [hello], onchanges: [b]]}
    """
    states = site.apply(text)
    assert states["b"]["changes"] == {"restarted": "up"}
    assert states["c"]["changes"] == {"test.echo": "hello"}
    assert site.apply(test=True)["c"]["comment"] == "Would call test.echo."


def test_the_checker_groups_devices_and_contacts_none(site):
    site.write(
        {
            "roster": "r1: {proxytype: dummy}\nr2: {proxytype: dummy}\nsw: {driver: ios, host: ''}",
            "top.sls": "base: {'r*': [a], sw: [b]}",
            "a.sls": "a: test.nopp",
            "b.sls": "b-{{ grains.serial }}: test.nop",
        }
    )
    ctx = Client(site.folder, no_connect=True).context()
    (problem,) = check(ctx)
    assert "did you mean 'test.nop'? (for r1 and 1 more)" in problem
    assert "take a login" in ctx.notices[0]


def test_a_top_option_that_lacks_its_space_is_not_taken_for_a_name(site):
    site.write({"top.sls": "base:\n  'role:router':\n    - match:\xa0grain\n    - a\n"})
    assert "plain space" in site.run("state.apply").error


def test_show_sls_hides_communities(site):
    text = "x: {netsnmp.managed: [config: {community: {s3cr3t-a: {}, s3cr3t-b: {mode: rw}}}]}"
    site.write({"roster": "router1: {driver: ios, host: 127.0.0.1}", "main.sls": text})
    shown = site.run("state.show_sls", "main", settings={"no_connect": True}).value
    assert "s3cr3t" not in str(shown) and len(shown["x"]["netsnmp"][0]["config"]["community"]) == 2


@pytest.mark.parametrize("test", [False, True])
def test_opts_tell_the_device_and_whether_this_is_a_dry_run(site, test):
    assert list(site.apply("{{ opts.id }}-{{ opts.test }}: test.nop", test=test)) == [
        f"router1-{test}"
    ]
