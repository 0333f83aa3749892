"""The predicted diff and the computed way back, against the lab's own idea of IOS."""

import random

import pytest

from sproxy.changes.backends.eos import session_commands
from sproxy.configtree import remediation, tree
from sproxy.configtree.diff import between
from sproxy.configtree.predict import Prediction
from sproxy.configtree.text import checked
from sproxy.connections.readonly import is_read_only
from sproxy.core.errors import Refused
from sproxy.platforms.arista_eos import PLATFORM as EOS
from sproxy.platforms.cisco_ios import PLATFORM as IOS
from sproxy.platforms.definition import UNDEFINED
from tests.conftest import SHARED, platform

PIECES = (
    *("vlan {n}\n name v{m}", "no vlan {n}", "hostname r{n}", "snmp-server location room {n}"),
    *("ntp server 192.0.2.{n}", "ntp server 192.0.2.{n} prefer", "no ntp server 192.0.2.{n}"),
    *("interface Loopback{n}\n description d{m}", "no interface Loopback{n}", "no cdp run"),
    *("int gi0/4\nshut", "int gi0/4\nno shut", "int gi0/4\n no ip redirects", "cdp run"),
    "interface Gi0/4\n ip address 198.51.100.{n} 255.255.255.0",
    "interface Gi0/4\n ip address 203.0.113.{n} 255.255.255.0 secondary",
    "interface Gi0/4\n switchport trunk allowed vlan {n},1{m}",
    "interface Gi0/4\n ip access-group A{n} in",
    "ip access-list standard A{n}\n permit 192.0.2.{m}",
    "no ip access-list standard A{n}\nip access-list standard A{n}\n deny any\n permit 192.0.2.{m}",
    *("access-list {n} permit 192.0.2.{m}", "no access-list {n}", "no ip prefix-list P{n}"),
    "ip prefix-list P{n} seq {m} permit 192.0.2.{n}/32",
    "ip route 203.0.113.{n} 255.255.255.255 192.0.2.{m}",
    "route-map M{n} permit {m}\n set metric {n}",
    "router bgp 65001\n neighbor 192.0.2.{n} remote-as {m}\n neighbor 192.0.2.{n} description x{m}",
    "router bgp 65001\n no neighbor 192.0.2.{n}",
    "router bgp 65001\n address-family ipv4\n  maximum-paths {n}\n bgp router-id 192.0.2.{m}",
    "no ip name-server 192.0.2.{n}\nip name-server 192.0.2.{m}\nip name-server 192.0.2.{n}",
    *("default interface Gi0/4", "default cdp run", "int gi0/4\n default ip redirects"),
    "line con 0\n exec-timeout {n} 0\n transport output ssh",
    *("banner motd ^\nline {n}\n\n^", "no banner motd", "snmp-server community c{n} rw"),
    "username u{n} privilege 1{m} secret 5 $1$a$b{m}",
)


def diff(old, new, dialect=IOS):
    return str(between(old, new, dialect))


def predicted(config, text, dialect=IOS):
    before = tree.parse(config, dialect)
    prediction = Prediction(before, dialect)
    prediction.type(checked(text, dialect))
    return diff(before, prediction.tree, dialect)


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_are_never_missed_and_always_roll_back(router, seed):
    rng, r = random.Random(seed), router()

    def text():
        pieces = rng.choices(PIECES, k=rng.randint(1, 5))
        return "\n".join(p.format(n=rng.randint(2, 4), m=rng.randint(1, 3)) for p in pieces)

    def module(ctx):
        for _ in range(12):
            r.device.configure(text())
            before, change = r.config, text()
            ctx.call("net.load_config", text=change, save=False)
            reached = tree.parse(r.config, IOS)
            if r.config != before and diff(tree.parse(before, IOS), reached):
                ctx.call("net.rollback", save=False)
                assert not diff(tree.parse(before, IOS), tree.parse(r.config, IOS)), change
            r.device.configure(change)
            assert not diff(reached, tree.parse(r.config, IOS)), change

    result = r.run(module)
    assert result.ok, result.error


@pytest.mark.parametrize("seed", range(3))
def test_any_text_is_read_or_refused(seed):
    rng = random.Random(seed)
    words = [
        *" ".join(PIECES).split(" "),
        "\n",
        "\n ",
        "\n  ",
        "no",
        "exit",
        "^C",
        "EOF",
        "10",
        "\t",
    ]
    for _ in range(300):
        config, text = (" ".join(rng.choices(words, k=rng.randint(0, 25))) for _ in range(2))
        dialect = rng.choice([IOS, EOS, UNDEFINED])
        try:
            predicted(config, text, dialect)
            one, other = tree.parse(config, dialect), tree.parse(text, dialect)
        except Refused:
            continue
        assert bool(remediation.commands(one, other, dialect)) == bool(diff(one, other, dialect))


ACL = "ip access-list standard A\n 10 permit 192.0.2.1\n 20 deny any"
BGP = "router bgp 1\n neighbor 192.0.2.1 remote-as 2\n address-family ipv4\n  network 192.0.2.0/24"
SERVERS = "ip name-server 192.0.2.1 192.0.2.2"
NAT = "nat (a,b) 1\nnat (a,b) 2"
ROUTE = "ip route 0.0.0.0 0.0.0.0 192.0.2.1"
TRUNK = "interface Gi1\n switchport trunk allowed vlan 1,5\n switchport trunk allowed vlan add 9"


@pytest.mark.parametrize(
    ("config", "text", "changed"),
    [
        (ACL, "no ip access-list standard A\n" + ACL.replace("10 ", "").replace("20 ", ""), []),
        (ACL, "ip access-list standard A\n 15 deny 192.0.2.2\n no 10", ["- 10", "+ 15"]),
        (TRUNK, "interface Gi1\n switchport trunk allowed vlan add 5", []),
        (TRUNK, "interface Gi1\n switchport trunk allowed vlan remove 5", ["- sw", "+ sw"]),
        ("vlan 1,10-11", "vlan 10,12", ["+vla"]),
        ("ip prefix-list P seq 5 permit 192.0.2.0/24", "ip prefix-list P permit 192.0.2.0/24", []),
        (ROUTE, f"{ROUTE}0\n{ROUTE} track 1", ["+ip ", "+ip "]),
        (f"{ROUTE} name a 9", f"{ROUTE} tag 5", ["-ip ", "+ip "]),
        ("ip route 192.0.2.0/24 vlan 5", "ip route 192.0.2.0/24 vlan 6", ["+ip "]),
        ("ipv6 route vrf 1 ::/0 fe80::a", "ipv6 route vrf 1 ::/0 fe80::a 9", ["-ipv", "+ipv"]),
        ("hostname a", "no ip redirects", ["+no "]),
        ("hostname a", "no feature x\nfeature x", ["+fea"]),
        ("hostname a", "cdp run\nno cdp run", ["+no "]),
        ("hostname a", "ntp server a\nno ntp server a", []),
        ("hostname a", "no vlan 5", ["+no "]),
        ("vlan 4", "no vlan 5", []),
        ("ip name-server 192.0.2.1 192.0.2.2", "no ip name-server 192.0.2.2", ["-ip "]),
        (SERVERS, f"no ip name-server 192.0.2.1\n{SERVERS}", ["-ip ", "+ip "]),
        ("boot system a\nboot system b", "no boot system a\nboot system a", ["-boo", "+boo"]),
        (NAT, "no nat (a,b) 1\nnat (a,b) 1", ["-nat", "+nat"]),
        ("ntp server a\nntp server b", "no ntp server a\nntp server a", []),
        ("ntp server 2001:DB8::1", "no ntp server 2001:0db8:0::1", ["+no "]),
        ("ip route 192.0.2.0/24 Ethernet1", "no ip route 192.0.2.0 255.255.255.0 et1", ["+no "]),
        ("ip route 192.0.2.0/24 203.0.113.1", "no ip route 192.0.2.0/24 203.0.113.2", []),
        (BGP, "router bgp 1\n no network 192.0.2.0/24", ["+ no"]),
        (BGP, "router bgp 1\n no neighbor 192.0.2.1 shutdown\n no neighbor 192.0.2.2", []),
        ("errdisable recovery interval 30", "errdisable recovery interval 60", ["-err", "+err"]),
        ("interface Gi1\n description a", "interface Gi1\n no desc", ["- de"]),
        ("ip route 192.0.2.0/24 Null0\nvrf a", "vrf a\n ip route 192.0.2.0/24 Null0", ["+ ip"]),
        (
            "ip route 192.0.2.0/24 Null0\nvrf a\n vni 1",
            "vrf a\nip route 192.0.2.0/24 Null0",
            ["+ ip"],
        ),
        (
            BGP + "\n vrf a\n  rd 1:1",
            "router bgp 1\nvrf a\nneighbor 192.0.2.1 remote-as 2",
            ["+  n"],
        ),
        ("ntp server a\nvlan 5\n name a", "vlan 5\n name a\n no ntp server a", ["+ no"]),
        (ACL, "ip access-list standard A\n 5 deny any", ["+ 5 "]),
        (
            "ip access-list standard A\n deny any",
            "ip access-list standard A\n no 10\n 10 deny any",
            ["+ no"],
        ),
        ("access-list 10 deny any", "no ip access-list standard 10", ["+no "]),
        ("ip access-list standard 10\n 10 deny any", "no access-list 10 deny any", ["+no "]),
        ("interface Loopback1", "no interface Loopback1-3", ["+no "]),
        ("ip route 192.0.2.0/24 203.0.113.1", "no ip route 192.0.2.0/24 203.0.113.1 1", ["+no "]),
        ("management api gnmi\n provider a", "management api gnmi\n no shutdown", ["+ no"]),
    ],
)
def test_predictions(config, text, changed):
    assert [row[:4] for row in predicted(config, text).splitlines() if row[0] in "+-"] == changed


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("ip as-path access-list 1", "", "ip as-path access-list 1 permit {}"),
        ("ip community-list standard C", "", "ip community-list standard C permit 1:{}"),
        ("ip name-server", "", "ip name-server 192.0.2.{}"),
        ("tacacs server", "", "tacacs server S{}\n key k"),
        ("policy-map P", "policy-map P\n", " class C{}"),
        ("aaa group server radius G", "aaa group server radius G\n", " server name S{}"),
    ],
)
def test_a_new_order_is_a_change_and_is_undone(name, head, row):
    old, new = (head + "\n".join(map(row.format, order)) for order in ("12", "21"))
    assert predicted(old, f"no {name}\n{new}") and not predicted(old, f"no {name}\n{old}")
    back = Prediction(tree.parse(new, IOS), IOS)
    back.type(remediation.commands(back.tree, tree.parse(old, IOS), IOS))
    assert list(tree.render(back.tree)) == old.splitlines()


@pytest.mark.parametrize("driver", ["ios", "eos", "nxos_ssh"])
def test_recorded_configs(driver):
    paths = list(SHARED.glob(f"conformance/napalm/{driver}/*_config/*/show_running_config.t*"))
    if not paths:
        pytest.skip("NAPALM's recordings are absent")
    dialect = platform(driver)
    for config in (path.read_text() for path in paths):
        assert not predicted(config, config, dialect)
        for key, below in tree.parse(config, dialect).items():
            for text in [f"{key}777", *(f"{key}\n {child}777" for child in below)][:3]:
                assert "\n" in key or predicted(config, text, dialect), text


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("router bgp 1\n vrf a\n  x\n y", "router bgp 1,vrf a,x,end,enter,router bgp 1,y"),
        ("router bgp 1\n x\nvlan 5", "router bgp 1,x,end,enter,vlan 5"),
        ("router bgp 1\nvrf a\nexit\ny\nexit\nexit", "router bgp 1,vrf a,exit,y"),
    ],
)
def test_eos_takes_each_line_in_its_own_mode(text, sent):
    assert ",".join(each for each, _ in session_commands(checked(text, EOS), "enter")) == sent


def test_a_config_of_set_lines():
    dialect = platform("vyos")
    config = "set system ntp server a\nset system ntp server b\nset system host-name x"
    assert predicted(config, "delete system ntp\nset system ntp server a", dialect) == (
        "-set system ntp server b"
    )
    back = remediation.commands(
        tree.parse(config + "\nset a b", dialect), tree.parse(config, dialect), dialect
    )
    assert [line.text for line in back] == ["delete a b"]


def test_the_order_of_terms_counts_in_set_lines():
    dialect = platform("juniper")
    one, two = (f"set firewall filter F term {name} then accept" for name in "ab")
    config = f"{one}\n{two}"
    assert predicted(config, f"delete firewall filter F term a\n{one}", dialect)
    assert not predicted(config, f"delete firewall filter F\n{config}", dialect)
    back = Prediction(tree.parse(f"{two}\n{one}", dialect), dialect)
    back.type(remediation.commands(back.tree, tree.parse(config, dialect), dialect))
    assert list(back.tree) == [one, two]


def test_config_lines_that_start_like_commands():
    assert checked("format ipfix version 10\ntelnet 192.0.2.0 255.255.255.0 inside", EOS)
    for line in ("format flash:", "zerotouch cancel", "telnet 192.0.2.1 23"):
        with pytest.raises(Refused, match="is a command"):
            checked(line, EOS)


def test_a_route_whose_distance_is_undone_is_never_removed():
    back = remediation.commands(tree.parse(f"{ROUTE} 9", IOS), tree.parse(ROUTE, IOS), IOS)
    assert [line.text for line in back] == [ROUTE]


def test_a_terminal_line_gets_its_defaults_back():
    now = tree.parse("line vty 0 4\n exec-timeout 5 0\n transport input ssh", IOS)
    back = remediation.commands(now, tree.parse("line vty 0 4", IOS), IOS)
    assert [line.text for line in back[1:]] == ["default transport input", "exec-timeout 10 0"]


def test_undoing_one_vlan_of_a_list_keeps_the_others():
    back = remediation.commands(tree.parse("vlan 1,10,30", IOS), tree.parse("vlan 1,10", IOS), IOS)
    assert [line.text for line in back] == ["no vlan 30"]


@pytest.mark.parametrize("command", ["sh -c reboot", "sh ./run", "sh run.sh", "sh /tmp/x"])
def test_a_unix_shell_is_not_short_for_show(command):
    assert not is_read_only(command) and is_read_only("sh run")
