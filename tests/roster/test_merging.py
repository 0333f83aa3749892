import subprocess
import sys

import pytest

from sproxy.core.errors import ConfigError


@pytest.fixture
def merged(site):
    site.write(
        "sproxy.yaml", "roster: [ansible, csv, file]\nroster_files: {ansible: hosts, csv: d.csv}"
    )
    site.write("hosts", "[core]\nr1 ansible_host=192.0.2.1 ansible_network_os=widget")
    site.write("d.csv", "name,site\nr1,lon\nr2,par")
    site.write("roster", "r1: {driver: eos}\nr3:")
    site.write("pillar/top.sls", "base: {'N@core': [core]}")
    site.write("pillar/core.sls", "tier: gold")
    return site


def test_each_roster_adds_to_the_ones_before(merged):
    assert list(merged.load()) == ["r1", "r2", "r3"]
    assert merged.select("N@core and G@site:lon and I@tier:gold", "compound") == ["r1"]
    assert (merged.settings("r1").driver, merged.settings("r1").host) == ("eos", "192.0.2.1")


def test_a_mistyped_roster_name_is_refused(merged):
    with pytest.raises(ConfigError, match="did you mean 'ansible'"):
        merged.load(roster_files={"ansibel": "hosts"})


def test_no_match_counts_the_roster(merged):
    command = [sys.executable, "-m", "sproxy", "-c", merged.folder, "--preview-target", "zz*"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (2, "")
    assert "0 of 3" in done.stderr


def test_a_stated_setting_beats_one_that_a_later_roster_infers(merged):
    merged.write("hosts", "[core]\nr1 ansible_network_os=eos\nr2 ansible_network_os=eos")
    merged.write("d.csv", "name,platform\nr1,asa\nr2,asa")
    merged.write("roster", "r2: {driver: junos}")
    merged.load(roster=["file", "ansible", "csv"])
    r1, r2 = merged.settings("r1"), merged.settings("r2")
    assert (r1.proxytype, r1.device_type, r1.optional_args) == ("netmiko", "cisco_asa", {})
    assert (r2.proxytype, r2.driver, r2.device_type) == ("napalm", "junos", "")


def test_a_platform_may_map_to_a_proxytype_that_has_no_driver(merged):
    merged.write("d.csv", "name,platform\nr2,Ubuntu")
    merged.load(platform_map={"ubuntu": {"proxytype": "ssh"}})
    assert merged.settings("r2").proxytype == "ssh"


def test_listing_devices_compiles_no_pillar(merged):
    merged.write(
        "pillar/top.sls", "#!py\nopen(__file__ + '.ran', 'w').close()\ndef run(): return {}"
    )
    merged.load()
    assert merged.select("N@core", "compound") == ["r1"]
    assert not (merged.folder / "pillar" / "top.sls.ran").exists()
    assert "tier" not in merged.device("r1").pillar
    assert (merged.folder / "pillar" / "top.sls.ran").exists()


@pytest.mark.parametrize("url", ["ftp://me:hunter22@host/", "https://host/?token=hunter22"])
@pytest.mark.parametrize(
    ("roster", "text"),
    [
        ("ansible", "r1 backup=URL wiki=https://host/?page=1"),
        ("csv", "name,backup,wiki\nr1,URL,https://host/?page=1"),
        ("nornir", "inventory: {}"),
    ],
)
def test_a_url_with_a_secret_is_no_grain(site, roster, text, url):
    site.write("roster", text.replace("URL", url))
    site.write("hosts.yaml", f"r1: {{data: {{backup: '{url}', wiki: 'https://host/?page=1'}}}}")
    device = site.load(roster=roster)["r1"]
    assert (list(device.grains), device.pillar) == (["wiki"], {"roster_secrets": {"backup": url}})
    assert "hunter22" not in site.ctx.secrets.mask(url)
