"""IOS XR at its command line, after netmiko's, Ansible's and Unicon's drivers."""

from tests.platforms.kit import Case, Script, rows, tree_of

REPLACE = (
    "This commit will replace or remove the entire running configuration. This\n"
    "operation can be service affecting.\nDo you wish to proceed? [no]: "
)


class Xr(Script):
    def usual_prompt(self):
        mode = "" if self.path is None else "(config-if)" if self.path else "(config)"
        return f"RP/0/RP0/CPU0:xr{mode}#"

    def shown(self, config):
        stamp = f"Fri Dec 25 06:00:00.{len(self.box.typed)} UTC\nBuilding configuration..."
        return "\n".join([stamp, "!! IOS XR Configuration 7.7.1", *rows(config), "end"])

    def command(self, line):
        if line == "configure exclusive":
            self.open_candidate()
            self.loaded = []
        if line == "reload":
            return self.confirm("Do you wish to continue? [confirm(y/n)]", self.reload)
        return self.shown(self.box.config) if line == "show running-config" else ""

    def reload(self):
        self.box.kept["rebooted"] = True

    def configure(self, line):
        if line.startswith("do "):
            return self.command(line[3:])
        if line == "show configuration merge":
            return self.shown(self.candidate)
        if line == "show configuration":
            return self.shown(tree_of("\n".join(self.loaded)))
        if line == "show configuration failed":
            return "!!% The address is in use"
        if line.startswith("commit replace"):
            target = tree_of("\n".join(self.loaded))
            return self.ask(REPLACE, lambda answer: answer == "yes" and self.commit(target))
        if line.startswith("commit"):
            return self.commit(self.candidate)
        if line == "end" and self.candidate != self.box.config:
            question = (
                "Uncommitted changes found, commit them before exiting(yes/no/cancel)? [cancel]:"
            )
            return self.ask(question, lambda answer: "")
        if line in ("abort", "end"):
            return self.close_candidate()
        said = super().configure(line)
        if not said and line != "exit":
            self.loaded.append(" " * (self.path not in ([], [line])) + line)
        return said

    def commit(self, config):
        self.box.commit(config)
        self.box.save()
        self.open_candidate()


CASES = [
    Case(
        "cisco_xr",
        Xr,
        "hostname xr\nntp server 192.0.2.9\ninterface Loopback0\n description old",
        "no ntp server 192.0.2.9\ninterface Loopback0\n description new",
        adds=(" description new",),
        removes=("ntp server 192.0.2.9", " description old"),
        failed_commit=("commit", "% Failed to commit one or more configuration items"),
        timer="ends with the session",
    )
]
