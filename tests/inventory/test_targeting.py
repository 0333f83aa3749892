import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from sproxy.core.errors import UsageError
from sproxy.inventory.targeting import ENGINES

SALT = Path(__file__).parents[1] / "data" / "salt"
CASES = json.loads((SALT / "targeting.json").read_text())
TYPES = {"": "glob", "C": "compound", **ENGINES}


@pytest.fixture
def fleet(site):
    nodegroups = (SALT / "master.yaml").read_text()
    return site.write({"roster": (SALT / "fleet.yaml").read_text(), "sproxy.yaml": nodegroups})


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['flag']} {case['expression']}")
def test_conformance(fleet, case):
    target = (case["expression"], TYPES[case["flag"][1:]], case.get("delimiter", ":"))
    if case.get("error"):
        with pytest.raises(UsageError, match="bad target"):
            fleet.select(*target)
    else:
        assert sorted(fleet.select(*target)) == case["expected"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("r1 fw1", "word 2, 'fw1': put 'and' or 'or'"),
        ("r1 or", "at the end"),
        ("not (r1 or fw1)", "spaces around"),
        ("not G@role:edge)", "spaces around"),
        ("r1 )", r"no '\(' to close"),
        ("not r1,fw1", "L@"),
        ("not core-[12", "never closed"),
        ("not g@role:edge", "unknown matcher"),
        ("not L@,", "nothing to match"),
        ("not P@role:(:x", "bad regular expression"),
        ("S@192.0.2.1/24", "host bits"),
        ("N@edgs", "did you mean 'edges'"),
        ("N@loop_a", "loop_a > loop_b > loop_a"),
        ("", "nothing to match"),
        pytest.param("( " * 5000, "nested more than", id="deep"),
    ],
)
def test_a_malformed_target_points_at_the_fault(fleet, text, message):
    with pytest.raises(UsageError, match=message):
        fleet.select(text, "compound")


def test_random_expressions_agree_with_python(site):
    names = [f"d{i:03b}" for i in range(8)]
    inventory = site.write({"roster": "".join(f"{name}:\n" for name in names)}).context().inventory
    rng, globs, valid = random.Random(3), {"a": "d1??", "b": "d?1?", "c": "d??1"}, 0
    for _ in range(3000):
        words = rng.choices([*"aabbcc()", "and", "or", "not"], k=rng.randint(1, 7))
        source = " ".join(words)
        for operand in "abc)":
            source = source.replace(f"{operand} not", f"{operand} and not")
        try:
            code = (
                compile(source, "", "eval") if not any(f"{x} (" in source for x in "abc)") else None
            )
        except SyntaxError:
            code = None
        target = " ".join(globs.get(word, word) for word in words)
        if code is None or "( )" in source:
            with pytest.raises(UsageError):
                inventory.select(target, "compound")
            continue
        valid += 1
        expected = [n for n in names if eval(code, dict(zip("abc", map(int, n[1:]), strict=True)))]
        assert [device.name for device in inventory.select(target, "compound")] == expected
    assert valid > 100


def test_addresses(site):
    site.write({"roster": "192.0.2.7:\nr1: {ip: 2001:db8::5}\nr2: {grains: {ipv4: 192.0.2.9}}\nx:"})
    assert site.select("192.0.2.0/24", "ipcidr") == ["192.0.2.7", "r2"]
    assert site.select("S@2001:db8::/32", "compound") == ["r1"]


def test_unknown_device_grains_neither_match_nor_vanish_silently(site):
    site.write({"roster": "r1: {driver: ios}\nr2: {driver: eos}\nr3: {proxytype: dummy}"})
    assert site.online().grains["model"] == "C9300"
    assert site.select("os:eos", "grain") == ["r2"]
    assert site.select("G@model:C9* or r2", "compound") == ["r1", "r2"]
    ctx = site.context()
    assert [d.name for d in ctx.inventory.select("not G@model:C9*", "compound")] == ["r3"]
    assert len(ctx.notices) == 1
    assert all(word in ctx.notices[0] for word in ("r2", "'model'", "--invasive-targeting"))
    assert ctx.inventory.partition("G@model:C9* and r1", "compound").undecided == []
    assert [d.name for d in ctx.inventory.partition("model:C9*", "grain").undecided] == ["r2"]
    assert ctx.inventory.matcher("model:C9*", "grain").matches(site.online("r2"))


def test_plain_files_need_no_jinja(site):
    site.write({"roster": "r1:", "pillar/top.sls": "base: {r1: [a]}", "pillar/a.sls": "tier: gold"})
    script = (
        "import sys; from sproxy.config.keys import load_config\n"
        "from sproxy.context import build_context\n"
        "inventory = build_context(load_config(sys.argv[1], environ={'HOME': '.'})).inventory\n"
        "print(len(inventory.select('tier:gold', 'pillar')), 'jinja2' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, site.folder]).split() == [
        b"1",
        b"False",
    ]
