"""Changes through an EOS config session, over eAPI.

NAPALM's own commit checkpoints the startup config, so its rollback loses unsaved work, and only
the process that started a timer can confirm it. These commands have neither fault.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from typing import Any

from sproxy.changes.backends import sessions
from sproxy.changes.backends.base import Backend, silence_limit
from sproxy.changes.backends.candidate import refusing
from sproxy.changes.options import Intent
from sproxy.changes.plan import ChangePlan
from sproxy.configtree import device_diff
from sproxy.configtree.forecast import forecast
from sproxy.configtree.parser import Line
from sproxy.configtree.text import EXIT, checked
from sproxy.configtree.tree import Tree
from sproxy.connections.drivers import api_patches
from sproxy.core.errors import Refused


class Eos(Backend):
    _session = ""

    @property
    def driver(self) -> Any:
        return self.ctx.napalm.sproxy_target

    def _run(self, *commands: str) -> str:
        with refusing(repr(commands[-1])):
            return str(api_patches.eos_run(self.driver, [*commands], encoding="text")[-1]["output"])

    def read(self, source: str = "running") -> str:
        if source not in ("running", "startup"):
            raise Refused(f"this device has no {source} config")
        return self._run(f"show {source}-config")

    def plan(self, intent: Intent) -> ChangePlan:
        if intent.timer >= 24 * 3600:
            raise Refused("this device's timer takes less than 24 hours; change revert_in")
        pieces = [checked(text, self.platform) for text in intent.texts]
        base = self.running()
        if not self.driver.lock_disable:
            with refusing("a new session, as another is open"):
                api_patches.take_lock(self.driver)
        self._session, diffs = sessions.new_name(), []
        for at, lines in enumerate(pieces):
            self._fill(lines, clean=intent.replace and not at)
            rows = self._run(f"show session-config named {self._session} diffs").splitlines()
            diffs.append("\n".join(rows[2:]).strip("\n"))
        diff, expected = device_diff.read(diffs[-1]), None
        if diff:
            expected = forecast(
                {} if intent.replace else base.sections, pieces, self.platform
            ).after
        commands = tuple(map(tuple, pieces))
        return ChangePlan(intent, diff, device_diff.shares(diffs), commands, base, expected)

    def startup(self) -> Tree | None:
        return self._startup_if_readable()

    def clear_leftovers(self) -> None:
        """A session outlives the run that opened it, and would block every later change."""
        for name in self._open_sessions():
            if sessions.is_leftover(name):
                self.link.previews.add(name)
                self._run(f"configure session {name} abort")

    def _open_sessions(self) -> list[str]:
        shown = api_patches.eos_run(self.driver, ["show configuration sessions"])[0]
        return [name for name, each in shown["sessions"].items() if each["state"] == "pending"]

    def _fill(self, lines: list[Line], clean: bool = False) -> None:
        enter = f"configure session {self._session}"
        steps = [(enter, None), ("rollback clean-config", None)] if clean else [(enter, None)]
        commands, origins = zip(*steps, *session_commands(lines, enter), strict=True)
        try:
            with refusing("the config"):
                api_patches.eos_configure(self.driver, [*commands, "end"])
        except Refused as exc:
            found = re.search(r"CLI command (\d+) of (\d+) '.*' failed: (.*)", str(exc))
            at = int(found[1]) - int(found[2]) + len(commands) if found else -1
            if found and 0 <= at < len(origins) and (origin := origins[at]):
                raise origin.refused(f"was rejected: {found[3]}") from None
            raise

    def commit(self, plan: ChangePlan) -> None:
        self._commit(plan.intent.timer)

    def _commit(self, seconds: int = 0) -> None:
        timer = time.strftime(" timer %H:%M:%S", time.gmtime(seconds)) if seconds else ""
        with silence_limit(self.link, bool(timer)):
            self._run(f"configure session {self._session} commit{timer}")
        self._session, self.armed = "", bool(timer)

    def discard(self) -> None:
        if self._session:
            if self._session in self._open_sessions():
                self._run(f"configure session {self._session} abort")
            self._session = ""

    def send_back(self, lines: list[Line]) -> None:
        self._session = sessions.new_name()
        try:
            self._fill(lines)
            self._commit()
        except Refused as exc:  # reading the config back shows what this leaves
            self.remarks.append(str(exc))
        self.discard()

    def no_timer(self) -> str:
        return ""

    def _timed(self) -> str:
        return next(iter(api_patches.eos_timed_sessions(self.driver)), "")

    def pending(self) -> bool:
        return bool(self._timed())

    def confirm(self) -> None:
        self._settle("commit")

    def cancel(self) -> None:
        self._settle("abort")

    def _settle(self, verb: str) -> None:
        if not (name := self._timed()):
            raise Refused("the device's timer has already run out")
        self._run(f"configure session {name} {verb}")

    def save(self) -> None:
        self._run("write memory")


def session_commands(lines: list[Line], enter: str) -> Iterator[tuple[Any, Line | None]]:
    """What to send so that each line lands in its own mode, and the line that each stands for."""
    inner = False
    above: list[Line] = []
    for line in lines:
        # One `exit` too many would leave the session, so only one that ends an inner mode is sent.
        if EXIT.fullmatch(line.text):
            if inner:
                yield line.text, line
            inner = False
            continue
        outer = [each for each in above if each.indent < line.indent]
        # Going back out, a line may fit the inner mode too, as `vlan 5` does BGP's.
        if len(above) - len(outer) > 1 and (outer or above[0].text.startswith("router ")):
            yield from ((text, None) for text in ("end", enter, *(each.text for each in outer)))
            inner = False
        above = [*outer, line]
        inner = inner or line.text.startswith(("address-family ", "vrf ", "class "))
        yield (line.text if line.body is None else {"cmd": line.text, "input": line.body}), line
