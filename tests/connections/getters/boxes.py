"""Devices that answer from a table of replies, at each vendor's prompt and login."""

import re

import pytest

from sproxy.lab.terminal import Reply, Terminal
from tests.conftest import SHARED

TABLES = SHARED / "conformance/tables"
PROMPTS = {
    "alcatel_sros": "A:box# ",
    "aruba_os": "(box) #",
    "checkpoint_gaia": "box> ",
    "cisco_ftd": "> ",
    "extreme_exos": "box.1 # ",
    "fortinet": "box # ",
    "hp_comware": "<box>",
    "huawei_vrp": "<box>",
    "mikrotik_routeros": "[admin@box] > ",
    "paloalto_panos": "admin@box> ",
    "ruckus_fastiron": "SSH@box#",
    "ubiquiti_edgerouter": "admin@box:~$ ",
    "ubiquiti_edgeswitch": "(box) #",
    "vyatta_vyos": "admin@box:~$ ",
}
LOGIN = {
    "show curpriv": "Username : admin\nCurrent privilege level : 15\nCurrent Mode/s : P_PRIV",
    "get system status | grep Virtual": "Virtual domain configuration: disable",
    "get system status | grep Version": "Version: FortiGate-60F v7.2.5",
    "get system console": "output              : standard",
}
SETUP = re.compile(r"terminal |set |no pag|screen-length|disable cli|/*environment|skip-page|login")
#: Where a recording's name is not the command that a device takes.
COMMANDS = {
    "show lldp neighbors-info detail": "show lldp neighbor-info detail",
    "diagnose lldprx port neighbor details port-name": "diagnose lldprx port neighbor details mgmt",
}


def recorded(platform):
    """Each command's real reply."""
    if not TABLES.exists():
        pytest.skip("the recorded replies are not beside this repository")
    replies = {}
    for path in (TABLES / platform).glob("*.txt"):
        command = "/" * (platform == "mikrotik_routeros") + path.stem.replace("_", " ")
        replies[COMMANDS.get(command, command)] = path.read_text()
    return replies


class Shell:
    page_length, hide_input, takes_text = 0, False, False

    def __init__(self, platform, replies, typed):
        self.platform, self.replies, self.typed, self.mode = platform, replies, typed, ""

    def greeting(self):
        return "Copyright (C) 1991-2020\n"

    def prompt(self):
        return PROMPTS.get(self.platform, f"box{self.mode}#")

    def interrupt(self):
        pass

    def run(self, line):
        line = line.strip()
        self.typed.append(line)
        if line in ("configure terminal", "end"):  # an ASA's terminal width is set there
            self.mode = "" if line == "end" else "(config)"
            return Reply()
        if line in ("exit", "quit", "logout"):
            return Reply(then="close")
        said = self.replies.get(line, LOGIN.get(line))
        if said is None:
            is_quiet = not line or SETUP.match(line) or line.startswith("diagnose lldprx")
            said = "" if is_quiet else "% Invalid input detected at '^' marker."
        return Reply(said.rstrip("\n") + "\n" if said else "")


def serve(device, platform, replies):
    """Make a lab device answer as this box, and give the list of what is typed at it."""
    typed = []
    admits = device.admits  # RouterOS takes terminal options after a + in the user name
    device.admits = lambda name, password: admits(name.partition("+")[0], password)
    device.system.ssh_session = lambda: Terminal(device, Shell(platform, replies, typed))
    return typed
