"""A driver for another platform than the device's."""

import pytest

from sproxy import Client
from sproxy.lab import Lab
from sproxy.platforms.recognition import is_recognised
from tests.conftest import SHARED


@pytest.mark.parametrize("function", ["net.facts", "net.interfaces", "net.arp", "check.interfaces"])
def test_the_ios_driver_on_eos_fails_and_names_the_mismatch(function):
    with Lab(devices={"leaf1": {"driver": "eos"}}) as lab:
        device = lab["leaf1"]
        entry = {"driver": "ios", "host": "127.0.0.1", "port": device.port}
        entry |= {"username": lab.username, "password": lab.password}
        with Client(devices={"leaf1": entry}) as client:
            error = client.run("*", function)["leaf1"].error
    assert "the device is arista_eos, but has `driver: ios`; set `driver: eos`" in error


def test_a_read_that_works_asks_for_no_version(network):
    lab, client = network(1)
    asked = []
    lab["router1"].replies = asked.append
    for function in ("net.interfaces", "net.arp", "net.lldp", "net.facts"):
        assert client.run("*", function).ok
    assert asked.count("show version") == 1


def test_each_recorded_version_is_of_its_own_platform_and_no_other():
    recorded = SHARED / "conformance"
    if not recorded.exists():
        pytest.skip("the recorded replies are not beside this repository")
    platforms = Client(devices={}).context().platforms
    # The two Aruba recordings are filed under each other's names.
    known = {"hp_procurve": "aruba_os", "aruba_os": "hp_procurve", "dell_force10": "dell_os9"}
    replies = [
        (known.get(path.parent.name, path.parent.name), path.read_text())
        for path in recorded.glob("tables/*/show_version.txt")
    ]
    for driver in ("ios", "nxos_ssh"):
        path = recorded / f"napalm/{driver}/test_get_facts/normal/show_version.txt"
        replies.append((platforms.by_driver(driver).name, path.read_text()))
    names = {platform.name for platform in platforms.all()}
    assert len(replies) > 5
    for name, reply in replies:
        found = {each.name for each in platforms.all() if is_recognised(each, reply)}
        assert found == {name} & names
