"""Large lists, and the order of definitions, on IOS with no archive. The device is the judge."""

import pytest

from tests.changes.judging import Held, Tap

ENTRIES = [f" permit tcp any host 192.0.2.1 eq {port}" for port in range(10001, 12001)]
ACL = "ip access-list extended {}\n{}"
BIND = "interface GigabitEthernet0/4\n ip access-group {} in"
WITHOUT_ONE = [*ENTRIES[:700], *ENTRIES[701:]]
REMOVALS = {
    "by its text": ACL.format("BIG", f" no{ENTRIES[700]}"),
    "by retyping": "no ip access-list extended BIG\n" + ACL.format("BIG", "\n".join(WITHOUT_ONE)),
}


@pytest.fixture
def bare(router):
    return router(no_archive=True)


@pytest.fixture
def big(bare, monkeypatch):
    """A router with 2,000 entries, and a tap that notes if any but one is ever missing."""
    bare.device.configure(
        f"{ACL.format('BIG', chr(10).join(ENTRIES))}\n{BIND.format('BIG')}", save=True
    )
    tap = Tap(monkeypatch)
    tap.arm(Held.of(bare.config).lines - {("ip access-list extended BIG", ENTRIES[700].strip())})
    return bare, tap


def entries_of(config):
    return [row for row in config.splitlines() if row.startswith(" permit tcp")]


@pytest.mark.parametrize("removal", REMOVALS)
def test_one_entry_of_2000_goes_and_comes_back_in_place(big, removal):
    r, tap = big
    first = r.config
    r.done(REMOVALS[removal])
    assert entries_of(r.config) == WITHOUT_ONE
    assert r.run("net.rollback").ok
    assert r.config == r.device.startup_config == first
    assert not tap.lost and tap.count < 60


@pytest.mark.parametrize("removal", REMOVALS)
def test_a_rejection_after_that_is_named_and_the_entry_comes_back(big, removal):
    r, tap = big
    first = r.config
    result = r.load(f"{REMOVALS[removal]}\nbogus")
    assert result.effect == "undone" and "'bogus'" in result.error
    assert r.config == first and not tap.lost and tap.count < 60


def test_2000_new_prefixes_all_land_and_all_go_back(bare):
    first = bare.config
    lines = [
        f"ip prefix-list BIG seq {n + 1} permit 198.18.{n // 250}.{n % 250}/32" for n in range(2000)
    ]
    bare.done("\n".join(lines))
    assert [row for row in bare.device.startup_config.splitlines() if " BIG " in row] == lines
    assert bare.run("net.rollback").ok and bare.config == bare.device.startup_config == first


@pytest.mark.parametrize("way_back", ["rollback", "rejection"])
def test_a_port_always_has_a_whole_acl_on_the_way_from_new_to_old(bare, way_back):
    old, new = ENTRIES[:3], ENTRIES[3:6]
    device, configs = bare.device, []
    device.configure(f"{ACL.format('OLD', chr(10).join(old))}\n{BIND.format('OLD')}", save=True)
    first = bare.config
    device.replies = lambda line: configs.append(device.system.running_config())
    text = "\n".join(
        [ACL.format("NEW", "\n".join(new)), BIND.format("NEW"), "no ip access-list extended OLD"]
    )
    if way_back == "rollback":
        bare.done(text)
        assert bare.run("net.rollback").ok
    else:
        assert bare.load(f"{text}\nbogus").effect == "undone"
    assert bare.config == first and any("extended OLD" not in config for config in configs)
    for config in configs:
        name, entries = ("OLD", old) if "access-group OLD in" in config else ("NEW", new)
        assert f"access-group {name} in" in config
        assert ACL.format(name, "\n".join(entries)) in config


@pytest.mark.parametrize("test", [True, False])
@pytest.mark.parametrize("text", ["no lldp run", "no ntp server 192.0.2.250", "vlan 30"])
def test_below_privilege_15_a_change_fails_and_says_why(bare, text, test):
    first = bare.config
    bare.device.inject(low_privilege=True)
    result = bare.load(text, test=test)
    assert not result.ok and "only part of its running config" in result.error
    assert result.effect == "unchanged" and bare.config == first and not bare.record.writes
