"""`netacl`, on the lab's three vendors."""

import copy
import json
import logging
import subprocess
import sys

import pytest

from sproxy.changes.netacl.generate import generate
from sproxy.changes.netacl.policy import Filter
from sproxy.core.errors import SproxyError
from tests.conftest import platform
from tests.states.conftest import site  # noqa: F401

pytest.importorskip("aerleon")

DRIVERS = ("ios", "eos", "junos")
MANAGERS = ["192.0.2.0/25", "198.51.100.7"]
TERMS = [
    {"ssh": {"source_address": MANAGERS, "protocol": "tcp", "destination_port": 22,
             "comment": "Our managers", "action": "accept"}},
    {"web": {"protocol": "tcp", "destination_port": [80, [8000, 8099]], "action": "accept"}},
    {"ping": {"protocol": "icmp", "icmp_type": "echo-request", "action": "accept"}},
    {"rest": {"action": "deny", "logging": True}},
]  # fmt: skip


def policy(terms=TERMS):
    return [{"EDGE": {"terms": terms}}]


def changed_lines(value):
    return [row for row in value["diff"].splitlines() if row.startswith(("+", "-"))]


def done(device, function, *args, **kwargs):
    result = device.run(f"netacl.{function}", *args, **kwargs)
    assert result.ok, result.error
    return result.value


def term_order(config):
    names = ("first", "ssh", "web", "ping", "rest", "last")
    edge = config[config.index("EDGE") :]
    marks = {n: max(edge.find(f"remark {n}\n"), edge.find(f"term {n} ")) for n in names}
    return sorted((name for name in names if marks[name] >= 0), key=marks.get)


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_policy_is_applied_is_no_change_the_second_time_and_rolls_back(router, driver):
    device = router(driver)
    first = device.config
    done(device, "load_policy_config", policy())
    applied = device.config
    assert term_order(applied) == ["ssh", "web", "ping", "rest"]
    assert "198.51.100.7" in applied and "$" not in applied[applied.index("EDGE") :]
    assert done(device, "load_policy_config", policy())["already_configured"]
    assert device.run("net.rollback").ok and device.config == first


@pytest.mark.parametrize("driver", DRIVERS)
def test_editing_one_term_changes_only_its_entries(router, driver):
    device = router(driver)
    done(device, "load_policy_config", policy())
    applied, terms = device.config, copy.deepcopy(TERMS)
    terms[0]["ssh"]["source_address"][1] = "198.51.100.8"
    lines = changed_lines(done(device, "load_filter_config", "EDGE", terms=terms))
    assert len(lines) == 2 and all("198.51.100." in line for line in lines)
    assert term_order(device.config) == ["ssh", "web", "ping", "rest"]
    assert device.run("net.rollback").ok and device.config == applied

    new = {"first": {"source_address": "203.0.113.0/24", "action": "deny"}}
    terms = [new, TERMS[2], TERMS[0], TERMS[3]]
    done(device, "load_filter_config", "EDGE", terms=terms)
    assert term_order(device.config) == ["first", "ping", "ssh", "rest"]
    assert done(device, "load_filter_config", "EDGE", terms=terms)["already_configured"]
    assert device.run("net.rollback").ok and device.config == applied


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_term_leaves_the_other_terms_where_they_are(router, driver):
    device = router(driver)
    done(device, "load_policy_config", policy())
    web = {"protocol": "udp", "destination_port": 8443, "action": "deny"}
    done(device, "load_term_config", "EDGE", "web", **web)
    assert "8443" in device.config and "8099" not in device.config
    done(device, "load_term_config", "EDGE", "last", protocol="udp", action="deny")
    assert term_order(device.config) == ["ssh", "web", "ping", "rest", "last"]
    assert "198.51.100.7" in device.config
    assert done(device, "load_term_config", "EDGE", "web", **web)["already_configured"]


def test_the_pillar_is_merged_with_what_is_given(site):  # noqa: F811
    device = site.on("eos")
    pillar = {"acl": policy()}
    given = [{"first": {"protocol": "udp", "action": "deny"}}, {"web": {"destination_port": 8443}}]
    arguments = [{"filter_name": "EDGE"}, {"terms": given}]
    sls = {"edge": {"netacl.filter": [*arguments, {"merge_pillar": True}]}}
    site.apply(json.dumps(sls), pillar=pillar)
    config = device.running_config
    assert term_order(config) == ["first", "ssh", "web", "ping", "rest"]
    assert "permit tcp any any eq 8443" in config and "8099" not in config
    site.apply("edge: {netacl.managed: [merge_pillar: true]}", pillar=pillar)
    assert term_order(device.running_config) == ["ssh", "web", "ping", "rest"]
    site.write({"main.sls": "edge: {netacl.managed: []}"})
    assert "merge_pillar=true" in site.run("state.apply", "main", pillar=pillar).error


@pytest.mark.parametrize("driver", DRIVERS)
def test_states_for_terms_share_a_filter_and_a_commit(site, driver):  # noqa: F811
    device = site.on(driver)
    sls = {
        name: {"netacl.term": [{k: v} for k, v in (fields | own).items()]}
        for term in TERMS
        for name, fields in term.items()
        for own in [{"filter_name": "EDGE", "term_name": name, "aggregate": True}]
    }
    assert all(state["changes"] for state in site.apply(json.dumps(sls)).values())
    assert term_order(device.running_config) == ["ssh", "web", "ping", "rest"]
    assert not any(state["changes"] for state in site.apply().values())
    site.write({"main.sls": json.dumps(sls | {"all": {"netacl.managed": [{"filters": policy()}]}})})
    assert "give those lines to one state" in site.run("state.apply", "main").error


def text(name="cisco_ios", options=(), one_term=False, **fields):
    source = Filter("EDGE", list(options), {"one": {"action": "accept", **fields}})
    return generate(platform(name), [source], "CHG7", one_term=one_term)


@pytest.mark.parametrize(
    ("name", "options", "owns"),
    [
        ("cisco_nxos", [], ["ip access-list EDGE"]),
        ("cisco_xr", [], ["ipv4 access-list EDGE"]),
        ("cisco_ios", ["mixed"], ["ip access-list extended EDGE", "ipv6 access-list ipv6-EDGE"]),
        ("juniper_junos", ["inet6"], ["firewall family inet6 filter EDGE"]),
    ],
)
def test_what_a_filter_owns(name, options, owns):
    handlers = list(logging.root.handlers)
    made = text(name, options, source_address=["192.0.2.0/24", "2001:db8::/32"])
    assert made.owns == owns and "Date" not in made.text
    assert logging.root.handlers == handlers


def test_a_revision_and_a_service():
    assert text(destination_service="ssh", protocol="tcp").text.splitlines()[1:4] == [
        " remark $Id: CHG7 $",
        " remark one",
        " permit tcp any any eq 22",
    ]


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"source_adress": "192.0.2.1"}, "did you mean 'source_address'"),
        ({"source_address": []}, "would match everything"),
        ({"source_address": None}, "would match everything"),
        ({"source_address": "192.0.2.1/24"}, "host bits"),
        ({"source_address": "2001:db8::/32"}, "no term of EDGE applies"),
        ({"destination_port": 70000, "protocol": "tcp"}, "is no port"),
        ({"destination_port": 22}, "needs a protocol"),
        ({"destination_service": "no-such"}, "no service"),
        ({"address": "192.0.2.0/24"}, "would match everything"),
        ({"source_address_exclude": "192.0.2.0/24"}, "needs source_address"),
        ({"name": "juniper_junos", "icmp_type": "echo-request"}, "needs the protocol"),
        ({"action": "permit"}, "must be one of"),
        ({"counter": "a;\nhostname x"}, "one word"),
        ({"comment": "*/ system {"}, "would end a comment"),
        ({"source_prefix": "MANAGERS"}, "source_prefix"),
        ({"options": ["noverbose"], "one_term": True}, "load the whole filter"),
        ({"name": "vyos"}, "no generator"),
    ],
)
def test_data_that_would_be_skipped_or_misread_is_refused(fields, why):
    with pytest.raises(SproxyError, match=why):
        text(**fields)


def test_aerleon_is_imported_only_for_a_call():
    code = (
        "import sys, sproxy.modules.netacl, sproxy.states.netacl; print('aerleon' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
