"""What a text is predicted to change, and which of its lines are typed."""

import pytest

from sproxy.configtree import tree
from sproxy.configtree.forecast import forecast
from sproxy.configtree.text import checked
from sproxy.platforms.definition import UNDEFINED
from tests.conftest import platform

PORT = "interface Gi1\n description a\n ip address 192.0.2.1 255.255.255.0\n mtu 9000"
ACL = "ip access-list extended A\n permit tcp any any eq www\n deny ip any any"
NUMBERED = "ip access-list A\n 10 permit ip host 192.0.2.1 any\n 11 deny ip any any"
EIGRP = """router eigrp X
 address-family ipv4 unicast autonomous-system 1
  topology base
  exit-af-topology
  network 192.0.2.0
 exit-address-family
"""


def planned(config, text, name="ios"):
    dialect = platform(name)
    before = tree.parse(config, dialect)
    result = forecast(before, [checked(text, dialect)], dialect)
    assert list(tree.render(before)) == list(tree.render(tree.parse(config, dialect)))
    return result


def shown(lines):
    return "\n".join(" " * line.indent + line.text for line in lines)


@pytest.mark.parametrize(
    ("config", "text", "typed"),
    [
        (PORT, PORT.replace("9000", "1400"), "interface Gi1\n mtu 1400"),
        (
            PORT,
            "interface Gi1\n no shutdown\n description b\n mtu 9000",
            "interface Gi1\n description b",
        ),
        ("ntp server a", "ntp server b\nntp server a\nno ntp server c", "ntp server b"),
        (
            PORT,
            "interface Gi1\ndescription a\nmtu 1400\nexit\nhostname b",
            "interface Gi1\nmtu 1400\nexit\nhostname b",
        ),
        # Each of these has a line that the config holds, and that an earlier one may take away.
        (PORT, f"default interface Gi1\n{PORT}", None),
        (PORT, "interface Gi1\n vrf forwarding B\n ip address 192.0.2.1 255.255.255.0", None),
        (PORT, "interface Gi1\n no something\n mtu 9000", None),
        ("thing 1", "thing 2\nthing 1", None),
        ("hostname a", "interface Vlan5\n no shutdown", None),
        # An unknown line may open a section, and a known one may be what leaves it.
        ("unknown section", "unknown section\nchild 1", None),
        (
            "hostname a\nvrf context v",
            "vrf context v\nrd 1:1\nhostname a\nip route 192.0.2.0/24 Null0",
            None,
        ),
        (
            "hostname a",
            "interface Gi1\n ip access-group N in\nip access-list standard N\n deny any",
            "ip access-list standard N\n deny any\ninterface Gi1\n ip access-group N in",
        ),
        (
            f"{ACL}\ninterface Gi1\n ip access-group A in",
            "no ip access-list extended A\ninterface Gi1\n no ip access-group A in",
            "interface Gi1\n no ip access-group A in\nno ip access-list extended A",
        ),
        (
            "ip prefix-list P seq 5 permit 192.0.2.0/25\nip prefix-list P seq 10 deny 192.0.2.0/24",
            "no ip prefix-list P\nip prefix-list P permit 192.0.2.0/25\n"
            "ip prefix-list P seq 20 permit 203.0.113.0/24",
            "ip prefix-list P seq 20 permit 203.0.113.0/24\n"
            "no ip prefix-list P seq 10 deny 192.0.2.0/24",
        ),
        # The device would ignore the same rule in another spelling, and then lose it.
        (
            ACL,
            f"no ip access-list extended A\n{ACL.replace('www', '80')}",
            "ip access-list resequence A 10 10\nip access-list extended A\n"
            " no permit tcp any any eq www\n 11 permit tcp any any eq 80",
        ),
    ],
)
def test_what_is_typed(config, text, typed):
    assert shown(planned(config, text).commands[0]) == (text if typed is None else typed)


def test_a_list_with_no_gap_is_renumbered_and_lines_keep_their_place_in_the_text():
    text = "no ip access-list A\nip access-list A\n permit ip host 192.0.2.1 any\n"
    text += " permit icmp any any\n deny ip any any"
    [lines] = planned(NUMBERED, text, "nxos_ssh").commands
    assert (
        shown(lines)
        == "resequence ip access-list A 10 10\nip access-list A\n 15 permit icmp any any"
    )
    assert lines[-1].number == 4


def test_pieces_build_on_each_other_and_share_what_they_leave_alone():
    dialect = platform("ios")
    before = tree.parse(PORT, dialect)
    pieces = [checked(text, dialect) for text in ("ntp server a", "ntp server a\nntp server b")]
    result = forecast(before, pieces, dialect)
    assert list(map(str, result.shares)) == ["+ntp server a", "+ntp server b"]
    assert [line.number for line in result.commands[1]] == [2]
    assert result.after["interface Gi1"] is before["interface Gi1"]


def test_with_no_definition_every_line_is_typed():
    lines = checked("one 1\ntwo 2", UNDEFINED)
    assert forecast({"one 1": {}}, [lines], UNDEFINED).commands == (tuple(lines),)


@pytest.mark.parametrize(
    ("name", "config", "text", "diff"),
    [
        ("ios", EIGRP, EIGRP, ""),
        ("nxos_ssh", *["vrf context a\nip route 192.0.2.0/24 Null0\nvlan 2\n name b"] * 2, ""),
        (
            "nxos_ssh",
            *["router bgp 1\n address-family ipv4 unicast\n neighbor a\n  remote-as 2"] * 2,
            "",
        ),
        ("ios", ACL, "ip access-list extended A\n 20 deny ip any any", ""),
        (
            "ios",
            ACL,
            "ip access-list extended A\n no 20",
            " ip access-list extended A\n- deny ip any any",
        ),
        (
            "ios",
            "hostname a",
            "tacacs server T\n address ipv4 192.0.2.1",
            "+tacacs server T\n+ address ipv4 192.0.2.1",
        ),
        (
            "cisco_asa",
            "hostname a",
            "object network N\n host 192.0.2.1",
            "+object network N\n+ host 192.0.2.1",
        ),
        (
            "ios",
            PORT,
            "interface Gi1\n vrf forwarding B",
            " interface Gi1\n- ip address 192.0.2.1 255.255.255.0\n+ vrf forwarding B",
        ),
        ("ios", "line vty 0 4\n login\nline vty 5 15\n login", "line vty 0 15\n login", ""),
        ("ios", "ip name-server 192.0.2.1 192.0.2.2", "ip name-server 192.0.2.2", ""),
        (
            "vyos",
            "set a network '192.0.2.8/32'",
            "delete a network 192.0.2.8/32",
            "-set a network '192.0.2.8/32'",
        ),
        ("vyos", "set a name 'b c'", 'set a name "b c"', ""),
        ("vyos", "set a name 'b c'", "set a name b", "+set a name b"),
        (
            "junos",
            "set interfaces ge-0/0/0 unit 0 x",
            "delete interfaces ge-0/0/0.0",
            "-set interfaces ge-0/0/0 unit 0 x",
        ),
        (
            "junos",
            "set protocols ospf area 0.0.0.0 x",
            "delete protocols ospf area 0",
            "-set protocols ospf area 0.0.0.0 x",
        ),
        ("junos", "set protocols ospf x", "delete prot ospf", "+delete prot ospf"),
        ("junos", "set a server 192.0.2.11", "delete a server 192.0.2.1", ""),
        ("junos", "set a members b\nset a members c", "set a members [ b c ]", ""),
    ],
)
def test_previews(name, config, text, diff):
    result = planned(config, text, name)
    assert str(result.diff) == diff and bool(result.commands[0]) == bool(diff)


def test_lines_are_not_put_in_an_order_that_means_something_else():
    text = (
        "vlan 34\n name v1\nvlan 32,34\n state suspend\nno vlan 32-33\nvlan 33,34\n state suspend"
    )
    typed = [line.text for line in planned("vlan 33\n name v3", text).commands[0]]
    assert typed.index("no vlan 32-33") < typed.index("vlan 33,34")
