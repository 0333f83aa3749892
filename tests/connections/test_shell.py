"""The same reply, wherever the stream is split and whatever it holds."""

import random

import pytest

from sproxy.connections.terminal.screen import Screen, render
from sproxy.connections.terminal.shell import Shell
from sproxy.core.errors import DeviceError
from sproxy.platforms.verdict import refusal

LOG = "*Mar  1 00:00:01.123: %LINK-3-UPDOWN: Interface Gi0/1, changed state to up"


class Device:
    """A command line that hands over its output in seeded random pieces."""

    def __init__(self, seed, replies, prompt="r1#", banner="", echo=lambda line: line):
        self.random = random.Random(seed)
        self.replies, self.prompt, self.echo = replies, prompt, echo
        self.output = banner.replace("\n", "\r\n") + prompt
        self.commands = []
        self.waits = 0

    def write(self, text):
        for line in text.split("\n")[:-1]:
            reply = self.replies.get(line.strip(), "")
            reply = reply(self) if callable(reply) else reply
            self.commands += [line] if line.strip() else []
            reply = (reply + "\n" if reply else "").replace("\n", "\r\n")
            self.output += f"{self.echo(line)}\r\n{reply}{self.prompt}"

    def read(self, wait=None):
        if not self.output:
            self.waits += 1
            assert self.waits < 200, "the shell would wait for ever"
            return None
        size = self.random.choice([1, 1, 2, 3, 7, 50, 1000])
        piece, self.output = self.output[:size], self.output[size:]
        return piece

    def close(self):
        pass


def logged_in(device):
    shell = Shell(device)
    shell.login(["terminal length 0", "terminal width 511"])
    return shell


@pytest.mark.parametrize("prompt", ["r1#", "r1# ", "r1>", "RP/0/RSP0/CPU0:r1#", "a-" * 30 + "z#"])
def test_replies_that_hold_prompts_survive_any_split(prompt):
    lines = [prompt, prompt, "r2#", prompt + "show x", "", " text", "100%", "a [b]", "####", "x>"]
    for seed in range(150):
        pick = random.Random(seed)
        replies = {
            f"show {n}": "\n".join(["top", *pick.choices(lines, k=pick.randrange(8))])
            for n in range(3)
        }
        device = Device(seed, replies, prompt, "\n".join(pick.choices(lines, k=4)) + "\n")
        shell = logged_in(device)
        assert {command: shell.run(command) for command in replies} == replies, seed
        assert device.commands == ["terminal length 0", "terminal width 511", *replies]
        assert device.waits == 0, seed


@pytest.mark.parametrize(
    "echo", [str.strip, lambda line: "", lambda line: f"{line[:4]}\r\n{LOG}\r\n{line[4:]}"]
)
def test_devices_that_echo_oddly(echo):
    replies = {"show version": "one\ntwo", "show nothing": "", "show clock": "noon"}
    for seed in range(30):
        shell = logged_in(Device(seed, replies, echo=echo))
        assert {command: shell.run(command) for command in replies} == replies, seed


class SlowDevice:
    """It takes seconds, on a clock of its own, for its first prompt and for each line."""

    def __init__(self, seed, replies):
        self.random, self.replies = random.Random(seed), replies
        self.lags = self.random.sample([0, 0.3, 1.6, 2.2, 3.3, 5, 9], self.random.choice([1, 2, 3]))
        self.echoes_at_once = seed % 2
        self.due, self.idle = [[self.random.choice(self.lags), "r1#"]], 0

    def write(self, text):
        for line in text.split("\n")[:-1]:
            reply = self.replies.get(line, "% Invalid input" * ("width" in line))
            echo, rest = f"{line}\r\n", f"{reply}\r\n" * bool(reply) + "r1#"
            lag = self.random.choice(self.lags)
            self.due += [[0, echo], [lag, rest]] if self.echoes_at_once else [[lag, echo + rest]]

    def read(self, wait=None):
        if not self.due:
            self.idle += 1
            assert self.idle < 200, "the shell would wait for ever"
        elif wait is None or self.due[0][0] <= wait:
            return self.due.pop(0)[1]
        else:
            self.due[0][0] -= wait
        return None


def test_a_slow_device_never_gets_another_commands_reply():
    replies = {
        "show version": "one\ntwo",
        "show nothing": "",
        "show arp": "x",
        "show clock": "noon",
    }
    for seed in range(500):
        shell = logged_in(SlowDevice(seed, replies))
        assert {command: shell.run(command) for command in replies} == replies, seed


def test_a_prompt_of_two_lines_and_one_that_counts():
    def count(device):
        device.prompt = f"* X440.{len(device.commands)} # "
        return "reply"

    for seed in range(30):
        shell = Shell(Device(seed, {"show x": "reply"}, "\r\n{master:0}\r\nme@r1> "))
        assert (shell.run("show x").strip(), shell.prompt) == ("reply", "me@r1>")
        shell = Shell(Device(seed, {"show x": count}, "* X440.1 # "))
        assert [shell.run("show x") for _ in range(12)] == ["reply"] * 12


def test_a_probe_that_is_echoed_mid_reply_leaves_no_trace():
    device = Device(1, {})
    shell = logged_in(device)
    answers = ["show x\r\ntop\r\nr1#", "{}\r\n\r\nend\r\nr1#r1#", *["{}\r\nr1#"] * 2]
    device.write = lambda text: setattr(device, "output", answers.pop(0).format(text[:-1]))
    assert shell.run("show x") == "top\nr1#\nend"


def test_a_new_host_name_is_followed():
    def rename(device):
        device.prompt = "other(config)#"

    shell = logged_in(Device(1, {"hostname other": rename, "do show x": "x"}))
    assert (shell.run("hostname other"), shell.run("do show x")) == ("", "x")
    assert shell.prompt == "other(config)#"


def test_log_messages_are_dropped_except_from_the_log():
    for seed in range(30):
        replies = {"show x": f"a\n\n{LOG}\nb", "show logging": f"Log Buffer\n{LOG}"}
        shell = logged_in(Device(seed, replies))
        assert (shell.run("show x"), shell.run("show logging")) == ("a\nb", f"Log Buffer\n{LOG}")


def test_a_question_is_never_answered_by_accident():
    def ask(device):
        device.prompt = "Proceed with reload? [confirm]"

    device = Device(1, {"reload": ask})
    shell = logged_in(device)
    typed = []
    write, device.write = device.write, lambda text: (typed.append(text), write(text))
    with pytest.raises(DeviceError, match="asks 'Proceed with reload"):
        shell.run("reload")
    assert typed[:3] == ["reload\n", "\x03", "n"]  # this device takes neither


def test_a_pager_that_counts_lines():
    pages = {" ": "\r\x1b[Kb\r\nlines 2-2/2 (END)", "q": "\r\x1b[Kr1#"}

    class Paging(Device):
        def write(self, text):
            if text == "show x\n":
                self.output += "show x\r\na\r\n\x1b[7mlines 1-23\x1b[27m"
            elif text in pages:
                self.output += pages.pop(text)
            else:
                super().write(text)

    assert logged_in(Paging(1, {})).run("show x") == "a\nb" and not pages


@pytest.mark.parametrize("line", ["Copying the image to flash:", "Saved (please wait)", "[##  ]"])
def test_slow_work_is_not_taken_for_a_question(line):
    class Slow(Device):
        def read(self, wait=None):
            if self.prompt == line and self.waits == 100:
                self.prompt, self.output = "r1#", " done\r\nr1#"
            return super().read(wait)

    device = Slow(1, {"copy a b": lambda device: setattr(device, "prompt", line)})
    shell, typed = logged_in(device), []
    write, device.write = device.write, lambda text: (typed.append(text), write(text))
    assert shell.run("copy a b") == f"{line} done" and len(typed) == 2


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("\x1b[1;32mup\x1b[0m", "up"),
        (" --More-- " + "\b" * 10 + " " * 10 + "\b" * 10 + " a b", " a b"),
        (" --More-- " + "\b" * 9 + " " * 9 + "\b" * 9 + "ab", "ab"),
        ("--More--\r        \rab", "ab"),
        ("\x1b[7m--More--\x1b[m\r\x1b[Kab", "ab"),
        ("  ---- More ----\x1b[42D" + " " * 42 + "\x1b[42Dab", "ab"),
        ("\x1b]0;title\x07r1#\0", "r1#"),
        ("a\tb  ", "a\tb  "),
    ],
)
def test_lines_are_what_a_terminal_shows(raw, shown):
    assert render(raw) == shown


def test_the_screen_does_not_depend_on_the_split():
    parts = ["a", " ", "\r", "\n", "\r\n", "\b", "\x1b[K", "\x1b[31m", "\x1b", "é", "#"]
    for seed in range(300):
        pick = random.Random(seed)
        text = "".join(pick.choices(parts, k=40))
        whole, bytewise = Screen(), Screen()
        whole.feed(text)
        for character in text:
            bytewise.feed(character)
        assert (whole.lines, whole.tail) == (bytewise.lines, bytewise.tail), seed


@pytest.mark.parametrize(
    "reply",
    [
        "        ^\n% Invalid input detected at '^' marker.\n",
        "% Incomplete command.",
        '% Ambiguous command:  "sh i"',
        "% Unknown command: show x",
        "Command authorization failed.",
        "Mon Jan  4 10:00:00.123 UTC\n   ^\n% Invalid input detected at '^' marker.",
        "     ^\nsyntax error, expecting <command>.",
        "Syntax error while parsing 'show x'\n\nCmd exec error.",
        "   ^\nError: Unrecognized command found at '^' position.",
        "r1#show x\n   ^\nERROR: % Invalid input detected at '^' marker.",
        "-bash: show: command not found",
        "Invalid input: x",
        "    ^\n%% Invalid input detected at '^' marker.",
        "CLINFR0329  Invalid command:'show x'.",
        "Next possible completions:\naccount  arpentry",
    ],
)
def test_refusals(reply):
    assert refusal("show x", reply)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Gi0/1 is up\n  0 input errors, 0 CRC",
        "banner motd ^C\n% Invalid input detected at '^' marker.\n^C",
        " description % Invalid input",
        "Error counters\nPort  Align-Err",
        "% Network not in table",
        "%SYS-5-CONFIG_I: Configured from console",
    ],
)
def test_answers_that_mention_errors(reply):
    assert refusal("show x", reply) is None
