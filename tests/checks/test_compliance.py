"""napalm.compliance_report."""

import copy
import json
import random

import pytest
from napalm.base import validate

from sproxy.checks.compliance import compare
from sproxy.jobs.redaction import masked

FILE = """\
- get_facts:
    hostname: {{ grains.id }}
    vendor: {{ vendor }}
    uptime: '>60'
    interface_list: {list: [Loopback0]}
- get_bgp_neighbors:
    _name: sessions
    global:
      peers:
        _mode: strict
        198.51.100.2: {is_up: true}
        198.51.100.6: {is_up: true}
- ping:
    _kwargs: {destination: 198.51.100.2}
    success: {packet_loss: 0}
"""


def report(run, text, **kwargs):
    return run("napalm.compliance_report", string=text, **kwargs)


def test_a_file_is_a_template_and_gives_salts_envelope(router, tmp_path):
    _, run = router
    path = tmp_path / "valid.yml"
    path.write_bytes(FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    value = run("napalm.compliance_report", str(path), vendor="Cisco").value
    assert value["result"] is value["out"]["complies"] is True
    assert set(value["out"]) == {"get_facts", "sessions", "ping", "skipped", "complies"}
    result = run("napalm.compliance_report", str(path), vendor="Arista")
    assert result.error == "1 of 8 checks failed: get_facts:vendor: wanted Arista, found Cisco"
    assert result.value["out"]["complies"] is False
    assert result.value["out"]["get_facts"]["present"]["vendor"]["actual_value"] == "Cisco"


@pytest.mark.parametrize(
    "text, said",
    [
        ("", "expects nothing"),
        ("# soon\n[]", "expects nothing"),
        ("- get_facts: {}", "expects nothing"),
        ("- get_facts: {_name: x}", "expects nothing"),
        ("- get_facts:\n  vendor: Cisco", "indented below"),
        ("- get_arp_table: {list: []}", "expects nothing"),
        ("- get_facts: {_mode: strikt}", "must be strict"),
        ("- get_facts: {uptime: '> ten'}", "not a comparison"),
        ("- rollback: {a: 1}", "not a getter"),
        ("just words", "must be a list"),
        ("- get_facts: {a: [}", "string:1"),
    ],
)
def test_a_bad_file_is_refused_before_the_login(router, text, said):
    lab, run = router
    assert said in report(run, text).error
    assert lab.record.connections == 0


@pytest.mark.parametrize(
    "text, said",
    [
        ("- get_firewall_policies: {a: 1}", "does not implement"),
        ("- get_fact: {a: 1}", "did you mean 'get_facts'"),
        ("- get_facts: {vendor: Arista}\n- get_facts: {vendor: Cisco}", "wanted Arista"),
        ("- get_config: {running: 'hostname other'}", "get_config:running"),
        ("- get_facts: {vendor: ''}", "wanted empty text"),
        ("- get_facts: {interface_list: []}", "interface_list"),
        ("- get_facts: {vendor: {a: 1}}", "found Cisco"),
        ("- get_facts: {vendor: '>5'}", "found Cisco"),
        ("- get_facts: {vendor: 'a{99999999999999999999}'}", "found Cisco"),
        ("- get_facts: {vendr: Cisco}", "did you mean 'vendor'"),
        ("- get_users: {lab: {password: other}}", "found ********"),
        ("- cli: {_kwargs: {commands: [write memory]}, write memory: OK}", "read-only"),
    ],
)
def test_what_napalm_would_pass_or_trip_on_fails(router, text, said):
    lab, run = router
    result = report(run, text)
    assert said in result.error and result.value["out"]["complies"] is False
    assert "$1$" not in json.dumps(result.value) and not lab.record.writes


@pytest.mark.parametrize(
    "text",
    [
        "- cli: {_kwargs: {commands: [sh run | i community]}, sh run | i community: RW}",
        "- get_snmp_information: {community: {_mode: strict}}",
        "- get_snmp_information: {community: other}",
    ],
)
def test_no_report_gets_a_community(router, text):
    result = masked(report(router[1], text))
    assert "wanted" in result.error and "lab-read" not in json.dumps([result.value, result.error])


def test_the_command_line_beats_the_pillar(router, write):
    _, run = router
    good, bad = "- get_facts: {vendor: Cisco}", "- get_facts: {vendor: Arista}"
    path = str(write({"bad.yml": bad}) / "bad.yml")
    pillar = {"checks": {"compliance": {"string": good}}}
    assert "wanted Arista" in run("napalm.compliance_report", path, pillar=pillar).error
    assert report(run, good, pillar={"checks": {"compliance": path}}).ok
    pillar["checks"]["compliance"]["filepath"] = path
    assert "either" in run("check.all", pillar=pillar).error
    assert "either" in report(run, good, filepath=path).error


def test_verdicts_agree_with_napalms():
    chance = random.Random(6)

    def data(depth):
        if depth and chance.random() < 0.7:
            return {key: data(depth - 1) for key in chance.sample("abcd", chance.randint(1, 3))}
        return chance.choice([1, 7, "up", "down", True, [{"a": 1}, {"a": 7, "b": "up"}]])

    def expectation(found):
        strict = {"_mode": "strict"} if chance.random() < 0.2 else {}
        if isinstance(found, dict):
            keys = chance.sample(list(found), chance.randint(1, len(found)))
            extra = {"z": 1} if chance.random() < 0.05 else {}
            return {key: expectation(found[key]) for key in keys} | strict | extra
        if isinstance(found, list):
            return {"list": chance.sample([{"a": 1}, {"a": ">3"}, {"b": "^u."}], 2)} | strict
        others = ["<5", "2<->9", "10%7"] if type(found) is int else ["^u", "own$", False]
        return found if chance.random() < 0.6 else chance.choice(others)

    verdicts = []
    for _ in range(1000):
        found = {"top": data(3)}
        wanted = expectation(found)
        findings = list(compare(wanted, found))
        verdicts.append(all(each.good for each in findings))
        assert findings
        assert verdicts[-1] == validate.compare(*copy.deepcopy((wanted, found)))["complies"]
    assert 100 < sum(verdicts) < 900


def test_text_that_fails_only_as_a_pattern_is_explained():
    (finding,) = compare("15.9(3)M", "Version 15.9(3)M, RELEASE")
    assert not finding.good and "regular expression" in finding.comment
