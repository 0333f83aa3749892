"""NX-OS, IOS XR and the ASA, through their real libraries, against scripted devices."""

import re
from xml.sax.saxutils import unescape

import pytest

from sproxy import DeviceError
from tests.changes.scripted import Asa, Box, Nexus, Xr

FIRST = ["hostname x", "ntp server 192.0.2.9", "ip name-server 192.0.2.1", "logging 192.0.2.9"]
CHANGE = "ntp server 192.0.2.1\nno logging 192.0.2.9\ninterface Loopback1\n description a & <b>"
POLICY = "route-policy OUT\n{}end-policy"
FAILING = "net.commit"
PLATFORMS = {
    "nxos_ssh": (Nexus, {"driver": "nxos_ssh"}),
    "nxos": (Nexus, {"driver": "nxos"}),
    "iosxr": (Xr, {"driver": "iosxr"}),
    "cisco_xr": (Xr, {"proxytype": "netmiko", "device_type": "cisco_xr"}),
    "cisco_asa": (Asa, {"proxytype": "netmiko", "device_type": "cisco_asa", "secret": "s"}),
}


@pytest.fixture
def device(router):
    def start(platform, lines=FIRST):
        shell, proxy = PLATFORMS[platform]
        r, box = router(proxy=proxy), Box(shell, lines)
        box.serve(r.device)
        if platform == "nxos":  # its `port` is NX-API's, which a change does not use
            entry = r.lab.roster()[r.name] | proxy | {"ssh_port": r.device.port}
            r.client = type(r.client)(devices={r.name: entry})
        return r, box

    return start


@pytest.mark.parametrize("platform", ["nxos_ssh", "nxos", "iosxr"])
def test_preview_apply_repeat_and_roll_back(device, platform):
    r, box = device(platform)
    box.replies["ntp server"] = "% Incomplete command."
    assert "+ntp server 192.0.2.1" in r.done(CHANGE, test=True)["diff"] and box.lines == FIRST
    failed = r.load(f"{CHANGE}\nntp server")
    assert "Incomplete" in failed.error and sorted(box.lines) == sorted(FIRST)
    assert failed.value["outcome"] == ("undone" if "nx" in platform else "unchanged")
    changed = [row for row in r.done(CHANGE)["diff"].splitlines() if re.match(r"[-+] ?\w", row)]
    assert len(changed) == 4 and " description a & <b>" in box.lines
    assert r.done(CHANGE)["already_configured"]
    assert "-ntp server 192.0.2.1" in r.run("net.rollback", test=True).value["diff"]
    assert r.run("net.rollback").ok and sorted(box.lines) == sorted(FIRST)
    assert "no change to roll back" in r.run("net.rollback").error
    assert "no timer" in r.load(CHANGE, revert_in=5).error and not box.locked


def test_nxos_banners_users_and_saving(device):
    r, box = device("nxos_ssh", [*FIRST, "username old role network-operator"])
    text = "banner motd #\nKeep out\n\nend\n#\nno username old\ntelnet server enable"
    assert "-username old" in r.done(text)["diff"]
    assert "banner motd ^\nKeep out\n\nend\n^" in box.lines and r.done(text)["already_configured"]
    box.replies["copy running-config startup-config"] = "Configuration update aborted: timed out"
    assert "may not be saved" in r.load("ntp server 192.0.2.1").error


@pytest.mark.parametrize(
    ("line", "reply", "named"),
    [
        ("mtu 9000", "command failed: port not compatible [speed]", "line 3"),
        ("mtu 9000", "The jumbo size is beyond this module", "line 3"),
        ("exit", "% Failed to create VLANs 2000", "ends at line 3"),
    ],
)
def test_a_rejection_in_other_words_or_at_a_sections_end(device, line, reply, named):
    r, box = device("nxos_ssh")
    box.replies[line] = lambda: box.replies.pop(line) and reply
    result = r.load("ntp server 192.0.2.1\ninterface Loopback1\n mtu 9000")
    assert named in result.error and reply in result.error
    assert result.value["outcome"] == "undone" and box.lines == FIRST


def test_nxos_communities_that_are_there_are_left_alone(device):
    r, box = device("nxos_ssh", [*FIRST, "snmp-server community watch group network-operator"])
    r.run("state.single", "netsnmp.managed", "snmp", config={"community": "watch", "contact": "me"})
    assert [line for line in box.typed if "snmp-server" in line] == ["snmp-server contact me"]


def test_a_saved_config_does_not_change_with_the_clock(device, tmp_path):
    r, _ = device("nxos_ssh")
    runs = [r.run("state.single", "netconfig.saved", f"{tmp_path}/nx.cfg").value for _ in "12"]
    assert [bool(state["changes"]) for run in runs for state in run.values()] == [True, False]


ENTRIES = [f"access-list 101 extended {rule}" for rule in ("permit a", "permit b", "deny ip")]


@pytest.mark.parametrize(
    ("platform", "lines"),
    [
        ("cisco_asa", ENTRIES),
        ("nxos_ssh", [f"tacacs-server host 192.0.2.{n}" for n in "123"]),
    ],
)
def test_a_new_order_is_sent_undone_and_rolled_back(device, platform, lines):
    def module(ctx):
        text = f"no {lines[0]}\n{lines[0]}"
        with pytest.raises(DeviceError, match="has been undone"):
            ctx.call("net.load_config", text=f"{text}\nbogus")
        assert box.lines[1:] == lines
        diff = ctx.call("net.load_config", text=text, save=False)["diff"]
        assert diff == f"-{lines[0]}\n+{lines[0]}" and box.lines[1:] == [*lines[1:], lines[0]]
        ctx.call("net.rollback")

    r, box = device(platform, ["hostname x", *lines])
    result = r.run(module)
    assert result.ok and box.lines[1:] == lines, result.error
    assert not any(line.startswith("no ") and "deny" in line for line in box.typed)


def test_an_asas_list_is_never_empty_during_an_undo(device):
    r, box = device("cisco_asa", ["hostname x", *ENTRIES[:1]])
    counts = []

    class Counting(Asa):
        def edit(self, config, line):
            said = super().edit(config, line)
            counts.append(len(box.lines) - 1)
            return said

    box.shell = Counting
    assert r.load(f"{ENTRIES[1]}\nno {ENTRIES[0]}\nbogus").value["outcome"] == "undone"
    assert box.lines[1:] == ENTRIES[:1] and min(counts) == 1


@pytest.mark.parametrize("platform", ["iosxr", "cisco_xr"])
def test_a_policy_is_replaced_whole(device, platform):
    def module(ctx):
        ctx.call("net.load_config", text=POLICY.format(" delete community all\n pass\n"))
        before = box.lines
        with pytest.raises(DeviceError, match=r"Invalid input(?s:.*)(as it was|discarded)"):
            ctx.call("net.load_config", text="ntp server 192.0.2.1\nbogus")
        with pytest.raises(DeviceError, match="is a command"):
            ctx.call("net.load_config", text=POLICY.format(" abort\n commit\n"))
        ctx.call("net.load_config", text=POLICY.format(" pass\n"))
        assert " delete community all" not in box.lines
        ctx.call("net.rollback")
        assert box.lines == before

    r, box = device(platform)
    box.replies["bogus"] = "% Invalid input detected at '^' marker."
    result = r.run(module)
    assert result.ok, result.error


@pytest.mark.parametrize(
    ("request_", "code", "said"),
    [("Commit", "0x2", "did not pass"), ("Commit", "0x41866c00", "again"), ("Lock", "0x3", "lock")],
)
def test_xr_says_no(device, request_, code, said):
    r, box = device("iosxr")
    box.replies[request_] = code
    result = r.load(CHANGE)
    assert said in result.error and "<Request" not in result.error
    assert result.value["outcome"] == "unchanged" and not box.earlier and not box.locked


def test_an_xr_replace(device):
    def module(ctx):
        ctx.call("net.load_config", text="\n".join(FIRST[:2]), replace=True, commit=False)
        return ctx.call("net.load_config", text=FIRST[2])

    r, box = device("iosxr")
    assert r.run(module).value["diff"] == f"-{FIRST[3]}" and box.lines == FIRST[:3]


def test_xr_takes_back_only_our_commit(device):
    def commit_at_the_checks_login():
        if "hostname y" in box.lines:
            box.commit(box.config | {"vlan 6": {}})

    r, box = device("iosxr")
    assert r.load(CHANGE, verify=FAILING).value["outcome"] == "undone" and box.lines == FIRST
    r.done(CHANGE)
    box.commit(box.config | {"vlan 5": {}})
    assert r.run("net.rollback").ok and sorted(box.lines) == sorted([*FIRST, "vlan 5"])
    box.replies["terminal length 0"] = commit_at_the_checks_login
    assert r.load("hostname y", verify=FAILING).value["outcome"] == "left"
    assert "vlan 6" in box.lines and box.typed.count("Rollback") == 1


def test_iosxr_netconf(router):
    running, loaded, refusing = ["hostname x"], [], [True]

    def replies(request):
        if request.startswith("<edit-config"):
            loaded[:] = [unescape(re.search(r"<cli.*?>(.*)</", request, re.S)[1].split("</")[0])]
        elif request.startswith("<get-config"):
            return f"<data><cli>{' '.join(running).replace('&', '&amp;')}</cli></data>"
        elif "diff" in request:
            return "<response>+ description</response>"
        elif request.startswith("<commit") and refusing and refusing.pop():
            return "<rpc-error><error-message>no way</error-message></rpc-error>"
        elif request.startswith("<commit"):
            running.extend(loaded)
        elif request.startswith("<roll-back"):
            running.pop()
        else:
            return None
        return "<ok/>"

    r = router("junos", replies=replies, proxy={"driver": "iosxr_netconf"})
    result = r.load("description a & b")
    assert "no way" in result.error and result.value["outcome"] == "unchanged"
    assert r.done("description a & b")["diff"] and running[1:] == ["description a & b"]
    assert r.run("net.rollback").ok and running == ["hostname x"]
