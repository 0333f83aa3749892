"""Junos at its command line, after netmiko's and Ansible's drivers and Juniper's manual."""

import copy
import re

from tests.platforms.kit import Case, Script, rows


class Junos(Script):
    rejection = "          ^\nsyntax error."

    def usual_prompt(self):
        return "\n{master:0}\nme@j> " if self.path is None else "\n{master:0}[edit]\nme@j# "

    def command(self, line):
        if line == "configure exclusive":
            self.open_candidate()
            self.candidate.update(self.box.kept.get("others", {}))
            return "warning: uncommitted changes will be discarded on exit"
        latest = "commit confirmed, rollback in 5mins" if self.box.timer else ""
        return {
            "set cli screen-width 511": "Screen width set to 511",
            "set cli complete-on-space off": "Disabling complete-on-space",
            "set cli screen-length 0": "Screen length set to 0",
            "show configuration | display set": "\n".join(self.box.lines),
            "show system commit": f"0   2026-12-25 06:00:00 UTC by me via cli {latest}\n"
            "1   2026-12-24 06:00:00 UTC by me via cli commit confirmed, rollback in 1mins",
        }.get(line, "   ^\nunknown command.")

    def configure(self, line):
        verb, _, rest = line.partition(" ")
        if verb == "run":
            return self.command(rest)
        if line == "show | compare":
            gone, new = self.differences()
            changes = [f"-   {row};" for row in gone] + [f"+   {row};" for row in new]
            return "\n".join(["[edit]", *changes]) if changes else ""
        if line == "show | display set":
            return "\n".join(rows(self.candidate))
        if verb == "rollback":
            configs = [self.box.config, *reversed(self.box.earlier)]
            if int(rest) >= len(configs):
                return f"error: file does not exist: /config/juniper.conf.{rest}.gz"
            self.candidate = copy.deepcopy(configs[int(rest)])
            return "load complete"
        if verb == "commit":
            self.box.commit(self.candidate)
            self.box.save()
            self.box.timer = rest.startswith("confirmed")
            return "configuration check succeeds\ncommit complete"
        if line == "exit configuration-mode":
            if self.candidate != self.box.config:
                return self.confirm("Discard uncommitted changes? [yes,no] (yes) ", self.exit)
            return self.exit()
        if line == "delete":
            question = "Delete everything under this level? [yes,no] (no) "
            return self.ask(question, lambda answer: answer == "yes" and self.candidate.clear())
        return "" if line == "top" else self.edit(self.candidate, line)

    def exit(self):
        self.box.kept.pop("others", None)
        self.close_candidate()
        return "Exiting configuration mode"

    def edit(self, config, line):
        if "bogus" in line:
            return self.rejection
        verb, _, path = re.sub(r"(ge-\S+)\.(\d+)", r"\1 unit \2", line).partition(" ")
        path = re.sub(r"area 0(?= |$)", "area 0.0.0.0", path)
        if verb == "delete":
            found = [key for key in config if f"{key} ".partition(" ")[2].startswith(f"{path} ")]
            for key in found:
                del config[key]
            return "" if found else "warning: statement not found"
        if verb == "activate":
            config.pop(f"deactivate {path}", None)
        else:
            config[f"{verb} {path}"] = {}
        return ""


CASES = [
    Case(
        "juniper_junos",
        Junos,
        "set system host-name j\nset system ntp server 192.0.2.9\n"
        "set interfaces ge-0/0/0 unit 0 family inet address 192.0.2.1/30",
        "set system ntp server 192.0.2.1\ndelete system ntp server 192.0.2.9",
        adds=("set system ntp server 192.0.2.1",),
        removes=("set system ntp server 192.0.2.9",),
        rejected="set bogus",
        failed_commit=("commit", "[edit system]\n  'ntp'\n    Missing a source\nerror: check-out"),
        timer=True,
    )
]
