"""Reactor files: Salt's forms work, and an event's text stays text."""

import random

import pytest

from sproxy.cli.diagnosis import attempt
from sproxy.server.bus import Event
from sproxy.server.reactor import rules
from sproxy.server.reactor.guard import MAX_CHAIN, MAX_WAITING, Guard
from sproxy.server.reactor.reactions import Reaction
from sproxy.server.reactor.simulation import simulate

X = "{{ data['data']['x'] }}"


@pytest.fixture
def react(folder):
    def run(sls, x=None, **files):
        ctx = folder("reactor: [{'t/*': salt://r.sls}]", {"r.sls": sls, **files})
        return list(simulate(ctx, Event("t/1", "r1", {"x": x})))

    return run


def local(*lines, fun="test.arg", tgt="r1"):
    return "\n".join(["go:", f"  local.{fun}:", f"    - tgt: {tgt}", *(f"    {x}" for x in lines)])


@pytest.mark.parametrize(
    "body",
    [
        "local.test.arg: [tgt: r1, arg: [a], kwarg: {k: 1}]",
        "local.test.arg: {tgt: r1, arg: [a, k=1]}",
        "cmd.test.arg: [tgt: 'site:lon', expr_form: grain, args: [a, k: 1]]",
        "runner.proxy.execute: [tgt: r1, salt_function: test.arg, args: [a], k: 1]",
        "runner.proxy.execute: [args: [tgt: r1, salt_function: test.arg, args: [a], k: 1]]",
        "runner.proxy.execute: [arg: [r1, test.arg], kwarg: {args: [a], k: 1, sync_all: true}]",
        "runner.proxy.execute_devices: [minions: [r1], salt_function: test.arg, args: [a], k: 1]",
    ],
)
def test_salts_forms(react, body):
    (found,) = react(f"go:\n  {body}")
    assert [found.get(k) for k in ("fun", "devices", "arg", "kwarg")] == [
        "test.arg", ["r1"], ["a"], {"k": 1},
    ], found  # fmt: skip


@pytest.mark.parametrize(
    ("written", "x", "wanted"),
    [
        (X, 10, 10),
        (f"'{X}'", 10, "10"),
        (X, "010", "010"),
        ("{{ data.x | upper }}-{{ tag.split('/')[1] }}", "a", "A-1"),
        ("{{ data.x | json }}", {"a": [1, None]}, {"a": [1, None]}),
        ("{{ data.x | yaml_dquote }}", 'a"b', 'a"b'),
        ("{% if data.x > 3 %}big{% else %}small{% endif %}", 4, "big"),
        ("[{% for v in data.x %}{{ v }},{% endfor %}]", ["a, b", "]"], ["a, b", "]"]),
        ("{% set y %}<{{ data.x }}>{% endset %}{{ y }}", "a: b", "<a: b>"),
        ("{% macro m(v) %}[{{ v }}]{% endmacro %}{{ m(data.x) | trim }}", "a, b", ["a, b"]),
        ("{% set l = [] %}{% set m = l %}{% do m.append(data.x) %}{{ l[0] }}", "[a]", "[a]"),
        ("{% set l = [] %}{% set _ = l | method_call('append', data.x) %}{{ l[0] }}", "[a]", "[a]"),
        (
            "{% set l = [[]] %}{% set _ = l | map('method_call', 'append', data.x) | list %}"
            "{{ l[0][0] }}",
            "[a]",
            "[a]",
        ),
        (
            "{% set d = {} %}{% set _ = d | append_dict_key_value('k', data.x) %}{{ d.k[0] }}",
            "[a]",
            "[a]",
        ),
        ("{% set n = namespace(v=1) %}{% set n.v = data.x %}{{ n.v }}", "[a]", "[a]"),
        ("{% with v = data.x %}{{ v }}{% endwith %}", "[a]", "[a]"),
        ("{% set v = data.x %}{% include 'part' %}", "[a]", "[a]"),
        ("{{ data['data']['id'] }} {{ data.data | join }}", 0, "r1 x"),
        ("{{ data.data }}", 0, {"x": 0}),
        ("{{ data.id }} {{ salt['config.get']('timeout') }}", 0, "r1 60"),
    ],
)
def test_values(react, written, x, wanted):
    part = "{% if false %}{% set v = 1 %}{% endif %}{{ v }}"
    (found,) = react(local("- kwarg:", f"    k: {written}"), x, part=part)
    assert found.get("kwarg") == {"k": wanted}, found


def test_any_text_arrives_unchanged_and_selects_nothing_more(folder):
    forms = {
        "glob": f"r{X}", "list": X, "pcre": f"r{X}", "grain": f"site:{X}",
        "grain_pcre": f"site:{X}", "compound": f"G@site:{X} or r{X} or L@{X}", "ipcidr": X,
    }  # fmt: skip
    files = {f"{kind}.sls": local(f"- tgt_type: {kind}", tgt=tgt) for kind, tgt in forms.items()}
    files["z.sls"] = local("- arg:", f"  - {X}", f"  - 'a {X}'", "  - |-", f"    {X}!")
    ctx = folder("reactor: [{t: '*.sls'}]", files)
    pieces = [*"*?[]|.,:'\"#\n \\-(){!", "\n- tgt: r2", " or ", ".*", "\ue000", "0.0.0.0/0"]
    rng = random.Random(7)
    for _ in range(25):
        x = "".join(rng.choices(pieces, k=rng.randint(1, 4)))
        found = list(simulate(ctx, Event("t", "r1", {"x": x})))
        assert not any(each.get("devices") for each in found[:-1]), x
        assert found[-1].get("arg") == [x, f"a {x}", f"{x}!"] or "{{" in x or "{#" in x


@pytest.mark.parametrize(
    ("tgt", "kind", "x", "devices"),
    [
        (X, "glob", "r1", ["r1"]),
        (X, "glob", "*", None),
        (X, "glob", ["r1", "r2"], ["r1", "r2"]),
        (f"{X}*", "glob", "r1", ["r1", "r10"]),
        (f"{X}*", "glob", "", None),
        (f"{X}*", "glob", " ", None),
        (f"r{X}", "glob", "[12]", None),
        (X, "list", "r1,r2", None),
        (f"r2,{X}", "list", "r1", ["r1", "r2"]),
        (X, "pcre", "r1", ["r1"]),
        (X, "pcre", ".*", None),
        (f"site:{X}", "grain", "lon", ["r1"]),
        (f"site:{X}", "grain", "*", None),
        (X, "grain", "site:lon", None),
        (f"site:{X}", "grain_pcre", "lon", ["r1"]),
        (f"r* and G@site:{X}", "compound", "par", ["r2"]),
        (f"r* and G@site:{X}", "compound", "par or *", None),
        (f"{X} r1", "compound", "not", None),
        (X, "compound", "G@site:lon", None),
        (f"L@{X}", "compound", "r1,r2", None),
        (X, "ipcidr", "192.0.2.2", ["r2"]),
        (X, "ipcidr", "0.0.0.0/0", None),
        (X, "nodegroup", "all", None),
        ("{% set t = 'r1*' %}{{ t }}", "glob", 0, ["r1", "r10"]),
        ("{{ {'a': 'r1*'}[data.x] }}", "glob", "a", ["r1", "r10"]),
    ],
)
def test_targets(react, tgt, kind, x, devices):
    (found,) = react(local(f"- tgt_type: {kind}", tgt=tgt), x)
    assert found.get("devices") == devices and ("error" in found) == (devices is None)


@pytest.mark.parametrize(
    ("sls", "x", "why"),
    [
        (local(fun=X), "test.ping", "cannot choose the function"),
        (f"a:\n runner.proxy.execute:\n  tgt: r1\n  salt_function: {X}", "test.ping", "function"),
        (local(f"- tgt_type: {X}"), "pcre", "tgt_type"),
        (local(f"- kwarg: {X}"), {"test": False}, "keys"),
        (local(f"- arg: {X}"), ["a"], "whole list"),
        (local(f"- timeout: {X}"), 1, "settings"),
        (local("- arg:", f"  - {X}{X}"), "{", "Jinja"),
        (local("- arg:", f"  - {X}"), "sdb://env/X", "sdb"),
        (local("- arg:", f"  - template_source={X}", fun="net.load_template"), "a", "variable"),
        (
            local("- arg:", f"  - text=vlan {X}", fun="net.load_config"),
            "1\nno vlan 2",
            "line break",
        ),
        (local("- arg:", "  - {{ salt['proxy.execute']('*', 'test.ping') }}"), 0, "proxy.execute"),
        (
            local("- arg:", "  - text=enable secret {{ data.x.password }}", fun="net.load_config"),
            {"password": "hush-hush"},
            "masked secret",
        ),
        (local("- arg:", f"  - text=ntp server {X}", fun="net.load_config"), None, "is null"),
        (local("- arg:", "  - {{ data.y }}"), 0, "r.sls:5"),
    ],
)
def test_refusals(react, sls, x, why):
    (found,) = react(sls, x)
    assert why in found["error"] and "fun" not in found


@pytest.mark.parametrize(
    ("config", "sls", "why"),
    [
        ("reactor: x", "", "sproxy.yaml:1: reactor: must be a map or a list of maps"),
        (
            "reactor:\n- a:\n  - r.sls\n  - no.sls",
            "",
            "sproxy.yaml:4: reactor: a: there is no file",
        ),
        ("reactor:\n  a:\n    sls: r.sls\n    debounce: x", "", ":4: reactor: a: debounce: must"),
        ("reactor: {a: }", "", "names no file"),
        ("reactor: {a: r.sls}", "\n{% if %}", "r.sls:2"),
        ("reactor: {a: r.sls}", "{% include data.x %}", "cannot choose a file"),
        ("reactor: {a: r.sls}", "{% filter replace('a', data.x) %}a{% endfilter %}", "block"),
        ("reactor: {a: r.sls}", "#!py", "remove the '#!' line"),
        ("reactor: {a: r.sls}", local(fun="net.fax"), "net.facts"),
        ("reactor: {a: r.sls}", "a: {wheel.key.accept: []}", "use local.FUNCTION"),
        ("reactor: {a: r.sls}", "a: {local.test.ping: []}", "has no target"),
    ],
)
def test_check(folder, config, sls, why):
    (problem,) = attempt(rules.check, folder(config, {"r.sls": sls}))
    assert why in problem


RULE = rules.Rule("*", (), debounce=1, limit=2)


def job(argument, target="r1"):
    return Reaction("f", "n", "test.arg", target, "glob", [argument], {}, {})


def test_a_flap_ends_on_its_last_state():
    guard = Guard()
    for at, state in enumerate(["down", "up", "down"]):
        assert not guard.offer(job(state), RULE, "t", (), at / 10)
    assert guard.take(1, bool) is None and guard.take(2, lambda _: False) is None
    taken = [guard.take(2, bool) for _ in range(2)]
    assert [each.reaction.args for each in taken] == [["up"], ["down"]] and not len(guard)


def test_an_endless_stream_still_runs():
    guard = Guard()
    for at in range(21):
        guard.offer(job(1), RULE, "t", (), at / 2)
        assert (guard.take(at / 2, bool) is not None) == (at == 20)


def test_limits():
    guard = Guard()

    def runs(argument, now):
        guard.offer(job(argument), RULE, "t", (), now)
        return not guard.admit(guard.take(now + 1, bool), now)

    assert [runs(0, now) for now in (0, 1, 2, 61)] == [True, True, False, True]
    assert sum(runs(n, 200) for n in range(50)) == 20
    assert "loop" in guard.offer(job(1), RULE, "t", ("f: n",), 0)
    assert "chain" in guard.offer(job(1), RULE, "t", ("x",) * MAX_CHAIN, 0)
    refused = [guard.offer(job(n), RULE, "t", (), 0) for n in range(MAX_WAITING + 1)]
    assert refused[-1] and len(guard) == MAX_WAITING
