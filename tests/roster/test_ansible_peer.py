"""Our reader against the real ansible-inventory."""

import json
import random
import subprocess

import pytest
import yaml

from sproxy.core.errors import ConfigError, DeviceError

pytestmark = pytest.mark.usefixtures("ansible")
INI_VALUES = [
    "7",
    "-1.5",
    "True",
    "yes",
    "None",
    "text",
    "'two words'",
    "[1,2]",
    "a=b",
    "'\"9\"'",
    "1,2",
]
VALUES = [7, -1.5, True, None, "text", "two words", [1, "a"], {"x": 1}, {"y": {"z": 2}}, "é#"]
PATTERNS = ["{}", "{}", "{}", "{}[1:2]", "{}-[08:10]", "{}[a:e:2]", "{}:2222", "{}_[:1][x:y]"]


def run(site, *command, text=None):
    done = subprocess.run(
        command, input=text or "", capture_output=True, text=True, cwd=site.folder, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_same(site, source):
    listing = json.loads(run(site, "ansible-inventory", "-i", source, "--list"))
    hostvars = listing.pop("_meta")["hostvars"]

    def members(group):
        body = listing.get(group, {})
        return set(body.get("hosts", ())).union(*map(members, body.get("children", ())))

    groups = {group: members(group) for group in listing}
    theirs = {
        host: (hostvars.get(host, {}), {group for group in groups if host in groups[group]})
        for host in groups["all"]
    }
    devices = site.load(roster="ansible", roster_file=site.folder / source)
    assert {name: (d.grains, set(d.groups)) for name, d in devices.items()} == theirs
    return devices


def some(rng, values):
    return {f"v{n}": rng.choice(values) for n in rng.sample(range(4), rng.randint(0, 3))}


def write_random(site, rng, prefix):
    """Write one INI and one YAML file that share their groups and hosts, with variable files."""
    groups = [f"{prefix}g{n}" for n in rng.sample(range(9), 6)]
    hosts = [rng.choice(PATTERNS).format(f"{prefix}h{n}") for n in range(6)]
    sections, tree = [], {}
    for index, group in enumerate(groups):
        below = groups[index + 1 :]
        lines = [
            " ".join([host, *(f"{k}={v}" for k, v in some(rng, INI_VALUES).items()), "# note"])
            for host in rng.sample(hosts, rng.randint(0, 2))
        ]
        variables = some(rng, INI_VALUES)
        if rng.random() < 0.3:
            variables["ansible_group_priority"] = rng.randint(0, 5)
        sections += [
            [f"[{group}]", *lines],
            [f"[{group}:children] # note", *rng.sample(below, min(len(below), rng.randint(0, 2)))],
            [f"[{group}:vars]", "; note", *(f"{k} = {v}" for k, v in variables.items())],
        ]
        tree[group] = {
            "hosts": {host: some(rng, VALUES) or None for host in rng.sample(hosts, 1)},
            "vars": some(rng, VALUES),
            "children": dict.fromkeys(rng.sample(below, min(len(below), rng.randint(0, 1)))),
        }
    # Ansible loses a child whose [x:vars] stands between its mention and its own section.
    rng.shuffle(sections)
    sections.sort(key=lambda section: ":vars" in section[0])
    lines = [rng.choice(hosts), f"{prefix}alone", *(line for part in sections for line in part)]
    site.write(f"inv/{prefix}{rng.choice('az')}.hosts", "\n".join(lines))
    site.write(f"inv/{prefix}m.yml", yaml.safe_dump({"all": {"children": tree}}))
    names = [("group_vars", name) for name in rng.sample(groups, 3)]
    for folder, name in [*names, ("host_vars", f"{prefix}h0"), ("host_vars", f"{prefix}h1")]:
        for ending in rng.sample(["", ".yml", ".yaml", ".json"], 2):
            inner = ["/b.yml", "/a/c", "/d.txt"] if not ending and rng.random() < 0.7 else [""]
            for file in inner:
                site.write(f"inv/{folder}/{name}{ending}{file}", json.dumps(some(rng, VALUES)))


@pytest.mark.parametrize("seed", range(4))
def test_random_inventories(site, seed):
    rng = random.Random(seed)
    for number in range(15):
        write_random(site, rng, f"p{number}")
    site.write("inv/all.hosts", "[all:vars]\nv0=0\n[ungrouped:vars]\nv1=loose")
    site.write("inv/group_vars/all.yml", "v2: {all: 1}")
    site.write("inv/README.md", "not an inventory")
    if seed % 2:
        site.write("ansible.cfg", "[defaults]\nhash_behaviour = merge\n")
    assert len(assert_same(site, "inv")) > 100


def test_addresses_and_ports(site):
    lines = ["192.0.2.[1:3]:22", "2001:db8::1", "[2001:db8::2]:830", "[a:c].example.com:23", "r.1"]
    site.write("hosts", "\n".join(lines))
    assert len(assert_same(site, "hosts")) == 9


@pytest.fixture
def vault(site):
    site.write("ansible.cfg", "[defaults]\nvault_password_file = key\n")
    site.write("key", "open sesame")
    return lambda text: run(site, "ansible-vault", "encrypt", "--output", "-", text=text)


def test_vaults(site, vault):
    inline = vault("007 {{ é }}").replace("\n", "\n  ")
    site.write(
        "group_vars/all.yml", f"motto: !vault |\n  {inline}\nansible_password: '{{{{ motto }}}}'"
    )
    site.write("group_vars/core/vault.yml", vault("vault_on: enable-me\nansible_host: 192.0.2.1"))
    site.write("group_vars/core/vars.yml", "ansible_become_password: '{{ vault_on }}'\nsite: lon")
    settings = {"roster": "ansible", "proxy": {"driver": "ios"}}
    site.write("roster", "[core]\nr1\n[edge]\nr2 ansible_password=plain")
    devices = site.load(**settings)
    found = site.settings("r1")
    assert (found.password, found.secret, found.host) == ("007 {{ é }}", "enable-me", "192.0.2.1")
    assert devices["r1"].grains == {"site": "lon"}
    assert site.ctx.secrets.mask("007 {{ é }} enable-me 192.0.2.1") == "******** ******** 192.0.2.1"

    site.write("key", "wrong")
    site.load(**settings)
    with pytest.raises(DeviceError, match=r"vault\.yml is a vault.*vault_password_file"):
        site.settings("r1")
    assert site.settings("r2").password == "plain"


def test_an_encrypted_inventory(site, vault):
    site.write("inv/a", "[core]\nr1 site=lon")
    site.write("inv/b", vault("[core]\nr1 ansible_network_os=ios motto=hush-hush"))
    devices = site.load(roster="ansible", roster_file=site.folder / "inv")
    assert (devices["r1"].grains, site.settings("r1").driver) == ({"site": "lon"}, "ios")
    assert site.ctx.secrets.mask("hush-hush") == "********"


def test_plugins_and_scripts_go_through_ansible(site, vault):
    listing = {"core": ["r1"], "_meta": {"hostvars": {"r1": {"site": "lon"}}}}
    site.write("inv/a.sh", f"#!/bin/sh\necho '{json.dumps(listing)}'").chmod(0o755)
    site.write("inv/b.yml", "plugin: constructed\nkeyed_groups: [{key: site, prefix: in}]")
    site.write("inv/group_vars/core.yml", vault("motto: hush-hush"))
    devices = site.load(roster="ansible", roster_file=site.folder / "inv")
    assert devices["r1"].grains == {"site": "lon"}
    assert site.select("in_lon", "nodegroup") == ["r1"]
    assert site.ctx.secrets.mask("hush-hush") == "********"


def test_a_source_that_fails_is_not_an_empty_one(site):
    site.write("inv/a.sh", "#!/bin/sh\necho database is down >&2; exit 1").chmod(0o755)
    site.write("inv/b.hosts", "r1")
    with pytest.raises(ConfigError, match=r"a\.sh.*failed"):
        site.load(roster="ansible", roster_file=site.folder / "inv")
