"""AOS-CX and ProCurve, after HPE's manuals and Oxidized's recordings."""

import copy
import re

from tests.platforms.kit import Case, Script, rows


def members(text):
    spans = re.findall(r"(\d+)(?:-(\d+))?", text)
    return {n for low, high in spans for n in range(int(low), int(high or low) + 1)}


def edit_list(section, start, named, negated):
    old = next((key for key in section if key.startswith(start)), start)
    section.pop(old, None)
    if have := members(old) - named if negated else members(old) | named:
        starts, ends = ([n for n in sorted(have) if n + step not in have] for step in (-1, 1))
        spans = (str(a) if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True))
        section[f"{start} {','.join(spans)}"] = {}


class Cx(Script):
    rejection, sections = "Invalid input: bogus", r"interface |vlan \d|aruba-central"

    def usual_prompt(self):
        return f"cx{'' if self.path is None else '(config-if)' if self.path else '(config)'}# "

    def command(self, line):
        box = self.box
        if line == "configure terminal":
            self.path = []
        elif line == "checkpoint auto confirm":
            box.timer = None
            return "checkpoint AUTO20170801011154 created"
        elif line.startswith("checkpoint auto "):
            if box.timer:
                return "Error: Checkpoint auto timer is already ON"
            box.timer = copy.deepcopy(box.config)
            return f"Auto checkpoint mode expires in {line.split()[-1]} minute(s)"
        elif line == "copy running-config startup-config":
            box.save()
            return "Copying configuration: [Success]"
        elif config := {"show running-config": box.config, "show startup-config": box.startup}.get(
            line
        ):
            return "\n".join(
                ["Current configuration:\n!\n!Version AOS-CX", *rows(config, 0, "    ")]
            )
        return ""

    def edit(self, config, line):
        if found := re.fullmatch(r"(no )?(vlan trunk allowed) ([\d,-]+)", line):
            return edit_list(config[self.path[0]], found[2], members(found[3]), found[1])
        if line == "no disable":
            return self.rejection
        return super().edit(config, "no disable" if line == "enable" else line)


class ProCurve(Cx):
    sections, settings = r"interface |vlan \d", r"hostname|name"

    def greeting(self):
        return "Copyright (C) 1991-2019 Hewlett Packard Enterprise\n"

    def command(self, line):
        box = self.box
        if line == "write memory":
            return box.save()
        config = {"show running-config": box.config, "show config": box.startup}.get(line)
        if config is None:
            return super().command(line)
        shown = [
            "Running configuration:\n\n; J9773A Configuration Editor; Created on release #YA.16"
        ]
        for key, below in config.items():
            gone = {f"no {each}": {} for each in config.get("vlan 20", ()) if "untagged" in each}
            inner = {**below, **(gone if key == "vlan 1" else {}), "exit": {}}
            if below or not key.startswith("interface "):
                shown += rows({key: inner if below else {}}, 0, "   ")
        return "\n".join(shown)

    def edit(self, config, line):
        found = re.fullmatch(r"(no )?((?:un)?tagged) ([\d,-]+)", line)
        if line.startswith("no interface"):
            return self.rejection
        if not found:
            return super().edit(config, line)
        ports, section = members(found[3]), config[self.path[0]]
        if (
            found[2] == "untagged"
            and found[1]
            and any(k.startswith("untagged") and members(k) & ports for k in section)
        ):
            return "Unable to remove the port, as it would be in no VLAN."
        for other in config.values() if found[2] == "untagged" and not found[1] else ():
            edit_list(other, "untagged", ports, True)
        return edit_list(section, found[2], ports, found[1])


CASES = [
    Case(
        "aruba_aoscx",
        Cx,
        "hostname cx\naruba-central\ninterface 1/1/1\n no shutdown\n vlan trunk allowed 10,20",
        "aruba-central\n    disable\ninterface 1/1/1\n    vlan trunk allowed 30",
        adds=(" disable", " vlan trunk allowed 10,20,30"),
        removes=(" vlan trunk allowed 10,20",),
        previewed=("+ disable", "+ vlan trunk allowed 30"),
        failed_save=("copy running-config startup-config", "Copying configuration: [Failure]"),
        timer=True,
    ),
    Case(
        "hp_procurve",
        ProCurve,
        'hostname "cx"\nvlan 1\n untagged 1-8\nvlan 20\n name "voice"\n tagged 23-24',
        "vlan 20\n   tagged 22\n   untagged 5\n   exit",
        adds=(" tagged 22-24", " untagged 5", " untagged 1-4,6-8"),
        removes=(" tagged 23-24", " untagged 1-8"),
        previewed=("vlan 1\n- untagged 5", "+ tagged 22", "+ untagged 5"),
        failed_save=("write memory", "Unable to write the configuration."),
    ),
]
