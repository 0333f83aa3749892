"""SR OS with either command line, and SR Linux, after Nokia's guides and their NAPALM drivers."""

import copy
import re

from tests.platforms.kit import Case, Script

#: The schema: each container, with the number of its keys.
CONTAINERS = {"system": 0, "information": 0, "dns": 0, "router": 1, "interface": 1, "ipv4": 0}


def braces(tree, depth=0):
    for key, below in tree.items():
        is_container = key.split()[0] in CONTAINERS
        yield "    " * depth + key + " {" * is_container
        yield from braces(below, depth + 1)
        yield from ["    " * depth + "}"] * is_container


class Modelled(Script):
    def edit_path(self, text, deletes):
        words, section = re.findall(r'"[^"]*"|\S+', text.removesuffix(" { }")), self.candidate
        if "bogus" in text:
            return self.rejection
        if deletes and not words:
            return section.clear()
        while words and words[0] in CONTAINERS:
            count = 1 + CONTAINERS[words[0]]
            key, words = " ".join(words[:count]), words[count:]
            if deletes and not words:
                return section.pop(key, None) and ""
            section = section.setdefault(key, {})
        if deletes and len(words) > 1:  # a leaf goes by its name
            return self.rejection
        for old in [key for key in section if words[:1] == key.split()[:1]]:
            del section[old]
            if words[1:2] == ["["]:
                words = [*old.split()[:-1], *(w for w in words[2:] if w not in old.split()), "]"]
        if words and not deletes:
            section[" ".join(words)] = {}
        return ""

    def compare(self):
        gone, new = self.differences()
        return "\n".join([f"-   {row}" for row in gone] + [f"+   {row}" for row in new])


class MdCli(Modelled):
    rejection = "MINOR: MGMT_CORE #2201: Unknown element - 'bogus'"

    def usual_prompt(self):
        where = "[/]" if self.path is None else f"[pr:/{''.join(self.path)}]"
        star = "*" if self.path is not None and self.candidate != self.box.config else ""
        return f"\n{star}{where}\nA:admin@pe1# "

    def command(self, line):
        if line == "edit-config private":
            self.open_candidate()
            return "INFO: CLI #2070: Entering private configuration mode"
        if line == "/admin save":
            self.box.save()
            return "Writing configuration to cf3:\\config.cfg\nSaving configuration OK\nCompleted."
        if line.lstrip("/") != "admin show configuration":
            return ""
        stamp = f"# Generated 2026-01-01T06:00:{len(self.box.typed)}Z"
        indices = 'persistent-indices {\n    description "Maintained by the system"\n}'
        return "\n".join([stamp, "configure {", *braces(self.box.config, 1), "}", indices])

    def configure(self, line):
        if line in ("/configure", "exit all"):
            self.path = ["configure"] if line == "/configure" else []
        elif line == "compare":
            return self.compare()
        elif line == "commit":
            self.box.commit(self.candidate)
        elif line == "discard":
            self.candidate = copy.deepcopy(self.box.config)
        elif line == "quit-config" and not self.path:
            self.close_candidate()
        elif found := re.fullmatch(r"(delete )?/configure (?!delete )(.+)", line):
            return self.edit_path(found[2].replace("delete ", ""), "delete " in line)
        else:
            return self.command(line) or self.rejection
        return ""


class SrLinux(Modelled):
    rejection = "Parsing error: Unknown token 'bogus'. Options are ['#', '..', '/']"

    def usual_prompt(self):
        star = "* " if self.path is not None and self.candidate != self.box.config else ""
        mode = "running" if self.path is None else f"{star}candidate private {self.name}"
        return f"--{{ {mode} }}--[  ]--\nA:srl# "

    def command(self, line):
        box = self.box
        if line.startswith("enter candidate private name "):
            self.name = line.split()[-1]
            self.open_candidate()
        elif line == "info from running /":
            return "\n".join(braces(box.config, 1))
        elif line.startswith("info from state system configuration commit"):
            return f"commit 1 {{\n    status {'unconfirmed' if box.timer else 'complete'}\n}}"
        elif line.startswith("tools system configuration confirmed-"):
            box.config, box.timer = box.timer if line.endswith("reject") else box.config, None
        elif line == "save startup":
            box.save()
            return "Saved current running configuration as initial (startup) configuration"
        return ""

    def configure(self, line):
        if found := re.fullmatch(r"(set|delete) / ?(.*)", line):
            return self.edit_path(found[2], found[1] == "delete")
        if line in ("diff", "info /"):
            return self.compare() if line == "diff" else "\n".join(braces(self.candidate, 1))
        if line.startswith("commit "):
            self.box.timer = self.box.config if "confirmed" in line else None
            self.box.commit(self.candidate)
        elif line != "discard now":
            return self.command(line)
        self.close_candidate()
        done = "discarded" if line == "discard now" else "committed"
        return f"All changes have been {done}. Leaving candidate mode."


class Classic(Script):
    rejection = "         ^\nError: Bad command."
    contexts = r"system$|snmp$|router Base$|interface "

    def usual_prompt(self):
        inside = () if self.path is None else ("config", *(key.split()[0] for key in self.path))
        return ">".join(["*A:pe1", *inside]) + "# "

    def shown(self, tree, depth=1):
        for key, below in tree.items():
            yield from [f'#{"-" * 20}\necho "{key} Configuration"\n#{"-" * 20}'] * (depth == 1)
            yield "    " * depth + key
            yield from self.shown(below, depth + 1)
            yield from ["    " * depth + "exit"] * bool(re.match(self.contexts, key))

    def command(self, line):
        if line == "configure":
            self.path = []
        if line == "admin display-config":
            return "\n".join(["exit all", "configure", *self.shown(self.box.config), "exit all"])
        return MdCli.command(self, line) if line == "/admin save" else ""

    def configure(self, line):
        if line in ("exit", "exit all"):
            self.path = self.path[:-1] if line == "exit" and self.path else None
            return ""
        if "bogus" in line or re.match(r"no (?:location|description) ", line):
            return self.rejection
        if line.startswith("/configure system "):
            self.path, line = ["system"], line.removeprefix("/configure system ")
        section = self.box.config
        for key in self.path:
            section = section[key]
        if re.match(self.contexts, line):
            section.setdefault(line, {})
            self.path.append(line)
            return ""
        for key in [
            key for key in section if key.split()[0] == line.removeprefix("no ").split()[0]
        ]:
            del section[key]
        section.update({} if line.startswith("no ") else {line: {}})
        return ""


CASES = [
    Case(
        "nokia_sros",
        MdCli,
        'system\n name "pe1"\n contact "noc"\nrouter "Base"\n interface "system"',
        '/configure system location "rack 4"\nconfigure system delete contact\n'
        '/configure router "Base" interface "to-pe2" description "core"',
        adds=(' location "rack 4"', ' interface "to-pe2"', '  description "core"'),
        removes=(' contact "noc"',),
        rejected="/configure bogus",
        failed_save=("/admin save", "CRITICAL: CLI #1009: Cannot write to cf3:"),
        failed_commit=("commit", "MINOR: SVCMGR #12: Inconsistent Value - sap"),
        timer="ends with the session",
    ),
    Case(
        "nokia_sros",
        Classic,
        'system\n name "pe1"\n snmp\n contact "noc"\nrouter Base\n interface "system"',
        'configure\n    system\n        snmp\n        location "rack 4"\n        no contact\n'
        "    exit\nexit all",
        adds=(' location "rack 4"',),
        removes=(' contact "noc"',),
        rejected="    bogus",
        failed_save=("/admin save", "MINOR: CLI Could not access cf3:"),
    ),
    Case(
        "nokia_srl",
        SrLinux,
        "interface ethernet-1/1\n description old\ninterface ethernet-1/2\n"
        "system\n dns\n  server-list [ 192.0.2.53 ]",
        "delete / interface ethernet-1/1 description\nset / interface ethernet-1/3 mtu 9000\n"
        "system {\n  dns {\n    server-list [\n      192.0.2.54\n    ]\n  }\n}",
        adds=("interface ethernet-1/3", " mtu 9000", "  server-list [ 192.0.2.53 192.0.2.54 ]"),
        removes=(" description old", "  server-list [ 192.0.2.53 ]"),
        rejected="set / bogus",
        failed_save=("save startup", "Error: Failed to write /etc/opt/srlinux/config.json"),
        failed_commit=(
            "commit now",
            "Error in /interface[name=ethernet-1/3]:\nError: Commit failed",
        ),
        timer=True,
    ),
]
