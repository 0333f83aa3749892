"""net.lldp as a picture."""

import json
import random
import re
import subprocess
from itertools import combinations

from sproxy import Client
from sproxy.lab import Lab
from sproxy.lab.platforms import THREE_VENDORS
from sproxy.output.network.layout import layout
from sproxy.output.network.links import network
from tests.conftest import program
from tests.output.samples import HOSTILE, campus, down, lldp, ok, render


def ends(links):
    return sorted(sorted([(a, b), (c, d)]) for a, b, c, d in links)


def found(results):
    return ends((x.device, x.port, x.neighbor, x.remote_port) for x in network(results).links)


def sees(name, **ports):
    table = {p: [{"remote_system_name": n, "remote_port": far}] for p, (n, far) in ports.items()}
    return ok(name, {"out": table, "result": True})


def test_three_vendors_agree_on_each_link():
    with Lab(devices=THREE_VENDORS) as lab, Client(devices=lab.roster()) as client:
        job = client.run("*", "net.lldp")
    drawn = network(job.values())
    inner = [link for link in drawn.links if link.neighbor in job]
    reports = sum(len(entries) for r in job.values() for entries in r.value["out"].values())
    assert len(inner) == 6 and len(drawn.links) + len(inner) == reports
    assert all(link.remote_port in job[link.neighbor].value["out"] for link in inner)


def test_any_network_has_each_link_once_and_no_two_devices_in_one_place():
    rng = random.Random(2)
    for _ in range(100):
        names = [f"r{n}" for n in range(rng.randint(1, 15))]
        links = [
            (rng.choice(names), f"Gi0/{n}", rng.choice(names), f"Gi1/{n}")
            for n in range(rng.randint(1, 25))
        ]
        assert found(lldp(links)) == ends(links)
        for (tier, place), other in combinations(layout(network(lldp(links))).values(), 2):
            assert tier != other[0] or abs(place - other[1]) > 0.99


def test_ports_are_matched_however_they_are_spelled():
    one = sees("a", GigabitEthernet1=("B", "501"), GigabitEthernet2=("B", "502"))
    other = sees("b", xe1=("a.example.com", "Gi2"), xe2=("a.example.com", "Gi1"))
    wanted = [("a", "GigabitEthernet1", "b", "xe2"), ("a", "GigabitEthernet2", "b", "xe1")]
    assert found([one, other]) == ends(wanted)


def test_single_reports_are_joined_only_if_no_port_contradicts_it():
    assert len(found([sees("a", e1=("b", "501")), sees("b", e2=("a", "502"))])) == 1
    assert len(found([sees("a", e1=("b", "e1")), sees("b", e2=("a", "e2"))])) == 2


def test_namesakes_in_other_domains_stay_apart():
    results = [sees("a", e1=("sw.lon", "1"), e2=("sw.par", "1")), down("sw")]
    assert network(results).nodes == {"a": "ok", "sw": "unreachable", "sw.lon": "", "sw.par": ""}


def test_graphviz_reads_every_link_and_takes_names_as_text():
    names = ['x" ]; evil [label="', "\\N \\", "&lt;b&gt; \u6771"]
    results = [*lldp(campus()), *(sees(f"z{n}", e=(name, name)) for n, name in enumerate(names))]
    text = render("dot", [*results, down("edge")], function="net.lldp")
    done = subprocess.run([program("dot"), "-Tjson"], input=text, text=True, capture_output=True)
    graph = json.loads(done.stdout)
    drawn = {step.get("text") for node in graph["objects"] for step in node["_ldraw_"]} - {None}
    assert (len(drawn), len(graph["edges"]), done.stderr) == (207, 401, "")
    assert drawn >= {*names, "edge (unreachable)"}


def test_mermaid_has_only_plain_characters_in_its_labels():
    text = render("mermaid", [sees("a", e=(name, name)) for name in HOSTILE], function="net.lldp")
    label = r'"([\w ./,()-]|#\d+;)*"'
    for line in text.splitlines()[1:-2]:
        assert re.fullmatch(rf"  n\d+(\[{label}\](:::\w+)?| ---\|{label}\| n\d+)", line)
    assert text.count("---|") == len(HOSTILE)
