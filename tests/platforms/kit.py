"""A kit for small scripted devices. They borrow the lab's SSH server, and nothing else.

A file in `devices/` has a `Script` for one platform, written from its vendor's sources, and a
list of `CASES`. Each case gets the tests of `test_everyday.py`.
"""

import copy
import importlib
import pkgutil
import re
from dataclasses import dataclass, field

from sproxy.lab.terminal import Reply, Terminal
from tests.platforms import devices


def rows(tree, depth=0, step=" "):
    for line, below in tree.items():
        yield step * depth + line
        yield from rows(below, depth + 1, step)


def tree_of(text):
    tree = {}
    stack = [(-1, tree)]
    for row in filter(str.strip, text.splitlines()):
        indent = len(row) - len(row.lstrip())
        while stack[-1][0] >= indent:
            stack.pop()
        stack.append((indent, stack[-1][1].setdefault(row.strip(), {})))
    return tree


class Box:
    """What the sessions of one device share.

    `replies` answers a line instead of taking it. `questions` asks before a line is taken.
    """

    def __init__(self, script, config):
        self.script, self.config = script, tree_of(config)
        self.startup = copy.deepcopy(self.config)
        self.typed, self.replies, self.questions = [], {}, {}
        #: Each earlier config, and each answer that a question got.
        self.earlier, self.answers = [], []
        #: Whether a confirmed commit waits, and whatever else a script has to remember.
        self.timer, self.kept = None, {}

    def serve(self, device):
        device.system.ssh_session = lambda: Terminal(device, self.script(self))
        # RouterOS takes terminal options after a plus sign in the user's name.
        admits = device.admits
        device.admits = lambda name, password: admits(name.partition("+")[0], password)

    @property
    def lines(self):
        return list(rows(self.config))

    def commit(self, config):
        self.earlier.append(self.config)
        self.config = copy.deepcopy(config)

    def save(self):
        self.startup = copy.deepcopy(self.config)


class Script:
    """One session. `path` is None outside config mode, and otherwise holds the open section.

    A subclass gives `usual_prompt` and `command`, and adjusts `configure` and `edit`.
    """

    page_length, hide_input, takes_text = 0, False, False
    negation, up, leave = "no ", "exit", "end"
    rejection = "   ^\n% Invalid input detected at '^' marker."
    #: Patterns for the lines that open a section, that no section takes, and that hold one value.
    sections, outermost, settings = r"interface ", r"hostname |ntp ", r"hostname|description"

    def __init__(self, box):
        self.box, self.path = box, None
        #: The session's copy of the config, on a platform that commits.
        self.candidate = None
        self._question = None

    def greeting(self):
        return ""

    def prompt(self):
        return self._question[0] if self._question else self.usual_prompt()

    def ask(self, question, then):
        """`then` gets the answer, and gives the text that follows it."""
        above, _, last = question.rpartition("\n")
        self._question = last, then
        return above

    def confirm(self, question, then):
        """Enter is a yes, as it is to `[confirm]`."""
        return self.ask(question, lambda answer: then() if answer in ("", "y", "yes") else "")

    def interrupt(self):
        self._question = None

    def run(self, line):
        line, box = line.strip(), self.box
        if self._question:
            (_, then), self._question = self._question, None
            box.answers.append(line)
            said = then(line)
        elif not line:
            said = ""
        else:
            box.typed.append(line)
            said = box.replies.get(line)
            said = said() if callable(said) else said
            if said is None and line in box.questions:
                said = self.confirm(box.questions[line], lambda: self.take(line))
            elif said is None:
                said = self.take(line)
        return Reply(f"{said}\n" if said else "")

    def take(self, line):
        return self.command(line) if self.path is None else self.configure(line)

    def configure(self, line):
        if line in (self.up, self.leave):
            self.path = [] if line == self.up and self.path else None
            return ""
        if "bogus" in line:
            return self.rejection
        return self.edit(self.box.config if self.candidate is None else self.candidate, line)

    def edit(self, config, line):
        """A new line goes last, and a negation removes those that start with its words."""
        bare = line.removeprefix(self.negation)
        if re.match(f"{self.sections}|{self.outermost}", bare):
            self.path = []
        section = config[self.path[0]] if self.path else config
        setting = re.match(f"(?:{self.settings})(?= )", line)
        start = bare if bare != line else setting and setting[0]
        for key in [key for key in section if f"{key} ".startswith(f"{start} ") and key != line]:
            del section[key]
        if bare == line:
            section.setdefault(line, {})
            self.path = [line] if re.match(self.sections, line) else self.path
        return ""

    def open_candidate(self):
        self.path, self.candidate = [], copy.deepcopy(self.box.config)

    def close_candidate(self):
        self.path = self.candidate = None

    def differences(self):
        """The lines that a commit would remove, and those that it would add."""
        old, new = self.box.lines, list(rows(self.candidate))
        return [row for row in old if row not in new], [row for row in new if row not in old]


@dataclass(frozen=True)
class Case:
    """A platform by its `device_type`, a config for it, and a change to that config."""

    name: str
    script: type
    config: str
    change: str
    #: The lines that the change adds and removes, as `Box.lines` has them.
    adds: tuple
    removes: tuple
    #: Parts of the preview, where that does not show the lines as the device does.
    previewed: tuple = ()
    #: A line that the device rejects.
    rejected: str = "bogus"
    #: The command that saves or commits, each with the device's reply when it fails.
    failed_save: tuple = ()
    failed_commit: tuple = ()
    #: Whether `revert_in` works, or else some words of the reason why it is refused.
    timer: bool | str = "no timer"
    #: Whether the device saves each line as it takes it.
    saves_itself: bool = False
    #: Roster settings beyond the name, such as the enable secret.
    settings: dict = field(default_factory=dict)


def cases():
    names = [each.name for each in pkgutil.iter_modules(devices.__path__)]
    modules = [importlib.import_module(f"{devices.__name__}.{name}") for name in names]
    return [case for module in modules for case in module.CASES]
