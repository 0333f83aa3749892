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


def test_a_unix_terminal_echoes_a_probe_at_a_false_prompt(clock):
    for seed in range(20):
        device = clock.device = Device(seed, "linux", {"tty", "split", "slow"})
        reply = "top\nlast typed at me@r1:~$ \n[OK]\nend"
        device.replies["cat notes"] = reply
        assert connect(device).send_command("cat notes") == reply, seed


def test_only_a_show_is_sent_again_after_a_log_in_its_lines(clock):
    device = clock.device = Device(0, "cisco_ios", set())
    session = connect(device)
    for command, times in ((LONG, 2), ("clear counters", 1), ("show run | tee flash:x", 1)):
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
