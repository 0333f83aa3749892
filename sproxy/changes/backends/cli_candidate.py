"""Changes typed into a device's candidate config, which gives the diff and commits them at once."""

from __future__ import annotations

import contextlib
import pkgutil
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from sproxy.changes.backends import sessions
from sproxy.changes.backends.base import Config, NoReplace, silence_limit
from sproxy.changes.backends.cli import Cli
from sproxy.changes.backends.console import Console, filled
from sproxy.changes.plan import ChangePlan
from sproxy.configtree import device_diff
from sproxy.configtree import tree as trees
from sproxy.configtree.diff import NO_DIFF, Diff, between
from sproxy.configtree.forecast import forecast
from sproxy.core.errors import Refused, Rejected
from sproxy.platforms.definition import compiled
from sproxy.platforms.volatile import steady

if TYPE_CHECKING:
    from sproxy.changes.journal.entry import Record
    from sproxy.changes.options import Intent
    from sproxy.configtree.parser import Line
    from sproxy.context import DeviceContext

#: How many of the device's earlier configs are searched for the one to return to.
_RECALLED = 10
#: A comment is typed into a command, which on some platforms is a shell's.
_UNSAFE_IN_COMMENT = re.compile(r"[^A-Za-z0-9.,:/@+=_-]+")
_LONGEST_COMMENT = 60


class CliCandidate(Cli):
    """The commands are those of the definition's `Changes.candidate`."""

    def __init__(self, ctx: DeviceContext) -> None:
        super().__init__(ctx)
        assert self.platform.changes.candidate is not None
        self.commands = self.platform.changes.candidate
        self.has_candidate = self._shows_candidate
        #: Whether the device turned out to have no candidate, so that lines are typed plainly.
        self._is_plain = False
        #: The session in which the candidate is open, and the candidate's name.
        self._holder: Console | None = None
        self._name = ""

    @property
    def _shows_candidate(self) -> bool:
        return bool(self.commands.diff or self.commands.show)

    @property
    def commits(self) -> bool:
        return not self.platform.changes.enter

    def plan(self, intent: Intent) -> ChangePlan:
        commands = self.commands
        self.has_candidate = self._shows_candidate and not self._is_plain
        if self.link.dry_run and not self._is_harmless(intent):
            self.has_candidate = False
        if intent.replace and self._shows_candidate and not self.has_candidate:
            raise Refused("a replace is previewed only in a candidate, which cannot be used here")
        if not self.has_candidate:
            return super().plan(intent)
        if intent.replace and not (commands.clear or commands.replace):
            raise NoReplace
        self.check_timer(intent)
        pieces, base = self.typeable(intent), self.running()
        if not self._enter():
            return self.plan(intent)
        shares: list[Diff] = []
        with self.console.previewing():
            if intent.replace:
                self._run(commands.clear)
            for lines in pieces:
                self._load(lines, intent)
                shares.append(self._diff(base, intent))
            diff, expected = shares[-1] if shares else NO_DIFF, None
            if diff:
                start = {} if intent.replace else base.sections
                expected = self._shown(intent) or forecast(start, pieces, self.platform).after
        each = device_diff.shares([str(share) for share in shares])
        return ChangePlan(intent, diff, each, (), base, expected)

    def _is_harmless(self, intent: Intent) -> bool:
        """Whether typing the texts into the candidate touches nothing else."""
        if not (self.commands.private and self.commands.escapes):
            return self.commands.private
        escapes = pkgutil.resolve_name(self.commands.escapes)
        return not any(escapes(line.text) for lines in self.typeable(intent) for line in lines)

    def _enter(self) -> bool:
        """Open the candidate. False if the device has none, and takes lines all the same."""
        console, commands = self.console, self.commands
        self._name = sessions.new_name()
        if commands.sessions:  # the device may make one, and its reply be lost
            self._holder = console
        try:
            with console.previewing():
                console.enter(filled(commands.enter, name=self._name), commands.prompt)
        except Refused as exc:
            self._holder = None
            if not (self.platform.changes.enter and re.search("(?i)invalid input", str(exc))):
                raise
            self._is_plain, self.has_candidate = True, False
            return False
        if commands.shared and self._device_diff():
            with console.previewing(), contextlib.suppress(Refused):
                self._say(commands.leave)
            raise Refused("the candidate holds somebody's uncommitted changes")
        self._holder = console
        return True

    def _load(self, lines: Iterable[Line], intent: Intent) -> None:
        for line in lines:
            if self.link.stopping is not None:
                raise line.refused("and those after it were not sent")
            if remark := self.type_line(line, intent):
                self.remarks.append(f"Line {line.number}: {remark}")
        self.console.to_top()

    def _device_diff(self) -> str:
        rows = self.console.run(self.commands.diff).splitlines()
        is_noise = compiled(self.commands.not_diff).match
        return "\n".join(row for row in rows if row.strip() and not is_noise(row))

    def _shown(self, intent: Intent) -> trees.Tree | None:
        """The config that a commit would give, if the device can show it."""
        command = (intent.replace and self.commands.show_replacement) or self.commands.show
        return trees.parse(self.console.run(command), self.platform) if command else None

    def _diff(self, base: Config, intent: Intent) -> Diff:
        if self.commands.diff:
            return device_diff.read(self._device_diff())
        return between(base.sections, self._shown(intent) or {}, self.platform)

    def commit(self, plan: ChangePlan) -> None:
        intent = plan.intent
        if self._holder is None and (self._is_plain or not self._enter()):
            if intent.timer:
                raise Refused("revert_in is refused, as the device has no config sessions")
            super().commit(plan)
            return
        for lines in plan.commands:  # there are none if planning has loaded them
            self._load(lines, intent)
        try:
            self._commit(intent)
            self._require_effect(plan)
        except Refused:
            self.discard()
            if self.commands.partial and self.observe(plan):
                self.has_candidate, self._typed = False, self.typeable(intent)
            raise

    def _commit(self, intent: Intent | None = None) -> None:
        commands, timer = self.commands, self.platform.changes.timer
        seconds = intent.timer if intent else 0
        command = commands.replace if intent and intent.replace else ""
        command = timer.start if timer and seconds else command or commands.commit
        command = filled(command, seconds, name=self._name)
        comment = _UNSAFE_IN_COMMENT.sub(" ", self.ctx.terms.comment or "")
        if comment := comment[:_LONGEST_COMMENT].strip():
            command += filled(commands.comment, comment=comment)
        with silence_limit(self.link, bool(seconds)):
            try:
                self.console.demand(command, commands.committed, intent.answers if intent else ())
            except Rejected as exc:
                raise Refused(f"the commit failed: {exc.reply}{self._failure()}") from None
            self._holder, self.armed = None, self.armed or bool(seconds)
            self._say(commands.leave)

    def _require_effect(self, plan: ChangePlan) -> None:
        """Where a good commit says nothing, only the config tells it from one that failed."""
        if self.commands.committed or plan.intent.timer or not (self.has_candidate and plan.diff):
            return
        if steady(self.reread().text, self.platform) == steady(plan.base.text, self.platform):
            self._holder = self.console
            raise Refused("the commit failed: the device gave no error, and its config is the same")

    def _failure(self) -> str:
        """What the device says when it is asked why a commit failed."""
        if not self.commands.why_failed:
            return ""
        return " " + " ".join(self.console.say(self.commands.why_failed).split())

    def _run(self, commands: Sequence[str]) -> None:
        for command in commands:
            self.console.run(filled(command, name=self._name))

    def _say(self, commands: Sequence[str]) -> None:
        """Each command is for config mode, which an earlier one may have ended."""
        for command in commands:
            if self.console.in_config_mode:
                self.console.say(filled(command, name=self._name))

    def discard(self) -> None:
        if self._holder is None:
            return
        console = self.console
        if self._holder is console and console.in_config_mode:
            with console.previewing():
                console.to_top(quietly=True)
                self._say(self.commands.discard)
            if console.in_config_mode:
                raise Refused("the device stays in config mode")
        elif self._name in self._open_sessions():  # any other candidate ends with its session
            self._drop(self._name)
        self._holder = None

    def _open_sessions(self) -> list[str]:
        if not self.commands.sessions:
            return []
        rows = self.console.say(self.commands.sessions).splitlines()
        return [
            found[1] for found in map(compiled(self.commands.open_session).match, rows) if found
        ]

    def _drop(self, name: str) -> None:
        with self.console.previewing():
            self.console.run(filled(self.commands.drop_session, name=name))

    def clear_leftovers(self) -> None:
        for name in filter(sessions.is_leftover, self._open_sessions()):
            self._drop(name)

    @contextlib.contextmanager
    def settling(self) -> Iterator[None]:
        timer = self.platform.changes.timer
        if timer is None or not timer.in_config_mode:
            yield
            return
        self._enter()
        try:
            yield
        finally:
            if self.link.error is None:
                self.discard()

    def send_back(self, lines: list[Line]) -> None:
        if self._is_plain or not self._enter():
            super().send_back(lines)
            return
        self.type_back(lines)
        try:
            self.console.to_top()
            self._commit()
        except Refused as exc:  # reading the config back shows what this leaves
            self.remarks.append(str(exc))
            self.discard()

    def restore_kept(self, record: Record, commits: int) -> bool:
        """The latest is not always it: confirming, cancelling and reverting are commits too."""
        if not (self.commands.recall and self.commands.show and self._enter()):
            return False
        with contextlib.suppress(Rejected):  # the device has made fewer commits
            for number in range(1, commits + _RECALLED):
                self.console.run(filled(self.commands.recall, number=number))
                shown = self.console.run(self.commands.show)
                if Config(shown, None).digest == record.before_digest:
                    self._commit()
                    return True
        self.discard()
        return False

    def save(self) -> None:
        if not self.commands.saves_inside:
            super().save()
            return
        self._enter()
        try:
            super().save()
        finally:
            if self.link.error is None:
                self.discard()
