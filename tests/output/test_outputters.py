import ast
import csv
import io
import json
import random
import re
from pathlib import Path

import pytest
import yaml

from sproxy.core.results import Result, Status
from sproxy.output import OUTPUTTERS, Style, outputter

CASES = json.loads((Path(__file__).parents[1] / "data/salt/output.json").read_text("utf-8"))
CONTROLS = "\x00\x07\x08\x0b\x1b\r\x7f\x85\x9b\u061c\u200f\u2028\u202e\u2066"
DOWN = Result("down", Status.UNREACHABLE, error="connection refused")


def ok(name, value):
    return Result(name, Status.OK, value)


def render(name, *results, **style):
    formatter = outputter(name)(Style(**style))
    return "".join(map(formatter.add, results)) + formatter.end()


def rows(*results):
    return list(csv.reader(io.StringIO(render("csv", *results))))


@pytest.mark.parametrize("name", ["nested", "json", "yaml", "txt", "raw", "pprint"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_text_is_salts(case, name):
    data, expected, kind = case["data"], case["text"][name].replace("\x1b", "?"), outputter(name)
    assert kind(Style()).document(data) == expected
    if isinstance(data, dict):
        order = sorted(data) if kind.sorts else data
        assert render(name, *(ok(device, data[device]) for device in order)) == expected


def random_value(rng, depth=0):
    def text():
        return "".join(rng.choices("ab :#-'\"\\\n\t01.é東😀{[," + CONTROLS, k=rng.randrange(6)))

    kind = rng.randrange(5 if depth < 3 else 3)
    if kind == 3:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    if kind == 4:
        return {text(): random_value(rng, depth + 1) for _ in range(rng.randrange(4))}
    return text() if kind else rng.choice([None, True, False, 0, 1, 1.0, -2.5, 1e22, "no", "~"])


@pytest.mark.parametrize("style", [{}, {"indent": -1}, {"indent": 3, "ascii_only": True}], ids=str)
@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("json", json.loads),
        ("yaml", yaml.safe_load),
        ("raw", ast.literal_eval),
        ("pprint", ast.literal_eval),
    ],
)
def test_streamed_output_is_one_document_with_the_same_data(name, load, style):
    rng = random.Random(2)
    for _ in range(150):
        data = {f"r{n}": random_value(rng) for n in range(rng.randrange(4))}
        text = render(name, *(ok(*item) for item in data.items()), **style)
        assert json.dumps(load(text), sort_keys=True) == json.dumps(data, sort_keys=True)
        assert not set(text) & set(CONTROLS)


@pytest.mark.parametrize("name", sorted(OUTPUTTERS.keys() - {"dot", "mermaid"}))
def test_no_name_key_value_or_error_drives_the_terminal(name):
    rng, nasty = random.Random(3), f"a{CONTROLS}\udc80z"
    results = [
        ok(nasty, {nasty: nasty, "list": [nasty, {nasty: [nasty]}]}),
        ok("text", nasty),
        Result("bad", Status.FAILED, error=nasty),
        *(ok(f"r{n}", random_value(rng)) for n in range(100)),
    ]
    for text in render(name, *results), outputter(name)(Style()).document([nasty]):
        assert not set(text) & set(CONTROLS + "\udc80")


@pytest.mark.parametrize("name", ["nested", "txt"])
def test_a_name_cannot_forge_another_devices_line(name):
    assert render(name, ok("r1\nr2", 1)).startswith("r1?r2:")


def test_json_has_no_nan_and_only_string_keys():
    value = {1: float("nan"), None: float("inf"), False: 1, (1, 2): b"x", 2.5: ()}
    assert json.loads(render("json", ok("r1", value)), parse_constant=pytest.fail) == {
        "r1": {"1": None, "null": None, "false": 1, "(1, 2)": "b'x'", "2.5": []}
    }


@pytest.mark.parametrize("name", sorted(OUTPUTTERS.keys() - {"dot", "mermaid"}))
def test_keys_of_mixed_types_and_failures_are_shown(name):
    text = render(name, ok("r1", {1: "one", "b": "two", None: "three"}), DOWN)
    wanted = ("one", "two", "three", "down", "unreachable", "connection refused")
    assert [word in text for word in wanted] == [name != "quiet"] * len(wanted)


def test_jsonl_has_a_record_a_line():
    lines = render("jsonl", ok("r1", "a\nb"), DOWN, jid="42").splitlines()
    first, second = map(json.loads, lines)
    assert first == {
        "jid": "42", "device": "r1", "status": "ok", "value": "a\nb", "error": None, "duration": 0,
    }  # fmt: skip
    assert (second["status"], second["error"]) == ("unreachable", "connection refused")


def test_yaml_quotes_what_newer_readers_take_for_numbers():
    assert render("yaml", ok("r1", ["1e3", "08"])) == "r1:\n- '1e3'\n- '08'\n"


@pytest.mark.parametrize("name", ["nested", "table"])
def test_colour_adds_only_colour(name):
    results = ok("r1", {"a": ["x\ny", 1]}), DOWN
    colored = render(name, *results, color=True)
    assert "\x1b[31mdown" in colored
    assert re.sub(r"\x1b\[\d+m", "", colored) == render(name, *results)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (True, "device,value|r1,True"),
        ([], "device|r1"),
        (["a", "b"], "device,value|r1,a|r1,b"),
        ({"out": [{"a": 1}, {"b": 2}], "result": True, "comment": ""}, "device,a,b|r1,1,|r1,,2"),
        ({"et1": {"up": True}, "et2": {"up": False}}, "device,key,up|r1,et1,True|r1,et2,False"),
        ({"et1": [{"n": 1}, {"n": 2}], "et2": []}, "device,key,n|r1,et1,1|r1,et1,2|r1,et2,"),
        ({"global": {65001: [{"up": True}]}}, "device,key,key2,up|r1,global,65001,True"),
        ({"os": "ios", "cpu": {"n": 2}, "ports": [1]}, "device,os,cpu.n,ports|r1,ios,2,1"),
        ({"device": "sda", "error": 0}, "device,out.device,out.error|r1,sda,0"),
        ({"out": [1], "result": True, "unreadable": ["?"]}, "device,value,unreadable|r1,1,|r1,,?"),
        ({"in": 1, "out": 2}, "device,in,out|r1,1,2"),
    ],
)
def test_each_shape_gives_a_row_an_entry(value, expected):
    assert render("csv", ok("r1", value)).splitlines() == expected.split("|")


def test_very_many_fields_become_rows():
    table = rows(*(ok(f"r{n}", {f"field{n}": n}) for n in range(300)))
    assert table[:2] == [["device", "key", "value"], ["r0", "field0", "0"]]


def test_csv_holds_no_formula():
    texts = ["=1+1", "+1", "-1+2", "@SUM(A1)", " =1", "\t=1", "\r=1"]
    table = rows(ok("=name", [{"=key": text} for text in texts] + [{"=key": -1.5}]))
    assert table[0] == ["device", "'=key"]
    assert table.pop() == ["'=name", "-1.5"]
    assert [row[1][0] for row in table[1:]] == ["'"] * len(texts)


def test_table_lines_up_wide_characters_several_lines_and_failures():
    failed = Result("r3", Status.FAILED, {"out": {}, "result": False, "comment": "no"}, "no")
    assert render("table", ok("r1", [{"a": "東京", "b": "x\ny"}]), DOWN, failed).splitlines() == [
        "device  a     b",
        "------  ----  -",
        "r1      東京  x",
        "              y",
        "down    unreachable: connection refused",
        "r3      failed: no",
    ]


def test_one_long_cell_does_not_widen_every_row():
    entries = [{"a": "x" * 10_000, "b": 1}] + [{"a": "x", "b": 1}] * 1000
    assert len(render("table", ok("r1", entries))) < 200_000


def test_tables_are_indented_as_the_standard_library_does():
    from sproxy.output.as_json import Json

    cells = ["},\n{", '"', "é", 1, 1.5, None, True, [], {"a": 1}]
    for seed in range(200):
        pick = random.Random(seed)
        choices = cells[: pick.choice([7, 9])]
        rows = [
            {key: pick.choice(choices) for key in pick.sample(["a", "}", 5], pick.randint(0, 3))}
            for _ in range(pick.randint(0, 3))
        ]
        for indent in (0, 2, 4):
            wanted = json.dumps({"r": rows}, indent=indent, ensure_ascii=False) + "\n"
            assert Json(Style(indent=indent)).document({"r": rows}) == wanted


def test_a_check_gets_a_row_of_its_own():
    checks = [
        {"name": "a", "result": True, "wanted": "up", "found": "up", "comment": ""},
        {"name": "b", "result": False, "wanted": "up", "found": "down", "comment": "why"},
    ]
    value = {"out": {"complies": False}, "result": False, "comment": "1 failed", "checks": checks}
    assert rows(Result("r1", Status.FAILED, value, "1 failed"), DOWN) == [
        ["device", "name", "result", "wanted", "found", "comment", "error"],
        ["r1", "a", "True", "up", "up", "", ""],
        ["r1", "b", "False", "up", "down", "why", "failed"],
        ["down", "", "", "", "", "", "unreachable: connection refused"],
    ]
    late = Result("r1", Status.TIMEOUT, {"checks": checks[:1]}, "too late")
    assert rows(late)[-1][-1] == "timeout: too late"


def test_nested_colours_a_diff_by_line():
    result = ok("r1", {"diff": " same\n+new\n-old\x1b[2J\n"})
    text = render("nested", result, color=True)
    assert "\x1b[32m+new" in text and "\x1b[31m-old?[2J" in text
    assert re.sub(r"\x1b\[\d+m", "", text) == render("nested", result)
