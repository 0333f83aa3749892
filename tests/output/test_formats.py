import random
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from sproxy.core.results import Result, Status
from sproxy.output import Style, outputter
from sproxy.output.markdown import MAX_SIZE
from tests.output.samples import (
    DIFF,
    HOSTILE,
    change,
    checks,
    down,
    fleet,
    hostile,
    ok,
    render,
    states,
)

MIXED = [
    ok("fine"),
    change("drifted"),
    down("down"),
    Result("left", Status.SKIPPED, error="not started"),
    states(
        "s1",
        ("ntp", None, f"Configuration discarded.\n\nConfiguration diff:\n\n{DIFF}", {}),
        ("ntp", True, "Already configured.", {}),
    ),
    states("s2", ("snmp", False, "rejected", {})),
    checks("c1", ("bgp", "up", "idle"), ("ntp", 1, 1)),
]


def junit(results, **style):
    root = ElementTree.fromstring(render("junit", results, **style).encode())
    for count, tag in ("tests", "testcase"), ("failures", "failure"), ("errors", "error"):
        assert int(root.get(count)) == int(root[0].get(count)) == len(list(root.iter(tag)))
    return {(case.get("classname"), case.get("name")): case for case in root.iter("testcase")}


@pytest.mark.parametrize("strict", [False, True])
def test_junit_has_a_case_for_each_device_state_or_check(strict):
    cases = junit(MIXED, fail_on_change=strict)
    drift = "failure" if strict else None
    faults = {
        key: next((child.tag for child in case if child.tag != "system-out"), None)
        for key, case in cases.items()
    }
    assert faults == {
        ("net.x", "fine"): None, ("net.x", "drifted"): drift, ("net.x", "down"): "error",
        ("net.x", "left"): "skipped", ("s1", "ntp"): drift, ("s1", "ntp (2)"): None,
        ("s2", "snmp"): "failure", ("c1", "bgp"): "failure", ("c1", "ntp"): None,
    }  # fmt: skip
    assert cases["c1", "bgp"][0].text == "wanted: up\nfound:  idle"
    assert DIFF in cases["s1", "ntp"][0].text
    assert cases["s1", "ntp"].get("time") == "1.500"


def test_junit_fails_a_device_that_is_not_ok_although_its_states_passed():
    value = states("r1", ("ntp", True, "", {})).value
    cases = junit([Result("r1", Status.TIMEOUT, value, "timed out")])
    assert cases["net.x", "r1"][0].attrib == {"type": "timeout", "message": "timed out"}


@pytest.mark.parametrize("ascii_only", [False, True])
def test_hostile_text_stays_text_in_junit(ascii_only):
    cases = junit(hostile(), function=HOSTILE[2], ascii_only=ascii_only)
    assert len(cases) == len(list(hostile()))
    assert cases[HOSTILE[2], HOSTILE[0]][0].text == HOSTILE[0]
    text = render("junit", hostile(), ascii_only=ascii_only)
    assert "[[ATTACHMENT|" not in text and text.isascii() == ascii_only


def test_junit_is_valid_with_every_character():
    text = "".join(map(chr, [*range(0x11000), 0x10FFFF]))
    assert len(junit([Result(text, Status.FAILED, text, text)])) == 1


def prose(text):
    """What a Markdown reader does not take for code."""
    found = []
    for token in MarkdownIt("gfm-like", {"linkify": False}).parse(text):
        for part in token.children or [token]:
            assert part.type not in ("link_open", "image", "table_open", "blockquote_open")
            found += [part.content] * (part.type not in ("fence", "code_inline"))
    return " ".join(found)


def test_markdown_puts_failures_first_and_groups_devices():
    results = [ok("r0"), change("r1"), change("r2"), change("r3", "+x")]
    text = render("markdown", [*results, down("r4"), down("r5", "2001:db8::5")], test=True)
    assert re.findall("^### (.*)\n\n(.*)", text, re.MULTILINE) == [
        ("Unreachable: 2 devices", "`r4`, `r5`"),
        ("Would change: 2 devices", "`r1`, `r2`"),
        ("Would change: 1 device", "`r3`"),
    ]
    assert text.count(f"```diff\n{DIFF}\n```") == 1
    assert "(dry run)" in text and "Cut" not in text


def test_different_errors_and_different_findings_are_not_grouped():
    errors = [Result(f"r{n}", Status.FAILED, error=f"peer 192.0.2.{n} is down") for n in (1, 2)]
    found = [checks(f"c{n}", ("bgp", 0, n)) for n in (1, 2)]
    assert render("markdown", errors + found).count("### Failed: 1 device") == 4


def test_hostile_text_stays_code_in_markdown():
    text = render("markdown", hostile(), function=HOSTILE[4])
    assert not re.search("pwned|forged|heading|link|@all|bold|merge|ATTACH", prose(text))
    assert HOSTILE[0] in text and not re.search("^(/|>>>)", text, re.MULTILINE)


def test_random_text_never_leaves_its_code_block_even_when_cut():
    rng = random.Random(6)
    pieces = ["`", "```", "`" * 90, "~~~", "\n", "\n\n", " ", "\\", "<b>", "ZZ", "\u6771", "\r"]

    def text():
        return "".join(rng.choices(pieces, k=rng.choice([0, 3, 9, 9, 40, 9000]))) + "ZZ"

    for _ in range(25):
        results = [change(text(), text()), ok(text(), text())]
        results += [Result(text(), Status.FAILED, error=text()) for _ in range(rng.randint(1, 4))]
        page = render("markdown", results)
        assert "ZZ" not in prose(page) and len(page.encode()) <= MAX_SIZE


@pytest.mark.parametrize(
    ("results", "told"),
    [
        (fleet, "the values of the 659 devices that are ok are left out"),
        (lambda: [change("r1", "+\u6771\u4eac\n" * 20_000)], "more lines not shown"),
        (lambda: [change(f"r{n}", f"+{n}\n" * 50) for n in range(1000)], "are not ok are left out"),
        (lambda: [down(f"router{n}") for n in range(20_000)], " more\n"),
        (lambda: [ok(f"router{n}") for n in range(20_000)], " more\n"),
    ],
)
def test_markdown_fits_a_comment_and_says_what_it_cut(results, told):
    text = render("markdown", [*results(), Result("worst", Status.FAILED, error="it broke")])
    assert len(text.encode()) <= MAX_SIZE < 65_536
    assert told in text and "Cut to fit" in text and "it broke" in text


def test_a_check_says_wanted_and_found_once():
    from sproxy.checks.verdict import case

    found = [case("a", False, "up", "down"), case("b", False, "r2", None)]
    found.append(case("c", False, "x", "y" * 200))
    cases = junit([Result("r1", Status.FAILED, {"result": False, "checks": found}, "failed")])
    assert cases["r1", "a"][0].get("message") == cases["r1", "a"][0].text == "wanted up, found down"
    assert cases["r1", "b"][0].text == "wanted r2, found nothing"
    assert "y" * 200 in cases["r1", "c"][0].text


def test_junit_counts_a_typed_change_as_the_exit_code_does():
    junit = outputter("junit")(Style(function="netmiko.send_config", fail_on_change=True))
    junit.add(ok("changed", "r1(config)#ntp server 192.0.2.1"))
    junit.add(ok("same", ""))
    assert ElementTree.fromstring(junit.end()).get("failures") == "1"
