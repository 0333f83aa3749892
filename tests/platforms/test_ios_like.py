"""IOS, NX-OS and the ASA: what an undo leaves on the device, and lines that are hard to type."""

import hashlib
from dataclasses import replace

import pytest

from tests.platforms.devices import asa, ios, nxos

(IOS,), (NXOS,), (ASA,) = ios.CASES, nxos.CASES, asa.CASES
HEAD = "hostname sw\nntp server 192.0.2.9\n"


def never_without(box, wanted):
    """Collect the commands after which no line of the config held `wanted`."""
    gaps = []

    class Watched(box.script):
        def take(self, line):
            said = super().take(line)
            if not any(wanted in each for each in box.lines):
                gaps.append(line)
            return said

    box.script = Watched
    return gaps


@pytest.mark.parametrize(
    ("config", "change", "kept"),
    [
        ("ip name-server 192.0.2.10 192.0.2.20", "ip name-server 192.0.2.30", "192.0.2.10"),
        ("enable secret 9 $9$main", "enable secret level 5 9 $9$five", "$9$main"),
        (
            "route-map M permit 10\n match ip address prefix-list A",
            "route-map M permit 10\n match ip address prefix-list B",
            "prefix-list A",
        ),
    ],
)
def test_an_undo_removes_only_what_was_added(scripted, config, change, kept):
    r, box = scripted(IOS, HEAD + config)
    first, gaps = box.lines, never_without(box, kept)
    assert r.load(f"{change}\nbogus").value["outcome"] == "undone"
    assert box.lines == first and not gaps


@pytest.mark.parametrize(
    ("case", "config", "change"),
    [
        (IOS, "username u secret 9 $9$u", "username u autocommand show clock"),
        (ASA, "banner motd one\nbanner motd two", "banner motd three"),
    ],
)
def test_a_line_with_no_safe_way_back_is_announced_and_left(scripted, case, config, change):
    r, box = scripted(case, HEAD + config)
    first = box.lines
    assert "cannot be undone automatically" in r.done(change, test=True)["comment"]
    result = r.load(f"{change}\nbogus")
    assert (result.value["outcome"], result.value["diff"]) == ("left", f"+{change}")
    assert box.lines == [*first, change]


@pytest.mark.parametrize(
    ("case", "change"),
    [(ASA, "username u attributes\n service-type admin"), (NXOS, "username u role network-admin")],
)
def test_an_account_outlives_the_undo_of_its_second_line(scripted, case, change):
    r, box = scripted(case, HEAD + "username u password 5 $5$u")
    first, gaps = box.lines, never_without(box, "$5$u")
    box.replies["show checkpoint summary"] = "% Permission denied for the role"
    assert r.load(f"{change}\nbogus").value["outcome"] == "undone"
    assert box.lines == first and not gaps


def test_more_vty_lines_are_undone_without_touching_the_others(scripted):
    r, box = scripted(IOS, HEAD + "line vty 5 15\n transport input ssh")
    r.load("line vty 5 9\n exec-timeout 5 0\nbogus")
    assert not any(line.startswith("no line") for line in box.typed)
    assert " transport input ssh" in box.lines


ACL = "ip access-list extended A\n 10 permit tcp any any\n 20 deny ip any any"


def test_the_undo_of_a_remark_spares_the_rule_with_its_number(scripted):
    r, box = scripted(IOS, HEAD + ACL)
    gaps = never_without(box, "10 permit tcp")
    assert not r.load("ip access-list extended A\n 10 remark web\nbogus").ok
    assert "no 10" not in box.typed and not gaps


def test_previews_go_by_sequence_numbers_and_empty_sections(scripted):
    own = "router eigrp E\n address-family ipv4 unicast autonomous-system 1\n  topology base\n"
    own += "  exit-af-topology\n  network 192.0.2.0\n exit-address-family\n"
    own += "vrf definition V\n address-family ipv4\n exit-address-family\n rd 1:1\n"
    r, _ = scripted(IOS, HEAD + own + ACL)
    assert r.done(own + ACL, test=True)["diff"] == ""
    diff = r.done("ip access-list extended A\n no 10", test=True)["diff"]
    assert "permit tcp any any" in diff and "no 10" not in diff


def test_a_macro_and_a_question_mark_land(scripted):
    pattern = "ip as-path access-list 7 permit ^64500(_64501)?$"
    macro = "macro name DESK\n description who?\n exit\n@"
    r, box = scripted(IOS)
    keys = []

    def listening(session=r.device.system.ssh_session):
        terminal = session()
        receive = terminal.data_received
        terminal.data_received = lambda data, kind: (keys.append(data), receive(data, kind))
        return terminal

    r.device.system.ssh_session = listening
    assert r.done(f"{macro}\n{pattern}")["diff"] and b")\x16?$" in b"".join(keys)
    assert box.lines[-2:] == [macro.replace("\n ", "\n"), pattern]


def test_a_preview_shows_what_a_vrf_removes_and_keeps_an_address_as_typed(scripted):
    r, _ = scripted(IOS, HEAD + "interface Loopback0\n ip address 192.0.2.1 255.255.255.255")
    text = "interface Loopback0\n vrf forwarding BLUE\ntacacs server T1\n address ipv4 192.0.2.5"
    diff = r.done(text, test=True)["diff"]
    assert "- ip address 192.0.2.1" in diff and "+ address ipv4 192.0.2.5" in diff


def test_a_rejection_counts_however_much_follows_it(scripted):
    r, box = scripted(IOS)
    first, hints = box.lines, "\n".join(f"  keyword{n}  Does something" for n in range(200))
    box.replies["ntp odd"] = box.replies["show odd"] = f"    ^\n% Invalid input detected\n{hints}"
    result = r.load("ntp master\nntp odd")
    assert "Invalid input" in result.error and len(result.error) < 1000 and box.lines == first
    assert "Invalid input" in r.run("net.cli", "show odd").error


def test_a_replace_keeps_a_certificates_tab_and_confirms_for_users(scripted):
    class Replacing(ios.Ios):
        def scp_allowed(self):
            return True

        def write_file(self, path, data):
            box.kept["file"] = data
            return True

        def command(self, line):
            if line.startswith("verify /md5"):
                return hashlib.md5(box.kept["file"]).hexdigest()
            if line.startswith("configure replace"):
                return self.confirm(ios.USER, lambda: self.confirm(ios.USER, self.replace))
            return super().command(line)

        def replace(self):
            if b"\n  \tquit\n" not in box.kept["file"]:
                return "The input file is not a valid config file."
            del box.config["username old nopassword"]
            return "Total number of passes: 1\nRollback Done"

    rest = "ip scp server enable\narchive\n path flash:a\ncrypto pki certificate chain T\n"
    rest += " certificate ca 01\n  3082AB\n  \tquit\n"
    r, box = scripted(replace(IOS, script=Replacing), f"{HEAD}username old nopassword\n{rest}")
    assert "-username old" in r.done(HEAD + rest, replace=True)["diff"]
    assert "username old nopassword" not in box.startup


def test_a_cancel_confirms_the_removal_of_a_user(scripted):
    class Timed(ios.Ios):
        def command(self, line):
            if line.startswith("configure terminal revert timer"):
                box.timer, line = dict(box.config), "configure terminal"
            if line == "configure revert now":
                return self.confirm(ios.USER, self.revert)
            if line == "show archive config rollback timer":
                return "Timer value: 5 min" if box.timer else "%No Rollback Confirmed Change"
            return super().command(line)

        def revert(self):
            box.config, box.timer = box.timer, None

    r, box = scripted(replace(IOS, script=Timed), HEAD + "archive\n path flash:a")
    first = box.lines
    r.done("username new nopassword", revert_in=5)
    assert r.run("net.cancel_commit").ok and box.lines == first


def test_nxos_returns_to_its_checkpoint_and_removes_it(scripted):
    r, box = scripted(NXOS)
    first = box.lines
    assert r.load(f"{NXOS.change}\nbogus").value["outcome"] == "undone"
    assert box.lines == first and "ntp server 192.0.2.9" not in box.typed
    assert r.done(NXOS.change, test=True) and r.done(NXOS.change) and box.kept["checkpoints"] == {}


def test_nxos_keeps_what_somebody_else_did_since_the_checkpoint(scripted):
    r, box = scripted(NXOS)
    box.replies["bogus"] = lambda: box.config.update({"vlan 7": {}})
    assert r.load("ntp master\nbogus").value["diff"] == "+vlan 7"
    assert "vlan 7" in box.lines and "ntp master" not in box.lines


def test_nxos_with_no_room_for_a_checkpoint_and_one_that_a_killed_run_left(scripted):
    r, box = scripted(NXOS)
    first, theirs = box.lines, {f"theirs{n}": {} for n in range(10)}
    box.kept["checkpoints"] = theirs | {"sproxy_00000000_1000000000_0000": {}}
    assert r.load("ntp master\nbogus").value["outcome"] == "undone"
    assert box.lines == first and box.kept["checkpoints"] == theirs


SERVER = "aaa-server T (inside) host 192.0.2.5"


def test_an_asas_keys_are_backed_up_changed_and_restored(scripted, tmp_path):
    r, box = scripted(ASA)
    r.run("net.save_config", path=f"{tmp_path}/")
    assert " key Sesame11" in (tmp_path / "router1.cfg").read_text()
    r.done(f"no {SERVER}")
    assert r.run("net.rollback").ok and box.startup[SERVER] == {"key Sesame11": {}}
    assert not r.done(f"{SERVER}\n key Sesame22")["already_configured"]
    assert box.startup[SERVER] == {"key Sesame22": {}}


def test_an_asa_context_shows_only_masks_and_none_is_typed(scripted):
    r, box = scripted(ASA)
    box.replies["more system:running-config"] = "ERROR: % Invalid input detected at '^' marker."
    assert not r.done(f"{SERVER}\n key Sesame22")["already_configured"]
    assert box.startup[SERVER] == {"key Sesame22": {}}
    assert "mask" in r.load(f"{SERVER}\n key *****").error
    r.done(f"no {SERVER}")
    assert not r.run("net.rollback").ok and not any("*" in line for line in box.typed)


UNKNOWN = replace(IOS, name="ipinfusion_ocnos")


def test_with_no_definition_nothing_is_typed_after_a_failure(scripted):
    r, box = scripted(UNKNOWN)
    assert "cannot be undone automatically" in r.done("ntp master", test=True)["comment"]
    result = r.load("ntp master\nbogus")
    assert (result.value["outcome"], result.value["diff"]) == ("left", "+ntp master")
    assert not any(line.startswith("no ") for line in box.typed)


def test_a_dry_run_sends_the_config_command(scripted):
    r, box = scripted(UNKNOWN, config_command="/export")
    box.replies["/export"] = "one\ntwo\nthree"
    assert r.done("four", job={"test": True})["diff"] == "+four"
