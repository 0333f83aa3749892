"""IOS, after NAPALM's, Ansible's and Unicon's drivers. It shares no code with the lab's."""

import re

from tests.platforms.kit import Case, Script

USER = (
    "This operation will remove all username related configurations with same name."
    "Do you want to continue? [confirm]"
)
TRUSTPOINT = (
    "% Removing an enrolled trustpoint will destroy all certificates\n"
    " received from the related Certificate Authority.\n\n"
    "Are you sure you want to do this? [yes/no]: "
)
AAA = "Changing configuration back to no aaa new-model is not supported.\nContinue?[confirm]"


class Ios(Script):
    name, header, footer = "sw", ("Building configuration...", "version 17.9"), ("end",)
    sections = r"interface |route-map |crypto pki trustpoint |tacacs server |line |ip access-list "
    outermost = r"hostname |ntp |username |enable |aaa |ip name-server |ip as-path "
    macro = None

    def usual_prompt(self):
        mode = "" if self.path is None else "(config-sub)" if self.path else "(config)"
        return "" if self.macro else f"{self.name}{mode}#"

    def shown(self, lines):
        return "\n".join([*self.header, *lines, *self.footer])

    def command(self, line):
        if line == "configure terminal":
            self.path = []
        if line == "write memory":
            self.box.save()
            return "Building configuration...\n[OK]"
        return self.shown(self.box.lines) if line == "show running-config" else ""

    def configure(self, line):
        if self.macro:
            self.macro += f"\n{line}"
            if line == "@":
                self.box.config[self.macro], self.macro = {}, None
            return ""
        if line.startswith("macro name "):
            self.macro = line
            return "Enter macro commands one per line. End with the character '@'."
        if line.startswith("do "):
            return self.command(line[3:])
        for start, question in (
            ("no username ", USER),
            ("no crypto pki trustpoint ", TRUSTPOINT),
            ("no aaa new-model", AAA),
        ):
            if line.startswith(start):
                line = " ".join(line.split()[:3]) if question is USER else line
                return self.confirm(question, lambda line=line: Script.configure(self, line))
        return super().configure(line)

    def edit(self, config, line):
        section = config[self.path[0]] if self.path else config
        if found := re.fullmatch(r"(no )?(ip name-server|match ip address prefix-list) (.+)", line):
            return self.add_up(config if "server" in line else section, *found.groups())
        if found := re.match(r"no enable secret(?: level \d+)?", line):
            start = found[0][3:] + (" " if "level" in line else " 9 ")
            line = "no " + next((key for key in config if key.startswith(start)), "nothing")
        if line.startswith("vrf forwarding "):
            super().edit(config, "no ip address")
        return super().edit(config, line)

    def add_up(self, section, negation, start, values):
        """The values join the line that is there, and a negation takes only its own."""
        old = next((key for key in section if key.startswith(start)), start)
        section.pop(old, None)
        kept = [value for value in old[len(start) :].split() if value not in values.split()]
        if now := kept if negation else kept + values.split():
            section[" ".join([start, *now])] = {}
        return ""


CONFIG = "hostname sw\nntp server 192.0.2.9\ninterface Loopback0\n description old"
CHANGE = "no ntp server 192.0.2.9\ninterface Loopback0\n description new"
ADDS, REMOVES = (" description new",), ("ntp server 192.0.2.9", " description old")
CASES = [
    Case(
        "cisco_ios",
        Ios,
        CONFIG,
        CHANGE,
        ADDS,
        REMOVES,
        failed_save=("write memory", "startup-config file open failed (Device or resource busy)"),
        timer="needs an archive",
    )
]
