"""check.*, against simulated devices."""

import threading

import pytest

from sproxy.lab.platforms import THREE_VENDORS

ROUTER2 = "router2.example.com:GigabitEthernet0/1"
SHUT = "interface GigabitEthernet0/1\n shutdown"


def failures(result):
    assert result.ok == all(each["result"] for each in result.value["checks"])
    return {c["name"]: c["found"] for c in result.value["checks"] if not c["result"]}


def test_a_check_has_one_shape(router):
    _, run = router
    assert run("check.bgp", "198.51.100.2").value == {
        "result": True,
        "comment": "1 check passed.",
        "checks": [
            {
                "name": "bgp 198.51.100.2",
                "result": True,
                "wanted": "up",
                "found": "up",
                "comment": "",
            }
        ],
    }


def test_a_dead_link_fails_bgp_interfaces_and_lldp(router):
    lab, run = router
    links = {"Gi0/1": "router2:Gi0/1", "gi0/2": {"hostname": "ROUTER3.example.com"}}
    assert run("check.bgp").ok and run("check.interfaces").ok and run("check.lldp", links).ok
    lab["router2"].configure(SHUT)
    assert failures(run("check.bgp")) == {"bgp 198.51.100.2": "down"}
    assert failures(run("check.interfaces")) == {"interface GigabitEthernet0/1": "down"}
    assert failures(run("check.lldp", links)) == {"lldp Gi0/1": None}
    assert run("check.bgp", ignore="198.51.100.2").ok and run("check.interfaces", ignore="Gi0/1").ok
    assert not lab.record.writes


@pytest.mark.parametrize(
    "function, args, kwargs, failed",
    [
        ("bgp", ["192.0.2.9"], {}, {"bgp 192.0.2.9": "not configured"}),
        ("bgp", ["RED/198.51.100.2"], {}, {"bgp RED/198.51.100.2": "not configured"}),
        ("bgp", ["global/198.51.100.*"], {"min_prefixes": 4}, {}),
        ("bgp", ["198.51.100.2"], {"min_prefixes": 5}, {"bgp 198.51.100.2 prefixes": 4}),
        ("bgp", [], {"ignore": "*"}, {"bgp": None}),
        ("interfaces", ["Gi0/*,Lo0"], {}, {}),
        ("interfaces", ["Gi0/4"], {}, {"interface GigabitEthernet0/4": "disabled"}),
        ("interfaces", ["Te*"], {}, {"interface Te*": "no such interface"}),
        ("interfaces", [], {"ignore": ["*"]}, {"interfaces": None}),
        ("lldp", [{"Gi0/1": "router"}], {}, {"lldp Gi0/1": ROUTER2}),
        (
            "lldp",
            [{"Gi0/1": "router2:Gi0/10"}],
            {},
            {"lldp Gi0/1": ROUTER2},
        ),
        (
            "lldp",
            [{"Gi0/1": "router2", "Gi0/2": "router3"}],
            {"strict": True},
            {"lldp GigabitEthernet0/3 unplanned": "switch1.example.com:GigabitEthernet0/1"},
        ),
        ("ntp", ["192.0.2.250"], {"max_offset": 1}, {}),
        ("ntp", ["192.0.2.1"], {}, {"ntp": "in sync with 192.0.2.250"}),
        ("ntp", [], {"max_offset": 0}, {"ntp offset": "0.104 ms"}),
        ("version", ["17.*", "15.9(3)M"], {}, {}),
        ("version", ["15.9"], {}, {"version": "15.9(3)M"}),
        ("config", ["enable secret 5 x"], {}, {"config enable secret 5 <removed>": "absent"}),
        ("config", ["lldp  run"], {"absent": "ip domain lookup"}, {}),
        ("config", ["ntp server 192.0.2.25"], {}, {"config ntp server 192.0.2.25": "absent"}),
        ("config", [], {"present": {"line vty 0 4": ["transport input ssh"]}}, {}),
        (
            "config",
            [],
            {"present": {"line con 0": "login local"}},
            {"config line con 0 > login local": "absent"},
        ),
        ("config", [], {"absent": {"line vty 5 15": "x"}}, {"config line vty 5 15 > x": None}),
        (
            "config",
            [],
            {"present": {"^interface Gi": "^description"}, "regex": True},
            {"config interface GigabitEthernet0/4 > ^description": "absent"},
        ),
        (
            "config",
            [],
            {"absent": "^snmp-server comm", "regex": True},
            {"config ^snmp-server comm": ["snmp-server community <removed> RO MANAGEMENT"]},
        ),
    ],
)
def test_verdicts(router, function, args, kwargs, failed):
    assert failures(router[1](f"check.{function}", *args, **kwargs)) == failed


def test_nothing_to_check_is_never_a_pass(router):
    lab, run = router
    assert "no enabled neighbour" in run("check.bgp", on="switch1").error
    for name in ("lldp", "version", "config", "all"):
        assert "pillar" in run(f"check.{name}", on="router2").error
    assert lab["router2"].record.logins == 0
    lab["router1"].configure("no ntp server 192.0.2.250")
    assert not run("check.ntp").ok
    lab["router1"].inject(reject_show=True)
    for result in (run("check.bgp"), run("check.interfaces"), run("check.config", absent="x")):
        assert not result.ok and "rejected" in result.value["checks"][0]["comment"]
    lab["router1"].inject(refuse=True)
    assert run("check.bgp", wait=30).status == "unreachable"


def test_following_its_own_clock_is_not_being_in_sync(router):
    lab, run = router
    row = "*~127.127.1.1     .LOCL.           7     10     16   377  0.000   0.000  0.232"
    lab["router1"].replies = {"show ntp associations": row}
    assert failures(run("check.ntp")) == {"ntp": "not in sync"}


def test_the_pillar_gives_the_expectations_and_arguments_beat_it(router):
    lab, run = router
    checks = {
        "bgp": True,
        "ntp": False,
        "version": "16.*",
        "lldp": {"Gi0/1": "router2"},
        "config": {"present": ["lldp run"], "absent": ["ip http server"]},
        "compliance": {"string": "- get_facts: {vendor: Cisco}"},
    }
    result = run("check.all", pillar={"checks": checks})
    assert failures(result) == {"version": "15.9(3)M"} and len(result.value["checks"]) == 7
    assert lab.record.logins == 1
    assert run("check.version", "15.*", pillar={"checks": checks}).ok
    assert run("napalm.compliance_report", pillar={"checks": checks}).ok


def test_the_pillar_cannot_ignore_what_is_asked_for_by_name(router):
    _, run = router
    pillar = {"checks": {"interfaces": {"ignore": "Gi0/4"}, "bgp": {"ignore": "192.0.2.9"}}}
    assert not run("check.interfaces", "Gi0/1", "Gi0/4", pillar=pillar).ok
    assert not run("check.bgp", "198.51.100.2", "192.0.2.9", pillar=pillar).ok


@pytest.mark.parametrize(
    "checks, said",
    [
        ({"bpg": True}, "did you mean 'bgp'"),
        ({"bgp": True, "ospf": True}, "no key 'ospf'"),
        ({"config": {"absent": "! old"}}, "cannot be checked"),
        ({"config": {"absent": "^#", "regex": True}}, "cannot be checked"),
        ({"config": {"absent": r"^\s*!", "regex": True}}, "cannot be checked"),
        ({"bgp": {"neighbours": []}}, "did you mean 'neighbors'"),
        ({"bgp": {"min_prefixes": "many"}}, "must be a whole number"),
        ({"bgp": [{"a": 1}]}, "must be text"),
        ({"bgp": True, "wait": "soon"}, "number of seconds"),
        ({"lldp": {"Gi0/1": {"host": "x"}}}, "HOST:PORT"),
        ({"config": {"present": "(", "regex": True}}, "not a regular expression"),
        (["bgp"], "must be a map"),
    ],
)
def test_a_bad_pillar_is_refused_before_the_login(router, checks, said):
    lab, run = router
    assert said in run("check.all", pillar={"checks": checks}).error
    assert lab.record.connections == 0


def test_it_waits_for_convergence(router):
    lab, run = router
    lab["router2"].configure(SHUT)
    looks = []

    def heal_after_two_looks(command):
        if "summary" in command:
            looks.append(command)
            if len(looks) == 2:
                fix = SHUT.replace("shutdown", "no shutdown")
                threading.Thread(target=lab["router2"].configure, args=[fix]).start()

    lab["router1"].replies = heal_after_two_looks
    assert run("check.bgp", pillar={"checks": {"wait": 50}}).ok
    assert len(looks) >= 2 and lab.record.logins == 1


def test_a_wait_past_the_deadline_still_gives_a_verdict(router):
    lab, run = router
    lab["router2"].configure(SHUT)
    result = run("check.interfaces", wait=600, timeout=4)
    assert result.status == "failed" and "raise -t" in result.error


def test_a_failed_verify_undoes_the_change_in_time(router):
    lab, run = router
    before = lab["router1"].running_config
    waiting = {"checks": {"wait": 600}}
    result = run("net.load_config", text=SHUT, verify="check.bgp", pillar=waiting, timeout=12)
    assert result.status == "failed" and "bgp 198.51.100.2" in result.error
    assert lab["router1"].running_config == before
    assert run("net.load_config", text="ntp server 192.0.2.7", verify="check.bgp").ok


def test_every_vendor(network, tmp_path):
    lab, client = network(devices=THREE_VENDORS, cachedir=tmp_path)
    checks = {"bgp": True, "interfaces": True, "ntp": True, "version": ["15.*", "23.4*", "4.32.2F"]}
    client.run("router*", "check.all", pillar={"checks": checks}).raise_on_error()
    for line in ("set system host-name router2", {"system": "host-name router2;"}):
        assert client.run("router2", "check.config", kwargs={"present": line}).ok
        assert not client.run("router2", "check.config", kwargs={"absent": line}).ok
    for name, as_printed in ("router1", "^ ip address"), ("router2", "host-name .*;$"):
        result = client.run(name, "check.config", kwargs={"absent": as_printed, "regex": True})
        assert "wanted absent, found" in result[name].error
    client.run("*", "snapshot.save", ["before"], {"sections": "routes,bgp"}).raise_on_error()
    client.run("*", "net.backup", [str(tmp_path / "backups")]).raise_on_error()
    lab["router1"].configure("interface Loopback0\n shutdown")
    for result in client.run("router*", "snapshot.diff", ["before"]).values():
        assert list(result.value["differences"]["routes"]["lost"]) == ["198.51.100.101/32"]
