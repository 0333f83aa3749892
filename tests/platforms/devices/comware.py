"""Comware 7, after H3C's manuals and netutils' sample config."""

import copy

from tests.platforms.devices.vrp import Vrp
from tests.platforms.kit import Case, Script, rows


class Comware(Vrp):
    rejection = "       ^\n % Unrecognized command found at '^' position."

    release = "7.1.070"

    def shown(self, config):
        """A line of the system view is indented like those of a section."""
        blocks = [
            "\n".join(rows({key: below}, not key.startswith(("interface ", "vlan ", "acl "))))
            for key, below in config.items()
        ]
        return "\n#\n".join([f"#\n version {self.release}, Release 3506", *blocks, "return"])

    def command(self, line):
        if line == "save force":
            self.box.save()
            return "Saved the current configuration to mainboard device successfully."
        return super().command(line)

    def configure(self, line):
        if line.startswith("configuration commit"):
            self.box.timer = copy.deepcopy(self.box.config) if "delay" in line else None
            return ""
        return super().configure(line)

    def edit_other(self, config, line):
        return Script.edit(self, config, line)


class Older(Comware):
    release = "5.20.99"


CONFIG = """\
sysname sw-1
vlan 10
interface GigabitEthernet1/0/1
 port link-type trunk
 port trunk permit vlan 1 10 20
interface LoopBack1
 description spare
ip route-static 0.0.0.0 0 192.0.2.1
ssh server enable
"""
CASES = [
    Case(
        "hp_comware",
        Comware,
        CONFIG,
        "interface GigabitEthernet1/0/1\n port trunk permit vlan 30\n#\n scp server enable",
        adds=(" port trunk permit vlan 1 10 20 30", "scp server enable"),
        removes=(" port trunk permit vlan 1 10 20",),
        previewed=("+ port trunk permit vlan 30", "+scp server enable"),
        failed_save=("save force", "Failed to save the current configuration."),
        timer=True,
    )
]
