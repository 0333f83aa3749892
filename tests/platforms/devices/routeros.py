"""RouterOS 6 and 7, after MikroTik's manual and Oxidized's recordings."""

import re
import shlex

from tests.platforms.kit import Case, Script


def properties(text):
    return dict(word.split("=", 1) for word in shlex.split(text) if "=" in word)


def line_of(verb, values):
    shown = {name: f'"{value}"' if " " in value else value for name, value in values.items()}
    return " ".join([verb, *(f"{name}={shown[name]}" for name in sorted(shown))])


class Seven(Script):
    export = "/export show-sensitive"

    def usual_prompt(self):
        return "[admin@MikroTik] > "

    def command(self, line):
        if line == self.export:
            shown = [f"# 2026-01-01 06:00:{len(self.box.typed) % 60:02} by RouterOS 7.15.2"]
            wrapped = (
                row.strip().replace(" interface=", " interface=\\\n    ") for row in self.box.lines
            )
            return "\n".join([*shown, *wrapped])
        found = re.fullmatch(r"(/.*?) (add|set|remove|disable) (\[.*?\])?(.*)", line)
        if not found or "bogus" in line:
            return "expected end of command (line 1 column 9)"
        said = self.change(*found.groups(""))
        self.box.config = {menu: items for menu, items in self.box.config.items() if items}
        self.box.save()
        return said

    def change(self, menu, verb, search, rest):
        items = list(self.box.config.get(menu, {}))
        rest, _, place = rest.partition(" place-before=")
        wanted = properties((search or place).strip("[]"))
        found = [item for item in items if wanted.items() <= properties(item).items()]
        values = {"disabled": "yes"} if verb == "disable" else properties(rest)
        if verb == "add":
            if menu == "/ip address":
                if any(properties(item)["address"] == values["address"] for item in items):
                    return "failure: already have such address"
                values["network"] = values["address"].rpartition(".")[0] + ".0"
            items.insert(items.index(found[0]) if place else len(items), line_of("add", values))
        elif verb == "remove":
            items = [item for item in items if item not in found]
        else:
            for item in found:
                merged = (properties(item) | values).items()
                kept = {
                    name: value for name, value in merged if (name, value) != ("disabled", "no")
                }
                items[items.index(item)] = line_of(item.split()[0], kept)
        self.box.config[menu] = {item: {} for item in items}
        return ""


class Six(Seven):
    export = "/export"


CONFIG = """\
/ip address
 add address=192.0.2.1/24 interface=ether1 network=192.0.2.0
/ip firewall filter
 add action=accept chain=input protocol=icmp
 add action=accept chain=input comment="from the office" protocol=tcp
 add action=drop chain=input
/system identity
 set name=edge
"""
CASES = [
    Case(
        "mikrotik_routeros",
        script,
        CONFIG,
        "/ip address\nadd interface=ether2 address=198.51.100.1/24\n/system identity set name=core",
        adds=(
            " add address=198.51.100.1/24 interface=ether2 network=198.51.100.0",
            " set name=core",
        ),
        removes=(" set name=edge",),
        previewed=("+ add address=198.51.100.1/24", "- set name=edge", "+ set name=core"),
        rejected="/ip address add bogus=1",
        timer="Safe Mode",
        saves_itself=True,
    )
    for script in (Seven, Six)
]
