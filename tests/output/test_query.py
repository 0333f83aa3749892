"""--where, --columns and --sort."""

import ipaddress
import json
import random

import pytest

from sproxy import Client
from sproxy.output import Style, outputter
from sproxy.output.order import natural
from sproxy.output.query import Query, Selecting, Where
from tests.output.samples import down, ok

VLANS = {
    "20": {"name": "voice", "interfaces": ["Gi0/10"], "mtu": None},
    "3": {"name": "users", "interfaces": ["Gi0/1"], "mtu": 9000},
}
SWITCH = ok("sw1", {"out": VLANS, "result": True, "comment": ""})


@pytest.fixture(scope="module")
def ask():
    with Client(devices={"r1": {"driver": "ios"}}) as client:
        sandbox = client.context().templates.sandbox("jinja_env", config=False)

        def ask(results, name="json", where=None, **query):
            inner = outputter(name)(Style(function="net.vlans"))
            asking = Selecting(inner, Query(where and Where(where, sandbox), **query))
            return "".join(map(asking.add, results)) + asking.end(), asking

        yield ask


@pytest.mark.parametrize(
    "where", ["vlan == 3", "'Gi0/1' in interfaces", "mtu > 1500", "row['name'] is match('us')"]
)
def test_a_row_holds_values_as_they_are(ask, where):
    assert json.loads(ask([SWITCH], where=where, columns=["name"])[0]) == [{"name": "users"}]


@pytest.mark.parametrize("name", ["human", "table", "csv", "json", "jsonl", "yaml", "html"])
def test_a_failed_device_is_never_filtered_out(ask, name):
    text, _ = ask([SWITCH, down("edge")], name, "false", columns=["vlan"])
    assert "edge" in text and "connection refused" in text and "users" not in text


def test_a_remark_outlasts_the_filter(ask):
    partial = ok("sw1", SWITCH.value | {"comment": "a line was not read"})
    assert "a line was not read" in ask([partial], "human", "false")[0]
    assert ask([partial], "json", "false")[1].remarks == ["sw1: comment: a line was not read"]


@pytest.mark.parametrize("query", [{"where": "nmae"}, {"columns": ["nmae"]}, {"sort": ["nmae"]}])
def test_an_unknown_column_lists_the_real_ones(ask, query):
    text, asking = ask([SWITCH], **query)
    assert not text and "device, vlan, name, interfaces, mtu" in str(asking.error)


@pytest.mark.parametrize(
    ("sort", "wanted"), [("vlan", [3, 20]), ("vlan:desc", [20, 3]), ("mtu:desc", [3, 20])]
)
def test_sorting_puts_empty_cells_last(ask, sort, wanted):
    assert [row["vlan"] for row in json.loads(ask([SWITCH], sort=[sort])[0])] == wanted


def test_ports_and_addresses_sort_by_value():
    rng = random.Random(1)
    for wanted in (
        ["Gi0/2", "Gi0/2.5", "Gi0/10", "Gi1/0"],
        ["-12.5", -3, "0.25", 0.5, "9", 10],
        [str(ipaddress.IPv4Address(n)) for n in sorted(rng.sample(range(2**32), 200))],
        [str(ipaddress.IPv6Address(n << 60)) for n in sorted(rng.sample(range(2**60), 200))],
        [n.to_bytes(6, "big").hex(":") for n in sorted(rng.sample(range(2**48), 200))],
    ):
        assert sorted(rng.sample(wanted, len(wanted)), key=natural) == wanted


def test_too_many_columns_are_refused_unless_some_are_named(ask):
    sparse = ok("sw1", [{f"field{n}": n} for n in range(2001)])
    assert "name some" in str(ask([sparse], sort=["device"])[1].error)
    assert json.loads(ask([sparse], where="field7", columns=["field7"])[0]) == [{"field7": 7}]
