"""The commands that make an owned part of a config exactly a text."""

import random
import re
import textwrap

import pytest

from sproxy.configtree import tree
from sproxy.configtree.access_lists import numbered
from sproxy.configtree.diff import between
from sproxy.configtree.draft import section_at
from sproxy.configtree.forecast import forecast
from sproxy.configtree.owning.patterns import read
from sproxy.configtree.owning.remedy import remedy
from sproxy.configtree.owning.texts import lines_of, written
from sproxy.configtree.syntaxes import own_syntax
from sproxy.core.errors import Refused
from tests.configtree.test_real_configs import SOURCES, configs, edited
from tests.conftest import platform

IOS, EOS, JUNOS, ASA = map(platform, ("cisco_ios", "arista_eos", "juniper_junos", "cisco_asa"))
EDGE = "ip access-list extended EDGE"


def commands(config, text, owns, dialect=IOS, **options):
    config = tree.parse(textwrap.dedent(config), dialect)
    lines = lines_of(textwrap.dedent(text), dialect)
    owns = [owns] if isinstance(owns, str) else owns
    return written(remedy(config, lines, owns, dialect, **options).commands, dialect).splitlines()


def test_a_pattern_matches_whole_words_and_the_rest_merges():
    config = "logging host 192.0.2.1\nlogging host 192.0.2.9\nlogging hostname-x\nntp server a"
    text = "logging 192.0.2.1\nntp server b\nlogging host 192.0.2.2"
    assert commands(config, text, "logging host") == [
        "ntp server b",
        "no logging host 192.0.2.9",
        "logging host 192.0.2.2",
    ]


def test_a_step_owns_the_lines_of_every_section_and_not_the_sections():
    config = """
        interface GigabitEthernet0/1
         description one
         ip helper-address 192.0.2.9
        interface GigabitEthernet0/2
         ip helper-address 192.0.2.9
    """
    text = "int Gi0/1\n ip helper-address 192.0.2.1\n mtu 9000"
    assert commands(config, text, "interface * > ip helper-address") == [
        "int Gi0/1",
        " mtu 9000",
        "interface GigabitEthernet0/1",
        " no ip helper-address 192.0.2.9",
        " ip helper-address 192.0.2.1",
        "interface GigabitEthernet0/2",
        " no ip helper-address 192.0.2.9",
    ]


def test_a_range_that_is_owned_in_part_reaches_all_its_members():
    config = "interface GigabitEthernet0/1\ninterface GigabitEthernet0/2\n mtu 1600"
    found = commands(config, "interface range Gi0/1-2\n description x", "interface Gi0/2")
    assert found == [
        "interface range Gi0/1-2",
        " description x",
        "interface GigabitEthernet0/2",
        " no mtu 1600",
    ]


def test_a_port_is_emptied_and_a_new_interface_is_brought_up():
    config = "interface GigabitEthernet0/1\n description old"
    assert commands(config, "interface Vlan5\n no shutdown", "interface") == [
        "interface Vlan5",
        " no shutdown",
        "interface GigabitEthernet0/1",
        " no description",
    ]


def test_a_list_is_edited_in_place_even_if_the_text_deletes_it():
    config = f"{EDGE}\n 10 permit tcp any any eq www\n 25 deny ip any any"
    text = f"no {EDGE}\n{EDGE}\n permit tcp any any eq 80\n permit icmp any any\n deny ip any any"
    assert commands(config, text, EDGE) == [EDGE, " 17 permit icmp any any"]


def test_the_numbers_in_a_text_count():
    config = f"{EDGE}\n 10 permit tcp any any\n 20 deny ip any any"
    text = f"{EDGE}\n 10 permit tcp any any\n 12 permit udp any any\n 20 deny ip any any"
    assert commands(config, text, EDGE) == [EDGE, " 12 permit udp any any"]


def test_a_new_list_is_defined_before_an_outside_line_binds_it():
    text = (
        f"{EDGE}\n permit ip any any\ninterface Vlan5\n no ip redirects\n ip access-group EDGE in"
    )
    assert commands("interface Vlan5", text, EDGE) == text.splitlines()


@pytest.mark.parametrize(
    ("dialect", "stored", "typed", "owns"),
    [
        (IOS, "logging host ipv6 2001:DB8::1", "logging host ipv6 2001:db8:0::1", "logging"),
        (IOS, "ip domain-name example.com", "ip domain-name example.com", "ip domain-name"),
        (EOS, "interface Port-Channel5\n mtu 9", "int po5\n mtu 9", "interface Port-Channel5"),
        (ASA, "mtu inside 1500\nmtu outside 1500", "mtu inside 1500\nmtu outside 1500", "mtu"),
        (IOS, "ntp source Loopback0", "ntp source Lo0", "ntp"),
        (IOS, "snmp-server community a RO", "snmp-server community a", "snmp-server community"),
        (EOS, "ip route 10.0.0.0/8 Ethernet1", "ip route 10.0.0.0 255.0.0.0 Et1", "ip route"),
        (IOS, "access-list 9 permit 192.0.2.1", "access-list 9 permit host 192.0.2.1",
         "access-list 9"),
        (IOS, "ip access-list standard 9\n 10 deny any", "access-list 9 deny any", "access-list 9"),
        (IOS, "access-list 9 deny any", "ip access-list standard 9\n deny any", "access-list 9"),
        (IOS, f"{EDGE}\n permit icmp any any echo", f"{EDGE}\n permit 1 any any 8", EDGE),
        (
            EOS,
            "ip access-list A\n 5 permit udp host 192.0.2.1 10.0.0.0/8 range bootps bootpc",
            "ip access-list A\n permit udp 192.0.2.1/32 10.0.0.0 0.255.255.255 range 67 68",
            "ip access-list A",
        ),
        (ASA, "access-list A extended permit tcp any any eq ssh",
         "access-list A extended permit tcp any any eq 22", "access-list A"),
        (JUNOS, "set snmp location lab", 'set snmp location "lab"', "snmp"),
    ],
)  # fmt: skip
def test_another_spelling_is_no_stray(dialect, stored, typed, owns):
    assert commands(stored, typed, owns, dialect) == []


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("username bob secret 5 $1$abcd$efgh", "username bob secret hunter22"),
        ("tacacs-server host 192.0.2.1 key 7 0822455D0A16", "tacacs-server host 192.0.2.1 key ab1"),
        ("ntp authentication-key 1 md5 0822455D0A16 7", "ntp authentication-key 1 md5 hunter22"),
    ],
)
def test_a_hashed_line_is_typed_over_and_never_removed(stored, typed):
    assert commands(stored, typed, typed.split()[0]) == [typed]


def test_a_line_that_may_be_the_stray_is_typed_after_it_has_gone():
    found = commands(
        "route-map A permit 10\n set metric 1", "route-map A\n set metric 1", "route-map"
    )
    assert found[-3:] == ["no route-map A permit 10", "route-map A", " set metric 1"]
    found = commands(
        f"{EDGE}\n permit tcp any any eq drip", f"{EDGE}\n permit tcp any any eq 3949", EDGE
    )
    assert found == [EDGE, " no permit tcp any any eq drip", " permit tcp any any eq 3949"]


def test_what_a_removal_takes_with_it_is_put_back():
    config = "logging host 192.0.2.1\nlogging host 192.0.2.1 transport tcp"
    assert commands(config, "logging host 192.0.2.1 transport tcp", "logging host") == [
        "no logging host 192.0.2.1",
        "logging host 192.0.2.1 transport tcp",
    ]


def test_a_prefix_list_with_no_numbers_keeps_those_of_the_device():
    start = "ip prefix-list A"
    config = f"{start} seq 10 permit 192.0.2.0/24\n{start} seq 20 permit 203.0.113.0/24"
    rows = [f"{start} permit {net}.0/24" for net in ("192.0.2", "198.51.100", "203.0.113")]
    assert commands(config, "\n".join(rows[::2]), start) == []
    assert commands(config, "\n".join(rows), start) == [f"{start} seq 15 permit 198.51.100.0/24"]


def test_a_term_is_replaced_where_it_stands():
    config = "ip access-list A\n 10 remark web\n 20 permit tcp any any eq www\n 30 remark rest\n 40 deny ip any any"  # fmt: skip # noqa: E501
    text = "ip access-list A\n remark web\n permit udp any any eq 8080"
    assert commands(config, text, "ip access-list A > remark web", EOS) == [
        "ip access-list A",
        " no 20",
        " 21 permit udp any any eq 8080",
    ]


def test_a_path_goes_whole_and_never_beyond_the_pattern():
    config = """
        set system ntp server 192.0.2.9 prefer
        deactivate system ntp server 192.0.2.9
        set system ntp source-address 192.0.2.5
        set protocols bgp group A neighbor 192.0.2.7 description old
    """
    owns = ["set system ntp server", "protocols bgp group * neighbor * description"]
    text = "system { ntp { server 192.0.2.1; /* one */ } }"
    assert commands(config, text, owns, JUNOS, allow_empty=True) == [
        "activate system ntp server 192.0.2.9",
        "delete system ntp server 192.0.2.9",
        "delete protocols bgp group A neighbor 192.0.2.7 description",
        "set system ntp server 192.0.2.1",
    ]


def test_terms_end_in_the_order_of_the_text_and_others_stay_in_place():
    start = "firewall filter F term"
    config = "\n".join(f"set {start} {name} then accept" for name in "abc")
    text = "\n".join(f"set {start} {name} then accept" for name in "cab")
    assert commands(config, text, "firewall filter F", JUNOS) == [f"insert {start} c before term a"]
    assert commands(config, f"set {start} b then discard", f"{start} b", JUNOS)[:2] == [
        f"delete {start} b",
        f"set {start} b then discard",
    ]
    moves = commands(config, f"set {start} b then discard", f"{start} b", JUNOS)[2:]
    assert moves in ([f"insert {start} b after term a"], [f"insert {start} c after term b"])


@pytest.mark.parametrize(
    ("dialect", "config", "text", "owns", "why"),
    [
        (IOS, "logging host 192.0.2.1", "ntp server a", "logging host", "has nothing in"),
        (IOS, f"{EDGE}\n permit ip any any", f"{EDGE}\n remark none", EDGE, "has nothing in"),
        (IOS, "logging host a", "logging host b", "loging host", "did you mean 'logging host'"),
        (IOS, "", "", "interface Gi*", "one whole word"),
        (IOS, "", "", "interface > ", "no pattern"),
        (IOS, f"{EDGE}\n permit ip any any", "", f"{EDGE} > permit", "own the whole list"),
        (
            IOS,
            "",
            "default interface Vlan5\ninterface Vlan5\n mtu 9",
            "interface * > mtu",
            "unseen",
        ),
        (IOS, "ntp server a\nntp key 1 ******", "ntp server a", "ntp", "not safe to type"),
        (JUNOS, "", "edit snmp\nset location a", "snmp", "whole path"),
        (JUNOS, "", "snmp { location a;", "snmp", "braces do not match"),
        (JUNOS, "", "<configuration/>", "snmp", "not XML"),
    ],
)
def test_refusals(dialect, config, text, owns, why):
    with pytest.raises(Refused, match=why):
        commands(config, text, owns, dialect)


@pytest.mark.parametrize(
    ("one", "other", "overlap"),
    [
        ("logging", "logging host", True),
        ("logging host", "logging trap", False),
        ("interface Gi0/1", "interface * > ip helper-address", True),
        ("interface * > description", "interface * > ip helper-address", False),
        ("access-list 10", "ip access-list standard 10", True),
    ],
)
def test_overlap(one, other, overlap):
    one, other = read(one, IOS), read(other, IOS)
    assert one.overlaps(other) == other.overlaps(one) == overlap


def random_scope(config, rng, dialect):
    """The first words of a line of the config, for each level of sections."""
    key = rng.choice(list(config))
    parts = tree.shown(key).split("\n")[0].split()
    if config[key] and not tree.is_access_list(key, dialect) and rng.random() < 0.4:
        inner = tree.shown(rng.choice(list(config[key]))).split()
        return [parts[:1], inner[: rng.randint(1, 2)]]
    length = rng.randint(2, 5) if dialect.is_flat else rng.randint(1, 3)
    return [parts[:length]]


def divided(config, scope):
    """The lines within a scope, and the others. It shares no code with the patterns."""
    within, beyond = {}, {}
    for key, below in config.items():
        line = tree.shown(key).replace("deactivate ", "set ").split()
        if line[: len(scope[0])] != scope[0]:
            beyond[key] = below
        elif len(scope) == 1:
            within[key] = below
        else:
            part, beyond[key] = divided(below, scope[1:])
            if part:
                within[key] = part
    return within, beyond


@pytest.mark.parametrize("name", [name for name in SOURCES if not own_syntax(platform(name))])
def test_a_random_scope_of_a_real_config_ends_as_its_text_and_the_rest_is_untouched(name):
    dialect, rng = platform(name), random.Random(name)
    changed = refused = 0
    for text in configs(name):
        first = tree.parse(text, dialect)
        for _ in range(25):
            scope = random_scope(first, rng, dialect)
            owns = [" > ".join(map(" ".join, scope))]
            within, beyond = divided(first, scope)
            if not within or {*"*\"'^"} & {*owns[0]} or scope[-1][0] in ("no", "deactivate"):
                continue
            if any("\0" in entry for below in within.values() for entry in below):
                continue  # in a config whose addresses were all made alike, entries repeat
            own = lines_of(rendered(within, dialect), dialect)
            same = remedy(first, own, owns, dialect).commands
            assert not forecast(first, [same], dialect).diff, owns
            wanted = divided(edited(within, rng, dialect), scope)[0]
            for key, below in wanted.items():  # a device keeps entries by their numbers
                if tree.is_access_list(key, dialect) and all(numbered(each)[0] for each in below):
                    wanted[key] = {each: {} for each in sorted(below, key=numbered)}
            lines = lines_of(rendered(wanted, dialect), dialect)
            try:
                found = remedy(first, lines, owns, dialect, allow_empty=True).commands
            except Refused:
                refused += 1
                continue
            if any(line.text.startswith(("default ", "secret ")) for line in found):
                continue  # what these take the place of is not predicted
            # As a backend takes them: as text, with no knowledge of the goal.
            after = forecast(first, [lines_of(written(found, dialect), dialect)], dialect).after
            reached, rest = divided(after, scope)
            assert not between(beyond, rest, dialect), owns
            assert not differences(within, wanted, reached, dialect), owns
            changed += bool(found)
    assert changed > 3 and refused <= changed // 20


def rendered(config, dialect):
    rows = "\n".join(tree.render(config))
    return rows.replace(" ^C", "\n", 1).replace("^C", "\nEOF") if dialect is EOS else rows


def differences(first, wanted, reached, dialect):
    """Without negations and defaults, which a device may or may not show, and emptied ports."""
    found = []
    for added, path, line in between(wanted, reached, dialect).operations:
        restores_default = f"no {line}" in section_at(first, path) or (
            line in dialect.meaning.defaults.values()
        )
        ports = (dialect.meaning.fixed_sections, dialect.meaning.emptied_sections)
        is_port = not path and any(re.match(each or "$^", line) for each in ports)
        if not (line.startswith("no ") or (added and (restores_default or is_port))):
            found.append((added, path, line))
    return found
