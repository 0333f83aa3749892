"""One line that names several interfaces or VLANs."""

import pytest

from sproxy.configtree import tree
from sproxy.configtree.abbreviations import sections
from sproxy.platforms.arista_eos import PLATFORM as EOS
from sproxy.platforms.cisco_ios import PLATFORM as IOS
from tests.configtree.test_computing import predicted

TEXT = """vlan 10,30-32
 state suspend
interface {}
 description desk
 switchport trunk allowed vlan 10
 switchport trunk allowed vlan add 30-32
"""


@pytest.mark.parametrize(
    ("driver", "ports"), [("ios", "range gi0/1 - 2, Gi0/4"), ("eos", "Ethernet1-2,4")]
)
def test_preview_undo_apply_repeat_and_roll_back(router, driver, ports):
    r, text = router(driver), TEXT.format(ports)
    r.device.configure("vlan 32\n state suspend", save=True)
    first, preview = r.config, r.done(text, test=True)["diff"]
    assert r.load(f"{text}nonsense").value["outcome"] in ("undone", "unchanged")
    assert r.config == first
    assert sorted(r.done(text)["diff"].splitlines()) == sorted(preview.splitlines())
    assert [r.config.count(part) for part in ("suspend", "desk", "vlan 10,30-32")] == [4, 3, 3]
    assert r.done(text)["comment"] == "Already configured."
    assert r.run("net.rollback").ok and r.config == first


def test_a_line_that_only_part_of_a_range_took_is_undone(router):
    def replies(command):
        if command != "mtu 9000":
            return None
        r.device.system.configure("interface Gi0/3\n mtu 9000")
        return "% Range command terminated because it failed on GigabitEthernet0/4"

    r = router(replies=replies)
    first = r.config
    assert r.load("interface range Gi0/3-4\n mtu 9000").value["outcome"] == "undone"
    assert r.config == first


def test_what_stands_under_a_list_of_vlans_holds_for_each():
    assert predicted("vlan 1\nvlan 2\n state suspend", "vlan 1-2\n state suspend")
    listed = tree.parse("vlan 1-2\n state suspend\nvlan 2\n name b", EOS)
    assert listed == {
        "vlan 1": {"state suspend": {}},
        "vlan 2": {"state suspend": {}, "name b": {}},
    }


@pytest.mark.parametrize(
    ("dialect", "listed", "names"),
    [
        (IOS, "range vlan 5 - 6", "Vlan5,Vlan6"),
        (EOS, "Et1/1-2,2/1", "Ethernet1/1,Ethernet1/2,Ethernet2/1"),
        (EOS, "Ethernet1/1,5", None),
        (EOS, "Ethernet1.5", None),
        (IOS, "range macro desks", None),
        (IOS, "eth0-1", None),
        (IOS, "range eth0", "eth0"),
    ],
)
def test_only_a_range_that_is_understood_is_spelt_out(dialect, listed, names):
    wanted = [f"interface {name}" for name in (names.split(",") if names else [listed])]
    assert sections(f"interface {listed}", {}, dialect) == wanted
