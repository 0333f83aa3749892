"""Changes on a platform that has no config mode: each line is typed at the usual prompt."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sproxy.changes.backends.cli import Cli
from sproxy.changes.backends.console import Console
from sproxy.configtree.text import checked
from sproxy.platforms.definition import compiled

if TYPE_CHECKING:
    from sproxy.changes.options import Intent
    from sproxy.changes.plan import ChangePlan
    from sproxy.configtree.parser import Line

#: A line break would end the command, and a question mark that has no backslash calls up help.
_UNTYPEABLE = r"\n|(?<!\\)\?"


class ModelessConsole(Console):
    """The lines themselves open and close their sections."""

    def enter(self, command: str = "", prompt: str = "") -> None:
        return

    def leave(self) -> None:
        return

    def to_top(self, quietly: bool = False) -> None:
        return

    def type(self, line: Line) -> str:
        self.transcript.append(self._prompt + line.text)
        reply = self._say_config(line.text)
        self.transcript += reply.splitlines()
        return self._judged(line.text, reply)


class Modeless(Cli):
    console_class = ModelessConsole

    def typeable(self, intent: Intent) -> list[list[Line]]:
        return [checked(text, self.platform) for text in intent.texts]

    def plan(self, intent: Intent) -> ChangePlan:
        """Only what has to be typed is refused, so that the device's own config always passes."""
        plan = super().plan(intent)
        for line in (line for lines in plan.commands for line in lines):
            found = compiled(_UNTYPEABLE).search(line.text)
            if found and not (found[0] == "?" and self.platform.terminal.escape):
                raise line.refused(f"holds {found[0]!r}, which cannot be typed at the command line")
        return plan
