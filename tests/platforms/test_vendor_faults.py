"""What has gone wrong on platforms that are not like IOS, judged by what the device holds."""

import re
from dataclasses import replace

import pytest

from sproxy import DeviceError
from sproxy.lab.terminal import Terminal
from tests.configtree.test_real_configs import configs
from tests.platforms.devices import aruba, comware, fortios, nokia, routeros, vrp

VRP5, VRP8 = vrp.CASES
(COMWARE,), (FORTIOS,) = comware.CASES, fortios.CASES
CX, PROCURVE = aruba.CASES
ROUTEROS = routeros.CASES[0]
MD_CLI, CLASSIC, SRL = nokia.CASES
TRUNK = "interface GigabitEthernet0/0/1\n port trunk allow-pass vlan"


def there_and_back(r, box, text):
    """Make a change and roll it back. Gives the lines in between, and what the rollback typed."""
    first, between = box.lines, []

    def module(ctx):
        ctx.call("net.load_config", text=text)
        between.extend(box.lines)
        box.typed.clear()
        ctx.call("net.rollback")

    result = r.run(module)
    assert result.ok, result.error
    assert sorted(box.lines) == sorted(first) != sorted(between)
    return between, box.typed


@pytest.mark.parametrize(
    ("case", "text", "undoing"),
    [
        (VRP5, f"{TRUNK} 30", ["undo port trunk allow-pass vlan 30"]),
        (VRP5, "vlan batch 30", ["undo vlan batch 30"]),
        (VRP5, "vlan 20\n name phones", ["undo name"]),
        (VRP5, "vlan 30\n name phones", ["undo name", "undo vlan batch 30"]),
        (VRP5, "acl number 3000\n rule 10 deny ip", ["undo rule 10"]),
        (
            COMWARE,
            "interface GigabitEthernet1/0/1\n port trunk permit vlan 30",
            ["undo port trunk permit vlan 30"],
        ),
        (CX, "interface 1/1/1\n vlan trunk allowed 30", ["no vlan trunk allowed 30"]),
        (PROCURVE, "vlan 20\n tagged 22", ["no tagged 22"]),
        (PROCURVE, "interface 7\n disable", []),
    ],
)
def test_an_undo_removes_only_what_the_change_added(scripted, case, text, undoing):
    config = case.config + "\ninterface 7" * (case is PROCURVE)
    r, box = scripted(case, config)
    first = box.lines
    assert r.load(f"{text}\nbogus").value["outcome"] == "undone"
    assert sorted(box.lines) == sorted(first)
    assert [
        line for line in box.typed if line.startswith(("undo ", "no ")) and line != "no page"
    ] == undoing


def test_a_trunk_keeps_its_vlans_while_all_of_them_are_taken_back(scripted):
    r, box = scripted(
        VRP5, vrp.CONFIG.replace("allow-pass vlan 10 20", "allow-pass vlan 2 to 4090")
    )
    _, typed = there_and_back(r, box, f"{TRUNK} all")
    undoing = [line for line in typed if "allow-pass" in line]
    assert undoing == ["undo port trunk allow-pass vlan 4091 to 4094"]


@pytest.mark.parametrize("case", [VRP5, VRP8], ids=["at once", "two-stage"])
def test_a_new_name_in_the_prompt_is_no_other_view(scripted, case):
    r, box = scripted(case)
    between, _ = there_and_back(r, box, f"sysname core\n{TRUNK} 30\nssh server enable")
    assert {"sysname core", "ssh server enable"} <= set(between)


def test_a_question_that_a_line_asks_is_declined_or_answered_as_told(scripted):
    r, box = scripted(VRP5, vrp.CONFIG + "bgp 64500\n")
    result = r.load("undo bgp")
    assert "Continue?" in result.error and "bgp 64500" in box.lines
    assert r.load("undo bgp", answers={"will be deleted": "y"}).ok and "bgp 64500" not in box.lines


def test_a_two_stage_device_drops_its_candidate_and_names_the_line(scripted):
    r, box = scripted(VRP8)
    result = r.load("vlan batch 30\nbogus")
    assert "line 2 ('bogus')" in result.error and result.value["outcome"] == "unchanged"
    assert "clear configuration candidate" in box.typed and not box.answers and not box.earlier


def test_comware_takes_indented_lines_after_a_separator_for_global_ones(scripted):
    r, box = scripted(COMWARE)
    _, typed = there_and_back(r, box, "undo interface LoopBack1")
    assert not [line for line in typed if "ssh" in line or "route" in line]


@pytest.mark.parametrize("case", [CX, COMWARE], ids=lambda case: case.name)
def test_a_failure_under_a_timer_that_cannot_be_cancelled_is_undone_at_once(scripted, case):
    r, box = scripted(case)
    first = box.lines
    assert r.load(f"{case.change}\nbogus", revert_in=5).value["outcome"] == "undone"
    assert sorted(box.lines) == sorted(first) and not box.timer


def test_a_timer_that_cannot_be_seen_still_holds_off_the_next_change(scripted):
    r, box = scripted(CX)
    r.done(CX.change, revert_in=5)
    assert "awaits net.confirm_commit" in r.load("hostname other").error
    assert "hostname cx" in box.lines


def test_an_older_comware_is_verified_with_no_timer(scripted):
    r, box = scripted(replace(COMWARE, script=comware.Older))
    r.done(COMWARE.change, verify="net.config")
    assert "scp server enable" in box.lines
    assert not [line for line in box.typed if "commit" in line]


@pytest.mark.parametrize(
    ("case", "start"), [(COMWARE, "header motd"), (VRP5, "header shell information")]
)
def test_a_banner_is_text(scripted, case, start):
    r, box = scripted(case)
    banner = f"{start} %\nreboot at noon\n# keep out\nreturn\n%"
    between, _ = there_and_back(r, box, banner)
    assert banner in between


@pytest.mark.parametrize("case", [CX, COMWARE, FORTIOS, ROUTEROS], ids=lambda case: case.name)
def test_a_recorded_config_is_no_change_to_a_device_that_shows_it(scripted, case):
    def module(ctx):
        commands = ctx.platform.config
        for recorded in configs(case.name):
            # The recordings were masked, and one is only a part of a config.
            text = re.sub(r"\*{5,}|<removed>", "word", recorded)
            text += "\nreturn" * (case is COMWARE)
            box.replies[commands.running] = box.replies[commands.startup] = text
            assert ctx.call("net.load_config", text=text)["already_configured"]

    configs(case.name)  # it skips where they are absent
    r, box = scripted(case)
    result = r.run(module)
    assert result.ok, result.error
    assert not {"system-view", "configure terminal"} & set(box.typed)


def test_a_routeros_value_is_never_read_as_a_variable(scripted):
    r, box = scripted(ROUTEROS)
    assert "variable" in r.load('/system identity set name="a$b"').error
    assert " set name=edge" in box.lines


def test_a_fortios_disclaimer_is_accepted(scripted):
    class Disclaimer(Terminal):
        accepted = False

        def session_started(self):
            self._wire.send(b"#########\r\n# Keep out #\r\n#########\r\n(Press 'a' to accept):")

        def data_received(self, data, datatype):
            if self.accepted:
                return super().data_received(data, datatype)
            self.accepted = data == b"a"
            return super().session_started() if self.accepted else self._close()

    r, box = scripted(FORTIOS)
    r.device.system.ssh_session = lambda: Disclaimer(r.device, box.script(box))
    r.done(FORTIOS.change)
    assert " set admintimeout 30" in box.lines


def test_a_fortios_policy_comes_back_in_its_place(scripted):
    r, box = scripted(FORTIOS)
    first = box.lines
    there_and_back(r, box, "config firewall policy\ndelete 2\nmove 3 before 1\nend")
    assert box.lines == first


def test_a_fortios_row_that_is_half_typed_never_takes_effect(scripted):
    r, box = scripted(FORTIOS)
    assert r.load(FORTIOS.rejected).value["outcome"] == "unchanged"
    assert not box.earlier


def test_a_fortios_secret_counts_as_a_change_and_its_mask_is_never_typed(scripted):
    r, box = scripted(FORTIOS)
    table = "config vpn ipsec phase1-interface\n"
    done = r.done(f"{table}edit branch\nset psksecret second\nnext\nend")
    assert not done["already_configured"] and "second" not in str(done["diff"])
    assert "  set psksecret second" in box.lines and box.startup == box.config
    deletion = f"{table}delete branch\nend"
    assert "cannot be undone" in r.done(deletion, test=True)["comment"]
    assert r.load(f"{deletion}\n{FORTIOS.rejected}").value["outcome"] == "left"
    assert not [line for line in box.typed if "ENC" in line]


@pytest.mark.parametrize(
    "reply",
    [
        "failure: already have such address",
        "no such item",
        "expected end of command (line 1 column 9)",
        "input does not match any value of interface",
    ],
)
def test_a_routeros_rejection_fails_the_change(scripted, reply):
    r, box = scripted(ROUTEROS)
    line = "/ip address add address=192.0.2.1/24 interface=ether2"
    box.replies[line] = reply
    result = r.load(f"/system identity set name=core\n{line}")
    assert reply in result.error and " set name=edge" in box.lines


@pytest.mark.parametrize(
    "text",
    [
        "/ip firewall filter remove [find protocol=icmp]",
        '/ip firewall filter disable [find comment="from the office"]',
        "/ip firewall filter add chain=input protocol=udp place-before=[find action=drop]",
    ],
)
def test_a_routeros_rule_comes_back_in_its_place(scripted, text):
    r, box = scripted(ROUTEROS)
    first = box.lines
    there_and_back(r, box, text)
    assert box.lines == first


def test_a_routeros_item_that_no_search_can_single_out_is_left(scripted):
    r, box = scripted(ROUTEROS)
    first, text = box.lines, "/ip firewall filter add action=accept chain=input"
    assert "cannot be undone" in r.done(text, test=True)["comment"]
    assert r.load(f"{text}\n{ROUTEROS.rejected}").value["outcome"] == "left"
    assert set(first) < set(box.lines)


def test_a_dry_run_may_send_the_command_that_the_roster_names(scripted):
    r, _ = scripted(routeros.CASES[1], config_command="/export")
    assert "name=core" in r.done(ROUTEROS.change, job={"test": True})["diff"]


@pytest.mark.parametrize("case", [MD_CLI, SRL], ids=lambda case: case.name)
def test_send_config_reports_a_rejected_commit(scripted, case):
    def module(ctx):
        with pytest.raises(DeviceError, match="commit failed"):
            ctx.call(
                "netmiko.send_config", config_commands=case.change.split("\n")[:1], commit=True
            )

    r, box = scripted(case)
    command, box.replies[command] = case.failed_commit
    first = box.lines
    assert r.run(module).ok and box.lines == first


@pytest.mark.parametrize(
    ("case", "line", "reply"),
    [
        (MD_CLI, '/configure system location "a"', "CRITICAL: MGMT_CORE #1: Out of memory"),
        (FORTIOS, "set admintimeout 30", "entry not found in datasource"),
    ],
)
def test_a_rejection_in_the_platforms_other_words(scripted, case, line, reply):
    r, box = scripted(case)
    first, box.replies[line] = box.lines, reply
    result = r.load(case.change if case is FORTIOS else line)
    assert reply in result.error and box.lines == first


def test_a_getter_that_no_driver_gives_says_so(scripted):
    r, box = scripted(SRL)
    assert "NAPALM has none for nokia_srl; use net.cli" in r.run("net.arp").error and not box.typed


def test_a_classic_line_with_its_whole_path_is_config(scripted):
    r, box = scripted(CLASSIC)
    between, _ = there_and_back(r, box, 'configure system location "rack 4"')
    assert ' location "rack 4"' in between


def test_sr_linux_replaces_its_config(scripted):
    r, box = scripted(SRL)
    r.done("interface ethernet-1/9 {\n    mtu 1500\n}", replace=True)
    assert box.lines == ["interface ethernet-1/9", " mtu 1500"]


@pytest.mark.parametrize(
    ("case", "text"),
    [
        (FORTIOS, "execute reboot"),
        (FORTIOS, "config global\nexecute reboot\nend"),
        (ROUTEROS, "/system reboot\n/system identity set name=a"),
        (ROUTEROS, "/system identity set name=a; /system reboot"),
        (ROUTEROS, "/system identity set name=[/system reboot]"),
        (MD_CLI, "/admin reboot now"),
        (MD_CLI, "/configure system commit"),
        (CLASSIC, "/admin reboot now"),
        (SRL, "set / system name host-name a; tools platform chassis reboot"),
        (SRL, "commit now"),
    ],
)
def test_a_command_among_the_lines_is_refused_before_any_is_typed(scripted, case, text):
    r, box = scripted(case)
    assert "net.cli" in r.load(text).error
    assert not [line for line in box.typed if "reboot" in line or "commit" in line.split()[:3]]
