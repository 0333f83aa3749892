"""Changes typed at the command line, with a computed diff and a computed way back."""

from __future__ import annotations

import contextlib
import re
import time
from functools import cached_property
from typing import TYPE_CHECKING

from sproxy.changes.backends.base import Backend, silence_limit
from sproxy.changes.backends.console import Console, delimiter, is_known_remark
from sproxy.changes.options import Intent
from sproxy.changes.plan import ChangePlan
from sproxy.configtree import tree as trees
from sproxy.configtree.diff import Diff, Operation, between
from sproxy.configtree.forecast import forecast
from sproxy.configtree.inverse import inverse
from sproxy.configtree.parser import Line
from sproxy.configtree.predict import Prediction
from sproxy.configtree.scope import Scope, topic
from sproxy.configtree.text import checked
from sproxy.core.errors import Refused, Rejected
from sproxy.platforms.definition import compiled
from sproxy.platforms.verdict import refusal

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

#: Fewer lines than this are typed without first timing the device.
_FEW_LINES = 50


class Unreadable(Refused):
    """The device does not show its config for the command that was tried."""


class Cli(Backend):
    has_candidate = False
    _console: Console | None = None

    def __init__(self, ctx: DeviceContext) -> None:
        super().__init__(ctx)
        #: The lines of each text that the device took, or may have.
        self._typed: list[list[Line]] = []
        #: The lines that got a reply which is neither a known remark nor a known rejection.
        self._doubtful: list[tuple[Line, str]] = []

    @property
    def console(self) -> Console:
        if self._console is None or self._console.session is not self.ctx.netmiko.sproxy_target:
            self._console = Console(self.ctx, self.platform)
        return self._console

    @cached_property
    def commits(self) -> bool:
        """Whether typed lines wait for a commit."""
        from netmiko.base_connection import BaseConnection

        if self.platform.changes.commit:
            return True
        return type(self.console.session).commit is not BaseConnection.commit

    def open(self) -> None:
        self.link.netmiko()

    def read(self, source: str = "running") -> str:
        command = {
            "running": self.platform.config.running,
            "startup": self.platform.config.startup,
        }.get(source)
        if not command:
            raise Refused(f"this device has no {source} config")
        try:
            text = self.console.run(command)
        except Rejected as exc:
            raise Unreadable(
                f"cannot read the config, as {exc}; check the account's privilege and `secret`, "
                "or set `config_command`"
            ) from None
        if len(text.strip().splitlines()) < 2:
            raise Unreadable(f"cannot read the config: {command!r} gave {text.strip()!r}")
        return text

    def plan(self, intent: Intent) -> ChangePlan:
        if intent.replace:
            raise Refused("this platform has no way to replace its config; merge instead")
        pieces = [checked(text, self.platform) for text in intent.texts]
        for line in (line for lines in pieces for line in lines):
            if line.is_banner:
                delimiter(line.body or "")
            elif "?" in line.text + (line.body or ""):
                raise line.refused("holds '?', at which the command line would show its help")
        base = self.running()
        seen = forecast(base.sections, pieces, self.platform)
        back = inverse(base.sections, seen.after, self.platform) if seen.diff else None
        return ChangePlan(intent, seen.diff, seen.shares, seen.commands, base, seen.after, back)

    def check_time(self, plan: ChangePlan) -> None:
        count = sum(map(len, plan.commands))
        if count < _FEW_LINES or plan.intent.replace or not self.link.has_time_limit:
            return
        needed, left = count * self._round_trip(), self.link.deadline - time.monotonic()
        if needed > left:
            raise Refused(
                f"nothing was sent, as typing {count} lines takes at least {needed:.0f} s, and "
                f"the timeout leaves {left:.0f} s; raise -t, or leave it out"
            )

    def _round_trip(self) -> float:
        times = []
        for _ in range(3):
            began = time.monotonic()
            self.console.say("")
            times.append(time.monotonic() - began)
        return min(times)

    def startup(self) -> trees.Tree | None:
        return self._startup_if_readable() if self.platform.config.startup else None

    def typed(self) -> list[list[Line]]:
        return self._typed

    def begin(self, intent: Intent) -> None:
        self.console.enter()

    def commit(self, plan: ChangePlan) -> None:
        self.begin(plan.intent)
        console = self.console
        try:
            for lines in plan.commands:
                self._typed.append([])
                for line in lines:
                    self._type(line)
                with silence_limit(self.link, self.armed):
                    console.to_top()
        except Refused as exc:
            self._end(keep=False)
            if self.commits and not self.platform.changes.discard:
                raise Refused(f"{exc}. The lines before it may still be in the candidate") from None
            raise
        with silence_limit(self.link, self.armed):
            self._end(keep=True)
            self._check_doubtful(plan)

    def _type(self, line: Line) -> None:
        if self.link.stopping is not None:
            raise line.refused("and those after it were not sent")
        self._typed[-1].append(line)
        try:
            with silence_limit(self.link, self.armed):
                remark = self.console.type(line)
        except Rejected as exc:
            if not self._shows(line, exc.reply):
                self._typed[-1].pop()
                raise line.refused(f"was rejected: {exc.reply}") from None
            remark = exc.reply
        if remark:
            self.remarks.append(f"Line {line.number}: {remark}")
            negates = line.text.startswith((self.platform.meaning.negation, "default "))
            if not (negates or is_known_remark(remark) or self._kind(line.text)):
                self._doubtful.append((line, remark))
        # A timer may take a VLAN back before any config has shown it.
        if (kind := self._kind(line.text)) and not (kind == "vlan" and self.armed):
            self.unseen.append(line.text)

    def _shows(self, line: Line, reply: str) -> bool:
        """Whether the config has the line just typed, whose reply only reads like a complaint."""
        prefix = self.platform.terminal.exec_prefix
        if prefix is None or refusal(line.text, reply, self.platform):
            return False
        command = prefix + self.platform.config.running
        try:
            with silence_limit(self.link, self.armed):
                now = trees.parse(self.console.run(command), self.platform)
        except Rejected:
            return False
        without, with_it = Prediction(now, self.platform), Prediction(now, self.platform)
        without.type(self._typed[-1][:-1])
        with_it.type(self._typed[-1])
        # That a section exists does not show that it was entered.
        return bool(now) and not (
            with_it.entered or between(without.tree, with_it.tree, self.platform)
        )

    def _check_doubtful(self, plan: ChangePlan) -> None:
        """Devices have many ways to say no. One that left no trace in the config was that."""
        if not self._doubtful:
            return
        now = self.reread().sections
        expected = Scope(now, self._typed, self.platform).expected
        missing = [row.lower().split() for row in expected.added]
        added = set(map(topic, between(plan.base.sections, now, self.platform).added))
        for line, reply in self._doubtful:
            if topic(line.text) in added:  # it may be there, spelt otherwise
                continue
            typed = line.text.lower().split()
            if any(
                len(row) == len(typed) and all(map(str.startswith, row, typed)) for row in missing
            ):
                raise line.refused(f"left no trace in the config, and the device said: {reply}")

    def observe(self, plan: ChangePlan) -> Diff:
        """A line that the config hides counts as a change: nothing shows that it was none."""
        diff = super().observe(plan)
        if self.unseen:
            shown = set(map(self._kind, (*plan.base.sections, *self.running().sections)))
            self.unseen = [text for text in self.unseen if self._kind(text) not in shown]
        if self.unseen:
            self.remarks.append(
                f"The config does not show {self._kind(self.unseen[0])!r} lines: they may have "
                "been there already, and net.rollback does not take them back."
            )
        return diff + Diff(tuple(Operation(True, (), text) for text in self.unseen))

    def _kind(self, text: str) -> str:
        """The kind of a line that the config may hide, or ""."""
        found = compiled(self.platform.config.hidden).match(text)
        return found[1] if found else ""

    def _end(self, keep: bool) -> None:
        console = self.console
        if self.commits and keep:
            try:
                if command := self.platform.changes.commit:
                    console.run(command)
                else:
                    console.session.commit()
            except (ValueError, Rejected) as exc:
                self._end(keep=False)
                raise Refused(f"the commit failed: {' '.join(str(exc).split())}") from None
        elif self.commits and self.platform.changes.discard:
            console.say(self.platform.changes.discard)
        console.leave()

    def send_back(self, lines: list[Line]) -> None:
        self.console.enter()
        rejected = None
        for line in lines:
            if rejected is not None and line.indent > rejected.indent:
                continue  # its section was not entered
            try:
                rejected = None
                self.console.type(line)
            except (Rejected, Refused):  # reading the config back shows what this leaves
                rejected = line
        with contextlib.suppress(Refused):
            self._end(keep=True)

    def discard(self) -> None:
        """Nothing is sent before the commit."""

    def save(self) -> None:
        if self.platform.changes.save:
            reply = self.console.run(self.platform.changes.save)
            if re.search(r"error|failed|aborted", reply, re.IGNORECASE):
                raise Rejected(self.platform.changes.save, " ".join(reply.split()))
            return
        try:
            self.console.session.save_config()
        except NotImplementedError:
            if not self.commits:
                self.remarks.append("netmiko cannot save the config on this platform.")
