"""Huawei VRP5 and VRP8, after Huawei's command reference and annet's rules."""

import copy
import re

from sproxy.lab.terminal import Reply
from tests.platforms.kit import Case, Script, rows


def numbers(text):
    spans = re.findall(r"(\d+)(?: to (\d+))?", text.replace("all", "2 to 4094"))
    return {n for low, high in spans for n in range(int(low), int(high or low) + 1)}


def listed(members):
    starts = [n for n in sorted(members) if n - 1 not in members]
    ends = [n for n in sorted(members) if n + 1 not in members]
    return " ".join(str(a) if a == b else f"{a} to {b}" for a, b in zip(starts, ends, strict=True))


class Vrp(Script):
    negation, up, leave = "undo ", "quit", "return"
    rejection = "       ^\nError: Unrecognized command found at '^' position."
    sections = r"interface |vlan \d+$|acl number |bgp|aaa$"
    outermost = r"sysname |vlan batch |ip route-static |ntp-service |ssh server |scp "
    settings = r"sysname|description|name"
    lists = r"(undo )?(vlan batch|port trunk (?:allow-pass|permit) vlan) (.+)"
    header = None

    def prompt(self):
        return "" if self.header else super().prompt()

    def run(self, line):
        if re.fullmatch(r"header .* %", line):
            self.header = line
            return Reply("Please input banner content, and quit with the character '%'.\n")
        if self.header is None:
            return super().run(line)
        self.header += f"\n{line}"
        if "%" in line:
            self.edit(self.box.config, f"undo header {self.header.split()[1]}")
            self.box.config[self.header], self.header = {}, None
        return Reply()

    def usual_prompt(self):
        name = next(key[8:] for key in self.box.config if key.startswith("sysname "))
        if self.path is None:
            return f"<{name}>"
        view = "".join(f"-{key.replace('interface ', '').replace(' ', '')}" for key in self.path)
        return f"[{self.sign()}{name}{view}]"

    def sign(self):
        return ""

    def shown(self, config):
        blocks = ("\n".join(rows({key: below})) for key, below in config.items())
        return "\n#\n".join(["!Software Version V200R019C10", *blocks, "return"])

    def command(self, line):
        if line == "system-view":
            self.path = []
            return "Enter system view, return user view with Ctrl+Z."
        if line == "save":
            return self.ask("Are you sure to continue?[Y/N]", self.save)
        if line.startswith("screen-length"):
            return ""
        configs = {"current": self.box.config, "saved": self.box.startup}
        found = re.fullmatch(r"display (current|saved)-configuration", line)
        return self.shown(configs[found[1]]) if found else self.rejection

    def save(self, answer):
        def write(name):
            self.box.save()
            return "Now saving the current configuration.\nSave the configuration successfully."

        question = "Info: Please input the file name ( *.cfg, *.zip ) [vrpcfg.zip]:"
        return self.ask(question, write) if answer == "y" else ""

    def configure(self, line):
        if line.startswith("display "):
            return self.command(line)
        if line.startswith(("undo vlan batch", "undo bgp")):
            question = "Warning: The configurations will be deleted. Continue? [Y/N]:"
            take = super().configure
            return self.ask(question, lambda answer: take(line) if answer == "y" else "")
        return super().configure(line)

    def edit(self, config, line):
        is_global = re.match(f"{self.sections}|{self.outermost}", line.removeprefix("undo "))
        # Only a line that is no `undo` falls back to the outer view, and `undo` takes no value.
        if line.startswith("undo ") and is_global and self.path:
            return self.rejection
        if re.match(r"undo (?:rule \d+|description|bgp) ", line):
            return "Error:Too many parameters found at '^' position."
        if found := re.fullmatch(self.lists, line):
            self.path = [] if is_global else self.path
            return self.edit_list(config[self.path[0]] if self.path else config, *found.groups())
        return self.edit_other(config, line)

    def edit_other(self, config, line):
        if found := re.fullmatch(r"(undo )?vlan (\d+)", line):
            self.edit_list(config, found[1], "vlan batch", found[2])
        if self.path:
            config.setdefault(self.path[0], {})
        said = super().edit(config, line)
        for key in [key for key in config if re.match(r"vlan \d", key) and not config[key]]:
            del config[key]
        return said

    def edit_list(self, section, undo, start, given):
        old = next((key for key in section if key.startswith(start)), start)
        have, named = numbers(old[len(start) :]), numbers(given)
        section.pop(old, None)
        if members := have - named if undo else have | named:
            section[f"{start} {listed(members)}"] = {}
        for number in named if undo and start == "vlan batch" else ():
            section.pop(f"vlan {number}", None)
        return ""


class TwoStage(Vrp):
    def sign(self):
        return "~" if self.candidate == self.box.config else "*"

    def command(self, line):
        if line == "display configuration trial status":
            return f"Trial status: {'' if self.box.timer else 'IN'}ACTIVE\nTrial time left (sec): 9"
        if line == "display configuration candidate merge":
            return self.shown(self.candidate)
        said = super().command(line)
        if line == "system-view":
            self.open_candidate()
        return said

    def configure(self, line):
        box = self.box
        if line == "clear configuration candidate":
            return self.open_candidate()
        if line == "commit persist sproxy":
            return self.confirm(
                "The trial configuration will be confirmed. Continue? [Y/N]:", self.keep
            )
        if line == "abort trial persist sproxy":
            return self.confirm(
                "The trial configuration will be rolled back. Continue? [Y/N]:", self.revert
            )
        if line.startswith("commit"):
            box.timer = (
                copy.deepcopy(box.config) if re.match(r"commit trial \d+ persist", line) else None
            )
            return box.commit(self.candidate)
        if (line == "return" or (line == "quit" and not self.path)) and self.sign() == "*":
            question = "Are you sure to commit them before exiting? [Y(yes)/N(no)/C(cancel)]:"
            return self.ask(f"Warning: Uncommitted configurations found. {question}", self.leaving)
        return super().configure(line)

    def keep(self):
        self.box.timer = None

    def revert(self):
        self.box.commit(self.box.timer)
        self.keep()
        self.open_candidate()
        return "Info: The trial configuration rollback succeeded."

    def leaving(self, answer):
        if answer == "y":
            self.box.commit(self.candidate)
        self.close_candidate()


CONFIG = """\
sysname sw-1
vlan batch 10 20
vlan 10
 name users
acl number 3000
 rule 5 permit ip source 192.0.2.0 0.0.0.255
interface GigabitEthernet0/0/1
 port link-type trunk
 port trunk allow-pass vlan 10 20
ip route-static 0.0.0.0 0.0.0.0 192.0.2.1
"""
_CHANGE = {
    "config": CONFIG,
    "change": "vlan batch 30\ninterface GigabitEthernet0/0/1\n port trunk allow-pass vlan 30\n"
    " description uplink\nacl number 3000\n rule 10 deny ip",
    "adds": (
        *("vlan batch 10 20 30", " port trunk allow-pass vlan 10 20 30"),
        *(" description uplink", " rule 10 deny ip"),
    ),
    "removes": ("vlan batch 10 20", " port trunk allow-pass vlan 10 20"),
    "previewed": ("+vlan batch 30", "+ port trunk allow-pass vlan 30"),
    "failed_save": ("save", "Error: The storage device is full."),
}
CASES = [
    Case("huawei", Vrp, **_CHANGE),
    Case(
        "huawei_vrp",
        TwoStage,
        **_CHANGE,
        failed_commit=("commit", "Error: The configuration is locked"),
        timer=True,
    ),
]
