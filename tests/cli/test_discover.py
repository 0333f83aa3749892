"""`sproxyctl discover`, on labs whose devices each have a loopback address."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from sproxy import Client
from sproxy.connections.drivers import neighbors
from sproxy.lab import Lab
from sproxy.lab.platforms import THREE_VENDORS
from tests.conftest import SHARED, platform

WITHIN = ("--within", "127.0.1.0/24")


@pytest.fixture
def lab():
    with Lab(devices=THREE_VENDORS, port=0) as lab:
        yield lab


@pytest.fixture
def discover(tmp_path):
    def run(*words, proxy=None):
        proxy = proxy or {"username": Lab.username, "password": Lab.password}
        (tmp_path / "sproxy.yaml").write_text(json.dumps({"proxy": proxy}))
        command = [sys.executable, "-c", "from sproxy.cli.ctl import main; main()", "discover"]
        return subprocess.run([*command, *words], cwd=tmp_path, capture_output=True, text=True)

    return run


def at(device):
    return f"{device.host}:{device.port}"


@pytest.mark.parametrize("seed", ["router1", "router2", "router3"])
def test_one_seed_of_any_vendor_leads_to_a_roster_that_works(lab, discover, tmp_path, seed):
    done = discover(at(lab[seed]), *WITHIN)
    assert (done.returncode, done.stderr) == (0, "")
    assert [device.record.logins for device in lab] == [1] * 5 and not lab.record.writes
    assert Lab.password not in (tmp_path / "roster").read_text()
    job = Client(tmp_path).run("*", "net.lldp")
    assert job.ok and list(job) == list(THREE_VENDORS)


def test_nothing_goes_outside_within_or_to_a_name(lab, discover, tmp_path):
    lab["router2"].advertised = "localhost"
    lab["router3"].advertised = f"::ffff:{lab['router3'].host}"
    done = discover(at(lab["router1"]), "--within", "127.0.1.0/30", "--within", "127.0.1.4/32")
    assert [device.name for device in lab if device.record.connections] == ["router1", "switch1"]
    assert "router2.example.com: it advertises no management address" in done.stderr
    assert "127.0.1.5 is outside --within" in done.stderr and done.returncode == 0


def test_a_list_follows_nothing_and_reports_what_failed(lab, discover, tmp_path):
    lab["switch1"].inject(refuse=True)
    listing = f"# core\r\n{at(lab['router1'])}\r\n\r\n {at(lab['switch1'])} # old\r\n"
    (tmp_path / "list").write_text(listing, encoding="utf-8-sig")
    done = discover("--from", "list")
    assert done.returncode == 1 and f"{at(lab['switch1'])}: unreachable" in done.stderr
    assert Client(tmp_path).preview("*") == ["router1"] and lab.record.connections == 1


def test_limits_and_one_lock_out_count_for_all_hops(lab, discover):
    logins = [{"password": "tacacs-is-down"}, {"password": Lab.password}]
    proxy = {"username": "lab", "credentials": logins}
    assert discover(at(lab["switch1"]), *WITHIN, proxy=proxy).returncode == 0
    assert lab.record.passwords.count("tacacs-is-down") == 3
    for limit in ("--max-hops=0", "--max-devices=1"):
        before = lab.record.connections
        done = discover(at(lab["router1"]), *WITHIN, limit, "--roster-file", limit[2:])
        assert done.returncode == 1 and f"not tried, as {limit.replace('=', ' ')}" in done.stderr
        assert lab.record.connections == before + 1


def test_a_device_s_name_stays_text_and_twins_stay_apart(discover, tmp_path):
    version = "Cisco IOS Software, Version 15.2\na{{7*7}} uptime is 1 week\n"
    twin = {"hostname": "no"}
    devices = {"a": {"replies": {"show version": version}}, "b": twin, "c": twin}
    with Lab(devices=devices, port=0) as lab:
        done = discover(*map(at, lab), f"127.0.1.001:{lab.port}")
    assert Client(tmp_path).preview("*") == ["a-7-7", "no", f"no-127.0.1.3-{lab.port}"]
    assert "it has the name of" in done.stderr


def test_bad_requests_contact_nothing_and_no_roster_is_overwritten(lab, discover, tmp_path):
    seed = at(lab["router1"])
    assert "a network goes after --within" in discover("127.0.1.0/24").stderr
    assert "has host bits set" in discover(seed, "--within", "127.0.1.1/8").stderr
    (tmp_path / "roster").write_text("mine")
    done = discover(seed)
    assert done.returncode == 2 and "never overwritten" in done.stderr
    assert (tmp_path / "roster").read_text() == "mine" and lab.record.connections == 0


@pytest.mark.parametrize(
    ("capabilities", "is_end_host"),
    [("B,T", True), ("Bridge WLAN Access Point", True), ("S", True), ("B", False), ("", False),
     ("bridge, wlan-ap, router", False)],
)  # fmt: skip
def test_phones_and_access_points_get_no_password(capabilities, is_end_host):
    assert neighbors.Neighbor("x", (), capabilities).is_end_host is is_end_host


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("cisco_nxos", "napalm/nxos_ssh/test_get_lldp_neighbors_detail/normal/*detail.txt"),
        ("aruba_aoscx", "tables/aruba_aoscx/show_lldp*"),
        ("hp_comware", "tables/hp_comware/*lldp*verbose.txt"),
        ("hp_procurve", "tables/hp_procurve/*remote-device_detail.txt"),
        ("huawei_vrp", "tables/huawei_vrp/*lldp*"),
        ("paloalto_panos", "tables/paloalto_panos/*lldp*"),
    ],
)
def test_recorded_neighbours_have_their_addresses(name, file):
    if not SHARED.exists():
        pytest.skip("the recorded replies are not beside this repository")
    reply = next((SHARED / "conformance").glob(file)).read_text()
    session = SimpleNamespace(send_command=lambda command: reply)
    settings = SimpleNamespace(driver="")
    link = SimpleNamespace(settings=settings, platform=platform(name), netmiko=lambda: session)
    addresses = [address for each in neighbors.neighbors(link) for address in each.addresses]
    assert any(address.count(".") == 3 and address in reply for address in addresses), addresses
