"""A platform that only one file in `_platforms/` knows, on a device that behaves like no other."""

import subprocess
import sys

import pytest

from sproxy import Client, ConfigError
from tests.changes.scripted import Box, Typed

DEFINITION = """
from sproxy.platforms import Changes, ConfigText, Meaning, Names, Platform, Terminal

PLATFORM = Platform(
    "acme_os",
    Names(aliases=("ACME Router OS",)),
    terminal=Terminal(setup=("paging off",), rejections="Nope:", config_prompt=r"~(\\w+)>$"),
    config=ConfigText(running="show everything", startup="", last_line="fin", volatile="At .*"),
    meaning=Meaning(negation="drop ", settings=("title",)),
    changes=Changes(enter="tinker", leave="done", up="back", save="persist"),
)
"""
FIRST = ["title old", "clock peer 192.0.2.9", "port 1"]


class Acme(Typed):
    def prompt(self):
        return "acme>" if self.path is None else f"acme~{'port' if self.path else 'top'}>"

    def command(self, line):
        if line == "tinker":
            self.path = []
        elif line == "persist":
            self.box.saved = self.box.lines
        elif line == "show everything":
            return "\n".join([f"At tick {next(self.box.clock)}", *self.box.lines, "fin"])
        elif line != "paging off":
            return "Nope: no such command"
        return ""

    def configure(self, line):
        if line in ("done", "back"):
            self.path = [] if line == "back" and self.path else None
            return ""
        word = line.removeprefix("drop ").split()[0]
        if word not in ("title", "clock", "port", "label"):
            return "Nope: no such setting"
        section = self.box.config[self.path[0]] if word == "label" else self.box.config
        if line.startswith("drop "):
            section.pop(line.removeprefix("drop "), None)
            return ""
        for key in [key for key in section if word == "title" and key.startswith(word)]:
            del section[key]
        section.setdefault(line, {})
        self.path = [line] if word == "port" else self.path
        return ""


@pytest.fixture
def acme(network, tmp_path):
    lab, _ = network(1)
    ((name, entry),) = lab.roster().items()
    box = Box(Acme, FIRST)
    box.serve(lab[name])
    (tmp_path / "_platforms").mkdir()
    (tmp_path / "_platforms/acme.py").write_text(DEFINITION)
    login = ",".join(str(entry[key]) for key in ("host", "port", "username", "password"))
    (tmp_path / "roster.csv").write_text(
        f"name,platform,host,port,username,password\nbox,ACME Router OS,{login}\n"
    )
    (tmp_path / "sproxy.yaml").write_text("roster: csv\nroster_file: roster.csv\n")
    client = Client(tmp_path, timeout=10)
    return box, lambda function, *args, **kwargs: client.run("box", function, args, kwargs)["box"]


def test_it_is_read_previewed_changed_undone_and_backed_up(acme, tmp_path):
    box, run = acme
    assert "title old" in run("net.cli", "show everything").value["out"]["show everything"]
    assert "Nope" in run("net.cli", "show nothing").error

    text = "title new\nport 1\n label uplink"
    preview = run("net.load_config", text=text, test=True)
    assert preview.value["diff"] == "-title old\n port 1\n+ label uplink\n+title new"
    assert box.lines == FIRST and "tinker" not in box.typed

    failed = run("net.load_config", text=f"{text}\nnonsense")
    assert "Nope" in failed.error and failed.value["outcome"] == "undone"
    assert sorted(box.lines) == sorted(FIRST)

    assert run("net.load_config", text=text).ok
    assert {"title new", " label uplink"} < set(box.saved) and "title old" not in box.lines
    assert run("net.load_config", text=text).value["already_configured"]

    assert run("net.backup", str(tmp_path / "backups")).ok
    assert (tmp_path / "backups/box.cfg").read_text().splitlines() == [*box.lines, "fin"]

    assert run("net.rollback").ok
    assert sorted(box.lines) == sorted(box.saved) == sorted(FIRST)


@pytest.mark.parametrize(
    ("text", "fault"), [("PLATFORM = 1", "must set PLATFORM"), ("import nothing_here", "acme.py:1")]
)
def test_a_broken_definition_is_named(acme, tmp_path, text, fault):
    (tmp_path / "_platforms/acme.py").write_text(text)
    with pytest.raises(ConfigError, match=fault):
        acme[1]("net.cli", "show everything")


def test_only_the_definition_in_use_is_imported():
    script = (
        "import sys, sproxy\n"
        "client = sproxy.Client(devices={'r': {'driver': 'junos'}}, no_connect=True)\n"
        "print(client.run('r', lambda ctx: ctx.platform.name)['r'].value)\n"
        "ours = {n: vars(m) for n, m in sys.modules.items() if n.startswith('sproxy')}\n"
        "print(*(name for name in ours if 'PLATFORM' in ours[name]))"
    )
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert said.stdout.split() == ["juniper_junos", "sproxy.platforms.juniper_junos"], said.stderr


def test_every_name_of_a_definition_finds_it_and_no_other():
    known = Client(devices={}).context().platforms
    for platform in known.all():
        assert known.by_device_type(platform.name) is platform
        for driver in (*platform.names.napalm, *(each.name for each in platform.drivers)):
            assert known.by_driver(driver) is platform
        for alias in platform.names.aliases:
            assert known.settings_for(alias) == known.settings_for(platform.name) != {}
    assert not known.by_device_type("f5_tmsh").meaning.settings
