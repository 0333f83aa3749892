"""Output that NAPALM's contributors recorded from real devices, replayed over SSH."""

import json
import re

import pytest

from sproxy.platforms.sanitize import sanitized
from tests.conftest import SHARED

RECORDINGS = SHARED / "conformance/napalm"
CASES = sorted(c for driver in ("ios", "nxos_ssh") for c in RECORDINGS.glob(f"{driver}/test_*"))
# The destinations only go into commands, which the lab answers from the recording.
CALLS = {
    "get_arp_table": ("net.arp", {}),
    "get_arp_table_with_vrf": ("net.arp", {"vrf": "TEST"}),
    "get_bgp_config": ("bgp.config", {}),
    "get_bgp_neighbors_detail": ("bgp.neighbors", {}),
    "get_config": ("net.config", {}),
    "get_config_filtered": ("net.config", {"source": "candidate"}),
    "get_config_sanitized": ("net.config", {"sanitized": True}),
    "get_config_sanitized_filtered": ("net.config", {"sanitized": True}),
    "get_environment": ("net.environment", {}),
    "get_facts": ("net.facts", {}),
    "get_interfaces": ("net.interfaces", {}),
    "get_interfaces_ip": ("net.ipaddrs", {}),
    "get_lldp_neighbors_detail": ("net.lldp", {}),
    "get_mac_address_table": ("net.mac", {}),
    "get_ntp_stats": ("ntp.stats", {}),
    "get_optics": ("net.optics", {}),
    "get_probes_config": ("probes.config", {}),
    "get_route_to": ("route.show", {"destination": "1.0.4.0/24", "protocol": "bgp"}),
    "get_snmp_information": ("snmp.config", {}),
    "get_users": ("users.config", {}),
    "is_alive": ("napalm.alive", {}),
    "ping": ("net.ping", {"destination": "8.8.8.8"}),
    "traceroute": ("net.traceroute", {"destination": "8.8.8.8"}),
}


@pytest.mark.skipif(not CASES, reason=f"NAPALM's recordings are not at {RECORDINGS}")
@pytest.mark.parametrize("faults", [{}, {"split": 7, "pager": True}], ids=["whole", "split"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}-{case.name[5:]}")
def test_recording(case, faults, network):
    def reply(command):
        file = case / "normal" / (re.sub("[^a-zA-Z0-9]", "_", command) + ".txt")
        return file.read_text() if file.exists() else None

    if sum(file.stat().st_size for file in case.glob("normal/*.txt")) > 20_000:
        faults = faults | {"split": None}  # that many single bytes would take long
    _, client = network(devices={"d": {"driver": case.parent.name, "replies": reply, **faults}})
    getter = case.name.removeprefix("test_")
    function, kwargs = CALLS.get(getter, ("napalm.call", {"method": getter}))
    result = client.run("d", function, kwargs=kwargs)["d"]
    if not (case / "normal/expected_result.json").exists():
        assert "does not implement" in result.error
        return
    assert result.ok, result.error
    assert "unreadable" not in result.value
    expected = json.loads((case / "normal/expected_result.json").read_text())
    if kwargs.get("sanitized"):  # NAPALM leaves some secrets, such as `enable password`
        expected = {source: text and sanitized(text) for source, text in expected.items()}
    assert json.loads(json.dumps(result.value["out"])) == expected
