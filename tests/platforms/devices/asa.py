"""The ASA, after its CLI guide and Ansible's driver. Its `show` commands mask keys."""

import re

from tests.platforms.devices import ios
from tests.platforms.kit import Case, Script, rows


class Asa(ios.Ios):
    name, header, footer = "fw", (": Saved", "ASA Version 9.12(4)"), (": end",)
    sections = r"interface |aaa-server \S+ \(|tunnel-group |username \S+ attributes"
    outermost, settings = r"hostname |ntp |username |banner ", r"description|key"

    def command(self, line):
        if line == "more system:running-config":
            return self.shown(self.box.lines)
        if line in ("show running-config", "show startup-config"):
            config = self.box.config if "running" in line else self.box.startup
            return re.sub(r"(?m)\b(key) \S+$", r"\1 *****", self.shown(rows(config)))
        return "Current privilege level : 15" if line == "show curpriv" else super().command(line)

    def configure(self, line):
        if line.startswith(("show ", "more ", "terminal ")):
            return self.command(line)
        if re.match(r"no (?:username \S+(?! attributes)|banner)", line):
            line = " ".join(line.split()[:3])
        return Script.configure(self, line)


CASES = [
    Case(
        "cisco_asa",
        Asa,
        f"{ios.CONFIG}\naaa-server T (inside) host 192.0.2.5\n key Sesame11",
        ios.CHANGE,
        ios.ADDS,
        ios.REMOVES,
        failed_save=("write memory", "Command authorization failed"),
        settings={"secret": "s3cr3t-enable"},
    )
]
