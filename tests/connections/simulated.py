"""Simulated command lines on a virtual clock, each misbehaving as its seed decides."""

import contextlib
import logging
import random
import sys
import time
from collections import deque
from types import SimpleNamespace
from unittest import mock

from netmiko.ssh_dispatcher import CLASS_MAPPER

from sproxy.connections.drivers import netmiko
from sproxy.connections.terminal.screen import render
from sproxy.connections.transport.stream import ConnectionLost
from sproxy.core.errors import DeviceError
from sproxy.platforms import cisco_ios, cisco_nxos

DEFINITIONS = {"cisco_ios": cisco_ios.PLATFORM, "cisco_nxos": cisco_nxos.PLATFORM}
PROMPTS = {
    "cisco_ios": "{}#",
    "cisco_nxos": "{}# ",
    "juniper_junos": "\n{{master:0}}\nme@{}> ",
    "huawei": "<{}>",
    "hp_comware": "<{}>",
    "hp_procurve": "\x1b[24;1H\x1b[2K\x1b[24;1H{}# \x1b[24;5H",
    "linux": "me@{}:~$ ",
    "mikrotik_routeros": "\n[me@{}] > ",
    "fortinet": "\n{} # ",
}
LOGIN = {
    "set cli screen-width 511": "Screen width set to 511\n",
    "set cli complete-on-space off": "Disabling complete-on-space\n",
    "set cli screen-length 0": "Screen length set to 0\n",
    "screen-length 0 temporary": "Info: The configuration takes effect on this terminal only.\n",
    "get system status | grep Virtual": "Virtual domain configuration: disable\n",
    "get system status | grep Version": "Version: FortiGate-60F v7.2.5\n",
    "get system console": "output              : standard\n",
}
LOG = "*Mar  1 00:00:01.123: %LINK-3-UPDOWN: Interface Gi0/1, changed state to up"
LONG = "show ip bgp vpnv4 vrf CUSTOMER-NORTH-EAST neighbors 192.0.2.200 advertised-routes"
ROWS = ["Gi0/1  up  up", " description to core", "", "!", "  5 minute rate 0 bits/sec", "end"]
#: Just below and above each length of silence that the shell acts on.
PAUSES = [0.05, 0.2, 0.3, 0.6, 1.4, 1.7, 2.3, 3.2, 4.5, 7]
DEADLINE = 400


class Deadline(DeviceError):
    pass


class Device:
    """It is also the terminal that leads to it, and the clock."""

    def __init__(self, seed, platform, traits):
        self.random, self.platform, self.traits = random.Random(seed), platform, traits
        self.now = self.busy_until = 0.0
        self.name, self.replies, self.commands, self.trace = "r1", dict(LOGIN), [], []
        self.keys, self.output = deque(), deque()
        self.open, self.reading, self.paired = True, False, False
        self.left = self.random.randrange(900) if "drop" in traits else -1
        ends = ["\n", "\r\r\n", "\n\r"] if "line_ends" in traits else ["\r\n"]
        self.newline = self.random.choice(ends)
        self.lags = self.random.sample([0, *PAUSES], 2)
        self.life = self.live()

    def sometimes(self, trait, chance):
        return trait in self.traits and self.random.random() < chance

    @property
    def prompt(self):
        return PROMPTS[self.platform].format(self.name)

    def pause(self, trait, chance):
        if self.sometimes(trait, chance):
            yield self.random.choice(PAUSES)

    def say(self, text):
        text = text.replace("\n", self.newline)
        while text:
            cut = self.sometimes("split", 0.7) or self.sometimes("pauses", 0.15)
            size = self.random.randint(1, len(text)) if cut else len(text)
            yield text[:size]
            text = text[size:]
            yield from self.pause("pauses", 0.5 if text else 0.1)
            yield 0.001

    def show_prompt(self):
        upper, newline, prompt = self.prompt.rpartition("\n")
        bold = f"\x1b[K\x1b[1m{prompt}\x1b[0m" if "escapes" in self.traits else prompt
        yield from self.say(upper + newline + bold)

    def log(self, trait, chance, typed=None):
        if self.sometimes(trait, chance):
            yield from self.say(f"\n{LOG}\n")
            if typed is not None and "reprints" in self.traits:
                yield from self.show_prompt()
                yield from self.say(typed)

    def key(self):
        while not self.keys:
            yield None
        return self.keys.popleft()

    def read_line(self):
        line, self.reading = "", True
        yield from self.log("logs", 0.2, "")
        while (key := (yield from self.key())) != "\n":
            line += key
        if "slow_echo" in self.traits:
            yield self.random.choice(self.lags)
        if "no_echo" not in self.traits:
            yield from self.echo(line.strip() if "stripped_echo" in self.traits else line)
        self.reading = False
        return line.strip()

    def echo(self, line):
        if len(line) > 70 and "scrolls" in self.traits:
            back = "\b" * 70
            line = f"{line[:70]}{back}${line[-59:]}{' ' * 10}{back[:10]}"
        elif len(line) > 70 and "wraps" in self.traits:
            line = line[:70] + self.random.choice([" \r", "\n", " \b", " \x1b[1D"]) + line[70:]
        elif "repaints" in self.traits:
            line += "\r" + self.prompt.rpartition("\n")[2] + line + "\x1b[K"
        else:
            at = self.random.randint(0, len(line))
            yield from self.say(line[:at])
            yield from self.log("logs", 0.15, line[:at])
            line = line[at:]
        scroll = "\x1b[1;0H\x1b[1M\x1b[24;1H\x1b[1L\x1b[24;1H\x1b[2K\x1b[1;24r"
        yield from self.say(line + (scroll if self.platform == "hp_procurve" else "\n"))

    def answer(self, command):
        if "slow" in self.traits and command:
            yield self.random.choice(self.lags)
        for number, row in enumerate(self.replies.get(command, "").splitlines(), 1):
            yield from self.log("logs", 0.08)
            if self.sometimes("logs_in_lines", 0.03) and len(row) > 1:
                at = self.random.randrange(1, len(row))
                yield from self.say(f"{row[:at]}\n{LOG}\n")
                row = row[at:]
            yield from self.say(f"\x1b[32m{row}\x1b[0m" if "escapes" in self.traits else row)
            yield from self.pause("slow", 0.1)
            yield from self.say("\n")
            yield from self.pause("slow", 0.8 if row.startswith("Building") else 0.05)
            if "pager" in self.traits and number % 4 == 0:
                yield from self.say(" --More-- ")
                key = yield from self.key()
                yield from self.say("\b" * 9 + " " * 9 + "\b" * 9)
                if key not in " \n":
                    break
        if command.startswith("hostname "):
            self.name = command.split()[1]

    def live(self):
        yield from self.pause("slow", 0.5)
        if "banner" in self.traits:
            self.replies["banner"] = "\n".join(self.random.choices(self.lookalikes(), k=3))
            yield from self.answer("banner")
        while True:
            if "drops_keys" in self.traits:
                self.keys.clear()
            self.reading = True
            yield from self.show_prompt()
            command = yield from self.read_line()
            self.commands += [command] if command else []
            yield from self.answer(command)

    def lookalikes(self):
        prompt = render(self.prompt.rpartition("\n")[2])
        return [prompt, f"{prompt}show x", f" description {prompt}", "core#", "[OK]", "100%", "<a>"]

    def write(self, text):
        self.advance(self.now)
        self.trace.append((round(self.now, 2), ">", text))
        for key in text:
            paired, self.paired = self.paired and key == "\n", key == "\r"
            self.keys += "" if paired else key.replace("\r", "\n")
        if "tty" in self.traits and not self.reading:  # the kernel echoes while a command runs
            self.output.append(text.replace("\r", "").replace("\n", self.newline))
        self.busy_until = max(self.busy_until, self.now + 0.01)

    def advance(self, until, eager=False):
        while self.busy_until <= until and not (eager and self.output):
            step = next(self.life)
            if step is None:
                break
            if isinstance(step, str):
                self.output.append(step)
                self.now = max(self.now, self.busy_until)
            else:
                self.busy_until += step
        if not (eager and self.output):
            self.now = until
        if self.now >= DEADLINE:
            raise Deadline("timed out")

    def read(self, wait=None):
        self.advance(DEADLINE if wait is None else self.now + wait, eager=wait != 0)
        if not self.open or self.left == 0:
            raise ConnectionLost("the device closed the connection")
        text = "".join(self.output)
        self.output.clear()
        if self.left > 0:
            text = text[: self.left]
            self.left -= len(text)
        self.trace += [(round(self.now, 2), "<", text)] if text else []
        return text or None

    def close(self):
        self.open = False

    def sleep(self, seconds):
        self.advance(self.now + max(seconds, 0.1))

    def time(self):
        return self.now

    monotonic = time


@contextlib.contextmanager
def virtual_time():
    """Gives a namespace whose `device` is the clock of netmiko and the shell."""
    clock = SimpleNamespace(device=None)
    for name in ("time", "monotonic", "sleep"):
        setattr(clock, name, lambda *args, name=name: getattr(clock.device, name)(*args))
    with contextlib.ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            ours = name.startswith(("netmiko.", "sproxy.connections."))
            if ours and getattr(module, "time", None) is time:
                stack.enter_context(mock.patch.object(module, "time", clock))
        yield clock


def connect(device):
    session = netmiko.carried(CLASS_MAPPER[device.platform])(
        host="r1", device_type=device.platform, auto_connect=False
    )
    platform = DEFINITIONS.get(device.platform, cisco_ios.PLATFORM)
    session.setup = platform.terminal.setup if device.platform in DEFINITIONS else None
    session.link = SimpleNamespace(
        settings=SimpleNamespace(username=""),
        platform=platform,
        dry_run=False,
        timeout=DEADLINE,
        exchanges=[],
        check=lambda: None,
        note_reply=lambda: None,
        within=lambda seconds: contextlib.nullcontext(),
    )
    strip = session.strip_ansi_escape_codes  # it is slow, and netmiko polls through it
    session.strip_ansi_escape_codes = lambda text: text and strip(text)
    session._pending = lambda: device
    session.establish_connection()
    try:
        session._try_session_preparation()
    finally:
        logging.getLogger("netmiko").removeFilter(session._secrets_filter)
    session.preparing = False
    return session


def script(device, pick):
    """Give the device its replies, and return some commands to send."""
    rows = ROWS + (device.lookalikes() if "lookalikes" in device.traits else [])
    for command in ("show version", "show version detail", "show running-config", LONG):
        body = [command.upper()[5:25], *pick.choices(rows, k=pick.randrange(9))]
        if [*filter(None, body)][-1] == device.lookalikes()[0]:
            body.append("end")  # no probe can tell a last line that is the prompt from the prompt
        device.replies[command] = "".join(row + "\n" for row in body)
    device.replies["show running-config"] = "Building configuration...\n" + device.replies[LONG]
    device.replies["show arp"] = "Protocol  Address\n" + "Internet  192.0.2.1\n" * pick.randrange(7)
    device.replies["show what"] = "     ^\n% Invalid input detected at '^' marker.\n"
    commands = [*device.replies.keys() - LOGIN.keys(), "show nothing"]
    return pick.choices(sorted(commands) + ["hostname core-2"] * ("renames" in device.traits), k=5)


def trial(clock, seed, platform, traits):
    """Gives "right", or "wrong", "failed" or "login" with the details, and the device."""
    device = clock.device = Device(seed, platform, traits)
    pick = random.Random(seed)
    commands = script(device, pick)
    try:
        session = connect(device)
    except (DeviceError, ValueError, netmiko.netmiko.NetmikoBaseException) as exc:
        return f"login: {exc!r}", device
    try:
        for command in commands:
            if "pooled" in traits and session.shell and pick.random() < 0.5:
                device.sleep(pick.choice(PAUSES))
                session.shell.settled = False
                session.shell.sync()
            timing = "timing" in traits and "show" in command and pick.random() < 0.5
            reply = (session.send_command_timing if timing else session.send_command)(command)
            wanted = device.replies.get(command, "")
            if reply.strip("\n") != wanted.strip("\n"):
                return f"wrong: {command!r} gave {reply!r}, not {wanted!r}", device
    except (DeviceError, netmiko.netmiko.NetmikoBaseException) as exc:
        return f"failed: {command!r} {exc!r}", device
    return "right", device
