"""A device's questions get the answers that were meant for them, and no others."""

import pytest

from sproxy import DeviceError
from sproxy.connections.terminal import answering
from tests.platforms.devices import ios, iosxr, vrp, vyos

(IOS,), (XR,), (VYOS,) = ios.CASES, iosxr.CASES, vyos.CASES
WORDINGS = [
    "Do you wish to continue? [confirm(y/n)]",
    "Proceed with reboot? [confirm][y]",
    "Reload the box [no,yes]",
    "Save first [yes/no/CANCEL]",
    "[yes/no/CANCEL]",
    "Would you like to go on? [yes]: ",
    "sw will restart. Are you sure?",
    "Name of the new file [none]",
    "Enter the slot to restart>",
    "Slot: ",
    "Type YES to continue",
    "Do you want to proceed",
]


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(answering, "PATIENCE", 0.5)
    monkeypatch.setattr(answering, "DOUBT", 2.0)


@pytest.mark.parametrize("question", WORDINGS)
def test_a_question_is_declined_and_the_session_goes_on(scripted, question):
    def module(ctx):
        with pytest.raises(DeviceError, match="declined") as caught:
            ctx.call("net.cli", "reload")
        assert question.strip() in str(caught.value)
        return ctx.call("net.cli", "show running-config")["out"]

    r, box = scripted(IOS)
    box.questions["reload"] = question
    result = r.run(module)
    assert result.ok and "hostname sw" in result.value["show running-config"], result.error
    assert box.answers == [] and r.record.logins == 1


@pytest.mark.parametrize(("case", "command"), [(XR, "reload"), (VYOS, "reboot")])
def test_a_router_restarts_only_if_the_user_answers(scripted, case, command):
    def module(ctx):
        with pytest.raises(DeviceError, match="answers="):
            ctx.call("net.cli", command, answers={"some other question": "y"})
        assert not box.kept
        ctx.call("net.cli", command, answers={"continue|proceed": True})

    r, box = scripted(case)
    result = r.run(module)
    assert result.ok and box.kept == {"rebooted": True}, result.error


@pytest.mark.parametrize("then", [None, "show running-config", "y"])
def test_a_question_that_a_module_leaves_open(scripted, then):
    def module(ctx):
        ctx.netmiko.send_command("reload", expect_string="confirm.*]")
        return then and ctx.netmiko.send_command(then)

    r, box = scripted(XR)
    result = r.run(module)
    assert result.ok and bool(box.kept) == (then == "y"), result.error
    assert then != "show running-config" or "hostname xr" in result.value


def test_a_config_line_that_asks(scripted):
    text, line = "ntp server 192.0.2.1\nntp master 3", "ntp master 3"
    r, box = scripted(IOS)
    first, box.questions[line] = box.lines, "% This is unusual.\nDo you accept this? [yes]: "
    result = r.load(text)
    assert "line 2" in result.error and "Do you accept this?" in result.error
    assert result.value["outcome"] == "undone" and box.lines == first and r.record.logins == 1
    arguments = {"template_source": text, "answers": {"accept this": "yes"}}
    assert r.run("state.single", "netconfig.managed", "ntp", **arguments).ok
    assert line in box.lines and box.answers == ["yes"]


def test_a_reply_is_a_secret_and_a_password_is_tried_once(scripted):
    class Asking(ios.Ios):
        def command(self, line):
            return self.check("") if line == "unlock" else super().command(line)

        def check(self, answer):
            return "Open." if answer == "Tr0ub4dor" else self.ask("Password: ", self.check)

    r, box = scripted(IOS)
    box.script = Asking
    result = r.run("net.cli", "unlock", answers={"password": "Tr0ub4dor"})
    assert result.value["out"]["unlock"] == "Password:\nOpen."
    assert "declined" in r.run("net.cli", "unlock", answers={"password": "Wr0ngOne"}).error
    assert box.answers == ["Tr0ub4dor", "Wr0ngOne"]


@pytest.mark.parametrize(
    ("answers", "said"),
    [({"(": "y"}, "no regular"), ({".*": "y"}, "any question"), ({"a": "y\nreload"}, "one line")],
)
def test_bad_answers_are_refused_before_anything_is_typed(scripted, answers, said):
    r, box = scripted(IOS)
    assert said in r.load("ntp master", answers=answers).error and not box.typed


@pytest.mark.parametrize("line", ["crypto pki trustpoint T\n enrollment terminal", "aaa new-model"])
def test_an_undo_confirms_its_own_questions(scripted, line):
    r, box = scripted(IOS)
    first = box.lines
    assert r.load(f"ntp master\n{line}\nbogus").value["outcome"] == "undone"
    assert box.lines == first and len(box.answers) == 1


def test_the_users_own_removal_of_a_trustpoint_is_not_confirmed(scripted):
    r, box = scripted(IOS, f"{ios.CONFIG}\ncrypto pki trustpoint T")
    assert "Are you sure" in r.load("no crypto pki trustpoint T").error
    assert "crypto pki trustpoint T" in box.lines


def test_the_first_save_after_an_upgrade(scripted):
    r, box = scripted(IOS)
    box.questions["write memory"] = (
        "Warning: Attempting to overwrite an NVRAM configuration previously written\n"
        "by a different version of the system image.\n"
        "Overwrite the previous NVRAM configuration?[confirm]"
    )
    assert r.done("ntp master")["diff"] and "ntp master" in box.startup


def test_an_undo_never_agrees_to_a_restart(scripted):
    r, box = scripted(vrp.CASES[0])
    box.questions["undo ssh server enable"] = "Warning: The system will reboot.\nContinue? [Y/N]:"
    result = r.load("scp server enable\nssh server enable\nbogus")
    assert (result.value["outcome"], result.value["diff"]) == ("left", "+ssh server enable")
    assert "'undo ssh server enable' asks" in result.error
    assert box.answers == [] and "scp server enable" not in box.lines


def test_a_rejection_after_an_answer_fails_the_command(scripted):
    class Copying(ios.Ios):
        def command(self, line):
            if not line.startswith("copy "):
                return super().command(line)
            return self.ask("Destination filename [a]? ", lambda _: "%Error opening b:a")

    r, box = scripted(IOS)
    box.script = Copying
    result = r.run("net.cli", "copy a: b:", answers={"filename": ""})
    assert not result.ok and "Error opening" in result.error


@pytest.mark.parametrize("question", ["Proceed with reload? [confirm]", "Continue? [Y/N]:"])
def test_a_device_that_ignores_ctrl_c_is_told_no(scripted, question):
    class Deaf(ios.Ios):
        def interrupt(self):
            return

    r, box = scripted(IOS)
    box.script, box.questions["reload"] = Deaf, question
    assert "declined" in r.run("net.cli", "reload").error and box.answers == ["n"]
