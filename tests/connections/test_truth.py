"""However a device misbehaves, a command gets the device's answer to it, or fails."""

import random

import pytest

from sproxy.core.errors import DeviceError
from tests.connections.simulated import LOG, LONG, PROMPTS, Device, connect, trial, virtual_time

TRAITS = [
    *("split", "slow", "slow_echo", "pager", "escapes", "lookalikes", "scrolls", "wraps"),
    *("repaints", "line_ends", "renames", "pooled", "timing"),
]
#: netmiko's own logins cannot bear these, and only Cisco's log messages are known.
TUNED = ["pauses", "banner", "logs", "reprints"]


@pytest.fixture
def clock():
    with virtual_time() as clock:
        yield clock


def outcomes(clock, platform, count, traits, always=()):
    for seed in range(count):
        pick = random.Random(-seed)
        chosen = {trait for trait in traits if pick.random() < 0.3} | {*always}
        yield trial(clock, seed, platform, chosen)[0], seed, chosen


@pytest.mark.parametrize("platform", PROMPTS)
def test_slow_and_chatty_devices_give_the_right_replies(clock, platform):
    tuned = platform.startswith("cisco")
    for outcome, *case in outcomes(clock, platform, 100 if tuned else 20, TRAITS + TUNED * tuned):
        assert outcome == "right" or (outcome.startswith("login") and not tuned), case


@pytest.mark.parametrize(
    "trait", ["drop", "drops_keys", "logs_in_lines", "no_echo", "stripped_echo", "tty"]
)
def test_a_broken_device_gives_no_wrong_reply(clock, trait):
    traits = ["split", "slow", "renames", "pooled", "timing", "banner"]
    traits += ["slow_echo"] * (trait != "no_echo")
    found = [*outcomes(clock, "cisco_ios", 40, traits, [trait])]
    assert not [case for case in found if case[0].startswith("wrong")]
    assert any(outcome == "right" for outcome, *_ in found)


@pytest.mark.parametrize("trait", ["no_echo", "stripped_echo", "tty", "pager"])
def test_a_pause_at_a_false_prompt_cuts_no_reply(clock, trait):
    traits = ["split", "slow", "renames", "pooled", "timing", "banner"]
    found = [*outcomes(clock, "cisco_ios", 130, traits, [trait, "lookalikes", "pauses"])]
    assert not [case for case in found if case[0].startswith("wrong")]
    assert sum(outcome == "right" for outcome, *_ in found) > 120


@pytest.mark.parametrize("trait", ["split", "stripped_echo", "no_echo", "pager", "tty"])
def test_a_last_line_that_is_the_prompt_is_kept(clock, trait):
    for seed in range(20):
        device = clock.device = Device(seed, "cisco_ios", {trait, "split"})
        device.replies["show banner"] = "a\nb\nc\nr1#"
        assert connect(device).send_command("show banner") == "a\nb\nc\nr1#", seed


def test_a_prompt_of_an_unknown_shape_is_read_by_the_shell_too(clock, monkeypatch):
    monkeypatch.setitem(PROMPTS, "terminal_server", "{} cli:")
    device = clock.device = Device(0, "terminal_server", {"escapes", "split"})
    device.replies["show x"] = "top\nr1 cli:\nend"
    session = connect(device)
    assert session.send_command("show x") == "top\nr1 cli:\nend" and session.shell is not None


@pytest.mark.parametrize("platform", ["cisco_ios", "juniper_junos", "huawei", "fortinet"])
def test_a_config_line_takes_one_round_trip_and_keeps_its_reply(clock, platform):
    device = clock.device = Device(0, platform, {"split"})
    session = connect(device)
    session.send_command("configure")
    device.trace.clear()
    assert [session.send_config_line(f"line {n}") for n in range(5)] == [""] * 5
    assert [text.strip() for _, way, text in device.trace if way == ">"] == device.commands[-5:]


def test_each_config_line_gets_its_own_reply(clock):
    for seed in range(200):
        pick = random.Random(seed)
        traits = {trait for trait in (*TRAITS, *TUNED, "tty") if pick.random() < 0.4}
        device = clock.device = Device(seed, "cisco_ios", traits)
        lines = {f"line {n}": pick.choice(["", "", f"% no line {n}"]) for n in range(6)}
        device.replies |= lines
        session = connect(device)
        assert {line: session.send_config_line(line).strip() for line in lines} == lines, seed


@pytest.mark.parametrize(
    "log",
    [
        "Jan  4 2021 10:00:00+08:00 r1 %%01IFNET/4/LINK_STATE(l)[0]:The line protocol is UP.",
        "%Jan  4 10:00:00:123 2021 r1 IFNET/3/PHY_UPDOWN: Physical state changed to up.",
        "RP/0/RSP0/CPU0:Jan  4 10:00:00.123 UTC: ifmgr[250]: %PKT_INFRA-LINK-3-UPDOWN : Up",
    ],
)
def test_other_vendors_log_messages_are_dropped(clock, log):
    device = clock.device = Device(0, "cisco_ios", set())
    device.replies["show x"] = f"one\n\n{log}\ntwo"
    assert connect(device).send_command("show x") == "one\ntwo"


def test_a_unix_terminal_echoes_a_probe_at_a_false_prompt(clock):
    for seed in range(20):
        device = clock.device = Device(seed, "linux", {"tty", "split", "slow"})
        reply = "top\nlast typed at me@r1:~$ \n[OK]\nend"
        device.replies["cat notes"] = reply
        assert connect(device).send_command("cat notes") == reply, seed


def test_only_a_read_is_sent_again_after_a_log_in_its_lines(clock):
    device = clock.device = Device(0, "cisco_ios", set())
    session = connect(device)
    for command, times in (
        (LONG, 2),
        ("dir", 2),
        ("clear counters", 1),
        ("show run | tee flash:x", 1),
    ):
        device.replies[command] = f"one\n{LOG}\ntwo"
        assert session.send_command(command) == "one\ntwo"
        assert device.commands.count(command) == times


def test_a_show_that_asks_is_answered_only_by_the_caller(clock):
    device = clock.device = Device(0, "cisco_ios", set())
    session = connect(device)
    answer = device.answer

    def ask(command):
        if command == "show tech":
            yield from device.say("This takes long.\nGo on? [y/n] ")
            command = yield from device.read_line()
        yield from answer(command)

    device.answer, device.replies["y"] = ask, "all of it"
    assert session.send_command_timing("show tech") == "This takes long.\nGo on? [y/n] "
    assert session.send_command_timing("y") == "all of it"
    with pytest.raises(DeviceError, match="asks 'Go on"):
        session.send_command("show tech")
