"""Candidates at the command line: Junos, VyOS, IOS XR and EOS."""

import pytest

from sproxy import DeviceError
from sproxy.configtree.text import checked
from sproxy.platforms.vyos import PLATFORM
from tests.platforms.devices import eos, iosxr, junos, vyos

(JUNOS,), (VYOS,), (XR,), (EOS,) = junos.CASES, vyos.CASES, iosxr.CASES, eos.CASES
UNIT = "interfaces ge-0/0/0 unit 0"


def test_junos_takes_short_forms_braces_and_a_quoted_question_mark(scripted):
    area = "set protocols ospf area 0.0.0.0 interface lo0.0"
    r, box = scripted(JUNOS, f"{JUNOS.config}\n{area}")
    done = r.done("delete interfaces ge-0/0/0.0 family inet\ndelete protocols ospf area 0")
    assert done["diff_kind"] == "device" and len(box.lines) == 2
    r.done('snmp {\n    description "why?";\n}')
    assert box.lines[-1] == 'set snmp description "why?"'
    assert "help" in r.load("set snmp description why?").error


def test_junos_activates_again_and_keeps_later_work(scripted):
    r, box = scripted(JUNOS)
    first = box.lines
    r.done(f"deactivate {UNIT}")
    box.commit(box.config | {"set snmp contact noc": {}})
    assert r.run("net.rollback").ok and box.lines == [*first, "set snmp contact noc"]


def test_junos_rolls_back_with_its_own_copy(scripted):
    r, box = scripted(JUNOS)
    first = box.lines
    r.done(JUNOS.change)
    assert r.run("net.rollback").ok and box.lines == first and "rollback 1" in box.typed


def test_a_junos_backup_holds_only_config(scripted, tmp_path):
    r, box = scripted(JUNOS)
    r.run("net.backup", str(tmp_path))
    assert (tmp_path / "router1.cfg").read_text().splitlines() == box.lines


def test_a_junos_commit_that_does_not_say_complete_has_failed(scripted):
    r, box = scripted(JUNOS)
    box.replies["commit"] = "configuration check succeeds"
    assert "the commit failed" in r.load(JUNOS.change).error and not box.earlier


def test_somebodys_edits_are_neither_committed_nor_discarded(scripted):
    r, box = scripted(JUNOS)
    box.kept["others"] = {"set snmp contact half-done": {}}
    assert "somebody's uncommitted" in r.load(JUNOS.change).error
    assert box.kept["others"] and not box.earlier


@pytest.mark.parametrize("case", [JUNOS, XR, EOS], ids=lambda case: case.name)
def test_a_replace(scripted, case):
    r, box = scripted(case)
    first = box.lines
    text = "\n".join(first[:1] + first[2:])
    assert first[1] in r.done(text, replace=True, test=True)["diff"] and box.lines == first
    assert r.done(text, replace=True)["diff"] and box.lines == text.splitlines()


@pytest.mark.parametrize("case", [JUNOS, XR], ids=lambda case: case.name)
def test_a_comment_stays_text(scripted, case):
    r, box = scripted(case)
    r.done(case.change, job={"comment": 'CHG-7 "why?" $(reboot); | x'})
    (commit,) = [line for line in box.typed if line.startswith("commit")]
    assert commit.replace('"', "") == "commit comment CHG-7 why reboot x"


def test_a_vyos_commit_that_is_applied_in_part_is_taken_back(scripted):
    r, box = scripted(VYOS)
    first = box.lines
    result = r.load("set service ssh port 2222\nset service unusable on")
    assert "Commit failed" in result.error and result.value["outcome"] == "undone"
    assert box.lines == first


@pytest.mark.parametrize("rest", ["a; reboot", "$(reboot)", '"`reboot`"', "a | sh", "'open"])
def test_a_vyos_line_cannot_reach_the_shell(rest):

    assert checked("set system login banner pre-login 'a; $b'", PLATFORM)
    with pytest.raises(DeviceError, match="is a command"):
        checked(f"set system host-name {rest}", PLATFORM)


def test_a_dry_run_lets_only_the_preview_into_the_candidate(scripted):
    def module(ctx):
        assert ctx.call("net.load_config", text=XR.change)["diff_kind"] == "device"
        for command in ("configure exclusive", "commit"):
            with pytest.raises(DeviceError, match="dry run"):
                ctx.netmiko.send_command(command)

    r, box = scripted(XR)
    result = r.run(module, job={"test": True})
    assert result.ok and "abort" in box.typed and not box.earlier, result.error


def test_a_dry_run_on_eos_types_no_line_that_may_act_at_once(scripted):
    r, box = scripted(EOS)
    assert r.done("agent Rib terminate", job={"test": True})["diff_kind"] == "computed"
    assert "agent Rib terminate" not in box.typed


def test_eos_ends_the_sessions_that_a_killed_run_left_and_no_others(scripted):
    r, box = scripted(EOS)
    box.kept["sessions"] = {"sproxy_00000000_1000000000_0000": "pending", "theirs": "pending"}
    r.done(EOS.change, job={"test": True})
    assert box.kept["sessions"] == {"theirs": "pending"}


def test_an_eos_with_no_sessions_takes_the_lines_as_they_come(scripted):
    class Old(eos.Eos):
        def command(self, line):
            return "% Invalid input" if "session" in line else super().command(line)

    r, box = scripted(EOS)
    box.script = Old
    assert r.done(EOS.change, test=True)["diff_kind"] == "computed"
    assert r.done(EOS.change)["diff_kind"] == "observed" and " description new" in box.lines
