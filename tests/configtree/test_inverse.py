"""The proven way back, and taking one change out from under later ones."""

import random
from dataclasses import replace

import pytest

from sproxy.configtree import tree
from sproxy.configtree.diff import between, changed
from sproxy.configtree.inverse import inverse
from sproxy.configtree.merge import excerpts, without_change
from sproxy.platforms.definition import UNDEFINED, Additive
from tests.configtree.test_forecast import PORT, shown
from tests.conftest import platform

USER = "username u privilege 15 secret 5 x"
ASA = "access-list A extended permit ip host 192.0.2.{} any\n"
TERM = "set firewall filter F term {} then accept\n"
XE = "ip access-list standard A\n"


def back(name, before, after):
    dialect = platform(name)
    return inverse(tree.parse(before, dialect), tree.parse(after, dialect), dialect)


@pytest.mark.parametrize(
    ("name", "before", "after", "commands"),
    [
        (
            "ios",
            "enable secret 5 a",
            "enable secret level 5 5 b\nenable secret 5 a",
            "no enable secret level 5",
        ),
        (
            "nxos_ssh",
            "username u password 5 x role a",
            "username u password 5 x role a\nusername u role b",
            "no username u role b",
        ),
        (
            "cisco_asa",
            "username u password x",
            "username u password x\nusername u attributes\n service-type admin",
            "no username u attributes",
        ),
        (
            "ios",
            "line vty 5 15\n login",
            "line vty 5 9\n login\n length 0\nline vty 10 15\n login",
            "line vty 5 9\n no length 0",
        ),
        ("ios", f"{XE} 10 deny any", f"{XE} 10 remark r\n 10 deny any", f"{XE} no 10 remark r"),
        (
            "ios",
            f"{XE} 10 remark r\n 10 deny any",
            f"{XE} 10 remark r\n 10 permit any",
            f"{XE} no permit any\n 10 deny any",
        ),
        (
            "ios",
            "access-list 1 deny any",
            "access-list 1 deny any\naccess-list 1 permit any",
            "ip access-list standard 1\n no permit any",
        ),
        (
            "ios",
            PORT,
            PORT.replace(" ip add", " vrf forwarding B\n ip add"),
            "interface Gi1\n no vrf forwarding B\n ip address 192.0.2.1 255.255.255.0",
        ),
        (
            "ios",
            "route-map M permit 10",
            "route-map M deny 10",
            "no route-map M deny 10\nroute-map M permit 10",
        ),
        (
            "ios",
            "route-map M permit 5\n match ip address prefix-list A",
            "route-map M permit 5\n match ip address prefix-list B",
            "route-map M permit 5\n match ip address prefix-list A\n"
            " no match ip address prefix-list B",
        ),
        (
            "cisco_asa",
            ASA.format(1),
            ASA.format(2),
            "access-list A line 2 extended permit ip host 192.0.2.1 any\n"
            "no access-list A line 1 extended permit ip host 192.0.2.2 any",
        ),
        ("junos", "set a b", "set a b\ndeactivate a", "activate a"),
        ("junos", "a {\n inactive: b c {\n  d;\n }\n}", "set a b c d", "deactivate a b c"),
        (
            "junos",
            TERM.format("a") + TERM.format("b"),
            TERM.format("b"),
            TERM.format("a") + "insert firewall filter F term a before term b",
        ),
        (
            "junos",
            "set interfaces ae0 unit 0 family inet",
            "set interfaces ae0 unit 0 family inet\nset interfaces ae0 unit 5 family inet mtu 900",
            "delete interfaces ae0 unit 5",
        ),
    ],
)
def test_the_way_back(name, before, after, commands):
    result = back(name, before, after)
    assert (shown(result.commands), str(result.unproven)) == (commands, "")


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("ios", USER, f"{USER}\nusername u autocommand show version"),
        (
            "cisco_asa",
            "banner motd a\nbanner motd b",
            "banner motd a\nbanner motd b\nbanner motd c",
        ),
        ("cisco_asa", "aaa-server G host a\n key *****", ""),
        (
            "ios",
            "ip as-path access-list 1 permit a",
            "ip as-path access-list 1 permit a\nip as-path access-list 1 deny b",
        ),
        (
            "ios",
            "tacacs server a\ntacacs server b\ntacacs server c",
            "tacacs server b\ntacacs server c",
        ),
        ("ios", "", "default interface Gi1"),
    ],
)
def test_what_would_harm_other_lines_is_not_typed(name, before, after):
    result = back(name, before, f"{after}\nntp server 192.0.2.1")
    assert shown(result.commands) == "no ntp server 192.0.2.1"
    assert result.unproven and "ntp" not in str(result.unproven)


def test_with_no_definition_nothing_is_proven():
    result = inverse({}, {"a": {}}, UNDEFINED)
    assert (result.commands, str(result.unproven)) == ([], "+a")


def test_values_in_ranges_add_up():
    ios = platform("ios")
    kinds = (Additive(r"(vlan batch) (\d.*)", span=" to "),)
    dialect = replace(ios, meaning=replace(ios.meaning, negation="undo ", additive_lines=kinds))
    result = inverse({"vlan batch 10 11 20": {}}, {"vlan batch 10 to 12 20": {}}, dialect)
    assert shown(result.commands) == "undo vlan batch 12"


@pytest.mark.parametrize("name", ["junos", "cisco_asa", "ios"])
def test_any_order_of_a_list_is_restored(name):
    rng = random.Random(name)
    row = {"junos": TERM, "cisco_asa": ASA, "ios": " permit 192.0.2.{}\n"}[name]
    for _ in range(200):
        one, other = (
            XE * (name == "ios") + "".join(map(row.format, rng.sample(range(9), rng.randint(1, 7))))
            for _ in range(2)
        )
        assert not back(name, one, other).unproven, (one, other)


def merged(before, after, now, name="ios"):
    dialect = platform(name)
    old, new, now = (tree.parse(text, dialect) for text in (before, after, now))
    return without_change(now, changed(old, new, dialect), changed(new, old, dialect), dialect)


def acl(*hosts):
    return XE + "".join(f" permit 192.0.2.{host}\n" for host in hosts)


def terms(names):
    return "".join(map(TERM.format, names))


@pytest.mark.parametrize(
    ("name", "before", "after", "now", "wanted"),
    [
        ("ios", "a\n mtu 1", "a\n mtu 2", "a\n mtu 2\n b\nc", "a\n mtu 1\n b\nc"),
        ("ios", acl(1, 2, 3), acl(1, 3, 4), acl(5, 1, 3, 4, 6), acl(5, 1, 2, 3, 6)),
        ("ios", acl(1, 2, 3), acl(2, 3, 1), acl(2, 3, 1, 4), acl(1, 2, 3, 4)),
        (
            "eos",
            f"{XE} 10 deny a\n 20 deny b",
            f"{XE} 20 deny b",
            f"{XE} 5 deny c\n 20 deny b",
            f"{XE} 5 deny c\n 10 deny a\n 20 deny b",
        ),
        (
            "ios",
            "ip name-server 192.0.2.1",
            "ip name-server 192.0.2.1 192.0.2.2",
            "ip name-server 192.0.2.1 192.0.2.2 192.0.2.3",
            "ip name-server 192.0.2.1 192.0.2.3",
        ),
        ("junos", terms("abc"), terms("ac"), terms("acd"), terms("abcd")),
        ("cisco_asa", *("".join(map(ASA.format, each)) for each in ("123", "13", "134", "1234"))),
        # A rollback that was cut off: done, between a removal and its line, and in a section.
        ("ios", "a\n mtu 1", "a\n mtu 2", "a\n mtu 1\n b", "a\n mtu 1\n b"),
        ("ios", "a\n mtu 1", "a\n mtu 2", "a", "a\n mtu 1"),
        ("ios", acl(1, 2, 3), acl(2, 3, 1), acl(2, 3), acl(1, 2, 3)),
        ("ios", PORT, f"{PORT}\n vrf forwarding B", PORT.replace("ip address", "!"), PORT),
        ("ios", acl(1, 2, 3), "", acl(1), acl(1, 2, 3)),
    ],
)
def test_later_work_is_kept(name, before, after, now, wanted):
    result, dialect = merged(before, after, now, name), platform(name)
    assert not result.overlaps
    assert not between(tree.parse(wanted, dialect), result.tree, dialect)


@pytest.mark.parametrize(
    ("name", "before", "after", "now", "line"),
    [
        ("ios", "a\n mtu 1", "a\n mtu 2", "a\n mtu 3", "+ mtu 3"),
        ("ios", "", "hostname a", "hostname b", "+hostname b"),
        ("ios", "", "vlan 5", "vlan 5\n name b", "+ name b"),
        ("ios", "a\n b", "a\n c", "", "-a"),
        (
            "ios",
            "",
            acl(1),
            acl(1) + "interface Gi1\n ip access-group A in",
            "+ ip access-group A in",
        ),
        (
            "eos",
            f"{XE} 10 deny a\n 20 deny b",
            f"{XE} 20 deny b",
            f"{XE} 10 deny c\n 20 deny b",
            "+ 10 deny c",
        ),
        ("eos", f"{XE} 1 deny a\n 2 deny b", f"{XE} 2 deny b", f"{XE} 10 deny b", "+ 10 deny b"),
        (
            "ios",
            "r",
            "r\n neighbor a remote-as 1",
            "r\n neighbor a remote-as 1\n neighbor a shutdown",
            "+ neighbor a shutdown",
        ),
        ("junos", "", terms("a"), terms("a") + "set x filter input F", "+set x filter input F"),
    ],
)
def test_later_work_that_overlaps_is_named(name, before, after, now, line):
    assert line in str(merged(before, after, now, name).overlaps).splitlines()


def test_a_use_from_before_the_change_is_no_later_work():
    ios, port = platform("ios"), "interface Gi1\n ip access-group A in\n"
    before, after = tree.parse(port, ios), tree.parse(port + acl(1), ios)
    result = without_change(after, *excerpts(before, after, ios), ios)
    assert (result.tree, bool(result.overlaps)) == (before, False)


def test_a_container_that_an_undo_has_emptied_is_part_of_the_change():
    junos, kept = platform("junos"), {"set a b": {}}
    after = kept | {"set x y z 1": {}}
    merged = without_change(kept | {"set x y": {}, "set x w": {}}, kept, after, junos)
    assert list(merged.tree) == ["set a b", "set x w"] and not merged.overlaps


def test_a_list_that_cannot_go_back_does_not_hold_up_the_rest():
    before = "ip name-server 192.0.2.3 192.0.2.2"
    result = back("ios", before, "ip name-server 192.0.2.2\nntp server 192.0.2.3")
    assert [line.text for line in result.commands] == ["no ntp server 192.0.2.3"]
    assert str(result.unproven) == "-ip name-server 192.0.2.3"
