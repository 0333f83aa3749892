"""What FortiOS adds: blocks to break off, secrets that cannot be compared, and its save modes."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sproxy.changes.backends.modeless import Modeless, ModelessConsole
from sproxy.configtree.diff import Diff
from sproxy.configtree.parser import MAX_DEPTH
from sproxy.configtree.scope import Scope
from sproxy.core.errors import Refused
from sproxy.platforms.verdict import rejection
from sproxy.platforms.volatile import ENCRYPTED

if TYPE_CHECKING:
    from sproxy.changes.options import Intent
    from sproxy.changes.plan import ChangePlan
    from sproxy.configtree.parser import Line

_SAVES_ON_DEMAND = re.compile(r"^ *set cfg-save (?:manual|revert)", re.MULTILINE)
_OUTERMOST_WITH_VDOMS = (["config", "global"], ["config", "vdom"], ["end"])


class _Console(ModelessConsole):
    _entered = False

    def enter(self, command: str = "", prompt: str = "") -> None:
        """An account that is bound to one VDOM has that in its usual prompt."""
        self._prompt = self.session.find_prompt()
        if not self._entered:
            self._top, self._entered = self._mode, True

    def leave(self) -> None:
        """`end` would apply a row that is half typed, so it is for where `abort` is not taken."""
        for _ in range(MAX_DEPTH):
            if self._mode == self._top:
                return
            if rejection("abort", self.say("abort"), self._platform):
                self.say("end")
        raise Refused("the device stays inside a `config` block")

    def type(self, line: Line) -> str:
        if not line.indent and line.text != "end":  # an undo goes on after a rejected block
            self.leave()
        return super().type(line)


class FortiOs(Modeless):
    console_class = _Console

    def typeable(self, intent: Intent) -> list[list[Line]]:
        """Outside its VDOM a row is never found, and deleting it would look like no change."""
        pieces = super().typeable(intent)
        if "config global" in self.running().sections:
            for line in (line for lines in pieces for line in lines):
                if not line.indent and line.text.split() not in _OUTERMOST_WITH_VDOMS:
                    raise line.refused(
                        "is in no VDOM, and the device has several; put it inside "
                        "`config global`, or inside `config vdom` and `edit NAME`"
                    )
        return pieces

    def observe(self, plan: ChangePlan) -> Diff:
        """A secret that was typed over another leaves no trace."""
        expected = Scope(plan.base.sections, self._typed, self.platform).expected
        typed = {(path, *line.split()[:2]) for added, path, line in expected.operations if added}
        self.unseen = [
            line
            for added, path, line in expected.operations
            if not added and ENCRYPTED in line and (path, *line.split()[:2]) in typed
        ]
        return super().observe(plan)

    def save(self) -> None:
        config = self.running()
        if not _SAVES_ON_DEMAND.search(config.text):
            return
        console = self.console
        console.enter()
        if "config global" in config.sections:
            console.run("config global")
        try:
            console.demand(self.platform.changes.save)
        finally:
            if self.link.error is None:
                console.leave()
