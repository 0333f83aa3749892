"""A damaged inventory gives devices or a ConfigError, and never a traceback."""

import random

import pytest

from sproxy.core.errors import ConfigError

SAMPLES = {
    "hosts": "[a]\nr[1:2]:22 x='1 2' y={'k':[1]} ansible_host=h\n[b:children]\na\n[b:vars]\n"
    "ansible_password={{ x }}\nansible_ssh_common_args='-J u@h'\nansible_group_priority=2\n",
    "hosts.yml": "all:\n  vars: {1: a, pillar: {a: 1}, sproxy: {port: 1}, n: !unsafe '{{'}\n"
    "  children:\n    a:\n      hosts:\n        r[a:b]: {ansible_user: '{{ n }}', grains: {}}\n",
    "d.csv": 'title\nname,host,os,groups,password\nr1,192.0.2.1,ios,"a,b",pw\nr2,,,,\n',
}
PIECES = [*"[]{}:=,;#'\"\\!&*- \n\t\x001é", "{{", "}}", "all", "null", ""]


@pytest.mark.parametrize("name", SAMPLES)
def test_random_damage(site, name):
    rng = random.Random(name)
    outcomes = set()
    for _ in range(300):
        text = SAMPLES[name]
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(PIECES) + text[at + rng.choice((0, 1, 5)) :]
        path = site.write(name, text.encode())
        try:
            site.load(roster="csv" if name == "d.csv" else "ansible", roster_file=path)
            outcomes.add("read")
        except ConfigError as exc:
            assert name in str(exc)
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
