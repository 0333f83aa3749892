"""NX-OS, after its manual's chapter on checkpoints, and Ansible's and Unicon's drivers."""

import copy
import re

from tests.platforms.devices import ios
from tests.platforms.kit import Case, Script

SAVE = "copy running-config startup-config"


class Nxos(ios.Ios):
    name, header, footer = "nx", ("!Command: show running-config", "version 10.4(5)"), ()
    outermost = f"{ios.Ios.outermost}|feature "

    def command(self, line):
        box = self.box
        checkpoints = box.kept.setdefault("checkpoints", {})
        *words, name = line.split()
        if line == SAVE:
            box.save()
            return f"\r[#{' ' * 39}]   1%\r[{'#' * 40}] 100%\nCopy complete."
        if line == "show checkpoint summary":
            return "\n".join(f"{at}) {name}:" for at, name in enumerate(checkpoints, 1))
        if words == ["checkpoint"]:
            if len(checkpoints) >= 10 or len(name) > 32:
                return "ERROR: Checkpoint limit reached"
            checkpoints[name] = copy.deepcopy(box.config)
            return "Done"
        if words == ["no", "checkpoint"]:
            checkpoints.pop(name, None)
            return "Done"
        if words == ["rollback", "running-config", "checkpoint"]:
            box.config = copy.deepcopy(checkpoints[name])
            return "Executing Rollback Patch\n\nRollback completed successfully."
        return super().command(line)

    def configure(self, line):
        if line.startswith("show "):
            return self.command(line)
        if re.match(r"no username \S+ role ", line):
            return Script.configure(self, line)
        return super().configure(line)


CASES = [
    Case(
        "cisco_nxos",
        Nxos,
        ios.CONFIG,
        ios.CHANGE,
        ios.ADDS,
        ios.REMOVES,
        failed_save=(SAVE, "Configuration update aborted: request was aborted"),
        timer="only for a replace",
    )
]
