"""A roster never silently picks another address or platform, or shows a secret."""

import pytest

from sproxy.core.errors import ConfigError, DeviceError


def sheet(site, text, **settings):
    path = site.write("devices.csv", text)
    return site.load(roster="csv", roster_file=path, proxy={"driver": "ios"}, **settings)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Name,IP\n,127.0.0.10/8", "127.0.0.10"),
        ("Name,IP\nr1,127.000.000.010", "r1"),
        ("Name,Management Address\nr1,127.0.0.10", "r1"),
        ("Name,Address,IP Addr\nr1,London,127.0.0.10", "r1"),
        ("Name,Hostname,MgmtIP\nr1,r1,127.0.0.10", "r1"),
        ("Name,Address\nr1,127.0.0.10", "r1"),
        ("IP Addr,Address\n127.0.0.10,London", "127.0.0.10"),
    ],
)
def test_the_address(site, text, name):
    assert list(sheet(site, text)) == [name]
    assert site.settings(name).host == "127.0.0.10"
    assert site.select("127.0.0.10", "ipcidr") == [name]


def test_what_may_not_be_the_address_is_an_error(site):
    with pytest.raises(ConfigError, match="'London' may be a street"):
        sheet(site, "Name,Address\nr1,London")
    site.write("roster", "r1: {address: 192.0.2.1}\nr2: {host: 192.0.2}\nr3: {address: 1 High St}")
    site.load(proxy={"driver": "ios"})
    for name, reason in (("r1", "write 'host'"), ("r2", "is not an address")):
        with pytest.raises(ConfigError, match=reason):
            site.settings(name)
    assert site.settings("r3").host == "r3"


def test_a_default_driver_never_stands_in_for_a_platform(site):
    text = "Name,Platform\nr1,Junos 21.4\nr2,Comet OS\nr3,"
    sheet(site, text)
    assert [site.settings(name).driver for name in ("r1", "r3")] == ["junos", "ios"]
    with pytest.raises(DeviceError, match="platform_map"):
        site.settings("r2")
    sheet(site, text, platform_map={"Comet OS": "eos"})
    assert site.settings("r2").driver == "eos"


def test_secret_columns(site):
    header = "Name,Community,TACACS,Enable PW,BGP Community,RADIUS"
    device = sheet(site, f"{header}\nr1,hush1,hush2,hush3,65000:1,yes")["r1"]
    assert device.grains == {"bgp_community": "65000:1", "radius": "yes"}
    assert device.pillar["roster_secrets"] == {"community": "hush1", "tacacs": "hush2"}
    assert site.settings("r1").secret == "hush3"
    assert "hush" not in site.ctx.secrets.mask("hush1 hush2 hush3")


def test_ansibles_regex_replace(site):
    host = """r1: {site: lon-1, city: "{{ site | regex_replace('-.*', '') }}"}"""
    path = site.write("hosts.yml", f"all:\n  hosts:\n    {host}")
    assert site.load(roster="ansible", roster_file=path)["r1"].grains["city"] == "lon"


def test_variables_beside_a_playbook_are_a_missing_source(site):
    site.write("ansible.cfg", "")
    site.write("group_vars/all.yml", "ntp: [192.0.2.1]")
    site.load(roster="ansible", roster_file=site.write("inventory/hosts", "r1"))
    with pytest.raises(DeviceError, match="group_vars is not read"):
        site.ctx.inventory.missing.refuse_change("r1")
