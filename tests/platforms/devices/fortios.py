"""FortiOS 7, after Fortinet's administration guide and Oxidized's recordings."""

import copy
import secrets

from tests.platforms.kit import Case, Script


def shown(tree, depth=0):
    for line, below in tree.items():
        if line.startswith("set psksecret "):
            line = f"set psksecret ENC {secrets.token_hex(12)}"
        yield "    " * depth + line
        yield from shown(below, depth + 1)
        if not line.startswith("set "):
            yield "    " * depth + ("next" if line.startswith("edit ") else "end")


class FortiOs(Script):
    """Lines take effect at `next` or `end`. The pager is on."""

    page_length = 20
    rejection = "command parse error before 'bogus'\nCommand fail. Return code -61"

    def usual_prompt(self):
        return f"FW-1 ({self.path[-1].split()[-1].strip(chr(34))}) # " if self.path else "FW-1 # "

    def revision(self):
        return 4400 + len(self.box.earlier)

    def command(self, line):
        if line.startswith("config "):
            self.open_candidate()
            return self.configure(line)
        if line == "execute cfg save":
            return self.box.save()
        if line == "show":
            version = f"#conf_file_ver={self.revision()}"
            return "\n".join(["#config-version=FGT60F-7.4.7", version, *shown(self.box.config)])
        return "Version: FortiGate-60F v7.4.7" if line.startswith("get ") else "Unknown action 0"

    def configure(self, line):
        verb, _, rest = line.partition(" ")
        section = self.candidate
        for key in self.path:
            section = section[key]
        row = f"edit {rest}" if rest.isdecimal() else f'edit "{rest.strip(chr(34))}"'
        if "bogus" in line:
            return self.rejection
        if verb in ("config", "edit"):
            self.path.append(line if verb == "config" else row)
            is_new = verb == "edit" and row not in section
            section.setdefault(self.path[-1], {})
            return f"new entry '{rest}' added" if is_new else ""
        if verb == "abort":
            return self.close_candidate()
        if verb in ("set", "unset"):
            for key in [key for key in section if key.split()[1] == rest.split()[0]]:
                del section[key]
            section.update({line: {}} if verb == "set" else {})
            return ""
        if verb == "delete" and section.pop(row, None) is None:
            return "entry not found in datasource\nCommand fail. Return code -3"
        if verb == "move":
            moving, side, other = rest.split()
            order = [key for key in section if key != f"edit {moving}"]
            order.insert(order.index(f"edit {other}") + (side == "after"), f"edit {moving}")
            section.update({key: section.pop(key) for key in order})
        if verb not in ("delete", "move", "next", "end"):
            return "Unknown action 0"
        self.apply(verb)
        return ""

    def apply(self, verb):
        if verb == "end" and self.path[-1].startswith("edit "):
            self.path.pop()
        if verb in ("next", "end"):
            self.path.pop()
        self.box.commit({key: below for key, below in self.candidate.items() if below})
        if "set cfg-save manual" not in self.box.config["config system global"]:
            self.box.startup = copy.deepcopy(self.box.config)
        self.path = self.path or None


CONFIG = """\
config system global
 set hostname "FW-1"
 set cfg-save manual
config vpn ipsec phase1-interface
 edit "branch"
  set psksecret first
config firewall address
 edit "old"
  set subnet 192.0.2.0 255.255.255.0
config firewall policy
 edit 1
  set action accept
 edit 2
  set name "second"
 edit 3
  set name "last"
"""
CASES = [
    Case(
        "fortinet",
        FortiOs,
        CONFIG,
        "config system global\n  set admintimeout 30\nend\n"
        'config firewall address\n  delete "old"\n'
        '  edit "new"\n    set fqdn "example.com"\n  next\nend',
        adds=(" set admintimeout 30", ' edit "new"', '  set fqdn "example.com"'),
        removes=(' edit "old"', "  set subnet 192.0.2.0 255.255.255.0"),
        rejected="config firewall policy\nedit 9\nset action accept\nset bogus 1\nnext\nend",
        failed_save=("execute cfg save", "Command fail. Return code -37"),
        timer="reboot",
    )
]
