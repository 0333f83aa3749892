"""Changes typed at the command line, with a computed diff and a computed way back."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sproxy.changes import unsaved
from sproxy.changes.backends import checkpoints, masks
from sproxy.changes.backends.base import Backend, NoReplace, silence_limit
from sproxy.changes.backends.console import (
    Console,
    delimiter,
    filled,
    is_known_remark,
    reads_as_failure,
)
from sproxy.changes.options import Intent, check_minutes, duration
from sproxy.changes.plan import ChangePlan
from sproxy.configtree import tree as trees
from sproxy.configtree.diff import Diff, Operation, between
from sproxy.configtree.forecast import forecast
from sproxy.configtree.inverse import inverse
from sproxy.configtree.parser import Line
from sproxy.configtree.predict import Prediction
from sproxy.configtree.scope import Scope, topic
from sproxy.configtree.text import checked
from sproxy.connections.terminal.questions import DECLINE, Asked
from sproxy.core.errors import Refused, Rejected
from sproxy.platforms.definition import compiled
from sproxy.platforms.verdict import rejection

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

#: Fewer lines than this are typed without first timing the device.
_FEW_LINES = 50
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
#: An undo never agrees to this, though a definition may confirm every `[Y/N]`.
_RESTARTS = (
    r"reboot|factory|(?:restart|reload|reset)s? the (?:device|switch|system|router|board|card)"
    r"|(?:device|switch|system|router|board|card) (?:will|must) (?:be )?(?:restart|reload|reset)"
)


class Unreadable(Refused):
    """The device does not show its config for the command that was tried."""


class Cli(Backend):
    has_candidate = False
    console_class: type[Console] = Console
    _console: Console | None = None
    _checkpoint = ""

    def __init__(self, ctx: DeviceContext) -> None:
        super().__init__(ctx)
        #: The lines of each text that the device took, or may have.
        self._typed: list[list[Line]] = []
        #: The lines that got a reply which is neither a known remark nor a known rejection.
        self._doubtful: list[tuple[Line, str]] = []

    @property
    def console(self) -> Console:
        if self._console is None or self._console.session is not self.ctx.netmiko.sproxy_target:
            self._console = self.console_class(self.ctx, self.platform)
        return self._console

    @property
    def commits(self) -> bool:
        """Whether typed lines wait for a commit."""
        from netmiko.base_connection import BaseConnection

        if self.platform.changes.commit:
            return True
        return type(self.console.session).commit is not BaseConnection.commit

    def show(self, command: str) -> str:
        """Run a command that reads, also while a candidate is open."""
        console = self.console
        prefix = self.platform.terminal.exec_prefix if console.is_entered else ""
        return console.run((prefix or "") + command)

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
            text = self._show_config(command)
        except Rejected as exc:
            raise Unreadable(
                f"cannot read the config, as {exc}; check the account's privilege and `secret`, "
                "or set `config_command`"
            ) from None
        if len(text.strip().splitlines()) < 2:
            raise Unreadable(f"cannot read the config: {command!r} gave {text.strip()!r}")
        return text

    def _show_config(self, command: str) -> str:
        config = self.platform.config
        try:
            return self.show(command)
        except Rejected:
            if command != config.running or not config.running_otherwise:
                raise
        return self.show(config.running_otherwise)

    def plan(self, intent: Intent) -> ChangePlan:
        if intent.replace:
            raise NoReplace
        self.check_timer(intent)
        pieces = self.typeable(intent)
        base = self.running()
        seen = forecast(base.sections, pieces, self.platform)
        if numbers := {key: found for key in seen.assumed if (found := self.numbers_of(key))}:
            seen = forecast(base.sections, pieces, self.platform, numbers)
        back = inverse(base.sections, seen.after, self.platform) if seen.diff else None
        doubts = tuple(
            f"The sequence numbers of {trees.shown(key)} are not known: this preview takes them "
            "to be 10, 20 and so on, and may be wrong."
            for key in sorted(seen.assumed)
        )
        return ChangePlan(
            intent, seen.diff, seen.shares, seen.commands, base, seen.after, back, doubts
        )

    def numbers_of(self, access_list: str) -> list[int]:
        """The sequence numbers of a list whose config shows none, if the device tells them."""
        return []

    def typeable(self, intent: Intent) -> list[list[Line]]:
        """The lines of each text. One that the command line would misread is refused."""
        terminal, promptless = self.platform.terminal, compiled(self.platform.config.promptless)
        pieces = [checked(text, self.platform) for text in intent.texts]
        for line in (line for lines in pieces for line in lines):
            text = line.text + (line.body or "")
            if line.is_banner:
                delimiter(line.body or "")
            elif not (terminal.escape or promptless.match(text)):
                bare = _QUOTED.sub("", text) if terminal.quotes_protect else text
                if "?" in bare:
                    raise line.refused("holds '?', at which the command line would show its help")
        return pieces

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
        config = self.platform.config
        tree = self._startup_if_readable() if config.startup else None
        if tree is None or not config.mask:
            return tree
        return masks.filled_from(tree, self.running().sections, config.mask)

    def typed(self) -> list[list[Line]]:
        return self._typed

    def begin(self, intent: Intent) -> None:
        timer = self.platform.changes.timer
        self._make_checkpoint()
        if intent.timer and timer and not timer.in_config_mode:
            self._start_timer(timer.start, intent.timer)
        self.console.enter()
        if intent.timer and timer and timer.in_config_mode:
            self._start_timer(timer.start, intent.timer)

    def _make_checkpoint(self) -> None:
        console, commands = self.console, self.platform.changes.checkpoint
        if commands and (name := checkpoints.make(console, commands)):
            self._checkpoint = name
            self.link.on_close(lambda: checkpoints.remove(console, commands, name))

    def restore_checkpoint(self) -> None:
        commands = self.platform.changes.checkpoint
        if commands and self._checkpoint:
            self.forget("running")
            with contextlib.suppress(Refused, Rejected):  # the computed way back is still open
                checkpoints.restore(self.console, commands, self._checkpoint)

    def _start_timer(self, command: str, seconds: int) -> None:
        try:
            self.console.demand(filled(command, seconds))
        except Rejected as exc:
            self.console.leave()
            raise Refused(f"the timer did not start, as {exc}") from None
        self.armed = True

    def no_timer(self) -> str:
        changes = self.platform.changes
        return "" if changes.timer else changes.no_timer or super().no_timer()

    def check_timer(self, intent: Intent) -> None:
        timer = self.platform.changes.timer
        if timer is None or not intent.timer:
            return
        if "{minutes}" in timer.start:
            check_minutes(intent.timer, timer.most // 60)
        if not timer.least <= intent.timer <= timer.most:
            limits = f"{duration(timer.least)} to {duration(timer.most)}"
            raise Refused(f"this device's timer takes {limits}; change revert_in")

    def _running_timer(self) -> re.Match[str] | None:
        timer = self.platform.changes.timer
        if timer is None:
            return None
        try:
            return compiled(timer.running).search(self.show(timer.show))
        except Rejected:  # a release that has no timer
            return None

    def pending(self) -> bool:
        return self._running_timer() is not None

    def confirm(self) -> None:
        timer = self.platform.changes.timer
        self._settle(timer.confirm if timer else ())

    def cancel(self) -> None:
        timer = self.platform.changes.timer
        self._settle(timer.cancel if timer else ())

    def _settle(self, commands: tuple[str, ...]) -> None:
        if not commands:
            raise Refused(self.no_timer() or "this device reverts only when its timer runs out")
        running = self._running_timer()
        if running is None:
            raise Refused("the device's timer has already run out")
        with self.settling():
            for command in commands:
                try:
                    self.console.demand(filled(command, name="".join(running.groups(""))))
                except Rejected as exc:
                    raise Refused(str(exc)) from None
        if self.pending():
            raise Refused(f"the device's timer still runs after {commands[-1]!r}")

    @contextlib.contextmanager
    def settling(self) -> Iterator[None]:
        """The mode in which a timer is confirmed or cancelled."""
        timer = self.platform.changes.timer
        inside = timer is not None and timer.in_config_mode
        if inside:
            self.console.enter()
        try:
            yield
        finally:
            if inside and self.link.error is None:
                self.console.leave()

    def commit(self, plan: ChangePlan) -> None:
        self.begin(plan.intent)
        console = self.console
        try:
            for lines in plan.commands:
                self._typed.append([])
                for line in lines:
                    self._type(line, plan.intent)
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

    def type_line(self, line: Line, intent: Intent) -> str:
        """Type one of the user's lines, and give the device's remark. Any no is `Refused`."""
        try:
            return self._ask(line, intent)
        except Rejected as exc:
            raise line.refused(f"was rejected: {exc.reply}") from None

    def _ask(self, line: Line, intent: Intent) -> str:
        console = self.console
        try:
            with console.answering((*intent.answers, *console.routine_answers)):
                return console.type(line)
        except Asked as exc:
            raise line.refused(exc.told) from None

    def _type(self, line: Line, intent: Intent) -> None:
        if self.link.stopping is not None:
            raise line.refused("and those after it were not sent")
        self._typed[-1].append(line)
        try:
            with silence_limit(self.link, self.armed):
                remark = self._ask(line, intent)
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
        if prefix is None or rejection(line.text, reply, self.platform):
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
            shown.discard("")
            self.unseen = [text for text in self.unseen if self._kind(text) not in shown]
        if self.unseen and self._kind(self.unseen[0]):
            self.remarks.append(
                f"The config does not show {self._kind(self.unseen[0])!r} lines: they may have "
                "been there already, and net.rollback does not take them back."
            )
        if mask := self.platform.config.mask:
            typed = (line.text for lines in self._typed for line in lines)
            masked = masks.behind_masks(typed, plan.base.text, mask)
            self.unseen += [text for text in masked if text not in self.unseen]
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
                    console.demand(command)
                else:
                    self.judge("commit", console.session.commit())
            except (ValueError, Rejected) as exc:
                self._end(keep=False)
                raise Refused(f"the commit failed: {' '.join(str(exc).split())}") from None
        elif self.commits and self.platform.changes.discard:
            console.say(self.platform.changes.discard)
        console.leave()

    def send_back(self, lines: list[Line]) -> None:
        self.console.enter()
        self.type_back(lines)
        with contextlib.suppress(Refused):
            self._end(keep=True)

    def type_back(self, lines: list[Line]) -> None:
        rejected = None
        for line in lines:
            if rejected is not None and line.indent > rejected.indent:
                continue  # its section was not entered
            try:
                rejected = None
                with self.console.answering(((_RESTARTS, DECLINE), *self.console.own_answers)):
                    self.console.type(line)
            except (Rejected, Refused) as exc:  # reading the config back shows what this leaves
                rejected = line
                if isinstance(exc, Asked):
                    self.remarks.append(f"{line.text!r} asks {exc.question!r}, which was declined.")

    def discard(self) -> None:
        """Nothing is sent before the commit."""

    def save(self) -> None:
        changes = self.platform.changes
        if changes.saves_itself:
            return
        if changes.save:
            if not self.console.demand(changes.save, changes.saved).strip():
                self._require_saved(changes.save)
            return
        try:
            self.judge("save", self.console.session.save_config())
        except NotImplementedError:
            if not self.commits:
                self.remarks.append("netmiko cannot save the config on this platform.")

    def _require_saved(self, command: str) -> None:
        """After a save that says nothing, only the startup config tells whether it worked."""
        self.forget("startup")
        startup = self.startup()
        if startup is not None and unsaved.configured_since(self, startup, self.reread().sections):
            raise Rejected(command, "it gave no reply, and the startup config still differs")

    def judge(self, what: str, reply: object) -> str:
        """netmiko gives the reply to a commit or a save, and on most platforms does not read it."""
        text = str(reply or "")
        if cause := rejection(what, text, self.platform):
            raise Rejected(what, cause)
        if reads_as_failure(text):
            raise Rejected(what, " ".join(text.split())[-2000:])
        return text
