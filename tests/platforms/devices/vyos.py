"""VyOS 1.4, after its manual and the scripts of vyos-1x."""

import re

from tests.platforms.kit import Case, Script


def unquoted(line):
    return line.replace("'", "").replace('"', "")


class Vyos(Script):
    rejection = "\n  Configuration path: [bogus] is not valid\n  Set failed\n"

    def usual_prompt(self):
        return "me@vy:~$ " if self.path is None else "[edit]\nme@vy# "

    def command(self, line):
        if line == "configure":
            self.open_candidate()
        if line == "reboot":
            return self.confirm("Proceed with reboot? [confirm][y]", self.reboot)
        return "\n".join(self.box.lines) if line == "show configuration commands" else ""

    def reboot(self):
        self.box.kept["rebooted"] = True

    def configure(self, line):
        if line.startswith("run "):
            return self.command(line[4:])
        if line == "compare":
            gone, new = self.differences()
            changes = [f"- {row[4:]}" for row in gone] + [f"+ {row[4:]}" for row in new]
            same = "No changes between working and active configurations."
            return "\n".join(["[]", *changes]) if changes else same
        if line.startswith("commit"):
            broken = [key for key in self.candidate if "unusable" in key]
            self.box.commit({key: {} for key in self.candidate if key not in broken})
            return "[[service]] failed\nCommit failed" if broken else ""
        if line == "exit" and self.candidate != self.box.config:
            return "Cannot exit: configuration modified.\nUse 'exit discard' to discard the changes"
        if line in ("exit", "exit discard"):
            self.close_candidate()
            return "exit"
        if line == "save":
            return self.box.save()
        return "" if line == "top" else self.edit(self.candidate, line)

    def edit(self, config, line):
        if "bogus" in line:
            return self.rejection
        verb, _, path = unquoted(line).partition(" ")
        found = [key for key in config if f"{unquoted(key)} ".startswith(f"set {path} ")]
        if verb == "set":
            config[re.sub(r"(\S+)$", r"'\1'", f"set {path}")] = {}
            return ""
        for key in found:
            del config[key]
        return "" if found else "\n  Nothing to delete (the specified node does not exist)\n"


CASES = [
    Case(
        "vyos",
        Vyos,
        "set system host-name 'vy'\nset system name-server '192.0.2.53'\n"
        "set protocols ospf area 0 network '192.0.2.8/32'",
        "set service ssh port 2222\ndelete protocols ospf area 0 network 192.0.2.8/32",
        adds=("set service ssh port '2222'",),
        removes=("set protocols ospf area 0 network '192.0.2.8/32'",),
        rejected="set bogus",
        failed_save=("save", "PermissionError: [Errno 13] Permission denied: 'config.boot'"),
        failed_commit=("commit", "[[service ssh]] failed\nCommit failed"),
        timer="reboot",
    )
]
