"""Small devices that the lab has no model of. They borrow its SSH server, and nothing else."""

import copy
import itertools
import re
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from sproxy.lab.terminal import Reply, Terminal


def rows(tree, depth=0):
    for line, below in tree.items():
        yield " " * depth + line
        yield from rows(below, depth + 1)


class Box:
    """What the sessions of one device share. `replies` answers a line instead of taking it."""

    def __init__(self, shell, lines):
        self.shell, self.config = shell, {line: {} for line in lines}
        self.typed, self.replies, self.earlier = [], {}, []
        self.locked, self.clock = False, itertools.count(10)

    def serve(self, device):
        device.system.ssh_session = lambda: Terminal(device, self.shell(self))

    @property
    def lines(self):
        return list(rows(self.config))

    def commit(self, config):
        self.earlier.append(self.config)
        self.config = copy.deepcopy(config)


class Typed:
    """A new line goes last, and `no` removes those that start with its words."""

    page_length, hide_input, takes_text = 0, False, False
    last_lines = ()
    sections = r"interface |vlan \d|tacacs server |aaa group server "

    def __init__(self, box):
        self.box, self.path = box, None

    def greeting(self):
        return ""

    def prompt(self):
        mode = "" if self.path is None else "(config-sub)" if self.path else "(config)"
        return self.shape.format(mode)

    def run(self, line):
        if not (line := line.strip()):
            return Reply()
        self.box.typed.append(line)
        said = self.box.replies.get(line)
        said = said() if callable(said) else said
        if said is None:
            is_command = self.path is None or line.startswith("show ")
            said = self.command(line) if is_command else self.configure(line)
        return Reply(f"{said}\n" if said else "")

    def command(self, line):
        if line.startswith("conf"):
            self.path = []
        config = "\n".join([self.header(), *self.box.lines, *self.last_lines])
        return config if line == "show running-config" else ""

    def configure(self, line):
        if line in ("end", "exit"):
            self.path = [] if line == "exit" and self.path else None
            return ""
        if "bogus" in line:
            return "   ^\n% Invalid command at '^' marker."
        return self.edit(self.box.config, line)

    def edit(self, config, line):
        if re.match(f"(?:no )?(?:{self.sections})", line):
            self.path = []
        section = config[self.path[0]] if self.path else config
        if line.startswith("no "):
            for key in [key for key in section if f"{key} ".startswith(f"{line[3:]} ")]:
                del section[key]
        else:
            section.setdefault(line, {})
            self.path = [line] if re.match(self.sections, line) else self.path
        return ""


class Nexus(Typed):
    shape, banner = "nx{}# ", None

    def header(self):
        return f"\n!Command: show running-config\n!Time: 06:00:{next(self.box.clock)}\n"

    def prompt(self):
        return "> " if self.banner else super().prompt()

    def command(self, line):
        if line == "copy running-config startup-config":
            return f"\r[#{' ' * 39}]   1%\r[{'#' * 40}] 100%\nCopy complete."
        return super().command(line)

    def run(self, line):
        if self.banner:
            self.banner += f"\n{line}"
            if "^" in line:
                self.box.config[self.banner], self.banner = {}, None
            return Reply()
        if line.startswith("banner motd ^"):
            self.banner = line
            return Reply()
        return super().run(line)


class Asa(Typed):
    shape, last_lines = "fw{}# ", (": end",)

    def header(self):
        return f": Saved\nCryptochecksum:{next(self.box.clock)}"

    def command(self, line):
        line = line.replace("more system:", "show ")
        return "Current privilege level : 15" if line == "show curpriv" else super().command(line)

    def edit(self, config, line):
        found = re.fullmatch(r"(no )?(access-list \S+)(?: line (\d+))?( .*)?", line)
        if not found:
            return "" if line.startswith("terminal") else super().edit(config, line)
        if not found[4]:
            return "ERROR: % Incomplete command"
        entry = found[2] + found[4]
        entries = [key for key in config if key.startswith(f"{found[2]} ")]
        for key in entries:
            del config[key]
        at = int(found[3]) - 1 if found[3] else entries.index(entry) if found[1] else len(entries)
        if found[1]:
            assert entries.pop(at) == entry
        else:
            entries.insert(at, entry)
        config.update({key: {} for key in entries})
        return ""


class Xr(Typed):
    """Its command line, and the XML agent behind the command `xml`."""

    shape, request, block = "RP/0/RP0/CPU0:xr{}#", None, None
    last_lines = ("end",)

    def __init__(self, box):
        super().__init__(box)
        self.loaded = []

    def header(self):
        return f"Fri Dec 25 06:00:00.{next(self.box.clock)} UTC\n{self.title()}"

    def title(self):
        changed = f"!! Last configuration change at 06:00:{len(self.box.earlier)} by me"
        return f"Building configuration...\n!! IOS XR Configuration 7.7.1\n{changed}"

    def prompt(self):
        return super().prompt() if self.request is None else "" if self.request else "XML> "

    def candidate(self, replace=False):
        config, path, self.path = {} if replace else copy.deepcopy(self.box.config), self.path, []
        block = None
        for line in self.loaded:
            if block is not None:
                block[line], block = {}, None if line.startswith("end-") else block
            elif re.match("route-policy |prefix-set ", line):
                block = config[line] = {}
            elif line == "exit":
                self.path = []
            elif line != "end" and not line.startswith(("!", "Building")):
                self.edit(config, line)
        self.path = path
        return config

    def configure(self, line):
        if line == "commit":
            self.box.commit(self.candidate())
        if line in ("commit", "abort", "end"):
            self.loaded, self.path = [], [] if line == "commit" else None
        else:
            self.loaded.append(line)
        return ""

    def run(self, line):
        if self.request is None and line != "xml":
            return super().run(line)
        self.hide_input = True
        self.request = "" if self.request is None else f"{self.request}{line}\n".lstrip()
        if not line.endswith("</Request>"):
            return Reply()
        request, self.request = ElementTree.fromstring(self.request.strip()), ""
        body = "".join(map(self.operation, request))
        summary = f'<ResultSummary ErrorCount="{body.count("ErrorCode")}"/>'
        return Reply(f"<Response>{body}{summary}</Response>\n")

    def operation(self, element):
        box, tag = self.box, element.tag
        box.typed.append(tag)
        if tag == "CLI":
            said = escape(self.cli(element[0].text or ""))
            return f"<CLI><Configuration>{said}</Configuration></CLI>"
        error = box.replies.pop(tag, None)
        if tag in ("Lock", "Unlock"):
            error = error or (box.locked == (tag == "Lock") and "0x1")
            box.locked = box.locked if error else tag == "Lock"
        if error:
            return f'<{tag} ErrorCode="{error}" ErrorMsg="{tag} did not pass"/>'
        if tag == "Commit":
            box.commit(self.candidate(element.get("Replace")))
        elif tag == "Rollback":
            box.commit(box.earlier[-1])
        self.loaded = [] if tag in ("Commit", "Clear") else self.loaded
        return f"<{tag}/>"

    def cli(self, text):
        configs = {"running-config": self.box.config, "configuration merge": self.candidate()}
        configs |= {"configuration": self.candidate(True), "configuration changes diff": {}}
        if text.startswith("show "):
            return "\n".join([self.title(), *rows(configs[text[5:]]), "end"])
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        self.loaded += [line for line in lines if line not in self.box.replies]
        return "\n".join(
            f"{line}\n{self.box.replies[line]}" for line in {*lines} & {*self.box.replies}
        )
