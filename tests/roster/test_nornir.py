import pytest
from nornir import InitNornir
from nornir.core.inventory import Host, Hosts, Inventory
from nornir.core.plugins.inventory import InventoryPluginRegister

from sproxy.core.errors import ConfigError, DeviceError


def load(site, inventory="{plugin: SimpleInventory}"):
    path = site.write("net/config.yaml", f"inventory: {inventory}")
    return site.load(roster="nornir", roster_file=path)


def test_groups_defaults_and_connection_options(site, monkeypatch):
    site.write(
        "net/hosts.yaml",
        """
        r1: {hostname: 192.0.2.1, groups: [lon], data: {role: edge}}
        r2:
          platform: cisco_nxos
          connection_options: {netmiko: {port: 2222, extras: {secret: en, fast_cli: false}}}
        r3:
          platform: eos
          connection_options:
            napalm: {username: api, extras: {timeout: 5, optional_args: {transport: http}}}
            netmiko: {extras: {secret: en}}
        r4: {platform: hp_procurve}
        r5: {platform: widget}
        """,
    )
    site.write(
        "net/groups.yaml",
        "lon: {groups: [emea], data: {ntp: near}}\nemea: {platform: ios, data: {ntp: far}}",
    )
    site.write("net/defaults.yaml", "{username: u, password: 007, data: {asn: 1}}")
    devices = load(site)
    r1, r2, r3, r4 = map(site.settings, ("r1", "r2", "r3", "r4"))
    assert (r1.driver, r1.host, r1.username, r1.password) == ("ios", "192.0.2.1", "u", "007")
    assert (r2.driver, r2.port, r2.secret, r2.optional_args["fast_cli"]) == (
        "nxos_ssh",
        2222,
        "en",
        False,
    )
    assert (r3.username, r3.timeout, r3.secret, r3.optional_args["transport"]) == (
        "api",
        5,
        "en",
        "http",
    )
    assert (r4.proxytype, r4.device_type) == ("netmiko", "hp_procurve")
    with pytest.raises(DeviceError, match="platform_map"):
        site.settings("r5")
    assert site.select("emea", "nodegroup") == ["r1"]
    assert not (site.folder / "net" / "nornir.log").exists()

    monkeypatch.chdir(site.folder / "net")
    monkeypatch.setattr(InventoryPluginRegister.__class__, "available", {})
    hosts = InitNornir("config.yaml", logging={"enabled": False}).inventory.hosts
    assert {name: d.grains for name, d in devices.items()} == {
        name: {**host.extended_data(), "platform": host.platform} for name, host in hosts.items()
    }


class Database:
    def __init__(self, token):
        self.token = token

    def load(self):
        if self.token != "right":
            raise RuntimeError(f"{self.token} was refused")
        host = Host("r1", platform="junos", data={"api_key": "k3y-k3y", "seen": {1}})
        return Inventory(hosts=Hosts(r1=host))


def test_any_plugin_and_a_transform_function(site, monkeypatch):
    def rename(host, domain):
        host.hostname = f"{host.name}.{domain}"

    monkeypatch.setitem(InventoryPluginRegister.available, "Database", Database)
    monkeypatch.setitem(InventoryPluginRegister.available, "rename", rename)
    transform = "transform_function: rename, transform_function_options: {domain: example.com}"
    devices = load(site, f"{{plugin: Database, options: {{token: right}}, {transform}}}")
    assert site.settings("r1").host == "r1.example.com"
    assert devices["r1"].grains == {"seen": [1], "platform": "junos"}
    with pytest.raises(ConfigError, match=r"RuntimeError: \*+ was refused"):
        load(site, "{plugin: Database, options: {token: wrong}}")
    with pytest.raises(ConfigError, match="did you mean 'SimpleInventory'"):
        load(site, "{plugin: SimpleInventry}")


@pytest.mark.parametrize(
    ("hosts", "message"),
    [
        ("r1:\nr2:\nr1:", r"hosts\.yaml:3: 'r1' is already on line 1"),
        ("r1: {groups: [lonn]}", r"hosts\.yaml:1: .*did you mean 'lon'"),
        ("r1: {hostnme: x}", "did you mean 'hostname'"),
        ("r1: {connection_options: {napalm: {prot: 1}}}", "did you mean 'port'"),
        ("r1: {connection_options: {napalm: {optional_args: {}}}}", "under 'extras'"),
        ("r1: {data: [1]}", "data must be a map"),
        ("r1: {groups: [loop]}", "contain each other"),
    ],
)
def test_bad_inventories(site, hosts, message):
    site.write("net/hosts.yaml", hosts)
    site.write("net/groups.yaml", "lon:\nloop: {groups: [loop]}")
    with pytest.raises(ConfigError, match=message):
        load(site)


@pytest.mark.parametrize(
    "options",
    [
        "napalm: {extras: {hostname: b, password: new, optional_args: {port: 2}}}",
        "netmiko: {extras: {ip: b, password: new, port: 2}}",
    ],
)
def test_extras_beat_the_hosts_attributes_as_in_nornir(site, options):
    site.write("net/defaults.yaml", "{platform: ios, hostname: a, password: old, port: 1}")
    site.write("net/hosts.yaml", f"r1: {{connection_options: {{{options}}}}}")
    load(site)
    found = site.settings("r1")
    assert (found.host, found.password, found.port) == ("b", "new", 2)


def test_simple_inventorys_options(site):
    site.write("net/hosts.yaml", "r1: {data: {release: 10.10}}")
    devices = load(site, "{options: {encoding: utf-8, defaults_file: absent.yaml}}")
    assert devices["r1"].grains == {"release": "10.10"}
    (notice,) = site.ctx.notices
    assert "absent.yaml does not exist" in notice
