"""EOS over SSH, after Ansible's and NAPALM's use of its config sessions."""

import copy

from tests.platforms.devices import ios
from tests.platforms.kit import Case, Script


class Eos(ios.Ios):
    name, header, session = "eos", ("! Command: show running-config",), ""

    def usual_prompt(self):
        inside = self.path is not None and self.session
        return super().usual_prompt().replace("config", "config-s-sproxy" if inside else "config")

    def command(self, line):
        box, sessions = self.box, self.box.kept.setdefault("sessions", {})
        if line.startswith("terminal "):
            return "Width set to 511 columns." if "width" in line else "Pagination disabled."
        if line == "show configuration sessions":
            return "\n".join(f"  {name}  {state}" for name, state in sessions.items())
        if not line.startswith("configure session "):
            return super().command(line)
        _, _, name, *verb = line.split()
        if not verb:
            self.session, sessions[name] = name, "pending"
            return self.open_candidate()
        if sessions.pop(name) == "pendingCommitTimer":
            box.timer = None
            if verb == ["abort"]:
                box.commit(copy.deepcopy(box.earlier[-1]))
        return ""

    def configure(self, line):
        if line == "show session-config diffs":
            gone, new = self.differences()
            head = ["--- system:/running-config", f"+++ session:/{self.session}-session-config"]
            changes = [f"-{row}" for row in gone] + [f"+{row}" for row in new]
            return "\n".join(head + changes) if changes else ""
        if line.startswith("show "):
            return self.command(line)
        if line == "rollback clean-config":
            return self.candidate.clear()
        if not line.startswith(("commit", "abort")):
            return Script.configure(self, line)
        if line != "abort":
            self.box.commit(self.candidate)
            self.box.timer = "timer" in line
        del self.box.kept["sessions"][self.session]
        if "timer" in line:
            self.box.kept["sessions"][self.session] = "pendingCommitTimer"
        return self.close_candidate()


CASES = [
    Case(
        "arista_eos",
        Eos,
        ios.CONFIG,
        ios.CHANGE,
        ios.ADDS,
        ios.REMOVES,
        failed_save=("write memory", "% Error copying system:/running-config (No space left)"),
        failed_commit=("commit", "% Failed to commit the session"),
        timer=True,
    )
]
